/* One root's extents in each place. Every function needs the root's lock, unless it says otherwise. */
#ifndef MEMQUAY_RESIDENCY_RESIDENCY_H
#define MEMQUAY_RESIDENCY_RESIDENCY_H

#include "residency/extent.h"
#include "residency/space.h"

typedef struct residency residency;

size_t residency_size(const memory_space *space);
/* The memory is zeroed, and of that size. */
residency *residency_init(void *memory, memory_space *space, latch *lock, uint64_t size);
/* For a root that nothing can reach any more, without its lock: frees its extents. */
void residency_clear(residency *self);
/* The lock that it was given, which leads to its root. This needs no lock. */
latch *residency_lock(const residency *self);

/* ---- Finding ---- */

/* The extent that is all of the root in that place, or NULL. */
memory_extent *residency_whole(const residency *self, place where);
/* The others follow by next. */
memory_extent *residency_first(const residency *self, place where);
/* The longest stretch from begin, up to end, that lies in a row in one extent. In a gap the extent is NULL.
 */
extent_run residency_find(const residency *self, place where, uint64_t begin, uint64_t end);

/* A walk through the extents of [at, end) in one place. One with several runs there comes once for each. */
typedef struct extent_walk {
    uint64_t at, end;
    memory_extent *extent;
} extent_walk;

bool residency_next(const residency *self, place where, extent_walk *walk);

/* ---- Arriving and leaving ---- */

/* Makes an extent of the block, unless it fails. runs says of which bytes, none of which has memory there;
 * NULL is all. It counts nowhere yet. */
mqy_result residency_add(residency *self, place where, pool_block *block, const range_map *runs,
                         memory_extent **added);
/* Counts it in a tier, which it is listed to leave if it may. */
void extent_enter(memory_extent *self, tier *into, bool may_leave);
/* Its extents stop counting, and keep their memory. */
void residency_withdraw(residency *self);
/* Comes before the removal of an extent that is idle. A page is unmapped, since another may take its place as
 * soon as the lock is free. */
mqy_result extent_vacate(memory_extent *self);
/* Takes it from its root. Its memory is in flux until extent_free. */
void extent_remove(memory_extent *self);

/* ---- Staying ---- */

/* For all of its extents, present and future. */
void residency_set_priority(residency *self, int32_t priority);
/* Tells the eviction policies that a stretch is being fetched from that place, where it may have no extent.
 */
void residency_note_fetch(const residency *self, place from, const extent_run *at);

/* It takes over the reference. NULL forgets the latest. */
void extent_set_write_back(memory_extent *self, command *copy, place to);
/* Whether any of its extents has one. */
bool residency_has_write_backs(const residency *self);

/* Each open use is a pin: see extent_is_pinned. */
void residency_pin(residency *self);
void residency_unpin(residency *self, const footprint *bytes);
/* This needs no lock, if the extent cannot go meanwhile. */
size_t residency_pins(const residency *self);
/* Takes a pinned one out of its tier's order, until a pin of its bytes has gone, or the last one. */
void extent_set_aside(memory_extent *self);

/* It never leaves from now on, and still counts in its tier. */
void extent_make_permanent(memory_extent *self);

/* The place of its own memory, if it is wrapped or host-allocated; else PLACE_ZERO. Adopted memory is its
 * home only until that is evicted. */
place residency_home(const residency *self);
/* NULL unless the host can use the home. That never changes, and so this needs no lock. */
char *residency_home_address(const residency *self);
void residency_set_home(residency *self, place where, char *address);

#endif
