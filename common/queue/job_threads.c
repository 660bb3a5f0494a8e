/* The threads that run jobs' commands on the host. They grow with the work that is running. Each kind has its
 * own bound, so that a slow disk holds up only its like. The caller's functions may take any time, so their
 * bound is for each queue, and they never take the last thread. */
#include "queue/callers_code.h"
#include "queue/job.h"

enum {
    MOST_OF_A_KIND = 4,  /* so the next file read starts while this one ends */
    MOST_FUNCTIONS = 16, /* not counting those that are blocked, which may be waiting for the next in line */
    MOST_IDLE_THREADS = 2 * MOST_OF_A_KIND
};

static void line_append(job_line *line, job *added)
{
    added->next_in_line = NULL;
    *(line->first ? &line->last->next_in_line : &line->first) = added;
    line->last = added;
    line->length++;
}

static job *line_take(job_line *line)
{
    job *first = line->first;
    line->first = first->next_in_line;
    line->length--;
    return first;
}

static unsigned startable_in(const job_threads *self, unsigned index)
{
    unsigned most = index == LINE_OF_CALLERS_CODE ? self->count - 1 : MOST_OF_A_KIND;
    unsigned running = self->running[index];
    return running < most ? (unsigned)min_u64(self->lines[index].length, most - running) : 0;
}

/* One for each function, and one for all other work. With fewer, a function may wait for ever. */
static unsigned fewest_threads(const job_threads *self)
{
    return self->running[LINE_OF_CALLERS_CODE] + self->lines[LINE_OF_CALLERS_CODE].length + self->reserved +
           1;
}

static bool lacks_threads(const job_threads *self)
{
    unsigned wanted = self->busy;
    for (unsigned i = 0; i < LINE_COUNT; i++)
        wanted += startable_in(self, i);
    return max_u64(wanted, fewest_threads(self)) > self->count;
}

static bool has_spare_threads(const job_threads *self)
{
    return self->count - self->busy > MOST_IDLE_THREADS && self->count > fewest_threads(self);
}

/* The lines are served in rotation, which matters where threads are short. NULL if none has work to start. */
static job_line *next_line(job_threads *self)
{
    for (unsigned tried = 0; tried < LINE_COUNT; tried++) {
        self->next_line = (self->next_line + 1) % LINE_COUNT;
        if (startable_in(self, self->next_line) > 0)
            return &self->lines[self->next_line];
    }
    return NULL;
}

static void run_first(job_threads *self, job_line *line, trace_track *track)
{
    job *first = line_take(line);
    size_t index = (size_t)(line - self->lines);
    self->running[index]++;
    self->busy++;
    latch_unlock(&self->lock);
    job_run(first->queue.order.first_held, track);
    latch_lock(&self->lock);
    if (index != LINE_OF_CALLERS_CODE) /* see job_threads_note_return */
        self->running[index]--;
    if (--self->busy == 0)
        condition_broadcast(&self->fell_idle);
}

static void thread_main(void *argument)
{
    background *owner = argument;
    job_threads *self = &owner->threads;
    trace_track track = {.kind = "background thread"};
    latch_lock(&self->lock);
    for (;;) {
        job_line *line = next_line(self);
        if (line)
            run_first(self, line, &track);
        else if (self->must_end || has_spare_threads(self))
            break;
        else
            condition_wait(&self->has_work, &self->lock, NO_DEADLINE);
    }
    self->count--;
    latch_unlock(&self->lock);
    object_release(&owner->object);
}

static mqy_result start_thread(background *owner)
{
    assert_held(&owner->threads.lock);
    TRY(process_start_thread("memquay-jobs", thread_main, owner));
    object_retain(&owner->object);
    owner->threads.count++;
    return MQY_OK;
}

/* Returns whether there are enough. Above the fewest, a lack of threads only makes the work slower. */
static bool start_threads(background *owner)
{
    const job_threads *self = &owner->threads;
    while (lacks_threads(self)) {
        if (start_thread(owner) != MQY_OK)
            return self->count >= fewest_threads(self);
    }
    return true;
}

static bool retry(reaper_job *step)
{
    background *owner = CONTAINER_OF(step, background, threads.retry);
    latch_lock(&owner->threads.lock);
    bool has_enough = start_threads(owner);
    owner->threads.is_retrying = !has_enough;
    latch_unlock(&owner->threads.lock);
    if (has_enough)
        object_release(&owner->object);
    return has_enough;
}

