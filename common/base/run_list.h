/* A set of bytes, as sorted runs that do not touch each other. It never changes once it is made. */
#ifndef MEMQUAY_BASE_RUN_LIST_H
#define MEMQUAY_BASE_RUN_LIST_H

#include "base/object.h"

#include <memquay/blocks.h>

typedef struct byte_run {
    uint64_t begin, end;
} byte_run;

typedef struct run_list {
    object object;
    size_t count; /* not 0 */
    byte_run runs[];
} run_list;

typedef enum block_side {
    SIDE_TO,
    SIDE_FROM,
    SIDE_COUNT
} block_side;

static inline uint64_t block_offset(const mqy_block *block, block_side side)
{
    return side == SIDE_TO ? block->to : block->from;
}

/* No offset or size of a block reaches this, so their sums cannot overflow. */
#define BLOCK_LIMIT (UINT64_C(1) << 62)

/* What one pass tells of some blocks. Empty ones do not count. */
typedef struct block_survey {
    const mqy_block *blocks;
    size_t count, filled_count;
    uint64_t size; /* of all, up to BLOCK_LIMIT */
    byte_run spans[SIDE_COUNT];
    uint64_t bits[SIDE_COUNT]; /* each side's offsets, and the sizes, joined by OR */
} block_survey;

block_survey blocks_survey(const mqy_block *blocks, size_t count);

#define NO_SHARED_BYTE UINT64_MAX

/* The bytes of one side, from base on, in linear time. Some block is not empty, and all are below the limit.
 * *shared gets the offset of a byte that two blocks have, or NO_SHARED_BYTE. If only that is wanted, list is
 * NULL. */
mqy_result run_list_of_blocks(const block_survey *survey, block_side side, uint64_t base, run_list **list,
                              uint64_t *shared);
/* Room for that many runs, for run_list_append. */
mqy_result run_list_create(size_t capacity, run_list **list);

/* The run does not start before the last one. */
static inline void run_list_append(run_list *self, byte_run added)
{
    if (self->count > 0 && added.begin <= self->runs[self->count - 1].end)
        self->runs[self->count - 1].end = max_u64(self->runs[self->count - 1].end, added.end);
    else
        self->runs[self->count++] = added;
}

/* The index of the first run, from that one on, that ends after the offset; else the count. Near runs are
 * found sooner. */
static inline size_t run_list_seek(const run_list *self, size_t first, uint64_t offset)
{
    size_t beyond = first;
    for (size_t step = 1; beyond < self->count && self->runs[beyond].end <= offset; step *= 2) {
        first = beyond + 1;
        beyond = min_u64(beyond + step, self->count);
    }
    while (first < beyond) {
        size_t middle = first + (beyond - first) / 2;
        if (self->runs[middle].end > offset)
            beyond = middle;
        else
            first = middle + 1;
    }
    return first;
}

/* A byte that both have, or NO_SHARED_BYTE. */
uint64_t run_lists_shared_byte(const run_list *a, const run_list *b);

#endif
