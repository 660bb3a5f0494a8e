/* A job's life, and the way of its commands from held to submitted. */
#include "queue/job.h"

#include "queue/command_trace.h"
#include "queue/waiters.h"

enum {
    JOBS_PER_SWEEP = 4
};

/* ---- Its life ---- */

static void release_job(object *counted)
{
    job *self = (job *)counted;
    if (self->has_reserved_thread)
        job_threads_cancel_reservation(self);
    if (self->holds_context)
        queue_let_go_when_done(&self->queue);
    else
        object_release(&self->queue.storage);
}

static void free_job(object *storage)
{
    job *self = CONTAINER_OF(storage, job, queue.storage);
    background *owner = self->queue.background;
    if (self->parent)
        object_release(&self->parent->storage);
    queue_free_storage(storage);
    object_release(&owner->object);
}

static bool resume(reaper_job *readiness);

mqy_result queue_create_job(background *self, mqy_queue *parent, mqy_queue **created)
{
    TRY(background_prepare(self));
    unsigned number = self->jobs_made++;
    if (number % JOBS_PER_SWEEP == 0) /* nobody need ever ask after a job */
        command_release(job_list_find_unfinished(&self->jobs));
    job *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY("a queue");
    queue_state *queue = &made->queue;
    queue_init(queue, &self->site, release_job);
    object_retain(&self->object);
    queue->storage.destroy = free_job;
    queue->is_job = true;
    queue->spares = &self->spares;
    queue->identity.engines = parent ? parent->engines : self->engines;
    atomic_init(&queue->stream.copy_count, number);
    made->parent = parent && queue_is_job(parent) ? ((job *)parent)->parent : state_of(parent);
    if (made->parent)
        object_retain(&made->parent->storage);
    made->readiness.job.step = resume;
    *created = &queue->identity;
    return MQY_OK;
}

void queue_hold_context(mqy_queue *queue)
{
    job *self = (job *)queue;
    if (!self->holds_context)
        object_retain(queue->owner);
    self->holds_context = true;
}

bool queue_is_job(const mqy_queue *queue)
{
    return state_of(queue)->is_job;
}

mqy_result queue_for_fetch(mqy_queue *queue, mqy_queue **chosen)
{
    if (!queue_is_job(queue) && queue_may_stall(queue))
        return queue_create_job(queue_background(queue), queue, chosen);
    mqy_queue_retain(queue);
    *chosen = queue;
    return MQY_OK;
}

static void list_newest(job *self, command *newest)
{
    assert_held(&self->queue.lock);
    job_list_set(&self->queue.background->jobs, &self->in_background, newest);
    if (self->parent)
        job_list_set(&self->parent->jobs, &self->in_parent, newest);
}

void job_note_completion(command *self)
{
    job *owner = job_of(self);
    if (self->stream && !self->fence_holder)
        self->stream->unfinished--;
    if (owner->last_submitted == self)
        owner->last_submitted = NULL;
    if (!self->next)
        list_newest(owner, NULL);
}

/* ---- Its commands ---- */

static bool needs_thread(const command *held)
{
    return held->mode == RUN_ON_HOST || held->may_stall;
}

/* Polling the job's own previous command would cost a query for nothing: it has only just been launched. */
static bool must_wait(command *held, command *earlier)
{
    job *self = job_of(held);
    bool is_for_device = !self->waits_on_host && held->mode == RUN_ON_STREAM && !needs_thread(held) &&
                         command_waits_on_device(held, earlier);
    if (!is_for_device)
        return !command_poll(earlier) && command_add_waiter(earlier, &self->readiness, COMMAND_COMPLETE);
    if (earlier->state == COMMAND_HELD && command_add_waiter(earlier, &self->readiness, COMMAND_SUBMITTED))
        return true;
    if (earlier != self->previous && !command_poll(earlier))
        command_ensure_fence(earlier);
    return false;
}

/* If it is not, the job has gone to the list of what it waits for. */
static bool is_ready(command *held)
{
    job *self = job_of(held);
    for (; self->ready_count <= held->dependencies.count; self->ready_count++) {
        command *earlier = job_awaited(held, self->ready_count);
        if (!earlier)
            continue;
        command_retain(earlier); /* once the job has gone, its own reference may go too */
        bool waits = must_wait(held, earlier);
        command_release(earlier);
        if (waits)
            return false;
    }
    return true;
}

/* A marker needs no stream where one fence of its device stands for all that it follows. */
static bool pass_as_marker(command *held)
{
    command *only = NULL;
    if (held->run || held->prepare)
        return false;
    for (size_t i = 0; i <= held->dependencies.count; i++) {
        command *earlier = job_awaited(held, i);
        command *holder = earlier && earlier->fence_holder ? earlier->fence_holder : earlier;
        if (holder && ((only && only != holder) || holder->queue->port != held->queue->port))
            return false;
        only = holder ? holder : only;
    }
    held->fence_holder = only ? command_retain(only) : NULL;
    held->stream = only ? only->stream : NULL;
    command_inherit_failure(held);
    return true;
}

/* Returns whether it is launched. If not, another party has the job now. */
static bool try_to_launch(command *held, bool may_block)
{
    job *self = job_of(held);
    while (is_ready(held)) {
        if (!needs_thread(held) && pass_as_marker(held))
            return true;
        if (needs_thread(held) || held->mode != RUN_ON_STREAM) {
            if (!needs_thread(held) && may_block && job_streams_launch_blocking(held, false))
                return true;
            job_threads_add(held);
            return false;
        }
        if (job_streams_launch(held))
            return true;
        self->waits_on_host = true;
        self->ready_count = 0;
    }
    return false;
}

/* Returns the first held command, which the job holds. */
static command *begin_next(job *self)
{
    assert_held(&self->queue.lock);
    self->previous = self->last_submitted ? command_retain(self->last_submitted) : NULL;
    self->ready_count = 0;
    self->waits_on_host = false;
    return self->queue.order.first_held;
}

/* Returns the next held command, or NULL. */
static command *end_launch(command *held)
{
    job *self = job_of(held);
    bool has_ended = !command_fence(held)->armed;
    command_release(self->previous);
    command_retain(held);
    latch_lock(&self->queue.lock);
    self->last_submitted = held;
    command *next = command_mark_submitted(held) ? begin_next(self) : NULL;
    latch_unlock(&self->queue.lock);
    condition_broadcast(&self->queue.progressed);
    if (has_ended)
        command_poll(held); /* lets go of its file or memory now */
    command_release(held);
    return next;
}

static void advance(command *held, bool may_block)
{
    while (held && try_to_launch(held, may_block))
        held = end_launch(held);
}

static bool resume(reaper_job *readiness)
{
    advance(CONTAINER_OF(readiness, job, readiness.job)->queue.order.first_held, false);
    return true;
}

void job_run(command *held, trace_track *track)
{
    if (held->mode != RUN_ON_HOST) {
        job_streams_launch_blocking(held, true);
    } else {
        if (held->trace)
            held->trace->track = track;
        command_launch(held);
    }
    job_threads_note_return(held);
    advance(end_launch(held), false);
}

void job_submit(command *submitted)
{
    job *self = job_of(submitted);
    latch_lock(&self->queue.lock);
    command *first = queue_append_held(&self->queue, submitted) ? begin_next(self) : NULL;
    list_newest(self, submitted);
    latch_unlock(&self->queue.lock);
    advance(first, true);
}
