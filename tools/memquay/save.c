#include "save.h"

#include "interrupt.h"
#include "progress.h"
#include "writer.h"

#include <stdlib.h>

#define MOST_BYTES_A_COMMAND GIB

typedef struct saved_tensor {
    const mqy_tensor_info *info;
    mqy_buffer *buffer;
} saved_tensor;

/* Wide types first, which leaves every tensor aligned for readers that map the file. */
static int by_width_then_index(const void *a, const void *b)
{
    const mqy_tensor_info *first = ((const saved_tensor *)a)->info;
    const mqy_tensor_info *second = ((const saved_tensor *)b)->info;
    int order = compare_u64(second->element_bits, first->element_bits);
    return order != 0 ? order : (first > second) - (first < second);
}

static mqy_result write_header(const loaded_checkpoint *loaded, const saved_tensor *tensors, writer *out)
{
    for (size_t i = 0; i < loaded->info.metadata_count; i++) {
        const char *key;
        const char *value;
        TRY(mqy_checkpoint_metadata(loaded->checkpoint, i, &key, &value));
        TRY(writer_declare_metadata(out, key, value));
    }
    for (size_t i = 0; i < loaded->info.tensor_count; i++) {
        const mqy_tensor_info *info = tensors[i].info;
        uint64_t size = mqy_buffer_size(tensors[i].buffer);
        TRY(writer_declare_tensor(out, info->name, info->type_name, info->shape, info->rank, size));
    }
    return writer_write_header(out);
}

/* At least one. */
static size_t count_within(const mqy_segment *segments, size_t count, uint64_t most_bytes)
{
    size_t taken = 1;
    for (uint64_t bytes = segments->file_size;
         taken < count && bytes + segments[taken].file_size < most_bytes;)
        bytes += segments[taken++].file_size;
    return taken;
}

/* A command's buffers come to the device together, whatever its limit, and the load may have had to evict
 * some. */
static mqy_result queue_writes(mqy_queue *queue, mqy_file *file, mqy_file_transfer_desc desc)
{
    uint64_t most_bytes = MOST_BYTES_A_COMMAND;
    for (size_t left = desc.count; left > 0;) {
        desc.count = count_within(desc.segments, left, most_bytes);
        mqy_result result = mqy_file_transfer(queue, file, &desc);
        if (result == MQY_ERROR_OUT_OF_MEMORY && desc.count > 1) {
            most_bytes /= 2;
            continue;
        }
        TRY(result);
        desc.segments += desc.count;
        left -= desc.count;
    }
    return MQY_OK;
}

static mqy_result write_data(const loaded_checkpoint *loaded, const mqy_segment *segments, const writer *out)
{
    mqy_file *file;
    TRY(mqy_file_wrap(loaded->context, out->descriptor, MQY_FILE_WRITE, &file));
    progress bar = progress_start(out->data_size);
    mqy_file_transfer_desc desc = {.struct_size = sizeof desc,
                                   .segments = segments,
                                   .count = loaded->info.tensor_count,
                                   .progress = progress_advance,
                                   .user = &bar,
                                   .direction = MQY_FILE_WRITE};
    mqy_result result = queue_writes(loaded->queue, file, desc);
    if (result == MQY_OK)
        result = mqy_file_sync(loaded->queue, file);
    bar.is_abandoned = result != MQY_OK;
    result = progress_end(&bar, finish_after(loaded->queue, result));
    mqy_file_release(file);
    return result;
}

static mqy_result write_file(const loaded_checkpoint *loaded, saved_tensor *tensors, mqy_segment *segments,
                             writer *out)
{
    size_t count = loaded->info.tensor_count;
    for (size_t i = 0; i < count; i++)
        tensors[i] = (saved_tensor){&loaded->tensors[i], loaded->buffers[i]};
    qsort(tensors, count, sizeof *tensors, by_width_then_index);
    TRY(write_header(loaded, tensors, out));

    uint64_t offset = out->written;
    for (size_t i = 0; i < count; i++) {
        segments[i] = (mqy_segment){.struct_size = sizeof *segments,
                                    .buffer = tensors[i].buffer,
                                    .file_offset = offset,
                                    .file_size = mqy_buffer_size(tensors[i].buffer)};
        offset += segments[i].file_size;
    }
    mqy_result result = write_data(loaded, segments, out);
    if (result != MQY_OK)
        return FAIL(result, "%s: not saved: %s", out->path, mqy_last_error());
    interrupt_set_leftover(NULL); /* for a moment it may be the only file that is left */
    return writer_commit(out);
}

mqy_result save_checkpoint(const loaded_checkpoint *loaded, const char *path)
{
    saved_tensor *tensors = calloc(loaded->info.tensor_count + 1, sizeof *tensors);
    mqy_segment *segments = calloc(loaded->info.tensor_count + 1, sizeof *segments);
    writer out;
    mqy_result result = writer_open(path, &out);
    interrupt_set_leftover(out.temporary);
    if (result == MQY_OK)
        result = tensors && segments ? write_file(loaded, tensors, segments, &out) : FAIL_NO_MEMORY("saving");
    writer_close(&out);
    interrupt_set_leftover(NULL);
    free(segments);
    free(tensors);
    return result;
}
