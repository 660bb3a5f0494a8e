/* A tier is a place with memory: a pool, and an account of the extents in it.
 *
 * Its limit is kept twice. The extents' sizes stay within it, which decides who leaves. And all that the pool
 * holds stays within a little more: see pool_slack. */
#ifndef MEMQUAY_RESIDENCY_TIER_H
#define MEMQUAY_RESIDENCY_TIER_H

#include "coherence/place.h"
#include "pool/pool.h"
#include "residency/use_record.h"

typedef struct memory_extent memory_extent;

/* The one way from this room to a later one: it tells the evictor which extents may leave. */
typedef struct tier_observer {
    /* history is NULL unless the extent has just arrived. One that is listed gets the new priority. */
    void (*list)(struct tier_observer *self, memory_extent *candidate, int32_t priority,
                 const use_history *history);
    use_history (*unlist)(struct tier_observer *self, memory_extent *candidate);
    /* Bytes that were evicted from the tier are being fetched from a lower one. */
    void (*note_miss)(struct tier_observer *self, uint64_t size, use_history history);
} tier_observer;

typedef struct tier {
    place place;
    pool *pool;
    tier_observer *observer;
    /* Where default limits hold, the two host tiers also share one. NULL for a device. */
    const struct tier *sibling;
    uint64_t shared_limit;

    use_clock clock;
    atomic_uint_least64_t bytes;
    atomic_uint_least64_t reserved; /* for extents that are about to be made */
    /* Memory is in flux while a thread has it that is neither an extent's nor free, or holds extents in place
     * for a moment. That ends by itself. */
    atomic_uint in_flux;
    atomic_uint_least64_t ended_fluxes;
} tier;

static inline uint64_t tier_limit(const tier *self)
{
    uint64_t own = self->pool->limit;
    if (!self->sibling || self->pool->limit_is_set)
        return own;
    return min_u64(own, self->shared_limit - min_u64(self->shared_limit, self->sibling->bytes));
}

/* By how much its extents would pass the limit with that much more. */
static inline uint64_t tier_excess(const tier *self, uint64_t more)
{
    uint64_t wanted = self->reserved + more;
    wanted += self->bytes;
    return wanted - min_u64(wanted, tier_limit(self));
}

static inline bool tier_is_over_limit(const tier *self)
{
    return self->bytes > tier_limit(self);
}

/* In either way. It takes no lock. */
static inline bool tier_may_be_over_limit(const tier *self)
{
    return tier_is_over_limit(self) || self->pool->may_be_past_limit;
}

/* Whether calls are in its line, so that others must not take its memory. */
static inline bool tier_has_waiters(const tier *self)
{
    return self->pool->waiters > 0;
}

static inline void tier_begin_flux(tier *self)
{
    self->in_flux++;
}

static inline void tier_end_flux(tier *self)
{
    self->ended_fluxes++;
    self->in_flux--;
}

#endif
