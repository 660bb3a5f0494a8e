#include "eviction/destination.h"

#include "base/log.h"
#include "eviction/evictor.h"
#include "residency/layout.h"

typedef struct search {
    root_buffer *root;
    place from;
    const fragment_list *parts;
    way_down *way;
} search;

void way_note_failure(way_down *way, const root_buffer *root, mqy_result result)
{
    mqy_set_last_error("%s could not be evicted, and stays where it is: %s", root->label, mqy_last_error());
    log_line(MQY_LOG_ERROR, "%s", mqy_last_error());
    evictor_keep_failure(root->space->evictor, result);
    if (!way->cause)
        way->cause = failure_capture(result);
}

static mqy_result add_extent(const search *self, tier *below, const extent_layout *layout,
                             bool may_pass_limit)
{
    pool_block *block = NULL;
    memory_extent *added;
    TRY(pool_allocate(below->pool, &(pool_request){layout->size, &block, .may_pass_limit = may_pass_limit},
                      1));
    mqy_result result = residency_add(self->root->residency, below->place, block, &layout->runs, &added);
    if (result == MQY_OK) {
        extent_enter(added, below, true);
    } else {
        block->next = self->way->unused;
        self->way->unused = block;
    }
    return result;
}

static mqy_result take_memory(const search *self, tier *below, const extent_layout *layout,
                              bool may_pass_limit)
{
    way_down *way = self->way;
    uint64_t size = layout->size;
    below->reserved += size;
    bool is_within_limit = may_pass_limit || tier_excess(below, 0) == 0;
    mqy_result result = is_within_limit ? add_extent(self, below, layout, may_pass_limit) : MQY_NOT_READY;
    below->reserved -= size;
    if (result != MQY_NOT_READY)
        return result;
    if (size > tier_limit(below) || (way->full & place_bit(below->place)))
        return MQY_ERROR_BUSY;
    if (is_within_limit)
        way->largest_block[below->place] = max_u64(way->largest_block[below->place], size);
    else
        way->demand[below->place] += size;
    return MQY_NOT_READY;
}

/* MQY_ERROR_BUSY, without words, if the next place down is to be tried. */
static mqy_result enter_tier(const search *self, place to, bool may_pass_limit)
{
    root_buffer *root = self->root;
    if (to >= self->from || (self->way->failed & place_bit(to)))
        return MQY_ERROR_BUSY;
    extent_layout layout = {0};
    mqy_result result = layout_for(root->residency, root->size, to, self->parts, &layout);
    if (result == MQY_OK && layout.size > 0)
        result = take_memory(self, &root->space->tiers[to], &layout, may_pass_limit);
    range_map_clear(&layout.runs);
    if (result == MQY_OK || result == MQY_NOT_READY || result == MQY_ERROR_BUSY)
        return result;
    log_line(MQY_LOG_INFO, "%s skips a tier: %s", root->label, mqy_last_error());
    self->way->failed |= place_bit(to);
    return MQY_ERROR_BUSY;
}

/* Where the tiers have no room, and there is no disk to go to. */
static mqy_result overfill_system_memory(const search *self)
{
    const memory_space *space = self->root->space;
    const tier *system = &space->tiers[PLACE_HOST];
    if (self->from == PLACE_HOST || (space->folder && !self->way->is_urgent))
        return MQY_ERROR_OUT_OF_MEMORY;
    if (system->pool->limit_is_set && enter_tier(self, PLACE_HOST, true) == MQY_OK)
        return MQY_OK;
    if (!self->way->cause)
        way_note_failure(self->way, self->root, fail_host_memory_is_full(space));
    return MQY_ERROR_OUT_OF_MEMORY;
}

static mqy_result choose(const search *self, place *to)
{
    const root_buffer *root = self->root;
    const way_down *way = self->way;
    bool has_disk = root->space->folder && !(way->failed & place_bit(PLACE_DISK));
    *to = residency_home(root->residency);
    bool goes_home = *to == PLACE_HOST;
    if (residency_home_address(root->residency) && *to >= PLACE_FIRST_DEVICE &&
        !(way->failed & place_bit(*to)))
        return MQY_OK; /* its host memory is an integrated device's too */
    mqy_result result = MQY_ERROR_BUSY;
    *to = PLACE_PINNED;
    if (!goes_home && !tier_has_waiters(&root->space->tiers[*to]))
        result = enter_tier(self, *to, false);
    if (result == MQY_ERROR_BUSY && (goes_home || !(root->skips_system_memory && has_disk))) {
        *to = PLACE_HOST;
        result = enter_tier(self, *to, false);
    }
    if (result != MQY_ERROR_BUSY)
        return result;
    *to = has_disk ? PLACE_DISK : PLACE_HOST;
    return has_disk ? MQY_OK : overfill_system_memory(self);
}

mqy_result destination_choose(const memory_extent *from, const fragment_list *parts, way_down *way, place *to)
{
    return choose(&(search){root_of(from), from->place, parts, way}, to);
}
