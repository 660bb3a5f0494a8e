/* The OpenCL ICD loader. It is all in this header, which the benchmark's baseline and the tests share. */
#ifndef MEMQUAY_ADAPTERS_OPENCL_DRIVER_H
#define MEMQUAY_ADAPTERS_OPENCL_DRIVER_H

#include "adapter_support/symbol_table.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define OPENCL_LOADER_FILE "libOpenCL.so.1"

/* clang-format off */
#define EACH_OPENCL_FUNCTION(X) \
    X(clGetPlatformIDs) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext) X(clGetContextInfo) \
    X(clReleaseContext) X(clCreateCommandQueue) X(clGetCommandQueueInfo) X(clReleaseCommandQueue) X(clFlush) \
    X(clFinish) X(clCreateBuffer) X(clGetMemObjectInfo) X(clReleaseMemObject) X(clEnqueueMigrateMemObjects) \
    X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject) X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer) \
    X(clEnqueueCopyBuffer) X(clEnqueueWriteBufferRect) X(clEnqueueReadBufferRect) X(clEnqueueCopyBufferRect) \
    X(clEnqueueFillBuffer) X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList) X(clGetEventInfo) \
    X(clGetEventProfilingInfo) X(clWaitForEvents) X(clRetainEvent) X(clReleaseEvent) X(clCreateUserEvent) \
    X(clSetUserEventStatus) X(clCreateProgramWithSource) X(clBuildProgram) X(clGetProgramBuildInfo) \
    X(clReleaseProgram) X(clCreateKernel) X(clGetKernelWorkGroupInfo) X(clSetKernelArg) X(clReleaseKernel) \
    X(clEnqueueNDRangeKernel) X(clSetMemObjectDestructorCallback) X(clGetSupportedImageFormats) \
    X(clCreateImage) X(clGetImageInfo) X(clEnqueueWriteImage) X(clEnqueueReadImage) X(clEnqueueCopyImage) \
    X(clEnqueueCopyBufferToImage) X(clEnqueueCopyImageToBuffer) X(clCreateSampler) X(clGetSamplerInfo) \
    X(clRetainSampler) X(clReleaseSampler) X(clGetPlatformInfo)
/* clang-format on */

typedef struct opencl_driver {
    EACH_OPENCL_FUNCTION(SYMBOL_MEMBER)
} opencl_driver;

/* NULL, or the words for what is missing. */
static inline const char *opencl_driver_open(opencl_driver *driver)
{
    static const char *const names[] = { EACH_OPENCL_FUNCTION(SYMBOL_NAME) NULL };
    return symbol_table_load(OPENCL_LOADER_FILE, names, driver);
}

#endif
