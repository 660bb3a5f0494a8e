/* What the kernels of adapters/cuda/kernels.cu do, on the host. A model checks that the real kernel would do
 * the whole job with that grid, and nothing else. It then moves the bytes its own, faster way. */
#ifndef MEMQUAY_DRIVERS_CUDA_KERNEL_MODELS_H
#define MEMQUAY_DRIVERS_CUDA_KERNEL_MODELS_H

#include "streams.h"

enum {
    KERNEL_MODEL_COUNT = 8
};

typedef struct launch {
    const char *kernel;
    const context *user;
    uint64_t blocks; /* of BLOCK_THREADS each */
    void **arguments;
} launch;

typedef struct kernel_model {
    const char *name, *name_in_record;
    /* A command with its operands, its run function and any further pieces. It has copied what it needs of
     * the arguments. */
    command *(*prepare)(const launch *call);
} kernel_model;

extern const kernel_model kernel_models[KERNEL_MODEL_COUNT];

/* The interop tests' own kernels. */
command *prepare_sample_texture(const launch *call);
command *prepare_write_surface(const launch *call);

#endif
