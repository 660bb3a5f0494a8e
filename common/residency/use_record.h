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
} use_record;

static inline void use_record_stamp(use_record *self, atomic_uint_least64_t *clock)
{
    if (atomic_load_explicit(&self->last_used, memory_order_relaxed) !=
        atomic_load_explicit(clock, memory_order_relaxed))
        atomic_store_explicit(&self->last_used, atomic_fetch_add_explicit(clock, 1, memory_order_relaxed) + 1,
                              memory_order_relaxed);
}

#endif
