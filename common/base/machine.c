#include "base/machine.h"

#include "base/support.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define OWN_GROUPS "/proc/self/cgroup"
#define GROUPS_ROOT "/sys/fs/cgroup"

/* The position-th word of a one-line file as a number; 0 where it is missing, "max" or negative. */
static uint64_t read_number(const char *folder, const char *name, int position)
{
    char path[PATH_MAX + 32];
    char line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    const char *word = fgets(line, sizeof line, file);
    fclose(file);
    if (word && position == 1)
        word = strchr(line, ' ');
    long long number = word ? strtoll(word, NULL, 10) : 0;
    return number > 0 ? (uint64_t)number : 0;
}

/* What one kind of cgroup controller allows. */
typedef struct controller {
    const char *name;
    uint64_t (*read_limit)(const char *folder, bool unified); /* 0 where that group sets none */
} controller;

static uint64_t read_cpu_quota(const char *folder, bool unified)
{
    uint64_t quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    uint64_t period = read_number(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified ? 1 : 0);
    return period ? divide_up(quota, period) : 0;
}

static uint64_t read_memory_limit(const char *folder, bool unified)
{
    return read_number(folder, unified ? "memory.max" : "memory.limit_in_bytes", 0);
}

/* A container sees its own group at the mount's top, so the walk goes on through missing folders. */
static uint64_t tightest_above(controller kind, const char *root, bool unified, char *group)
{
    uint64_t tightest = UINT64_MAX;
    for (;;) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s/%s%s", root, unified ? "" : kind.name, group);
        uint64_t limit = kind.read_limit(folder, unified);
        if (limit > 0)
            tightest = min_u64(tightest, limit);
        char *slash = strrchr(group, '/');
        if (!slash)
            return tightest;
        *slash = '\0';
    }
}

static bool lists(char *controllers, const char *name)
{
    while (controllers) {
        if (strcmp(strsep(&controllers, ","), name) == 0)
            return true;
    }
    return false;
}

static uint64_t tightest_limit(controller kind, const char *membership, const char *root)
{
    uint64_t tightest = UINT64_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return tightest;
    char line[PATH_MAX / 2];
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line; /* "number:controllers:group" */
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        bool unified = controllers[0] == '\0';
        if (unified || lists(controllers, kind.name))
            tightest = min_u64(tightest, tightest_above(kind, root, unified, group));
    }
    fclose(file);
    return tightest;
}

unsigned machine_cpu_quota(const char *membership, const char *root)
{
    return (unsigned)min_u64(tightest_limit((controller){"cpu", read_cpu_quota}, membership, root), UINT_MAX);
}

uint64_t machine_memory_limit(const char *membership, const char *root)
{
    return tightest_limit((controller){"memory", read_memory_limit}, membership, root);
}

bool machine_process_cpus(cpu_set_t *cpus)
{
    return sched_getaffinity(getpid(), sizeof *cpus, cpus) == 0;
}

unsigned machine_cpu_count(void)
{
    cpu_set_t cpus;
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    if (machine_process_cpus(&cpus))
        count = CPU_COUNT(&cpus);
    unsigned quota = machine_cpu_quota(OWN_GROUPS, GROUPS_ROOT);
    return count < 1 ? 1 : (unsigned)min_u64((uint64_t)count, quota);
}

uint64_t machine_memory_size(void)
{
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return min_u64(physical, machine_memory_limit(OWN_GROUPS, GROUPS_ROOT));
}
