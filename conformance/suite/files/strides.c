/* Strided reads. */
#include "support.h"

typedef struct row_shape {
    uint64_t size, pitch, count;
    mqy_dtype file_type, buffer_type;
} row_shape;

/* The file ends with the last row. */
static void check_rows(row_shape rows, mqy_file_flags route)
{
    uint64_t size = rows.size * rows.count;
    sample_file file = new_sample_file(5 + (rows.count - 1) * rows.pitch + rows.size, route);
    specimen to = new_specimen(size / mqy_dtype_size(rows.file_type) * mqy_dtype_size(rows.buffer_type) + 20);
    mqy_segment segment = in_rows(plain_segment(to.buffer, 3, 5, size), rows.size, rows.pitch);
    segment = converting(segment, rows.file_type, rows.buffer_type);
    check_read(&file, &to, &segment, 1);
}

TEST(rows_of_any_width_arrive_packed_on_every_route)
{
    const mqy_file_flags routes[] = {MQY_FILE_ROUTE_BUFFERED, MQY_FILE_ROUTE_DIRECT, MQY_FILE_ROUTE_MAPPED,
                                     MQY_FILE_ROUTE_DRIVER};
    const row_shape shapes[] = {{.size = 1, .pitch = 2, .count = 5000},
                                {.size = 7, .pitch = 5003, .count = 9},
                                {.size = 100, .pitch = 100, .count = 50},
                                {.size = 300, .pitch = 999, .count = 1},
                                {.size = 20001, .pitch = 20002, .count = 5}};
    for (size_t r = 0; r < COUNT_OF(routes); r++) {
        for (size_t s = 0; s < COUNT_OF(shapes); s++)
            check_rows(shapes[s], routes[r]);
    }
}

TEST(narrow_rows_fill_more_than_a_slot)
{
    check_rows((row_shape){.size = 1001, .pitch = 1100, .count = slot_size() / 1001 + 9}, 0);
}

TEST(a_row_may_be_wider_than_a_slot)
{
    check_rows((row_shape){.size = slot_size() + 3, .pitch = slot_size() + 1000, .count = 2}, 0);
}

TEST(rows_are_converted_at_a_pitch_that_is_no_whole_element)
{
    check_rows((row_shape){6, 7, 3000, MQY_DTYPE_BF16, MQY_DTYPE_F32}, 0);
    check_rows((row_shape){1, 3, 1001, MQY_DTYPE_F8_E4M3, MQY_DTYPE_F16}, MQY_FILE_ROUTE_DIRECT);
    check_rows((row_shape){24008, 24011, slot_size() / 24008 + 2, MQY_DTYPE_F64, MQY_DTYPE_F16}, 0);
}

TEST(partial_mode_ends_inside_a_row_or_a_gap)
{
    specimen to = new_specimen(100);
    for (uint64_t size = 0; size <= 36; size++) {
        sample_file file = new_sample_file(size, 0);
        uint64_t moved = 99;
        mqy_segment segment = in_rows(plain_segment(to.buffer, 1, 2, 24), 8, 13);
        segment = converting(segment, MQY_DTYPE_F32, size % 2 ? MQY_DTYPE_F64 : MQY_DTYPE_F32);
        segment.transferred = &moved;
        check_read(&file, &to, &segment, 1);
    }
}

TEST(a_last_row_that_lacks_a_byte_fails_the_read)
{
    sample_file file = new_sample_file(2 * 13 + 7, 0);
    mqy_segment segment = in_rows(plain_segment(new_buffer(24), 0, 0, 24), 8, 13);
    OK(mqy_file_read(the.queue, file.handle, &segment, 1));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "ends at byte 34, but the file has 33");
    assert_lost(the.queue, segment.buffer, 0, 1, MQY_ERROR_END_OF_FILE);
}

TEST(what_lies_between_rows_takes_no_device_memory)
{
    sample_file file = new_sample_file(256 * KIB, 0);
    specimen to = {new_buffer(4 * KIB), zero_bytes(4 * KIB), 4 * KIB};
    mqy_segment segment = in_rows(plain_segment(to.buffer, 0, 16, to.size), 16, KIB);
    check_read(&file, &to, &segment, 1);
    assert_int_equal(stats_now().peak_device_bytes, to.size);
    assert_int_equal(stats_now().migrated_bytes, 0);
}

TEST(rows_may_lie_more_than_4_gib_apart)
{
    put_file("sparse", 1, "near", 4);
    mqy_file *file = open_file(put_file("sparse", 1 + 5 * GIB, "afar", 4));
    mqy_segment segment = in_rows(plain_segment(new_buffer(8), 0, 1, 8), 4, 5 * GIB);
    OK(mqy_file_read(the.queue, file, &segment, 1));
    assert_contents(the.queue, segment.buffer, 0, 8, "nearafar");
}

int run_file_segments(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(rows_of_any_width_arrive_packed_on_every_route),
        SPIED_CASE(narrow_rows_fill_more_than_a_slot),
        SPIED_CASE(a_row_may_be_wider_than_a_slot),
        SPIED_CASE(rows_are_converted_at_a_pitch_that_is_no_whole_element),
        SPIED_CASE(partial_mode_ends_inside_a_row_or_a_gap),
        SPIED_CASE(a_last_row_that_lacks_a_byte_fails_the_read),
        SPIED_CASE(what_lies_between_rows_takes_no_device_memory),
        SPIED_CASE(rows_may_lie_more_than_4_gib_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_file_strided_writes() + run_file_merging() +
           run_file_pointers() + run_file_refusals() + run_file_mixtures();
}
