#include "injector.h"

#include <execinfo.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static fault_plan planned;
static atomic_bool counts;
static atomic_ulong calls;
static _Atomic(const char *) first_struck;
static _Thread_local unsigned exemptions;

void injector_plan(fault_plan plan)
{
    counts = false;
    planned = plan;
    calls = 0;
    first_struck = NULL;
}

bool injector_switch(bool is_on)
{
    return atomic_exchange(&counts, is_on);
}

void injector_begin_exemption(void)
{
    exemptions++;
}

void injector_end_exemption(void)
{
    exemptions--;
}

bool injector_is_exempt(void)
{
    return exemptions > 0;
}

static void show_stack(void)
{
    void *frames[32];
    injector_begin_exemption();
    backtrace_symbols_fd(frames, backtrace(frames, sizeof frames / sizeof *frames), STDERR_FILENO);
    injector_end_exemption();
}

bool injector_strikes(fault_kind kind, const char *call)
{
    if (!counts || exemptions > 0 || kind != planned.kind || planned.number == 0 ||
        (planned.only_call && strcmp(call, planned.only_call) != 0))
        return false;
    unsigned long number = ++calls;
    if (number < planned.number || (number > planned.number && !planned.persists))
        return false;
    const char *none = NULL;
    if (atomic_compare_exchange_strong(&first_struck, &none, call) && planned.shows_stack)
        show_stack();
    return true;
}

const char *injector_first_struck(void)
{
    return first_struck;
}
