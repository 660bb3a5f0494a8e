#include "base/machine.h"

#include "base/support.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

static uint64_t quota_of(const char *folder, bool unified)
{
    uint64_t quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    uint64_t period = read_number(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified ? 1 : 0);
    return quota && period ? divide_up(quota, period) : UINT_MAX;
}

/* A container sees its own group at the mount's top, so the walk goes on through missing folders. */
static uint64_t tightest_quota(const char *root, bool unified, char *group)
{
    uint64_t tightest = UINT_MAX;
    for (;;) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s%s%s", root, unified ? "" : "/cpu", group);
        tightest = min_u64(tightest, quota_of(folder, unified));
        char *slash = strrchr(group, '/');
        if (!slash)
            return tightest;
        *slash = '\0';
    }
}

static bool lists_cpu(char *controllers)
{
    while (controllers) {
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    }
    return false;
}

unsigned machine_cpu_quota(const char *membership, const char *root)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return UINT_MAX;
    uint64_t tightest = UINT_MAX;
    char line[PATH_MAX / 2];
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line; /* "number:controllers:group" */
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        bool unified = controllers[0] == '\0';
        if (unified || lists_cpu(controllers))
            tightest = min_u64(tightest, tightest_quota(root, unified, group));
    }
    fclose(file);
    return (unsigned)tightest;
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
    unsigned quota = machine_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return count < 1 ? 1 : (unsigned)min_u64((uint64_t)count, quota);
}
