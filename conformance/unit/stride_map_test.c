/* The stride map, against an array with a value for each byte. */
#include "coherence/stride_map.h"
#include "counted_memory.h"
#include "random_shapes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    VALUES = 5,
    COLUMNS = 2000
};

#define TALL (UINT64_C(1) << 40)

static int references[VALUES];
static uint8_t plain[SPAN];
static uint64_t unwanted_value, unwanted_end;

static void retain(uint64_t value)
{
    references[value]++;
}

static void release(uint64_t value)
{
    assert_true(references[value]-- > 0);
}

static bool is_unwanted(uint64_t value, uint64_t end)
{
    assert_true(end <= SPAN && plain[end - 1] == value);
    return value <= unwanted_value && end <= unwanted_end;
}

static void assert_map_is_plain(const stride_map *map)
{
    bool is_empty = true;
    for (uint64_t at = 0, end = 0; at < SPAN; at = end) {
        while (end < SPAN && plain[end] == plain[at])
            end++;
        range_entry stretch = stride_map_stretch(map, at, SPAN);
        assert_true(stretch.value == plain[at] && stretch.end == end);
        assert_true(plain[at] == 0 || references[plain[at]] > 0);
        is_empty &= plain[at] == 0;
    }
    assert_true(is_empty || !stride_map_is_empty(map));
    assert_int_equal(stride_map_stretch(map, SPAN, UINT64_MAX).end, UINT64_MAX);
}

static mqy_result mark_part(void *argument, const footprint *part, uint64_t value)
{
    bool *seen = argument;
    assert_true(part->begin < part->end && footprint_slices(part) == 1);
    for (range_entry run = {0}; footprint_next(part, run.end, &run);) {
        for (uint64_t at = run.begin; at < run.end; at++) {
            assert_true(!seen[at] && plain[at] == value);
            seen[at] = true;
        }
    }
    return MQY_OK;
}

static void check_visit(const stride_map *map, const shape *asked)
{
    bool seen[SPAN] = {0};
    assert_int_equal(stride_map_visit(map, &asked->bytes, mark_part, seen), MQY_OK);
    assert_memory_equal(seen, asked->has, SPAN);
    bool all_are = true;
    for (size_t at = 0; at < SPAN; at++)
        all_are &= !asked->has[at] || plain[at] == plain[asked->bytes.begin];
    assert_int_equal(stride_map_all_are(map, &asked->bytes, plain[asked->bytes.begin]), all_are);
}

static void check_erase(stride_map *map, const shape *asked, unsigned *seed)
{
    unwanted_value = below(seed, VALUES);
    unwanted_end = below(seed, 2) ? SPAN : below(seed, SPAN);
    size_t left = stride_map_erase_if(map, &asked->bytes, is_unwanted);
    size_t kept = 0;
    for (uint64_t at = 0; at < SPAN; at++) {
        if (stride_map_stretch(map, at, at + 1).value != plain[at]) {
            assert_true(plain[at] <= unwanted_value && at < unwanted_end);
            plain[at] = 0;
        }
        kept += asked->has[at] && plain[at];
    }
    assert_true(left <= kept && (left > 0) == (kept > 0));
    assert_true(left == 0 || unwanted_value < VALUES - 1 || unwanted_end < SPAN);
}

static void assign(stride_map *map, const shape *target, uint64_t value)
{
    stride_map_assign(map, &target->bytes, value);
    for (size_t at = 0; at < SPAN; at++)
        plain[at] = target->has[at] ? (uint8_t)value : plain[at];
}

static void take_step(stride_map *map, uint64_t pitch, unsigned *seed)
{
    shape target = random_shape_or_list(seed, pitch);
    size_t runs = below(seed, 4) ? 0 : below(seed, 20);
    heap.failing = below(seed, 4) ? 0 : heap.allocations + 1 + below(seed, 4);
    mqy_result result = stride_map_reserve(map, &target.bytes, runs);
    size_t allocations = heap.allocations;
    assert_int_equal(result,
                     heap.failing > 0 && heap.failing <= allocations ? MQY_ERROR_OUT_OF_MEMORY : MQY_OK);
    heap.failing = 0;
    if (result == MQY_OK && below(seed, 10)) {
        assign(map, &target, below(seed, VALUES));
        while (runs-- > 0) {
            target = shape_at(below(seed, SPAN - 2), (mqy_extent){2, 1, 1}, (mqy_pitches){2, 2});
            assign(map, &target, below(seed, VALUES));
        }
    }
    target = random_shape_or_list(seed, pitch);
    check_visit(map, &target);
    if (below(seed, 6) == 0)
        check_erase(map, &target, seed);
    assert_map_is_plain(map);
    assert_int_equal(heap.allocations, allocations);
}

