/* What the kernels and their launchers agree on. */
#ifndef MEMQUAY_ADAPTERS_CUDA_KERNELS_H
#define MEMQUAY_ADAPTERS_CUDA_KERNELS_H

#include <stdint.h>

enum {
    BLOCK_THREADS = 256,
    VECTOR_SIZE = 16,
    CONVERT_TILE_SIZE = BLOCK_THREADS * VECTOR_SIZE, /* source bytes for one block */
    RECT_TILE_SIZE = BLOCK_THREADS * VECTOR_SIZE,    /* packed bytes for one block */
    WIDEST_TILED_ROW = 512,
    WARP_THREADS = 32,
    BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS,
    ROW_PIECE_ROUNDS = 4,
    ROW_PIECE_SIZE = ROW_PIECE_ROUNDS * WARP_THREADS * VECTOR_SIZE, /* bytes of a row for one warp */
    LONGEST_KERNEL_PATTERN = 128,
    MOST_SCATTERED_PIECES = 128,
    LIST_BATCH = 64, /* the entries of a list that a block reads at a time */
    MOST_PARAMETER_BYTES = 4096,
    NO_CONVERSION = 0
};

/* The source is aligned to VECTOR_SIZE, and its last vector can be read whole. It takes a block a tile. */
typedef struct convert_job {
    uint64_t to, from;
    uint32_t size;      /* of the source, which lies in a slot */
    int32_t conversion; /* a CONVERSION_KEY, or NO_CONVERSION to copy bytes */
} convert_job;

/* Each piece's blocks follow those of the piece before. */
typedef struct scatter_job {
    uint32_t count;
    uint32_t first_blocks[MOST_SCATTERED_PIECES]; /* apart, so that a search touches little of the table */
    convert_job pieces[MOST_SCATTERED_PIECES];
} scatter_job;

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
    uint32_t width; /* up to WIDEST_TILED_ROW */
    uint32_t unit;  /* a power of two up to VECTOR_SIZE that divides the width, the starts and the pitches */
} rect_job;

/* A row's pieces count from the vector in which its destination starts. */
typedef struct rows_job {
    rect_side to, from;
    uint64_t width, height;
    uint64_t rows; /* of all slices */
    uint64_t pieces_per_row;
} rows_job;

/* The list has three words an entry, as an mqy_listed_block has. An entry weighs its bytes and ROW_PIECE_SIZE
 * more, and each block takes one share of the weight. */
typedef struct list_job {
    uint64_t to, from, list;
    uint64_t count, share;
} list_job;

#endif
