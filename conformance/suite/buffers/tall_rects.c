/* A rect uses exactly its rows, however many it has. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <unistd.h>

#define ROWS UINT64_C(3000)
#define PITCH UINT64_C(96)
#define WIDTH UINT64_C(8)
#define GRID (ROWS * PITCH)

static mqy_rect column(uint64_t to_x, uint64_t from_x)
{
    return (mqy_rect){
        sizeof(mqy_rect), WIDTH, ROWS, 1, {to_x, .row_pitch = PITCH}, {from_x, .row_pitch = PITCH}};
}

static void copy_column(uint8_t *to, uint64_t to_x, const uint8_t *from, uint64_t from_x)
{
    for (uint64_t row = 0; row < GRID; row += PITCH)
        memcpy(to + row + to_x, from + row + from_x, WIDTH);
}

TEST(a_halo_moves_only_its_own_bytes)
{
    uint8_t *left = random_bytes(GRID);
    uint8_t *right = random_bytes(GRID);
    mqy_buffer *ours = new_buffer_with(left, GRID);
    mqy_buffer *theirs = new_buffer_on(the.partner_queue, right, GRID);
    mqy_rect inward = column(PITCH - WIDTH, WIDTH);
    mqy_rect outward = column(0, PITCH - 2 * WIDTH);
    OK(mqy_buffer_copy_rect(the.queue, ours, theirs, &inward));
    OK(mqy_buffer_copy_rect(the.partner_queue, theirs, ours, &outward));
    copy_column(left, inward.to.x, right, inward.from.x);
    copy_column(right, outward.to.x, left, outward.from.x);
    assert_contents(the.queue, ours, 0, GRID, left);
    assert_contents(the.partner_queue, theirs, 0, GRID, right);
    assert_int_equal(stats_now().migrated_bytes, 2 * ROWS * WIDTH);
}

TEST(only_the_rows_of_each_slice_change_their_place)
{
    const uint64_t slice = GRID / 4 + 5;
    mqy_rect box = {sizeof box, WIDTH, ROWS / 5, 4, .to = {.row_pitch = PITCH, .slice_pitch = slice}};
    mqy_buffer *grid = new_buffer_with(random_bytes(GRID), GRID);
    OK(mqy_buffer_write_rect(the.partner_queue, grid, random_bytes(GRID), &box));
    for (uint64_t row = 0; row < box.height * box.depth; row++) {
        uint64_t start = row / box.height * slice + row % box.height * PITCH;
        assert_stretch(grid, start, WIDTH, ON_PARTNER, 0);
        assert_int_equal(locate(grid, start + WIDTH).devices, ON_DEVICE);
    }
}

TEST(a_failed_rect_leaves_the_other_columns)
{
    uint8_t *data = random_bytes(GRID);
    mqy_buffer *grid = new_buffer_with(data, GRID);
    mqy_buffer *lost = new_buffer(GRID);
    mqy_rect first = column(0, 0);
    fail_late(the.queue, lost, 0, GRID);
    OK(mqy_buffer_copy_rect(the.queue, grid, lost, &first));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "");
    assert_stretch(grid, ROWS / 2 * PITCH, WIDTH, 0, MQY_RANGE_LOST);
    assert_lost(the.queue, grid, GRID - PITCH, 1, MQY_ERROR_END_OF_FILE);

    uint8_t *got = zero_bytes(GRID);
    mqy_rect others = column(WIDTH, WIDTH);
    others.width = PITCH - WIDTH;
    OK(mqy_buffer_read_rect(the.partner_queue, grid, got, &others));
    OK(mqy_queue_finish(the.partner_queue));
    copy_column(got, 0, data, 0);
    assert_same_bytes(got, data, GRID);

    OK(mqy_buffer_write_rect(the.queue, grid, data, &first));
    assert_contents(the.queue, grid, 0, GRID, data);
}

TEST(a_mapping_or_view_between_the_rows_is_not_in_the_way)
{
    uint8_t *data = random_bytes(GRID);
    mqy_buffer *grid = new_buffer_with(data, GRID);
    mqy_rect beside = column(0, 0);
    mqy_rect across = column(1, 1);
    uint64_t gap = ROWS / 2 * PITCH + WIDTH;
    void *mapped = map_now(the.queue, grid, gap, PITCH - WIDTH, MQY_ACCESS_READ);
    OK(mqy_buffer_write_rect(the.second_queue, grid, data, &beside));
    FAILS(mqy_buffer_write_rect(the.second_queue, grid, data, &across), MQY_ERROR_BUSY, "");
    OK(mqy_buffer_unmap(the.queue, grid, mapped));

    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, grid, gap, PITCH - WIDTH, MQY_ACCESS_WRITE, &view));
    mqy_result beside_result = mqy_buffer_read_rect(the.second_queue, grid, zero_bytes(GRID), &beside);
    mqy_result across_result = mqy_buffer_read_rect(the.second_queue, grid, zero_bytes(GRID), &across);
    OK(mqy_view_cancel(view));
    OK(beside_result);
    assert_int_equal(across_result, MQY_ERROR_BUSY);
}

TEST(a_column_does_not_wait_for_the_held_one_beside_it)
{
    uint8_t *data = random_bytes(GRID);
    mqy_buffer *grid = new_buffer_with(zero_bytes(GRID), GRID);
    mqy_rect held = column(0, 0);
    mqy_rect beside = column(WIDTH, WIDTH);
    hold(the.queue);
    OK(mqy_buffer_write_rect(the.queue, grid, data, &held));
    OK(mqy_buffer_write_rect(the.second_queue, grid, data, &beside));
    assert_completes(record(the.second_queue));
    assert_contents(the.second_queue, grid, PITCH + WIDTH, WIDTH, data + PITCH + WIDTH);
}

TEST(millions_of_rows_take_less_than_a_byte_each_to_track)
{
    const uint64_t rows = 2 * MIB;
    mqy_rect even = {sizeof even, 1, rows, 1, .to = {.row_pitch = 2}};
    uint8_t *data = random_bytes(rows);
    mqy_buffer *source = new_buffer_with(data, rows);
    mqy_buffer *grid = new_buffer(2 * rows);
    assert_contents(the.partner_queue, grid, 0, 1, ""); /* the devices' own memory may be the heap's */
    OK(mqy_buffer_fill(the.queue, grid, 1, 1, "", 1));
    OK(mqy_queue_finish(the.queue));
    uint64_t before = heap_in_use();

    mqy_event *go = hold(the.queue);
    OK(mqy_buffer_copy_rect(the.queue, grid, source, &even));
    assert_stretch(grid, rows, 1, ON_DEVICE, 0);
    assert_stretch(grid, rows + 1, 1, 0, MQY_RANGE_UNWRITTEN);
    assert_in_range(heap_in_use(), 0, before + rows);
    OK(mqy_event_signal(go));
    assert_contents(the.partner_queue, grid, rows, 3, (uint8_t[]){data[rows / 2], 0, data[rows / 2 + 1]});
    assert_int_equal(stats_now().migrated_bytes, 2);
}

