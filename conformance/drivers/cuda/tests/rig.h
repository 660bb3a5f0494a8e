/* Correct use of CUDA, in few words. A helper that returns no result asserts success. */
#ifndef MEMQUAY_DRIVERS_CUDA_TESTS_RIG_H
#define MEMQUAY_DRIVERS_CUDA_TESTS_RIG_H

#include "base/support.h"
#include "cuda/driver.h"
#include "harness/scenario.h"

#define GIVES(call, result) assert_int_equal(call, result)
#define OK(call) GIVES(call, CUDA_SUCCESS)

enum {
    BUFFER_SIZE = 16384
};

/* The first context is current, and holds the rest but for on_peer. */
extern struct rig {
    CUcontext context, peer_context; /* the primary ones */
    CUstream stream;
    CUmodule module;
    CUdeviceptr on_device, on_peer; /* these three have BUFFER_SIZE each */
    unsigned char *pinned;
} rig;

extern const scenario arrays[], behaviour[], kernels[], misuse[], reservations[];

void rig_start(void);

CUstream new_stream(unsigned flags);
CUevent new_event(void);

/* Keeps later work of the stream pending until open_gate. */
void close_gate(CUstream stream);
void open_gate(void);

/* These use rig.stream. */
void launch(const char *kernel, unsigned blocks, void **arguments);
void launch_fill(CUdeviceptr to, size_t size, const char *pattern, unsigned blocks);
void assert_device_holds(CUdeviceptr from, const char *text);

#endif