static void find_thread(background *owner)
{
    job_threads *self = &owner->threads;
    condition_signal(&self->has_work);
    if (self->is_retrying || start_threads(owner))
        return;
    self->is_retrying = true;
    self->retry.step = retry;
    object_retain(&owner->object);
    poller_add(&self->retry);
}

mqy_result job_threads_prepare(background *owner)
{
    latch_lock(&owner->threads.lock);
    mqy_result result = owner->threads.count > 0 ? MQY_OK : start_thread(owner);
    latch_unlock(&owner->threads.lock);
    return result;
}

void job_threads_await_idle(job_threads *self)
{
    latch_lock(&self->lock);
    while (self->busy > 0)
        condition_wait(&self->fell_idle, &self->lock, NO_DEADLINE);
    latch_unlock(&self->lock);
}

void job_threads_end(job_threads *self)
{
    latch_lock(&self->lock);
    self->must_end = true;
    condition_broadcast(&self->has_work);
    latch_unlock(&self->lock);
}

/* ---- The caller's functions ---- */

static bool has_room(const function_quota *quota)
{
    return quota->admitted < MOST_FUNCTIONS + quota->blocked;
}

/* Follows each change that makes room for one, or adds one. Returns whether one has got in line. */
static bool admit_next(job_threads *self, function_quota *quota)
{
    if (!quota->excess.first || !has_room(quota))
        return false;
    quota->admitted++;
    line_append(&self->lines[LINE_OF_CALLERS_CODE], line_take(&quota->excess));
    return true;
}

/* One beyond its quota takes over the thread of one that returns, but a function's own may have to run first.
 */
mqy_result queue_reserve_function(mqy_queue *queue)
{
    job *reserver = (job *)queue;
    background *owner = reserver->queue.background;
    job_threads *self = &owner->threads;
    bool has_parent_here = reserver->parent && reserver->parent->background == owner;
    reserver->quota = has_parent_here ? &reserver->parent->functions : &self->orphans;
    mqy_result result = MQY_OK;
    latch_lock(&self->lock);
    if (has_room(reserver->quota) || callers_code_is_running()) {
        while (result == MQY_OK && self->count <= fewest_threads(self))
            result = start_thread(owner);
        reserver->has_reserved_thread = result == MQY_OK;
        self->reserved += reserver->has_reserved_thread;
    }
    latch_unlock(&self->lock);
    return result;
}

static void end_reservation(job_threads *self, job *reserver)
{
    self->reserved -= reserver->has_reserved_thread;
    reserver->has_reserved_thread = false;
}

void job_threads_cancel_reservation(job *unused)
{
    job_threads *self = &unused->queue.background->threads;
    latch_lock(&self->lock);
    end_reservation(self, unused);
    latch_unlock(&self->lock);
}

static function_quota *quota_of(const command *member)
{
    return queue_of(member)->is_job ? job_of(member)->quota : NULL;
}

void job_threads_note_wait(const command *running, bool waits)
{
    background *owner = queue_of(running)->background;
    function_quota *quota = quota_of(running);
    if (!quota)
        return;
    latch_lock(&owner->threads.lock);
    quota->blocked = waits ? quota->blocked + 1 : quota->blocked - 1;
    if (admit_next(&owner->threads, quota))
        find_thread(owner);
    latch_unlock(&owner->threads.lock);
}

void job_threads_note_return(const command *running)
{
    job_threads *self = &queue_of(running)->background->threads;
    function_quota *quota = quota_of(running);
    if (!quota)
        return;
    latch_lock(&self->lock);
    self->running[LINE_OF_CALLERS_CODE]--;
    quota->admitted--;
    admit_next(self, quota); /* this thread is about to be free for it */
    latch_unlock(&self->lock);
}

/* ---- Adding ---- */

void job_threads_add(command *held)
{
    job *added = job_of(held);
    background *owner = added->queue.background;
    job_threads *self = &owner->threads;
    assert(added->quota || !held->may_stall);
    latch_lock(&self->lock);
    if (added->quota) {
        end_reservation(self, added);
        line_append(&added->quota->excess, added);
    } else {
        line_append(&self->lines[kind_of(added)], added);
    }
    if (!added->quota || admit_next(self, added->quota))
        find_thread(owner);
    latch_unlock(&self->lock);
}
