/* The CUDA driver. It is all in this header, which the benchmark's baseline and the tests share. */
#ifndef MEMQUAY_ADAPTERS_CUDA_DRIVER_H
#define MEMQUAY_ADAPTERS_CUDA_DRIVER_H

#include "adapter_support/symbol_table.h"

#include <cuda.h>

#define CUDA_DRIVER_FILE "libcuda.so.1"

/* Its second version came with CUDA 12.8, and the first serves as well. */
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
CUresult CUDAAPI cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
#endif

/* cuda.h defines many of these names as macros for their current versions, and we follow it. */
/* clang-format off */
#define EACH_CUDA_FUNCTION(X) \
    X(cuInit) X(cuGetErrorName) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) \
    X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
    X(cuDevicePrimaryCtxReset) X(cuCtxGetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxGetId) \
    X(cuThreadExchangeStreamCaptureMode) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) \
    X(cuMemHostRegister) X(cuMemHostUnregister) X(cuMemHostGetDevicePointer) X(cuMemcpyHtoDAsync) \
    X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemsetD8Async) X(cuStreamCreate) X(cuStreamDestroy) \
    X(cuStreamQuery) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuStreamIsCapturing) \
    X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphDestroy) X(cuLaunchHostFunc) X(cuEventCreate) \
    X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) X(cuModuleLoadData) \
    X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel) X(cuMemsetD16Async) X(cuMemsetD32Async) \
    X(cuMemcpy3DAsync) X(cuMemcpyPeerAsync) X(cuDeviceCanAccessPeer) X(cuCtxEnablePeerAccess) \
    X(cuMemAllocManaged) X(cuPointerGetAttributes) X(cuStreamGetCtx) X(cuCtxGetDevice) \
    X(cuEventElapsedTime) X(cuMemAllocAsync) X(cuMemFreeAsync) X(cuDeviceGetAttribute) X(cuArray3DCreate) \
    X(cuArray3DGetDescriptor) X(cuArrayDestroy) X(cuTexObjectCreate) X(cuTexObjectDestroy) \
    X(cuSurfObjectCreate) X(cuSurfObjectDestroy) X(cuPointerGetAttribute) X(cuMemGetAddressRange) \
    X(cuMemRetainAllocationHandle) X(cuMemRelease) X(cuMemCreate) X(cuMemGetAllocationGranularity) \
    X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess) X(cuMemGetInfo) \
    X(cuGraphGetNodes)
/* clang-format on */

typedef struct cuda_driver {
    EACH_CUDA_FUNCTION(SYMBOL_MEMBER)
} cuda_driver;

/* NULL, or the words for what is missing. */
static inline const char *cuda_driver_open(cuda_driver *driver)
{
    static const char *const names[] = { EACH_CUDA_FUNCTION(SYMBOL_NAME) NULL };
    return symbol_table_load(CUDA_DRIVER_FILE, names, driver);
}

#endif
