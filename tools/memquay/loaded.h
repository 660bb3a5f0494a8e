/* A checkpoint on a device. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_LOADED_H
#define MEMQUAY_TOOLS_MEMQUAY_LOADED_H

#include "target.h"

#include <memquay/checkpoint.h>

#include <stdbool.h>

typedef struct loaded_checkpoint {
    mqy_context *context;
    mqy_queue *queue;
    mqy_checkpoint *checkpoint;
    mqy_checkpoint_info info;
    mqy_checkpoint_load_desc desc; /* as asked for */
    mqy_buffer **buffers;
    mqy_tensor_info *tensors; /* as they are on the device */
    uint64_t *shapes;         /* of those that are slices, one after another */
    uint64_t size;            /* of all that is loaded, in the files */
} loaded_checkpoint;

/* Opens and loads, and returns when the tensors are ready. Release it whatever the result. A load that is
 * followed shows its progress on a terminal, and stops at a signal. */
mqy_result loaded_create(const target *device, const char *path, const mqy_checkpoint_load_desc *desc,
                         bool is_followed, loaded_checkpoint *loaded);
bool loaded_is_cut(const loaded_checkpoint *loaded, size_t index);
void loaded_release(loaded_checkpoint *loaded);

#endif
