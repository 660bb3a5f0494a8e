/* The checkpoint library's calls. The command's tests have the many ways in which a file can be wrong. */
#include "suite/topics.h"
#include "support.h"

#include <stdio.h>

/* Its header has an odd length, and its floats follow a single byte. */
static const char *put_sample(void)
{
    const char *header = "{\"w\":{\"dtype\":\"F32\",\"shape\":[3],\"data_offsets\":[1,13]},"
                         "\"__metadata__\":{\"format\":\"pt\"},"
                         "\"none\":{\"dtype\":\"F16\",\"shape\":[4,0],\"data_offsets\":[13,13]},"
                         "\"flag\":{\"dtype\":\"U8\",\"shape\":[],\"data_offsets\":[0,1]}} ";
    assert_int_equal(strlen(header) % 2, 1);
    uint8_t data[13] = {42};
    memcpy(data + 1, (const float[]){1, -2, 0.5F}, 12);
    return put_safetensors("sample.safetensors", header, data, sizeof data);
}

TEST(tensors_and_metadata_are_listed_without_a_context)
{
    mqy_checkpoint *checkpoint;
    mqy_checkpoint_info info = {.struct_size = sizeof info};
    OK(mqy_checkpoint_open(NULL, put_sample(), &checkpoint));
    OK(mqy_checkpoint_describe(checkpoint, &info));
    assert_int_equal(info.tensor_count, 3);
    assert_int_equal(info.size, 13);

    size_t index;
    mqy_tensor_info tensor = {.struct_size = sizeof tensor};
    OK(mqy_checkpoint_find(checkpoint, "w", &index));
    OK(mqy_checkpoint_tensor(checkpoint, index, &tensor));
    assert_int_equal(index, 1);
    assert_string_equal(tensor.type_name, "F32");
    assert_int_equal(tensor.type, MQY_DTYPE_F32);
    assert_int_equal(tensor.rank, 1);
    assert_int_equal(tensor.shape[0], 3);
    FAILS(mqy_checkpoint_find(checkpoint, "absent", &index), MQY_ERROR_NOT_FOUND, "absent");
    FAILS(mqy_checkpoint_tensor(checkpoint, 3, &tensor), MQY_ERROR_OUT_OF_RANGE, "has 3");

    const char *key;
    const char *value;
    assert_int_equal(info.metadata_count, 1);
    OK(mqy_checkpoint_metadata(checkpoint, 0, &key, &value));
    assert_string_equal(key, "format");
    assert_string_equal(value, "pt");
    mqy_buffer *buffers[3];
    FAILS(mqy_checkpoint_load(the.queue, checkpoint, NULL, buffers), MQY_ERROR_INVALID_ARGUMENT,
          "without a context");
    mqy_checkpoint_release(checkpoint);
}

TEST(unaligned_tensors_arrive_aligned_and_converted)
{
    mqy_checkpoint *checkpoint;
    mqy_buffer *buffers[3];
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc, .type = MQY_DTYPE_BF16};
    OK(mqy_checkpoint_open(the.context, put_sample(), &checkpoint));
    OK(mqy_checkpoint_load(the.queue, checkpoint, &desc, buffers));
    mqy_checkpoint_release(checkpoint);
    assert_contents(the.second_queue, buffers[0], 0, 1, "*");
    assert_contents(the.second_queue, buffers[1], 0, 6, (const uint16_t[]){0x3f80, 0xc000, 0x3f00});
    const uint64_t sizes[] = {1, 6, 0};
    for (size_t i = 0; i < 3; i++) {
        mqy_view *view;
        void *handle;
        uint64_t offset;
        assert_int_equal(mqy_buffer_size(buffers[i]), sizes[i]);
        OK(mqy_buffer_acquire(the.queue, buffers[i], 0, sizes[i], MQY_ACCESS_READ, &view));
        OK(mqy_view_native(view, &handle, &offset));
        assert_int_equal(offset % 256, 0);
        assert_int_equal((uintptr_t)mqy_view_address(view) % 256, 0);
        OK(mqy_view_end(view));
        mqy_buffer_release(buffers[i]);
    }
}

