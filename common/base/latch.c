#include "base/latch.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS UINT64_C(1000000000)

#ifndef NDEBUG
/* Its address also stands for the thread. */
static _Thread_local unsigned held[RANK_COUNT];

static unsigned position_of(lock_rank rank)
{
    return rank == RANK_LEAF ? RANK_COUNT : rank;
}

void latch_check_order(const latch *lock)
{
    for (lock_rank rank = 0; rank < RANK_COUNT; rank++) {
        bool may_repeat = rank == RANK_BUFFER && lock->rank == RANK_BUFFER && !latch_is_held(lock);
        if (held[rank] > 0 && position_of(rank) >= position_of(lock->rank) && !may_repeat) {
            fprintf(stderr, "memquay: a lock of rank %d is taken under one of rank %d\n", lock->rank, rank);
            abort();
        }
    }
}

void latch_note_taken(latch *lock)
{
    held[lock->rank]++;
    atomic_store_explicit(&lock->holder, held, memory_order_relaxed);
}

void latch_note_given(latch *lock)
{
    assert_held(lock);
    held[lock->rank]--;
    atomic_store_explicit(&lock->holder, NULL, memory_order_relaxed);
}

bool latch_is_held(const latch *lock)
{
    return atomic_load_explicit(&lock->holder, memory_order_relaxed) == held;
}

unsigned latch_count_held(lock_rank rank)
{
    return held[rank];
}
#endif

static void wake(void *word, int count)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

void latch_sleep_until_taken(latch *lock)
{
    while (atomic_exchange(&lock->state, LATCH_CONTENDED) != LATCH_OPEN)
        syscall(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LATCH_CONTENDED, NULL, NULL, 0);
    latch_note_taken(lock);
}

void latch_wake_one(latch *lock)
{
    wake(&lock->state, 1);
}

bool condition_wait(condition *self, latch *lock, uint64_t deadline_ns)
{
    struct timespec deadline = {(time_t)(deadline_ns / SECOND_NS), (long)(deadline_ns % SECOND_NS)};
    unsigned seen = self->signals;
    self->waiters++;
    latch_unlock(lock);
    bool is_late =
        syscall(SYS_futex, &self->signals, FUTEX_WAIT_BITSET_PRIVATE, seen,
                deadline_ns == NO_DEADLINE ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY) != 0 &&
        errno == ETIMEDOUT;
    self->waiters--;
    latch_lock(lock);
    return !is_late;
}

static void notify(condition *self, int count)
{
    if (self->waiters == 0)
        return;
    self->signals++;
    wake(&self->signals, count);
}

void condition_signal(condition *self)
{
    notify(self, 1);
}

void condition_broadcast(condition *self)
{
    notify(self, INT_MAX);
}
