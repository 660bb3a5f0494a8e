#include "suite/support/fixture.h"
#include "suite/support/shape_reference.h"
#include "suite/topics.h"

#define RECT(...)                     \
    {                                 \
        sizeof(mqy_rect), __VA_ARGS__ \
    }

enum {
    MARGIN = 64
};

/* Memory for many rects, each of which gets the background again. */
typedef struct arena {
    uint64_t size;
    uint8_t *background, *expected;
    uint8_t *sources[2], *targets[2]; /* pageable, and pinned */
    mqy_buffer *from, *to;
} arena;

static arena new_arena(uint64_t size)
{
    uint8_t *data = random_bytes(size);
    return (arena){size,
                   random_bytes(size),
                   zero_bytes(size),
                   {data, memcpy(pinned_bytes(size), data, size)},
                   {zero_bytes(size), pinned_bytes(size)},
                   new_buffer_with(data, size),
                   new_buffer(size)};
}

static void print_rect(const mqy_rect *rect)
{
    print_error("%" PRIu64 " x %" PRIu64 " x %" PRIu64 "\n", rect->width, rect->height, rect->depth);
    const mqy_rect_layout *sides[] = {&rect->to, &rect->from};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        print_error("  %s (%" PRIu64 ", %" PRIu64 ", %" PRIu64 "), with pitches %" PRIu64 " and %" PRIu64
                    "\n",
                    i ? "from" : "to", sides[i]->x, sides[i]->y, sides[i]->z, sides[i]->row_pitch,
                    sides[i]->slice_pitch);
}

static void assert_outcome(const char *way, const mqy_rect *rect, const uint8_t *got, const uint8_t *wanted,
                           uint64_t size)
{
    OK(mqy_queue_finish(the.queue));
    if (memcmp(got, wanted, size) == 0)
        return;
    print_error("%s of ", way);
    print_rect(rect);
    assert_same_bytes(got, wanted, size);
}

static void check_every_way(const arena *in, const mqy_rect *rect)
{
    static const char *const reads[] = {"a pageable read", "a pinned read"};
    static const char *const stores[] = {"a pageable write", "a pinned write", "a copy"};
    uint64_t used = rect_end(rect, &rect->to) + MARGIN;
    assert_true(used <= in->size && rect_end(rect, &rect->from) <= in->size);
    reference_rect(memcpy(in->expected, in->background, used), in->sources[0], rect);
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        OK(mqy_buffer_read_rect(the.queue, in->from, memcpy(in->targets[i], in->background, used), rect));
        assert_outcome(reads[i], rect, in->targets[i], in->expected, used);
    }
    for (size_t i = 0; i < COUNT_OF(stores); i++) {
        OK(mqy_buffer_write(the.queue, in->to, 0, used, in->background));
        OK(i < COUNT_OF(in->sources) ? mqy_buffer_write_rect(the.queue, in->to, in->sources[i], rect)
                                     : mqy_buffer_copy_rect(the.queue, in->to, in->from, rect));
        OK(mqy_buffer_read(the.queue, in->to, 0, used, in->targets[1]));
        assert_outcome(stores[i], rect, in->targets[1], in->expected, used);
    }
}

static void check_all(const mqy_rect *rects, size_t count)
{
    uint64_t size = 0;
    for (const mqy_rect *rect = rects; rect < rects + count; rect++)
        size = max_u64(size, max_u64(rect_end(rect, &rect->to), rect_end(rect, &rect->from)));
    arena in = new_arena(size + MARGIN);
    for (size_t i = 0; i < count; i++)
        check_every_way(&in, &rects[i]);
}

/* With the bytes spelt out, so that the reference is checked too. */
TEST(origins_count_in_pitches_and_never_change_the_defaults)
{
    uint8_t cube[64];
    for (size_t i = 0; i < sizeof cube; i++)
        cube[i] = (uint8_t)i;
    const struct {
        mqy_rect rect;
        uint8_t wanted[8];
    } cases[] = {
        {RECT(2, 2, 2, {0}, {1, 1, 1, 4, 16}), {21, 22, 25, 26, 37, 38, 41, 42}},
        {RECT(2, 2, 2, {0}, {1, 1, 1, 4, 0}), {13, 14, 17, 18, 21, 22, 25, 26}},
        {RECT(2, 2, 2, {0}, {1, 1, 1, 0, 16}), {19, 20, 21, 22, 35, 36, 37, 38}},
        {RECT(2, 2, 2, {0}, {1, 1, 1, 0, 0}), {7, 8, 9, 10, 11, 12, 13, 14}},
    };
    mqy_buffer *from = new_buffer_on(the.partner_queue, cube, sizeof cube);
    arena in = new_arena(KIB);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mqy_rect rect = cases[i].rect;
        mqy_buffer *to = new_buffer(8);
        OK(mqy_buffer_copy_rect(the.queue, to, from, &rect));
        assert_contents(the.queue, to, 0, 8, cases[i].wanted);
        check_every_way(&in, &rect);
        check_every_way(&in, &(mqy_rect)RECT(2, 2, 2, rect.from, rect.to));
    }
}

