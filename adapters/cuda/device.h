/* An open CUDA device: the caller's context, or else the primary one, which cudart and PyTorch use too. */
#ifndef MEMQUAY_ADAPTERS_CUDA_DEVICE_H
#define MEMQUAY_ADAPTERS_CUDA_DEVICE_H

#include "adapter_support/services.h"
#include "driver.h"

#include <pthread.h>
#include <stdatomic.h>

typedef enum kernel_name {
    KERNEL_CONVERT,
    KERNEL_SCATTER,
    KERNEL_FILL,
    KERNEL_RECT,
    KERNEL_ROWS,
    KERNEL_LIST,
    KERNEL_COUNT
} kernel_name;

typedef struct cuda_device {
    CUdevice ordinal;
    CUcontext context;
    unsigned long long context_id; /* changes when somebody resets the context */
    CUmodule module;               /* NULL if the driver cannot load our kernels */
    CUfunction kernels[KERNEL_COUNT];
    unsigned page_uses; /* what the device says that its pages can be made for */

    /* The driver gives only differences, as floats, so times count from a recent event. */
    pthread_mutex_t clock_lock;
    _Atomic(CUevent) anchor;
    uint64_t anchor_time;
    bool anchor_is_orphan; /* it has been destroyed, for all that the library knows */
} cuda_device;

extern cuda_driver cuda;

/* Calls a driver function, and words its failure. */
#define CUDA(function, ...) cuda_result(#function, cuda.function(__VA_ARGS__))
mqy_result cuda_result(const char *function, CUresult result);

/* Has the value of work, done with the port's context current. The thread is left as it was found. */
#define IN_CONTEXT(port, work) (cuda_enter(port) ? cuda_leave(work) : MQY_ERROR_DEVICE_LOST)
bool cuda_enter(const mqy_port *port);
mqy_result cuda_leave(mqy_result result);
/* The same, for work that needs no context, and so is done without one that has been reset. */
#define EVEN_AFTER_RESET(port, work) (cuda_enter_if_alive(port), cuda_leave(work))
void cuda_enter_if_alive(const mqy_port *port);
/* As IN_CONTEXT, in half the time, for calls that never wait and so cannot spoil another stream's graph
 * capture.
 */
#define ENQUEUE_IN_CONTEXT(port, work) \
    (cuda_make_current(port) ? cuda_restore_current(work) : MQY_ERROR_DEVICE_LOST)
bool cuda_make_current(const mqy_port *port);
mqy_result cuda_restore_current(mqy_result result);
bool cuda_is_alive(const mqy_port *port);

static inline bool cuda_has_kernels(const mqy_port *port)
{
    return ((const cuda_device *)port->state)->module != NULL;
}

bool cuda_has_attribute(CUdevice ordinal, CUdevice_attribute attribute);
mqy_result cuda_fail_no_room(const mqy_port *port, uint64_t size);
/* These set the members that paging has added, if the loader and the device know of it. */
void cuda_describe_paging(CUdevice ordinal, mqy_device_traits *traits);
void cuda_open_paging(mqy_port *port);

/* These four need the context to be current. */
mqy_result cuda_describe_pointer(const mqy_port *port, const void *pointer, uint64_t span,
                                 mqy_pointer_traits *traits);
mqy_result cuda_copy_box(const CUDA_MEMCPY3D *box, CUstream stream);
void cuda_load_kernels(cuda_device *device);
mqy_result cuda_launch(const mqy_port *port, kernel_name kernel, uint64_t blocks, void *stream,
                       void **arguments);

/* Whether a tool takes NVTX ranges. */
bool cuda_has_profiler(void);

/* Each of these sets its slots. */
void cuda_attach_streams(mqy_adapter_table *table);
void cuda_attach_memory(mqy_adapter_table *table);
void cuda_attach_pages(mqy_adapter_table *table);
void cuda_attach_conversion(mqy_adapter_table *table);
void cuda_attach_fill(mqy_adapter_table *table);
void cuda_attach_copies(mqy_adapter_table *table);
void cuda_attach_blocks(mqy_adapter_table *table);
void cuda_attach_interop(mqy_adapter_table *table);
void cuda_attach_images(mqy_adapter_table *table);
void cuda_attach_storage(mqy_adapter_table *table);
void cuda_attach_ranges(mqy_adapter_table *table);
/* All of them. A test adapter builds on it too. */
mqy_result cuda_attach(mqy_adapter_table *table, const mqy_services *offered);

static inline CUdeviceptr cuda_pointer(mqy_location location)
{
    return (CUdeviceptr)(uintptr_t)location.memory + location.offset;
}

#endif