TEST(chosen_tensors_come_from_their_shards_in_the_callers_order)
{
    const char *index = "{\"metadata\":{\"total_size\":1},\"weight_map\":{\"a\":\"1.safetensors\",\"b\":\"2."
                        "safetensors\",\"c\":\"2.safetensors\"}}";
    put_file("model.safetensors.index.json", 0, index, strlen(index));
    put_safetensors("1.safetensors", "{\"a\":{\"dtype\":\"U8\",\"shape\":[2],\"data_offsets\":[0,2]}}", "aa",
                    2);
    put_safetensors("2.safetensors",
                    "{\"b\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]},"
                    "\"c\":{\"dtype\":\"U8\",\"shape\":[3],\"data_offsets\":[1,4]}}",
                    "bccc", 4);
    mqy_checkpoint *checkpoint;
    OK(mqy_checkpoint_open(the.context, path_of(""), &checkpoint));
    size_t chosen[] = {2, 0, 3};
    mqy_buffer *buffers[3];
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc, .tensors = chosen, .tensor_count = 3};
    FAILS(mqy_checkpoint_load(the.queue, checkpoint, &desc, buffers), MQY_ERROR_OUT_OF_RANGE, "tensor 3");
    desc.tensor_count = 2;
    OK(mqy_checkpoint_load(the.queue, checkpoint, &desc, buffers));
    assert_contents(the.queue, buffers[0], 0, 3, "ccc");
    assert_contents(the.queue, buffers[1], 0, 2, "aa");
    mqy_checkpoint_info info = {.struct_size = sizeof info};
    OK(mqy_checkpoint_describe(checkpoint, &info));
    assert_int_equal(info.file_count, 2);
    assert_int_equal(info.bytes_read, 5);
    assert_non_null(info.route);
    mqy_buffer_release(buffers[0]);
    mqy_buffer_release(buffers[1]);
    mqy_checkpoint_release(checkpoint);
}

TEST(a_shard_that_lacks_its_last_byte_is_refused_at_open)
{
    mqy_checkpoint *checkpoint;
    const char *path = put_safetensors(
        "cut.safetensors", "{\"a\":{\"dtype\":\"U8\",\"shape\":[4],\"data_offsets\":[0,4]}}", "abc", 3);
    FAILS(mqy_checkpoint_open(the.context, path, &checkpoint), MQY_ERROR_FORMAT,
          "cut.safetensors: tensor \"a\" ends at byte 65, but the file has 64");
    assert_null(checkpoint);
}

TEST(messages_escape_the_names_that_a_listing_gives_as_they_are)
{
    const char *header = "{\"a\\u001b\\u202e\":{\"dtype\":\"F4\",\"shape\":[2],\"data_offsets\":[0,1]}}";
    const char *escaped = "\"a\\x1b\\xe2\\x80\\xae\"";
    mqy_checkpoint *checkpoint;
    FAILS(mqy_checkpoint_open(NULL, put_safetensors("cut", header, "", 0), &checkpoint), MQY_ERROR_FORMAT,
          escaped);
    OK(mqy_checkpoint_open(NULL, put_safetensors("whole", header, "x", 1), &checkpoint));
    mqy_tensor_info tensor = {.struct_size = sizeof tensor};
    OK(mqy_checkpoint_tensor(checkpoint, 0, &tensor));
    assert_memory_equal(tensor.name, ((const uint8_t[]){'a', 0x1b, 0xe2, 0x80, 0xae, 0}), 6);

    size_t index;
    uint64_t shape;
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc, .slice_count = 2};
    FAILS(mqy_checkpoint_loaded_tensor(checkpoint, 0, &desc, &shape, 1, &tensor), MQY_ERROR_UNSUPPORTED,
          escaped);
    FAILS(mqy_checkpoint_find(checkpoint, "\r", &index), MQY_ERROR_NOT_FOUND, "\"\\x0d\"");
    mqy_checkpoint_release(checkpoint);
}

TEST(a_nul_in_a_name_or_a_value_cuts_nothing_off)
{
    const char *header = "{\"__metadata__\":{\"k\\u0000\":\"a\\u0000b\"},"
                         "\"w\\u0000x\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]}}";
    mqy_checkpoint *checkpoint;
    const char *key;
    const char *value;
    size_t index;
    OK(mqy_checkpoint_open(NULL, put_safetensors("nul", header, "x", 1), &checkpoint));
    OK(mqy_checkpoint_metadata(checkpoint, 0, &key, &value));
    assert_string_equal(key, "k\300\200");
    assert_string_equal(value, "a\300\200b");
    OK(mqy_checkpoint_find(checkpoint, "w\300\200x", &index));
    FAILS(mqy_checkpoint_find(checkpoint, "w", &index), MQY_ERROR_NOT_FOUND, "no tensor");
    mqy_checkpoint_release(checkpoint);
}

