#include "pool/reclaim.h"

#include "pool/pages.h"

enum {
    BUSY_BLOCKS_PER_LOOK = 4, /* so that a stalled queue's blocks do not slow every later call */
    CACHES_PER_LOOK = 64,
    MOST_SPARE_IMAGES = 64 /* keeps the search for one short */
};

/* Bounded, since the other thread may be in a caller's allocator, and need a lock that this one holds. */
#define TRANSIT_PATIENCE_NS UINT64_C(1000000000)

static _Thread_local unsigned own_transits;

static void begin_transit(pool *self)
{
    assert_held(&self->lock);
    self->in_transit++;
    own_transits++;
}

static void end_transit(pool *self, bool became_free)
{
    own_transits--;
    latch_lock(&self->lock);
    self->in_transit--;
    self->returns += became_free;
    latch_unlock(&self->lock);
}

/* ---- Back to the driver ---- */

static pool_block *take_oldest_image(pool *self)
{
    pool_block **link = &self->spare_images;
    while ((*link)->next)
        link = &(*link)->next;
    pool_block *oldest = *link;
    *link = NULL;
    self->spare_image_count--;
    return oldest;
}

/* A waiter may be about to use what has just been evicted for it. */
static bool is_past_limit(const pool *self, uint64_t more)
{
    return (more > 0 || self->waiters == 0) && pool_excess(self, more) > 0;
}

/* Images go first, since each suits only its own description. Pages go without a wait for the device. */
static pool_block *take_unused(pool *self)
{
    if (self->spare_images)
        return take_oldest_image(self);
    return slabs_take_unused(self->idle_pages.bytes > 0 ? &self->idle_pages : &self->idle);
}

static pool_block *take_excess(pool *self, uint64_t keep_bytes, uint64_t more)
{
    pool_block *block = NULL;
    latch_lock(&self->lock);
    if (pool_cached_bytes(self) > keep_bytes || self->spare_image_count > MOST_SPARE_IMAGES ||
        is_past_limit(self, more))
        block = take_unused(self);
    if (block) {
        self->counts.held_bytes -= block->size;
        begin_transit(self);
    }
    latch_unlock(&self->lock);
    return block;
}

static void destroy_block(pool *self, pool_block *block)
{
    void *memory = block->location.memory;
    object_release(block->reservation); /* first, since its address may be reused at once */
    if (block->is_image)
        native_image_destroy(memory, block->release != RELEASE_KEEP);
    else if (block->is_page)
        (void)PORT_CALL(page_destroy, self->ports[0], memory, block->size);
    else if (block->release == RELEASE_TO_POOL)
        self->source->deallocate(self, memory, block->size);
    else if (block->release == RELEASE_NATIVE_FREE)
        device_memory.deallocate(self, memory, block->location.offset + block->size);
    else if (block->release == RELEASE_UNIMPORT)
        self->source->unimport(self, memory);
    free(block);
}

void reclaim_release(pool *self, uint64_t keep_bytes, uint64_t more)
{
    for (pool_block *block; (block = take_excess(self, keep_bytes, more));) {
        destroy_block(self, block);
        end_transit(self, true);
    }
}

/* ---- From freed to idle ---- */

static void make_idle(pool *self, pool_block *block)
{
    command_list_free(&block->users);
    command_release(block->last_use);
    block->last_use = NULL;
    page_unmap(block);
    bool is_pooled = block->release == RELEASE_TO_POOL && !block->is_unfit_for_reuse;
    uint64_t given_back = block->release == RELEASE_TO_POOL && !is_pooled ? block->size : 0;
    uint64_t counted = block->is_counted ? block->size : 0;
    if (!is_pooled)
        destroy_block(self, block);
    else if (block->is_image)
        native_image_drop_textures(block->location.memory);

    latch_lock(&self->lock);
    if (is_pooled && block->is_image) {
        block->next = self->spare_images;
        self->spare_images = block;
        self->spare_image_count++;
    } else if (is_pooled) {
        slabs_give(block->is_page ? &self->idle_pages : &self->idle, block);
    }
    self->counts.held_bytes -= given_back;
    self->counted_bytes -= counted;
    self->returns++;
    latch_unlock(&self->lock);
}

/* More than a cache is kept while it waits: an image's textures, a page's addresses, another process's
 * memory. */
static bool is_urgent(const pool_block *block)
{
    return block->is_image || block->is_page;
}

/* Whether it becomes idle without a call to the driver. */
static bool stays_in_slab(const pool_block *block)
{
    return block->release == RELEASE_TO_POOL && !block->is_unfit_for_reuse && !is_urgent(block);
}

static void defer(pool *self, pool_block *block)
{
    latch_lock(&self->lock);
    block->next = NULL;
    *(self->first_deferred ? &self->last_deferred->next : &self->first_deferred) = block;
    self->last_deferred = block;
    self->deferred_count++;
    self->urgent_count += is_urgent(block);
    latch_unlock(&self->lock);
}

bool reclaim_or_defer(pool *self, pool_block *block)
{
    bool is_idle = !pool_block_unfinished_user(block);
    (is_idle ? make_idle : defer)(self, block);
    return is_idle;
}

