/* Two threads of the process that come back to jobs until those are over.
 *
 * The reaper finishes releases which must wait for the device, so that their callers need not. It may call
 * the caller's code, and so may be held up. The poller's jobs never wait, so anyone may wait for them. */
#ifndef MEMQUAY_BASE_REAPER_H
#define MEMQUAY_BASE_REAPER_H

#include "base/support.h"

typedef struct reaper_job {
    /* Called again and again, without waiting for the device, until it returns true. By then it may have
     * freed the job, or added it anew. */
    bool (*step)(struct reaper_job *self);
    struct reaper_job *next;
} reaper_job;

/* Starts both. Call it while a failure can still be reported. */
mqy_result reaper_start(void);
void reaper_add(reaper_job *job);
bool reaper_is_this_thread(void);

void poller_add(reaper_job *job);
/* Waits for a step that is under way. */
void poller_await_step(void);

#endif
