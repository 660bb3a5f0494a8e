/* Strided writes. */
#include "support.h"

#include <sys/stat.h>

typedef struct row_shape {
    uint64_t size, pitch, count;
    mqy_dtype file_type, buffer_type;
} row_shape;

static mqy_segment rows_of(const specimen *from, uint64_t offset, uint64_t file_offset, row_shape rows)
{
    mqy_segment segment = plain_segment(from->buffer, offset, file_offset, rows.size * rows.count);
    return converting(in_rows(segment, rows.size, rows.pitch), rows.file_type, rows.buffer_type);
}

/* The later rows extend the file. As many bytes are written as the rows have, so none between them is. */
static void check_rows(row_shape rows, mqy_file_flags route)
{
    sample_file file = new_sample_file(rows.count * rows.pitch / 2, route);
    uint64_t elements = rows.size * rows.count / mqy_dtype_size(rows.file_type);
    specimen from = new_finite_specimen(3 + elements * mqy_dtype_size(rows.buffer_type));
    mqy_segment segment = rows_of(&from, 3, 5, rows);
    uint64_t before = spy.bytes_written;
    check_write(&file, &from, &segment, 1);
    assert_int_equal(spy.bytes_written - before, segment.file_size);
}

TEST(rows_of_any_width_are_written_on_every_route)
{
    const mqy_file_flags routes[] = {0, MQY_FILE_ROUTE_BUFFERED, MQY_FILE_ROUTE_DIRECT,
                                     MQY_FILE_ROUTE_DRIVER};
    const row_shape shapes[] = {{.size = 1, .pitch = 2, .count = 500},
                                {.size = 7, .pitch = 5003, .count = 9},
                                {.size = BLOCK, .pitch = 2 * BLOCK, .count = 3},
                                {.size = 20001, .pitch = 20002, .count = 5}};
    for (size_t r = 0; r < COUNT_OF(routes); r++) {
        for (size_t s = 0; s < COUNT_OF(shapes); s++)
            check_rows(shapes[s], routes[r]);
    }
}

TEST(written_rows_may_fill_several_slots_or_be_wider_than_one)
{
    check_rows((row_shape){.size = 3001, .pitch = 3100, .count = slot_size() / 3001 + 9}, 0);
    check_rows((row_shape){.size = slot_size() + 3, .pitch = slot_size() + 1000, .count = 2},
               MQY_FILE_ROUTE_DIRECT);
}

TEST(written_rows_are_converted_at_a_pitch_that_is_no_whole_element)
{
    check_rows((row_shape){2, 7, 3000, MQY_DTYPE_F16, MQY_DTYPE_F64}, 0);
    check_rows((row_shape){10008, 10011, 3, MQY_DTYPE_F64, MQY_DTYPE_F8_E4M3}, MQY_FILE_ROUTE_DIRECT);
    check_rows((row_shape){6002, 6005, slot_size() / 24008 + 2, MQY_DTYPE_BF16, MQY_DTYPE_F64}, 0);
}

TEST(two_queues_write_their_own_columns_at_once)
{
    const row_shape half = {.size = 9001, .pitch = 18002, .count = 20};
    const mqy_file_flags routes[] = {MQY_FILE_ROUTE_BUFFERED, MQY_FILE_ROUTE_DIRECT};
    specimen from = new_specimen(half.pitch * half.count);
    mqy_queue *queues[] = {the.queue, the.second_queue};
    for (size_t r = 0; r < COUNT_OF(routes); r++) {
        sample_file file = new_sample_file(from.size, routes[r]);
        for (size_t i = 0; i < 2; i++) {
            mqy_segment column = rows_of(&from, i * from.size / 2, i * half.size, half);
            OK(mqy_file_write(queues[i], file.handle, &column, 1));
            reference_write(file.bytes, from.bytes, &column);
        }
        OK(mqy_queue_finish(queues[0]));
        OK(mqy_queue_finish(queues[1]));
        assert_file_intact(&file);
    }
}

