/* This room's part of a context: its objects, by key and by address. All live ones are listed, for what
 * concerns every context. */
#ifndef MEMQUAY_OBJECTS_REGISTRY_H
#define MEMQUAY_OBJECTS_REGISTRY_H

#include "base/range_map.h"
#include "residency/space.h"

typedef struct registry {
    memory_space *space;
    struct registry *next;
    atomic_uint_least64_t next_serial;

    latch catalog_lock; /* guards the next three */
    range_map catalog, saves;
    uint64_t file_changes[64]; /* removals and saves, counted by their keys' last bits */

    latch pointers_lock;
    range_map pointers; /* the plain allocations, by address */
} registry;

/* Gives the space its registry, in zeroed memory. */
void registry_open(registry *self, memory_space *space);
/* After this, nothing finds the space. */
void registry_unlist(const registry *self);
/* The first for which the function returns true, or NULL. It may meet one whose last release has begun. */
memory_space *spaces_find(bool (*is_wanted)(memory_space *space, void *argument), void *argument);

#endif
