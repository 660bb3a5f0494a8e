#include "eviction/candidates.h"

static candidates *candidates_of(const tier *of)
{
    return (candidates *)of->observer;
}

static void list(tier_observer *observer, memory_extent *candidate)
{
    candidates *self = (candidates *)observer;
    latch_lock(&self->lock);
    if (recency_list(&self->order, &candidate->uses))
        candidate->block->tenant = candidate;
    latch_unlock(&self->lock);
}

static void unlist(tier_observer *observer, memory_extent *candidate)
{
    candidates *self = (candidates *)observer;
    latch_lock(&self->lock);
    recency_unlist(&self->order, &candidate->uses);
    candidate->block->tenant = NULL;
    latch_unlock(&self->lock);
}

void candidates_init(candidates *self, tier *of)
{
    *self = (candidates){{list, unlist}, .lock = {.rank = RANK_TIER}};
    of->observer = &self->observer;
}

void candidates_clear(candidates *self)
{
    range_map_clear(&self->order.order);
}

/* A root unlists its extents under its own lock before it goes, so one that is listed is alive. */
memory_extent *candidates_next(tier *of, recency_walk *walk, uint64_t round)
{
    candidates *self = candidates_of(of);
    memory_extent *found = NULL;
    latch_lock(&self->lock);
    for (use_record *record; !found && (record = recency_next(&self->order, walk));) {
        memory_extent *next = (memory_extent *)((char *)record - offsetof(memory_extent, uses));
        if (next->holds > 0 || next->seen_in_round == round)
            continue;
        if (!latch_try(&root_of(next)->lock))
            walk->has_left_out = true;
        else if (next->holds > 0) /* holds are taken under that lock */
            latch_unlock(&root_of(next)->lock);
        else
            found = next;
    }
    latch_unlock(&self->lock);
    return found;
}

static bool may_leave(const pool_block *block, void *round)
{
    const memory_extent *tenant = block->tenant;
    return tenant && tenant->holds == 0 && residency_pins(tenant->of) == 0 &&
           tenant->seen_in_round != *(const uint64_t *)round;
}

/* The others in a window that does not help would give the same answer. */
static void pass_over(const block_window *window, uint64_t round)
{
    for (pool_block *block = window->first; block != window->last->above; block = block->above) {
        if (block->tenant)
            ((memory_extent *)block->tenant)->seen_in_round = round;
    }
}

/* Without host memory it fails. */
static bool condemn(candidates *self, const block_window *window)
{
    for (pool_block *block = window->first; block != window->last->above; block = block->above) {
        memory_extent *tenant = block->tenant;
        if (!tenant)
            continue;
        if (!recency_condemn(&self->order, &tenant->uses))
            return false;
        tenant->is_leaving = true;
    }
    return true;
}

condemnation candidates_condemn_around(memory_extent *seed, uint64_t size, uint64_t most_waste,
                                       uint64_t round)
{
    assert_held(&root_of(seed)->lock);
    candidates *self = candidates_of(seed->tier);
    pool *from = seed->block->pool;
    block_window window;
    condemnation outcome = {0};
    latch_lock(&self->lock);
    latch_lock(&from->lock);
    if (slabs_find_window(seed->block, round_up(size, BLOCK_ALIGNMENT), may_leave, &round, &window))
        outcome = (condemnation){window.live_bytes, min_u64(window.size, size)};
    else
        pass_over(&window, round);
    if (outcome.gained > 0 && (outcome.evicted / outcome.gained >= most_waste || !condemn(self, &window)))
        outcome.gained = 0;
    latch_unlock(&from->lock);
    latch_unlock(&self->lock);
    return outcome;
}
