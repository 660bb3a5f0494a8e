/* What a request that cannot be served now may hope for. */
#include "pool/reclaim.h"

static void note_user(pool_prospects *found, command *user)
{
    if (!user)
        return;
    size_t at = 0;
    while (at < found->user_count && found->users[at]->queue != user->queue)
        at++;
    if (at == found->user_count && at < MOST_LISTED_QUEUES)
        found->users[found->user_count++] = user;
    else if (at < found->user_count && user->sequence < found->users[at]->sequence)
        found->users[at] = user;
}

/* One that is unfinished, unless the block has just become idle. */
static command *user_of(const pool_block *block)
{
    command *user = block->last_use;
    for (size_t i = 0; i < block->users.count && (!user || command_is_complete(user)); i++)
        user = block->users.links[i].command;
    return user;
}

void pool_find_prospects(pool *self, pool_prospects *found)
{
    latch_lock(&self->lock);
    *found = (pool_prospects){.is_in_transit = self->in_transit > 0};
    for (const queue_cache *cache = self->caches; cache; cache = cache->next)
        note_user(found, cache->oldest);
    for (const pool_block *block = self->first_deferred; block; block = block->next)
        note_user(found, user_of(block));
    for (size_t i = 0; i < found->user_count; i++)
        command_retain(found->users[i]);
    latch_unlock(&self->lock);
}

uint64_t pool_busy_bytes(pool *self)
{
    latch_lock(&self->lock);
    uint64_t busy = pool_cached_bytes(self) - self->idle.bytes - self->idle_pages.bytes;
    latch_unlock(&self->lock);
    return busy;
}

uint64_t pool_idle_bytes(pool *self)
{
    latch_lock(&self->lock);
    uint64_t idle = self->idle.bytes;
    latch_unlock(&self->lock);
    return idle;
}

uint64_t pool_overdraft(pool *self)
{
    latch_lock(&self->lock);
    uint64_t excess = pool_excess(self, 0);
    self->may_be_past_limit = excess > 0;
    excess -= min_u64(excess, pool_cached_bytes(self) - self->idle.bytes + self->idle.unused_bytes);
    latch_unlock(&self->lock);
    return excess;
}

uint64_t pool_returns(pool *self)
{
    latch_lock(&self->lock);
    uint64_t returns = self->returns;
    latch_unlock(&self->lock);
    return returns;
}
