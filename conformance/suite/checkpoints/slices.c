/* Loading slices of tensors, and loads of several commands. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

static mqy_checkpoint_load_desc slice(size_t index, size_t count, size_t dimension)
{
    return (mqy_checkpoint_load_desc){.struct_size = sizeof(mqy_checkpoint_load_desc),
                                      .slice_index = index,
                                      .slice_count = count,
                                      .slice_dimension = dimension};
}

static void assert_loads(mqy_checkpoint *checkpoint, mqy_checkpoint_load_desc desc, const void *wanted,
                         uint64_t size)
{
    mqy_buffer *buffer;
    OK(mqy_checkpoint_load(the.queue, checkpoint, &desc, &buffer));
    assert_int_equal(mqy_buffer_size(keep_buffer(buffer)), size);
    assert_contents(the.queue, buffer, 0, size, wanted);
}

enum {
    ELEMENTS = 2 * 7 * 5,
    SLICES = 3
};

/* Of a tensor with the shape [2, 7, 5], as numpy.array_split cuts each dimension in three. */
static const uint64_t edges[3][SLICES + 1] = {{0, 1, 2, 2}, {0, 3, 5, 7}, {0, 2, 4, 5}};

static void assert_slice(mqy_checkpoint *checkpoint, const uint16_t *all, size_t index, size_t dimension)
{
    uint16_t narrow[ELEMENTS];
    uint32_t wide[ELEMENTS];
    size_t count = 0;
    for (size_t i = 0; i < ELEMENTS; i++) {
        const uint64_t at[] = {i / 35, i / 5 % 7, i % 5};
        if (at[dimension] < edges[dimension][index] || at[dimension] >= edges[dimension][index + 1])
            continue;
        narrow[count] = all[i];
        wide[count++] = (uint32_t)all[i] << 16;
    }
    mqy_checkpoint_load_desc desc = slice(index, SLICES, dimension);
    uint64_t before = checkpoint_bytes_read(checkpoint);
    assert_loads(checkpoint, desc, narrow, 2 * count);
    assert_int_equal(checkpoint_bytes_read(checkpoint) - before, 2 * count);
    desc.type = MQY_DTYPE_F32;
    assert_loads(checkpoint, desc, wide, 4 * count);
    desc.flags = MQY_CHECKPOINT_FILE_BACKED;
    assert_loads(checkpoint, desc, wide, 4 * count);

    uint64_t wanted[] = {2, 7, 5};
    wanted[dimension] = edges[dimension][index + 1] - edges[dimension][index];
    uint64_t shape[3];
    mqy_tensor_info info = {.struct_size = sizeof info};
    OK(mqy_checkpoint_loaded_tensor(checkpoint, 0, &desc, shape, 3, &info));
    assert_int_equal(info.rank, 3);
    assert_memory_equal(info.shape, wanted, sizeof wanted);
    assert_string_equal(info.type_name, "F32");
    assert_int_equal(info.element_bits, 32);
    assert_int_equal(info.file_size, 2 * count);
}

TEST(every_slice_along_every_dimension_arrives_packed_and_converted)
{
    uint16_t all[ELEMENTS];
    for (size_t i = 0; i < ELEMENTS; i++)
        all[i] = (uint16_t)(0x3f80 + i);
    mqy_checkpoint *checkpoint = open_one_tensor("BF16", "[2,7,5]", all, sizeof all);
    for (size_t dimension = 0; dimension < 3; dimension++) {
        for (size_t index = 0; index < SLICES; index++)
            assert_slice(checkpoint, all, index, dimension);
    }
    mqy_checkpoint_release(checkpoint);
}

