/* Counts tests from what cmocka has printed, which is all that a process that crashes leaves. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_RUNNER_TALLY_H
#define MEMQUAY_CONFORMANCE_SUITE_RUNNER_TALLY_H

#include <stdio.h>

enum {
    MOST_REASONS = 16,
    LONGEST_TEXT = 200
};

typedef struct test_counts {
    unsigned passed, unsupported, failed;
} test_counts;

typedef struct skip_reason {
    char text[LONGEST_TEXT];
    unsigned tests;
} skip_reason;

typedef struct tally {
    test_counts counts;
    skip_reason reasons[MOST_REASONS];
    size_t reason_count;
    char open_test[LONGEST_TEXT]; /* one that began and never ended, and is not counted; else empty */
} tally;

void tally_read(FILE *output, tally *self);

#endif
