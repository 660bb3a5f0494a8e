#include "base/reaper.h"

#include "base/latch.h"
#include "base/process.h"

/* A longer pause than those of so young a wait must end when a job arrives. */
#define YOUNG_WAIT_NS UINT64_C(100000)

typedef struct job_loop {
    const char *name;
    latch lock; /* guards the arrivals, and the start */
    condition job_arrived;
    reaper_job *arrivals, **arrivals_end;
    atomic_bool is_started;
    atomic_uint_least64_t step_edges; /* odd during a step */
    reaper_job *jobs;                 /* the thread's own */
} job_loop;

static job_loop reaper = {"memquay-reaper", {.rank = RANK_REAPER}, .arrivals_end = &reaper.arrivals};
static job_loop poller = {"memquay-poller", {.rank = RANK_REAPER}, .arrivals_end = &poller.arrivals};
static _Thread_local const job_loop *this_loop;

/* Returns the list's end. */
static reaper_job **step_all(job_loop *self)
{
    reaper_job **link = &self->jobs;
    while (*link) {
        reaper_job *next = (*link)->next;
        self->step_edges++;
        if ((*link)->step(*link))
            *link = next;
        else
            link = &(*link)->next;
        self->step_edges++;
    }
    return link;
}

static reaper_job *take_arrivals(job_loop *self, uint64_t deadline_ns)
{
    latch_lock(&self->lock);
    while (!self->arrivals && deadline_ns > 0 && condition_wait(&self->job_arrived, &self->lock, deadline_ns))
        continue;
    reaper_job *first = self->arrivals;
    self->arrivals = NULL;
    self->arrivals_end = &self->arrivals;
    latch_unlock(&self->lock);
    return first;
}

static reaper_job *pause_or_take_arrivals(job_loop *self, backoff *wait)
{
    if (!self->jobs)
        return take_arrivals(self, NO_DEADLINE);
    uint64_t waited_ns = backoff_elapsed(wait);
    if (waited_ns > YOUNG_WAIT_NS)
        return take_arrivals(self, process_now_ns() + backoff_length(waited_ns));
    reaper_job *first = take_arrivals(self, 0);
    if (!first)
        backoff_pause(wait);
    return first;
}

static void loop_main(void *argument)
{
    job_loop *self = argument;
    this_loop = self;
    for (backoff wait = {0};;) {
        reaper_job **end = step_all(self);
        *end = pause_or_take_arrivals(self, &wait);
        if (*end)
            wait = (backoff){0};
    }
}

static mqy_result start(job_loop *self)
{
    if (self->is_started)
        return MQY_OK;
    latch_lock(&self->lock);
    mqy_result result = self->is_started ? MQY_OK : process_start_thread(self->name, loop_main, self);
    self->is_started = result == MQY_OK;
    latch_unlock(&self->lock);
    return result;
}

static void add(job_loop *self, reaper_job *job)
{
    job->next = NULL;
    latch_lock(&self->lock);
    *self->arrivals_end = job;
    self->arrivals_end = &job->next;
    latch_unlock(&self->lock);
    condition_signal(&self->job_arrived);
}

mqy_result reaper_start(void)
{
    TRY(start(&poller));
    return start(&reaper);
}

void reaper_add(reaper_job *job)
{
    add(&reaper, job);
}

bool reaper_is_this_thread(void)
{
    return this_loop == &reaper;
}

void poller_add(reaper_job *job)
{
    add(&poller, job);
}

void poller_await_step(void)
{
    uint64_t edges = poller.step_edges;
    for (backoff wait = {0}; edges % 2 == 1 && poller.step_edges == edges;)
        backoff_pause(&wait);
}
