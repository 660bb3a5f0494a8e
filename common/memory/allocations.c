#include "memory/allocations.h"

#include "base/reaper.h"

/* Stands for another context's allocation. A pool can keep only its own context's commands, so here the
 * reaper holds the allocation for as long as the command lasts. */
typedef struct foreign_allocation {
    allocation base;
    reaper_job job;
    memory_space *space;
    allocation *target;
    command *user;
} foreign_allocation;

/* The contexts that have had allocations. This lock comes before a context's own. */
static latch spaces_lock;
static memory_space *spaces;
static atomic_size_t live_count; /* in all of them, so that most programs need not look */

static void list_space(memory_space *space)
{
    if (space->has_had_pointers)
        return;
    latch_lock(&spaces_lock);
    if (!atomic_exchange(&space->has_had_pointers, true)) {
        space->next_with_pointers = spaces;
        spaces = space;
    }
    latch_unlock(&spaces_lock);
}

mqy_result allocations_add(const char *what, memory_space *space, allocation *self)
{
    uintptr_t begin = (uintptr_t)self->info.start;
    range_entry other;
    list_space(space);
    latch_lock(&space->pointers_lock);
    mqy_result result = range_map_reserve(&space->pointers, 1);
    if (range_map_find(&space->pointers, begin, begin + self->info.size, &other))
        result = FAIL(MQY_ERROR_UNSUPPORTED, "%s: two devices of the context use the same addresses", what);
    if (result == MQY_OK) {
        range_map_assign(&space->pointers, begin, begin + self->info.size, (uintptr_t)self);
        live_count++;
    }
    latch_unlock(&space->pointers_lock);
    return result;
}

allocation *allocations_remove(memory_space *space, uintptr_t address)
{
    range_entry entry;
    latch_lock(&space->pointers_lock);
    bool found = range_map_find(&space->pointers, address, address + 1, &entry) && entry.begin == address;
    if (found) {
        range_map_assign(&space->pointers, entry.begin, entry.end, 0);
        live_count--;
    }
    latch_unlock(&space->pointers_lock);
    return found ? (allocation *)(uintptr_t)entry.value : NULL;
}

void allocations_free_all(memory_space *space)
{
    if (!space->has_had_pointers)
        return;
    latch_lock(&spaces_lock);
    memory_space **link = &spaces;
    while (*link != space)
        link = &(*link)->next_with_pointers;
    *link = space->next_with_pointers;
    latch_unlock(&spaces_lock);
    live_count -= space->pointers.count;
    for (range_entry entry = {0}; range_map_find(&space->pointers, entry.end, UINT64_MAX, &entry);)
        object_release((object *)(uintptr_t)entry.value);
    range_map_clear(&space->pointers);
}

/* With a reference if it is to be held. */
static allocation *find_in(memory_space *space, uintptr_t address, bool holds)
{
    range_entry entry = {0};
    latch_lock(&space->pointers_lock);
    bool found = range_map_find(&space->pointers, address, address + 1, &entry);
    if (found && holds)
        object_retain((object *)(uintptr_t)entry.value);
    latch_unlock(&space->pointers_lock);
    return found ? (allocation *)(uintptr_t)entry.value : NULL;
}

bool allocation_exists_at(memory_space *space, uintptr_t address)
{
    if (live_count == 0)
        return false;
    bool exists = find_in(space, address, false);
    latch_lock(&spaces_lock);
    for (memory_space *other = spaces; other && !exists; other = other->next_with_pointers)
        exists = other != space && find_in(other, address, false);
    latch_unlock(&spaces_lock);
    return exists;
}

static void destroy_foreign(object *counted)
{
    foreign_allocation *self = (foreign_allocation *)counted;
    object_release((object *)self->target);
    object_release(&self->space->object);
    free(self);
}

/* The context with a reference, or NULL. */
static memory_space *find_other_space(const memory_space *space, uintptr_t address)
{
    latch_lock(&spaces_lock);
    memory_space *other = spaces;
    while (other && (other == space || !find_in(other, address, false) || !object_try_retain(&other->object)))
        other = other->next_with_pointers;
    latch_unlock(&spaces_lock);
    return other;
}

mqy_result allocation_find(memory_space *space, uintptr_t address, allocation **found)
{
    *found = live_count > 0 ? find_in(space, address, true) : NULL;
    memory_space *other = live_count > 0 && !*found ? find_other_space(space, address) : NULL;
    if (!other)
        return MQY_OK;
    foreign_allocation *self = reaper_start() == MQY_OK ? calloc(1, sizeof *self) : NULL;
    if (!self) {
        object_release(&other->object);
        return FAIL_NO_MEMORY("keeping another context's allocation");
    }
    object_init(&self->base.object, destroy_foreign);
    self->space = other;
    self->target = find_in(other, address, true);
    *found = &self->base;
    return MQY_OK;
}

static bool release_if_unused(reaper_job *job)
{
    foreign_allocation *self = (foreign_allocation *)((char *)job - offsetof(foreign_allocation, job));
    if (!command_poll(self->user) || !process_begin_teardown())
        return false;
    object *users_context = self->user->queue->owner;
    command_release(self->user);
    object_release(users_context);
    object_release(&self->base.object);
    process_end_teardown();
    return true;
}

void allocation_add_user(allocation *self, command *user)
{
    if (self && self->block) {
        latch_lock(&self->lock);
        pool_block_add_user(self->block, user);
        latch_unlock(&self->lock);
    } else if (self) {
        foreign_allocation *foreign = (foreign_allocation *)object_retain(&self->object);
        object_retain(user->queue->owner);
        foreign->user = command_retain(user);
        foreign->job.step = release_if_unused;
        reaper_add(&foreign->job);
    }
}
