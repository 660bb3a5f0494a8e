/* OpenCL has no addresses, so a device "address" here is a buffer's number above its offset. */
#include "opencl/driver.h"
#include "raw_driver.h"

#define OPENCL(function, ...) check(#function, cl.function(__VA_ARGS__))

enum {
    OFFSET_BITS = 44,
    MOST_BUFFERS = 4096
};

static opencl_driver cl;
static cl_context context;
static cl_command_queue queue;
static cl_mem buffers[MOST_BUFFERS];
static cl_mem pinned_buffer; /* the benchmark has one */
static cl_kernel copy_kernel;
static cl_event numbered_events[RAW_EVENT_COUNT];

static mqy_result check(const char *function, cl_int status)
{
    return status == CL_SUCCESS
               ? MQY_OK
               : FAIL(MQY_ERROR_DRIVER, "the baseline's %s: OpenCL error %d", function, (int)status);
}

static cl_mem *buffer_of(const char *device)
{
    return &buffers[(uintptr_t)device >> OFFSET_BITS];
}

static size_t offset_of(const char *device)
{
    return (uintptr_t)device % (UINT64_C(1) << OFFSET_BITS);
}

static mqy_result open_device(const mqy_device_info *info)
{
    const char *missing = opencl_driver_open(&cl);
    if (missing)
        return FAIL(MQY_ERROR_NOT_FOUND, "%s", missing);
    cl_device_id id = info->native;
    cl_int status;
    context = cl.clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    TRY(check("clCreateContext", status));
    queue = cl.clCreateCommandQueue(context, id, 0, &status);
    return check("clCreateCommandQueue", status);
}

static void close_device(void)
{
    cl.clReleaseCommandQueue(queue);
    cl.clReleaseContext(context);
}

static mqy_result allocate(uint64_t size, char **device)
{
    uint64_t number = 1;
    while (number < MOST_BUFFERS && buffers[number])
        number++;
    if (number == MOST_BUFFERS)
        return FAIL_NO_MEMORY("the baseline's buffers");
    cl_int status;
    buffers[number] = cl.clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
    *device = (char *)(uintptr_t)(number << OFFSET_BITS);
    return check("clCreateBuffer", status);
}

static void deallocate(char *device)
{
    if (*buffer_of(device))
        cl.clReleaseMemObject(*buffer_of(device));
    *buffer_of(device) = NULL;
}

static mqy_result allocate_pinned(uint64_t size, char **host)
{
    cl_int status;
    pinned_buffer =
        cl.clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
    TRY(check("clCreateBuffer", status));
    *host = cl.clEnqueueMapBuffer(queue, pinned_buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL,
                                  NULL, &status);
    return check("clEnqueueMapBuffer", status);
}

static void deallocate_pinned(char *host)
{
    if (host)
        cl.clEnqueueUnmapMemObject(queue, pinned_buffer, host, 0, NULL, NULL);
    cl.clFinish(queue);
    if (pinned_buffer)
        cl.clReleaseMemObject(pinned_buffer);
}

static mqy_result upload(char *device, const char *host, uint64_t size)
{
    return OPENCL(clEnqueueWriteBuffer, queue, *buffer_of(device), CL_FALSE, offset_of(device), size, host, 0,
                  NULL, NULL);
}

static mqy_result download(char *host, const char *device, uint64_t size)
{
    return OPENCL(clEnqueueReadBuffer, queue, *buffer_of(device), CL_FALSE, offset_of(device), size, host, 0,
                  NULL, NULL);
}

static mqy_result set(char *device, unsigned char value, uint64_t size)
{
    return OPENCL(clEnqueueFillBuffer, queue, *buffer_of(device), &value, 1, offset_of(device), size, 0, NULL,
                  NULL);
}

static mqy_result copy(char *to, const char *from, uint64_t size)
{
    return OPENCL(clEnqueueCopyBuffer, queue, *buffer_of(from), *buffer_of(to), offset_of(from),
                  offset_of(to), size, 0, NULL, NULL);
}

