/* Threads that start together, for the baselines that need several. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_CREW_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_CREW_H

#include "base/support.h"

enum {
    LARGEST_CREW = 32
};

typedef mqy_result crew_task(void *job, unsigned member);

/* Runs the task on each of count threads. The time leaves out their creation. */
mqy_result crew_time(unsigned count, crew_task *task, void *job, double *seconds);

#endif
