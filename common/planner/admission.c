#include "planner/admission.h"

#include "base/machine.h"
#include "base/settings.h"
#include "eviction/evictor.h"
#include "eviction/round.h"
#include "planner/planner.h"
#include "queue/callers_code.h"

enum {
    MOST_LATE_ROUNDS = 8 /* past the patience, while other threads' calls keep changing the picture */
};

typedef struct admission {
    demand *wanted;
    tier *tier;
    line *line;
    line_waiter waiter;
    eviction eviction;
    bool is_holding;
    bool passes_size_limit, passes_pool_limit; /* see tier.h */
    bool has_work_for_background, has_repacked, has_awaited_caller;
    unsigned late_rounds;
    failure *refusal; /* the driver's, at the latest try; or NULL */
    backoff since_progress;
} admission;

static uint64_t patience_ns(void)
{
    return setting_number(SETTING_EVICTION_PATIENCE_MS) * 1000000;
}

/* Whether the latest round has achieved nothing, and has found no command that is worth waiting for. */
static bool is_stuck(const eviction *call)
{
    return !call->has_progressed && !call->found.own_copy && !call->found.user;
}

/* ---- Holding ---- */

static void take_hold(admission *self)
{
    if (self->is_holding)
        return;
    self->is_holding = true;
    tier_begin_flux(self->tier);
    if (self->wanted->hold)
        self->wanted->hold(self->wanted);
    self->tier->reserved += self->wanted->extent_bytes;
}

/* A call that is not being served has nothing, so that it is in no other's way. */
static void let_go(admission *self)
{
    demand *wanted = self->wanted;
    if (!self->is_holding)
        return;
    self->is_holding = false;
    for (pool_request *request = wanted->requests; request < wanted->requests + wanted->count; request++) {
        pool_free(*request->block);
        *request->block = NULL;
    }
    self->tier->reserved -= wanted->extent_bytes;
    if (wanted->let_go)
        wanted->let_go(wanted);
    tier_end_flux(self->tier);
}

/* ---- Trying ---- */

static bool is_past_size_limit(const admission *self)
{
    return self->wanted->extent_bytes > 0 && !self->passes_size_limit && tier_excess(self->tier, 0) > 0;
}

/* MQY_NOT_READY while a limit or the driver stands in the way. */
static mqy_result try_to_allocate(admission *self)
{
    failure_release(self->refusal);
    self->refusal = NULL;
    if (is_past_size_limit(self))
        return MQY_NOT_READY;
    mqy_result result = pool_allocate(self->tier->pool, self->wanted->requests, self->wanted->count);
    if (result != MQY_ERROR_OUT_OF_MEMORY)
        return result;
    self->refusal = failure_capture(result);
    return MQY_NOT_READY;
}

/* Returns whether there is any that is worth waiting for. */
static bool note_released_memory(admission *self)
{
    eviction *call = &self->eviction;
    pool_prospects prospects;
    pool_find_prospects(self->tier->pool, &prospects);
    bool is_coming = false;
    for (size_t i = 0; i < prospects.user_count; i++) {
        if (command_poll(prospects.users[i]))
            is_coming = call->has_progressed = true;
        else
            is_coming |= blockers_note_user(&call->found, prospects.users[i], call->has_patience);
        command_release(prospects.users[i]);
    }
    call->found.is_contested |= prospects.is_in_transit;
    return is_coming;
}

/* Then no eviction can help, and the driver has the last word. */
static bool is_larger_than_device(const admission *self)
{
    place where = self->tier->place;
    uint64_t capacity = where >= PLACE_FIRST_DEVICE
                            ? self->eviction.space->memory_sizes[where - PLACE_FIRST_DEVICE]
                        : self->refusal ? machine_memory_size()
                                        : 0;
    bool is_larger = false;
    for (size_t i = 0; i < self->wanted->count && capacity > 0; i++)
        is_larger |= self->wanted->requests[i].size > capacity;
    return is_larger;
}

static const pool_request *first_unserved(const demand *wanted)
{
    for (size_t i = 0; i < wanted->count; i++) {
        if (!*wanted->requests[i].block)
            return &wanted->requests[i];
    }
    return NULL;
}

