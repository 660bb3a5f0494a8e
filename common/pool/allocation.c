/* Finding a block: in a cache, or from the driver. */
#include "base/log.h"
#include "base/machine.h"
#include "pool/file_pages.h"
#include "pool/reclaim.h"

/* A look at the machine's memory reads several files. */
#define GROWTH_PER_LOOK (32 * MIB)

/* One request, as it is being served. */
typedef struct search {
    const pool_request *request;
    uint64_t size;
    uint64_t returns; /* the pool's count at the last look */
    bool reclaim_is_due;
} search;

static pool_block *hand_out(pool *self, search *wanted, pool_block *block)
{
    assert_held(&self->lock);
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

/* Only those are cut from slabs, and can be had while they are still in use. */
static bool is_plain(const pool_request *request)
{
    return !request->image && !request->is_page;
}

static pool_block *take_from_own_queue(pool *self, const search *wanted)
{
    const pool_request *request = wanted->request;
    queue_cache *own =
        request->queue && is_plain(request) ? caches_find(&self->caches, request->queue) : NULL;
    return own ? take_from(self, &own->blocks, wanted->size) : NULL;
}

static bool take_cached(pool *self, search *wanted)
{
    const pool_request *request = wanted->request;
    latch_lock(&self->lock);
    wanted->returns = self->returns;
    pool_block *block = request->reuse == REUSE_WHEN_FULL ? NULL : take_from_own_queue(self, wanted);
    if (!block)
        block = request->image
                    ? take_spare_image(self, request->image)
                    : take_from(self, request->is_page ? &self->idle_pages : &self->idle, wanted->size);
    hand_out(self, wanted, block);
    latch_unlock(&self->lock);
    return block != NULL;
}

/* The caller's allocator is promised large requests. */
static bool keeps_slabs_whole(const pool *self)
{
    return self->source == &device_memory && (self->ports[0]->flags & MQY_PORT_WHOLE_ALLOCATIONS);
}

static mqy_result create_block(pool *self, const pool_request *request, uint64_t size, pool_block **block)
{
    const mqy_image_info *image = request->image;
    *block = slabs_wrap(NULL, size);
    if (!*block)
        return FAIL_NO_MEMORY("a block");
    (*block)->is_image = image != NULL;
    (*block)->is_page = request->is_page;
    (*block)->stays_whole = keeps_slabs_whole(self);
    native_image *native = NULL;
    void **memory = &(*block)->location.memory;
    mqy_result result = image              ? native_image_create(self->ports[0], image, NULL, &native)
                        : request->is_page ? PORT_CALL(page_create, self->ports[0], size, memory)
                                           : self->source->allocate(self, size, memory);
    if (result != MQY_OK)
        free(*block);
    else if (image)
        *memory = native;
    return result;
}

/* The kernel takes pinned file pages for memory that it could drop. */
static uint64_t host_memory_left(file_pages *pages, uint64_t needed)
{
    uint64_t available = machine_memory_available();
    if (available >= needed + pool_describe(pages->pool).file_bytes)
        return available;
    if (available >= needed)
        file_pages_shed(pages);
    return available - min_u64(available, pool_describe(pages->pool).file_bytes);
}

/* The kernel promises more than it has, and would kill the process when that is touched. */
static mqy_result check_machine(pool *self, uint64_t size)
{
    if (!self->source->is_hosts || atomic_fetch_add(&self->unchecked_bytes, size) + size < GROWTH_PER_LOOK)
        return MQY_OK;
    uint64_t needed = size + 2 * GROWTH_PER_LOOK + machine_memory_size() / 64;
    uint64_t available = host_memory_left(self->file_pages, needed);
    uint64_t pinned = pool_describe(self->file_pages->pool).file_bytes;
    if (available < needed && pinned > 0)
        return FAIL(MQY_ERROR_OUT_OF_MEMORY,
                    "out of host memory for %" PRIu64 " bytes: the machine or the cgroup has only %" PRIu64
                    " left. Files have %" PRIu64 " pinned, which mqy_pool_trim of the pinned pool gives back",
                    size, available, pinned);
    if (available < needed)
        return FAIL(MQY_ERROR_OUT_OF_MEMORY,
                    "out of host memory for %" PRIu64 " bytes: the machine or the cgroup has only %" PRIu64
                    " left",
                    size, available);
    self->unchecked_bytes = 0;
    return MQY_OK;
}

/* Counts a slab against the limit before the driver has given it, so that two threads cannot both pass. */
static bool promise(pool *self, const pool_request *request, uint64_t size)
{
    latch_lock(&self->lock);
    bool fits = request->may_pass_limit || pool_excess(self, size) == 0;
    self->promised_bytes += fits ? size : 0;
    if (request->may_pass_limit)
        self->may_be_past_limit = true;
    latch_unlock(&self->lock);
    return fits;
}

static mqy_result grow(pool *self, search *wanted, uint64_t size)
{
    if (!promise(self, wanted->request, size))
        return MQY_NOT_READY;
    pool_block *block = NULL;
    mqy_result result = check_machine(self, size);
    if (result == MQY_OK)
        result = create_block(self, wanted->request, size, &block);
    if (result == MQY_OK)
        log_line(MQY_LOG_DEBUG, "pool: a new %s of %" PRIu64 " bytes",
                 block->is_image  ? "image"
                 : block->is_page ? "page"
                                  : "slab",
                 size);
    latch_lock(&self->lock);
    self->promised_bytes -= size;
    if (result == MQY_OK) {
        block->slab_number = self->counts.driver_allocations++;
        self->counts.held_bytes += size;
        self->counts.peak_held_bytes = max_u64(self->counts.peak_held_bytes, self->counts.held_bytes);
        slabs_shorten(&self->idle, block, wanted->size);
        hand_out(self, wanted, block);
    }
    latch_unlock(&self->lock);
    return result;
}

static mqy_result take_new(pool *self, search *wanted, uint64_t size)
{
    /* Giving back first keeps the pool within its maximum and its limit throughout. */
    uint64_t most = pool_describe(self).max_cached_bytes;
    reclaim_release(self, most - min_u64(most, size - wanted->size), size);
    return grow(self, wanted, size);
}

static pool_block *take_busy(pool *self, const search *wanted)
{
    block_reuse reuse = wanted->request->reuse;
    pool_block *block = take_from_own_queue(self, wanted);
    if (block || reuse < REUSE_ANY)
        return block;
    return caches_take_any(self->caches, wanted->size, reuse == REUSE_EVEN_HELD);
}

/* For a pool that cannot grow. Returns whether the request is served now, or another try may succeed. */
static bool look_again(pool *self, search *wanted, mqy_result refusal)
{
    failure *cause = refusal == MQY_NOT_READY ? NULL : failure_capture(refusal); /* freeing may set another */
    reclaim_all_freed(self);
    if (cause)
        reclaim_release(self, 0, 0);
    latch_lock(&self->lock);
    bool may_succeed = self->returns != wanted->returns || hand_out(self, wanted, take_busy(self, wanted));
    latch_unlock(&self->lock);
    failure_raise_and_release(cause);
    return may_succeed;
}

static uint64_t smallest_slab(const pool *self, const pool_request *request)
{
    return round_up(request->size,
                    is_plain(request) && !keeps_slabs_whole(self) ? SLAB_GRANULE : BLOCK_ALIGNMENT);
}

/* What a slab wastes counts against the limit, so it gets room for as many blocks of the size as fill it
 * well.
 */
static uint64_t well_filled_slab(uint64_t size, uint64_t most)
{
    uint64_t best = round_up(size, SLAB_GRANULE);
    for (uint64_t slab = best; slab <= most && best % size > best / 32; slab += SLAB_GRANULE) {
        if (slab % size * best < best % size * slab)
            best = slab;
    }
    return best;
}

/* Room for the first request, and for as many of those after it as fit whole. */
static uint64_t slab_size_for(const pool *self, const pool_request *requests, size_t count)
{
    if (!is_plain(requests) || keeps_slabs_whole(self))
        return smallest_slab(self, requests);
    uint64_t most = min_u64(LARGEST_SHARED_SLAB, pool_slack(self));
    uint64_t total = round_up(requests->size, BLOCK_ALIGNMENT);
    for (size_t i = 1; i < count && is_plain(&requests[i]) && total + requests[i].size <= most; i++)
        total += round_up(requests[i].size, BLOCK_ALIGNMENT);
    return self->limit_is_set ? well_filled_slab(total, most) : round_up(total, SLAB_GRANULE);
}

/* count says how many requests follow it in their array, itself included. */
static mqy_result serve(pool *self, search *wanted, size_t count)
{
    const pool_request *request = wanted->request;
    if (take_cached(self, wanted))
        return MQY_OK;
    reclaim_freed(self);
    uint64_t smallest = smallest_slab(self, request);
    uint64_t size = slab_size_for(self, request, count);
    while (!*request->block && !take_cached(self, wanted)) {
        mqy_result result = take_new(self, wanted, size);
        if (result != MQY_ERROR_OUT_OF_MEMORY && result != MQY_NOT_READY)
            return result;
        if (size == smallest && !look_again(self, wanted, result))
            return result;
        size = smallest;
    }
    return MQY_OK;
}

static search search_for(const pool_request *request)
{
    return (search){request, .size = round_up(request->size, BLOCK_ALIGNMENT)};
}

mqy_result pool_allocate(pool *self, const pool_request *requests, size_t count)
{
    search wanted = {0};
    for (size_t served = 0; served < count; served++) {
        wanted = search_for(&requests[served]);
        if (!*requests[served].block)
            TRY(serve(self, &wanted, count - served));
    }
    if (wanted.reclaim_is_due)
        reclaim_some(self);
    return MQY_OK;
}

bool pool_take_cached(pool *self, const pool_request *request)
{
    search wanted = search_for(request);
    return take_cached(self, &wanted);
}

/* By how much it may grow, if the new memory is to stay cached. Idle memory may count as room too. */
static uint64_t room_to_cache(pool *self, bool counts_idle)
{
    latch_lock(&self->lock);
    uint64_t idle = counts_idle ? self->idle.bytes : 0;
    uint64_t most = self->counts.max_cached_bytes;
    uint64_t limit = self->limit;
    uint64_t room = min_u64(most - min_u64(most, pool_cached_bytes(self) - idle),
                            limit - min_u64(limit, pool_counted_bytes(self) - idle));
    latch_unlock(&self->lock);
    return self->waiters > 0 ? 0 : room;
}

uint64_t pool_spare_bytes(pool *self)
{
    reclaim_within_slabs(self);
    return room_to_cache(self, true);
}

/* It is freed at once. So whoever needs the memory waits for the command, as for any other last use. */
bool pool_lend(pool *self, uint64_t size, command *user, mqy_location *memory)
{
    pool_block *block = NULL;
    pool_request request = {size, .block = &block};
    search wanted = search_for(&request);
    uint64_t slab = smallest_slab(self, &request);
    if (!take_cached(self, &wanted) &&
        (slab > room_to_cache(self, false) || grow(self, &wanted, slab) != MQY_OK))
        return false;
    *memory = block->location;
    pool_block_add_user(block, user);
    pool_take_back(block);
    return true;
}

uint64_t pool_deficit(pool *self, const pool_request *request)
{
    latch_lock(&self->lock);
    uint64_t deficit = pool_excess(self, smallest_slab(self, request));
    latch_unlock(&self->lock);
    return deficit;
}
