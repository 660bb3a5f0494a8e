#include "base/numa.h"

#include "base/machine.h"
#include "base/support.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_NODES = 1024,
    LONGEST_LINE = 4096,
    MASK_WORD_BITS = sizeof(unsigned long) * CHAR_BIT,
    POLICY_PREFERRED = 1 /* MPOL_PREFERRED */
};

/* A file that lists numbers as "0-15,32-47". Those that a set cannot hold are left out. */
static bool read_list(const char *path, cpu_set_t *numbers)
{
    char line[LONGEST_LINE];
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *next = fgets(line, sizeof line, file);
    fclose(file);
    CPU_ZERO(numbers);
    while (next && isdigit((unsigned char)*next)) {
        unsigned long first = strtoul(next, &next, 10);
        unsigned long last = *next == '-' ? strtoul(next + 1, &next, 10) : first;
        for (unsigned long number = first; number <= last && number < CPU_SETSIZE; number++)
            CPU_SET(number, numbers);
        next += *next == ',';
    }
    return next && *next == '\n';
}

/* Where the firmware does not say, the file holds -1, which is no list. */
static bool read_node_number(const char *root, const char *pci_address, unsigned *number)
{
    char path[PATH_MAX];
    cpu_set_t listed;
    snprintf(path, sizeof path, "%s/bus/pci/devices/%s/numa_node", root, pci_address);
    if (!read_list(path, &listed) || CPU_COUNT(&listed) != 1)
        return false;
    *number = 0;
    while (!CPU_ISSET(*number, &listed))
        ++*number;
    return *number < MOST_NODES;
}

bool numa_find(const char *root, const char *pci_address, const cpu_set_t *allowed, numa_node *node)
{
    char path[PATH_MAX];
    cpu_set_t nodes;
    snprintf(path, sizeof path, "%s/devices/system/node/online", root);
    if (!pci_address[0] || !read_list(path, &nodes) || CPU_COUNT(&nodes) < 2 ||
        !read_node_number(root, pci_address, &node->number))
        return false;
    snprintf(path, sizeof path, "%s/devices/system/node/node%u/cpulist", root, node->number);
    if (!read_list(path, &node->cpus))
        return false;
    CPU_AND(&node->cpus, &node->cpus, allowed);
    return true;
}

bool numa_has_room(const numa_node *node, const cpu_set_t *allowed, unsigned threads)
{
    return (uint64_t)CPU_COUNT(&node->cpus) >= min_u64(threads, (uint64_t)CPU_COUNT(allowed));
}

void numa_move_thread(const numa_node *node)
{
    static _Thread_local bool is_confined;
    static _Thread_local unsigned confined_to;
    if (node ? is_confined && confined_to == node->number : !is_confined)
        return;
    is_confined = node != NULL;
    confined_to = node ? node->number : 0;
    /* The process may have been given other CPUs since the node was found. */
    cpu_set_t allowed;
    cpu_set_t nearby;
    if (!machine_process_cpus(&allowed))
        return;
    CPU_AND(&nearby, &allowed, node ? &node->cpus : &allowed);
    sched_setaffinity(0, sizeof nearby, CPU_COUNT(&nearby) > 0 ? &nearby : &allowed);
}

/* A policy that the user has given the process, as numactl does, is left to apply. Containers may forbid both
 * calls, which costs only speed. */
void numa_prefer(const numa_node *node, void *pages, uint64_t size)
{
    int policy = 0;
    if (!node || syscall(SYS_get_mempolicy, &policy, NULL, 0UL, NULL, 0UL) != 0 || policy != 0)
        return;
    unsigned long mask[MOST_NODES / MASK_WORD_BITS] = {0};
    mask[node->number / MASK_WORD_BITS] = 1UL << node->number % MASK_WORD_BITS;
    /* The kernel reads one bit fewer than it is told. */
    syscall(SYS_mbind, pages, size, (long)POLICY_PREFERRED, mask, MOST_NODES + 1UL, 0UL);
}
