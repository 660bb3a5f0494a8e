/* The extents that may leave one tier, in the policy's order. */
#ifndef MEMQUAY_EVICTION_CANDIDATES_H
#define MEMQUAY_EVICTION_CANDIDATES_H

#include "eviction/ranking.h"
#include "migration/root.h"

typedef struct candidates {
    tier_observer observer;
    latch lock; /* guards the order, and the tenants of the tier's blocks */
    ranking order;
} candidates;

void candidates_init(candidates *self, tier *of);

/* The next whose root's lock is free, with that lock; or NULL. It passes over those that a round has seen.
 * If one is locked, the walk ends with that one's priority. */
memory_extent *candidates_next(tier *of, ranking_walk *walk, uint64_t round);
/* Whether a walk that has ended has missed any, since other threads have locked, used or moved them. */
bool candidates_has_unseen(tier *of, uint64_t round);

/* What evicting a candidate with its neighbours would do for a request. */
typedef struct condemnation {
    uint64_t evicted; /* 0 if something that must stay is in the way */
    uint64_t gained;  /* 0 unless they have been condemned */
} condemnation;

/* Condemns those whose leaving would make room for a block of that size beside the extent, or free all of its
 * slab. A choosy call leaves them if they are several times what that gains, or one has a higher priority. It
 * needs the lock of the extent's root. */
condemnation candidates_condemn_around(memory_extent *seed, uint64_t size, bool is_choosy, uint64_t round);

#endif
