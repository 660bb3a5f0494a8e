/* Checking the caller's lists of blocks. */
#ifndef MEMQUAY_OBJECTS_COMMANDS_BLOCK_CHECK_H
#define MEMQUAY_OBJECTS_COMMANDS_BLOCK_CHECK_H

#include "objects/buffer.h"
#include "objects/pointers/allocations.h"

/* A buffer, or else a pointer of any kind. */
typedef struct block_end {
    mqy_buffer *buffer;
    const void *pointer;
} block_end;

typedef struct block_call {
    const char *what; /* starts any message */
    mqy_queue *queue;
    block_end ends[SIDE_COUNT];
} block_call;

/* Start it zeroed, and clear it whatever the result. */
typedef struct checked_blocks {
    block_survey survey;
    /* Unless every block is empty: */
    move_end ends[SIDE_COUNT];           /* at each side's lowest byte; a buffer's has no location yet */
    allocation *allocations[SIDE_COUNT]; /* each with a reference, or NULL */
    run_list *runs[SIDE_COUNT];          /* in a buffer's root; NULL may stand for a pointer's */
} checked_blocks;

mqy_result blocks_check(const block_call *call, const mqy_block *blocks, size_t count,
                        checked_blocks *checked);
void checked_blocks_clear(checked_blocks *self);

#endif
