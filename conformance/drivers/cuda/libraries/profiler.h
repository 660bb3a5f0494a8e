/* What tests see of the stand-in profiler, which NVTX loads. It exports one of these. */
#ifndef MEMQUAY_DRIVERS_CUDA_LIBRARIES_PROFILER_H
#define MEMQUAY_DRIVERS_CUDA_LIBRARIES_PROFILER_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define PROFILE_SYMBOL "profiler_standin_profile"

enum {
    MOST_PROFILED_RANGES = 64
};

typedef struct profiled_range {
    char name[32];
    uint64_t bytes;
} profiled_range;

typedef struct range_profile {
    char domain[32];
    atomic_size_t begun, ended;                  /* a test may zero them while no transfer runs */
    profiled_range ranges[MOST_PROFILED_RANGES]; /* the first that were begun */
} range_profile;

#endif
