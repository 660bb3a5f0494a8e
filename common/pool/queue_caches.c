#include "pool/queue_caches.h"

/* It moves to the front, since the next call is mostly for the same queue. */
queue_cache *caches_find(queue_cache **caches, const mqy_queue *queue)
{
    for (queue_cache **link = caches; *link; link = &(*link)->next) {
        queue_cache *found = *link;
        if (found->newest->queue == queue) {
            *link = found->next;
            found->next = *caches;
            *caches = found;
            return found;
        }
    }
    return NULL;
}

static void replace(command **held, command *other)
{
    command *before = *held;
    *held = command_retain(other);
    command_release(before);
}

bool caches_give(queue_cache **caches, pool_block *block)
{
    command *use = block->last_use;
    queue_cache *self = caches_find(caches, use->queue);
    if (!self) {
        self = calloc(1, sizeof *self);
        if (!self)
            return false;
        self->next = *caches;
        *caches = self;
    }
    if (!self->oldest || use->sequence < self->oldest->sequence)
        replace(&self->oldest, use);
    if (!self->newest || use->sequence > self->newest->sequence)
        replace(&self->newest, use);
    slabs_give(&self->blocks, block);
    return true;
}

pool_block *caches_take_any(queue_cache *caches, uint64_t size, bool also_held)
{
    pool_block *block = NULL;
    for (queue_cache *self = caches; self && !block; self = self->next) {
        if (also_held || self->newest->state != COMMAND_HELD)
            block = slabs_take(&self->blocks, size);
    }
    return block;
}

size_t caches_list_newest(const queue_cache *caches, size_t skipped, command **list, size_t capacity)
{
    size_t count = 0;
    for (const queue_cache *self = caches; self && count < capacity; self = self->next) {
        if (skipped > 0)
            skipped--;
        else
            list[count++] = command_retain(self->newest);
    }
    return count;
}

uint64_t caches_sweep(queue_cache **caches, slabs *idle)
{
    uint64_t moved = 0;
    for (queue_cache **link = caches; *link;) {
        queue_cache *self = *link;
        /* So a stalled queue's blocks are not walked again and again. */
        command *oldest =
            command_is_complete(self->oldest) ? slabs_move_idle(&self->blocks, idle, &moved) : self->oldest;
        if (self->blocks.filled_bins != 0) {
            replace(&self->oldest, oldest);
            link = &self->next;
            continue;
        }
        *link = self->next;
        command_release(self->oldest);
        command_release(self->newest);
        free(self);
    }
    return moved;
}
