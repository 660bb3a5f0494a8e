#include "base/workers.h"

#include "base/eager_lock.h"
#include "base/settings.h"

#include <pthread.h>

struct worker_job {
    worker_task *task;
    void *argument;
    unsigned width;
    unsigned active;
    bool exhausted; /* nothing is left to start */
    pthread_cond_t finished;
    worker_job *next;
};

/* The lock guards these, and every listed job. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static worker_job *jobs;
static unsigned started;

static _Thread_local unsigned current_worker;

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
            pthread_cond_wait(&work_arrived, &lock);
            continue;
        }
        job->active++;
        pthread_mutex_unlock(&lock);
        bool exhausted = job->task(job->argument, job);
        lock_eagerly(&lock);
        job->active--;
        job->exhausted |= exhausted;
        if (!job->exhausted) {
            move_to_back(job);
            pthread_cond_signal(&work_arrived);
        } else if (job->active == 0) {
            pthread_cond_signal(&job->finished);
        }
    }
}

/* Fewer threads than wanted only make the work slower, so only having none is a failure. */
static mqy_result start_workers(unsigned extra_width)
{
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

mqy_result workers_run(worker_task *task, void *argument, uint64_t width)
{
    if (width == 0)
        return MQY_OK;
    worker_job job = {.task = task, .argument = argument, .width = (unsigned)min_u64(width, workers_count())};
    pthread_cond_init(&job.finished, NULL);
    lock_eagerly(&lock);
    mqy_result result = start_workers(job.width);
    if (result == MQY_OK) {
        *link_to(NULL) = &job;
        pthread_mutex_unlock(&lock); /* or they would wake only to sleep on it */
        for (unsigned i = 0; i < job.width; i++)
            pthread_cond_signal(&work_arrived);
        lock_eagerly(&lock);
        while (!job.exhausted || job.active > 0)
            pthread_cond_wait(&job.finished, &lock);
        *link_to(&job) = job.next;
    }
    pthread_mutex_unlock(&lock);
    pthread_cond_destroy(&job.finished);
    return result;
}

bool workers_should_yield(const worker_job *job)
{
    lock_eagerly(&lock);
    const worker_job *other = neediest_job();
    bool yield = other && other != job && (other->active == 0 || other->active + 1 < job->active);
    pthread_mutex_unlock(&lock);
    return yield;
}
