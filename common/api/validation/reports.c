#include "api/validation/reports.h"

#include "base/log.h"
#include "base/process.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_LISTED = 100,
    DESCRIPTION_SIZE = 768
};

typedef struct leak_list {
    handle_record records[MOST_LISTED];
    size_t count; /* of all, listed or not */
} leak_list;

static bool is_wanted;

/* The first caller outside this library, as addr2line takes it. A sanitizer's frames come before ours. */
static void describe_caller(const handle_record *record, char *text, size_t size)
{
    static const char anchor;
    Dl_info ours;
    bool has_met_ours = false;
    text[0] = '\0';
    for (size_t i = 0; i < KEPT_FRAMES && record->frames[i] && dladdr(&anchor, &ours); i++) {
        Dl_info found;
        void *module;
        if (!dladdr1(record->frames[i], &found, &module, RTLD_DL_LINKMAP))
            return;
        if (found.dli_fbase == ours.dli_fbase) {
            has_met_ours = true;
        } else if (has_met_ours) {
            uintptr_t in_call = (uintptr_t)record->frames[i] - 1 - ((const struct link_map *)module)->l_addr;
            snprintf(text, size, " at %s+0x%" PRIxPTR, found.dli_fname, in_call);
            return;
        }
    }
}

static void describe(const handle_record *record, char text[DESCRIPTION_SIZE])
{
    char caller[DESCRIPTION_SIZE - 256];
    describe_caller(record, caller, sizeof caller);
    snprintf(text, DESCRIPTION_SIZE, "%s %p%s, from %s%s", handle_kind_name(record->kind), record->handle,
             record->name.text, record->maker, caller);
}

void report_open_mappings(const char *call, const handle_record *record)
{
    if (record->mappings == 0)
        return;
    char object[DESCRIPTION_SIZE];
    describe(record, object);
    log_always(FINDING, "%s: %zu mapping(s) were never unmapped: %s", call, record->mappings, object);
}

/* Copies are described, since dladdr takes the dynamic loader's lock. */
static void note_leak(const handle_record *record, void *user)
{
    leak_list *leaks = user;
    if (leaks->count < MOST_LISTED)
        leaks->records[leaks->count] = *record;
    leaks->count++;
}

static void report_leaks(int status, void *unused)
{
    static leak_list leaks;
    (void)status;
    (void)unused;
    handles_visit(note_leak, &leaks);
    for (size_t i = 0; i < min_u64(leaks.count, MOST_LISTED); i++) {
        const handle_record *record = &leaks.records[i];
        char object[DESCRIPTION_SIZE];
        describe(record, object);
        log_always(FINDING, "leaked with %zu reference(s): %s", record->references, object);
        report_open_mappings("at exit", record);
    }
    if (leaks.count > 0)
        log_always(FINDING, "%zu object(s) leaked%s", leaks.count,
                   leaks.count > MOST_LISTED ? ", of which only some are listed" : "");
}

/* A handler that is added this late runs after every other, and after every library's destructors. Any of
 * those may release objects. */
__attribute__((destructor)) static void schedule_report(void)
{
    if (is_wanted && !process_is_forked() && on_exit(report_leaks, NULL) != 0)
        report_leaks(0, NULL);
}

void report_leaks_at_exit(void)
{
    is_wanted = true;
}
