/* Range maps of several levels, against an array with a value for each byte. */
#include "base/range_map.h"
#include "counted_memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    SPAN = 30000,
    VALUES = 4,
    MANY = 50000
};

static int references[VALUES];
static uint8_t plain[SPAN];

static void retain(uint64_t value)
{
    references[value]++;
}

static void release(uint64_t value)
{
    assert_true(references[value]-- > 0);
}

static uint64_t below(unsigned *seed, uint64_t bound)
{
    return (uint64_t)rand_r(seed) % bound;
}

static void assert_map_is_plain(const range_map *map, uint64_t span)
{
    int runs[VALUES] = {0};
    size_t count = 0;
    for (uint64_t at = 0, end = 0; at < span; at = end) {
        while (end < span && plain[end] == plain[at])
            end++;
        range_entry stretch = range_map_stretch(map, at, span);
        assert_true(stretch.value == plain[at] && stretch.end == end);
        runs[plain[at]] += plain[at] != 0;
        count += plain[at] != 0;
    }
    assert_memory_equal(references, runs, sizeof runs);
    assert_int_equal(map->count, count);
}

static void assign(range_map *map, uint64_t begin, uint64_t end, uint64_t value)
{
    range_map_assign(map, begin, end, value);
    memset(plain + begin, (int)value, end - begin);
}

/* Whole entries are replaced in between, which takes nothing from the reservation. */
static void assign_batch(range_map *map, uint64_t span, uint64_t longest, unsigned *seed)
{
    size_t count = below(seed, 1 + span / 20);
    assert_int_equal(range_map_reserve(map, count), MQY_OK);
    size_t allocations = heap.allocations;
    while (count-- > 0) {
        uint64_t begin = below(seed, span);
        range_entry whole;
        if (below(seed, 4) == 0 && range_map_find(map, below(seed, span), span, &whole))
            assign(map, whole.begin, whole.end, below(seed, VALUES));
        assign(map, begin, min_u64(span, begin + below(seed, longest + 1)), below(seed, VALUES));
    }
    assert_int_equal(heap.allocations, allocations);
}

static void it_grows_and_shrinks_like_an_array_within_its_reservations(void **state)
{
    (void)state;
    static const range_value_ops counted = {retain, release};
    range_map map = {.ops = &counted};
    unsigned seed = 1;
    for (uint64_t span = SPAN; span >= 20; span /= 2) {
        for (uint64_t batch = 0; batch < 100 + SPAN / span; batch++) {
            assign_batch(&map, span, batch % 50 == 49 ? span / 10 : 2, &seed);
            assert_map_is_plain(&map, span);
        }
        range_map_clear(&map);
        memset(plain, 0, SPAN);
        assert_map_is_plain(&map, span);
    }
}

static uint64_t unwanted_value;

static bool is_unwanted(uint64_t value, uint64_t end)
{
    assert_int_equal(plain[end - 1], value);
    return value == unwanted_value;
}

static void assign_list(range_map *map, uint64_t span, unsigned *seed)
{
    run_list *list;
    assert_int_equal(run_list_create(span, &list), MQY_OK);
    uint64_t spacing = 1 + below(seed, below(seed, 3) ? 4 : 200);
    uint64_t value = below(seed, VALUES);
    for (uint64_t at = below(seed, span / 2); at < span; at += below(seed, spacing + 1)) {
        byte_run run = {at, min_u64(span, at + 1 + below(seed, spacing))};
        run_list_append(list, run);
        memset(plain + at, (int)value, run.end - at);
        at = run.end;
    }
    size_t more = below(seed, 50);
    assert_int_equal(range_map_reserve_list(map, list, more), MQY_OK);
    size_t allocations = heap.allocations;
    range_map_assign_list(map, list, value);
    for (; more > 0; more--) {
        uint64_t at = below(seed, span);
        assign(map, at, at + 1, below(seed, VALUES));
    }
    unwanted_value = below(seed, 3 * (uint64_t)VALUES);
    range_map_erase_if(map, is_unwanted);
    for (uint64_t at = 0; at < span; at++)
        plain[at] = plain[at] == unwanted_value ? 0 : plain[at];
    assert_int_equal(heap.allocations, allocations);
    free(list);
}

