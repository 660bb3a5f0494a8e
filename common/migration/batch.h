/* The one copy that does a batch of hops. */
#ifndef MEMQUAY_MIGRATION_BATCH_H
#define MEMQUAY_MIGRATION_BATCH_H

#include "migration/hops.h"
#include "residency/supply.h"

typedef struct batch {
    root_buffer *root;
    mqy_queue *queue;
    supply *supply;
    place to;
    /* With PLACE_ZERO: a host block that is no place of the root, and the root's byte at its start. */
    pool_block *own_block;
    uint64_t own_block_begin;
    bool is_write_back;
    const hop *hops;
    size_t count;
    pool_block *produced; /* what its copy reads in place of a producer, or NULL */
} batch;

/* It comes after the hops' writers, and moves their bytes whatever becomes of those. *copy starts as NULL,
 * and is to be released whatever the result. */
mqy_result batch_create_copy(batch *work, command **copy);
mqy_result batch_submit_copy(const batch *work, command *copy);

/* The move that writes zeros to a rect of one slice, which starts at that end. */
move move_of_zero_rect(move_end to, const footprint *bytes);

#endif
