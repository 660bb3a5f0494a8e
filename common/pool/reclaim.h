/* Within the pools: how freed blocks become idle, and how idle memory goes back to the driver. */
#ifndef MEMQUAY_POOL_RECLAIM_H
#define MEMQUAY_POOL_RECLAIM_H

#include "pool/pool.h"

/* These three need the lock. */

static inline uint64_t pool_cached_bytes(const pool *self)
{
    return self->counts.held_bytes - self->counts.live_bytes;
}

static inline bool pool_has_busy_blocks(const pool *self)
{
    return self->caches || self->deferred_count > 0;
}

/* Whether reclaim_some has anything to do. */
bool reclaim_is_due(const pool *self);

/* Makes the block idle if its users are complete, else defers it. Returns whether it is idle. */
bool reclaim_or_defer(pool *self, pool_block *block);
/* What follows a call: a short look at the deferred blocks, and whatever the maximum demands. */
void reclaim_some(pool *self);
/* Polls the caches, and the first few deferred blocks. */
void reclaim_freed(pool *self);
/* Polls all freed blocks. Returns whether any of them waits only for the device. */
bool reclaim_all_freed(pool *self);
/* Gives back idle memory, until no more than that is cached. */
void reclaim_release(pool *self, uint64_t keep_bytes);

/* For the pool's watch. */
bool reclaim_visit(void *owner);

#endif
