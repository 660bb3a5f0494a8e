/* What the machine lets this process use. */
#ifndef MEMQUAY_BASE_MACHINE_H
#define MEMQUAY_BASE_MACHINE_H

/* CPUs in the affinity mask, or fewer where a cgroup's quota allows fewer. At least 1. */
unsigned machine_cpu_count(void);

/* The tightest CPU quota, rounded up, of the cgroups that the membership file (as /proc/self/cgroup)
 * lists under root, and of their ancestors. UINT_MAX where there is none. */
unsigned machine_cpu_quota(const char *membership, const char *root);

#endif
