#ifndef MEMQUAY_CONFORMANCE_SUITE_FAULTS_SPILL_DAMAGE_H
#define MEMQUAY_CONFORMANCE_SUITE_FAULTS_SPILL_DAMAGE_H

/* A part of the topic device-faults. Returns how many tests failed. */
int run_spill_damage(void);

#endif
