#include "suite/support/fixture.h"
#include "suite/support/shape_reference.h"
#include "suite/topics.h"

enum {
    MARGIN = 64
};

/* One buffer for many fills, each of which gets the background again. */
typedef struct canvas {
    mqy_buffer *buffer;
    uint8_t *background, *expected, *got;
} canvas;

static canvas new_canvas(uint64_t size)
{
    return (canvas){new_buffer(size), random_bytes(size), zero_bytes(size), zero_bytes(size)};
}

static void check_fill(const canvas *on, uint64_t offset, uint64_t repeats, uint64_t pattern_size)
{
    uint8_t *pattern = random_bytes(pattern_size);
    uint64_t size = repeats * pattern_size;
    uint64_t used = offset + size + MARGIN;
    memcpy(on->expected, on->background, used);
    reference_fill(on->expected + offset, size, pattern, pattern_size);
    OK(mqy_buffer_write(the.queue, on->buffer, 0, used, on->background));
    OK(mqy_buffer_fill(the.queue, on->buffer, offset, size, pattern, pattern_size));
    OK(mqy_buffer_read(the.queue, on->buffer, 0, used, on->got));
    OK(mqy_queue_finish(the.queue));
    if (memcmp(on->got, on->expected, used) != 0)
        print_error("%" PRIu64 " times %" PRIu64 " bytes at offset %" PRIu64 "\n", repeats, pattern_size,
                    offset);
    assert_same_bytes(on->got, on->expected, used);
}

TEST(short_patterns_land_exactly)
{
    mqy_buffer *buffer = new_buffer_with("....................", 20);
    OK(mqy_buffer_fill(the.queue, buffer, 1, 6, "ab", 2));
    OK(mqy_buffer_fill(the.queue, buffer, 9, 10, "\1\2\3\4\5", 5));
    OK(mqy_buffer_fill(the.queue, buffer, 20, 0, "abc", 3));
    assert_contents(the.partner_queue, buffer, 0, 20, ".ababab..\1\2\3\4\5\1\2\3\4\5.");
}

TEST(every_pattern_size_fills_few_and_many_repeats)
{
    canvas on = new_canvas(128 * KIB);
    for (uint64_t size = 1; size <= 130; size++) {
        const uint64_t repeats[] = {1, 2, 3, 37, 70000 / size};
        for (size_t i = 0; i < COUNT_OF(repeats); i++) {
            check_fill(&on, 256, repeats[i], size);
            check_fill(&on, (size + 3 * i) % 32 | 1, repeats[i], size);
        }
    }
}

/* Devices store vectors, with a head before them and a tail behind. */
TEST(a_fill_may_start_and_end_at_any_alignment)
{
    canvas on = new_canvas(KIB);
    const uint64_t sizes[] = {1, 2, 3, 4, 8, 16};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (uint64_t offset = 0; offset < 16; offset++) {
            for (uint64_t repeats = 1; repeats <= 2 + 32 / sizes[i]; repeats++)
                check_fill(&on, offset, repeats, sizes[i]);
        }
    }
}

/* Long enough that a pattern of odd size must keep its phase over many blocks of a kernel. */
TEST(fills_of_megabytes_keep_their_phase)
{
    canvas on = new_canvas(6 * MIB);
    const uint64_t sizes[] = {1, 2, 3, 4, 7, 8, 12, 16, 24, 64, 100, 127, 128, 129};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check_fill(&on, i % 3 == 0 ? 0 : i, 5 * MIB / sizes[i] + 1, sizes[i]);
}

TEST(a_pattern_may_be_larger_than_any_staging)
{
    canvas on = new_canvas(7 * MIB);
    const uint64_t sizes[] = {255, 256, 4099, 64 * KIB - 1, 64 * KIB, 64 * KIB + 1, MIB + 1, 2 * MIB + 3};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        check_fill(&on, 0, 1, sizes[i]);
        check_fill(&on, 5, max_u64(3, MIB / sizes[i]), sizes[i]);
    }
}

TEST(the_pattern_is_copied_at_the_call)
{
    const uint64_t sizes[] = {1, 4, 32, 33, 128, 129, 64 * KIB + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint8_t *pattern = random_bytes(sizes[i]);
        uint8_t *expected = zero_bytes(3 * sizes[i]);
        reference_fill(expected, 3 * sizes[i], pattern, sizes[i]);
        mqy_buffer *buffer = new_buffer(3 * sizes[i]);
        mqy_event *go = hold(the.queue);
        OK(mqy_buffer_fill(the.queue, buffer, 0, 3 * sizes[i], pattern, sizes[i]));
        memset(pattern, ~pattern[0], sizes[i]);
        OK(mqy_event_signal(go));
        assert_contents(the.queue, buffer, 0, 3 * sizes[i], expected);
    }
}

TEST(fills_in_a_row_each_keep_their_own_pattern)
{
    uint64_t size = 0;
    uint8_t *expected = zero_bytes(256 * KIB);
    mqy_buffer *buffer = new_buffer(256 * KIB);
    for (uint64_t pattern_size = 1; pattern_size <= 400; pattern_size++) {
        uint8_t *pattern = random_bytes(pattern_size);
        reference_fill(expected + size, 3 * pattern_size, pattern, pattern_size);
        OK(mqy_buffer_fill(the.queue, buffer, size, 3 * pattern_size, pattern, pattern_size));
        memset(pattern, 0, pattern_size);
        size += 3 * pattern_size;
    }
    assert_contents(the.second_queue, buffer, 0, 256 * KIB, expected);
}

TEST(a_fill_fetches_nothing_and_repairs_a_lost_range)
{
    mqy_buffer *buffer = new_buffer_on(the.partner_queue, "01234567", 8);
    fail_late(the.second_queue, buffer, 2, 2);
    OK(mqy_buffer_fill(the.queue, buffer, 1, 6, "abc", 3));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().migrated_bytes, 0);
    assert_contents(the.partner_queue, buffer, 0, 8, "0abcabc7");
}

int run_fills(void)
{
    const struct CMUnitTest tests[] = {
        CASE(short_patterns_land_exactly),
        CASE(every_pattern_size_fills_few_and_many_repeats),
        CASE(a_fill_may_start_and_end_at_any_alignment),
        CASE(fills_of_megabytes_keep_their_phase),
        CASE(a_pattern_may_be_larger_than_any_staging),
        CASE(the_pattern_is_copied_at_the_call),
        CASE(fills_in_a_row_each_keep_their_own_pattern),
        CASE(a_fill_fetches_nothing_and_repairs_a_lost_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
