#include "loaded.h"

#include "base/support.h"
#include "progress.h"

#include <stdlib.h>

static mqy_result list_tensors(loaded_checkpoint *loaded)
{
    size_t count = loaded->info.tensor_count;
    size_t dimensions = 0;
    for (size_t i = 0; i < count; i++) {
        mqy_tensor_info whole = {.struct_size = sizeof whole};
        TRY(mqy_checkpoint_tensor(loaded->checkpoint, i, &whole));
        dimensions += whole.rank;
    }
    loaded->buffers = calloc(count + 1, sizeof(mqy_buffer *));
    loaded->tensors = calloc(count + 1, sizeof *loaded->tensors);
    loaded->shapes = calloc(dimensions + 1, sizeof *loaded->shapes);
    if (!loaded->buffers || !loaded->tensors || !loaded->shapes)
        return FAIL_NO_MEMORY("the list of tensors");

    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        mqy_tensor_info *tensor = &loaded->tensors[i];
        tensor->struct_size = sizeof *tensor;
        TRY(mqy_checkpoint_loaded_tensor(loaded->checkpoint, i, &loaded->desc, loaded->shapes + used,
                                         dimensions - used, tensor));
        used += tensor->rank;
        loaded->size += tensor->file_size;
    }
    return MQY_OK;
}

static mqy_result read_tensors(const loaded_checkpoint *loaded, bool is_followed)
{
    progress bar = progress_start(loaded->size);
    mqy_checkpoint_load_desc desc = loaded->desc;
    desc.progress = is_followed ? progress_advance : NULL;
    desc.user = &bar;
    mqy_result result = mqy_checkpoint_load(loaded->queue, loaded->checkpoint, &desc, loaded->buffers);
    /* Even a load that has failed may have queued reads, which use the bar. */
    bar.is_abandoned = result != MQY_OK;
    return progress_end(&bar, finish_after(loaded->queue, result));
}

mqy_result loaded_create(const target *device, const char *path, const mqy_checkpoint_load_desc *desc,
                         bool is_followed, loaded_checkpoint *loaded)
{
    *loaded = (loaded_checkpoint){.context = device->context,
                                  .queue = device->queue,
                                  .info = {.struct_size = sizeof loaded->info},
                                  .desc = *desc};
    TRY(mqy_checkpoint_open(device->context, path, &loaded->checkpoint));
    TRY(mqy_checkpoint_describe(loaded->checkpoint, &loaded->info));
    TRY(list_tensors(loaded));
    TRY(read_tensors(loaded, is_followed));
    return mqy_checkpoint_describe(loaded->checkpoint, &loaded->info);
}

bool loaded_is_cut(const loaded_checkpoint *loaded, size_t index)
{
    mqy_tensor_info whole = {.struct_size = sizeof whole};
    return mqy_checkpoint_tensor(loaded->checkpoint, index, &whole) == MQY_OK &&
           loaded->tensors[index].shape != whole.shape; /* only a slice has a shape of its own */
}

void loaded_release(loaded_checkpoint *loaded)
{
    for (size_t i = 0; loaded->buffers && i < loaded->info.tensor_count; i++)
        mqy_buffer_release(loaded->buffers[i]);
    free(loaded->buffers);
    free(loaded->tensors);
    free(loaded->shapes);
    mqy_checkpoint_release(loaded->checkpoint);
}
