/* An open CUDA device: its primary context, which cudart and PyTorch use too. */
#ifndef MEMQUAY_ADAPTERS_CUDA_DEVICE_H
#define MEMQUAY_ADAPTERS_CUDA_DEVICE_H

#include "base/support.h"
#include "driver.h"

#include <memquay/adapter.h>

#include <pthread.h>

typedef struct cuda_device {
    CUdevice ordinal;
    CUcontext context;
    unsigned long long context_id; /* changes when somebody resets the context */
    pthread_mutex_t module_lock;
    CUmodule module; /* loaded at the first conversion */
    CUfunction convert_kernel;
} cuda_device;

extern cuda_driver cuda;
extern const mqy_services *services;

/* Calls a driver function, and words its failure. */
#define CUDA(function, ...) cuda_result(#function, cuda.function(__VA_ARGS__))
mqy_result cuda_result(const char *function, CUresult result);

/* Has the value of work, done with the port's context current. The thread is left as it was found. */
#define IN_CONTEXT(port, work) (cuda_enter(port) ? cuda_leave(work) : MQY_ERROR_DEVICE_LOST)
bool cuda_enter(const mqy_port *port);
mqy_result cuda_leave(mqy_result result);

/* Each of these sets its slots. */
void cuda_attach_devices(mqy_adapter_table *table);
void cuda_attach_streams(mqy_adapter_table *table);
void cuda_attach_memory(mqy_adapter_table *table);
void cuda_attach_conversion(mqy_adapter_table *table);

static inline CUdeviceptr cuda_pointer(mqy_location location)
{
    return (CUdeviceptr)(uintptr_t)location.memory + location.offset;
}

#endif
