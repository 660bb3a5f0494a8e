/* Places, and the tiers among them: those that have memory, a limit, and an order in which objects leave. */
#ifndef MEMQUAY_MEMORY_TIERS_TIER_H
#define MEMQUAY_MEMORY_TIERS_TIER_H

#include "base/range_map.h"
#include "pool/pool.h"
#include "queue/queue.h"

/* Somewhere that bytes can be valid, from the bottom up. The devices follow in the context's order. */
typedef unsigned place;

enum {
    PLACE_ZERO,   /* has no memory: what is valid here reads as zeros */
    PLACE_SOURCE, /* the user's file, or a producer that has not been started */
    PLACE_DISK,   /* the cache folder */
    PLACE_HOST,   /* system memory; or a root's home on the host, which may be pinned */
    PLACE_PINNED,
    PLACE_FIRST_DEVICE,
    MOST_PLACES = PLACE_FIRST_DEVICE + MOST_DEVICES
};

#define NO_LIMIT UINT64_MAX

typedef struct root_buffer root_buffer;

typedef struct tier {
    struct memory_space *space;
    place place;
    pool *pool;
    uint64_t limit;
    atomic_uint_least64_t bytes;
    atomic_uint_least64_t reserved;             /* by calls that are about to allocate */
    atomic_bool turn_is_taken;                  /* see turns.h */
    atomic_uint_least64_t turns, overdue_below; /* counts of those that have ended */

    /* A use only stamps its root, so that it takes no lock. The order is put right when it is asked for. */
    latch lock;
    range_map by_age; /* the roots that can leave, each under a stamp that it has had */
} tier;

/* A root's part in a tier. */
typedef struct tenancy {
    tier *tier; /* NULL unless it counts there; the root's lock guards it */
    atomic_uint_least64_t last_used;
    bool is_set_aside;
    uint64_t listed_as; /* its stamp in by_age, or 0; the tier's lock guards it */
} tenancy;

/* These need the root's lock. */
/* Counts the root's block in that place. */
void tier_enter(tier *self, root_buffer *root, place where, bool may_leave);
/* Does nothing if it does not count. */
void tier_leave(root_buffer *root, place where);
/* Takes a root with an open claim out of the order, until the last has closed. */
void tier_set_aside(root_buffer *root, place where);
void tier_take_back(root_buffer *root);

/* By how much the tier would pass its limit with that much more. */
uint64_t tier_excess(const tier *self, uint64_t more);

/* A walk from the least recently used root on. It leaves out those that are used meanwhile. */
typedef struct tier_walk {
    tier *tier;
    uint64_t next, end;
    bool met_contested_root; /* another thread has locked it, or used it meanwhile */
} tier_walk;

tier_walk tier_walk_start(tier *self);
/* The next whose lock is free, locked; or NULL. */
root_buffer *tier_walk_next(tier_walk *walk);

#endif
