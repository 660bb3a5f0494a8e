/* What the kernels and their launchers agree on. */
#ifndef MEMQUAY_ADAPTERS_CUDA_KERNELS_H
#define MEMQUAY_ADAPTERS_CUDA_KERNELS_H

#include <stdint.h>

enum {
    BLOCK_THREADS = 256,
    VECTOR_SIZE = 16,
    CONVERT_TILE_SIZE = BLOCK_THREADS * VECTOR_SIZE, /* source bytes for one block */
    RECT_TILE_SIZE = BLOCK_THREADS * VECTOR_SIZE,    /* packed bytes for one block */
    LONGEST_KERNEL_PATTERN = 128
};

/* The grid's threads, times VECTOR_SIZE, are a multiple of the pattern's size. */
typedef struct fill_job {
    uint64_t to, size;
    uint32_t pattern_size;
    uint8_t pattern[LONGEST_KERNEL_PATTERN];
} fill_job;

typedef struct rect_side {
    uint64_t start, row_pitch, slice_pitch;
} rect_side;

typedef struct rect_job {
    rect_side to, from;
    uint64_t size; /* of all rows */
    uint64_t height;
    uint32_t width; /* below 2^31 */
    uint32_t unit;  /* a power of two up to VECTOR_SIZE that divides the width, the starts and the pitches */
} rect_job;

#endif
