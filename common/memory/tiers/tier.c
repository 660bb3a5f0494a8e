#include "memory/tiers/tier.h"

#include "memory/buffer.h"

static void count_device_bytes(memory_space *space, uint64_t size)
{
    uint64_t now = atomic_fetch_add(&space->device_bytes, size) + size;
    uint64_t peak = space->peak_device_bytes;
    while (peak < now && !atomic_compare_exchange_weak(&space->peak_device_bytes, &peak, now))
        continue;
}

static void unlist(tier *self, tenancy *tenant)
{
    if (tenant->listed_as)
        range_map_assign(&self->by_age, tenant->listed_as, tenant->listed_as + 1, 0);
    tenant->listed_as = 0;
}

/* Without host memory, it merely keeps the stamp that it has, or never leaves. */
static bool list_by_last_use(tier *self, root_buffer *root)
{
    tenancy *tenant = &root->replicas[self->place].tenancy;
    if (range_map_reserve(&self->by_age, 1) != MQY_OK)
        return false;
    unlist(self, tenant);
    tenant->listed_as = tenant->last_used;
    range_map_assign(&self->by_age, tenant->listed_as, tenant->listed_as + 1, (uintptr_t)root);
    return true;
}

static void list_as_newest(tier *self, root_buffer *root)
{
    root_touch(root, self->place);
    latch_lock(&self->lock);
    list_by_last_use(self, root);
    latch_unlock(&self->lock);
}

void tier_enter(tier *self, root_buffer *root, place where, bool may_leave)
{
    root->replicas[where].tenancy.tier = self;
    self->bytes += root->whole.size;
    if (where >= PLACE_FIRST_DEVICE)
        count_device_bytes(root->space, root->whole.size);
    if (may_leave)
        list_as_newest(self, root);
}

void tier_set_aside(root_buffer *root, place where)
{
    tenancy *tenant = &root->replicas[where].tenancy;
    latch_lock(&tenant->tier->lock);
    unlist(tenant->tier, tenant);
    latch_unlock(&tenant->tier->lock);
    tenant->is_set_aside = true;
}

void tier_take_back(root_buffer *root)
{
    for (place where = PLACE_HOST; where < place_count(root); where++) {
        tenancy *tenant = &root->replicas[where].tenancy;
        if (tenant->is_set_aside)
            list_as_newest(tenant->tier, root);
        tenant->is_set_aside = false;
    }
}

void tier_leave(root_buffer *root, place where)
{
    tenancy *tenant = &root->replicas[where].tenancy;
    tier *self = tenant->tier;
    if (!self)
        return;
    tier_set_aside(root, where);
    tenant->is_set_aside = false;
    tenant->tier = NULL;
    if (where >= PLACE_FIRST_DEVICE)
        root->space->device_bytes -= root->whole.size;
    self->bytes -= root->whole.size;
}

uint64_t tier_excess(const tier *self, uint64_t more)
{
    uint64_t wanted = self->reserved + more;
    wanted += self->bytes;
    return wanted - min_u64(wanted, self->limit);
}

tier_walk tier_walk_start(tier *self)
{
    /* So that even the latest root gets a new stamp when it is next touched. */
    return (tier_walk){self, .end = ++self->space->clock};
}

root_buffer *tier_walk_next(tier_walk *walk)
{
    tier *self = walk->tier;
    root_buffer *found = NULL;
    latch_lock(&self->lock);
    for (range_entry entry; !found && range_map_find(&self->by_age, walk->next, walk->end, &entry);) {
        root_buffer *root = (root_buffer *)(uintptr_t)entry.value;
        walk->next = entry.end;
        if (root->replicas[self->place].tenancy.last_used != entry.begin && list_by_last_use(self, root)) {
            walk->met_contested_root |= root->replicas[self->place].tenancy.listed_as >= walk->end;
            continue;
        }
        if (latch_try(&root->lock))
            found = root;
        else if (!root_is_operand_of_this_thread(root))
            walk->met_contested_root = true;
    }
    latch_unlock(&self->lock);
    return found;
}
