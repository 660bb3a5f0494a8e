#include "memory/tiers/room.h"

#include "base/settings.h"
#include "memory/reasons.h"
#include "memory/tiers/eviction.h"
#include "memory/tiers/turns.h"
#include "memory/tracking/validity.h"
#include "queue/callers_code.h"

/* For a root that another thread has locked. On a first try, that thread may be waiting for this one. */
#define LOCK_PATIENCE_NS UINT64_C(1000000)
#define LAST_LOCK_PATIENCE_NS UINT64_C(2000000000)

enum {
    MOST_PASSED_OVER = 64 /* in a walk, so that stalled work does not slow every later call */
};

/* What a round has found: a walk through the tier, and through those below that must make room for it. */
typedef struct findings {
    bool has_progressed;
    command *own_copy, *user; /* the first of each kind to wait for, with a reference */
    bool met_stalled_user, met_user_on_device, met_contested_root;
} findings;

typedef struct clearance {
    tier *tier;
    uint64_t wanted; /* if it is urgent: what is still to be freed, whatever the limit */
    bool never_waits;
    bool is_impatient;
    backoff since_progress;
    uint64_t began_at; /* on the clock of uses */
    way_down way;
    findings found;
} clearance;

static uint64_t patience_ns(void)
{
    return setting_number(SETTING_EVICTION_PATIENCE_MS) * 1000000;
}

static bool is_own_copy(command *awaited)
{
    return queue_is_job(awaited->queue) && !queue_waits_for_others(awaited->queue);
}

/* A stall costs one wait, however many calls meet it. */
static bool has_stalled(const clearance *self, command *user)
{
    mqy_queue *queue = user->queue;
    if (self->never_waits || queue_is_overdue(queue))
        return true;
    if (!self->is_impatient && !command_awaits_caller(user))
        return false;
    queue_note_overdue(user);
    return true;
}

/* Returns whether it is worth waiting for. */
static bool note_awaited(clearance *self, command *awaited)
{
    findings *found = &self->found;
    command **first = is_own_copy(awaited) ? &found->own_copy : &found->user;
    if (first == &found->user && has_stalled(self, awaited)) {
        found->met_stalled_user = true;
        found->met_user_on_device =
            found->met_user_on_device || (self->way.is_urgent && !command_may_await_caller(awaited));
        return false;
    }
    if (!*first)
        *first = command_retain(awaited);
    return true;
}

/* Returns whether the root has gone, or is going. */
static bool evict(clearance *self, tier *from, root_buffer *root)
{
    command *awaited;
    eviction_outcome outcome = eviction_step(root, from->place, &self->way, &awaited);
    bool goes = outcome != EVICTION_IMPOSSIBLE && (!awaited || note_awaited(self, awaited));
    command_release(awaited);
    if (!goes)
        root_touch(root, from->place); /* the next walk starts with others */
    self->found.has_progressed |= outcome == EVICTION_DONE;
    if (outcome == EVICTION_DONE && trace_is_on)
        explain_eviction(root, from, self->tier, self->wanted);
    if (outcome == EVICTION_DONE && from == self->tier)
        self->wanted -= min_u64(self->wanted, root->whole.size);
    return goes;
}

/* Another thread may keep a root busy for ever. Only in its turn does a thread have the others stand back. */
static bool spares_roots_in_use(const clearance *self)
{
    return self->is_impatient && !(self->way.is_urgent && turn_is_second_try());
}

/* Returns whether anything has gone, or is going. */
static bool walk_tier(clearance *self, tier *from, uint64_t excess)
{
    tier_walk walk = tier_walk_start(from);
    if (from == self->tier && spares_roots_in_use(self)) {
        walk.end = self->began_at + 1;
        walk.met_contested_root = true;
    }
    uint64_t going = 0;
    size_t passed_over = 0;
    while (going < excess && (passed_over < MOST_PASSED_OVER || self->way.is_urgent)) {
        root_buffer *root = tier_walk_next(&walk);
        if (!root)
            break;
        if (root_has_claims(root))
            tier_set_aside(root, from->place);
        else if (evict(self, from, root))
            going += root->whole.size;
        else
            passed_over++;
        latch_unlock(&root->lock);
    }
    self->found.met_contested_root |= walk.met_contested_root && from == self->tier;
    return going > 0;
}

static uint64_t excess_of(const clearance *self)
{
    return self->way.is_urgent ? self->wanted : tier_excess(self->tier, 0);
}

static void forget_findings(clearance *self)
{
    command_release(self->found.own_copy);
    command_release(self->found.user);
    self->found = (findings){0};
}

