/* An extent is some of a root's bytes with a block of memory in one place. They arrive and leave together. On
 * a device it is all of the root. On the host it may be any runs, which lie packed in the block. */
#ifndef MEMQUAY_RESIDENCY_EXTENT_H
#define MEMQUAY_RESIDENCY_EXTENT_H

#include "coherence/stride_map.h"
#include "residency/tier.h"
#include "residency/use_record.h"

typedef struct extent_run {
    memory_extent *extent;
    uint64_t begin, end; /* in the root */
    uint64_t offset;     /* in the block */
} extent_run;

/* Its root's lock guards it, but for what is atomic. */
struct memory_extent {
    struct residency *of;
    place place;
    tier *tier; /* where it counts; NULL for borrowed memory */
    pool_block *block;
    uint64_t size;
    stride_map cleared; /* where no earlier owner's bytes are left; the values are clearing.c's */

    use_record uses;
    bool may_leave, is_set_aside;
    bool is_promised;                    /* it has been prefetched, and not used since */
    atomic_uint holds;                   /* by commands that are being admitted */
    atomic_bool is_leaving;              /* a call in its tier's line is waiting for its memory */
    atomic_uint_least64_t seen_in_round; /* the evictor's */

    memory_extent *previous, *next; /* of its root, in its place */
    size_t run_count;
    extent_run runs[]; /* in order */
};

/* Makes it the most recently used. */
static inline void extent_touch(memory_extent *self)
{
    if (self->tier)
        use_record_stamp(&self->uses, &self->tier->clock);
}

static inline footprint extent_run_bytes(const extent_run *run)
{
    return footprint_linear(run->begin, run->end);
}

/* For one that its root no longer has, under no root's lock. Its memory goes behind its users. */
void extent_free(memory_extent *self);

#endif
