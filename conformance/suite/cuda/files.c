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

static void check_long_read(const char *path, const uint8_t *data, uint64_t size)
{
    mqy_buffer *buffer = new_buffer(size);
    mqy_file *file = open_file(path);
    read_file(the.queue, file, buffer, 1, 3, size - 3);
    assert_contents(the.queue, buffer, 1, size - 3, data + 3);
}

/* Our kernels would take the device from the caller's. */
TEST(a_long_read_keeps_to_the_copy_engine_once_a_stream_is_lent)
{
    uint64_t size = 65 * MIB;
    uint8_t *data = random_bytes(size);
    const char *path = put_file("long", 0, data, size);
    check_long_read(path, data, size);

    void *stream;
    OK(mqy_queue_native(the.second_queue, &stream));
    mqy_buffer *buffer = new_buffer(size);
    uint64_t kernels = stats_now().compute_engine_commands;
    read_file(the.queue, open_file(path), buffer, 0, 0, size);
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().compute_engine_commands, kernels);
    assert_contents(the.queue, buffer, 0, size, data);
}

/* Returns how many bytes of files are pinned then. */
static uint64_t read_mapped(const char *path, mqy_buffer *buffer)
{
    mqy_file *file;
    OK(mqy_file_open(the.context, path, MQY_FILE_READ | MQY_FILE_ROUTE_MAPPED, &file));
    read_file(the.queue, file, buffer, 0, 0, mqy_buffer_size(buffer));
    mqy_file_release(file);
    assert_completes(record(the.queue));
    mqy_pool_info pool = {.struct_size = sizeof pool};
    OK(mqy_pool_describe(the.context, NULL, MQY_POINTER_PINNED, &pool));
    return pool.file_bytes;
}

/* Unpinning would wait for that stream, which here waits for the reads: a first one, one at the limit, and
 * one of a file that has changed. */
TEST(no_read_waits_for_a_stream_that_memquay_cannot_see)
{
    uint64_t size = MIB;
    reopen_context((mqy_context_desc){.pinned_soft_limit = size + size / 2});
    open_driver();
    CUcontext primary = enter_primary_context();
    CUstream unseen;
    CUDA(cuStreamCreate, &unseen, CU_STREAM_NON_BLOCKING);
    uint8_t *data = random_bytes(size + 1);
    mqy_buffer *buffer = new_buffer(size);
    hold_stream(unseen);
    int can_pin = 0;
    CUDA(cuDeviceGetAttribute, &can_pin, CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED, ordinal);
    uint64_t pinned = read_mapped(put_file("first", 0, data, size), buffer);
    assert_int_equal(pinned >= size, can_pin);
    assert_int_equal(read_mapped(put_file("second", 0, data, size), buffer), pinned);
    assert_int_equal(read_mapped(put_file("first", 0, data + 1, size), buffer), pinned);
    assert_int_equal(cuda.cuStreamQuery(unseen), CUDA_ERROR_NOT_READY);
    let_streams_go();
    assert_contents(the.queue, buffer, 0, size, data + 1);
    CUDA(cuStreamSynchronize, unseen);
    CUDA(cuStreamDestroy, unseen);
    leave_primary_context(primary);
}

static bool is_allocated(const void *memory)
{
    unsigned type = 0;
    CUDA(cuPointerGetAttributes, 1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
         (void *[]){&type}, (uintptr_t)memory);
    return type != 0;
}

/* That would wait for all of the device's work too. Here the pool has shared memory that is due to go. */
TEST(a_read_that_borrows_scratch_memory_frees_none)
{
    uint64_t size = 4 * MIB;
    reopen_context((mqy_context_desc){0});
    CUcontext primary = enter_primary_context();
    uint8_t *zeros = zero_bytes(size);
    mqy_segment all = plain_segment(new_buffer_with(zeros, size / 2), 0, 0, size);
    all.file_type = MQY_DTYPE_F32;
    all.buffer_type = MQY_DTYPE_BF16;
    mqy_file *file = new_file(zeros, size);
    void *shared;
    OK(mqy_pointer_allocate(the.context, the.device, MQY_POINTER_SHARED, KIB, &shared));
    OK(mqy_queue_finish(the.queue));
    hold_stream(native_stream(the.second_queue));
    OK(mqy_queue_free(the.second_queue, shared));
    let_streams_go();
    OK(mqy_queue_finish(the.second_queue));

    OK(mqy_file_read(the.queue, file, &all, 1));
    OK(mqy_queue_finish(the.queue));
    assert_true(is_allocated(shared));
    OK(mqy_pool_trim(the.context, the.device, MQY_POINTER_DEVICE, 0));
    assert_false(is_allocated(shared));
    leave_primary_context(primary);
}

int run_cuda_files(void)
{
    const struct CMUnitTest tests[] = {
        CASE(small_pieces_of_any_alignment_and_type_share_launches),
        CASE(the_device_copies_from_a_files_own_pages_where_it_can_pin_them),
        CASE(a_long_read_keeps_to_the_copy_engine_once_a_stream_is_lent),
        CASE(no_read_waits_for_a_stream_that_memquay_cannot_see),
        CASE(a_read_that_borrows_scratch_memory_frees_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
