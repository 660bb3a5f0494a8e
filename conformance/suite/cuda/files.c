/* The CUDA adapter's own ways with files: one launch for a slot's pieces, and pinned file pages. */
#include "support.h"

enum {
    PIECES = 300,
    PIECE_PITCH = 19001 /* so that destinations have every alignment */
};

/* Every third piece widens BF16 to F32, which for a number puts two zero bytes below each element. */
static mqy_segment place_piece(size_t index, mqy_buffer *buffer, uint8_t *source, uint8_t *expected)
{
    static const uint64_t sizes[] = {2, 14, 16, 18, 30, 254, 4094, 4096, 4098, 4112, 9000};
    uint64_t size = sizes[index % COUNT_OF(sizes)];
    uint64_t offset = index * PIECE_PITCH;
    if (index % 3 != 0) {
        memcpy(expected + offset, source + offset, size - index % 2);
        return plain_segment(buffer, offset, offset, size - index % 2);
    }
    for (uint64_t at = 0; at < size; at += 2) {
        source[offset + at + 1] &= 0xBF;
        memset(expected + offset + 2 * at, 0, 2);
        memcpy(expected + offset + 2 * at + 2, source + offset + at, 2);
    }
    mqy_segment segment = plain_segment(buffer, offset, offset, size);
    segment.file_type = MQY_DTYPE_BF16;
    segment.buffer_type = MQY_DTYPE_F32;
    return segment;
}

static void assert_record_shows_few_launches(FILE *lines)
{
    size_t launches = 0;
    size_t pieces = 0;
    char line[256];
    while (fgets(line, sizeof line, lines)) {
        launches += strstr(line, "op=kernel:scatter from=imported to=device") != NULL;
        pieces += strstr(line, "op=piece") != NULL;
    }
    assert_in_range(launches, 1, PIECES / 10);
    assert_in_range(pieces, PIECES * 8 / 10, PIECES);
}

TEST(small_pieces_of_any_alignment_and_type_share_launches)
{
    uint64_t size = PIECES * PIECE_PITCH;
    uint8_t *source = random_bytes(size);
    uint8_t *expected = memset(zero_bytes(size), 0xA5, size);
    mqy_buffer *buffer = new_buffer_with(expected, size);
    mqy_segment *segments = (mqy_segment *)zero_bytes(PIECES * sizeof *segments);
    for (size_t i = 0; i < PIECES; i++)
        segments[i] = place_piece(i, buffer, source, expected);
    FILE *lines = follow_record();
    OK(mqy_file_read(the.queue, new_file(source, size), segments, PIECES));
    assert_contents(the.queue, buffer, 0, size, expected);
    if (lines) {
        assert_record_shows_few_launches(lines);
        fclose(lines);
    }
}

TEST(the_device_copies_from_a_files_own_pages_where_it_can_pin_them)
{
    int can_pin = 0;
    open_driver();
    CUDA(cuDeviceGetAttribute, &can_pin, CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED, ordinal);
    uint64_t size = 5 * MIB + 1;
    uint8_t *data = random_bytes(size);
    mqy_buffer *buffer = new_buffer(size);
    mqy_file *file;
    OK(mqy_file_open(the.context, put_file("pages", 0, data, size), MQY_FILE_READ | MQY_FILE_ROUTE_MAPPED,
                     &file));
    read_file(the.queue, file, buffer, 1, 3, size - 3);
    assert_contents(the.queue, buffer, 1, size - 3, data + 3);
    mqy_file_info info = {.struct_size = sizeof info};
    OK(mqy_file_describe(file, &info));
    mqy_file_release(file);
    assert_int_equal(strncmp(info.route, "mapped", strlen("mapped")) == 0, can_pin);
}

static const char *route_of_long_read(const char *path, const uint8_t *data, uint64_t size)
{
    mqy_buffer *buffer = new_buffer(size);
    mqy_file *file = open_file(path);
    read_file(the.queue, file, buffer, 1, 3, size - 3);
    assert_contents(the.queue, buffer, 1, size - 3, data + 3);
    mqy_file_info info = {.struct_size = sizeof info};
    OK(mqy_file_describe(file, &info));
    return info.route;
}

/* Unpinning waits for the caller's kernels, and ours would take the device from them. */
TEST(a_long_read_keeps_to_the_copy_engine_and_the_slots_once_a_stream_is_lent)
{
    uint64_t size = 65 * MIB;
    uint8_t *data = random_bytes(size);
    const char *path = put_file("long", 0, data, size);
    route_of_long_read(path, data, size);

    void *stream;
    OK(mqy_queue_native(the.second_queue, &stream));
    mqy_buffer *buffer = new_buffer(size);
    uint64_t kernels = stats_now().compute_engine_commands;
    read_file(the.queue, open_file(path), buffer, 0, 0, size);
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().compute_engine_commands, kernels);
    assert_memory_equal(route_of_long_read(path, data, size), "buffered", strlen("buffered"));
}

int run_cuda_files(void)
{
    const struct CMUnitTest tests[] = {
        CASE(small_pieces_of_any_alignment_and_type_share_launches),
        CASE(the_device_copies_from_a_files_own_pages_where_it_can_pin_them),
        CASE(a_long_read_keeps_to_the_copy_engine_and_the_slots_once_a_stream_is_lent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
