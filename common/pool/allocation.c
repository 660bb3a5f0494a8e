/* Finding a block: in a cache, from the driver, or by making room. */
#include "base/log.h"
#include "pool/reclaim.h"

/* Drivers hand out device memory in pages of this size. */
#define SLAB_GRANULE (2 * MIB)
/* How long a full pool waits for commands that may in turn be waiting for the caller. */
#define PATIENCE_NS UINT64_C(100000000)

/* One request, as it is being served. */
typedef struct search {
    const pool_request *request;
    uint64_t size;
    uint64_t returns; /* the pool's count at the last look */
    bool reclaim_is_due;
} search;

/* With the lock held. */
static pool_block *hand_out(pool *self, search *wanted, pool_block *block)
{
    if (!block)
        return NULL;
    block->pool = self;
    self->counts.live_bytes += block->size;
    self->counts.peak_live_bytes = max_u64(self->counts.peak_live_bytes, self->counts.live_bytes);
    wanted->reclaim_is_due = reclaim_is_due(self);
    *wanted->request->block = block;
    return block;
}

static pool_block *take_spare_image(pool *self, const mqy_image_info *info)
{
    for (pool_block **link = &self->spare_images; *link; link = &(*link)->next) {
        pool_block *block = *link;
        if (memcmp(&((const native_image *)block->location.memory)->info, info, sizeof *info) == 0) {
            *link = block->next;
            self->spare_image_count--;
            return block;
        }
    }
    return NULL;
}

/* Gaps between live blocks cannot be given back, so a pool that they have made too large packs tighter. */
static pool_block *take_from(const pool *self, slabs *set, uint64_t size)
{
    const mqy_pool_info *counts = &self->counts;
    bool is_too_large =
        counts->held_bytes - min_u64(counts->held_bytes, counts->peak_live_bytes) > counts->max_cached_bytes;
    return is_too_large ? slabs_take_from_oldest(set, size) : slabs_take(set, size);
}

static pool_block *take_from_own_queue(pool *self, const search *wanted)
{
    const pool_request *request = wanted->request;
    queue_cache *own = request->queue && !request->image ? caches_find(&self->caches, request->queue) : NULL;
    return own ? take_from(self, &own->blocks, wanted->size) : NULL;
}

static bool take_cached(pool *self, search *wanted)
{
    const pool_request *request = wanted->request;
    latch_lock(&self->lock);
    wanted->returns = self->returns;
    pool_block *block = request->reuse == REUSE_WHEN_FULL ? NULL : take_from_own_queue(self, wanted);
    if (!block)
        block = request->image ? take_spare_image(self, request->image)
                               : take_from(self, &self->idle, wanted->size);
    hand_out(self, wanted, block);
    latch_unlock(&self->lock);
    return block != NULL;
}

/* The caller's allocator is promised large requests. */
static bool keeps_slabs_whole(const pool *self)
{
    return self->source == &device_memory && (self->ports[0]->flags & MQY_PORT_WHOLE_ALLOCATIONS);
}

static mqy_result create_block(pool *self, const mqy_image_info *image, uint64_t size, pool_block **block)
{
    *block = slabs_wrap(NULL, size);
    if (!*block)
        return FAIL_NO_MEMORY("a block");
    (*block)->is_image = image != NULL;
    (*block)->stays_whole = keeps_slabs_whole(self);
    native_image *native = NULL;
    mqy_result result = image ? native_image_create(self->ports[0], image, NULL, &native)
                              : self->source->allocate(self, size, &(*block)->location.memory);
    if (result != MQY_OK)
        free(*block);
    else if (image)
        (*block)->location.memory = native;
    return result;
}

static mqy_result take_new(pool *self, search *wanted, uint64_t size)
{
    /* Giving back first keeps the pool within its maximum throughout. */
    uint64_t most = pool_describe(self).max_cached_bytes;
    reclaim_release(self, most - min_u64(most, size - wanted->size));
    pool_block *block;
    TRY(create_block(self, wanted->request->image, size, &block));
    log_line(MQY_LOG_DEBUG, "pool: a new %s of %" PRIu64 " bytes", block->is_image ? "image" : "slab", size);
    latch_lock(&self->lock);
    block->slab_number = self->counts.driver_allocations++;
    self->counts.held_bytes += size;
    self->counts.peak_held_bytes = max_u64(self->counts.peak_held_bytes, self->counts.held_bytes);
    slabs_shorten(&self->idle, block, wanted->size);
    hand_out(self, wanted, block);
    latch_unlock(&self->lock);
    return MQY_OK;
}

