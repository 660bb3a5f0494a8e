/* Loads that are larger than the device's limit. */
#include "support.h"

#include <stdio.h>

#define TENSOR (64 * KIB) /* in the file, as BF16 */
#define FILE_BYTES (TENSORS * TENSOR)

enum {
    TENSORS = 64
};

typedef struct progress {
    uint64_t bytes, cancels_at;
} progress;

static int follow(void *user, uint64_t bytes)
{
    progress *self = user;
    self->bytes += bytes;
    return self->bytes >= self->cancels_at;
}

/* Returns the file's data. */
static const uint8_t *load_under(uint64_t limit, mqy_dtype type, progress *seen, mqy_buffer **buffers)
{
    reopen_context((mqy_context_desc){.device_soft_limit = limit});
    char header[TENSORS * 80];
    char *end = header;
    for (uint64_t i = 0; i < TENSORS; i++)
        end += sprintf(end,
                       "%c\"%" PRIu64 "\":{\"dtype\":\"BF16\",\"shape\":[%" PRIu64
                       "],\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]}",
                       i == 0 ? '{' : ',', i, TENSOR / 2, i * TENSOR, (i + 1) * TENSOR);
    stpcpy(end, "}");
    const uint8_t *data = random_bytes(FILE_BYTES);
    mqy_checkpoint *checkpoint;
    OK(mqy_checkpoint_open(the.context, put_safetensors("many.safetensors", header, data, FILE_BYTES),
                           &checkpoint));
    mqy_checkpoint_load_desc desc = {
        .struct_size = sizeof desc, .type = type, .progress = follow, .user = seen};
    OK(mqy_checkpoint_load(the.queue, checkpoint, &desc, buffers));
    mqy_checkpoint_release(checkpoint);
    for (size_t i = 0; i < TENSORS; i++)
        keep_buffer(buffers[i]);
    return data;
}

/* A read into an integrated device takes no engine, and so is not counted. */
static uint64_t commands_so_far(void)
{
    mqy_stats stats = stats_now();
    return stats.copy_engine_commands + stats.compute_engine_commands;
}

TEST(a_load_that_fits_the_limit_is_one_read)
{
    mqy_buffer *buffers[TENSORS];
    progress seen = {.cancels_at = UINT64_MAX};
    load_under(FILE_BYTES, MQY_DTYPE_BYTES, &seen, buffers);
    OK(mqy_queue_finish(the.queue));
    assert_in_range(commands_so_far(), 0, 1);
}

TEST(a_larger_load_spills_as_it_goes)
{
    const uint64_t limit = FILE_BYTES / 4;
    mqy_buffer *buffers[TENSORS];
    progress seen = {.cancels_at = UINT64_MAX};
    const uint8_t *data = load_under(limit, MQY_DTYPE_BYTES, &seen, buffers);
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(seen.bytes, FILE_BYTES);
    assert_in_range(commands_so_far(), 0, 16);
    assert_in_range(stats_now().peak_device_bytes, TENSOR, limit + limit / 10);
    for (size_t i = 0; i < TENSORS; i++)
        assert_contents(the.queue, buffers[i], 0, TENSOR, data + i * TENSOR);
}

TEST(the_converted_size_is_what_must_fit)
{
    mqy_buffer *buffers[TENSORS];
    progress seen = {.cancels_at = UINT64_MAX};
    load_under(FILE_BYTES, MQY_DTYPE_F64, &seen, buffers);
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(seen.bytes, FILE_BYTES);
    assert_in_range(stats_now().peak_device_bytes, TENSOR, FILE_BYTES + FILE_BYTES / 10);
}

TEST(a_load_that_spills_can_be_cancelled_part_way)
{
    mqy_buffer *buffers[TENSORS];
    progress seen = {.cancels_at = FILE_BYTES / 2};
    const uint8_t *data = load_under(FILE_BYTES / 4, MQY_DTYPE_BYTES, &seen, buffers);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_CANCELLED, "");
    assert_int_equal(seen.bytes, FILE_BYTES / 2);
    assert_contents(the.queue, buffers[0], 0, TENSOR, data);
    assert_lost(the.queue, buffers[TENSORS - 1], 0, TENSOR, MQY_ERROR_CANCELLED);
}

int run_checkpoint_limits(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_load_that_fits_the_limit_is_one_read),
        CASE(a_larger_load_spills_as_it_goes),
        CASE(the_converted_size_is_what_must_fit),
        CASE(a_load_that_spills_can_be_cancelled_part_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
