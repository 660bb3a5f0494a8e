/* Keeping threads and memory on the NUMA node that a device is attached to. NULL stands for no node. */
#ifndef MEMQUAY_BASE_NUMA_H
#define MEMQUAY_BASE_NUMA_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct numa_node {
    unsigned number;
    cpu_set_t cpus; /* those of the node's that the process may use */
} numa_node;

/* The node of the PCI device, from the sysfs tree at root, with its CPUs cut down to allowed. False where the
 * machine has only one node, or does not say. */
bool numa_find(const char *root, const char *pci_address, const cpu_set_t *allowed, numa_node *node);

/* Whether that many threads, confined to the node, would still each have a CPU, or as many as they had. */
bool numa_has_room(const numa_node *node, const cpu_set_t *allowed, unsigned threads);

/* Confines the calling thread to the node's CPUs, or with NULL frees it again. It makes a system call only
 * if that is a change. */
void numa_move_thread(const numa_node *node);

/* Pages of the range that are first touched later come from the node, while it has any. */
void numa_prefer(const numa_node *node, void *pages, uint64_t size);

#endif
