/* Taking one extent out of its tier, a step at a time. No step waits. The write-back starts only once the
 * extent is idle, so it waits for nothing either, and the memory goes only once that has succeeded, and on a
 * disk been flushed. */
#ifndef MEMQUAY_EVICTION_DEPARTURE_H
#define MEMQUAY_EVICTION_DEPARTURE_H

#include "eviction/destination.h"

typedef enum departure_state {
    DEPARTURE_DONE,       /* the extent has been removed: free it once the root's lock has been let go */
    DEPARTURE_COPYING,    /* the next step follows a command of the eviction's own */
    DEPARTURE_IN_USE,     /* it follows other work */
    DEPARTURE_NEEDS_ROOM, /* it follows evictions from the tiers below */
    DEPARTURE_IMPOSSIBLE  /* for now */
} departure_state;

/* It is not pinned, and this needs its root's lock. *awaited is NULL, or gets a reference. */
departure_state departure_step(memory_extent *leaving, way_down *way, command **awaited);

#endif
