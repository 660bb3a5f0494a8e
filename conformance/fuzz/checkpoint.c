/* A safetensors file. What opens must agree with Jansson's reading of the whole header, and tile the data. */
#include "support.h"

#include "base/text.h"

#include <memquay/checkpoint.h>

#define PATH "fuzzed.safetensors"

static uint8_t *file;
static size_t file_size;

static int open_file(const char *path)
{
    CHECK(strcmp(path, PATH) == 0);
    return memory_file(file, file_size);
}

/* Few changes to a header would keep its length right. So an input that starts with a brace is a header, a
 * NUL and the data; any other is the file. */
static void make_file(const uint8_t *data, size_t size)
{
    file = malloc(size + 8);
    CHECK(file);
    if (size == 0 || data[0] != '{') {
        memcpy(file, data, size);
        file_size = size;
        return;
    }
    uint64_t length = strnlen((const char *)data, size);
    size_t rest = length < size ? size - length - 1 : 0;
    memcpy(file, &length, 8);
    memcpy(file + 8, data, length);
    memcpy(file + 8 + length, data + size - rest, rest);
    file_size = 8 + length + rest;
}

static uint64_t number_at(const json_t *entry, const char *key, size_t index)
{
    const json_t *number = json_array_get(json_object_get(entry, key), index);
    CHECK(json_is_integer(number));
    return (uint64_t)json_integer_value(number);
}

static void check_tensor(const mqy_tensor_info *tensor, const json_t *entry, uint64_t data_start)
{
    CHECK(entry && strcmp(tensor->type_name, json_string_value(json_object_get(entry, "dtype"))) == 0);
    CHECK(tensor->rank == json_array_size(json_object_get(entry, "shape")));
    CHECK(tensor->file_offset == data_start + number_at(entry, "data_offsets", 0));
    CHECK(tensor->file_offset + tensor->file_size == data_start + number_at(entry, "data_offsets", 1));
    long double bits = tensor->element_bits;
    for (size_t i = 0; i < tensor->rank; i++) {
        CHECK(tensor->shape[i] == number_at(entry, "shape", i));
        bits *= (long double)tensor->shape[i];
    }
    CHECK(bits == 8.0L * (long double)tensor->file_size);
}

static void check_metadata(const mqy_checkpoint *checkpoint, size_t count, const json_t *metadata)
{
    CHECK(count == json_object_size(metadata));
    for (size_t i = 0; i < count; i++) {
        const char *key;
        const char *value;
        CHECK(mqy_checkpoint_metadata(checkpoint, i, &key, &value) == MQY_OK);
        CHECK(strcmp(value, json_string_value(json_object_get(metadata, key))) == 0);
    }
}

static void check_opened(const mqy_checkpoint *checkpoint, const json_t *header, uint64_t data_start)
{
    mqy_checkpoint_info info = {.struct_size = sizeof info};
    const json_t *metadata = json_object_get(header, "__metadata__");
    CHECK(json_is_object(header) && mqy_checkpoint_describe(checkpoint, &info) == MQY_OK);
    CHECK(info.tensor_count + (metadata != NULL) == json_object_size(header));
    check_metadata(checkpoint, info.metadata_count, metadata);
    uint64_t end = data_start;
    for (size_t i = 0; i < info.tensor_count; i++) {
        size_t found;
        mqy_tensor_info tensor = {.struct_size = sizeof tensor};
        CHECK(mqy_checkpoint_tensor(checkpoint, i, &tensor) == MQY_OK);
        CHECK(mqy_checkpoint_find(checkpoint, tensor.name, &found) == MQY_OK && found == i);
        check_tensor(&tensor, json_object_get(header, tensor.name), data_start);
        CHECK(tensor.file_offset == end && tensor.file_size <= file_size - end);
        end += tensor.file_size;
    }
    CHECK(end == file_size && info.size == file_size - data_start);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    make_file(data, size);
    serve_files(open_file);
    uint64_t length = 0;
    memcpy(&length, file, min_u64(file_size, 8));
    bool has_header = file_size >= 8 && length <= file_size - 8;
    bool is_beyond_jansson = false;
    json_t *header = has_header ? reference_json(file + 8, length, &is_beyond_jansson) : NULL;

    mqy_checkpoint *checkpoint;
    mqy_set_last_error("none");
    mqy_result result = mqy_checkpoint_open(NULL, PATH, &checkpoint);
    if (result == MQY_OK) {
        if (!is_beyond_jansson)
            check_opened(checkpoint, header, 8 + length);
    } else {
        CHECK(result == MQY_ERROR_FORMAT && !checkpoint);
        check_message(PATH);
        CHECK(!header || !text_starts_with(mqy_last_error(), PATH ": the header is not valid JSON"));
    }
    mqy_checkpoint_release(checkpoint);
    json_decref(header);
    free(file);
    return 0;
}