/* The bytes that a pool that cannot grow would have to get back. */
static uint64_t count_lacking(const admission *self)
{
    const pool_request *first = first_unserved(self->wanted);
    if (!first)
        return 0;
    uint64_t lacking = self->refusal ? first->size : max_u64(1, pool_deficit(self->tier->pool, first));
    lacking = min_u64(lacking, min_u64(first->size, INT64_MAX));
    for (const pool_request *each = first + 1; each < self->wanted->requests + self->wanted->count; each++)
        lacking = min_u64(lacking + (*each->block ? 0 : each->size), INT64_MAX);
    return lacking;
}

/* Released memory that would be enough costs less than an eviction. */
static void make_room_in_pool(admission *self)
{
    const pool_request *first = first_unserved(self->wanted);
    if (!first)
        return;
    uint64_t lacking = count_lacking(self);
    bool may_be_enough = pool_busy_bytes(self->tier->pool) >= min_u64(first->size, lacking);
    if (may_be_enough && note_released_memory(self))
        return;
    if (first->is_page) /* a gap in a slab is of no use to it */
        evict_whole_slabs(&self->eviction, lacking);
    else
        evict_for_blocks(&self->eviction, lacking, first->size);
    if (!may_be_enough && is_stuck(&self->eviction))
        note_released_memory(self);
}

/* ---- Waiting ---- */

/* The caller's code may be waiting for a call that is behind this one. */
static void step_aside(admission *self)
{
    let_go(self);
    line_set_stalled_from(self->line, &self->waiter, 0);
}

/* The patience starts again whenever the user's queue gets further. */
static void await_user(admission *self, command *user)
{
    uint64_t completed = queue_completed_count(user->queue);
    uint64_t returns = pool_returns(self->tier->pool);
    while (!command_poll(user) && process_is_usable() && pool_returns(self->tier->pool) == returns) {
        uint64_t now_completed = queue_completed_count(user->queue);
        if (now_completed != completed)
            self->since_progress = (backoff){0};
        completed = now_completed;
        if (self->waiter.stalled_from_ns != 0 && command_may_await_caller(user))
            step_aside(self);
        if (backoff_pause(&self->since_progress) >= patience_ns()) {
            queue_note_overdue(user);
            return;
        }
        if (self->is_holding && !line_is_served(self->line, &self->waiter))
            return; /* to let go */
    }
}

static bool is_in_time(admission *self)
{
    return backoff_elapsed(&self->since_progress) < patience_ns();
}

/* A full device waits for as long as it works, but only for the patience behind the caller's code, which may
 * be waiting for this call. */
static bool may_outwait_stall(admission *self)
{
    const blockers *found = &self->eviction.found;
    if (!self->refusal)
        return found->is_contested && is_in_time(self);
    if (found->is_stalled_on_device || (blockers_may_pass(found) && is_in_time(self)))
        return true;
    return found->is_contested && self->tier->pool->calls_in_allocator == 0 &&
           (!found->is_stalled_behind_caller || self->late_rounds++ < MOST_LATE_ROUNDS);
}

/* Returns whether another round may help. */
static bool await_change(admission *self)
{
    const blockers *found = &self->eviction.found;
    if (!process_is_usable())
        return false;
    /* After progress, the next round renews its time anyway. */
    if (self->eviction.has_progressed ? self->waiter.stalled_from_ns == 0 : !is_stuck(&self->eviction))
        line_set_stalled_from(self->line, &self->waiter, NO_DEADLINE);
    if (self->eviction.has_progressed) {
        if (!self->has_awaited_caller) /* the calls that overtake it may bring new victims for ever */
            self->since_progress = (backoff){0};
        self->late_rounds = 0;
    } else if (found->own_copy) {
        (void)command_wait(found->own_copy); /* the next step reads its result */
    } else if (found->user) {
        await_user(self, found->user);
    } else if (may_outwait_stall(self)) {
        self->has_awaited_caller |= found->is_stalled_behind_caller;
        if (self->late_rounds > 0 && !found->is_stalled_on_device)
            line_set_stalled_from(self->line, &self->waiter, NO_DEADLINE);
        else if (blockers_are_stalled(found))
            step_aside(self);
        else if (self->tier->in_flux > 1)
            let_go(self); /* the other may be waiting for this one too */
        backoff_pause(&self->since_progress);
    } else {
        return false;
    }
    return true;
}

