/* What the tests of lists of blocks share. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_BUFFERS_BLOCK_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_BUFFERS_BLOCK_SUPPORT_H

#include "suite/spilling/support.h"

/* Parts of the topic. */
int run_block_refusals(void);
int run_block_tracking(void);

typedef struct block_list {
    mqy_block *blocks;
    size_t count;
    uint64_t span; /* each side lies below it */
    uint64_t size; /* of all blocks */
} block_list;

/* Blocks of that size, in a random half of the cells of each side. */
block_list aligned_blocks(size_t count, uint64_t size, uint64_t seed);
/* Blocks of any size up to that, some empty, with any alignment and gaps. Their sources overlap. */
block_list ragged_blocks(size_t count, uint64_t largest, uint64_t seed);
/* The same bytes, the other way. The sources must not overlap. */
block_list reversed_blocks(block_list list);

void reference_copy_blocks(uint8_t *to, const uint8_t *from, block_list list);
/* These queue the command, and change the specimen's bytes to match. The last also finishes, and compares. */
void write_blocks(mqy_queue *queue, const specimen *to, const uint8_t *from, block_list list);
void copy_blocks(mqy_queue *queue, const specimen *to, const specimen *from, block_list list);
void assert_blocks_are_read(mqy_queue *queue, const specimen *from, uint8_t *to, block_list list);

#endif
