#include "pool/ring.h"

static void drop_oldest(ring *self)
{
    ring_span *span = self->oldest;
    self->oldest = span->next;
    command_release(span->user);
    span->next = self->spares;
    self->spares = span;
}

static ring_span *take_spare(ring *self)
{
    ring_span *span = self->spares;
    self->spares = span->next;
    return span;
}

static void ring_destroy(object *counted)
{
    ring *self = (ring *)counted;
    for (; self->oldest; drop_oldest(self)) {
        if (self->oldest->user) {
            pool_block_add_user(self->on_device, self->oldest->user);
            pool_block_add_user(self->on_host, self->oldest->user);
        }
    }
    while (self->spares)
        free(take_spare(self));
    pool_free(self->on_device);
    pool_free(self->on_host);
    object_release(self->owner);
    free(self);
}

mqy_result ring_create(object *owner, pool_block *on_device, pool_block *on_host, uint64_t size,
                       ring **created)
{
    ring *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("a stager");
    *self = (ring){.owner = object_retain(owner),
                   .size = round_up(size, BLOCK_ALIGNMENT),
                   .on_device = on_device,
                   .on_host = on_host};
    object_init(&self->object, ring_destroy);
    *created = self;
    return MQY_OK;
}

static bool is_over(const ring_span *span)
{
    return span->is_closed && (!span->user || command_is_complete(span->user));
}

static bool fits(const ring *self, uint64_t size, uint64_t *offset)
{
    *offset = 0;
    if (!self->oldest)
        return size <= self->size;
    uint64_t used_begin = self->oldest->offset;
    uint64_t used_end = self->newest->offset + self->newest->size;
    bool has_wrapped = used_end <= used_begin;
    if (size > (has_wrapped ? used_begin : self->size) - used_end)
        return !has_wrapped && size <= used_begin;
    *offset = used_end;
    return true;
}

bool ring_find_room(ring *self, uint64_t size, uint64_t *offset, command **awaited)
{
    while (self->oldest && is_over(self->oldest))
        drop_oldest(self);
    *awaited = NULL;
    if (fits(self, size, offset))
        return true;
    const ring_span *oldest = self->oldest;
    if (size <= self->size && oldest->is_closed && oldest->user && oldest->user->state != COMMAND_HELD)
        *awaited = command_retain(oldest->user);
    return false;
}

ring_span *ring_take(ring *self, uint64_t offset, uint64_t size)
{
    ring_span *span = self->spares ? take_spare(self) : malloc(sizeof *span);
    if (!span)
        return NULL;
    *span = (ring_span){(ring *)object_retain(&self->object), offset, .size = size};
    *(self->oldest ? &self->newest->next : &self->oldest) = span;
    self->newest = span;
    return span;
}

void ring_close(ring_span *span, command *user)
{
    ring *self = span->ring;
    span->user = user ? command_retain(user) : NULL;
    atomic_store_explicit(&span->is_closed, true, memory_order_release);
    object_release(&self->object);
}