/* Devices choose their unit by the width, the pitches and both starts, so each is spoilt in turn. */
TEST(every_width_goes_at_every_alignment)
{
    const uint64_t widths[] = {1,  2,  3,  4,   8,   16,  31,  32,  33,  48,
                               63, 64, 66, 128, 132, 256, 511, 512, 528, 4099};
    arena in = new_arena(256 * KIB);
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        uint64_t pitch = round_up(widths[i], 16) + 16;
        uint64_t height = 3 + 5000 / widths[i] % 300;
        for (uint64_t skew = 1; skew <= 16; skew *= 2) {
            mqy_rect_layout aligned = {16, 1, 0, pitch, 0};
            const mqy_rect rects[] = {
                RECT(widths[i], height, 1, {skew, 0, 0, pitch, 0}, {0}),
                RECT(widths[i], height, 1, {0}, {0, 0, 0, pitch + skew, 0}),
                RECT(widths[i], height, 2, aligned, {skew, 0, 0, 0, 0}),
                RECT(widths[i], height, 3, {0, 0, 1, pitch, height * pitch + skew}, aligned),
            };
            for (size_t j = 0; j < COUNT_OF(rects); j++)
                check_every_way(&in, &rects[j]);
        }
    }
}

TEST(shapes_that_collapse_into_fewer_dimensions_keep_their_bytes)
{
    const mqy_rect rects[] = {
        RECT(1, 1, 1, {5, 6, 7, 0, 0}, {7, 6, 5, 9, 99}),
        RECT(100, 1, 1, {3, 2, 0, 200, 0}, {0}),
        RECT(5, 1, 70, {0, 0, 0, 8, 11}, {0, 0, 0, 0, 6}),           /* slices of one row */
        RECT(5, 7, 9, {0, 0, 0, 0, 41}, {0, 0, 0, 0, 36}),           /* packed rows */
        RECT(5, 7, 9, {0, 0, 0, 8, 0}, {0, 0, 0, 6, 0}),             /* packed slices */
        RECT(5, 7, 9, {0, 0, 0, 0, 41}, {0, 0, 0, 6, 0}),            /* one of each */
        RECT(600, 3, 4, {0, 0, 0, 700, 2800}, {0, 0, 0, 640, 3200}), /* slice pitches of whole rows */
        RECT(600, 3, 4, {0, 0, 0, 700, 2801}, {0, 0, 0, 640, 1999}),
        RECT(1, 2, 3000, {0, 0, 0, 2, 5}, {0, 0, 0, 3, 7}),
    };
    check_all(rects, COUNT_OF(rects));
}

TEST(rects_go_on_both_sides_of_every_change_of_route)
{
    const struct {
        uint64_t width, height;
    } limits[] = {
        {128, 512},   /* 64 KiB of bytes */
        {125, 512},   /* and of span */
        {4096, 1024}, /* two slots */
        {3, 1024},    /* the rows that are tracked */
        {4, 32768},   /* the rows that go unstaged */
    };
    arena in = new_arena(5 * MIB);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        uint64_t width = limits[i].width;
        for (uint64_t height = limits[i].height; height <= limits[i].height + 1; height++) {
            check_every_way(&in, &(mqy_rect)RECT(width, height, 1, {1, 0, 0, width + 3, 0}, {0}));
            check_every_way(&in, &(mqy_rect)RECT(width, height, 1, {0}, {0, 1, 0, width + 4, 0}));
        }
    }
}

