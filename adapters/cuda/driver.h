/* The CUDA driver, opened at run time so that a machine without one gets a reason and not a broken
 * library. It is all in this header, which the benchmark's baseline and the tests share. */
#ifndef MEMQUAY_ADAPTERS_CUDA_DRIVER_H
#define MEMQUAY_ADAPTERS_CUDA_DRIVER_H

#include <cuda.h>

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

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
    X(cuEventElapsedTime)
/* clang-format on */

#define CUDA_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define CUDA_STRING(name) #name
#define CUDA_SYMBOL(name) {CUDA_STRING(name), offsetof(cuda_driver, name)},

typedef struct cuda_driver {
    EACH_CUDA_FUNCTION(CUDA_MEMBER)
} cuda_driver;

/* NULL, or dlerror's words for what is missing. */
static inline const char *cuda_driver_open(cuda_driver *driver)
{
    static const struct {
        const char *name;
        size_t offset;
    } symbols[] = { EACH_CUDA_FUNCTION(CUDA_SYMBOL) };

    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return dlerror();
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return dlerror();
        memcpy((char *)driver + symbols[i].offset, &function, sizeof function);
    }
    return NULL;
}

#endif
