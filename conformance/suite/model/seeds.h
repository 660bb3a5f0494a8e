/* Which programs a test runs. MEMQUAY_MODEL_SEEDS=first:count gives other seeds than the usual ones. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_MODEL_SEEDS_H
#define MEMQUAY_CONFORMANCE_SUITE_MODEL_SEEDS_H

#include <stdint.h>

typedef struct seed_range {
    uint64_t first, count;
} seed_range;

/* Where a seed costs as much as that many usual programs, the count is divided by it. */
seed_range seeds_choose(unsigned cost);
/* Prints that seed, and returns it. After a crash or a hang, the last one printed is the culprit. */
uint64_t seeds_announce(const seed_range *self, uint64_t index);

#endif
