/* What tests see of the stand-in libcufile, and how they make it fail. It exports one of these. */
#ifndef MEMQUAY_DRIVERS_CUDA_LIBRARIES_CUFILE_CONTROLS_H
#define MEMQUAY_DRIVERS_CUDA_LIBRARIES_CUFILE_CONTROLS_H

#include "cuda/cufile_abi.h"

#include <stdatomic.h>

#define CUFILE_CONTROLS_SYMBOL "cufile_standin_controls"

typedef struct cufile_controls {
    /* A test sets these while no transfer runs. Zeroed, nothing fails. */
    cufile_code open_code, register_code;
    size_t longest_move; /* if not zero, longer ones come back short */
    off_t failing_byte;  /* if not zero, a move that reaches it spoils its destination, and fails */
    ssize_t failure;     /* what that returns */
    int failure_errno;

    atomic_size_t open_calls, registrations;
    atomic_size_t users, handles; /* at present */
    atomic_size_t bytes_read, bytes_written;
} cufile_controls;

#endif
