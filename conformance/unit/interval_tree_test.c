/* The interval tree, against a search through all of its intervals. */
#include "base/interval_tree.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    NODES = 150,
    MANY = 100000
};

static const char labels[3];

/* Among equal beginnings the order is that of the addresses. */
static const interval *search(const interval *nodes, const interval *after, uint64_t begin, uint64_t end,
                              const void *skipped)
{
    const interval *best = NULL;
    for (const interval *node = nodes; node < nodes + NODES; node++) {
        bool is_later = !after || node->begin > after->begin || (node->begin == after->begin && node > after);
        if (is_later && node->begin < end && node->end > begin && (!skipped || node->label != skipped) &&
            (!best || node->begin < best->begin))
            best = node;
    }
    return best;
}

static const void *random_label(unsigned *seed)
{
    int index = rand_r(seed) % 8;
    return index == 7 ? NULL : &labels[index < 3 ? index : 0];
}

static void a_walk_finds_what_overlaps_in_order(void **state)
{
    (void)state;
    static interval nodes[NODES]; /* empty while they are not in the tree */
    interval_tree tree = {0};
    unsigned seed = 1;
    for (int round = 0; round < 10000; round++) {
        interval *node = &nodes[rand_r(&seed) % NODES];
        uint64_t begin = (uint64_t)rand_r(&seed) % 200;
        uint64_t end = begin + 1 + (uint64_t)rand_r(&seed) % (round % 7 ? 6 : 100);
        const void *skipped = random_label(&seed);
        const interval *found = NULL;
        do {
            const interval *expected = search(nodes, found, begin, end, skipped);
            found = interval_tree_next(&tree, found, begin, end, skipped);
            assert_ptr_equal(found, expected);
        } while (found);
        if (node->end > 0) {
            interval_tree_remove(&tree, node);
            *node = (interval){0};
        } else {
            *node = (interval){.begin = begin, .end = end, .label = random_label(&seed)};
            interval_tree_add(&tree, node);
        }
    }
}

static int depth_of(const interval *node)
{
    return node ? 1 + (int)max_u64((uint64_t)depth_of(node->children[0]),
                                   (uint64_t)depth_of(node->children[1]))
                : 0;
}

static void equal_intervals_stay_balanced(void **state)
{
    (void)state;
    static interval nodes[MANY];
    interval_tree tree = {0};
    for (size_t i = 0; i < MANY; i++) {
        nodes[i] = (interval){.end = 10, .label = &labels[i == MANY - 1]};
        interval_tree_add(&tree, &nodes[i]);
    }
    assert_true(depth_of(tree.root) <= 24);
    assert_ptr_equal(interval_tree_next(&tree, NULL, 0, 1, &labels[0]), &nodes[MANY - 1]);
    for (size_t i = 0; i < MANY - 100; i++)
        interval_tree_remove(&tree, &nodes[i]);
    assert_true(depth_of(tree.root) <= 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_finds_what_overlaps_in_order),
        cmocka_unit_test(equal_intervals_stay_balanced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
