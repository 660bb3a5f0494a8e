/* Making room in a tier: which roots leave, and how long a call waits for them. The caller may hold the locks
 * of its operands, which keeps them where they are. */
#ifndef MEMQUAY_MEMORY_TIERS_ROOM_H
#define MEMQUAY_MEMORY_TIERS_ROOM_H

#include "memory/space.h"

/* Reserves the bytes, and evicts until they fit or nothing more can go. If a failure to evict has kept them
 * from fitting, it returns that; they are reserved all the same. */
mqy_result room_reserve(tier *self, uint64_t size);

/* Once they count in the tier, or are not wanted. */
static inline void room_unreserve(tier *self, uint64_t size)
{
    self->reserved -= size;
}

/* For a tier that is above its limit: evicts what it can without waiting. */
void room_regain(tier *self);

/* The hook of a tier's pool, and the visit of the context's watch. */
bool room_evict_for_pool(void *owner, uint64_t size);
bool room_visit(void *owner);

#endif
