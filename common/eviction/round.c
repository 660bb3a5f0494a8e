#include "eviction/round.h"

#include "eviction/candidates.h"
#include "eviction/departure.h"
#include "eviction/evictor.h"
#include "migration/reasons.h"
#include "migration/write_back.h"
#include "residency/wide_uses.h"

#include <stdio.h>

enum {
    MOST_SPARED = 16,      /* in search of idle victims */
    MOST_PASSED_OVER = 64, /* at a limit, so that stalled work does not slow every later call */
    MOST_UNDER_WAY = 8     /* on request: enough to keep the link full, while the first are freed */
};

#define LARGER_THAN_ANY_SLAB (UINT64_C(1) << 62)

/* A search for victims in one tier. */
typedef struct pass {
    eviction *call;
    tier *from;
    uint64_t wanted, going;
    uint64_t met;        /* the bytes of its victims' blocks, whether they go or not */
    uint64_t block_size; /* 0 unless they are to make room for a block */
    bool is_choosy;      /* it spares those that are busy, or would cost much */
    bool is_on_request; /* its victims are dismissed ones; the first write-back is then the one to wait for */
    size_t spared, passed_over, gone;
} pass;

static void explain_eviction(const pass *self, const root_buffer *root, const memory_extent *gone)
{
    const tier *cleared = self->call->tier;
    const char *from = place_name(root->space, self->from->place);
    char reason[REASON_SIZE];
    if (self->is_on_request)
        snprintf(reason, sizeof reason, "the program has evicted or discarded it");
    else if (self->from->place >= PLACE_FIRST_DEVICE && self->from != cleared)
        snprintf(reason, sizeof reason, "it has been written back from %s", from);
    else if (self->from != cleared)
        snprintf(reason, sizeof reason, "%s is at its limit of %" PRIu64 " bytes, and must take more from %s",
                 from, tier_limit(self->from), place_name(root->space, cleared->place));
    else if (self->call->way.is_urgent)
        snprintf(reason, sizeof reason, "%s is full, and %" PRIu64 " more bytes are needed", from,
                 self->wanted);
    else
        snprintf(reason, sizeof reason, "%s would pass its limit of %" PRIu64 " bytes", from,
                 tier_limit(cleared));
    trace_arguments arguments = {0};
    trace_add_text(&arguments, "reason", reason);
    explain_object(&arguments, root);
    trace_add_text(&arguments, "from", from);
    trace_add_number(&arguments, "offset", gone->runs->begin);
    trace_add_number(&arguments, "bytes", gone->size);
    trace_add_text(&arguments, "call", trace_call);
    trace_instant(&(trace_event){"eviction", "eviction", trace_thread_track(), process_now_ns(),
                                 .arguments = &arguments});
}

/* ---- One victim ---- */

/* Returns whether it has gone, or is worth waiting for. */
static bool note_state(pass *self, departure_state state, command *awaited)
{
    eviction *call = self->call;
    if (!awaited) {
        call->has_progressed |= state == DEPARTURE_DONE;
        return state != DEPARTURE_IMPOSSIBLE;
    }
    bool is_over = command_poll(awaited);
    call->has_progressed |= is_over;
    if (state == DEPARTURE_COPYING && !(self->is_on_request && call->found.own_copy))
        blockers_note_own_copy(&call->found, awaited);
    if (state == DEPARTURE_IN_USE && !is_over)
        return blockers_note_user(&call->found, awaited, call->has_patience);
    return state != DEPARTURE_IMPOSSIBLE;
}

static void pass_over(pass *self, memory_extent *candidate)
{
    self->passed_over++;
    extent_note(candidate, USE_GOES_ON); /* the next round starts with others */
}

/* It lets go of the root's lock. Returns false if it has only got memory for the step. */
static bool take_step(pass *self, memory_extent *victim)
{
    root_buffer *root = root_of(victim);
    way_down *way = &self->call->way;
    command *awaited;
    departure_state state = departure_step(victim, way, &awaited);
    if (way->open_order.size > 0) {
        latch_unlock(&root->lock);
        way_fill_order(way);
        return false;
    }
    bool goes = note_state(self, state, awaited);
    victim->seen_in_round = self->call->round;
    victim->is_leaving = goes;
    if (state == DEPARTURE_IMPOSSIBLE && self->is_on_request && !way->cause)
        way->cause = failure_capture(MQY_ERROR_OUT_OF_MEMORY);
    self->gone += state == DEPARTURE_DONE;
    self->met += victim->block->size;
    if (goes)
        self->going += victim->size;
    else
        pass_over(self, victim);
    if (state == DEPARTURE_DONE && trace_is_on)
        explain_eviction(self, root, victim);
    latch_unlock(&root->lock);
    command_release(awaited);
    if (state == DEPARTURE_DONE)
        extent_free(victim);
    way_close_orders(way);
    return true;
}

