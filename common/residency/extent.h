/* An extent is some of a root's bytes with a block of memory in one place. They arrive and leave together. On
 * a device it is all of the root, or one page. On the host it may be any runs, which lie packed in the block.
 */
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

/* An extent's latest write-back, until an eviction has seen how it went. */
typedef struct write_back {
    command *command; /* with a reference, or NULL */
    place to;
    bool is_wanted; /* the extent has not been used since */
} write_back;

/* Its root's lock guards it, but for what is atomic. */
struct memory_extent {
    struct residency *of;
    place place;
    tier *tier; /* where it counts; NULL for borrowed memory */
    pool_block *block;
    uint64_t size;
    stride_map cleared; /* see extent_cleared */

    use_record uses;
    write_back write_back;
    bool may_leave, is_set_aside;
    uint64_t dismissal;     /* the number of the first since its latest use, or 0: see dismissal.h */
    atomic_uint holds;      /* by commands that are being admitted */
    atomic_bool is_leaving; /* a call in its tier's line is waiting for its memory */
    atomic_uint_least64_t seen_in_round; /* the evictor's */

    memory_extent *previous, *next; /* of its root, in its place */
    size_t run_count;
    extent_run runs[]; /* in order */
};

typedef enum use_kind {
    USE_READS,
    USE_WRITES,
    USE_PROMISED, /* a prefetch */
    USE_GOES_ON   /* or it is no use of the caller's, such as a peer's fetch */
} use_kind;

static inline void use_record_note(use_record *self, tier *in, use_kind kind, uint64_t count)
{
    if (kind == USE_READS || kind == USE_WRITES)
        use_record_note_use(self, &in->clock, count, kind == USE_WRITES);
    else if (kind == USE_PROMISED)
        use_record_note_promise(self, &in->clock, count);
    else
        use_record_refresh(self, &in->clock, count);
}

static inline void extent_note(memory_extent *self, use_kind kind)
{
    self->write_back.is_wanted = false;
    if (kind != USE_GOES_ON)
        self->dismissal = 0;
    if (self->tier)
        use_record_note(&self->uses, self->tier, kind, 1);
}

static inline footprint extent_span(const memory_extent *self)
{
    return footprint_linear(self->runs->begin, self->runs[self->run_count - 1].end);
}

static inline footprint extent_run_bytes(const extent_run *run)
{
    return footprint_linear(run->begin, run->end);
}

/* For one that its root no longer has, under no root's lock. Its memory goes behind its users. */
void extent_free(memory_extent *self);

#endif
