/* Taking one root out of one tier, a step at a time. No step waits. The copy down starts only once the root's
 * memory there is idle, so it waits for nothing either, and the memory goes only once that has succeeded,
 * and on a disk been flushed. */
#ifndef MEMQUAY_MEMORY_TIERS_EVICTION_H
#define MEMQUAY_MEMORY_TIERS_EVICTION_H

#include "memory/buffer.h"

typedef enum eviction_outcome {
    EVICTION_DONE,
    EVICTION_UNDER_WAY,  /* the next step follows a command, if there is one; else the tiers below */
    EVICTION_IMPOSSIBLE, /* for now */
} eviction_outcome;

/* What the steps of one call know of the places below. Each mask has a bit for each of them. */
typedef struct way_down {
    bool is_urgent;                      /* any limit may be exceeded */
    uint64_t full;                       /* no room can be made there */
    uint64_t failed;                     /* a copy or an allocation has failed there */
    failure *cause;                      /* the first such copy's */
    uint64_t demand[PLACE_FIRST_DEVICE]; /* the steps add the room that they are waiting for */
    /* Linked by next. Freeing may call the caller's allocator, so it waits until the locks are let go. */
    pool_block *vacated;
} way_down;

/* Needs the eviction lock, and the root's. The root has no open claim. *awaited is NULL, or gets a reference.
 */
eviction_outcome eviction_step(root_buffer *root, place from, way_down *way, command **awaited);

#endif
