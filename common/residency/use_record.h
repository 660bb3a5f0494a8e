/* What the eviction policy knows of an extent. A use only stamps it, and so takes no shared lock. */
#ifndef MEMQUAY_RESIDENCY_USE_RECORD_H
#define MEMQUAY_RESIDENCY_USE_RECORD_H

#include "base/ordered_set.h"

#include <stdatomic.h>

/* A tier has two measures of time. Stamps put uses in order. Arrivals say how hard memory has been pressed.
 */
typedef struct use_clock {
    atomic_uint_least64_t stamp;    /* the latest that has been given out */
    atomic_uint_least64_t arrivals; /* the bytes that have ever entered the tier */
} use_clock;

/* What is kept of an extent that has been evicted, for when its bytes come back. 0 is nothing. */
typedef uint64_t use_history;

/* Zeroed, it has no uses. */
typedef struct use_record {
    /* Written under the lock of the extent's root, and read under the policy's. */
    atomic_uint_least64_t stamp, arrivals;       /* when it was last stamped */
    atomic_uint_least64_t first_use, latest_use; /* in arrivals; 0 before the first */
    atomic_bool is_promised;                     /* it has been prefetched, and not used since */
    atomic_bool is_dirty;                        /* it has been written in this tier */

    /* Set before it is listed. */
    bool may_lag; /* a shared record may have uses of it */
    uint64_t size;

    /* The policy's. */
    ordered_node node; /* under its priority, and a stamp that it has had */
    uint8_t group;
    bool is_hot, has_come_back, was_chosen;
    uint32_t period; /* in stamps, if it keeps coming back; else 0 */
} use_record;

#define LOAD_RELAXED(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE_RELAXED(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/* In these three, count says how many neighbouring extents the record stands for. */

/* The latest use goes on, or something that is no use has looked at the extent. */
static inline void use_record_refresh(use_record *self, use_clock *clock, uint64_t count)
{
    uint64_t stamp = LOAD_RELAXED(self->stamp);
    if (stamp > 0 && stamp + count - 1 == LOAD_RELAXED(clock->stamp))
        return;
    STORE_RELAXED(self->arrivals, LOAD_RELAXED(clock->arrivals));
    STORE_RELAXED(self->stamp, atomic_fetch_add_explicit(&clock->stamp, count, memory_order_relaxed) + 1);
}

static inline void use_record_note_use(use_record *self, use_clock *clock, uint64_t count, bool writes)
{
    use_record_refresh(self, clock, count);
    uint64_t now = LOAD_RELAXED(self->arrivals);
    if (LOAD_RELAXED(self->first_use) == 0)
        STORE_RELAXED(self->first_use, now);
    STORE_RELAXED(self->latest_use, now);
    STORE_RELAXED(self->is_promised, false);
    if (writes)
        STORE_RELAXED(self->is_dirty, true);
}

/* For a prefetch. */
static inline void use_record_note_promise(use_record *self, use_clock *clock, uint64_t count)
{
    use_record_refresh(self, clock, count);
    STORE_RELAXED(self->is_promised, true);
}

/* Hands what a record of several extents has noted to the one at that index. It may be done again. */
static inline void use_record_take_share(use_record *self, const use_record *shared, uint64_t index)
{
    uint64_t first = LOAD_RELAXED(shared->first_use);
    if (first > 0 && first - 1 < LOAD_RELAXED(self->first_use) - 1)
        STORE_RELAXED(self->first_use, first);
    STORE_RELAXED(self->latest_use,
                  max_u64(LOAD_RELAXED(self->latest_use), LOAD_RELAXED(shared->latest_use)));
    if (LOAD_RELAXED(shared->is_dirty))
        STORE_RELAXED(self->is_dirty, true);
    uint64_t stamp = LOAD_RELAXED(shared->stamp) + index;
    if (stamp <= LOAD_RELAXED(self->stamp))
        return;
    if (first > 0 || LOAD_RELAXED(shared->is_promised))
        STORE_RELAXED(self->is_promised, LOAD_RELAXED(shared->is_promised));
    STORE_RELAXED(self->arrivals, LOAD_RELAXED(shared->arrivals));
    STORE_RELAXED(self->stamp, stamp);
}

#endif
