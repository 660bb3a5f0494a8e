#include "objects/pointers/allocations.h"

#include "base/reaper.h"

/* Stands for another context's allocation. A pool can keep only its own context's commands, so here the
 * command keeps the allocation. */
typedef struct foreign_allocation {
    allocation base;
    command_hold hold;
    reaper_job job;
    memory_space *space;
    allocation *target; /* or NULL */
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
    latch_lock(&space->registry->pointers_lock);
    mqy_result result = range_map_reserve(&space->registry->pointers, 1);
    if (range_map_find(&space->registry->pointers, begin, begin + self->info.size, &other))
        result = FAIL(MQY_ERROR_UNSUPPORTED, "%s: two devices of the context use the same addresses", what);
    if (result == MQY_OK) {
        range_map_assign(&space->registry->pointers, begin, begin + self->info.size, (uintptr_t)self);
        live_count++;
    }
    latch_unlock(&space->registry->pointers_lock);
    return result;
}

allocation *allocations_remove(memory_space *space, uintptr_t address)
{
    range_entry entry;
    latch_lock(&space->registry->pointers_lock);
    bool found =
        range_map_find(&space->registry->pointers, address, address + 1, &entry) && entry.begin == address;
    if (found) {
        range_map_assign(&space->registry->pointers, entry.begin, entry.end, 0);
        live_count--;
    }
    latch_unlock(&space->registry->pointers_lock);
    return found ? (allocation *)(uintptr_t)entry.value : NULL;
}

void allocations_free_all(memory_space *space)
{
    live_count -= space->registry->pointers.count;
    for (range_entry entry = {0}; range_map_find(&space->registry->pointers, entry.end, UINT64_MAX, &entry);)
        object_release((object *)(uintptr_t)entry.value);
    range_map_clear(&space->registry->pointers);
}

/* With a reference if it is to be held. */
static allocation *find_in(memory_space *space, uintptr_t address, bool holds)
{
    range_entry entry = {0};
    latch_lock(&space->registry->pointers_lock);
    bool found = range_map_find(&space->registry->pointers, address, address + 1, &entry);
    if (found && holds)
        object_retain((object *)(uintptr_t)entry.value);
    latch_unlock(&space->registry->pointers_lock);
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
    if (live_count == 0)
        return false;
    range_entry entry;
    latch_lock(&space->registry->pointers_lock);
    bool is_own = range_map_find(&space->registry->pointers, address, address + 1, &entry);
    bool others_have_any = live_count > space->registry->pointers.count;
    latch_unlock(&space->registry->pointers_lock);
    return is_own || (others_have_any && spaces_find(has_foreign, &(foreign_search){space, address}));
}

static bool release_on_reaper(reaper_job *job)
{
    foreign_allocation *self = (foreign_allocation *)((char *)job - offsetof(foreign_allocation, job));
    if (!process_begin_teardown())
        return false;
    object_release((object *)self->target);
    object_release(&self->space->object);
    free(self);
    process_end_teardown();
    return true;
}

/* It may be called under a queue's lock, where nothing can be freed. */
static void destroy_foreign(object *counted)
{
    foreign_allocation *self = (foreign_allocation *)counted;
    if (self->target && object_release_unless_last(&self->target->object))
        self->target = NULL;
    if (!self->target && object_release_unless_last(&self->space->object)) {
        free(self);
        return;
    }
    self->job.step = release_on_reaper;
    reaper_add(&self->job);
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
    self->hold.held = &self->base.object;
    self->space = other;
    self->target = find_in(other, address, true);
    *found = &self->base;
    return MQY_OK;
}

void allocation_add_user(allocation *self, command *user)
{
    if (self && self->block) {
        latch_lock(&self->lock);
        pool_block_add_user(self->block, user);
        latch_unlock(&self->lock);
    } else if (self) {
        command_add_hold(user, &((foreign_allocation *)self)->hold);
    }
}

mqy_result allocation_list_users(allocation *self, command_list *users)
{
    const pool_block *block = self ? self->block : NULL;
    if (!block)
        return MQY_OK;
    mqy_result result = MQY_OK;
    latch_lock(&self->lock);
    for (size_t i = 0; i <= block->users.count && result == MQY_OK; i++) {
        command *user = i < block->users.count ? block->users.links[i].command : block->last_use;
        if (user && (result = command_list_reserve(users)) == MQY_OK)
            command_list_append(users, user, 0);
    }
    latch_unlock(&self->lock);
    return result;
}
