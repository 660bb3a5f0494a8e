#include "memory/allocations.h"

#include "memory/spaces.h"

/* Stands for another context's allocation. A pool can keep only its own context's commands, so here the
 * reaper holds the allocation for as long as the command lasts. */
typedef struct foreign_allocation {
    allocation base;
    reaper_job job;
    memory_space *space;
    allocation *target;
    command *user;
} foreign_allocation;

typedef struct foreign_search {
    const memory_space *own;
    uintptr_t address;
} foreign_search;

static atomic_size_t live_count; /* in all contexts, so that most programs need not look */

mqy_result allocations_add(const char *what, memory_space *space, allocation *self)
{
    uintptr_t begin = (uintptr_t)self->info.start;
    range_entry other;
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

static bool has_foreign(memory_space *space, void *argument)
{
    const foreign_search *search = argument;
    return space != search->own && find_in(space, search->address, false);
}

static bool retain_if_it_has_foreign(memory_space *space, void *search)
{
    return has_foreign(space, search) && object_try_retain(&space->object);
}

bool allocation_exists_at(memory_space *space, uintptr_t address)
{
    return live_count > 0 &&
           (find_in(space, address, false) || spaces_find(has_foreign, &(foreign_search){space, address}));
}

static void destroy_foreign(object *counted)
{
    foreign_allocation *self = (foreign_allocation *)counted;
    object_release((object *)self->target);
    object_release(&self->space->object);
    free(self);
}

mqy_result allocation_find(memory_space *space, uintptr_t address, allocation **found)
{
    *found = live_count > 0 ? find_in(space, address, true) : NULL;
    memory_space *other = live_count > 0 && !*found
                              ? spaces_find(retain_if_it_has_foreign, &(foreign_search){space, address})
                              : NULL;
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