TEST(a_weight_that_is_loaded_without_its_scale_is_not_converted)
{
    put_safetensors("model-1-of-2.safetensors",
                    "{\"fc.weight\":{\"dtype\":\"F8_E4M3\",\"shape\":[1,2],\"data_offsets\":[0,2]}}", "ab",
                    2);
    put_safetensors("model-2-of-2.safetensors",
                    "{\"fc.weight_scale\":{\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[0,4]}}", "scal",
                    4);
    mqy_checkpoint *checkpoint;
    OK(mqy_checkpoint_open(the.context, path_of(""), &checkpoint));
    for (uint32_t flags = 0; flags <= MQY_CHECKPOINT_FILE_BACKED; flags++) {
        mqy_buffer *buffer;
        mqy_tensor_info info = {.struct_size = sizeof info};
        mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc,
                                         .tensors = (const size_t[]){0},
                                         .tensor_count = 1,
                                         .type = MQY_DTYPE_F32,
                                         .flags = flags};
        OK(mqy_checkpoint_loaded_tensor(checkpoint, 0, &desc, NULL, 0, &info));
        assert_int_equal(info.type, MQY_DTYPE_F8_E4M3);
        OK(mqy_checkpoint_load(the.queue, checkpoint, &desc, &buffer));
        assert_int_equal(mqy_buffer_size(keep_buffer(buffer)), 2);
        assert_contents(the.queue, buffer, 0, 2, "ab");
    }
    mqy_checkpoint_release(checkpoint);
}

TEST(a_file_backed_tensor_is_read_only_when_it_is_used)
{
    mqy_checkpoint *checkpoint;
    mqy_buffer *buffers[3];
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc,
                                     .flags = MQY_CHECKPOINT_FIXED_ADDRESSES << 1};
    OK(mqy_checkpoint_open(the.context, put_sample(), &checkpoint));
    FAILS(mqy_checkpoint_load(the.queue, checkpoint, &desc, buffers), MQY_ERROR_INVALID_ARGUMENT, "flags");
    desc.flags = MQY_CHECKPOINT_FILE_BACKED;
    OK(mqy_checkpoint_load(the.queue, checkpoint, &desc, buffers));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(checkpoint_bytes_read(checkpoint), 0);
    assert_int_equal(stats_now().peak_device_bytes, 0);
    assert_stretch(buffers[1], 0, 12, 0, MQY_RANGE_IN_SOURCE);

    assert_contents(the.queue, buffers[1], 0, 12, (const float[]){1, -2, 0.5F});
    assert_int_equal(checkpoint_bytes_read(checkpoint), 12);
    for (size_t i = 0; i < 3; i++)
        mqy_buffer_release(buffers[i]);
    mqy_checkpoint_release(checkpoint);
}

TEST(file_backed_tensors_are_converted_and_outlive_the_checkpoint_and_its_path)
{
    mqy_checkpoint *checkpoint;
    mqy_buffer *buffers[3];
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc,
                                     .tensors = (const size_t[]){2, 1, 0},
                                     .tensor_count = 3,
                                     .type = MQY_DTYPE_BF16,
                                     .flags = MQY_CHECKPOINT_FILE_BACKED};
    const char *path = put_sample();
    OK(mqy_checkpoint_open(the.context, path, &checkpoint));
    OK(mqy_checkpoint_load(the.queue, checkpoint, &desc, buffers));
    mqy_checkpoint_release(checkpoint);
    assert_int_equal(remove(path), 0);
    assert_int_equal(mqy_buffer_size(buffers[0]), 0);
    assert_int_equal(mqy_buffer_size(buffers[1]), 6);
    assert_contents(the.queue, buffers[1], 0, 6, (const uint16_t[]){0x3f80, 0xc000, 0x3f00});
    assert_contents(the.queue, buffers[2], 0, 1, "*");
    for (size_t i = 0; i < 3; i++)
        mqy_buffer_release(buffers[i]);
}

enum {
    LAYERS = 16,
    LAYER_ELEMENTS = 65536,
    MODEL_ELEMENTS = LAYERS * LAYER_ELEMENTS
};

