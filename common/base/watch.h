/* A watch has the reaper come back to its owner until nothing is left to do there. It holds no reference,
 * since a context must go with its caller's last release. */
#ifndef MEMQUAY_BASE_WATCH_H
#define MEMQUAY_BASE_WATCH_H

#include "base/latch.h"

#include <stdbool.h>

typedef struct watch {
    bool (*visit)(void *owner); /* it does not wait, and returns whether the watch is over */
    void *owner;
    latch lock; /* guards the rest */
    struct watch_job *job;
    bool is_wanted; /* since the latest visit began */
} watch;

/* Without memory or a thread, it does nothing. */
void watch_start(watch *self);
/* Waits for a visit that is under way. */
void watch_cancel(watch *self);

#endif
