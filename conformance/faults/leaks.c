#include "leaks.h"

#include "injection/ledger.h"
#include "trial.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A worker keeps this for good, once it has done direct or merged file I/O. */
#define WORKERS_OWN_MEMORY (2 * MIB + 128 * KIB)

enum {
    PATIENCE_SECONDS = 10,
    EAGER_LOOKS = 20,
    WATCHED_DESCRIPTORS = 64
};

static int descriptors_before;

/* A GPU's driver opens devices, pipes and sockets as it first needs them, and keeps them. */
static bool may_be_the_drivers(int descriptor)
{
    struct stat status;
    return !trial.has_host_streams && fstat(descriptor, &status) == 0 && !S_ISREG(status.st_mode) &&
           !S_ISDIR(status.st_mode);
}

static int count_descriptors(void)
{
    struct pollfd all[WATCHED_DESCRIPTORS];
    for (int i = 0; i < WATCHED_DESCRIPTORS; i++)
        all[i] = (struct pollfd){.fd = i};
    poll(all, WATCHED_DESCRIPTORS, 0);
    int count = 0;
    for (int i = 0; i < WATCHED_DESCRIPTORS; i++)
        count += !(all[i].revents & POLLNVAL) && !may_be_the_drivers(i);
    return count;
}

static int remove_below_top(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status;
    (void)type;
    return position->level > 0 ? remove(path) : 0;
}

void empty_folder(const char *path)
{
    nftw(path, remove_below_top, 8, FTW_DEPTH | FTW_PHYS);
}

void leaks_begin(void)
{
    if (trial.scenario->uses_files)
        empty_folder(trial.folder);
    descriptors_before = count_descriptors();
}

static bool describe_leak(char *text, size_t size)
{
    static const char *const names[RESOURCE_COUNT] = {
        "ports",           "device allocations", "streams", "events",           "pins", "images", "textures",
        "storage handles", "reservations",       "pages",   "mappings of pages"};
    for (resource kind = 0; kind < RESOURCE_COUNT; kind++) {
        if (trial.adapter->live[kind] != 0)
            return snprintf(text, size, "%ld %s", trial.adapter->live[kind], names[kind]) > 0;
    }
    ledger_entry held;
    Dl_info code;
    if (ledger_find_any(WORKERS_OWN_MEMORY, WORKERS, &held) && dladdr(held.caller, &code))
        return snprintf(text, size, "%zu bytes, allocated at %s(+0x%tx)", held.size, code.dli_fname,
                        (const char *)held.caller - (const char *)code.dli_fbase) > 0;
    int descriptors = count_descriptors() - descriptors_before;
    return descriptors != 0 && snprintf(text, size, "%d descriptors", descriptors) > 0;
}

static bool has_work_folder(void)
{
    char pattern[2 * PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/*.work", trial.cache_folder);
    bool has_any = glob(pattern, 0, NULL, &found) == 0;
    globfree(&found);
    return has_any;
}

/* Where deleting has failed, the next process must be able to finish it. */
static void check_cache_folder(void)
{
    const char *struck = injector_first_struck();
    bool may_be_left =
        struck && trial.plan.kind == FAULT_SYSTEM && (trial.plan.persists || strcmp(struck, "unlinkat") == 0);
    if (may_be_left && has_work_folder())
        MUST(mqy_cache_clean(trial.cache_folder, NULL));
    if (has_work_folder())
        trial_fail("a work folder is left in the cache folder%s",
                   may_be_left ? ", even after a cleaning" : "");
}

void leaks_check(void)
{
    char leak[2 * PATH_MAX];
    time_t deadline = time(NULL) + PATIENCE_SECONDS;
    for (int looks = 0; describe_leak(leak, sizeof leak); looks++) {
        if (time(NULL) > deadline)
            trial_fail("leaked: %s", leak);
        if (looks < EAGER_LOOKS)
            sched_yield();
        else
            usleep(100);
    }
    injector_switch(false);
    if (trial.scenario->uses_files)
        check_cache_folder();
}
