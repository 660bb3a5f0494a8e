#include "eviction/candidates.h"

#include "residency/wide_uses.h"

enum {
    MOST_WASTE = 4 /* the bytes that are evicted for each one gained, while there is a choice */
};

static candidates *candidates_of(const tier *of)
{
    return (candidates *)of->observer;
}

static memory_extent *extent_of(use_record *record)
{
    return CONTAINER_OF(record, memory_extent, uses);
}

static void list(tier_observer *observer, memory_extent *candidate, int32_t priority,
                 const use_history *history)
{
    candidates *self = (candidates *)observer;
    latch_lock(&self->lock);
    if (history) {
        candidate->uses.size = candidate->size;
        candidate->uses.may_lag = candidate->block->is_page;
        ranking_note_arrival(&self->order, &candidate->uses, *history);
    }
    ranking_list(&self->order, &candidate->uses, priority);
    candidate->block->tenant = candidate;
    latch_unlock(&self->lock);
}

static use_history unlist(tier_observer *observer, memory_extent *candidate)
{
    candidates *self = (candidates *)observer;
    latch_lock(&self->lock);
    ranking_unlist(&self->order, &candidate->uses);
    candidate->block->tenant = NULL;
    latch_unlock(&self->lock);
    return ranking_history(&candidate->uses);
}

static void note_miss(tier_observer *observer, uint64_t size, use_history history)
{
    candidates *self = (candidates *)observer;
    latch_lock(&self->lock);
    ranking_note_miss(&self->order, size, history);
    latch_unlock(&self->lock);
}

static void catch_up(use_record *record)
{
    memory_extent *page = extent_of(record);
    if (!latch_try(&root_of(page)->lock))
        return;
    extent_update_record(page);
    latch_unlock(&root_of(page)->lock);
}

void candidates_init(candidates *self, tier *of)
{
    *self = (candidates){{list, unlist, note_miss}, {.rank = RANK_TIER}, {&of->clock, .catch_up = catch_up}};
    of->observer = &self->observer;
}

static bool is_unseen(use_record *record, void *round)
{
    const memory_extent *candidate = extent_of(record);
    return candidate->holds == 0 && candidate->seen_in_round != *(const uint64_t *)round;
}

bool candidates_has_unseen(tier *of, uint64_t round)
{
    candidates *self = candidates_of(of);
    latch_lock(&self->lock);
    bool has_any = ranking_has_any(&self->order, is_unseen, &round);
    latch_unlock(&self->lock);
    return has_any;
}

/* A root unlists its extents under its own lock before it goes, so one that is listed is alive. */
memory_extent *candidates_next(tier *of, ranking_walk *walk, uint64_t round)
{
    candidates *self = candidates_of(of);
    memory_extent *found = NULL;
    latch_lock(&self->lock);
    for (use_record *record; !found && (record = ranking_next(&self->order, walk));) {
        memory_extent *next = extent_of(record);
        if (!is_unseen(record, &round))
            continue;
        if (!latch_try(&root_of(next)->lock))
            ranking_keep_to_priority(walk);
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

static bool has_higher_priority(const block_window *window, const memory_extent *seed)
{
    for (pool_block *block = window->first; block != window->last->above; block = block->above) {
        const memory_extent *tenant = block->tenant;
        if (tenant && ranking_priority(&tenant->uses) > ranking_priority(&seed->uses))
            return true;
    }
    return false;
}

static void condemn(candidates *self, const block_window *window)
{
    for (pool_block *block = window->first; block != window->last->above; block = block->above) {
        memory_extent *tenant = block->tenant;
        if (tenant) {
            ranking_condemn(&self->order, &tenant->uses);
            tenant->is_leaving = true;
        }
    }
}

condemnation candidates_condemn_around(memory_extent *seed, uint64_t size, bool is_choosy, uint64_t round)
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
    if (outcome.gained > 0 && is_choosy &&
        (outcome.evicted / outcome.gained >= MOST_WASTE || has_higher_priority(&window, seed)))
        outcome.gained = 0;
    if (outcome.gained > 0)
        condemn(self, &window);
    latch_unlock(&from->lock);
    latch_unlock(&self->lock);
    return outcome;
}
