/* What the kernels and their launcher agree on. */
#ifndef MEMQUAY_ADAPTERS_CUDA_KERNELS_H
#define MEMQUAY_ADAPTERS_CUDA_KERNELS_H

enum {
    CONVERT_THREADS = 256,
    CONVERT_TILE_SIZE = CONVERT_THREADS * 16 /* source bytes for one block */
};

#endif