/* ---- Giving in ---- */

static bool allow_held_blocks(admission *self)
{
    bool any = false;
    for (pool_request *request = self->wanted->requests;
         request < self->wanted->requests + self->wanted->count; request++) {
        any |= request->reuse == REUSE_ANY;
        request->reuse = request->reuse == REUSE_ANY ? REUSE_EVEN_HELD : request->reuse;
    }
    return any;
}

/* A command's own small blocks may be all that keeps large slabs from going back. So once, it lets them leave
 * too, and starts again with new slabs. Returns whether it has. */
static bool repack(admission *self)
{
    pool *from = self->tier->pool;
    if (self->has_repacked || !self->wanted->hold || is_past_size_limit(self))
        return false;
    uint64_t lacking = count_lacking(self);
    uint64_t gaps = pool_idle_bytes(from);
    if (lacking == 0 || gaps < (self->refusal ? SLAB_GRANULE : lacking))
        return false;
    self->has_repacked = true;
    let_go(self);
    pool_trim(from, 0);
    for (bool may_change = true; may_change && pool_idle_bytes(from) + lacking > gaps; pool_trim(from, 0)) {
        eviction_begin_round(&self->eviction);
        evict_whole_slabs(&self->eviction, lacking);
        may_change = (self->refusal || !is_stuck(&self->eviction)) && await_change(self);
    }
    return true;
}

static mqy_result refuse_full(const admission *self)
{
    const failure *cause = self->eviction.way.cause;
    mqy_result result = failure_raise(self->refusal);
    return cause ? FAIL(result, "%s; %s", self->refusal->message, cause->message) : result;
}

/* Nothing more can leave. Returns MQY_NOT_READY if the request is to be tried on other terms. */
static mqy_result give_in(admission *self)
{
    const demand *wanted = self->wanted;
    const failure *cause = self->eviction.way.cause;
    if (self->refusal)
        return refuse_full(self);
    if (cause && wanted->at_limit != PASS_LIMIT)
        return failure_raise(cause);
    if (wanted->at_limit == KEEP_LIMIT)
        return fail_host_memory_is_full(self->eviction.space);
    self->has_work_for_background |= blockers_may_pass(&self->eviction.found);
    self->passes_pool_limit = !is_past_size_limit(self);
    self->passes_size_limit = true;
    return MQY_NOT_READY;
}

/* ---- In line ---- */

static uint64_t count_changes(const admission *self)
{
    return self->tier->ended_fluxes + pool_returns(self->tier->pool);
}

/* Those before it would wait for what it holds. That includes one that it has overtaken, and that resumes. */
static void await_service(admission *self)
{
    if (line_try_service(self->line, &self->waiter, patience_ns()))
        return;
    let_go(self);
    uint64_t asleep_from_ns = process_now_ns();
    line_await_service(self->line, &self->waiter, patience_ns());
    if (self->since_progress.start_ns != 0) /* the others' turns use none of its patience */
        self->since_progress.start_ns += process_now_ns() - asleep_from_ns;
}

/* MQY_NOT_READY if there is to be another. */
static mqy_result take_round(admission *self)
{
    eviction *call = &self->eviction;
    await_service(self);
    take_hold(self);
    for (size_t i = 0; i < self->wanted->count; i++)
        self->wanted->requests[i].may_pass_limit = self->passes_pool_limit;
    uint64_t changes = count_changes(self);
    mqy_result result = try_to_allocate(self);
    if (result != MQY_NOT_READY)
        return result;

    eviction_begin_round(call);
    if (is_larger_than_device(self))
        return give_in(self);
    call->way.is_urgent = self->refusal != NULL;
    if (is_past_size_limit(self))
        evict_to_limit(call);
    else
        make_room_in_pool(self);
    call->found.is_contested |= self->tier->in_flux > 1 || count_changes(self) != changes;
    bool may_succeed = (is_stuck(call) && allow_held_blocks(self)) || await_change(self) || repack(self);
    return may_succeed ? MQY_NOT_READY : give_in(self);
}