/* As take_step. A finished write-back makes both of its ends look dispensable, so the extent that it was for
 * goes first. Otherwise the copy might be evicted, and made again, for ever. */
static bool try_to_evict(pass *self, memory_extent *victim)
{
    memory_extent *owner = write_back_find(victim);
    if (!owner || owner == victim || !write_back_is_wanted(owner) || !command_poll(owner->write_back.command))
        return take_step(self, victim);
    bool counts = owner->tier == self->from && owner->seen_in_round != self->call->round;
    take_step(counts ? self : &(pass){self->call, owner->tier, .wanted = self->wanted}, owner);
    return false;
}

static void evict(pass *self, memory_extent *victim, ranking_walk *walk)
{
    if (!try_to_evict(self, victim))
        ranking_step_back(walk);
}

/* With its root's lock; or NULL. */
static memory_extent *next_candidate(pass *self, ranking_walk *walk)
{
    memory_extent *next;
    while ((next = candidates_next(self->from, walk, self->call->round))) {
        if (extent_is_pinned(next))
            extent_set_aside(next);
        else if (extent_has_wide_uses(next) && extent_collect_uses(next) == MQY_OK)
            ranking_step_back(walk); /* it may have another rank now */
        else
            break;
        latch_unlock(&root_of(next)->lock);
    }
    return next;
}

/* ---- Choosing ---- */

/* A loop or a scan has left such an extent just now, and to spare each would evict all that the policy keeps.
 * The wait is short, or for work that the caller's own comes after. */
static bool is_passing_through(const pass *self, const memory_extent *cold, const command *user)
{
    return user->queue == self->call->asker.queue || queue_is_job(user->queue) || cold->uses.period > 0;
}

/* What has been prefetched does not go before another extent that is merely busy. */
static bool is_better_spared(const pass *self, const memory_extent *candidate, const ranking_walk *walk)
{
    if (!self->is_choosy || candidate->write_back.command)
        return false;
    if (candidate->uses.is_promised && self->spared > 0)
        return true;
    const command *user = pool_block_unfinished_user(candidate->block);
    return user && !(walk->stage == STAGE_COLD && is_passing_through(self, candidate, user));
}

/* Returns whether any are going, and none has to stay. */
static bool evict_condemned(pass *self, uint64_t expected_bytes)
{
    ranking_walk walk = ranking_walk_condemned();
    pass condemned = {self->call, self->from, .wanted = self->wanted};
    for (memory_extent *victim; (victim = next_candidate(&condemned, &walk));)
        evict(&condemned, victim, &walk);
    self->call->found.is_contested |= condemned.met < expected_bytes;
    self->passed_over += condemned.passed_over;
    return condemned.going > 0 && condemned.passed_over == 0;
}

/* Small extents share slabs, so the first ones may free nothing that a larger block could use. */
static void evict_with_neighbours(pass *self, memory_extent *seed)
{
    uint64_t size = min_u64(self->block_size, self->wanted);
    condemnation outcome =
        candidates_condemn_around(seed, self->block_size, self->is_choosy, self->call->round);
    if (outcome.evicted == 0)
        pass_over(self, seed);
    latch_unlock(&root_of(seed)->lock);
    self->spared += outcome.evicted > 0 && outcome.gained == 0;
    if (outcome.gained > 0 && evict_condemned(self, outcome.evicted))
        self->going += outcome.gained == self->block_size ? max_u64(size, outcome.evicted) : outcome.gained;
}

static bool is_over(const pass *self)
{
    bool is_last_hope = self->block_size > 0 && self->call->way.is_urgent;
    return self->going >= self->wanted || (self->is_choosy && self->spared >= MOST_SPARED) ||
           (!is_last_hope && self->passed_over >= MOST_PASSED_OVER);
}

static void walk_tier(pass *self)
{
    ranking_walk walk =
        ranking_walk_all(&self->from->clock, self->from == self->call->tier && self->call->asker.is_use);
    for (memory_extent *candidate; !is_over(self) && (candidate = next_candidate(self, &walk));) {
        if (is_better_spared(self, candidate, &walk)) {
            self->spared++;
            latch_unlock(&root_of(candidate)->lock);
        } else if (self->block_size > 0) {
            evict_with_neighbours(self, candidate);
        } else {
            evict(self, candidate, &walk);
        }
        if (self->is_choosy && self->spared > 0)
            ranking_keep_to_priority(&walk);
    }
}

