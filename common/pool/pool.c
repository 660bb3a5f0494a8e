/* A pool's life, and a block's from its allocation on. */
#include "pool/pool.h"

#include "pool/reclaim.h"
#include "queue/background.h"

void pool_init(pool *self, const pool_source *source, mqy_port *const *ports, unsigned port_count,
               pool_limits limits)
{
    *self = (pool){.source = source,
                   .ports = ports,
                   .port_count = port_count,
                   .limit = limits.limit,
                   .limit_is_set = limits.limit_is_set,
                   .watch = {reclaim_visit, .owner = self},
                   .lock = {.rank = RANK_POOL},
                   .counts = {sizeof self->counts, .max_cached_bytes = limits.max_cached}};
}

static bool has_blocks_in_use(pool *self)
{
    reclaim_all_freed(self);
    latch_lock(&self->lock);
    bool has = pool_has_busy_blocks(self);
    latch_unlock(&self->lock);
    return has;
}

void pool_destroy(pool *self)
{
    for (pool_block *block; (block = self->stranded);) {
        self->stranded = block->next;
        block->has_unlisted_user = false;
        pool_free(block);
    }
    watch_cancel(&self->watch);
    for (backoff wait = {0}; has_blocks_in_use(self);)
        backoff_pause(&wait);
    reclaim_release(self, 0, 0);
}

mqy_pool_info pool_describe(pool *self)
{
    latch_lock(&self->lock);
    mqy_pool_info counts = self->counts;
    latch_unlock(&self->lock);
    counts.limit_bytes = self->limit;
    return counts;
}

void pool_set_limit(pool *self, pool_limits limits)
{
    latch_lock(&self->lock);
    self->limit = limits.limit;
    self->limit_is_set = limits.limit_is_set;
    self->may_be_past_limit = true;
    latch_unlock(&self->lock);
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

void pool_count_adopted(pool_block *block)
{
    pool *self = block->pool;
    block->is_counted = true;
    latch_lock(&self->lock);
    self->counted_bytes += block->size;
    self->may_be_past_limit = true;
    latch_unlock(&self->lock);
}

command *pool_block_unfinished_user(const pool_block *block)
{
    for (size_t i = 0; i < block->users.count; i++) {
        if (!command_poll(block->users.links[i].command))
            return block->users.links[i].command;
    }
    return block->last_use && !command_poll(block->last_use) ? block->last_use : NULL;
}

static void forget_last_use_if_complete(pool_block *block)
{
    if (block->last_use && command_is_complete(block->last_use)) {
        command_release(block->last_use);
        block->last_use = NULL;
    }
}

mqy_result pool_block_order(pool_block *block, command *user)
{
    forget_last_use_if_complete(block);
    return block->last_use ? command_depend(user, block->last_use, 0) : MQY_OK;
}

/* Returns false if last_use cannot stand for the user too. */
static bool fold_into_last_use(pool_block *block, command *user)
{
    forget_last_use_if_complete(block);
    command *before = block->last_use;
    if (command_is_complete(user))
        return true;
    if (before && before->queue != user->queue)
        return false;
    if (!before || before->sequence < user->sequence) {
        block->last_use = command_retain(user);
        command_release(before);
    }
    return true;
}

void pool_block_add_user(pool_block *block, command *user)
{
    if (fold_into_last_use(block, user))
        return;
    /* Waiting instead might never end, since the user may be held behind the caller. */
    if (command_list_reserve(&block->users) == MQY_OK)
        command_list_keep_latest(&block->users, user);
    else
        block->has_unlisted_user = true;
}

/* Whether it is idle, or in use by one queue. That asks the driver nothing. */
static bool fold_users(pool_block *block)
{
    forget_last_use_if_complete(block);
    for (size_t i = 0; i < block->users.count; i++) {
        if (!fold_into_last_use(block, block->users.links[i].command))
            return false;
    }
    command_list_free(&block->users);
    return true;
}

/* A job has no later commands that could reuse it. */
static bool is_last_used_by_job(const pool_block *block)
{
    return block->last_use && queue_is_job(block->last_use->queue);
}

static void strand(pool_block *block)
{
    pool *self = block->pool;
    latch_lock(&self->lock);
    block->next = self->stranded;
    self->stranded = block;
    latch_unlock(&self->lock);
}

bool pool_take_back(pool_block *block)
{
    assert_none_held(RANK_BUFFER); /* it may call the caller's allocator, or wait for the device */
    if (block->has_unlisted_user) {
        strand(block);
        return false;
    }
    pool *self = block->pool;
    bool is_pooled = block->release == RELEASE_TO_POOL;
    bool is_placed =
        is_pooled && !block->is_image && !block->is_page && fold_users(block) && !is_last_used_by_job(block);
    latch_lock(&self->lock);
    self->counts.live_bytes -= is_pooled ? block->size : 0;
    if (is_placed && block->last_use)
        is_placed = caches_give(&self->caches, block);
    else if (is_placed)
        slabs_give(&self->idle, block);
    self->returns += is_placed;
    bool is_due = !is_placed || reclaim_is_due(self);
    latch_unlock(&self->lock);
    if (!is_placed)
        reclaim_or_defer(self, block);
    return is_due;
}

void pool_free(pool_block *block)
{
    pool *self = block ? block->pool : NULL;
    if (block && pool_take_back(block))
        reclaim_some(self);
}
