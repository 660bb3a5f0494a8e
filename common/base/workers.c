#include "base/workers.h"

#include "base/eager_lock.h"
#include "base/failure.h"
#include "base/settings.h"

struct worker_job {
    worker_task *task;
    void *argument;
    unsigned width;
    unsigned active;
    bool exhausted; /* nothing is left to start */
    condition finished;
    worker_job *next;
};

typedef struct step_job {
    worker_step *step;
    void *argument;
    uint64_t count;
    atomic_uint_least64_t next;
    _Atomic(failure *) first_failure;
} step_job;

/* The lock guards these, and every listed job. */
static latch lock;
static condition work_arrived;
static worker_job *jobs;
static unsigned started;

static _Thread_local unsigned current_worker;
static _Thread_local workers_ticker *current_ticker;

unsigned workers_count(void)
{
    return (unsigned)setting_number(SETTING_IO_THREADS);
}

unsigned workers_current(void)
{
    return current_worker;
}

/* The job with the fewest workers among those that can use another; of equals, the earliest. */
static worker_job *neediest_job(void)
{
    assert_held(&lock);
    worker_job *neediest = NULL;
    for (worker_job *job = jobs; job; job = job->next) {
        if (!job->exhausted && job->active < job->width && (!neediest || job->active < neediest->active))
            neediest = job;
    }
    return neediest;
}

/* With NULL, the list's end. */
static worker_job **link_to(const worker_job *job)
{
    assert_held(&lock);
    worker_job **link = &jobs;
    while (*link != job)
        link = &(*link)->next;
    return link;
}

static void move_to_back(worker_job *job)
{
    *link_to(job) = job->next;
    job->next = NULL;
    *link_to(NULL) = job;
}

static void worker_main(void *number)
{
    current_worker = (unsigned)(uintptr_t)number;
    lock_eagerly(&lock);
    for (;;) {
        worker_job *job = neediest_job();
        if (!job) {
            condition_wait(&work_arrived, &lock, NO_DEADLINE);
            continue;
        }
        job->active++;
        latch_unlock(&lock);
        bool exhausted = job->task(job->argument, job);
        lock_eagerly(&lock);
        job->active--;
        job->exhausted |= exhausted;
        if (!job->exhausted) {
            move_to_back(job);
            condition_signal(&work_arrived);
        } else if (job->active == 0) {
            condition_signal(&job->finished);
        }
    }
}

/* Fewer threads than wanted only make the work slower, so only having none is a failure. */
static mqy_result start_workers(unsigned extra_width)
{
    assert_held(&lock);
    unsigned wanted = extra_width;
    for (const worker_job *job = jobs; job; job = job->next)
        wanted += job->width;
    mqy_result result = MQY_OK;
    while (result == MQY_OK && started < min_u64(wanted, workers_count())) {
        result = process_start_thread("memquay-worker", worker_main, (void *)(uintptr_t)started);
        started += result == MQY_OK;
    }
    return started > 0 ? MQY_OK : result;
}

mqy_result workers_prepare(void)
{
    lock_eagerly(&lock);
    mqy_result result = start_workers(1);
    latch_unlock(&lock);
    return result;
}

void workers_set_ticker(workers_ticker *ticker)
{
    current_ticker = ticker;
}

/* It lets go of the lock meanwhile, and may return early. */
static void wait_or_tick(worker_job *job, workers_ticker *ticker)
{
    assert_held(&lock);
    if (ticker->due_ns == 0)
        ticker->due_ns = process_now_ns() + ticker->interval_ns;
    if (condition_wait(&job->finished, &lock, ticker->due_ns))
        return;
    latch_unlock(&lock);
    ticker->tick(ticker->argument);
    ticker->due_ns = 0;
    lock_eagerly(&lock);
}

mqy_result workers_run(worker_task *task, void *argument, uint64_t width)
{
    if (width == 0)
        return MQY_OK;
    worker_job job = {.task = task, .argument = argument, .width = (unsigned)min_u64(width, workers_count())};
    lock_eagerly(&lock);
    mqy_result result = start_workers(job.width);
    if (result == MQY_OK) {
        *link_to(NULL) = &job;
        latch_unlock(&lock); /* or they would wake only to sleep on it */
        for (unsigned i = 0; i < job.width; i++)
            condition_signal(&work_arrived);
        lock_eagerly(&lock);
        while (!job.exhausted || job.active > 0) {
            if (current_ticker)
                wait_or_tick(&job, current_ticker);
            else
                condition_wait(&job.finished, &lock, NO_DEADLINE);
        }
        *link_to(&job) = job.next;
    }
    latch_unlock(&lock);
    return result;
}

static bool take_steps(void *argument, const worker_job *workers)
{
    step_job *job = argument;
    for (uint64_t index; !job->first_failure && (index = job->next++) < job->count;) {
        /* A step may use a driver's memory, which must not go at exit meanwhile. */
        failure_keep_first(&job->first_failure, PROCESS_GUARD(job->step(job->argument, index)));
        if (workers_should_yield(workers))
            return false;
    }
    return true;
}

mqy_result workers_run_each(worker_step *step, void *argument, uint64_t count)
{
    step_job job = {step, argument, .count = count};
    TRY(workers_run(take_steps, &job, count));
    return failure_raise_and_release(job.first_failure);
}

bool workers_should_yield(const worker_job *job)
{
    lock_eagerly(&lock);
    const worker_job *other = neediest_job();
    bool yield = other && other != job && (other->active == 0 || other->active + 1 < job->active);
    latch_unlock(&lock);
    return yield;
}
