/* A checkpoint on a device. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_LOADED_H
#define MEMQUAY_TOOLS_MEMQUAY_LOADED_H

#include "target.h"

#include <memquay/checkpoint.h>

#include <stdbool.h>

typedef struct loaded_checkpoint {
    mqy_queue *queue;
    mqy_checkpoint *checkpoint;
    mqy_checkpoint_info info;
    mqy_dtype type; /* as asked for */
    mqy_buffer **buffers;
} loaded_checkpoint;

/* Opens and loads, and returns when the tensors are ready. Release it whatever the result. */
mqy_result loaded_create(const target *device, const char *path, mqy_dtype type, bool show_progress,
                         loaded_checkpoint *loaded);
void loaded_release(loaded_checkpoint *loaded);

/* Describes a tensor as it is in its file, and returns its type on the device. */
mqy_dtype loaded_tensor(const loaded_checkpoint *loaded, size_t index, mqy_tensor_info *info);

#endif
