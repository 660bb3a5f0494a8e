/* Plain reads into buffers, and opening. */
#include "support.h"

#include <stdatomic.h>
#include <sys/stat.h>

TEST(reads_of_any_size_and_alignment_leave_their_neighbours)
{
    const uint64_t sizes[] = {1, 255, 4097, 2 * MIB, 2 * MIB + 1, 21 * MIB + 3};
    uint8_t *data = random_bytes(22 * MIB);
    mqy_file *file = new_file(data, 22 * MIB);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint8_t *expected = random_bytes(sizes[i] + 32);
        mqy_buffer *buffer = new_buffer_with(expected, sizes[i] + 32);
        read_file(the.queue, file, buffer, 3 * i, 4096 + i, sizes[i]);
        memcpy(expected + 3 * i, data + 4096 + i, sizes[i]);
        assert_contents(the.queue, buffer, 0, sizes[i] + 32, expected);
    }
}

TEST(many_segments_in_any_order_reach_many_buffers)
{
    enum {
        BUFFERS = 100,
        EACH = 30,
        PITCH = 3000
    };
    uint64_t buffer_size = (uint64_t)EACH * PITCH;
    uint8_t *data = random_bytes(MIB);
    uint8_t *expected = zero_bytes(BUFFERS * buffer_size);
    /* A wider stride than the struct, as a newer program would have. */
    struct wide {
        mqy_segment segment;
        uint64_t future;
    } *segments = (void *)zero_bytes(sizeof *segments * BUFFERS * EACH);
    mqy_buffer *buffers[BUFFERS];
    uint64_t seed = 2;
    for (size_t i = 0; i < BUFFERS; i++)
        buffers[i] = new_buffer(buffer_size);
    for (size_t i = 0; i < (size_t)BUFFERS * EACH; i++) {
        uint64_t offset = (EACH - 1 - i / BUFFERS) * PITCH;
        uint64_t from = next_random(&seed) % (MIB - PITCH);
        uint64_t size = next_random(&seed) % (PITCH + 1);
        segments[i].segment = plain_segment(buffers[i % BUFFERS], offset, from, size);
        segments[i].segment.struct_size = sizeof *segments;
        memcpy(expected + i % BUFFERS * buffer_size + offset, data + from, size);
    }
    OK(mqy_file_read(the.queue, new_file(data, MIB), &segments->segment, (size_t)BUFFERS * EACH));
    for (size_t i = 0; i < BUFFERS; i++)
        assert_contents(the.queue, buffers[i], 0, buffer_size, expected + i * buffer_size);
}

TEST(a_read_takes_its_turn_and_sees_the_file_as_it_is_then)
{
    mqy_buffer *buffer = new_buffer(6);
    mqy_file *file = open_file(put_file("growing", 0, "ol", 2));
    stall(the.queue);
    OK(mqy_buffer_write(the.queue, buffer, 0, 6, "before"));
    read_file(the.queue, file, buffer, 1, 0, 4);
    OK(mqy_buffer_write(the.queue, buffer, 4, 1, "!"));
    put_file("growing", 0, "FILE", 4);
    open_gate();
    assert_contents(the.queue, buffer, 0, 6, "bFIL!e");
}

TEST(reads_on_two_queues_share_the_workers)
{
    uint64_t size = 80 * MIB;
    uint8_t *data = random_bytes(size + 1);
    mqy_file *file = new_file(data, size + 1);
    mqy_buffer *first = new_buffer(size);
    mqy_buffer *second = new_buffer(size);
    read_file(the.queue, file, first, 0, 0, size);
    read_file(the.second_queue, file, second, 0, 1, size);
    assert_contents(the.queue, first, 0, size, data);
    assert_contents(the.second_queue, second, 0, size, data + 1);
}

static atomic_uint hook_calls;

static ssize_t interrupt_then_give_one_byte(int descriptor, void *to, size_t size, off_t offset)
{
    unsigned call = hook_calls++;
    if (call % 3 == 0) {
        errno = EINTR;
        return -1;
    }
    return pread(descriptor, to, call % 3 == 1 ? 1 : min_u64(size, 70001), offset);
}

TEST(interrupted_and_short_reads_give_exact_data)
{
    uint64_t size = 5 * MIB;
    uint8_t *data = random_bytes(size);
    mqy_buffer *buffer = new_buffer(size);
    set_pread_hook(interrupt_then_give_one_byte);
    read_file(the.queue, new_file(data, size), buffer, 0, 0, size);
    assert_contents(the.queue, buffer, 0, size, data);
    assert_true(hook_calls > 100);
}

TEST(partial_mode_stops_at_a_whole_element_and_keeps_the_rest)
{
    const uint8_t one_two_and_a_half[] = {0x80, 0x3f, 0x00, 0x40, 0x77};
    const float expected[] = {1, 2, 9, 9};
    mqy_buffer *floats = new_buffer_with((const float[]){9, 9, 9, 9}, 16);
    mqy_buffer *fresh = new_buffer(8);
    mqy_buffer *beyond = new_buffer_with("kept", 4);
    uint64_t moved[] = {99, 99, 99, 99};
    mqy_segment segments[] = {plain_segment(floats, 0, 0, 8), plain_segment(fresh, 0, 3, 8),
                              plain_segment(beyond, 0, 1000, 4), plain_segment(beyond, 0, 0, 0)};
    segments[0].file_type = MQY_DTYPE_BF16;
    segments[0].buffer_type = MQY_DTYPE_F32;
    for (size_t i = 0; i < COUNT_OF(segments); i++)
        segments[i].transferred = &moved[i];
    OK(mqy_file_read(the.queue, new_file(one_two_and_a_half, 5), segments, COUNT_OF(segments)));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(moved, (const uint64_t[]){4, 2, 0, 0}, sizeof moved);
    assert_contents(the.queue, floats, 0, 16, expected);
    assert_contents(the.queue, fresh, 0, 8, "\x40\x77\0\0\0\0\0");
    assert_contents(the.queue, beyond, 0, 4, "kept");
}

