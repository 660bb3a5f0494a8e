/* How long an extent is safe after a use, before it has shown that it is worth keeping. The least suits loops
 * and scans, and the whole tier is eviction by recency. This finds the length that the program needs.
 * Lengths and distances are in arrivals, and a capacity is what the tier holds. */
#ifndef MEMQUAY_EVICTION_PROBATION_H
#define MEMQUAY_EVICTION_PROBATION_H

#include "base/support.h"

/* Zeroed, it is the shortest. */
typedef struct probation {
    uint64_t length;
    /* Of the latest spell of regrets: their bytes, their longest distance, and the stamp of the last. */
    uint64_t regret, risk, regretted_at;
    uint64_t ended,
        need; /* since it was last shortened: the bytes whose probation ended, and what they used */
} probation;

/* Even the least lets copies overlap with work. */
static inline uint64_t probation_length(const probation *self, uint64_t capacity)
{
    return max_u64(self->length, capacity / 64);
}

/* An extent's time out of the tier, from its last use before it left. */
typedef struct absence {
    uint64_t from, until; /* stamps */
    uint64_t distance;
} absence;

/* For bytes that have come back while something older stayed, and so should not have left. */
void probation_note_regret(probation *self, uint64_t capacity, uint64_t size, absence gone);
/* For bytes that have come back after so long that recency would have lost them too. */
void probation_note_long_absence(probation *self, uint64_t size);
/* For bytes whose probation is over. span is the distance from their first use to their last. */
void probation_note_end(probation *self, uint64_t capacity, uint64_t size, uint64_t span);

#endif