static mqy_result copy_rect(const raw_rect *rect)
{
    const size_t region[] = {rect->extent.width, rect->extent.height, rect->extent.depth};
    const size_t start[] = {0, 0, 0};
    mqy_pitches in = rect->from_pitches;
    mqy_pitches out = rect->to_pitches;
    /* The benchmark's rects start at a whole slice. */
    const size_t to[] = {0, 0, offset_of(rect->to) / out.slice};
    const size_t from[] = {0, 0, offset_of(rect->from) / in.slice};
    if (rect->direction == RECT_TO_DEVICE)
        return OPENCL(clEnqueueWriteBufferRect, queue, *buffer_of(rect->to), CL_FALSE, to, start, region,
                      out.row, out.slice, in.row, in.slice, rect->from, 0, NULL, NULL);
    if (rect->direction == RECT_TO_HOST)
        return OPENCL(clEnqueueReadBufferRect, queue, *buffer_of(rect->from), CL_FALSE, from, start, region,
                      in.row, in.slice, out.row, out.slice, rect->to, 0, NULL, NULL);
    return OPENCL(clEnqueueCopyBufferRect, queue, *buffer_of(rect->from), *buffer_of(rect->to), from, to,
                  region, in.row, in.slice, out.row, out.slice, 0, NULL, NULL);
}

static mqy_result synchronize(void)
{
    return OPENCL(clFinish, queue);
}

static mqy_result upload_signalling(unsigned event, char *device, const char *host, uint64_t size)
{
    TRY(OPENCL(clEnqueueWriteBuffer, queue, *buffer_of(device), CL_FALSE, offset_of(device), size, host, 0,
               NULL, &numbered_events[event]));
    return OPENCL(clFlush, queue);
}

static mqy_result await_event(unsigned event)
{
    mqy_result result = OPENCL(clWaitForEvents, 1, &numbered_events[event]);
    cl.clReleaseEvent(numbered_events[event]);
    return result;
}

static const raw_events events = {.upload = upload_signalling, .await = await_event};

static mqy_result build_kernel(void *stream)
{
    const char *source =
        "kernel void copy(global uint *to, ulong to_at, global const uint *from, ulong from_at)"
        "{ to[to_at / 4 + get_global_id(0)] = from[from_at / 4 + get_global_id(0)]; }";
    cl_context its_context;
    cl_int status;
    TRY(OPENCL(clGetCommandQueueInfo, stream, CL_QUEUE_CONTEXT, sizeof(cl_context), &its_context, NULL));
    cl_program program = cl.clCreateProgramWithSource(its_context, 1, &source, NULL, &status);
    TRY(check("clCreateProgramWithSource", status));
    status = cl.clBuildProgram(program, 0, NULL, "", NULL, NULL);
    if (status == CL_SUCCESS)
        copy_kernel = cl.clCreateKernel(program, "copy", &status);
    cl.clReleaseProgram(program);
    return check("kernel", status);
}

static void release_kernel(void)
{
    if (copy_kernel)
        cl.clReleaseKernel(copy_kernel);
    copy_kernel = NULL;
}

static mqy_result launch_copy(void *stream, mqy_location to, mqy_location from, uint64_t size)
{
    size_t words = size / sizeof(cl_uint);
    TRY(OPENCL(clSetKernelArg, copy_kernel, 0, sizeof(cl_mem), &to.memory));
    TRY(OPENCL(clSetKernelArg, copy_kernel, 1, sizeof to.offset, &to.offset));
    TRY(OPENCL(clSetKernelArg, copy_kernel, 2, sizeof(cl_mem), &from.memory));
    TRY(OPENCL(clSetKernelArg, copy_kernel, 3, sizeof from.offset, &from.offset));
    return OPENCL(clEnqueueNDRangeKernel, stream, copy_kernel, 1, NULL, &words, NULL, 0, NULL, NULL);
}

static const raw_launcher launcher = {launch_copy, build_kernel, release_kernel};

const raw_driver raw_opencl = {
    "opencl", open_device, close_device,   allocate, deallocate, allocate_pinned, deallocate_pinned,
    upload,   download,    copy,           set,      copy_rect,  synchronize,     NULL,
    &events,  &launcher,   .batches = NULL};
