/* A topic in a process group and a folder of its own, so that nothing of it is left when it has to be ended.
 */
#ifndef MEMQUAY_CONFORMANCE_SUITE_RUNNER_JOB_H
#define MEMQUAY_CONFORMANCE_SUITE_RUNNER_JOB_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct job {
    const char *name; /* the topic's */
    pid_t process;    /* 0 unless it is running */
    double start_time;
    int status; /* once it is stopped, as waitpid gives it */
    FILE *output, *results;
    char folder[PATH_MAX];
} job;

/* The folder goes under parent. If it cannot start, it prints why. */
bool job_start(job *self, const char *parent);
double job_seconds(const job *self);
bool job_has_exited(const job *self);
/* Kills what is left of it, and removes its files. Its output and results can still be read. */
void job_stop(job *self);
void job_close(job *self);

#endif
