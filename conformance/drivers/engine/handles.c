/* A handle is a slot's generation in its upper half, and the slot's index in its lower. */
#include "engine/handles.h"

#include <sched.h>
#include <stdlib.h>

enum {
    CLAIMS_PER_YIELD = 256
};

typedef struct slot {
    const handle_type *type; /* NULL while it is vacant */
    void *object;
    uint32_t generation;
    uint32_t next_vacant;
    bool is_claimed;
} slot;

static slot *slots;
static uint32_t slot_count;
static uint32_t first_vacant; /* slot_count when there is none */

static void add_slots(void)
{
    uint32_t count = slot_count ? 2 * slot_count : 64;
    slots = engine_resize(slots, count * sizeof *slots);
    for (; slot_count < count; slot_count++)
        slots[slot_count] = (slot){.next_vacant = slot_count + 1};
}

bool handle_is_live(const handle_type *type, const void *handle)
{
    uint32_t index = (uint32_t)(uintptr_t)handle;
    return index < slot_count && slots[index].type == type &&
           slots[index].generation == (uintptr_t)handle >> 32;
}

static slot *slot_of(const handle_type *type, const void *handle)
{
    if (!handle_is_live(type, handle))
        violation("stale-handle", "%p is no live %s", handle, type->name);
    return &slots[(uint32_t)(uintptr_t)handle];
}

static slot *unclaimed_slot_of(const handle_type *type, const void *handle)
{
    slot *found = slot_of(type, handle);
    if (found->is_claimed)
        violation("two-threads", "another thread is in a call on %s %p", type->name, handle);
    return found;
}

void *handle_create(const handle_type *type, void *object)
{
    if (first_vacant == slot_count)
        add_slots();
    uint32_t index = first_vacant;
    first_vacant = slots[index].next_vacant;
    slots[index] = (slot){.type = type, .object = object, .generation = slots[index].generation + 1};
    return (void *)((uintptr_t)slots[index].generation << 32 | index);
}

void handle_destroy(const handle_type *type, const void *handle)
{
    slot *vacated = unclaimed_slot_of(type, handle);
    free(vacated->object);
    *vacated = (slot){.generation = vacated->generation, .next_vacant = first_vacant};
    first_vacant = (uint32_t)(vacated - slots);
}

void *handle_object(const handle_type *type, const void *handle)
{
    return slot_of(type, handle)->object;
}

void *handle_claim(const handle_type *type, const void *handle)
{
    unclaimed_slot_of(type, handle)->is_claimed = true;
    bool yields = engine_random(CLAIMS_PER_YIELD) == 0;
    engine_unlock();
    if (yields)
        sched_yield();
    engine_lock();
    return handle_object(type, handle);
}

void handle_unclaim(const handle_type *type, const void *handle)
{
    slot_of(type, handle)->is_claimed = false;
}