/* Returns whether anything has gone, or is going. */
static bool evict_from(eviction *call, tier *from, uint64_t wanted, uint64_t block_size)
{
    pass self = {call, from, wanted, .block_size = block_size, .is_choosy = true};
    if (block_size > 0 && evict_condemned(&self, 0))
        return true;
    walk_tier(&self);
    self.is_choosy = false;
    if (self.spared > 0)
        walk_tier(&self);
    call->found.is_contested |= !is_over(&self) && candidates_has_unseen(from, call->round);
    return self.going > 0;
}

/* ---- A round ---- */

static void make_room_below(eviction *self, place where)
{
    way_down *way = &self->way;
    tier *below = &self->space->tiers[where];
    uint64_t demand = way->demand[where];
    uint64_t block_size = demand > 0 ? 0 : way->largest_block[where];
    way->demand[where] = way->largest_block[where] = 0;
    if (demand == 0 && block_size == 0)
        return;
    uint64_t wanted =
        block_size > 0 ? min_u64(block_size, pool_deficit(below->pool, &(pool_request){.size = block_size}))
                       : tier_excess(below, min_u64(demand, tier_limit(below)));
    bool has_way_down = where > PLACE_HOST || self->space->folder || block_size == 0;
    if (wanted > 0 && has_way_down && evict_from(self, below, wanted, block_size))
        return;
    way->full |= wanted > 0 ? place_bit(where) : 0;
    self->has_progressed = true;
}

static void end_round(eviction *self, uint64_t failed_before)
{
    make_room_below(self, PLACE_PINNED);
    make_room_below(self, PLACE_HOST);
    way_close_orders(&self->way);
    self->has_progressed |= self->way.failed != failed_before;
}

static void run_round(eviction *self, uint64_t wanted, uint64_t block_size)
{
    assert_none_held(RANK_BUFFER);
    uint64_t failed_before = self->way.failed;
    evict_from(self, self->tier, wanted, block_size);
    end_round(self, failed_before);
}

static bool is_dismissed(const memory_extent *candidate, uint64_t dismissal)
{
    return candidate->dismissal > 0 && candidate->dismissal <= dismissal && candidate->tier &&
           candidate->holds == 0 && !extent_has_wide_uses(candidate) && !extent_is_pinned(candidate);
}

bool evict_dismissed(eviction *self, root_buffer *root, uint64_t dismissal, footprint *rest)
{
    assert_none_held(RANK_BUFFER);
    uint64_t failed_before = self->way.failed;
    pass victims = {self, self->tier, .is_on_request = true};
    size_t under_way = 0;
    for (extent_walk walk = {rest->begin, .end = rest->end};
         walk.at < walk.end && under_way < MOST_UNDER_WAY;) {
        uint64_t from = walk.at;
        size_t ended_before = victims.gone + victims.passed_over;
        latch_lock(&root->lock);
        if (!residency_next(root->residency, self->tier->place, &walk) ||
            !is_dismissed(walk.extent, dismissal))
            latch_unlock(&root->lock);
        else if (!try_to_evict(&victims, walk.extent))
            walk.at = from;
        else
            under_way += victims.gone + victims.passed_over == ended_before;
        if (under_way == 0)
            rest->begin = walk.at;
    }
    self->has_kept_any |= victims.passed_over > 0;
    end_round(self, failed_before);
    return under_way > 0;
}

bool evict_excess(eviction *self)
{
    pool *from = self->tier->pool;
    if (tier_is_over_limit(self->tier)) {
        evict_to_limit(self);
        return true;
    }
    pool_keep_to_limit(from);
    uint64_t overdraft = pool_overdraft(from);
    if (overdraft > 0)
        evict_whole_slabs(self, overdraft);
    /* Its busy blocks may turn out to leave mere gaps. */
    self->found.is_contested |= from->may_be_past_limit && pool_busy_bytes(from) > 0;
    return overdraft > 0;
}

void evict_to_limit(eviction *self)
{
    run_round(self, tier_excess(self->tier, 0), 0);
}

void evict_for_blocks(eviction *self, uint64_t bytes, uint64_t size)
{
    run_round(self, bytes, size);
}

void evict_whole_slabs(eviction *self, uint64_t bytes)
{
    run_round(self, bytes, LARGER_THAN_ANY_SLAB);
}

void eviction_begin_round(eviction *self)
{
    blockers_forget(&self->found);
    self->has_progressed = false;
    self->round = evictor_next_round(self->space->evictor);
}

void eviction_end(eviction *self)
{
    blockers_forget(&self->found);
    failure_release(self->way.cause);
}