static bool share_a_byte(const mqy_segment *segments, size_t count)
{
    uint8_t writers[KIB] = {0};
    for (const mqy_segment *each = segments; each < segments + count; each++) {
        for (uint64_t i = 0; i < each->file_size; i++) {
            if (writers[each->file_offset + i / each->row_size * each->row_pitch + i % each->row_size]++)
                return true;
        }
    }
    return false;
}

TEST(segments_may_interleave_but_not_share_a_byte)
{
    sample_file file = new_sample_file(KIB, 0);
    specimen from = new_specimen(100);
    uint64_t seed = 1;
    unsigned accepted = 0;
    for (int round = 0; round < 300; round++) {
        mqy_segment segments[3];
        for (size_t i = 0; i < COUNT_OF(segments); i++) {
            uint64_t size = 1 + next_random(&seed) % 3;
            row_shape rows = {size, max_u64(size, next_random(&seed) % 5 * 6),
                              .count = 1 + next_random(&seed) % 9};
            segments[i] = rows_of(&from, next_random(&seed) % 50, next_random(&seed) % 40, rows);
        }
        if (share_a_byte(segments, COUNT_OF(segments))) {
            FAILS(mqy_file_write(the.queue, file.handle, segments, COUNT_OF(segments)),
                  MQY_ERROR_INVALID_ARGUMENT, "overlap");
        } else {
            check_write(&file, &from, segments, COUNT_OF(segments));
            accepted++;
        }
    }
    assert_in_range(accepted, 30, 270);
    assert_file_intact(&file);
}

static mqy_buffer *backed_by(const sample_file *file, uint64_t offset, uint64_t size)
{
    mqy_source source = {.struct_size = sizeof source, .file = file->handle, .file_offset = offset};
    return new_described((mqy_buffer_desc){.size = size, .source = &source});
}

TEST(only_the_rows_count_as_changed_for_buffers_that_the_file_backs)
{
    sample_file file = new_sample_file(KIB, 0);
    specimen from = new_specimen(100);
    mqy_buffer *between = backed_by(&file, 210, 90);
    mqy_buffer *in_row = backed_by(&file, 409, 91);
    mqy_segment segments[] = {rows_of(&from, 0, 0, (row_shape){10, 100, .count = 10}),
                              plain_segment(from.buffer, 0, 20, 5), plain_segment(from.buffer, 0, 30, 5)};
    check_write(&file, &from, segments, COUNT_OF(segments));
    assert_contents(the.queue, between, 0, 90, file.bytes + 210);
    assert_contents(the.queue, in_row, 1, 90, file.bytes + 410);
    assert_lost(the.queue, in_row, 0, 1, MQY_ERROR_IO);
}

TEST(holes_between_rows_stay_holes)
{
    const char *path = put_file("sparse", 0, "", 0);
    mqy_file *file = open_file_with(path, READ_WRITE | MQY_FILE_ROUTE_DIRECT);
    specimen from = new_specimen(2 * MIB);
    mqy_segment segment = rows_of(&from, 0, 1, (row_shape){MIB, 5 * GIB, .count = 2});
    OK(mqy_file_write(the.queue, file, &segment, 1));
    segment.buffer = new_buffer(from.size);
    OK(mqy_file_read(the.queue, file, &segment, 1));
    assert_contents(the.queue, segment.buffer, 0, from.size, from.bytes);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_size, 1 + 5 * GIB + MIB);
    assert_true((uint64_t)status.st_blocks * 512 < GIB);
}

int run_file_strided_writes(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(rows_of_any_width_are_written_on_every_route),
        SPIED_CASE(written_rows_may_fill_several_slots_or_be_wider_than_one),
        SPIED_CASE(written_rows_are_converted_at_a_pitch_that_is_no_whole_element),
        SPIED_CASE(two_queues_write_their_own_columns_at_once),
        SPIED_CASE(segments_may_interleave_but_not_share_a_byte),
        SPIED_CASE(only_the_rows_count_as_changed_for_buffers_that_the_file_backs),
        SPIED_CASE(holes_between_rows_stay_holes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
