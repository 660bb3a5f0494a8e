#include "pool/pool.h"

#include "base/log.h"

/* Drivers hand out device memory in pages of this size. */
#define SLAB_GRANULE (2 * MIB)
/* How long a full pool waits for commands that may in turn be waiting for the caller. */
#define PATIENCE_NS UINT64_C(100000000)

enum {
    BUSY_BLOCKS_PER_LOOK = 4 /* so that a stalled queue's blocks do not slow every later call */
};

static mqy_result allocate_on_device(const pool *self, uint64_t size, void **memory)
{
    return PORT_CALL(allocate, self->ports[0], size, memory);
}

static void deallocate_on_device(const pool *self, void *memory, uint64_t size)
{
    (void)PORT_CALL(deallocate, self->ports[0], memory, size);
}

static void unimport_from_device(const pool *self, void *memory)
{
    (void)PORT_CALL(unimport_host, self->ports[0], memory);
}

const pool_source device_memory = {allocate_on_device, deallocate_on_device, unimport_from_device};

void pool_init(pool *self, const pool_source *source, mqy_port *const *ports, unsigned port_count,
               uint64_t most_unused_bytes)
{
    *self = (pool){
        .source = source, .ports = ports, .port_count = port_count, .most_unused_bytes = most_unused_bytes};
}

static void end_transit(pool *self, bool became_free)
{
    latch_lock(&self->lock);
    self->in_transit--;
    self->returns += became_free;
    latch_unlock(&self->lock);
}

static void trim(pool *self, uint64_t most_unused_bytes)
{
    for (;;) {
        latch_lock(&self->lock);
        pool_block *slab =
            self->slabs.unused_bytes > most_unused_bytes ? slabs_take_unused(&self->slabs) : NULL;
        self->in_transit += slab != NULL;
        latch_unlock(&self->lock);
        if (!slab)
            return;
        self->source->deallocate(self, slab->location.memory, slab->size);
        free(slab);
        end_transit(self, true);
    }
}

static pool_block *take_deferred(pool *self)
{
    latch_lock(&self->lock);
    pool_block *block = self->first_deferred;
    if (block)
        self->first_deferred = block->next;
    self->deferred_count -= block != NULL;
    self->in_transit += block != NULL;
    latch_unlock(&self->lock);
    return block;
}

static void release_adopted(pool *self, pool_block *block)
{
    if (block->release == RELEASE_NATIVE_FREE)
        self->source->deallocate(self, block->location.memory, block->location.offset + block->size);
    else if (block->release == RELEASE_UNIMPORT)
        self->source->unimport(self, block->location.memory);
    free(block);
}

/* Makes the block free if its users are complete, else defers it. Returns whether it is free. */
static bool free_or_defer(pool *self, pool_block *block)
{
    bool idle = command_list_poll(&block->users);
    if (idle)
        command_list_free(&block->users);
    bool pooled = block->release == RELEASE_TO_POOL;
    if (idle && !pooled)
        release_adopted(self, block);

    latch_lock(&self->lock);
    if (idle) {
        if (pooled)
            slabs_give(&self->slabs, block);
        self->returns++;
    } else {
        block->next = NULL;
        *(self->first_deferred ? &self->last_deferred->next : &self->first_deferred) = block;
        self->last_deferred = block;
        self->deferred_count++;
    }
    latch_unlock(&self->lock);
    return idle;
}

static void collect_deferred(pool *self)
{
    pool_block *block;
    for (int busy = 0; busy < BUSY_BLOCKS_PER_LOOK && (block = take_deferred(self));) {
        busy += !free_or_defer(self, block);
        end_transit(self, false);
    }
}

static bool has_held_user(const pool_block *block)
{
    for (size_t i = 0; i < block->users.count; i++) {
        if (block->users.links[i].command->state == COMMAND_HELD)
            return true;
    }
    return false;
}

/* Returns whether any of them waits only for the device. */
static bool collect_all_deferred(pool *self)
{
    latch_lock(&self->lock);
    size_t count = self->deferred_count;
    latch_unlock(&self->lock);
    bool any_on_device = false;
    for (pool_block *block; count > 0 && (block = take_deferred(self)); count--) {
        any_on_device |= !has_held_user(block);
        free_or_defer(self, block);
        end_transit(self, false);
    }
    return any_on_device;
}