static const char *put_bf16_model(const uint16_t *elements)
{
    char header[LAYERS * 96];
    char *end = header;
    for (int i = 0; i < LAYERS; i++)
        end += sprintf(end, "%c\"%d\":{\"dtype\":\"BF16\",\"shape\":[%d],\"data_offsets\":[%d,%d]}",
                       i == 0 ? '{' : ',', i, LAYER_ELEMENTS, 2 * LAYER_ELEMENTS * i,
                       2 * LAYER_ELEMENTS * (i + 1));
    stpcpy(end, "}");
    return put_safetensors("model.safetensors", header, elements, 2 * MODEL_ELEMENTS);
}

/* Goes twice through the model, as that type, with room for a quarter of it. */
static void assert_streams(const char *path, mqy_dtype type, const void *wanted)
{
    uint64_t size = LAYER_ELEMENTS * mqy_dtype_size(type);
    mqy_context_desc limited = {.struct_size = sizeof limited,
                                .devices = &the.device,
                                .device_count = 1,
                                .device_soft_limit = LAYERS * size / 4};
    mqy_checkpoint_load_desc desc = {
        .struct_size = sizeof desc, .type = type, .flags = MQY_CHECKPOINT_FILE_BACKED};
    mqy_context *context;
    mqy_queue *queue;
    mqy_checkpoint *checkpoint;
    mqy_buffer *layers[LAYERS];
    OK(mqy_context_create(&limited, &context));
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    OK(mqy_checkpoint_open(context, path, &checkpoint));
    OK(mqy_checkpoint_load(queue, checkpoint, &desc, layers));
    for (size_t step = 0; step < 2 * LAYERS; step++) {
        size_t i = step % LAYERS;
        if (i + 1 < LAYERS)
            OK(mqy_buffer_prefetch(queue, layers[i + 1], 0, size));
        assert_contents(queue, layers[i], 0, size, (const char *)wanted + i * size);
    }

    mqy_stats stats = {.struct_size = sizeof stats};
    OK(mqy_context_stats(context, &stats));
    assert_in_range(stats.peak_device_bytes, size, limited.device_soft_limit);
    assert_int_equal(stats.written_back_bytes, 0);
    assert_int_equal(stats.pinned_bytes + stats.system_bytes, 0);
    /* Up to a quarter stays for the second pass. */
    const uint64_t file_bytes = MODEL_ELEMENTS * sizeof(uint16_t);
    assert_in_range(checkpoint_bytes_read(checkpoint), 2 * file_bytes - file_bytes / 4, 2 * file_bytes);
    for (size_t i = 0; i < LAYERS; i++)
        mqy_buffer_release(layers[i]);
    mqy_checkpoint_release(checkpoint);
    mqy_queue_release(queue);
    mqy_context_release(context);
}

TEST(a_model_four_times_the_device_limit_streams_through_with_nothing_written_back)
{
    uint16_t *narrow = (uint16_t *)random_bytes(MODEL_ELEMENTS * sizeof *narrow);
    uint32_t *wide = (uint32_t *)zero_bytes(MODEL_ELEMENTS * sizeof *wide);
    for (size_t i = 0; i < MODEL_ELEMENTS; i++) {
        narrow[i] &= 0xbfff; /* no NaNs, whose bits may change */
        wide[i] = (uint32_t)narrow[i] << 16;
    }
    const char *path = put_bf16_model(narrow);
    assert_streams(path, MQY_DTYPE_BF16, narrow);
    assert_streams(path, MQY_DTYPE_F32, wide);
}

int run_checkpoints(void)
{
    const struct CMUnitTest tests[] = {
        CASE(tensors_and_metadata_are_listed_without_a_context),
        CASE(unaligned_tensors_arrive_aligned_and_converted),
        CASE(chosen_tensors_come_from_their_shards_in_the_callers_order),
        CASE(a_shard_that_lacks_its_last_byte_is_refused_at_open),
        CASE(messages_escape_the_names_that_a_listing_gives_as_they_are),
        CASE(a_nul_in_a_name_or_a_value_cuts_nothing_off),
        CASE(a_weight_that_is_loaded_without_its_scale_is_not_converted),
        CASE(a_file_backed_tensor_is_read_only_when_it_is_used),
        CASE(file_backed_tensors_are_converted_and_outlive_the_checkpoint_and_its_path),
        CASE(a_model_four_times_the_device_limit_streams_through_with_nothing_written_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_checkpoint_overwriting() +
           run_checkpoint_slices() + run_checkpoint_limits() + run_dlpack();
}
