/* Building and launching our kernels. A build takes up to seconds, so each waits for its first use. */
#include "device.h"

#include <stdio.h>
#include <stdlib.h>

EMBED_FILE(conversion_source, KERNEL_FOLDER "/convert_kernel.h");
EMBED_FILE(jobs_source, KERNEL_FOLDER "/kernel_jobs.h");
EMBED_FILE(kernels_source, KERNEL_FOLDER "/kernels.cl");

static cl_program create_from_source(cl_context context, cl_int *status)
{
    const char *texts[] = {(const char *)conversion_source, (const char *)jobs_source,
                           (const char *)kernels_source};
    const size_t sizes[] = {EMBEDDED_SIZE(conversion_source), EMBEDDED_SIZE(jobs_source),
                            EMBEDDED_SIZE(kernels_source)};
    return cl.clCreateProgramWithSource(context, COUNT_OF(texts), texts, sizes, status);
}

cl_program (*opencl_create_program)(cl_context context, cl_int *status) = create_from_source;

static void log_build_failure(const opencl_device *device, cl_program program, const char *name,
                              cl_int status)
{
    size_t size = 0;
    if (program)
        cl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *text = calloc(size + 1, 1);
    if (text && size > 0)
        cl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, text, NULL);
    services->log(MQY_LOG_WARNING,
                  "the kernel %s cannot be built, so its work goes slower: OpenCL error %d. %s", name,
                  (int)status, text ? text : "");
    free(text);
}

static void build(const opencl_device *device, const char *name, opencl_kernel *kernel)
{
    char options[96];
    snprintf(options, sizeof options, "-cl-std=CL1.2 -w -D ONLY_ONE_KERNEL -D WITH_%s", name);
    cl_int status;
    cl_program program = opencl_create_program(device->context, &status);
    if (status == CL_SUCCESS)
        status = cl.clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    if (status == CL_SUCCESS)
        kernel->native = cl.clCreateKernel(program, name, &status);
    size_t largest_group = 1;
    if (kernel->native)
        cl.clGetKernelWorkGroupInfo(kernel->native, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                    sizeof largest_group, &largest_group, NULL);
    else
        log_build_failure(device, program, name, status);
    kernel->group_size = min_u64(PORTABLE_GROUP_SIZE, largest_group);
    if (program)
        cl.clReleaseProgram(program);
}

/* A buffer of the caller's may be closed to kernels in one direction. */
static bool has_flag(cl_mem buffer, cl_mem_flags flag)
{
    cl_mem_flags flags = 0;
    if (buffer)
        cl.clGetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    return (flags & flag) != 0;
}

bool opencl_kernel_can(opencl_device *device, portable_kernel which, cl_mem to, cl_mem from)
{
    if (has_flag(to, CL_MEM_READ_ONLY) || has_flag(from, CL_MEM_WRITE_ONLY))
        return false;
    opencl_kernel *kernel = &device->kernels[which];
    pthread_mutex_lock(&device->kernels_lock);
    if (!kernel->build_was_tried)
        build(device, portable_kernel_name(which), kernel);
    kernel->build_was_tried = true;
    bool is_there = kernel->native != NULL;
    pthread_mutex_unlock(&device->kernels_lock);
    return is_there;
}

static mqy_result launch_locked(const opencl_device *device, opencl_stream *stream,
                                const portable_launch *launch)
{
    cl_kernel kernel = device->kernels[launch->kernel].native;
    size_t group_size = device->kernels[launch->kernel].group_size;
    size_t items = round_up(launch->items, group_size);
    TRY(OPENCL(clSetKernelArg, kernel, 0, sizeof(cl_mem), &launch->to));
    TRY(OPENCL(clSetKernelArg, kernel, 1, sizeof(cl_mem), &launch->from));
    TRY(OPENCL(clSetKernelArg, kernel, 2, launch->job_size, &launch->job));
    if (launch->list)
        TRY(OPENCL(clSetKernelArg, kernel, 3, sizeof(cl_mem), &launch->list));
    ENQUEUE(clEnqueueNDRangeKernel, stream, launch->to, launch->from, kernel, 1, NULL, &items, &group_size);
    return MQY_OK;
}

mqy_result opencl_launch(opencl_device *device, opencl_stream *stream, const portable_launch *launch)
{
    pthread_mutex_lock(&device->kernels_lock);
    mqy_result result = launch_locked(device, stream, launch);
    pthread_mutex_unlock(&device->kernels_lock);
    return result;
}

void opencl_release_kernels(opencl_device *device)
{
    for (size_t i = 0; i < PORTABLE_KERNEL_COUNT; i++) {
        if (device->kernels[i].native)
            cl.clReleaseKernel(device->kernels[i].native);
    }
}
