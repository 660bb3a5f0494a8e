/* Sizes, offsets and pitches beyond 32 bits. Most of these touch only a few pages of their buffer. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

#define FAR (4 * GIB + 4 * MIB)

/* A driver may allow one buffer only a quarter of the memory. */
static bool is_too_large_for_the_host(uint64_t size)
{
    mqy_device_info info = device_info(the.device);
    bool is_opencl_cpu = info.kind == MQY_DEVICE_CPU && strcmp(info.adapter, "opencl") == 0;
    bool has_hosts_memory = is_host_device(the.device) || device_is_integrated() || is_opencl_cpu;
    return has_hosts_memory && size > info.memory_size / 4;
}

static mqy_buffer *new_large_buffer(uint64_t size)
{
    mqy_buffer *buffer = new_buffer(size);
    mqy_result result = mqy_buffer_write(the.queue, buffer, 0, 1, "");
    if (result == MQY_ERROR_OUT_OF_MEMORY && is_too_large_for_the_host(size))
        MACHINE_LACKS("the host has no room for a buffer of several GiB");
    if (result == MQY_ERROR_OUT_OF_MEMORY)
        UNSUPPORTED(FEATURE_LARGE_BUFFERS);
    OK(result);
    return buffer;
}

TEST(fills_copies_and_conversions_reach_beyond_4_gib)
{
    mqy_buffer *buffer = new_large_buffer(FAR + 8 * MIB);
    OK(mqy_buffer_fill(the.queue, buffer, 4 * GIB - 5, 12, "abc", 3));
    OK(mqy_buffer_fill(the.queue, buffer, FAR, 8, "ok", 2));
    OK(mqy_buffer_copy(the.queue, buffer, FAR + 1, buffer, 4 * GIB - 2, 4));
    mqy_segment one = plain_segment(buffer, FAR + 8, 0, 2);
    one.file_type = MQY_DTYPE_BF16;
    one.buffer_type = MQY_DTYPE_F32;
    OK(mqy_file_read(the.queue, new_file("\x80\x3f", 2), &one, 1));
    assert_contents(the.queue, buffer, 4 * GIB - 6, 14, "\0abcabcabcabc");
    assert_contents(the.queue, buffer, FAR, 12, "oabcakok\0\0\x80\x3f");
    assert_contents(the.queue, buffer, FAR - 4 * GIB, 12, zero_bytes(12));
}

static void check_rows(mqy_queue *queue, mqy_buffer *buffer, mqy_rect in)
{
    uint64_t size = in.width * in.height * in.depth;
    uint8_t *data = random_bytes(size);
    uint8_t *got = zero_bytes(size);
    mqy_rect across = in;
    across.from = in.to;
    across.to.x = MIB;
    mqy_rect out = {sizeof out, in.width, in.height, in.depth, .from = across.to};
    OK(mqy_buffer_write_rect(queue, buffer, data, &in));
    OK(mqy_buffer_copy_rect(queue, buffer, buffer, &across));
    OK(mqy_buffer_read_rect(queue, buffer, got, &out));
    uint64_t last_row = (in.height - 1) * in.to.row_pitch + (in.depth - 1) * in.to.slice_pitch;
    assert_contents(queue, buffer, MIB + last_row, in.width, data + size - in.width);
    assert_same_bytes(got, data, size);
}

TEST(pitches_and_spans_beyond_32_bits_work_on_each_kind_of_engine)
{
    mqy_buffer *buffer = new_large_buffer(FAR + 8 * MIB);
    for (mqy_engine_kind kind = MQY_ENGINE_COMPUTE; kind <= MQY_ENGINE_COPY; kind++) {
        mqy_queue_desc desc = {sizeof desc, .host_copy_engine = kind, .device_copy_engine = kind};
        mqy_queue *queue;
        OK(mqy_queue_create(the.context, the.device, &desc, &queue));
        for (uint64_t width = 3; width < 10000; width *= 1000) {
            check_rows(queue, buffer, (mqy_rect){sizeof(mqy_rect), width, 2, 1, .to.row_pitch = FAR});
            check_rows(queue, buffer, (mqy_rect){sizeof(mqy_rect), width, 3, 1, .to.row_pitch = FAR / 2});
            check_rows(queue, buffer, (mqy_rect){sizeof(mqy_rect), width, 9, 1, .to.row_pitch = FAR / 8});
            check_rows(queue, buffer, (mqy_rect){sizeof(mqy_rect), width, 50, 1, .to.row_pitch = 300 * KIB});
            check_rows(
                queue, buffer,
                (mqy_rect){sizeof(mqy_rect), width, 2, 9, .to = {.row_pitch = 4096, .slice_pitch = FAR / 8}});
        }
        mqy_queue_release(queue);
    }
}

TEST(more_than_2_gib_comes_from_beyond_4_gib_through_few_slots)
{
    uint64_t start = 4 * GIB + 12345;
    uint64_t size = 2 * GIB + 4097;
    const uint64_t islands[] = {0, GIB - 3, 2 * GIB - 5000, size - 4097};
    uint8_t *data = random_bytes(COUNT_OF(islands) * 4097);
    for (size_t i = 0; i < COUNT_OF(islands); i++)
        put_file("sparse", start + islands[i], data + i * 4097, 4097);
    mqy_buffer *buffer = new_large_buffer(size);
    read_file(the.queue, open_file(path_of("sparse")), buffer, 0, start, size);
    for (size_t i = 0; i < COUNT_OF(islands); i++)
        assert_contents(the.queue, buffer, islands[i], 4097, data + i * 4097);
    assert_contents(the.queue, buffer, 4097, 8 * MIB, zero_bytes(8 * MIB));
    assert_in_range(stats_now().staging_bytes, 1, 128 * MIB - 1);
}

int run_large(void)
{
    const struct CMUnitTest tests[] = {
        CASE(more_than_2_gib_comes_from_beyond_4_gib_through_few_slots),
        CASE(fills_copies_and_conversions_reach_beyond_4_gib),
        CASE(pitches_and_spans_beyond_32_bits_work_on_each_kind_of_engine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
