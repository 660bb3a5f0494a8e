/* A round of eviction chooses victims in one tier, and takes each a step further. It also makes the room that
 * they need in the tiers below. It waits for nothing, and is called under no root's lock. */
#ifndef MEMQUAY_EVICTION_ROUND_H
#define MEMQUAY_EVICTION_ROUND_H

#include "eviction/blockers.h"
#include "eviction/destination.h"

/* What the room is for. Zeroed, it is no command or prefetch. */
typedef struct room_asker {
    const mqy_queue *queue;
    bool is_use; /* and not a prefetch */
} room_asker;

/* One call's rounds. */
typedef struct eviction {
    memory_space *space;
    tier *tier;
    bool has_patience; /* else all unfinished work counts as stalled */
    room_asker asker;
    way_down way;
    bool has_kept_any; /* a dismissed extent has had to stay */
    /* The latest round's. */
    uint64_t round;
    blockers found;
    bool has_progressed;
} eviction;

/* Comes before each round. It forgets what the last one has found. */
void eviction_begin_round(eviction *self);
void eviction_end(eviction *self);

/* Towards keeping the sizes of the tier's extents, and what is reserved, within its limit. */
void evict_to_limit(eviction *self);
/* For a pool that cannot grow: towards that many bytes for blocks of which the first has that size. */
void evict_for_blocks(eviction *self, uint64_t bytes, uint64_t size);
/* Towards giving that many bytes back to the driver. */
void evict_whole_slabs(eviction *self, uint64_t bytes);
/* Towards keeping the limit in both ways. Returns whether the tier is above it, and so there has been a
 * round. */
bool evict_excess(eviction *self);
/* Towards taking the extents in a range out of the tier that this dismissal, or an earlier one, has marked.
 * It shortens the range by what is done, and returns whether any are left. */
bool evict_dismissed(eviction *self, root_buffer *root, uint64_t dismissal, footprint *rest);

#endif
