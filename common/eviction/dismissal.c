#include "eviction/dismissal.h"

#include "coherence/hazards.h"
#include "coherence/survey.h"
#include "eviction/evictor.h"
#include "eviction/round.h"
#include "residency/pages.h"
#include "residency/wide_uses.h"

typedef struct dismissal {
    root_buffer *root; /* the command keeps its storage */
    footprint bytes;
    uint64_t number;
} dismissal;

_Static_assert(sizeof(dismissal) <= COMMAND_ARGUMENTS_SIZE, "a dismissal must fit in its command");

/* ---- At the call ---- */

/* Zeros that were never written do not count. */
static mqy_result look_for_contents(const memory_extent *in, uint64_t begin, uint64_t end, bool *has_any)
{
    if (*has_any || begin >= end)
        return MQY_OK;
    fragment_list present = {0};
    mqy_result result =
        survey_present(root_of(in)->coherence, in->place, &(footprint){.begin = begin, end}, &present);
    for (size_t i = 0; i < present.count; i++)
        *has_any |= present.items[i].origin != PLACE_ZERO;
    fragment_list_free(&present);
    return result;
}

static mqy_result come_after_writer(void *later, const footprint *part, command *writer)
{
    (void)part;
    return command_depend(later, writer, 0);
}

static mqy_result come_after_users(command *later, memory_extent *used)
{
    TRY(extent_collect_uses(used));
    const command_list *users = &used->block->users;
    for (size_t i = 0; i < users->count; i++)
        TRY(command_depend(later, users->links[i].command, 0));
    footprint span = extent_span(used);
    TRY(hazards_visit_writers(root_of(used)->coherence, used->place, &span, come_after_writer, later));
    return pool_block_order(used->block, later);
}

/* Sets *any if it does. A command that is refused afterwards leaves only the mark, which evicts nothing. */
static mqy_result dismiss(command *self, memory_extent *candidate, bool *any)
{
    const dismissal *work = command_arguments(self);
    const footprint *bytes = &work->bytes;
    bool stays = !candidate->tier || !candidate->may_leave;
    for (const extent_run *run = candidate->runs; run < candidate->runs + candidate->run_count; run++) {
        TRY(look_for_contents(candidate, run->begin, min_u64(run->end, bytes->begin), &stays));
        TRY(look_for_contents(candidate, max_u64(run->begin, bytes->end), run->end, &stays));
    }
    if (stays)
        return MQY_OK;
    /* A discard follows the uses of its own bytes. A page that has others too is not worth a wait. */
    TRY(queue_is_job(self->queue) ? extent_collect_uses(candidate) : come_after_users(self, candidate));
    if (candidate->dismissal == 0)
        candidate->dismissal = work->number;
    *any = true;
    return MQY_OK;
}

static mqy_result dismiss_in(command *self, place where, bool *any)
{
    const dismissal *work = command_arguments(self);
    const memory_extent *previous = NULL;
    for (extent_walk walk = {work->bytes.begin, .end = work->bytes.end};
         residency_next(work->root->residency, where, &walk); previous = walk.extent) {
        if (walk.extent != previous)
            TRY(dismiss(self, walk.extent, any));
    }
    return MQY_OK;
}

static mqy_result create_command(mqy_queue *queue, command_role role, root_buffer *root,
                                 const footprint *bytes, command **created)
{
    TRY(command_create(queue, role, created));
    *(dismissal *)command_arguments(*created) =
        (dismissal){root, *bytes, evictor_next_round(root->space->evictor)};
    (*created)->mode = RUN_ON_HOST;
    (*created)->kept = object_retain(&root->storage);
    return MQY_OK;
}

/* ---- Evicting ---- */

static mqy_result run_eviction(command *self)
{
    dismissal *work = command_arguments(self);
    eviction call = {space_of(self->queue), tier_of(self->queue), .way.avoids_pinning = true,
                     .way.keeps_scratch = !footprint_is_all(&work->bytes, work->root->size)};
    backoff wait = {0};
    for (bool is_unfinished = true; is_unfinished && process_is_usable();) {
        eviction_begin_round(&call);
        is_unfinished = evict_dismissed(&call, work->root, work->number, &work->bytes);
        pool_trim(call.tier->pool, 0);
        if (is_unfinished && call.found.own_copy)
            command_await(call.found.own_copy);
        else if (is_unfinished && !call.has_progressed)
            backoff_pause(&wait);
    }
    mqy_result result = call.has_kept_any ? failure_raise(call.way.cause) : MQY_OK;
    eviction_end(&call);
    return result;
}

mqy_result dismissal_evict(mqy_queue *queue, root_buffer *root, const footprint *bytes)
{
    command *self;
    bool any = false;
    TRY(create_command(queue, ROLE_WORK, root, bytes, &self));
    self->run = run_eviction;
    mqy_result result = dismiss_in(self, place_of(queue), &any);
    if (result == MQY_OK && any)
        result = queue_submit(self);
    command_release(self);
    return result;
}

/* ---- After a discard ---- */

/* They are empty, so one round is enough. It waits for nothing, as a job's thread must not. */
static mqy_result free_discarded(command *self)
{
    const dismissal *work = command_arguments(self);
    memory_space *space = space_of(self->queue);
    for (place where = space_place_count(space); where-- > PLACE_HOST;) {
        eviction call = {space, &space->tiers[where], .way.avoids_pinning = true, .way.keeps_scratch = true};
        footprint rest = work->bytes;
        eviction_begin_round(&call);
        evict_dismissed(&call, work->root, work->number, &rest);
        eviction_end(&call);
    }
    return MQY_OK;
}

static mqy_result submit_freeing(command *self, command *discard)
{
    bool any = false;
    self->run = free_discarded;
    TRY(command_depend(self, discard, 0));
    for (place where = PLACE_HOST; where < space_place_count(space_of(self->queue)); where++)
        TRY(dismiss_in(self, where, &any));
    return any ? queue_submit(self) : MQY_OK;
}

mqy_result dismissal_follow_discard(command *discard, root_buffer *root, const footprint *bytes)
{
    if (!pages_are_used(root->residency))
        return MQY_OK;
    mqy_queue *job;
    command *self = NULL;
    TRY(queue_create_job(queue_background(discard->queue), discard->queue, &job));
    mqy_result result = create_command(job, ROLE_SUPPORT, root, bytes, &self);
    if (result == MQY_OK)
        result = submit_freeing(self, discard);
    command_release(self);
    mqy_queue_release(job);
    return result;
}
