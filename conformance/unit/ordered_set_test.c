/* The ordered set, against a plain search of an array. */
#include "base/ordered_set.h"
#include "random_shapes.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    MAJORS = 4,
    MINORS = 50,
    NODES = MAJORS * MINORS
};

/* They rise with the index. */
static ordered_key key_at(int index)
{
    return (ordered_key){index / MINORS - 2, (uint64_t)(index % MINORS)};
}

static const ordered_node *nearest(const ordered_node *nodes, const bool *is_in, int from, int step)
{
    for (int at = from + step; at >= 0 && at < NODES; at += step) {
        if (is_in[at])
            return &nodes[at];
    }
    return NULL;
}

static void neighbours_and_ends_are_those_of_a_sorted_array(void **state)
{
    (void)state;
    for (unsigned round = 0; round < 100; round++) {
        unsigned seed = round;
        ordered_set set = {0};
        ordered_node nodes[NODES];
        bool is_in[NODES] = {0};
        for (int step = 0; step < 1000; step++) {
            int changed = (int)below(&seed, 2 + 2 * round);
            nodes[changed].key = key_at(changed);
            (is_in[changed] ? ordered_set_remove : ordered_set_add)(&set, &nodes[changed]);
            is_in[changed] = !is_in[changed];
            int asked = (int)below(&seed, NODES);
            assert_ptr_equal(ordered_set_after(&set, key_at(asked)), nearest(nodes, is_in, asked, 1));
            assert_ptr_equal(ordered_set_before(&set, key_at(asked)), nearest(nodes, is_in, asked, -1));
            assert_ptr_equal(set.first, nearest(nodes, is_in, -1, 1));
            assert_ptr_equal(set.last, nearest(nodes, is_in, NODES, -1));
        }
    }
}

static void keys_that_come_in_order_leave_it_shallow(void **state)
{
    (void)state;
    static ordered_node nodes[1 << 16];
    ordered_set set = {0};
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        nodes[i].key.minor = i;
        ordered_set_add(&set, &nodes[i]);
    }
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        int depth = 0;
        for (const ordered_node *each = &nodes[i]; each; each = each->parent)
            depth++;
        assert_in_range(depth, 1, 3 * 16);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbours_and_ends_are_those_of_a_sorted_array),
        cmocka_unit_test(keys_that_come_in_order_leave_it_shallow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
