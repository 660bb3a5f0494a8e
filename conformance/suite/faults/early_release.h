#ifndef MEMQUAY_CONFORMANCE_SUITE_FAULTS_EARLY_RELEASE_H
#define MEMQUAY_CONFORMANCE_SUITE_FAULTS_EARLY_RELEASE_H

/* A part of the topic device-faults. Returns how many tests failed. */
int run_early_release(void);

#endif
