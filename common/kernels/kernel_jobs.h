/* What the portable kernels and their launchers agree on. It compiles as host C and as OpenCL C. */
#ifndef MEMQUAY_KERNELS_KERNEL_JOBS_H
#define MEMQUAY_KERNELS_KERNEL_JOBS_H

enum {
    ITEM_SIZE = 16, /* the bytes that a work-item moves at a time */
    LONGEST_JOB_PATTERN = 128,
    LIST_TEAM = 32,
    LIST_ROW_SIZE = LIST_TEAM * ITEM_SIZE,
    MOST_JOB_PIECES = 32 /* OpenCL promises only 1 KiB of arguments */
};

/* A kernel's arguments are a destination and a source, both aligned to ITEM_SIZE, and one of these. Offsets
 * count from those two, and a launch may have more work-items than it needs. */

/* The source's offset is aligned to ITEM_SIZE, and its last item can be read whole. */
typedef struct portable_conversion {
    unsigned long to_offset, from_offset, from_size;
    unsigned long conversion; /* a conversion_number */
} portable_conversion;

typedef struct portable_piece {
    unsigned long to_offset;
    unsigned int start, size; /* start counts from the job's from_offset */
} portable_piece;

/* Plain bytes. The pieces' sources ascend, and each is as a conversion's. Spare pieces have no size. */
typedef struct portable_scatter {
    unsigned long from_offset;
    portable_piece pieces[MOST_JOB_PIECES];
} portable_scatter;

/* It has no source. items times ITEM_SIZE is a multiple of the pattern's size. */
typedef struct portable_fill {
    unsigned long to_offset, size, items, pattern_size;
    unsigned char pattern[LONGEST_JOB_PATTERN];
} portable_fill;

typedef struct portable_rect {
    unsigned long to_offset, to_row_pitch, to_slice_pitch;
    unsigned long from_offset, from_row_pitch, from_slice_pitch;
    unsigned long width, height, depth;
    unsigned long unit; /* a power of two up to ITEM_SIZE that divides the width, offsets and pitches */
} portable_rect;

/* Its kernel has a fourth argument, in which the list lies from word list_offset on, with three words an
 * entry as an mqy_listed_block has. An entry weighs its bytes and LIST_ROW_SIZE more. Each team of LIST_TEAM
 * items takes one share of the weight. */
typedef struct portable_list {
    unsigned long to_offset, from_offset, list_offset;
    unsigned long count, packed_start; /* of the first entry */
    unsigned long share;
} portable_list;

#endif
