/* The thread that finishes releases which must wait for the device, so that their callers need not. */
#ifndef MEMQUAY_BASE_REAPER_H
#define MEMQUAY_BASE_REAPER_H

#include "base/support.h"

typedef struct reaper_job {
    /* Called again and again, without waiting for the device, until it frees the job and returns true. */
    bool (*step)(struct reaper_job *self);
    struct reaper_job *next;
} reaper_job;

/* Call it while a failure can still be reported. */
mqy_result reaper_start(void);
void reaper_add(reaper_job *job);
bool reaper_is_this_thread(void);

#endif
