/* A pool of device or host memory. A freed block is reused only after the commands that use it have
 * completed. */
#ifndef MEMQUAY_POOL_POOL_H
#define MEMQUAY_POOL_POOL_H

#include "base/latch.h"
#include "pool/slabs.h"

typedef struct pool pool;

/* Where a pool's slabs come from. */
typedef struct pool_source {
    mqy_result (*allocate)(const pool *self, uint64_t size, void **memory);
    void (*deallocate)(const pool *self, void *memory, uint64_t size);
    void (*unimport)(const pool *self, void *memory);
} pool_source;

extern const pool_source device_memory;

struct pool {
    const pool_source *source;
    mqy_port *const *ports; /* the device, or those for which host memory is pinned */
    unsigned port_count;
    uint64_t most_unused_bytes;
    latch lock; /* guards the rest; never held across a call to the driver */
    slabs slabs;
    pool_block *first_deferred, *last_deferred;
    size_t deferred_count;
    size_t in_transit; /* blocks and slabs that a thread has taken out, to give back or to defer again */
    uint64_t returns;  /* counts the times that memory has become free */
};

typedef struct pool_request {
    uint64_t size; /* not zero */
    pool_block **block;
} pool_request;

void pool_init(pool *self, const pool_source *source, mqy_port *const *ports, unsigned port_count,
               uint64_t most_unused_bytes);
/* Every block has been freed, and its users are complete. */
void pool_destroy(pool *self);

/* All or nothing. Requests that come together share slabs, and so need few calls to the driver. When
 * the device is full, it gives back unused slabs and waits for deferred blocks before it fails. */
mqy_result pool_allocate(pool *self, const pool_request *requests, size_t count);
/* A block for memory from elsewhere, so that it is released in the same way, behind its users. */
mqy_result pool_adopt(pool *self, mqy_location location, uint64_t size, release_action release,
                      pool_block **block);
/* Accepts NULL. */
void pool_free(pool_block *block);

#endif
