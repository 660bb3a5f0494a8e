/* The process's worker threads. They start on demand, and never wait for each other. */
#ifndef MEMQUAY_BASE_WORKERS_H
#define MEMQUAY_BASE_WORKERS_H

#include "base/support.h"

typedef struct worker_job worker_job;

/* Does pieces of the job until none is left to start, and returns true; or returns false to be called
 * again, after workers_should_yield has said so. */
typedef bool worker_task(void *argument, const worker_job *job);

unsigned workers_count(void);
/* The calling worker's number, below workers_count(). */
unsigned workers_current(void);

/* Starts one, unless there is one. From then on no work fails for lack of threads. */
mqy_result workers_prepare(void);

/* Runs the task on up to width workers at once, and waits for them. Never call it from a worker. */
mqy_result workers_run(worker_task *task, void *argument, uint64_t width);

/* Likewise, for steps that are numbered from 0 to count. It stops at the first failure, and returns that.
 * Exit waits for a step that has begun. */
typedef mqy_result worker_step(void *argument, uint64_t index);
mqy_result workers_run_each(worker_step *step, void *argument, uint64_t count);

/* Something for a thread to do now and then while it waits for the workers. It runs under no lock. */
typedef struct workers_ticker {
    void (*tick)(void *argument);
    void *argument;
    uint64_t interval_ns;
    uint64_t due_ns; /* starts as 0 */
} workers_ticker;

/* For the calling thread. NULL: nothing. */
void workers_set_ticker(workers_ticker *ticker);

/* Whether another job is short of its share of the workers. */
bool workers_should_yield(const worker_job *job);

#endif
