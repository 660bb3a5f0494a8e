/* The caller's kernels, on another stream: they fill the device, and run back to back. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_NEIGHBOUR_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_NEIGHBOUR_H

#include "busy.h"
#include "target.h"

enum {
    KERNELS_AHEAD = 8 /* so that the device stays busy while this thread lacks a core */
};

typedef struct neighbour {
    const busy_kernel *kernel;
    mqy_queue *queue;
    void *stream;
    uint32_t rounds;
    mqy_event *ends[KERNELS_AHEAD]; /* of the latest kernels, as a ring */
    uint64_t launched, ended;
    uint64_t first_end_ns, last_end_ns; /* by the device's clock */
} neighbour;

/* Finds the work that takes about that long. Close it whatever the result. It fails if the device has no such
 * kernel. */
mqy_result neighbour_open(neighbour *self, const target *device, double seconds);
void neighbour_close(neighbour *self);

/* It returns once they are running. */
mqy_result neighbour_start(neighbour *self);
/* Keeps them coming until the event has completed. */
mqy_result neighbour_run_until(neighbour *self, mqy_event *event);
/* Waits for the rest, and gives the mean time of those up to the one that was running. */
mqy_result neighbour_stop(neighbour *self, double *seconds);
/* That time with nothing beside them. */
mqy_result neighbour_time_alone(neighbour *self, double *seconds);

#endif
