/* A lock that starts as zero bytes. One command may hold thousands, which ThreadSanitizer cannot
 * follow with pthread mutexes: it aborts the user's program at 64. */
#ifndef MEMQUAY_BASE_LATCH_H
#define MEMQUAY_BASE_LATCH_H

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LATCH_OPEN,
    LATCH_HELD,
    LATCH_CONTENDED
};

typedef struct latch {
    atomic_int state;
} latch;

static inline bool latch_try(latch *lock)
{
    int expected = LATCH_OPEN;
    return atomic_compare_exchange_strong(&lock->state, &expected, LATCH_HELD);
}

static inline void latch_lock(latch *lock)
{
    if (latch_try(lock))
        return;
    while (atomic_exchange(&lock->state, LATCH_CONTENDED) != LATCH_OPEN)
        syscall(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LATCH_CONTENDED, NULL, NULL, 0);
}

static inline void latch_unlock(latch *lock)
{
    if (atomic_exchange(&lock->state, LATCH_OPEN) == LATCH_CONTENDED)
        syscall(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

#endif