static void the_map_matches_an_array_and_allocates_only_to_reserve(void **state)
{
    (void)state;
    static const range_value_ops counted = {retain, release};
    static const int none[VALUES];
    stride_map map = {.runs.ops = &counted};
    for (unsigned round = 0; round < 1500; round++) {
        unsigned seed = round;
        for (unsigned step = 0; step < 2 + round % 14; step++)
            take_step(&map, 2 + round % 17, &seed);
        stride_map_clear(&map);
        assert_memory_equal(references, none, sizeof none);
        memset(plain, 0, SPAN);
    }
}

static mqy_result count_part(void *count, const footprint *part, uint64_t value)
{
    (void)part;
    (void)value;
    ++*(size_t *)count;
    return MQY_OK;
}

static size_t parts_of(const stride_map *map, footprint bytes)
{
    size_t count = 0;
    assert_int_equal(stride_map_visit(map, &bytes, count_part, &count), MQY_OK);
    return count;
}

static void set(stride_map *map, footprint bytes, uint64_t value)
{
    assert_int_equal(stride_map_reserve(map, &bytes, 0), MQY_OK);
    stride_map_assign(map, &bytes, value);
    assert_true(stride_map_all_are(map, &bytes, value));
}

static void all_columns_in_any_order_end_as_one_run(void **state)
{
    (void)state;
    uint64_t pitch = COLUMNS * 4;
    for (uint64_t start = 0; start < pitch; start += 3001) {
        stride_map map = {0};
        size_t bytes_before = heap.bytes;
        for (uint64_t i = 0; i < COLUMNS * 2; i++) {
            footprint column = footprint_of_rows(start + i * 777 % COLUMNS * 4, 4, TALL, pitch);
            set(&map, column, i < COLUMNS ? 2 + i : 1);
            assert_true(parts_of(&map, column) <= 5);
        }
        assert_true(stride_map_is_linear(&map));
        assert_int_equal(map.runs.count, 1);
        assert_int_equal(stride_map_stretch(&map, start, UINT64_MAX).end, start + TALL * pitch);
        assert_true(heap.bytes - bytes_before < COLUMNS * KIB);
        stride_map_clear(&map);
    }
}

static void a_repeated_use_allocates_nothing(void **state)
{
    (void)state;
    const footprint uses[] = {footprint_linear(8, 100), footprint_of_rows(8, 4, TALL, 64),
                              footprint_of_rows(62, 4, TALL, 64),
                              footprint_of_rect(8, (mqy_extent){4, 3, TALL}, (mqy_pitches){16, 64})};
    for (size_t i = 0; i < COUNT_OF(uses) * 2; i++) {
        stride_map map = {0};
        set(&map, footprint_linear(0, 65 * TALL), 1);
        size_t allocations = 0;
        for (uint64_t round = 0; round < 10; round++) {
            allocations = round < 3 ? heap.allocations : allocations;
            set(&map, uses[i / 2], i % 2 ? 1 : 2 + round);
        }
        assert_int_equal(heap.allocations, allocations);
        assert_int_equal(parts_of(&map, uses[i / 2]), footprint_planes(&uses[i / 2]));
        assert_true(i % 2 == 0 || (stride_map_is_linear(&map) && map.runs.count == 1));
        stride_map_clear(&map);
    }
}

static void a_column_written_in_bands_is_one_part_and_leaves_nothing_behind(void **state)
{
    (void)state;
    stride_map map = {0};
    for (uint64_t band = 0; band < 100; band++)
        set(&map, footprint_of_rows(8 + band * 37 % 100 * TALL * 64, 4, TALL, 64), 1);
    footprint column = footprint_of_rows(8, 4, 100 * TALL, 64);
    assert_int_equal(parts_of(&map, column), 1);
    set(&map, footprint_linear(column.begin, column.end), 0);
    assert_true(stride_map_is_empty(&map));
    stride_map_clear(&map);
}

static void the_faces_of_a_deep_block_share_their_columns(void **state)
{
    (void)state;
    const footprint faces[] = {footprint_of_rows(0, 4, 16 * TALL, 64),
                               footprint_of_rows(0, 64, TALL, 16 * 64)};
    for (size_t first = 0; first < 2; first++) {
        stride_map map = {0};
        set(&map, faces[first], 1);
        set(&map, faces[!first], 2);
        assert_int_equal(map.runs.count, 1);
        assert_true(parts_of(&map, footprint_linear(0, TALL * 16 * 64)) <= 32);
        stride_map_clear(&map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_map_matches_an_array_and_allocates_only_to_reserve),
        cmocka_unit_test(all_columns_in_any_order_end_as_one_run),
        cmocka_unit_test(a_repeated_use_allocates_nothing),
        cmocka_unit_test(a_column_written_in_bands_is_one_part_and_leaves_nothing_behind),
        cmocka_unit_test(the_faces_of_a_deep_block_share_their_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
