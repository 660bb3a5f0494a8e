/* Runs topics, each as a job, and reports on them. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_RUNNER_BATCH_H
#define MEMQUAY_CONFORMANCE_SUITE_RUNNER_BATCH_H

#include <stddef.h>

typedef struct batch_limits {
    unsigned jobs;    /* at a time */
    unsigned seconds; /* for each */
} batch_limits;

/* Without names, all topics that apply to the device. Returns the exit status. */
int run_batch(char **names, size_t count, batch_limits limits);

#endif