TEST(staging_slots_may_end_inside_rows_and_slices)
{
    const mqy_rect rects[] = {
        RECT(2 * MIB + 77, 2, 1, {3, 0, 0, 2 * MIB + 100, 0}, {0, 0, 0, 2 * MIB + 78, 0}),
        RECT(300 * KIB + 1, 3, 5, {0, 0, 0, 301 * KIB, MIB + 1}, {1, 0, 0, 0, 0}),
        RECT(4099, 101, 11, {0, 0, 0, 4100, 420001}, {5, 1, 0, 4111, 0}),
        RECT(31, 997, 83, {0}, {0, 0, 0, 33, 33000}),
        RECT(16, 3, 50000, {0, 0, 0, 32, 96 + 16}, {0}),
        RECT(4, 600001, 1, {4, 0, 0, 8, 0}, {0}),
    };
    check_all(rects, COUNT_OF(rects));
}

/* Copy engines have fields of few bits, and drivers cut such rects into pieces. */
TEST(copy_engines_take_wide_rows_large_pitches_and_many_rows_and_slices)
{
    const mqy_rect rects[] = {
        RECT(32770, 3, 1, {0, 0, 0, 32772, 0}, {0}),
        RECT(100002, 2, 2, {2, 0, 0, 100004, 300012}, {0, 0, 0, 100006, 0}),
        RECT(256 * KIB + 16, 3, 1, {0, 0, 0, 257 * KIB, 0}, {16, 0, 0, 0, 0}),
        RECT(100, 3, 1, {0}, {1, 0, 0, 256 * KIB, 0}),
        RECT(2, 30000, 1, {0, 0, 0, 3, 0}, {0}),
        RECT(2, 513, 50, {0, 0, 0, 3, 3 * 514}, {0}),
        RECT(2, 2, 12000, {0, 0, 0, 3, 9}, {0}),
    };
    use_engines(MQY_ENGINE_COPY);
    check_all(rects, COUNT_OF(rects));
}

static uint64_t below(uint64_t *seed, uint64_t limit)
{
    return next_random(seed) % limit;
}

static mqy_rect_layout random_layout(uint64_t *seed, const mqy_rect *rect, uint64_t unit)
{
    mqy_rect_layout side = {0};
    if (below(seed, 4) > 0)
        side.row_pitch = rect->width + unit * below(seed, 7);
    uint64_t pitch = max_u64(side.row_pitch, rect->width);
    if (below(seed, 3) > 0) {
        uint64_t step = below(seed, 2) ? pitch : unit;
        side.slice_pitch = rect->height * pitch + step * below(seed, 4);
    }
    if (below(seed, 4) > 0) {
        side.x = unit * below(seed, 9);
        side.y = below(seed, 3);
        side.z = below(seed, 2);
    }
    return side;
}

static mqy_rect random_rect(uint64_t *seed, uint64_t unit, mqy_rect most)
{
    mqy_rect rect = {.struct_size = sizeof rect};
    rect.width = unit * (1 + below(seed, most.width));
    rect.height = 1 + below(seed, most.height);
    rect.depth = 1 + below(seed, most.depth);
    rect.to = random_layout(seed, &rect, unit);
    rect.from = random_layout(seed, &rect, unit);
    return rect;
}

TEST(random_shapes_match_the_reference)
{
    const mqy_rect largest[] = {RECT(4, 4, 4, {0}, {0}),    RECT(40, 40, 3, {0}, {0}),
                                RECT(3, 2000, 4, {0}, {0}), RECT(3, 3, 700, {0}, {0}),
                                RECT(700, 9, 3, {0}, {0}),  RECT(40, 300, 1, {0}, {0})};
    arena in = new_arena(2 * MIB);
    uint64_t seed = 1;
    for (unsigned i = 0; i < 600; i++) {
        mqy_rect rect = random_rect(&seed, UINT64_C(1) << i % 5, largest[i % COUNT_OF(largest)]);
        check_every_way(&in, &rect);
    }
}

static bool sides_share_a_byte(const mqy_rect *rect)
{
    bool written[KIB] = {false};
    for (uint64_t row = 0; row < rect->height * rect->depth; row++)
        memset(written + row_offset(rect, &rect->to, row), true, rect->width);
    for (uint64_t row = 0; row < rect->height * rect->depth; row++) {
        if (memchr(written + row_offset(rect, &rect->from, row), true, rect->width))
            return true;
    }
    return false;
}