/* Returns whether another try may succeed, given the count of returns before the last one. */
static bool make_room(pool *self, uint64_t returns_before)
{
    for (backoff wait = {0};;) {
        bool is_safe_to_wait = collect_all_deferred(self) || commands_in_callers_hands == 0;
        trim(self, 0);
        latch_lock(&self->lock);
        bool returned = self->returns != returns_before;
        bool more_to_come = self->in_transit > 0 || self->deferred_count > 0;
        latch_unlock(&self->lock);
        if (returned || !more_to_come)
            return returned;
        if (backoff_pause(&wait) > PATIENCE_NS && !is_safe_to_wait)
            return false;
    }
}

static pool_block *take_free(pool *self, uint64_t size, uint64_t *returns)
{
    latch_lock(&self->lock);
    *returns = self->returns;
    pool_block *block = slabs_take(&self->slabs, size);
    latch_unlock(&self->lock);
    return block;
}

static mqy_result take_from_new_slab(pool *self, uint64_t size, uint64_t slab_size, pool_block **block)
{
    void *memory = NULL;
    TRY(self->source->allocate(self, slab_size, &memory));
    log_line(MQY_LOG_DEBUG, "pool: a new slab of %" PRIu64 " bytes", slab_size);
    *block = slabs_wrap(memory, slab_size);
    if (!*block) {
        self->source->deallocate(self, memory, slab_size);
        return FAIL_NO_MEMORY("a block");
    }
    latch_lock(&self->lock);
    slabs_shorten(&self->slabs, *block, size);
    latch_unlock(&self->lock);
    return MQY_OK;
}

/* Room for the first request, and for as many of those after it as fit whole. */
static uint64_t slab_size_for(const pool_request *requests, size_t count)
{
    uint64_t total = round_up(requests[0].size, BLOCK_ALIGNMENT);
    for (size_t i = 1; i < count && total + requests[i].size <= LARGEST_SHARED_SLAB; i++)
        total += round_up(requests[i].size, BLOCK_ALIGNMENT);
    return round_up(total, SLAB_GRANULE);
}

static mqy_result allocate_first(pool *self, const pool_request *requests, size_t count)
{
    uint64_t size = round_up(requests->size, BLOCK_ALIGNMENT);
    pool_block **block = requests->block;
    for (;;) {
        uint64_t returns;
        *block = take_free(self, size, &returns);
        if (*block)
            return MQY_OK;
        mqy_result result = take_from_new_slab(self, size, slab_size_for(requests, count), block);
        if (result != MQY_ERROR_OUT_OF_MEMORY)
            return result;
        if (count > 1)
            count = 1;
        else if (!make_room(self, returns))
            return result;
    }
}

mqy_result pool_allocate(pool *self, const pool_request *requests, size_t count)
{
    collect_deferred(self);
    mqy_result result = MQY_OK;
    size_t served = 0;
    while (served < count && (result = allocate_first(self, requests + served, count - served)) == MQY_OK)
        (*requests[served++].block)->pool = self;
    while (result != MQY_OK && served-- > 0) {
        free_or_defer(self, *requests[served].block);
        *requests[served].block = NULL;
    }
    trim(self, result == MQY_OK ? self->most_unused_bytes : 0);
    return result;
}

mqy_result pool_adopt(pool *self, mqy_location location, uint64_t size, release_action release,
                      pool_block **block)
{
    *block = malloc(sizeof **block);
    if (!*block)
        return FAIL_NO_MEMORY("a block");
    **block = (pool_block){.pool = self, .release = release, .location = location, .size = size};
    return MQY_OK;
}

void pool_free(pool_block *block)
{
    if (!block)
        return;
    pool *self = block->pool;
    collect_deferred(self);
    free_or_defer(self, block);
    trim(self, self->most_unused_bytes);
}

void pool_destroy(pool *self)
{
    collect_all_deferred(self);
    for (backoff wait = {0}; self->deferred_count > 0; collect_all_deferred(self))
        backoff_pause(&wait);
    trim(self, 0);
}
