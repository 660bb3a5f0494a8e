#include "busy.h"
#include "opencl/driver.h"

#define OPENCL(function, ...) check(#function, cl.function(__VA_ARGS__))

enum {
    GROUP_SIZE = 256,
    ITEMS_PER_UNIT = 2048 /* OpenCL does not tell; no GPU's compute unit holds many more */
};

/* The store is never reached, but the compiler cannot know. */
static const char *source = "kernel void busy(uint rounds, global float *never)\n"
                            "{\n"
                            "    float x = rounds;\n"
                            "    for (uint i = 0; i < rounds; i++)\n"
                            "        x = x * 0.999f + 1;\n"
                            "    if (x < 0)\n"
                            "        *never = x;\n"
                            "}\n";

static opencl_driver cl;
static cl_program program;
static cl_kernel kernel;
static size_t items;

static mqy_result check(const char *function, cl_int status)
{
    return status == CL_SUCCESS ? MQY_OK
                                : FAIL(MQY_ERROR_DRIVER, "%s: OpenCL error %d", function, (int)status);
}

static mqy_result open_kernel(void *stream)
{
    const char *missing = opencl_driver_open(&cl);
    if (missing)
        return FAIL(MQY_ERROR_NOT_FOUND, "%s", missing);
    cl_context context;
    cl_device_id device;
    cl_uint units;
    TRY(OPENCL(clGetCommandQueueInfo, stream, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL));
    TRY(OPENCL(clGetCommandQueueInfo, stream, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL));
    TRY(OPENCL(clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    items = (size_t)units * ITEMS_PER_UNIT;
    cl_int status;
    program = cl.clCreateProgramWithSource(context, 1, &source, NULL, &status);
    TRY(check("clCreateProgramWithSource", status));
    TRY(OPENCL(clBuildProgram, program, 1, &device, "", NULL, NULL));
    kernel = cl.clCreateKernel(program, "busy", &status);
    TRY(check("clCreateKernel", status));
    return OPENCL(clSetKernelArg, kernel, 1, sizeof(cl_mem), NULL);
}

static void close_kernel(void)
{
    if (kernel)
        cl.clReleaseKernel(kernel);
    if (program)
        cl.clReleaseProgram(program);
    kernel = NULL;
    program = NULL;
}

static mqy_result launch(void *stream, uint32_t rounds)
{
    TRY(OPENCL(clSetKernelArg, kernel, 0, sizeof rounds, &rounds));
    TRY(OPENCL(clEnqueueNDRangeKernel, stream, kernel, 1, NULL, &items, &(size_t){GROUP_SIZE}, 0, NULL,
               NULL));
    return OPENCL(clFlush, stream);
}

const busy_kernel busy_opencl = {"opencl", open_kernel, close_kernel, launch};