static void assert_cursor_finds_the_same(const range_map *map, uint64_t span, unsigned *seed)
{
    range_cursor cursor = {.map = map};
    for (uint64_t at = 0; at < span; at += below(seed, below(seed, 50) ? 5 : 1000)) {
        range_entry wanted = range_map_stretch(map, at, span);
        range_entry got = range_cursor_stretch(&cursor, at, span);
        assert_memory_equal(&got, &wanted, sizeof got);
    }
}

static void lists_and_filters_change_it_like_an_array_within_their_reservations(void **state)
{
    (void)state;
    static const range_value_ops counted = {retain, release};
    range_map map = {.ops = &counted};
    unsigned seed = 3;
    for (uint64_t span = SPAN; span >= 20; span /= 2) {
        for (uint64_t round = 0; round < 60; round++) {
            assign_list(&map, span, &seed);
            assert_map_is_plain(&map, span);
            assert_cursor_finds_the_same(&map, span, &seed);
            if (round % 4 == 3)
                assign_batch(&map, span, 20, &seed);
        }
        range_map_clear(&map);
        memset(plain, 0, SPAN);
        assert_map_is_plain(&map, span);
    }
}

static void a_map_whose_entries_are_replaced_whole_takes_no_memory(void **state)
{
    (void)state;
    static const range_value_ops counted = {retain, release};
    range_map map = {.ops = &counted};
    unsigned seed = 2;
    size_t allocations = heap.allocations;
    for (int i = 0; i < 100; i++) {
        assign(&map, 10, 90, below(&seed, VALUES));
        assert_map_is_plain(&map, 100);
    }
    assign(&map, 5, 95, 1);
    assert_int_equal(heap.allocations, allocations);
    assert_int_equal(range_map_reserve(&map, 1), MQY_OK);
    assign(&map, 40, 50, 2);
    assert_map_is_plain(&map, 100);
    range_map_clear(&map);
    memset(plain, 0, SPAN);
}

static void a_reservation_covers_assignments_that_all_split_an_entry(void **state)
{
    (void)state;
    for (uint64_t batch = 1; batch <= MANY; batch *= 6) {
        range_map map = {0};
        assert_int_equal(range_map_reserve(&map, 1), MQY_OK);
        range_map_assign(&map, 0, UINT64_MAX, 1);
        for (uint64_t i = 0; i < MANY; i++) {
            if (i % batch == 0)
                assert_int_equal(range_map_reserve(&map, batch), MQY_OK);
            uint64_t at = 1 + i * 7919 % MANY * 2;
            range_map_assign(&map, at, at + 1, 2);
        }
        assert_int_equal(map.count, 2 * MANY + 1);
        assert_int_equal(range_map_reserve(&map, 0), MQY_OK);
        range_map_assign(&map, 0, UINT64_MAX, 2);
        assert_true(map.count == 1 && map.height == 0 && map.spare_count <= 2);
        range_map_clear(&map);
    }
}

static void a_map_of_two_entries_is_one_small_allocation(void **state)
{
    (void)state;
    range_map map = {0};
    counted_memory before = heap;
    for (uint64_t i = 0; i < 100; i++) {
        assert_int_equal(range_map_reserve(&map, 1), MQY_OK);
        range_map_assign(&map, i % 2, i % 2 + 1, i % 5);
    }
    assert_int_equal(heap.allocations - before.allocations, 1);
    assert_true(heap.bytes - before.bytes <= 128);
    range_map_clear(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_grows_and_shrinks_like_an_array_within_its_reservations),
        cmocka_unit_test(lists_and_filters_change_it_like_an_array_within_their_reservations),
        cmocka_unit_test(a_map_whose_entries_are_replaced_whole_takes_no_memory),
        cmocka_unit_test(a_reservation_covers_assignments_that_all_split_an_entry),
        cmocka_unit_test(a_map_of_two_entries_is_one_small_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
