/* What the machine lets this process use. */
#ifndef MEMQUAY_BASE_MACHINE_H
#define MEMQUAY_BASE_MACHINE_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* The CPUs of the process, as its first thread has them. False if there are more than a set holds. */
bool machine_process_cpus(cpu_set_t *cpus);

/* CPUs in the affinity mask, or fewer where a cgroup's quota allows fewer. At least 1. */
unsigned machine_cpu_count(void);

/* The tightest CPU quota, rounded up, of the cgroups that the membership file (as /proc/self/cgroup)
 * lists under root, and of their ancestors. UINT_MAX where there is none. */
unsigned machine_cpu_quota(const char *membership, const char *root);
/* The same for memory, in bytes. UINT64_MAX where there is none. */
uint64_t machine_memory_limit(const char *membership, const char *root);
/* The least that any of those cgroups has left, or the machine by that file (as /proc/meminfo). UINT64_MAX
 * where none of them tells. */
uint64_t machine_memory_left(const char *meminfo, const char *membership, const char *root);

/* How many more bytes of files may be pinned, by the same sources. */
uint64_t machine_memory_to_pin(const char *meminfo, const char *membership, const char *root);

/* The machine's memory, or less where a cgroup allows less. */
uint64_t machine_memory_size(void);
/* What could be allocated now, before the kernel would kill the process. It reads several files. */
uint64_t machine_memory_available(void);
uint64_t machine_memory_pinnable(void);

#endif