/* The one side has even bytes and the other odd ones, which a check row by row would take days to show. */
TEST(a_copy_between_interleaved_rects_of_a_buffer_that_fits_nowhere_is_refused_at_once)
{
    mqy_buffer *vast = new_buffer(UINT64_C(1) << 50);
    mqy_rect rect = {sizeof rect,
                     1,
                     1 << 23,
                     1 << 23,
                     {0, .row_pitch = 4, .slice_pitch = (1 << 26) + 2},
                     {1, .row_pitch = 6, .slice_pitch = 1 << 26}};
    alarm(60);
    mqy_result result = mqy_buffer_copy_rect(the.queue, vast, vast, &rect);
    alarm(0);
    assert_int_equal(result, MQY_ERROR_OUT_OF_MEMORY);
}

int run_tall_rects(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_halo_moves_only_its_own_bytes),
        CASE(only_the_rows_of_each_slice_change_their_place),
        CASE(a_failed_rect_leaves_the_other_columns),
        CASE(a_mapping_or_view_between_the_rows_is_not_in_the_way),
        CASE(a_column_does_not_wait_for_the_held_one_beside_it),
        CASE(millions_of_rows_take_less_than_a_byte_each_to_track),
        CASE(a_copy_between_interleaved_rects_of_a_buffer_that_fits_nowhere_is_refused_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
