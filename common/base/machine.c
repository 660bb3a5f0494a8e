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

/* The number behind the key, in a file with a key and a number on each line. */
static uint64_t read_field(const char *path, const char *key, uint64_t otherwise)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    uint64_t number = otherwise;
    size_t length = strlen(key);
    char line[128];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, key, length) == 0 && line[length] == ' ') {
            number = strtoull(line + length, NULL, 10);
            break;
        }
    }
    fclose(file);
    return number;
}

/* What one kind of cgroup controller allows. */
typedef struct controller {
    const char *name;
    uint64_t (*read_limit)(const char *folder, bool unified); /* UINT64_MAX where that group sets none */
} controller;

static uint64_t read_cpu_quota(const char *folder, bool unified)
{
    uint64_t quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    uint64_t period = read_number(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified ? 1 : 0);
    return quota && period ? divide_up(quota, period) : UINT64_MAX;
}

static uint64_t read_memory_limit(const char *folder, bool unified)
{
    uint64_t limit = read_number(folder, unified ? "memory.max" : "memory.limit_in_bytes", 0);
    return limit ? limit : UINT64_MAX;
}

/* The kernel drops a group's file pages before it kills. Its usage counts them. */
static uint64_t read_memory_left(const char *folder, bool unified)
{
    uint64_t limit = read_memory_limit(folder, unified);
    if (limit == UINT64_MAX)
        return limit;
    char statistics[PATH_MAX + 32];
    snprintf(statistics, sizeof statistics, "%s/memory.stat", folder);
    uint64_t reclaimable = read_field(statistics, unified ? "inactive_file" : "total_inactive_file", 0) +
                           read_field(statistics, unified ? "active_file" : "total_active_file", 0);
    uint64_t used = read_number(folder, unified ? "memory.current" : "memory.usage_in_bytes", 0);
    used -= min_u64(used, reclaimable);
    return limit - min_u64(limit, used);
}

/* The kernel counts pinned file pages as available, though it cannot drop them. But they are mapped, in
 * whichever process, so pinning stops once mapped files are half of what seems available. */
static uint64_t left_to_pin(uint64_t available, uint64_t mapped)
{
    return available == UINT64_MAX ? available : available / 2 - min_u64(available / 2, mapped);
}

static uint64_t read_memory_to_pin(const char *folder, bool unified)
{
    uint64_t left = read_memory_left(folder, unified);
    if (left == UINT64_MAX)
        return left;
    char statistics[PATH_MAX + 32];
    snprintf(statistics, sizeof statistics, "%s/memory.stat", folder);
    return left_to_pin(left, read_field(statistics, unified ? "file_mapped" : "total_mapped_file", 0));
}

/* A container sees its own group at the mount's top, so the walk goes on through missing folders. */
static uint64_t tightest_above(controller kind, const char *root, bool unified, char *group)
{
    uint64_t tightest = UINT64_MAX;
    for (;;) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s/%s%s", root, unified ? "" : kind.name, group);
        tightest = min_u64(tightest, kind.read_limit(folder, unified));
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

uint64_t machine_memory_left(const char *meminfo, const char *membership, const char *root)
{
    uint64_t left = tightest_limit((controller){"memory", read_memory_left}, membership, root);
    uint64_t available = read_field(meminfo, "MemAvailable:", UINT64_MAX);
    if (available == UINT64_MAX)
        return left;
    return min_u64(left, (available + read_field(meminfo, "SwapFree:", 0)) * KIB);
}

uint64_t machine_memory_to_pin(const char *meminfo, const char *membership, const char *root)
{
    uint64_t left = tightest_limit((controller){"memory", read_memory_to_pin}, membership, root);
    uint64_t available = read_field(meminfo, "MemAvailable:", UINT64_MAX);
    if (available == UINT64_MAX)
        return left;
    return min_u64(left, left_to_pin(available, read_field(meminfo, "Mapped:", 0)) * KIB);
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

uint64_t machine_memory_available(void)
{
    return machine_memory_left("/proc/meminfo", OWN_GROUPS, GROUPS_ROOT);
}

uint64_t machine_memory_pinnable(void)
{
    return machine_memory_to_pin("/proc/meminfo", OWN_GROUPS, GROUPS_ROOT);
}
