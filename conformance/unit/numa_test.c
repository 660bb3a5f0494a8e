/* NUMA placement, on a sysfs tree of the test's own. It works in the current folder, in the build tree. */
#include "../results.h"
#include "base/machine.h"
#include "base/numa.h"
#include "base/support.h"

#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

#define MACHINE_LACKS(reason) (write_result("numa", RESULT_SKIPPED, __func__, (reason)), skip())
#include <linux/mempolicy.h>

#define ROOT "sysfs"
#define GPU "0000:3b:00.0"
#define ONLINE ROOT "/devices/system/node/online"
#define NODE_OF_GPU ROOT "/bus/pci/devices/" GPU "/numa_node"
#define CPUS_OF_NODE ROOT "/devices/system/node/node1/cpulist"

static void put(const char *path, const char *text)
{
    char folder[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int put_two_nodes(void **state)
{
    (void)state;
    put(ONLINE, "0-1\n");
    put(NODE_OF_GPU, "1\n");
    put(CPUS_OF_NODE, "8-15,24,26-27\n");
    return 0;
}

static cpu_set_t cpus_of(uint64_t mask)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (size_t cpu = 0; cpu < 64; cpu++) {
        if (mask >> cpu & 1)
            CPU_SET(cpu, &cpus);
    }
    return cpus;
}

static bool find(const char *address, uint64_t allowed_mask, numa_node *node)
{
    cpu_set_t allowed = cpus_of(allowed_mask);
    return numa_find(ROOT, address, &allowed, node);
}

static void assert_gpu_is_near(uint64_t allowed_mask, uint64_t wanted_mask)
{
    numa_node node;
    cpu_set_t wanted = cpus_of(wanted_mask);
    assert_true(find(GPU, allowed_mask, &node));
    assert_int_equal(node.number, 1);
    assert_true(CPU_EQUAL(&node.cpus, &wanted));
}

static void a_node_has_those_of_its_cpus_that_the_process_may_use(void **state)
{
    (void)state;
    assert_gpu_is_near(0xffffffff, 0x0d00ff00);
    assert_gpu_is_near(0x01000fff, 0x01000f00);
    assert_gpu_is_near(0x000000ff, 0);
    put(CPUS_OF_NODE, "\n");
    assert_gpu_is_near(0xffffffff, 0);
    put(CPUS_OF_NODE, "3,100000-99999999999999999999\n");
    assert_gpu_is_near(0xffffffff, 8);
}

static void one_node_or_an_unknown_one_is_none(void **state)
{
    numa_node node;
    assert_false(find("", UINT64_MAX, &node));
    assert_false(find("0000:3c:00.0", UINT64_MAX, &node));
    const char *changes[][2] = {{ONLINE, "1\n"},      {ONLINE, ""},         {NODE_OF_GPU, "-1\n"},
                                {NODE_OF_GPU, "7\n"}, {NODE_OF_GPU, "\n"},  {NODE_OF_GPU, "99999\n"},
                                {CPUS_OF_NODE, "8-"}, {CPUS_OF_NODE, "x\n"}};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        put_two_nodes(state);
        put(changes[i][0], changes[i][1]);
        assert_false(find(GPU, UINT64_MAX, &node));
    }
}

static void threads_are_confined_only_where_they_lose_no_cpus(void **state)
{
    (void)state;
    numa_node node = {1, cpus_of(0xff00)};
    cpu_set_t both_nodes = cpus_of(0xffff);
    assert_true(numa_has_room(&node, &both_nodes, 8));
    assert_false(numa_has_room(&node, &both_nodes, 9));
    assert_true(numa_has_room(&node, &node.cpus, 64));
    assert_false(numa_has_room(&(numa_node){1, cpus_of(0)}, &both_nodes, 1));
}

typedef struct tour {
    const numa_node *stops[5];
    cpu_set_t seen[5];
} tour;

static void *take_tour(void *argument)
{
    tour *self = argument;
    for (size_t i = 0; i < COUNT_OF(self->stops); i++) {
        numa_move_thread(self->stops[i]);
        sched_getaffinity(0, sizeof self->seen[i], &self->seen[i]);
    }
    return NULL;
}

static void a_thread_moves_between_nodes_and_back(void **state)
{
    (void)state;
    cpu_set_t all;
    assert_true(machine_process_cpus(&all));
    if (CPU_COUNT(&all) < 2)
        MACHINE_LACKS("it needs 2 CPUs");
    numa_node nodes[3] = {{.number = 0}, {.number = 1}, {.number = 2}}; /* the last has no CPU */
    for (size_t cpu = 0, found = 0; found < 2; cpu++) {
        if (CPU_ISSET(cpu, &all))
            CPU_SET(cpu, &nodes[found++].cpus);
    }
    tour visits = {.stops = {&nodes[0], &nodes[1], NULL, &nodes[1], &nodes[2]}};
    const cpu_set_t *wanted[] = {&nodes[0].cpus, &nodes[1].cpus, &all, &nodes[1].cpus, &all};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, take_tour, &visits), 0);
    pthread_join(thread, NULL);
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        assert_true(CPU_EQUAL(&visits.seen[i], wanted[i]));
}

/* -1 where the kernel or a container does not tell. */
static int policy_at(void *address)
{
    int policy = -1;
    syscall(SYS_get_mempolicy, &policy, NULL, 0UL, address, address ? (unsigned long)MPOL_F_ADDR : 0UL);
    return policy;
}

static void pages_prefer_the_node_unless_the_process_has_a_policy(void **state)
{
    (void)state;
    numa_node here = {0};
    if (policy_at(NULL) != MPOL_DEFAULT || getcpu(NULL, &here.number) != 0)
        MACHINE_LACKS("the process has a memory policy, or the kernel gives none");
    char *pages = mmap(NULL, 2 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    numa_prefer(NULL, pages, MIB);
    assert_int_equal(policy_at(pages), MPOL_DEFAULT);
    numa_prefer(&here, pages, MIB);
    assert_int_equal(policy_at(pages), MPOL_PREFERRED);

    assert_int_equal(syscall(SYS_set_mempolicy, (long)MPOL_LOCAL, NULL, 0UL), 0);
    numa_prefer(&here, pages + MIB, MIB);
    assert_int_equal(policy_at(pages + MIB), MPOL_DEFAULT);
    munmap(pages, 2 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_node_has_those_of_its_cpus_that_the_process_may_use, put_two_nodes),
        cmocka_unit_test_setup(one_node_or_an_unknown_one_is_none, put_two_nodes),
        cmocka_unit_test(threads_are_confined_only_where_they_lose_no_cpus),
        cmocka_unit_test(a_thread_moves_between_nodes_and_back),
        cmocka_unit_test(pages_prefer_the_node_unless_the_process_has_a_policy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