TEST(a_copy_within_a_buffer_is_refused_exactly_when_its_sides_share_a_byte)
{
    uint8_t *data = random_bytes(KIB);
    uint8_t *expected = zero_bytes(KIB);
    uint8_t *got = zero_bytes(KIB);
    mqy_buffer *buffer = new_buffer(KIB);
    uint64_t seed = 2;
    unsigned interleaved = 0;
    for (unsigned i = 0; i < 3000; i++) {
        mqy_rect rect = random_rect(&seed, 1, (mqy_rect)RECT(3, 4, 3, {0}, {0}));
        if (i % 2) { /* equal shapes have a test of their own */
            rect.from.row_pitch = rect.to.row_pitch;
            rect.from.slice_pitch = rect.to.slice_pitch;
        }
        bool overlaps = sides_share_a_byte(&rect);
        mqy_result wanted = overlaps ? MQY_ERROR_INVALID_ARGUMENT : MQY_OK;
        memcpy(expected, data, KIB);
        if (!overlaps)
            reference_rect(expected, data, &rect);
        interleaved += !overlaps && row_offset(&rect, &rect.to, 0) < rect_end(&rect, &rect.from) &&
                       row_offset(&rect, &rect.from, 0) < rect_end(&rect, &rect.to);

        OK(mqy_buffer_write(the.queue, buffer, 0, KIB, data));
        mqy_result result = mqy_buffer_copy_rect(the.queue, buffer, buffer, &rect);
        if (result != wanted)
            print_rect(&rect);
        FAILS(result, wanted, overlaps ? "overlap" : "");
        OK(mqy_buffer_read(the.queue, buffer, 0, KIB, got));
        assert_outcome("a copy in one buffer", &rect, got, expected, KIB);
    }
    assert_true(interleaved > 100);
}

TEST(columns_of_one_buffer_may_interleave)
{
    const uint64_t heights[] = {2, 1024, 1025, 100000};
    for (size_t i = 0; i < COUNT_OF(heights); i++) {
        uint64_t size = 12 * heights[i];
        uint8_t *expected = random_bytes(size);
        mqy_buffer *buffer = new_buffer_on(the.partner_queue, expected, size);
        mqy_rect rect = columns(4, heights[i], 12, 4, 8);
        OK(mqy_buffer_copy_rect(the.queue, buffer, buffer, &rect));
        reference_rect(expected, expected, &rect);
        rect.from.x = 7;
        FAILS(mqy_buffer_copy_rect(the.queue, buffer, buffer, &rect), MQY_ERROR_INVALID_ARGUMENT, "overlap");
        assert_contents(the.partner_queue, buffer, 0, size, expected);
    }
}

TEST(a_read_fetches_only_its_rows_and_a_write_nothing)
{
    const struct {
        mqy_rect rect;
        uint64_t fetched;
    } cases[] = {
        {columns(3, 2, 8, 1, 1), 6},
        {columns(3, 1024, 8, 1, 1), 3072},
        {RECT(3, 32, 32, {1, 0, 0, 8, 300}, {1, 0, 0, 8, 300}), 3072},
        {RECT(3, 50, 40, {1, 0, 0, 0, 200}, {1, 0, 0, 0, 200}), 6000}, /* rows that touch are one */
        {columns(3, 1025, 8, 1, 1), 3075},
    };
    uint64_t size = 10000;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const mqy_rect *rect = &cases[i].rect;
        uint8_t *expected = random_bytes(size);
        uint8_t *fresh = random_bytes(size);
        mqy_buffer *read = new_buffer_on(the.partner_queue, expected, size);
        mqy_buffer *written = new_buffer_on(the.partner_queue, expected, size);
        uint64_t total = stats_now().migrated_bytes + cases[i].fetched;
        OK(mqy_buffer_read_rect(the.queue, read, zero_bytes(size), rect));
        OK(mqy_queue_finish(the.queue));
        assert_int_equal(stats_now().migrated_bytes, total);
        OK(mqy_buffer_write_rect(the.queue, written, fresh, rect));
        OK(mqy_queue_finish(the.queue));
        assert_int_equal(stats_now().migrated_bytes, total);
        reference_rect(expected, fresh, rect);
        assert_contents(the.partner_queue, written, 0, size, expected);
        assert_int_equal(stats_now().migrated_bytes, total + cases[i].fetched);
    }
}

