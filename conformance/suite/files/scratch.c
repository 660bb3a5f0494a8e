/* Conversions beside the caller's kernels, which pass through scratch memory on a device that can. */
#include "support.h"

#define FILE_SIZE (11 * MIB)
#define DESTINATION (8 * MIB)

static mqy_pool_info device_pool(void)
{
    mqy_pool_info pool = {.struct_size = sizeof pool};
    OK(mqy_pool_describe(the.context, the.device, MQY_POINTER_DEVICE, &pool));
    return pool;
}

static int add_up(void *sum, uint64_t bytes)
{
    *(uint64_t *)sum += bytes;
    return 0;
}

static mqy_segment narrowing(mqy_buffer *buffer, uint64_t buffer_offset, uint64_t file_offset, uint64_t size)
{
    return converting(plain_segment(buffer, buffer_offset, file_offset, size), MQY_DTYPE_F32, MQY_DTYPE_BF16);
}

/* Returns the most memory that the read had beside its destination. */
static uint64_t check_conversions(uint64_t device_limit)
{
    use_limits(device_limit, 0, 0);
    void *stream;
    OK(mqy_queue_native(the.second_queue, &stream));
    sample_file file = new_sample_file(FILE_SIZE, 0);
    specimen to = new_specimen(DESTINATION);
    mqy_segment segments[] = {
        narrowing(to.buffer, 3, 1, 5 * MIB + 4),
        in_rows(narrowing(to.buffer, 3 * MIB, 5 * MIB + 7, 1000 * 4004), 4004, 5000),
        converting(plain_segment(to.buffer, 5 * MIB + 1, 10 * MIB, 600 * KIB + 2), MQY_DTYPE_F16,
                   MQY_DTYPE_F32),
        narrowing(to.buffer, 7 * MIB, 9, 100),
        plain_segment(to.buffer, 7 * MIB + 101, 11, 300 * KIB),
    };
    check_read(&file, &to, segments, COUNT_OF(segments));

    uint64_t told = 0;
    transfer_watched(file.handle, MQY_FILE_READ, segments[0], add_up, &told);
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(told, segments[0].file_size);
    assert_intact(the.queue, &to);

    mqy_pool_info pool = device_pool();
    assert_int_equal(stats_now().evicted_bytes, 0);
    assert_int_equal(pool.live_bytes, DESTINATION);
    assert_true(device_limit == 0 || pool.peak_held_bytes <= device_limit);
    OK(mqy_pool_trim(the.context, the.device, MQY_POINTER_DEVICE, 0));
    assert_int_equal(device_pool().held_bytes, DESTINATION);
    return pool.peak_held_bytes - DESTINATION;
}

TEST(conversions_are_exact_with_as_much_scratch_memory_as_the_limit_leaves)
{
    bool uses_scratch = check_conversions(0) > 0;
    const char *adapter = device_info(the.device).adapter;
    if (strcmp(adapter, "opencl") == 0 || strcmp(adapter, "cuda") == 0 || strcmp(adapter, "level_zero") == 0)
        assert_true(uses_scratch);
    assert_int_equal(check_conversions(DESTINATION + 8 * MIB), uses_scratch ? 8 * MIB : 0);
    assert_int_equal(check_conversions(DESTINATION + 3 * MIB), 0);
}

static ssize_t fail_past_the_first_batch(int descriptor, void *to, size_t size, off_t offset)
{
    errno = EIO;
    return (uint64_t)offset >= 5 * MIB ? -1 : pread(descriptor, to, size, offset);
}

TEST(a_conversion_that_fails_halfway_gives_its_scratch_memory_back)
{
    use_limits(DESTINATION + 8 * MIB, 0, 0);
    void *stream;
    OK(mqy_queue_native(the.second_queue, &stream));
    sample_file file = new_sample_file(FILE_SIZE, MQY_FILE_ROUTE_BUFFERED);
    mqy_buffer *buffer = new_buffer(DESTINATION);
    replace_calls((mqy_system_calls){.pread = fail_past_the_first_batch});
    mqy_segment all = narrowing(buffer, 0, 0, FILE_SIZE);
    OK(mqy_file_read(the.queue, file.handle, &all, 1));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, file.path);
    assert_lost(the.queue, buffer, 0, 1, MQY_ERROR_IO);
    OK(mqy_pool_trim(the.context, the.device, MQY_POINTER_DEVICE, 0));
    assert_int_equal(device_pool().held_bytes, device_pool().live_bytes);
    assert_in_range(device_pool().live_bytes, 0, DESTINATION);
}

int run_file_scratch(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(conversions_are_exact_with_as_much_scratch_memory_as_the_limit_leaves),
        SPIED_CASE(a_conversion_that_fails_halfway_gives_its_scratch_memory_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
