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

/* Runs the task on up to width workers at once, and waits for them. Never call it from a worker. */
mqy_result workers_run(worker_task *task, void *argument, uint64_t width);

/* Whether another job is short of its share of the workers. */
bool workers_should_yield(const worker_job *job);

#endif
