#include "save.h"

#include "writer.h"

#include <stdlib.h>

#define BYTES_AT_ONCE (32 * MIB)

typedef struct saved_tensor {
    size_t index;
    mqy_tensor_info info; /* with the type that it has on the device */
} saved_tensor;

/* Wide types first, which leaves every tensor aligned for readers that map the file. */
static int by_width_then_index(const void *a, const void *b)
{
    const saved_tensor *first = a;
    const saved_tensor *second = b;
    int order = compare_u64(second->info.element_bits, first->info.element_bits);
    return order != 0 ? order : compare_u64(first->index, second->index);
}

static void list_tensors(const loaded_checkpoint *loaded, saved_tensor *tensors)
{
    static const char *const names[] = {
        [MQY_DTYPE_F16] = "F16", [MQY_DTYPE_BF16] = "BF16", [MQY_DTYPE_F32] = "F32", [MQY_DTYPE_F64] = "F64"};
    for (size_t i = 0; i < loaded->info.tensor_count; i++) {
        mqy_tensor_info *info = &tensors[i].info;
        mqy_dtype type = loaded_tensor(loaded, i, info);
        tensors[i].index = i;
        if (type != info->type) {
            info->type_name = names[type];
            info->element_bits = (uint32_t)(8 * mqy_dtype_size(type));
        }
    }
    qsort(tensors, loaded->info.tensor_count, sizeof *tensors, by_width_then_index);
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
        const mqy_tensor_info *info = &tensors[i].info;
        uint64_t size = mqy_buffer_size(loaded->buffers[tensors[i].index]);
        TRY(writer_declare_tensor(out, info->name, info->type_name, info->shape, info->rank, size));
    }
    return writer_write_header(out);
}

static mqy_result write_file(const loaded_checkpoint *loaded, saved_tensor *tensors, void *scratch,
                             writer *out)
{
    list_tensors(loaded, tensors);
    TRY(write_header(loaded, tensors, out));
    for (size_t i = 0; i < loaded->info.tensor_count; i++) {
        mqy_buffer *buffer = loaded->buffers[tensors[i].index];
        for (uint64_t done = 0; done < mqy_buffer_size(buffer); done += BYTES_AT_ONCE) {
            uint64_t size = min_u64(mqy_buffer_size(buffer) - done, BYTES_AT_ONCE);
            TRY(read_back(loaded->queue, buffer, done, size, scratch));
            TRY(writer_write(out, scratch, size));
        }
    }
    return writer_commit(out);
}

mqy_result save_checkpoint(const loaded_checkpoint *loaded, const char *path)
{
    saved_tensor *tensors = calloc(loaded->info.tensor_count + 1, sizeof *tensors);
    void *scratch = malloc(BYTES_AT_ONCE);
    writer out;
    mqy_result result = writer_open(path, &out);
    if (result == MQY_OK)
        result = tensors && scratch ? write_file(loaded, tensors, scratch, &out) : FAIL_NO_MEMORY("saving");
    writer_close(&out);
    free(scratch);
    free(tensors);
    return result;
}
