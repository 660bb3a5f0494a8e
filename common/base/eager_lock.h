/* Waking a thread takes up to 100 us in a virtual machine, and a lock that sleeps pays that at each handover.
 * Workers that take turns at a short lock would spend most of their time so. */
#ifndef MEMQUAY_BASE_EAGER_LOCK_H
#define MEMQUAY_BASE_EAGER_LOCK_H

#include "base/latch.h"
#include "base/process.h"

#define LOCK_SPIN_NS UINT64_C(200000)

/* Tries for a while before it sleeps. */
static inline void lock_eagerly(latch *lock)
{
    latch_check_order(lock);
    for (backoff wait = {.eager_ns = 2 * LOCK_SPIN_NS}; !latch_try(lock);) {
        if (backoff_pause(&wait) > LOCK_SPIN_NS) {
            latch_lock(lock);
            return;
        }
    }
}

#endif
