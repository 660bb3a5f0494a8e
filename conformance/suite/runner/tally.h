/* Counts the results that a topic's process has written, which are all that is left if it crashes. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_RUNNER_TALLY_H
#define MEMQUAY_CONFORMANCE_SUITE_RUNNER_TALLY_H

#include "suite/support/verdicts.h"

#include <stdio.h>

enum {
    MOST_REASONS = 16,
    LONGEST_TEXT = 200
};

typedef struct skip_reason {
    char text[LONGEST_TEXT];
    unsigned tests;
} skip_reason;

typedef struct tally {
    test_counts counts;
    unsigned unsupported[FEATURE_COUNT];
    skip_reason skips[MOST_REASONS];
    size_t skip_count;
    char open_test[LONGEST_TEXT]; /* one that began and never ended, and is not counted; else empty */
} tally;

/* It also passes each result on to this process's own file of results. */
void tally_read(FILE *results, tally *self);

#endif
