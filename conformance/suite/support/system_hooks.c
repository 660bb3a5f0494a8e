#include "fixture.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static _Atomic(pread_function *) hook;
static atomic_bool gate_is_closed;

static ssize_t gated_pread(int descriptor, void *to, size_t size, off_t offset)
{
    if (offset == GATE_OFFSET)
        wait_at_gate();
    pread_function *replacement = hook;
    return replacement ? replacement(descriptor, to, size, offset) : pread(descriptor, to, size, offset);
}

void replace_calls(mqy_system_calls calls)
{
    hook = calls.pread;
    calls.struct_size = sizeof calls;
    calls.pread = gated_pread;
    OK(mqy_system_calls_set(&calls));
}

/* A file that is troubled when it is read is so when it is mapped too, and the library turns to pread. */
static int refuse_to_populate(void *start, size_t size, int advice)
{
    if (advice != MADV_POPULATE_READ)
        return madvise(start, size, advice);
    errno = EFAULT;
    return -1;
}

void set_pread_hook(pread_function *replacement)
{
    replace_calls(
        (mqy_system_calls){.pread = replacement, .madvise = replacement ? refuse_to_populate : NULL});
}

void close_gate(void)
{
    gate_is_closed = true;
}

void open_gate(void)
{
    gate_is_closed = false;
}

void wait_at_gate(void)
{
    while (gate_is_closed)
        usleep(200);
}