static mqy_result wait_in_line(admission *self, memory_space *space)
{
    self->line = planner_line(space->planner, self->tier);
    self->eviction = (eviction){space, self->tier, .has_patience = true, self->wanted->asker};
    line_join(self->line, &self->waiter);
    mqy_result result;
    while ((result = take_round(self)) == MQY_NOT_READY)
        continue;
    failure *cause = result == MQY_OK ? NULL : failure_capture(result); /* freeing may set another */
    if (cause)
        let_go(self);
    evictor_note_call(space->evictor, self->eviction.way.failed, self->has_work_for_background);
    line_leave(self->line, &self->waiter);
    eviction_end(&self->eviction);
    if (cause && self->refusal)
        pool_trim(self->tier->pool, 0);
    pool_keep_to_limit(self->tier->pool);
    failure_release(self->refusal);
    return failure_raise_and_release(cause);
}

mqy_result admit(memory_space *space, tier *into, demand *wanted)
{
    assert_none_held(RANK_BUFFER);
    admission self = {wanted, .tier = into};
    mqy_result result = MQY_NOT_READY;
    if (!tier_has_waiters(into)) {
        take_hold(&self);
        result = try_to_allocate(&self);
    }
    if (result == MQY_NOT_READY)
        result = wait_in_line(&self, space);
    if (result == MQY_OK)
        return MQY_OK;
    failure *cause = failure_capture(result);
    let_go(&self);
    return failure_raise_and_release(cause);
}

mqy_result admission_keep_limit(memory_space *space, tier *lowered)
{
    assert_none_held(RANK_BUFFER);
    admission self = {&(demand){0}, lowered, planner_line(space->planner, lowered),
                      .eviction = {space, lowered, .has_patience = true}};
    bool is_over;
    line_join(self.line, &self.waiter);
    do {
        line_await_service(self.line, &self.waiter, patience_ns());
        eviction_begin_round(&self.eviction);
        is_over = evict_excess(&self.eviction);
    } while (is_over && await_change(&self));
    evictor_note_call(space->evictor, self.eviction.way.failed, blockers_may_pass(&self.eviction.found));
    line_leave(self.line, &self.waiter);
    lowered->pool->may_be_past_limit = true;
    pool_keep_to_limit(lowered->pool);
    mqy_result result = is_over ? failure_raise(self.eviction.way.cause) : MQY_OK;
    eviction_end(&self.eviction);
    return result;
}

/* ---- Single blocks ---- */

mqy_result admit_block(memory_space *space, tier *into, pool_request request)
{
    *request.block = NULL;
    if (!tier_has_waiters(into) && pool_take_cached(into->pool, &request))
        return MQY_OK;
    TRY(admit(space, into, &(demand){&request, .count = 1}));
    tier_end_flux(into);
    return MQY_OK;
}

mqy_result admit_extent(memory_space *space, tier *into, uint64_t size, at_limit rule, pool_block **block)
{
    *block = NULL;
    TRY(admit(space, into, &(demand){&(pool_request){size, .block = block}, 1, size, .at_limit = rule}));
    tier_end_flux(into);
    return MQY_OK;
}

void admit_adopted(memory_space *space, tier *into, pool_block *block)
{
    if (admit(space, into, &(demand){&(pool_request){0}, 0, block->size, .at_limit = PASS_LIMIT}) == MQY_OK)
        tier_end_flux(into);
    else
        into->reserved += block->size;
    pool_count_adopted(block);
    pool_keep_to_limit(into->pool);
}

/* Contents that never change are not written back, and so would never get into pinned memory. But pinning is
 * slow, and pays only for what will cross the link again and again. */
mqy_result admit_first_contents(memory_space *space, uint64_t size, bool skips_system_memory,
                                pool_block **block, tier **into)
{
    *into = &space->tiers[PLACE_PINNED];
    if ((space->tiers[PLACE_FIRST_DEVICE].pool->limit_is_set || skips_system_memory) &&
        size <= tier_limit(*into)) {
        mqy_result result = admit_extent(space, *into, size, KEEP_LIMIT, block);
        if (result != MQY_ERROR_OUT_OF_MEMORY)
            return result;
    }
    *into = &space->tiers[PLACE_HOST];
    return admit_extent(space, *into, size,
                        (*into)->pool->limit_is_set ? PASS_UNLESS_EVICTION_FAILS : KEEP_LIMIT, block);
}
