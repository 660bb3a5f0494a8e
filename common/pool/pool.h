/* A pool of device or host memory. A freed block is reused at once by the queue that is still using it, and
 * otherwise only after the commands that use it have completed. */
#ifndef MEMQUAY_POOL_POOL_H
#define MEMQUAY_POOL_POOL_H

#include "base/numa.h"
#include "base/watch.h"
#include "pool/native_image.h"
#include "pool/queue_caches.h"

#include <memquay/pool.h>

#define NO_LIMIT UINT64_MAX

typedef struct pool pool;

/* Where a pool's slabs come from. */
typedef struct pool_source {
    mqy_result (*allocate)(pool *self, uint64_t size, void **memory);
    void (*deallocate)(pool *self, void *memory, uint64_t size);
    /* For memory from elsewhere. */
    void (*unimport)(const pool *self, void *memory);
    bool is_hosts;
} pool_source;

extern const pool_source device_memory;
extern const pool_source callers_memory;

struct pool {
    const pool_source *source;
    mqy_port *const *ports; /* the device, or those for which host memory is pinned */
    unsigned port_count;
    atomic_uint_least64_t limit;
    atomic_bool limit_is_set;       /* by the user, and not by default */
    const numa_node *node;          /* that pinned memory prefers, or NULL */
    const mqy_allocator *allocator; /* these two are for callers_memory */
    mqy_device *device;
    struct file_pages *file_pages; /* for host memory: the context's */
    /* Calls that are waiting for its memory. While there are any, it keeps idle memory beyond its limit. */
    atomic_uint waiters;
    atomic_bool may_be_past_limit;         /* until pool_overdraft finds that it is not */
    atomic_uint_least64_t unchecked_bytes; /* of host memory, since its last look at the machine's */
    atomic_uint calls_in_allocator;        /* the caller's, which may be waiting for anything */
    watch watch;

    latch lock; /* guards the rest; never held while the driver allocates or frees memory */
    mqy_pool_info counts;
    uint64_t counted_bytes;  /* of blocks from elsewhere that count against the limit */
    uint64_t promised_bytes; /* of slabs that the driver is being asked for */
    slabs idle, idle_pages;
    queue_cache *caches;
    pool_block *spare_images; /* idle, the newest first */
    size_t spare_image_count;
    pool_block *first_deferred, *last_deferred; /* freed, still in use, and in no cache */
    size_t deferred_count, urgent_count;        /* the second are among the first */
    pool_block *stranded; /* freed with an unlisted user, and so live until the pool's end */
    size_t in_transit;    /* blocks and slabs that a thread has taken out, to give back or to defer again */
    uint64_t returns;     /* counts the times that memory has become free */
};

/* When a request takes a block that is still in use, and so has a last_use. */
typedef enum block_reuse {
    REUSE_AT_ONCE,   /* if that use is on its queue */
    REUSE_WHEN_FULL, /* the same, but only if the pool cannot grow */
    REUSE_ANY,       /* as the first, and if it cannot grow, of any queue that is not held */
    REUSE_EVEN_HELD
} block_reuse;

typedef struct pool_request {
    uint64_t size; /* not zero */
    pool_block **block;
    const mqy_queue *queue; /* NULL: it takes only idle blocks */
    block_reuse reuse;
    bool may_pass_limit;
    bool is_page;                /* of exactly that size, and idle */
    const mqy_image_info *image; /* optional: it is for a native image */
} pool_request;

typedef struct pool_limits {
    uint64_t max_cached, limit;
    bool limit_is_set;
} pool_limits;

void pool_init(pool *self, const pool_source *source, mqy_port *const *ports, unsigned port_count,
               pool_limits limits);
/* Every block has been freed, and its users are complete. */
void pool_destroy(pool *self);

/* Serves, in order, those requests that have no block yet, and never waits for a command. Requests that come
 * together share slabs, and so need few calls to the driver. At the first that would take the pool too far
 * past its limit, it stops with MQY_NOT_READY, and no words. */
mqy_result pool_allocate(pool *self, const pool_request *requests, size_t count);
/* Serves a request only if that needs no call to the driver. */
bool pool_take_cached(pool *self, const pool_request *request);
/* Scratch memory for a command that is running, until it completes. It is had only if the pool can spare it:
 * within the limit and the maximum, so that nothing is evicted for its sake. Nor does anything go back to the
 * driver, which may wait for work that waits for the command. */
bool pool_lend(pool *self, uint64_t size, command *user, mqy_location *memory);
/* The most that it could lend. */
uint64_t pool_spare_bytes(pool *self);
/* How much would have to go back to the driver before the limit allowed a slab for it. */
uint64_t pool_deficit(pool *self, const pool_request *request);
/* A block for memory from elsewhere, so that it is released in the same way, behind its users. */
mqy_result pool_adopt(pool *self, mqy_location location, uint64_t size, release_action release,
                      pool_block **block);
/* Makes such a block count against the limit, until it has gone. */
void pool_count_adopted(pool_block *block);
/* Accepts NULL. */
void pool_free(pool_block *block);

/* Orders a command that uses the block behind its last owner's work. */
mqy_result pool_block_order(pool_block *block, command *user);
/* Keeps the block from being reused until a submitted command has completed. It neither fails nor waits. */
void pool_block_add_user(pool_block *block, command *user);

/* One of the block's users that is unfinished after polling, or NULL. */
command *pool_block_unfinished_user(const pool_block *block);

enum {
    MOST_LISTED_QUEUES = 32
};

/* What freed memory is waiting for. */
typedef struct pool_prospects {
    command *users[MOST_LISTED_QUEUES]; /* each queue's earliest, with a reference */
    size_t user_count;
    bool is_in_transit; /* another thread is looking at some, or giving it back */
} pool_prospects;

void pool_find_prospects(pool *self, pool_prospects *found);
/* Of freed blocks that are still in use. */
uint64_t pool_busy_bytes(pool *self);
/* Of idle blocks. After a failed request, these are the gaps in slabs that cannot go back. */
uint64_t pool_idle_bytes(pool *self);
/* How far it will be past its limit, once its busy blocks have gone back. */
uint64_t pool_overdraft(pool *self);
/* It grows whenever memory becomes free. */
uint64_t pool_returns(pool *self);

mqy_pool_info pool_describe(pool *self);
/* Follows a wait: gives back what the limit does not allow. */
void pool_keep_to_limit(pool *self);
void pool_set_limit(pool *self, pool_limits limits);
void pool_set_max_cached(pool *self, uint64_t bytes);
void pool_trim(pool *self, uint64_t keep_bytes);
/* Also waits for the blocks that other threads are looking at, or giving back. */
void pool_trim_thoroughly(pool *self, uint64_t keep_bytes);

#endif