TEST(interleaved_rects_do_not_wait_for_each_other_but_crossing_ones_do)
{
    uint64_t size = 8 * 1024;
    mqy_queue *others[] = {the.second_queue, the.partner_queue};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        uint8_t *data = random_bytes(size);
        mqy_buffer *buffer = new_buffer(size);
        mqy_rect left = columns(4, 1024, 8, 0, 0);
        mqy_rect right = columns(4, 1024, 8, 4, 4);
        mqy_event *go = hold(others[i]);
        OK(mqy_buffer_write_rect(others[i], buffer, data, &left));
        OK(mqy_buffer_write_rect(the.queue, buffer, data, &right));
        assert_contents(the.queue, buffer, 804, 4, data + 804);

        uint8_t *expected = copy_of(data, size);
        mqy_rect crossing = columns(1, 2, 5, 4006, 0); /* only its second row meets the left column */
        OK(mqy_buffer_write_rect(the.queue, buffer, "x....y", &crossing));
        reference_rect(expected, (const uint8_t *)"x....y", &crossing);
        assert_stays_pending(record(the.queue));
        OK(mqy_event_signal(go));
        assert_contents(the.queue, buffer, 0, size, expected);
    }
}

TEST(a_failed_rect_loses_only_its_rows)
{
    for (uint64_t height = 1024; height <= 1025; height++) {
        mqy_buffer *from = new_buffer(2 * height);
        mqy_buffer *to = new_buffer(2 * height);
        mqy_rect rect = columns(1, height, 2, 0, 0);
        fail_late(the.second_queue, from, 2, 1);
        OK(mqy_buffer_copy_rect(the.queue, to, from, &rect));
        FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "lost");
        assert_stretch(to, 0, 1, 0, MQY_RANGE_LOST);
        assert_lost(the.partner_queue, to, 100, 1, MQY_ERROR_END_OF_FILE);
        assert_contents(the.partner_queue, to, 101, 1, "");
    }
}

TEST(a_mapping_or_a_lost_byte_in_a_gap_is_not_in_the_way)
{
    mqy_buffer *buffer = new_buffer_with("01234567", 8);
    map_now(the.queue, buffer, 1, 2, MQY_ACCESS_WRITE);
    fail_late(the.second_queue, buffer, 4, 1);
    mqy_rect rect = columns(1, 3, 3, 0, 0);
    uint8_t *got = copy_of(".......", 7);
    OK(mqy_buffer_read_rect(the.partner_queue, buffer, got, &rect));
    OK(mqy_queue_finish(the.partner_queue));
    assert_same_bytes(got, "0..3..6", 7);
    rect.width = 2;
    FAILS(mqy_buffer_read_rect(the.queue, buffer, got, &rect), MQY_ERROR_BUSY, "[1, 3)");
}

TEST(four_million_rows_and_their_gaps_reach_another_device)
{
    uint64_t size = 8000000;
    uint8_t *data = random_bytes(size);
    mqy_buffer *buffer = new_buffer(size);
    mqy_rect rect = columns(1, size / 2, 2, 0, 0);
    OK(mqy_buffer_write_rect(the.queue, buffer, data, &rect));
    assert_stretch(buffer, size - 2, 1, ON_DEVICE, 0);
    assert_stretch(buffer, size - 3, 1, 0, MQY_RANGE_UNWRITTEN);
    uint8_t *expected = zero_bytes(size);
    reference_rect(expected, data, &rect);
    assert_contents(the.partner_queue, buffer, 0, size, expected);
}

int run_rects(void)
{
    const struct CMUnitTest tests[] = {
        CASE(origins_count_in_pitches_and_never_change_the_defaults),
        CASE(every_width_goes_at_every_alignment),
        CASE(shapes_that_collapse_into_fewer_dimensions_keep_their_bytes),
        CASE(rects_go_on_both_sides_of_every_change_of_route),
        CASE(staging_slots_may_end_inside_rows_and_slices),
        CASE(copy_engines_take_wide_rows_large_pitches_and_many_rows_and_slices),
        CASE(random_shapes_match_the_reference),
        CASE(a_copy_within_a_buffer_is_refused_exactly_when_its_sides_share_a_byte),
        CASE(columns_of_one_buffer_may_interleave),
        CASE(a_read_fetches_only_its_rows_and_a_write_nothing),
        CASE(interleaved_rects_do_not_wait_for_each_other_but_crossing_ones_do),
        CASE(a_failed_rect_loses_only_its_rows),
        CASE(a_mapping_or_a_lost_byte_in_a_gap_is_not_in_the_way),
        CASE(four_million_rows_and_their_gaps_reach_another_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
