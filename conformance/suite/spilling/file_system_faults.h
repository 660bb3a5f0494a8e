/* Faults in the calls that the library's table lacks. The suite defines those calls itself, in place of
 * libc's. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SPILLING_FILE_SYSTEM_FAULTS_H
#define MEMQUAY_CONFORMANCE_SUITE_SPILLING_FILE_SYSTEM_FAULTS_H

#include "support.h"

#include <stdatomic.h>

/* For a test that sets any of them. */
#define FAULTY_CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, end_faults_and_tear_down)

enum {
    EVERY_LOCK_IS_GRANTED = -1
};

typedef int write_back_function(int descriptor);

/* Zeros are no faults. */
extern struct file_system_faults {
    atomic_int lock_error, link_error; /* values of errno */
    atomic_bool seems_remote;
    _Atomic(write_back_function *) write_back; /* in place of sync_file_range */
} file_system;

int end_faults_and_tear_down(void **state);
/* Sets errno, and returns -1. */
int refuse_with(int cause);

#endif
