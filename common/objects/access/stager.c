#include "objects/access/stager.h"

#include "objects/root.h"
#include "planner/admission.h"

#define USUAL_SIZE MIB

static mqy_result create_ring(const mqy_stager *self, uint64_t size, ring **created)
{
    memory_space *space = self->space;
    pool_block *on_device = NULL;
    pool_block *on_host = NULL;
    TRY(admit_block(space, &space->tiers[PLACE_FIRST_DEVICE + self->device],
                    (pool_request){size, .block = &on_device}));
    mqy_result result =
        admit_block(space, &space->tiers[PLACE_PINNED], (pool_request){size, .block = &on_host});
    if (result == MQY_OK)
        result = ring_create(&space->object, on_device, on_host, size, created);
    if (result != MQY_OK) {
        pool_free(on_device);
        pool_free(on_host);
    }
    return result;
}

/* With a full_size, only if the ring is still of that size: of threads that find it full, one grows it. */
static mqy_result replace_ring(mqy_stager *self, uint64_t size, uint64_t full_size)
{
    ring *other;
    TRY(create_ring(self, size ? size : USUAL_SIZE, &other));
    latch_lock(&self->lock);
    if (full_size == 0 || self->ring->size == full_size) {
        ring *before = self->ring;
        self->ring = other;
        other = before;
    }
    latch_unlock(&self->lock);
    object_release((object *)other);
    return MQY_OK;
}

static void stager_destroy(object *self)
{
    object_release(&((mqy_stager *)self)->ring->object);
    free(self);
}

mqy_result stager_create(memory_space *space, unsigned device, uint64_t size, mqy_stager **created)
{
    TRY(check_largest_size("mqy_stager_create", size));
    mqy_stager *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("a stager");
    *self = (mqy_stager){.space = space, .device = device, .lock = {.rank = RANK_STAGER}};
    object_init(&self->object, stager_destroy);
    mqy_result result = replace_ring(self, size, 0);
    if (result == MQY_OK)
        *created = self;
    else
        free(self);
    return result;
}

/* Doubling leaves room for as many uses of the new size as there were of the old. */
static uint64_t grown_size(uint64_t full_size, uint64_t wanted)
{
    return 2 * max_u64(full_size, wanted);
}

mqy_result stager_take(const char *what, mqy_stager *self, uint64_t size, ring_span **taken)
{
    TRY(check_largest_size(what, size));
    size = round_up(size, BLOCK_ALIGNMENT);
    for (;;) {
        uint64_t offset;
        command *awaited;
        latch_lock(&self->lock);
        uint64_t ring_size = self->ring->size;
        bool has_room = ring_find_room(self->ring, size, &offset, &awaited);
        *taken = has_room ? ring_take(self->ring, offset, size) : NULL;
        latch_unlock(&self->lock);
        if (has_room)
            return *taken ? MQY_OK : FAIL_NO_MEMORY("staged bytes");
        if (!awaited)
            TRY(replace_ring(self, grown_size(ring_size, size), ring_size));
        else if (!command_poll(awaited))
            (void)command_wait(awaited); /* its failure is its own queue's to report */
        command_release(awaited);
    }
}

mqy_result mqy_stager_query(mqy_stager *stager, uint64_t size)
{
    TRY(process_check());
    REQUIRE(stager);
    TRY(check_largest_size(__func__, size));
    for (;;) {
        uint64_t offset;
        command *awaited;
        latch_lock(&stager->lock);
        ring_find_room(stager->ring, round_up(size, BLOCK_ALIGNMENT), &offset, &awaited);
        latch_unlock(&stager->lock);
        if (!awaited)
            return MQY_OK;
        bool is_complete = command_poll(awaited);
        command_release(awaited);
        if (!is_complete)
            return MQY_NOT_READY;
    }
}

mqy_result mqy_stager_resize(mqy_stager *stager, uint64_t size)
{
    TRY(process_check());
    REQUIRE(stager);
    TRY(check_largest_size(__func__, size));
    return replace_ring(stager, size, 0);
}

uint64_t mqy_stager_size(mqy_stager *stager)
{
    if (!stager || !process_is_usable())
        return 0;
    latch_lock(&stager->lock);
    uint64_t size = stager->ring->size;
    latch_unlock(&stager->lock);
    return size;
}

void mqy_stager_retain(mqy_stager *stager)
{
    object_retain((object *)stager);
}

void mqy_stager_release(mqy_stager *stager)
{
    object_release((object *)stager);
}
