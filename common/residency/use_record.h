/* What an eviction policy knows of an extent. A use only stamps it, and so takes no shared lock. */
#ifndef MEMQUAY_RESIDENCY_USE_RECORD_H
#define MEMQUAY_RESIDENCY_USE_RECORD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Where a clock of uses starts. The stamps below are the policy's own. */
#define FIRST_STAMP (UINT64_C(1) << 60)

typedef struct use_record {
    atomic_uint_least64_t last_used;
    uint64_t listed_as; /* the policy's; 0 while it does not list the extent */
    bool is_promised;   /* it has been prefetched, and not used since */
} use_record;

/* In these three, count says how many neighbouring extents the record stands for. */

/* The latest use goes on, or something that is no use has looked at the extent. */
static inline void use_record_refresh(use_record *self, atomic_uint_least64_t *clock, uint64_t count)
{
    if (atomic_load_explicit(&self->last_used, memory_order_relaxed) + count - 1 !=
        atomic_load_explicit(clock, memory_order_relaxed))
        atomic_store_explicit(&self->last_used,
                              atomic_fetch_add_explicit(clock, count, memory_order_relaxed) + 1,
                              memory_order_relaxed);
}

static inline void use_record_note_use(use_record *self, atomic_uint_least64_t *clock, uint64_t count)
{
    use_record_refresh(self, clock, count);
    self->is_promised = false;
}

/* For a prefetch. */
static inline void use_record_note_promise(use_record *self, atomic_uint_least64_t *clock, uint64_t count)
{
    use_record_refresh(self, clock, count);
    self->is_promised = true;
}

/* Hands what a record of several extents has noted to the one at that index. */
static inline void use_record_take_share(use_record *self, const use_record *shared, uint64_t index)
{
    if (shared->last_used + index <= self->last_used)
        return;
    self->last_used = shared->last_used + index;
    self->is_promised = shared->is_promised;
}

/* What the policy wants to know of an extent that has left, if its bytes come back. 0 is nothing. */
typedef uint64_t use_history;

static inline use_history use_record_history(const use_record *self)
{
    (void)self;
    return 0;
}

static inline void use_record_resume(use_record *self, use_history history)
{
    (void)self;
    (void)history;
}

#endif
