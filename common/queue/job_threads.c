/* The threads that run jobs' commands on the host. They grow with the work that is running. Each line has its
 * own bound, so that a slow disk or a slow function of the caller's holds up only its like. */
#include "queue/job.h"

enum {
    MOST_OF_A_KIND = 4,  /* so the next file read starts while this one ends */
    MOST_FUNCTIONS = 16, /* not counting those that are blocked, which may be waiting for the next in line */
    MOST_IDLE_THREADS = 2 * MOST_OF_A_KIND
};

static unsigned line_for(const command *held)
{
    return held->may_stall ? LINE_OF_CALLERS_CODE : kind_of(job_of(held));
}

static unsigned startable_in(const job_threads *self, unsigned index)
{
    const job_line *line = &self->lines[index];
    unsigned most = index == LINE_OF_CALLERS_CODE ? MOST_FUNCTIONS + self->blocked : MOST_OF_A_KIND;
    return line->running < most ? (unsigned)min_u64(line->length, most - line->running) : 0;
}

static bool lacks_threads(const job_threads *self)
{
    unsigned wanted = self->busy;
    for (unsigned i = 0; i < LINE_COUNT; i++)
        wanted += startable_in(self, i);
    return wanted > self->count;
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
    job *first = line->first;
    line->first = first->next_in_line;
    line->length--;
    line->running++;
    self->busy++;
    latch_unlock(&self->lock);
    job_run(first->queue.order.first_held, track);
    latch_lock(&self->lock);
    line->running--;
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
        else if (self->must_end || self->count - self->busy > MOST_IDLE_THREADS)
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

/* Too few threads only make the work slower, unless the caller's functions have all of them. Returns false in
 * that case. */
static bool start_threads(background *owner)
{
    const job_threads *self = &owner->threads;
    while (lacks_threads(self)) {
        if (start_thread(owner) != MQY_OK)
            return self->lines[LINE_OF_CALLERS_CODE].running + self->lines[LINE_OF_CALLERS_CODE].length <
                   self->count;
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

void job_threads_add(command *held)
{
    job *added = job_of(held);
    background *owner = added->queue.background;
    job_line *line = &owner->threads.lines[line_for(held)];
    added->next_in_line = NULL;
    latch_lock(&owner->threads.lock);
    *(line->first ? &line->last->next_in_line : &line->first) = added;
    line->last = added;
    line->length++;
    find_thread(owner);
    latch_unlock(&owner->threads.lock);
}

void job_threads_note_wait(const command *running, bool waits)
{
    background *owner = queue_of(running)->background;
    if (!queue_of(running)->is_job || line_for(running) != LINE_OF_CALLERS_CODE)
        return;
    latch_lock(&owner->threads.lock);
    if (waits) {
        owner->threads.blocked++;
        find_thread(owner);
    } else {
        owner->threads.blocked--;
    }
    latch_unlock(&owner->threads.lock);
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
