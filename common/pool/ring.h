/* A ring of device memory, with pinned memory beside it. Space is taken at one end, and comes back at the
 * other, as the commands that use it complete. */
#ifndef MEMQUAY_POOL_RING_H
#define MEMQUAY_POOL_RING_H

#include "pool/pool.h"

typedef struct ring_span {
    struct ring *ring; /* held until the span is closed */
    uint64_t offset, size;
    command *user; /* once it is closed; it may be NULL */
    atomic_bool is_closed;
    struct ring_span *next;
} ring_span;

typedef struct ring {
    object object; /* its memory outlives it for as long as its spans' users need that */
    object *owner; /* the context */
    uint64_t size;
    pool_block *on_device, *on_host;
    ring_span *oldest, *newest, *spares; /* the lock of whoever takes spans guards these */
} ring;

/* It takes over the blocks, unless it fails. */
mqy_result ring_create(object *owner, pool_block *on_device, pool_block *on_host, uint64_t size,
                       ring **created);

/* Whether there is room, and where. If not, *awaited is the submitted command that is next to make some, or
 * NULL where waiting might never end. It asks the driver nothing. */
bool ring_find_room(ring *self, uint64_t size, uint64_t *offset, command **awaited);
/* The offset was just found. NULL without host memory. */
ring_span *ring_take(ring *self, uint64_t offset, uint64_t size);
/* Needs no lock. */
void ring_close(ring_span *span, command *user);

#endif
