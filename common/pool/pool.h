/* A pool of device or host memory. A freed block is reused at once by the queue that is still using it, and
 * otherwise only after the commands that use it have completed. */
#ifndef MEMQUAY_POOL_POOL_H
#define MEMQUAY_POOL_POOL_H

#include "base/numa.h"
#include "base/watch.h"
#include "pool/native_image.h"
#include "pool/queue_caches.h"

#include <memquay/pool.h>

typedef struct pool pool;

/* Where a pool's slabs come from. */
typedef struct pool_source {
    mqy_result (*allocate)(const pool *self, uint64_t size, void **memory);
    void (*deallocate)(const pool *self, void *memory, uint64_t size);
    /* For memory from elsewhere. */
    void (*unimport)(const pool *self, void *memory);
} pool_source;

extern const pool_source device_memory;
extern const pool_source callers_memory;

struct pool {
    const pool_source *source;
    mqy_port *const *ports; /* the device, or those for which host memory is pinned */
    unsigned port_count;
    const numa_node *node;          /* that pinned memory prefers, or NULL */
    const mqy_allocator *allocator; /* these two are for callers_memory */
    mqy_device *device;
    /* Optional, for when the driver is out of memory: frees blocks of about that size if it can. It may wait.
     */
    bool (*evict)(void *owner, uint64_t size);
    void *owner;
    watch watch;

    latch lock; /* guards the rest; never held while the driver allocates or frees memory */
    mqy_pool_info counts;
    slabs idle;
    queue_cache *caches;
    pool_block *spare_images; /* idle, the newest first */
    size_t spare_image_count;
    pool_block *first_deferred, *last_deferred; /* freed, still in use, and in no cache */
    size_t deferred_count, deferred_image_count;
    pool_block *stranded; /* freed with an unlisted user, and so live until the pool's end */
    size_t in_transit;    /* blocks and slabs that a thread has taken out, to give back or to defer again */
    uint64_t returns;     /* counts the times that memory has become free */
};

/* When a request takes a block that is still in use, and so has a last_use. */
typedef enum block_reuse {
    REUSE_AT_ONCE,   /* if that use is on its queue */
    REUSE_WHEN_FULL, /* the same, but only if the driver has no more */
    REUSE_ANY        /* as the first, and then of any queue if the driver has no more */
} block_reuse;

typedef struct pool_request {
    uint64_t size; /* not zero */
    pool_block **block;
    const mqy_queue *queue; /* NULL: it takes only idle blocks */
    block_reuse reuse;
    bool never_waits;            /* for running commands: freed blocks may be waiting for them */
    const mqy_image_info *image; /* optional: it is for a native image */
} pool_request;

void pool_init(pool *self, const pool_source *source, mqy_port *const *ports, unsigned port_count,
               uint64_t max_cached_bytes);
/* Every block has been freed, and its users are complete. */
void pool_destroy(pool *self);

/* All or nothing. Requests that come together share slabs, and so need few calls to the driver. When
 * the device is full, it gives back unused slabs, waits for freed blocks, and evicts before it fails. */
mqy_result pool_allocate(pool *self, const pool_request *requests, size_t count);
/* A block for memory from elsewhere, so that it is released in the same way, behind its users. */
mqy_result pool_adopt(pool *self, mqy_location location, uint64_t size, release_action release,
                      pool_block **block);
/* Accepts NULL. */
void pool_free(pool_block *block);

/* Orders a command that uses the block behind its last owner's work. */
mqy_result pool_block_order(pool_block *block, command *user);
/* Keeps the block from being reused until a submitted command has completed. It neither fails nor waits. */
void pool_block_add_user(pool_block *block, command *user);

mqy_pool_info pool_describe(pool *self);
void pool_set_max_cached(pool *self, uint64_t bytes);
void pool_trim(pool *self, uint64_t keep_bytes);
/* Also waits for the blocks that other threads are looking at, or giving back. */
void pool_trim_thoroughly(pool *self, uint64_t keep_bytes);

#endif
