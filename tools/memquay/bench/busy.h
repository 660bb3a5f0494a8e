/* A kernel that fills the device, as an engine's do: all of its threads start at once, and do a fixed amount
 * of arithmetic. So nothing else gets a turn before it has ended. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_BUSY_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_BUSY_H

#include "base/support.h"

typedef struct busy_kernel {
    const char *adapter;
    /* For a native stream. Close it whatever the result. */
    mqy_result (*open)(void *stream);
    void (*close)(void);
    mqy_result (*launch)(void *stream, uint32_t rounds);
} busy_kernel;

extern const busy_kernel busy_cuda, busy_opencl;

#endif
