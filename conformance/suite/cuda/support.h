/* The driver, as the tests of the CUDA adapter use it themselves. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_CUDA_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_CUDA_SUPPORT_H

#include "cuda/driver.h"
#include "suite/support/fixture.h"

#include <stdio.h>

#define CUDA(function, ...) assert_int_equal(cuda.function(__VA_ARGS__), CUDA_SUCCESS)

extern cuda_driver cuda;
extern CUdevice ordinal; /* of the device under test */

void open_driver(void);
/* As cudart does. */
CUcontext enter_primary_context(void);
void leave_primary_context(CUcontext primary);
/* A context that is not the primary one, and not current. */
CUcontext create_own_context(void);
void destroy_own_context(CUcontext context);

CUstream native_stream(mqy_queue *queue);
/* Stalls the stream until let_streams_go. */
void hold_stream(CUstream stream);
void let_streams_go(void);

bool is_standin(void);
/* The stand-in's record, from its present end on. NULL where there is none, as on hardware. */
FILE *follow_record(void);

int run_cuda_arrays(void);
int run_cuda_beside_capture(void);
int run_cuda_blocks(void);
int run_cuda_capture(void);
int run_cuda_files(void);
int run_cuda_late_sources(void);
int run_cuda_handles(void);
int run_cuda_peers(void);
int run_cuda_reservations(void);
int run_cuda_textures(void);

#endif
