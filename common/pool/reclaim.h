/* Within the pools: how freed blocks become idle, and how idle memory goes back to the driver. */
#ifndef MEMQUAY_POOL_RECLAIM_H
#define MEMQUAY_POOL_RECLAIM_H

#include "pool/pool.h"

/* How far a pool may go past its limit, since slabs are seldom full. */
static inline uint64_t pool_slack(const pool *self)
{
    return max_u64(self->limit / 10, SLAB_GRANULE);
}

/* All that counts against its limit. */
static inline uint64_t pool_counted_bytes(const pool *self)
{
    assert_held(&self->lock);
    return self->counts.held_bytes + self->counts.file_bytes + self->counted_bytes + self->promised_bytes;
}

/* By how much it would pass the slack too, if it held that much more. */
static inline uint64_t pool_excess(const pool *self, uint64_t more)
{
    uint64_t held = pool_counted_bytes(self) + more;
    held -= min_u64(held, pool_slack(self));
    return held - min_u64(held, self->limit);
}

static inline uint64_t pool_cached_bytes(const pool *self)
{
    assert_held(&self->lock);
    return self->counts.held_bytes - self->counts.live_bytes;
}

static inline bool pool_has_busy_blocks(const pool *self)
{
    assert_held(&self->lock);
    return self->caches || self->deferred_count > 0;
}

/* Whether reclaim_some has anything to do. */
bool reclaim_is_due(const pool *self);

/* Makes the block idle if its users are complete, else defers it. Returns whether it is idle. */
bool reclaim_or_defer(pool *self, pool_block *block);
/* pool_free, but for what follows a call. Returns whether that is due. */
bool pool_take_back(pool_block *block);
/* What follows a call: a short look at the deferred blocks, and whatever the maximum demands. */
void reclaim_some(pool *self);
/* Polls the caches, and the first few deferred blocks. */
void reclaim_freed(pool *self);
/* The same, but it gives nothing back to the driver. */
void reclaim_within_slabs(pool *self);
/* Polls all freed blocks. */
void reclaim_all_freed(pool *self);
/* Gives back idle memory, until no more than keep_bytes are cached, and the limit allows that much more. */
void reclaim_release(pool *self, uint64_t keep_bytes, uint64_t more);

/* For the pool's watch. */
bool reclaim_visit(void *owner);

#endif
