/* The library's lock, and its condition variable. Both start as zero bytes. One command may hold thousands of
 * locks, which ThreadSanitizer cannot follow with pthread mutexes: it aborts the user's program at 64. */
#ifndef MEMQUAY_BASE_LATCH_H
#define MEMQUAY_BASE_LATCH_H

#include "base/lock_rank.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LATCH_OPEN,
    LATCH_HELD,
    LATCH_CONTENDED
};

typedef struct latch {
    atomic_int state;
    lock_rank rank;
#ifndef NDEBUG
    _Atomic(const void *) holder;
#endif
} latch;

typedef struct condition {
    atomic_uint signals, waiters;
} condition;

#ifdef NDEBUG
#define latch_check_order(lock) ((void)0)
#define latch_note_taken(lock) ((void)0)
#define latch_note_given(lock) ((void)0)
#define assert_held(lock) ((void)(lock))
#define assert_none_held(rank) ((void)0)
#else
void latch_check_order(const latch *lock);
void latch_note_taken(latch *lock);
void latch_note_given(latch *lock);
bool latch_is_held(const latch *lock);
unsigned latch_count_held(lock_rank rank);
/* These are of the calling thread. */
#define assert_held(lock) assert(latch_is_held(lock))
#define assert_none_held(rank) assert(latch_count_held(rank) == 0)
#endif

void latch_sleep_until_taken(latch *lock);
void latch_wake_one(latch *lock);

/* It never waits, and so may go against the order. */
static inline bool latch_try(latch *lock)
{
    int expected = LATCH_OPEN;
    if (!atomic_compare_exchange_strong(&lock->state, &expected, LATCH_HELD))
        return false;
    latch_note_taken(lock);
    return true;
}

static inline void latch_lock(latch *lock)
{
    latch_check_order(lock);
    if (!latch_try(lock))
        latch_sleep_until_taken(lock);
}

static inline void latch_unlock(latch *lock)
{
    latch_note_given(lock);
    if (atomic_exchange(&lock->state, LATCH_OPEN) == LATCH_CONTENDED)
        latch_wake_one(lock);
}

#define NO_DEADLINE UINT64_MAX

/* Lets go of the lock meanwhile, and may return early. The deadline is by process_now_ns. Returns false if it
 * has passed. */
bool condition_wait(condition *self, latch *lock, uint64_t deadline_ns);
/* These follow a change that was made under the waiters' lock. */
void condition_signal(condition *self);
void condition_broadcast(condition *self);

#endif
