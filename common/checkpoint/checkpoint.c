/* Opening a checkpoint, and listing what it holds. */
#include "base/sized_struct.h"
#include "base/text.h"
#include "checkpoint/layout.h"

#include <stdlib.h>

void escape_last_error(void)
{
    char escaped[PATH_MAX + 1000];
    text_escape(mqy_last_error(), escaped, sizeof escaped);
    mqy_set_last_error("%s", escaped);
}

static mqy_result read_files(mqy_checkpoint *checkpoint, const char *path)
{
    checkpoint->numbers = json_object();
    checkpoint->normal_numbers = json_object();
    checkpoint->metadata = json_object();
    if (!checkpoint->numbers || !checkpoint->normal_numbers || !checkpoint->metadata)
        return FAIL_NO_MEMORY("a checkpoint");
    TRY(layout_add(checkpoint, path));
    TRY(quantized_mark(checkpoint));
    return metadata_list_keys(checkpoint);
}

static void checkpoint_destroy(mqy_checkpoint *checkpoint)
{
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        free(checkpoint->tensors[i].name);
        free(checkpoint->tensors[i].shape);
    }
    for (size_t i = 0; i < checkpoint->shard_count; i++) {
        free(checkpoint->shards[i].path);
        mqy_file_release(checkpoint->shards[i].file);
    }
    free(checkpoint->tensors);
    free(checkpoint->shards);
    free(checkpoint->metadata_keys);
    json_decref(checkpoint->metadata);
    json_decref(checkpoint->numbers);
    json_decref(checkpoint->normal_numbers);
    mqy_context_release(checkpoint->context);
    free(checkpoint);
}

mqy_result mqy_checkpoint_open(mqy_context *context, const char *path, mqy_checkpoint **checkpoint)
{
    REQUIRE(checkpoint);
    *checkpoint = NULL;
    REQUIRE(path);
    mqy_checkpoint *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY("a checkpoint");
    atomic_init(&opened->references, 1);
    mqy_context_retain(context);
    opened->context = context;
    mqy_result result = read_files(opened, path);
    if (result != MQY_OK) {
        escape_last_error();
        checkpoint_destroy(opened);
        return result;
    }
    *checkpoint = opened;
    return MQY_OK;
}

void mqy_checkpoint_retain(mqy_checkpoint *checkpoint)
{
    if (checkpoint)
        checkpoint->references++;
}

void mqy_checkpoint_release(mqy_checkpoint *checkpoint)
{
    if (checkpoint && --checkpoint->references == 0)
        checkpoint_destroy(checkpoint);
}

mqy_result mqy_checkpoint_describe(const mqy_checkpoint *checkpoint, mqy_checkpoint_info *info)
{
    REQUIRE(checkpoint);
    REQUIRE(info);
    mqy_checkpoint_info ours = {
        .struct_size = sizeof ours,
        .file_count = checkpoint->shard_count,
        .tensor_count = checkpoint->tensor_count,
        .metadata_count = json_object_size(checkpoint->metadata),
        .size = checkpoint->size,
    };
    for (size_t i = 0; checkpoint->context && i < checkpoint->shard_count; i++) {
        mqy_file_info file = {.struct_size = sizeof file};
        TRY(mqy_file_describe(checkpoint->shards[i].file, &file));
        ours.bytes_read += file.bytes_read;
        ours.route = file.route ? file.route : ours.route;
    }
    return STRUCT_WRITE(mqy_checkpoint_info, info, &ours);
}

mqy_result mqy_checkpoint_tensor(const mqy_checkpoint *checkpoint, size_t index, mqy_tensor_info *info)
{
    REQUIRE(checkpoint);
    REQUIRE(info);
    if (index >= checkpoint->tensor_count)
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "there is no tensor %zu: the checkpoint has %zu", index,
                    checkpoint->tensor_count);
    const tensor *found = &checkpoint->tensors[index];
    mqy_tensor_info ours = {
        .struct_size = sizeof ours,
        .name = found->name,
        .type_name = found->type->name,
        .shape = found->shape,
        .rank = found->rank,
        .path = checkpoint->shards[found->shard].path,
        .file_offset = found->offset,
        .file_size = found->size,
        .type = found->type->dtype,
        .element_bits = found->type->bits,
    };
    return STRUCT_WRITE(mqy_tensor_info, info, &ours);
}

mqy_result mqy_checkpoint_find(const mqy_checkpoint *checkpoint, const char *name, size_t *index)
{
    REQUIRE(checkpoint);
    REQUIRE(name);
    REQUIRE(index);
    const json_t *number = tensor_number(checkpoint, name);
    if (!number)
        return FAIL_ESCAPED(MQY_ERROR_NOT_FOUND, "the checkpoint has no tensor \"%s\"", name);
    *index = (size_t)json_integer_value(number);
    return MQY_OK;
}

mqy_result mqy_checkpoint_metadata(const mqy_checkpoint *checkpoint, size_t index, const char **key,
                                   const char **value)
{
    REQUIRE(checkpoint);
    REQUIRE(key);
    REQUIRE(value);
    size_t count = json_object_size(checkpoint->metadata);
    if (index >= count)
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "there is no metadata entry %zu: the checkpoint has %zu", index,
                    count);
    *key = checkpoint->metadata_keys[index];
    *value = json_string_value(json_object_get(checkpoint->metadata, *key));
    return MQY_OK;
}