/* With the eviction lock held. */
static void run_round(clearance *self)
{
    way_down *way = &self->way;
    uint64_t failed_before = way->failed;
    self->found.met_contested_root = self->tier->space->vacating > 0 && way->is_urgent;
    walk_tier(self, self->tier, excess_of(self));
    for (place where = PLACE_PINNED; where >= PLACE_HOST; where--) {
        tier *below = &self->tier->space->tiers[where];
        if (way->demand[where] == 0)
            continue;
        uint64_t excess = tier_excess(below, min_u64(way->demand[where], below->limit));
        way->demand[where] = 0;
        if (excess > 0 && walk_tier(self, below, excess))
            continue;
        way->full |= excess > 0 ? place_bit(where) : 0;
        self->found.has_progressed = true;
    }
    self->found.has_progressed |= way->failed != failed_before;
}

static void await_user(clearance *self)
{
    while (!self->is_impatient && !command_poll(self->found.user))
        self->is_impatient = backoff_pause(&self->since_progress) >= patience_ns();
}

/* Returns whether another round may help. */
static bool await_next_round(clearance *self, backoff *wait)
{
    const findings *found = &self->found;
    if (found->has_progressed) {
        self->since_progress = (backoff){0};
        *wait = (backoff){0};
        return true;
    }
    if (self->never_waits || !process_is_usable())
        return false;
    if (found->own_copy) {
        self->is_impatient |= backoff_elapsed(&self->since_progress) > patience_ns();
        (void)command_wait(found->own_copy); /* the next step reads its result */
        return true;
    }
    if (found->user) {
        await_user(self);
        return true;
    }
    if (!self->way.is_urgent || !(found->met_user_on_device || found->met_contested_root))
        return false;
    uint64_t most_ns = turn_is_second_try() ? LAST_LOCK_PATIENCE_NS : LOCK_PATIENCE_NS;
    return backoff_pause(wait) < most_ns || found->met_user_on_device;
}

static void run_round_and_free(clearance *self)
{
    memory_space *space = self->tier->space;
    latch_lock(&space->eviction_lock);
    run_round(self);
    bool has_vacated = self->way.vacated != NULL;
    space->vacating += has_vacated;
    latch_unlock(&space->eviction_lock);
    for (pool_block *block; (block = self->way.vacated);) {
        self->way.vacated = block->next;
        pool_free(block);
    }
    space->vacating -= has_vacated;
}

/* Returns whether there is more to do once unfinished work has completed. */
static bool clear(clearance *self)
{
    backoff wait = {0};
    self->began_at = self->tier->space->clock++;
    do {
        forget_findings(self);
        run_round_and_free(self);
    } while (excess_of(self) > 0 && await_next_round(self, &wait));
    const findings *found = &self->found;
    bool is_unfinished = excess_of(self) > 0 && (found->own_copy || found->user || found->met_stalled_user ||
                                                 found->met_contested_root);
    forget_findings(self);
    return is_unfinished;
}

mqy_result room_reserve(tier *self, uint64_t size)
{
    self->reserved += size;
    if (tier_excess(self, 0) == 0)
        return MQY_OK;
    clearance call = {.tier = self};
    if (clear(&call))
        watch_start(&self->space->watch);
    self->space->failed_places = call.way.failed;
    mqy_result result = excess_of(&call) > 0 ? failure_raise(call.way.cause) : MQY_OK;
    failure_release(call.way.cause);
    return result;
}

/* After a failure, only a call that needs room tries again. */
static bool clear_without_waiting(tier *self)
{
    clearance call = {self, .never_waits = true, .way.failed = self->space->failed_places};
    bool is_unfinished = clear(&call);
    self->space->failed_places |= call.way.failed;
    failure_release(call.way.cause);
    return is_unfinished;
}

void room_regain(tier *self)
{
    if (clear_without_waiting(self))
        watch_start(&self->space->watch);
}

bool room_visit(void *owner)
{
    memory_space *space = owner;
    bool is_unfinished = false;
    for (place where = PLACE_FIRST_DEVICE + space->device_count; where-- > PLACE_HOST;) {
        tier *self = &space->tiers[where];
        /* The call that started the watch may have yet to allocate what it has reserved. */
        is_unfinished |= self->reserved > 0 && tier_excess(self, 0) > 0;
        if (self->bytes > self->limit)
            is_unfinished |= clear_without_waiting(self);
    }
    return !is_unfinished;
}

bool room_evict_for_pool(void *owner, uint64_t size)
{
    tier *self = owner;
    const memory_space *space = self->space;
    uint64_t capacity = self->place >= PLACE_FIRST_DEVICE
                            ? space->memory_sizes[self->place - PLACE_FIRST_DEVICE]
                            : (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    if (capacity > 0 && size > capacity)
        return false;
    clearance call = {self, size, .way.is_urgent = true};
    clear(&call);
    failure_release(call.way.cause);
    return call.wanted < size;
}