TEST(full_mode_fails_at_the_files_end_and_names_the_file)
{
    read_file(the.queue, open_file(put_file("short one", 0, "12345", 5)), new_buffer(8), 0, 2, 4);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE,
          "short one: a read of 4 bytes ends at byte 6, but the file has 5");
}

TEST(bad_segments_are_refused_and_change_nothing)
{
    mqy_file *file = new_file("0123456789abcdef", 16);
    mqy_buffer *buffer = new_buffer_with("unchanged", 9);
    const struct {
        mqy_segment segment;
        mqy_result result;
        const char *words;
    } cases[] = {
        {{.buffer_offset = 3, .file_size = 2}, MQY_ERROR_INVALID_ARGUMENT, "overlap"},
        {{.buffer_offset = 8, .file_size = 2}, MQY_ERROR_OUT_OF_RANGE, "segment 1"},
        {{.buffer_offset = 4, .file_offset = UINT64_MAX, .file_size = 2},
         MQY_ERROR_OUT_OF_RANGE,
         "beyond any file"},
        {{.file_size = UINT64_C(1) << 61, .file_type = MQY_DTYPE_F8_E4M3, .buffer_type = MQY_DTYPE_F64},
         MQY_ERROR_OUT_OF_RANGE,
         "beyond any file"},
        {{.buffer_offset = 4, .file_size = 4, .file_type = MQY_DTYPE_F16, .buffer_type = MQY_DTYPE_F32},
         MQY_ERROR_OUT_OF_RANGE,
         "8 bytes"},
        {{.buffer_offset = 4, .file_size = 3, .file_type = MQY_DTYPE_F16, .buffer_type = MQY_DTYPE_F16},
         MQY_ERROR_INVALID_ARGUMENT,
         "whole F16"},
        {{.buffer_offset = 4, .file_size = 2, .buffer_type = MQY_DTYPE_F16},
         MQY_ERROR_INVALID_ARGUMENT,
         "both types"},
        {{.buffer_offset = 4, .file_size = 2, .file_type = MQY_DTYPE_F16, .buffer_type = MQY_DTYPE_F8_E5M2},
         MQY_ERROR_UNSUPPORTED,
         "F8_E5M2"},
        {{.buffer_offset = 4, .file_size = 2, .file_type = (mqy_dtype)99}, MQY_ERROR_INVALID_ARGUMENT, "99"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mqy_segment segments[] = {plain_segment(buffer, 0, 0, 4), cases[i].segment};
        segments[1].buffer = buffer;
        FAILS(mqy_file_read(the.queue, file, segments, 2), cases[i].result, cases[i].words);
    }
    OK(mqy_file_read(the.queue, file, NULL, 0));
    assert_contents(the.queue, buffer, 0, 9, "unchanged");
}

TEST(opening_names_the_file_and_the_cause)
{
    mqy_file *file;
    assert_int_equal(mkfifo(path_of("pipe"), 0600), 0);
    FAILS(mqy_file_open(the.context, path_of("absent"), MQY_FILE_READ, &file), MQY_ERROR_NOT_FOUND,
          "absent: cannot open");
    FAILS(mqy_file_open(the.context, path_of(""), MQY_FILE_READ, &file), MQY_ERROR_IO, "is a folder");
    FAILS(mqy_file_open(the.context, path_of("pipe"), MQY_FILE_READ, &file), MQY_ERROR_IO,
          "not a regular file");
    FAILS(mqy_file_open(the.context, path_of("absent"), 0, &file), MQY_ERROR_INVALID_ARGUMENT, "0x0");
    FAILS(mqy_file_open(the.context, path_of("absent"), 9, &file), MQY_ERROR_INVALID_ARGUMENT, "0x9");
}

TEST(create_never_truncates_and_a_write_only_file_is_not_read)
{
    const char *paths[] = {path_of("new"), put_file("old", 0, "abc", 3)};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        mqy_file *file;
        mqy_file_info info = {.struct_size = sizeof info};
        mqy_segment segment = plain_segment(new_buffer(1), 0, 0, 1);
        OK(mqy_file_open(the.context, paths[i], MQY_FILE_WRITE | MQY_FILE_CREATE, &file));
        OK(mqy_file_describe(file, &info));
        assert_int_equal(info.size, 3 * i);
        assert_null(info.route);
        FAILS(mqy_file_read(the.queue, file, &segment, 1), MQY_ERROR_INVALID_ARGUMENT, "MQY_FILE_READ");
        mqy_file_release(file);
    }
}

int run_files(void)
{
    const struct CMUnitTest tests[] = {
        CASE(reads_of_any_size_and_alignment_leave_their_neighbours),
        CASE(many_segments_in_any_order_reach_many_buffers),
        CASE(a_read_takes_its_turn_and_sees_the_file_as_it_is_then),
        CASE(reads_on_two_queues_share_the_workers),
        CASE(interrupted_and_short_reads_give_exact_data),
        CASE(partial_mode_stops_at_a_whole_element_and_keeps_the_rest),
        CASE(full_mode_fails_at_the_files_end_and_names_the_file),
        CASE(bad_segments_are_refused_and_change_nothing),
        CASE(opening_names_the_file_and_the_cause),
        CASE(create_never_truncates_and_a_write_only_file_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
