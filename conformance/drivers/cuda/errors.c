/* Words for the results that the stand-in gives. */
#include "standin.h"

typedef struct wording {
    CUresult result;
    const char *name, *meaning;
} wording;

/* clang-format off */
#define WORDING(result, meaning) {result, #result, meaning}
/* clang-format on */

static const wording wordings[] = {
    WORDING(CUDA_SUCCESS, "no error"),
    WORDING(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    WORDING(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    WORDING(CUDA_ERROR_NOT_INITIALIZED, "the driver is not initialized"),
    WORDING(CUDA_ERROR_NO_DEVICE, "no device"),
    WORDING(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    WORDING(CUDA_ERROR_INVALID_IMAGE, "invalid kernel image"),
    WORDING(CUDA_ERROR_INVALID_CONTEXT, "invalid context"),
    WORDING(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context is destroyed"),
    WORDING(CUDA_ERROR_INVALID_HANDLE, "invalid handle"),
    WORDING(CUDA_ERROR_ILLEGAL_STATE, "not possible in the present state"),
    WORDING(CUDA_ERROR_NOT_FOUND, "no such symbol"),
    WORDING(CUDA_ERROR_NOT_READY, "not ready"),
    WORDING(CUDA_ERROR_OPERATING_SYSTEM, "a system call failed"),
    WORDING(CUDA_ERROR_NOT_PERMITTED, "not permitted"),
    WORDING(CUDA_ERROR_NOT_SUPPORTED, "not supported"),
    WORDING(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "the kernel's driver is of another version"),
    WORDING(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "the devices are no peers"),
    WORDING(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled"),
    WORDING(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "some of the memory is already registered"),
    WORDING(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "the memory is not registered"),
    WORDING(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not permitted during a capture"),
    WORDING(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error invalidated the capture"),
    WORDING(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture"),
};

static wording wording_of(CUresult result)
{
    for (size_t i = 0; i < COUNT_OF(wordings); i++) {
        if (wordings[i].result == result)
            return wordings[i];
    }
    return (wording){result, NULL, NULL};
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = wording_of(error).name;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = wording_of(error).meaning;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