static bool reuse_or_defer(pool *self, pool_block *block)
{
    if (stays_in_slab(block))
        return reclaim_or_defer(self, block);
    defer(self, block);
    return false;
}

static pool_block *take_deferred(pool *self)
{
    latch_lock(&self->lock);
    pool_block *block = self->first_deferred;
    if (block)
        self->first_deferred = block->next;
    self->deferred_count -= block != NULL;
    self->urgent_count -= block && is_urgent(block);
    if (block)
        begin_transit(self);
    latch_unlock(&self->lock);
    return block;
}

/* Goes round once at most. */
static void poll_deferred(pool *self, size_t most_busy, bool (*reclaim)(pool *, pool_block *))
{
    latch_lock(&self->lock);
    size_t count = self->deferred_count;
    latch_unlock(&self->lock);
    for (pool_block *block; count > 0 && most_busy > 0 && (block = take_deferred(self)); count--) {
        most_busy -= !reclaim(self, block);
        end_transit(self, false);
    }
}

/* It takes no host memory: a request that is short of just that may be waiting for these blocks. */
static void poll_caches(pool *self)
{
    command *newest[CACHES_PER_LOOK];
    for (size_t done = 0, count = COUNT_OF(newest); count == COUNT_OF(newest); done += count) {
        latch_lock(&self->lock);
        count = caches_list_newest(self->caches, done, newest, COUNT_OF(newest));
        latch_unlock(&self->lock);
        for (size_t i = 0; i < count; i++) {
            command_poll(newest[i]);
            command_release(newest[i]);
        }
    }

    latch_lock(&self->lock);
    self->returns += caches_sweep(&self->caches, &self->idle);
    latch_unlock(&self->lock);
}

void reclaim_freed(pool *self)
{
    poll_deferred(self, BUSY_BLOCKS_PER_LOOK, reclaim_or_defer);
    poll_caches(self);
}

void reclaim_within_slabs(pool *self)
{
    poll_deferred(self, BUSY_BLOCKS_PER_LOOK, reuse_or_defer);
    poll_caches(self);
}

void reclaim_all_freed(pool *self)
{
    poll_deferred(self, SIZE_MAX, reclaim_or_defer);
    poll_caches(self);
}

static bool holds_too_much(const pool *self)
{
    return pool_cached_bytes(self) > self->counts.max_cached_bytes || is_past_limit(self, 0);
}

bool reclaim_is_due(const pool *self)
{
    return self->deferred_count > 0 || self->spare_image_count > MOST_SPARE_IMAGES || holds_too_much(self);
}

/* Without a watch, memory that was busy when it was freed would stay until the pool's next call, which may
 * never come while another allocator starves. */
static void watch_if_needed(pool *self)
{
    latch_lock(&self->lock);
    bool is_needed = self->urgent_count > 0 ||
                     (holds_too_much(self) && (pool_has_busy_blocks(self) || self->idle.unused_bytes > 0 ||
                                               self->idle_pages.bytes > 0 || self->spare_images));
    latch_unlock(&self->lock);
    if (is_needed)
        watch_start(&self->watch);
}

bool reclaim_visit(void *owner)
{
    pool_trim(owner, pool_describe(owner).max_cached_bytes);
    return true; /* unless the trim has asked for the watch again */
}

void reclaim_some(pool *self)
{
    poll_deferred(self, BUSY_BLOCKS_PER_LOOK, reclaim_or_defer);
    latch_lock(&self->lock);
    uint64_t max_cached_bytes = self->counts.max_cached_bytes;
    bool is_too_much = holds_too_much(self);
    latch_unlock(&self->lock);
    if (is_too_much)
        poll_caches(self);
    reclaim_release(self, max_cached_bytes, 0);
    watch_if_needed(self);
}

void pool_keep_to_limit(pool *self)
{
    if (!self->may_be_past_limit)
        return;
    latch_lock(&self->lock);
    bool is_due = is_past_limit(self, 0);
    latch_unlock(&self->lock);
    if (is_due)
        reclaim_some(self);
}

void pool_trim(pool *self, uint64_t keep_bytes)
{
    reclaim_all_freed(self);
    reclaim_release(self, keep_bytes, 0);
    watch_if_needed(self);
}

static void await_transits(pool *self, backoff *wait)
{
    bool any;
    do {
        latch_lock(&self->lock);
        any = self->in_transit > 0;
        latch_unlock(&self->lock);
    } while (any && own_transits == 0 && backoff_pause(wait) < TRANSIT_PATIENCE_NS);
}

/* At each step, another thread may have taken out the very block that this one is looking for. */
void pool_trim_thoroughly(pool *self, uint64_t keep_bytes)
{
    backoff wait = {0};
    await_transits(self, &wait);
    reclaim_all_freed(self);
    await_transits(self, &wait);
    reclaim_release(self, keep_bytes, 0);
    await_transits(self, &wait);
    watch_if_needed(self);
}

void pool_set_max_cached(pool *self, uint64_t bytes)
{
    latch_lock(&self->lock);
    self->counts.max_cached_bytes = bytes;
    latch_unlock(&self->lock);
    pool_trim(self, bytes);
}