/* A held queue may be waiting for the caller, so its blocks come last. */
static pool_block *take_busy(pool *self, const search *wanted, bool is_impatient)
{
    pool_block *block = take_from_own_queue(self, wanted);
    if (block || wanted->request->reuse != REUSE_ANY)
        return block;
    return caches_take_any(self->caches, wanted->size, is_impatient);
}

/* Returns whether the request is served now, or another try may succeed. */
static bool make_room(pool *self, search *wanted)
{
    backoff wait = {0};
    for (bool is_impatient = false;; is_impatient = backoff_pause(&wait) > PATIENCE_NS) {
        bool is_safe_to_wait = reclaim_all_freed(self);
        reclaim_release(self, 0);
        latch_lock(&self->lock);
        bool may_succeed =
            self->returns != wanted->returns || hand_out(self, wanted, take_busy(self, wanted, is_impatient));
        bool more_to_come = self->in_transit > 0 || pool_has_busy_blocks(self);
        latch_unlock(&self->lock);
        if (may_succeed || !more_to_come || wanted->request->never_waits ||
            (is_impatient && !is_safe_to_wait))
            return may_succeed;
    }
}

static bool evict_for(pool *self, const search *wanted)
{
    return self->evict && !wanted->request->never_waits && self->evict(self->owner, wanted->size);
}

static bool has_got_memory_back(pool *self, const search *wanted)
{
    latch_lock(&self->lock);
    bool has = self->returns != wanted->returns;
    latch_unlock(&self->lock);
    return has;
}

/* Room for the first request, and for as many of those after it as fit whole. */
static uint64_t slab_size_for(const pool *self, const pool_request *requests, size_t count)
{
    uint64_t total = round_up(requests[0].size, BLOCK_ALIGNMENT);
    if (requests->image || keeps_slabs_whole(self))
        return total;
    for (size_t i = 1; i < count && !requests[i].image && total + requests[i].size <= LARGEST_SHARED_SLAB;
         i++)
        total += round_up(requests[i].size, BLOCK_ALIGNMENT);
    return round_up(total, SLAB_GRANULE);
}

/* count says how many requests follow it in their array, itself included. */
static mqy_result serve(pool *self, search *wanted, size_t count)
{
    *wanted->request->block = NULL;
    if (take_cached(self, wanted))
        return MQY_OK;
    reclaim_freed(self);
    while (!*wanted->request->block && !take_cached(self, wanted)) {
        mqy_result result = take_new(self, wanted, slab_size_for(self, wanted->request, count));
        if (result != MQY_ERROR_OUT_OF_MEMORY)
            return result;
        if (count > 1) {
            count = 1;
            continue;
        }
        failure *cause = failure_capture(result); /* freeing may set another error */
        /* Where this thread finds nothing to evict, another may just have done so. */
        result = make_room(self, wanted) || evict_for(self, wanted) || has_got_memory_back(self, wanted)
                     ? MQY_OK
                     : failure_raise(cause);
        failure_release(cause);
        TRY(result);
    }
    return MQY_OK;
}

static void take_back(pool *self, const pool_request *requests, size_t count, mqy_result result)
{
    failure *cause = failure_capture(result);
    for (size_t i = 0; i < count; i++) {
        pool_free(*requests[i].block);
        *requests[i].block = NULL;
    }
    pool_trim(self, 0);
    failure_raise_and_release(cause);
}

mqy_result pool_allocate(pool *self, const pool_request *requests, size_t count)
{
    search wanted = {0};
    for (size_t served = 0; served < count; served++) {
        wanted = (search){&requests[served], round_up(requests[served].size, BLOCK_ALIGNMENT), 0, false};
        mqy_result result = serve(self, &wanted, count - served);
        if (result != MQY_OK) {
            take_back(self, requests, served, result);
            return result;
        }
    }
    if (wanted.reclaim_is_due)
        reclaim_some(self);
    return MQY_OK;
}