TEST(a_slice_that_does_not_exist_or_has_no_room_for_its_shape_is_refused)
{
    mqy_checkpoint *checkpoint = open_one_tensor("U8", "[2,2]", "abcd", 4);
    mqy_buffer *buffer;
    mqy_checkpoint_load_desc desc = slice(2, 2, 0);
    FAILS(mqy_checkpoint_load(the.queue, checkpoint, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT,
          "slice 2 of 2");
    desc = slice(1, 0, 0);
    FAILS(mqy_checkpoint_load(the.queue, checkpoint, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT,
          "slice 1 of 0");
    desc = slice(1, 2, 0);
    uint64_t shape[1];
    mqy_tensor_info info = {.struct_size = sizeof info};
    FAILS(mqy_checkpoint_loaded_tensor(checkpoint, 0, &desc, shape, 1, &info), MQY_ERROR_OUT_OF_RANGE,
          "2 dimensions");
    desc = slice(0, 2, 2);
    FAILS(mqy_checkpoint_load(the.queue, checkpoint, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT,
          "no tensor has a dimension 2");
    FAILS(mqy_checkpoint_loaded_tensor(checkpoint, 0, &desc, shape, 1, &info), MQY_ERROR_INVALID_ARGUMENT,
          "no tensor has a dimension 2");
    mqy_checkpoint_release(checkpoint);
}

TEST(a_chosen_tensor_is_whole_if_only_others_have_the_dimension)
{
    const char *header = "{\"vector\":{\"dtype\":\"U8\",\"shape\":[2],\"data_offsets\":[0,2]},"
                         "\"matrix\":{\"dtype\":\"U8\",\"shape\":[1,2],\"data_offsets\":[2,4]}}";
    mqy_checkpoint *checkpoint;
    OK(mqy_checkpoint_open(the.context, put_safetensors("two.safetensors", header, "abcd", 4), &checkpoint));
    mqy_checkpoint_load_desc desc = slice(1, 2, 1);
    desc.tensors = (const size_t[]){0};
    desc.tensor_count = 1;
    assert_loads(checkpoint, desc, "ab", 2);
    mqy_checkpoint_release(checkpoint);
}

TEST(a_type_below_a_byte_is_cut_only_between_bytes)
{
    const char *header = "{\"plain\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]},"
                         "\"nibbles\":{\"dtype\":\"F4\",\"shape\":[2,3],\"data_offsets\":[1,4]}}";
    mqy_checkpoint *checkpoint;
    OK(mqy_checkpoint_open(the.context, put_safetensors("odd.safetensors", header, "abcd", 4), &checkpoint));
    /* Half a row; then whole bytes of rows that start within a byte. */
    const mqy_checkpoint_load_desc refused[] = {slice(0, 2, 0), slice(0, 2, 1)};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        mqy_buffer *buffers[2];
        FAILS(mqy_checkpoint_load(the.queue, checkpoint, &refused[i], buffers), MQY_ERROR_UNSUPPORTED,
              "tensor \"nibbles\" is of the 4-bit type F4");
        assert_null(buffers[0]);
    }
    mqy_checkpoint_release(checkpoint);

    checkpoint = open_one_tensor("F6_E2M3", "[2,8]", "abcdefABCDEF", 12);
    assert_loads(checkpoint, slice(1, 2, 1), "defDEF", 6);
    assert_loads(checkpoint, slice(2, 3, 0), "", 0);
    mqy_checkpoint_release(checkpoint);
}

TEST(a_file_backed_column_slice_is_read_when_it_is_used)
{
    mqy_checkpoint *checkpoint = open_one_tensor("U8", "[1,3,2]", "abcdef", 6);
    mqy_checkpoint_load_desc desc = slice(1, 2, 1);
    desc.flags = MQY_CHECKPOINT_FILE_BACKED;
    assert_loads(checkpoint, desc, "ef", 2);
    desc.slice_dimension = 2;
    mqy_buffer *buffer;
    OK(mqy_checkpoint_load(the.queue, checkpoint, &desc, &buffer));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(checkpoint_bytes_read(checkpoint), 2);
    assert_contents(the.queue, keep_buffer(buffer), 0, 3, "bdf");
    assert_int_equal(checkpoint_bytes_read(checkpoint), 5);
    mqy_checkpoint_release(checkpoint);
}

static int add_up(void *user, uint64_t bytes)
{
    *(uint64_t *)user += bytes;
    return 0;
}

static int cancel(void *user, uint64_t bytes)
{
    (void)user;
    (void)bytes;
    return 1;
}

TEST(progress_counts_the_bytes_of_the_slice_and_may_cancel)
{
    mqy_checkpoint *checkpoint = open_one_tensor("U8", "[2,3]", "abcdef", 6);
    uint64_t total = 0;
    mqy_checkpoint_load_desc desc = slice(0, 2, 1);
    desc.progress = add_up;
    desc.user = &total;
    assert_loads(checkpoint, desc, "abde", 4);
    assert_int_equal(total, 4);

    mqy_buffer *buffer;
    desc.progress = cancel;
    OK(mqy_checkpoint_load(the.queue, checkpoint, &desc, &buffer));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_CANCELLED, "");
    assert_lost(the.queue, keep_buffer(buffer), 0, 4, MQY_ERROR_CANCELLED);
    mqy_checkpoint_release(checkpoint);
}

/* Mostly a hole: tensors of 256 MiB, of that size and of one byte, which end with a, b and c. */
static mqy_checkpoint *open_long_file(uint64_t second_size)
{
    if (strcmp(device_info(the.device).adapter, "host") != 0)
        UNSUPPORTED(FEATURE_HOST_ADAPTER); /* it is slow, and the cutting does not depend on the adapter */
    const uint64_t ends[] = {0, 256 * MIB, 256 * MIB + second_size, 256 * MIB + second_size + 1};
    char header[400];
    char *end = header;
    for (int i = 0; i < 3; i++)
        end += sprintf(end,
                       "%c\"%d\":{\"dtype\":\"U8\",\"shape\":[%" PRIu64 "],\"data_offsets\":[%" PRIu64
                       ",%" PRIu64 "]}",
                       i == 0 ? '{' : ',', i, ends[i + 1] - ends[i], ends[i], ends[i + 1]);
    stpcpy(end, "}");
    const char *path = put_safetensors("long.safetensors", header, "", 0);
    for (size_t i = 0; i < 3; i++)
        put_file("long.safetensors", 8 + strlen(header) + ends[i + 1] - 1, &"abc"[i], 1);
    mqy_checkpoint *checkpoint;
    OK(mqy_checkpoint_open(the.context, path, &checkpoint));
    return checkpoint;
}

TEST(a_long_file_is_read_by_a_short_command_and_then_a_longer_one)
{
    mqy_checkpoint *checkpoint = open_long_file(1);
    mqy_buffer *buffers[3];
    OK(mqy_checkpoint_load(the.queue, checkpoint, NULL, buffers));
    OK(mqy_queue_finish(the.queue));
    mqy_stats stats = stats_now();
    assert_int_equal(stats.copy_engine_commands + stats.compute_engine_commands, 2);
    for (size_t i = 0; i < 3; i++)
        assert_contents(the.queue, keep_buffer(buffers[i]), mqy_buffer_size(buffers[i]) - 1, 1, &"abc"[i]);
    mqy_checkpoint_release(checkpoint);
}

static mqy_result allocate_up_to_300_mib(void *user, mqy_device *device, uint64_t size, void **memory)
{
    (void)user;
    (void)device;
    *memory = size <= 300 * MIB ? aligned_alloc(256, round_up(size, 256)) : NULL;
    return *memory ? MQY_OK : MQY_ERROR_OUT_OF_MEMORY;
}

static void deallocate(void *user, mqy_device *device, void *memory, uint64_t size)
{
    (void)user;
    (void)device;
    (void)size;
    free(memory);
}

/* A context with an allocator pages nothing, so each tensor must fit whole. */
TEST(a_load_whose_second_command_does_not_fit_returns_no_buffer)
{
    mqy_allocator allocator = {sizeof allocator, .allocate = allocate_up_to_300_mib,
                               .deallocate = deallocate};
    if (is_host_device(the.device) && (device_info(the.device).flags & MQY_DEVICE_PAGING))
        reopen_context((mqy_context_desc){.allocator = &allocator});
    mqy_checkpoint *checkpoint = open_long_file(2 * device_info(the.device).memory_size);
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc, .progress = cancel};
    mqy_buffer *buffers[3];
    FAILS(mqy_checkpoint_load(the.queue, checkpoint, &desc, buffers), MQY_ERROR_OUT_OF_MEMORY,
          "does not fit");
    for (size_t i = 0; i < 3; i++)
        assert_null(buffers[i]);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_CANCELLED, "");
    mqy_checkpoint_release(checkpoint);
}

int run_checkpoint_slices(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_slice_along_every_dimension_arrives_packed_and_converted),
        CASE(a_slice_that_does_not_exist_or_has_no_room_for_its_shape_is_refused),
        CASE(a_chosen_tensor_is_whole_if_only_others_have_the_dimension),
        CASE(a_type_below_a_byte_is_cut_only_between_bytes),
        CASE(a_file_backed_column_slice_is_read_when_it_is_used),
        CASE(progress_counts_the_bytes_of_the_slice_and_may_cancel),
        CASE(a_long_file_is_read_by_a_short_command_and_then_a_longer_one),
        CASE(a_load_whose_second_command_does_not_fit_returns_no_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
