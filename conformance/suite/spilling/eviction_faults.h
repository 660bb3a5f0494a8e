/* What the tests of eviction on the faulty adapter share. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SPILLING_EVICTION_FAULTS_H
#define MEMQUAY_CONFORMANCE_SUITE_SPILLING_EVICTION_FAULTS_H

#include "support.h"

#include "suite/support/faulty_controls.h"

#define LARGE (2 * MIB) /* each has a slab to itself */
#define FAULT_CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, behave_and_tear_down)

int behave_and_tear_down(void **state);
int run_eviction_contention(void);

#endif
