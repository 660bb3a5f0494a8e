#include "eviction/evictor.h"

#include "eviction/candidates.h"
#include "eviction/round.h"

struct evictor {
    memory_space *space;
    watch watch; /* while a tier is above its limit because of unfinished work */
    atomic_uint_least64_t rounds;
    atomic_uint_least64_t failed_places; /* only a call that needs room tries those again */
    _Atomic(failure *) first_failure;
    candidates tiers[]; /* from PLACE_HOST on */
};

/* Returns whether there is more to do once unfinished work has completed. */
static bool evict_without_waiting(evictor *self, tier *over)
{
    eviction call = {self->space, over, .way.failed = self->failed_places};
    do
        eviction_begin_round(&call);
    while (evict_excess(&call) && call.has_progressed);
    bool is_unfinished = blockers_may_pass(&call.found);
    self->failed_places |= call.way.failed;
    eviction_end(&call);
    return is_unfinished;
}

/* A call that is being admitted sees to the limit itself, and may have yet to pass it. */
static bool visit(void *owner)
{
    evictor *self = owner;
    bool is_unfinished = false;
    for (place where = space_place_count(self->space); where-- > PLACE_HOST;) {
        tier *each = &self->space->tiers[where];
        if (tier_has_waiters(each) || (each->reserved > 0 && tier_excess(each, 0) > 0))
            is_unfinished = true;
        else if (tier_may_be_over_limit(each))
            is_unfinished |= evict_without_waiting(self, each);
    }
    return !is_unfinished;
}

void evictor_regain(evictor *self, tier *over)
{
    if (!tier_has_waiters(over) && evict_without_waiting(self, over))
        watch_start(&self->watch);
}

void evictor_note_call(evictor *self, uint64_t failed_places, bool may_pass)
{
    if (self->failed_places != failed_places)
        self->failed_places = failed_places;
    if (may_pass)
        watch_start(&self->watch);
}

mqy_result evictor_create(memory_space *space, evictor **created)
{
    evictor *self = calloc(1, sizeof *self + (space_place_count(space) - PLACE_HOST) * sizeof(candidates));
    if (!self)
        return FAIL_NO_MEMORY("a context");
    self->space = space;
    self->watch = (watch){visit, .owner = self};
    for (place where = PLACE_HOST; where < space_place_count(space); where++)
        candidates_init(&self->tiers[where - PLACE_HOST], &space->tiers[where]);
    *created = self;
    return MQY_OK;
}

void evictor_destroy(evictor *self)
{
    if (!self)
        return;
    watch_cancel(&self->watch);
    failure_release(self->first_failure);
    free(self);
}

uint64_t evictor_next_round(evictor *self)
{
    return ++self->rounds;
}

void evictor_keep_failure(evictor *self, mqy_result result)
{
    failure_keep_first(&self->first_failure, result);
}

failure *evictor_take_failure(evictor *self)
{
    return atomic_exchange(&self->first_failure, NULL);
}

mqy_result fail_host_memory_is_full(const memory_space *space)
{
    const tier *system = &space->tiers[PLACE_HOST];
    return FAIL(MQY_ERROR_OUT_OF_MEMORY,
                "host memory is full: it holds %" PRIu64 " bytes of buffers and images, and %s. %s",
                system->bytes + space->tiers[PLACE_PINNED].bytes,
                system->pool->limit_is_set ? "the machine has no more"
                                           : "more would not be safe on this machine",
                space->folder ? "The cache folder could not take more either"
                              : "Give the context a cache folder, or set MQY_CACHE_FOLDER");
}
