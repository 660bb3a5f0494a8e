/* A queue cache has the freed blocks that one queue is still using, and so may have again at once. It has
 * no lock of its own. */
#ifndef MEMQUAY_POOL_QUEUE_CACHES_H
#define MEMQUAY_POOL_QUEUE_CACHES_H

#include "pool/slabs.h"

typedef struct queue_cache {
    command *oldest, *newest; /* the blocks' last uses lie between these; each holds a reference */
    slabs blocks;
    struct queue_cache *next;
} queue_cache;

/* The queue's cache, or NULL. */
queue_cache *caches_find(queue_cache **caches, const mqy_queue *queue);
/* The block has a last use. Returns false without host memory. */
bool caches_give(queue_cache **caches, pool_block *block);
/* From whichever cache has one, or NULL. Only with also_held, from those whose queue is held. */
pool_block *caches_take_any(queue_cache *caches, uint64_t size, bool also_held);

/* What to poll, without the lock, before a sweep. It lists up to capacity after the first skipped, each with
 * a reference, and returns how many. */
size_t caches_list_newest(const queue_cache *caches, size_t skipped, command **list, size_t capacity);
/* Moves the blocks that have become idle, and drops empty caches. Returns how many it has moved. */
uint64_t caches_sweep(queue_cache **caches, slabs *idle);

#endif
