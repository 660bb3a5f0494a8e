#include "eviction/destination.h"

#include "base/log.h"
#include "eviction/evictor.h"
#include "residency/layout.h"

typedef struct search {
    root_buffer *root;
    place from;
    const fragment_list *parts;
    way_down *way;
    bool may_pin_anyway; /* system memory is full */
} search;

void way_note_failure(way_down *way, const root_buffer *root, mqy_result result)
{
    mqy_set_last_error("%s could not be evicted, and stays where it is: %s", root->label, mqy_last_error());
    log_line(MQY_LOG_ERROR, "%s", mqy_last_error());
    evictor_keep_failure(root->space->evictor, result);
    if (!way->cause)
        way->cause = failure_capture(result);
}

/* ---- Orders ---- */

static void close_order(block_order *order)
{
    if (order->size == 0)
        return;
    pool_free(order->block);
    failure_release(order->refusal);
    tier_end_flux(order->from);
    *order = (block_order){0};
}

void way_fill_order(way_down *way)
{
    block_order *order = &way->orders[way->open_order.from->place];
    close_order(order);
    *order = way->open_order;
    way->open_order = (block_order){0};
    tier_begin_flux(order->from);
    pool_request request = {order->size, &order->block, .may_pass_limit = order->may_pass_limit};
    mqy_result result = pool_allocate(order->from->pool, &request, 1);
    if (result != MQY_OK && result != MQY_NOT_READY)
        order->refusal = failure_capture(result);
}

void way_close_orders(way_down *way)
{
    for (place where = PLACE_HOST; where < PLACE_FIRST_DEVICE; where++)
        close_order(&way->orders[where]);
}

/* MQY_NOT_READY if it has opened an order, or the pool is at its limit. */
static mqy_result find_block(way_down *way, block_order wanted)
{
    block_order *order = &way->orders[wanted.from->place];
    if (order->size == wanted.size && (order->may_pass_limit || !wanted.may_pass_limit))
        return order->block ? MQY_OK : order->refusal ? failure_raise(order->refusal) : MQY_NOT_READY;
    if (order->size == 0 &&
        pool_take_cached(wanted.from->pool, &(pool_request){wanted.size, .block = &wanted.block})) {
        tier_begin_flux(wanted.from);
        *order = wanted;
        return MQY_OK;
    }
    way->open_order = wanted;
    return MQY_NOT_READY;
}

/* ---- Choosing ---- */

static mqy_result add_extent(const search *self, tier *below, const extent_layout *layout,
                             bool may_pass_limit)
{
    pool_block **block = &self->way->orders[below->place].block;
    memory_extent *added;
    TRY(find_block(self->way, (block_order){below, layout->size, .may_pass_limit = may_pass_limit}));
    TRY(residency_add(self->root->residency, below->place, *block, &layout->runs, &added));
    extent_enter(added, below, true);
    *block = NULL;
    return MQY_OK;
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
    if (result != MQY_NOT_READY || way->open_order.size > 0)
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
    if (result == MQY_OK && layout.size > 0 && to == PLACE_PINNED && self->way->avoids_pinning &&
        !root->skips_system_memory && !self->may_pin_anyway)
        result = MQY_ERROR_BUSY;
    else if (result == MQY_OK && layout.size > 0)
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
    mqy_result result = system->pool->limit_is_set ? enter_tier(self, PLACE_HOST, true) : MQY_ERROR_BUSY;
    if (result != MQY_ERROR_BUSY)
        return result;
    if (!self->way->cause)
        way_note_failure(self->way, self->root, fail_host_memory_is_full(space));
    return MQY_ERROR_OUT_OF_MEMORY;
}

static mqy_result choose(search *self, place *to)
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
    bool prefers_disk =
        has_disk && (root->skips_system_memory || tier_has_waiters(&root->space->tiers[PLACE_HOST]));
    if (result == MQY_ERROR_BUSY && (goes_home || !prefers_disk)) {
        *to = PLACE_HOST;
        result = enter_tier(self, *to, false);
    }
    if (result == MQY_ERROR_BUSY && way->avoids_pinning && !goes_home) {
        self->may_pin_anyway = true;
        *to = PLACE_PINNED;
        result = enter_tier(self, *to, false);
    }
    if (result != MQY_ERROR_BUSY)
        return result;
    *to = has_disk ? PLACE_DISK : PLACE_HOST;
    return has_disk ? MQY_OK : overfill_system_memory(self);
}

mqy_result destination_choose(const memory_extent *from, const fragment_list *parts, way_down *way, place *to)
{
    return choose(&(search){root_of(from), from->place, parts, .way = way}, to);
}
