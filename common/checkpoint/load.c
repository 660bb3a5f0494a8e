/* Loading tensors: a buffer for each, and one read for each file, unless the files are to back them. */
#include "base/sized_struct.h"
#include "checkpoint/model.h"

#include <stdlib.h>

typedef struct choice {
    size_t tensor;
    size_t position; /* among the caller's buffers */
} choice;

static int by_tensor(const void *a, const void *b)
{
    return compare_u64(((const choice *)a)->tensor, ((const choice *)b)->tensor);
}

static mqy_result check_desc(const mqy_checkpoint *checkpoint, const mqy_checkpoint_load_desc *desc)
{
    if (!checkpoint->context)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_checkpoint_load: the checkpoint was opened without a context");
    if (desc->flags & ~MQY_CHECKPOINT_FILE_BACKED)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_checkpoint_load: 0x%x is no set of flags", desc->flags);
    if (desc->type != MQY_DTYPE_BYTES && mqy_dtype_size(desc->type) < 2)
        return FAIL(mqy_dtype_size(desc->type) ? MQY_ERROR_UNSUPPORTED : MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_checkpoint_load: the type is %d, and not F16, BF16, F32 or F64", (int)desc->type);
    if (desc->tensor_count > 0)
        REQUIRE(desc->tensors);
    for (size_t i = 0; i < desc->tensor_count; i++) {
        mqy_tensor_info info = {.struct_size = sizeof info};
        TRY(mqy_checkpoint_tensor(checkpoint, desc->tensors[i], &info));
    }
    return MQY_OK;
}

static mqy_result prepare_segment(const mqy_checkpoint *checkpoint, const tensor *source, mqy_dtype wanted,
                                  bool is_file_backed, mqy_segment *segment)
{
    mqy_dtype from = source->type->dtype;
    mqy_dtype to = from == MQY_DTYPE_BYTES || wanted == MQY_DTYPE_BYTES ? from : wanted;
    *segment = (mqy_segment){.struct_size = sizeof *segment,
                             .file_offset = source->offset,
                             .file_size = source->size,
                             .file_type = from,
                             .buffer_type = to};
    mqy_source backing = {.struct_size = sizeof backing,
                          .file = checkpoint->shards[source->shard].file,
                          .file_offset = source->offset,
                          .file_type = from,
                          .buffer_type = to};
    mqy_buffer_desc desc = {.struct_size = sizeof desc,
                            .size = source->size / mqy_dtype_size(from) * mqy_dtype_size(to),
                            .source = is_file_backed ? &backing : NULL};
    return mqy_buffer_create(checkpoint->context, &desc, &segment->buffer);
}

static mqy_result back_with_files(const mqy_checkpoint *checkpoint, mqy_dtype type, const choice *choices,
                                  size_t count, mqy_segment *segments)
{
    for (size_t i = 0; i < count; i++)
        TRY(prepare_segment(checkpoint, &checkpoint->tensors[choices[i].tensor], type, true, &segments[i]));
    return MQY_OK;
}

/* The choices are in file order, so one file's memory is allocated while the one before is being read. */
static mqy_result queue_reads(mqy_queue *queue, const mqy_checkpoint *checkpoint, mqy_dtype type,
                              const choice *choices, size_t count, mqy_segment *segments)
{
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        const tensor *source = &checkpoint->tensors[choices[i].tensor];
        TRY(prepare_segment(checkpoint, source, type, false, &segments[i]));
        if (i + 1 < count && checkpoint->tensors[choices[i + 1].tensor].shard == source->shard)
            continue;
        const shard *file = &checkpoint->shards[source->shard];
        mqy_result result = mqy_file_read(queue, file->file, segments + first, i + 1 - first);
        if (result == MQY_ERROR_OUT_OF_MEMORY)
            return FAIL(result, "%s: does not fit: %s", file->path, mqy_last_error());
        TRY(result);
        first = i + 1;
    }
    return MQY_OK;
}

mqy_result mqy_checkpoint_load(mqy_queue *queue, mqy_checkpoint *checkpoint,
                               const mqy_checkpoint_load_desc *desc, mqy_buffer **buffers)
{
    REQUIRE(queue);
    REQUIRE(checkpoint);
    mqy_checkpoint_load_desc ours = {0};
    if (desc)
        TRY(STRUCT_READ(mqy_checkpoint_load_desc, &ours, desc));
    TRY(check_desc(checkpoint, &ours));
    size_t count = ours.tensors ? ours.tensor_count : checkpoint->tensor_count;
    if (count == 0)
        return MQY_OK;
    REQUIRE(buffers);

    choice *choices = calloc(count, sizeof *choices);
    mqy_segment *segments = calloc(count, sizeof *segments);
    if (!choices || !segments) {
        free(segments);
        free(choices);
        return FAIL_NO_MEMORY("the list of tensors");
    }
    for (size_t i = 0; i < count; i++)
        choices[i] = (choice){ours.tensors ? ours.tensors[i] : i, i};
    qsort(choices, count, sizeof *choices, by_tensor);
    mqy_result result = ours.flags & MQY_CHECKPOINT_FILE_BACKED
                            ? back_with_files(checkpoint, ours.type, choices, count, segments)
                            : queue_reads(queue, checkpoint, ours.type, choices, count, segments);
    for (size_t i = 0; i < count; i++) {
        buffers[choices[i].position] = result == MQY_OK ? segments[i].buffer : NULL;
        if (result != MQY_OK)
            mqy_buffer_release(segments[i].buffer);
    }
    free(segments);
    free(choices);
    return result;
}
