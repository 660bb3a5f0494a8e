/* Allocations and pinned memory. A memory handle is a cl_mem. */
#include "device.h"

#include <stdlib.h>

#define PINNED_ALIGNMENT 256

/* OpenCL pins only a buffer of its own, which stays mapped for life. */
typedef struct pinned_buffer {
    cl_mem buffer;
    void *mapped;
} pinned_buffer;

/* Drivers allocate at a cl_mem's first use, which is too late to make room. A CPU's gets no pages until
 * they are touched in any case. */
static mqy_result create_resident(const opencl_device *device, opencl_creator *create,
                                  const void *description, cl_mem *memory)
{
    TRY(create(device, description, memory));
    if (device->is_cpu)
        return MQY_OK;
    cl_int status = cl.clEnqueueMigrateMemObjects(device->service_queue, 1, memory,
                                                  CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL);
    if (status == CL_SUCCESS)
        status = cl.clFinish(device->service_queue);
    if (status != CL_SUCCESS)
        cl.clReleaseMemObject(*memory);
    return opencl_result("clEnqueueMigrateMemObjects",
                         status == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : status);
}

/* A CPU runtime would promise more than it has. Some drivers allow more at once than they say. */
mqy_result opencl_allocate(const mqy_port *port, uint64_t size, opencl_creator *create,
                           const void *description, cl_mem *memory)
{
    opencl_device *device = port->state;
    uint64_t before = atomic_fetch_add(&device->allocated_bytes, size);
    mqy_result result = before + size > device->memory_size
                            ? MQY_ERROR_OUT_OF_MEMORY
                            : create_resident(device, create, description, memory);
    if (result != MQY_OK)
        device->allocated_bytes -= size;
    if (result == MQY_ERROR_OUT_OF_MEMORY)
        services->set_error("opencl:%u has no room for %" PRIu64 " bytes, with %" PRIu64 " of %" PRIu64
                            " in use and at most %" PRIu64 " in one allocation",
                            port->device_index, size, before, device->memory_size,
                            device->largest_allocation);
    return result;
}

static mqy_result create_buffer(const opencl_device *device, const void *size, cl_mem *buffer)
{
    cl_int status;
    *buffer = cl.clCreateBuffer(device->context, CL_MEM_READ_WRITE, *(const uint64_t *)size, NULL, &status);
    return opencl_result("clCreateBuffer", status);
}

static mqy_result allocate(mqy_port *port, uint64_t size, void **memory)
{
    return opencl_allocate(port, size, create_buffer, &size, (cl_mem *)memory);
}

static mqy_result deallocate(mqy_port *port, void *memory, uint64_t size)
{
    ((opencl_device *)port->state)->allocated_bytes -= size;
    return OPENCL(clReleaseMemObject, memory);
}

static mqy_result create_and_map(const opencl_device *device, uint64_t size, pinned_buffer *pinned)
{
    cl_int status;
    pinned->buffer =
        cl.clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
    TRY(opencl_result("clCreateBuffer", status));
    pinned->mapped = cl.clEnqueueMapBuffer(device->service_queue, pinned->buffer, CL_TRUE,
                                           CL_MAP_WRITE_INVALIDATE_REGION, 0, size, 0, NULL, NULL, &status);
    if (status != CL_SUCCESS)
        cl.clReleaseMemObject(pinned->buffer);
    return opencl_result("clEnqueueMapBuffer", status);
}

static mqy_result allocate_pinned(mqy_port *port, uint64_t size, void **host, void **pin)
{
    pinned_buffer *pinned = malloc(sizeof *pinned);
    if (!pinned)
        return REFUSE_NO_MEMORY("pinned memory");
    mqy_result result = create_and_map(port->state, size + PINNED_ALIGNMENT, pinned);
    if (result != MQY_OK) {
        free(pinned);
        return result;
    }
    *host = (void *)round_up((uintptr_t)pinned->mapped, PINNED_ALIGNMENT);
    *pin = pinned;
    return MQY_OK;
}

static mqy_result deallocate_pinned(mqy_port *port, void *host, void *pin)
{
    (void)host;
    const opencl_device *device = port->state;
    pinned_buffer pinned = *(pinned_buffer *)pin;
    free(pin);
    cl.clEnqueueUnmapMemObject(device->service_queue, pinned.buffer, pinned.mapped, 0, NULL, NULL);
    cl.clFinish(device->service_queue);
    return OPENCL(clReleaseMemObject, pinned.buffer);
}

/* All host memory is equally close to a CPU. */
static mqy_result pin(mqy_port *port, void *host, uint64_t size, void **pinned)
{
    (void)size;
    *pinned = ((opencl_device *)port->state)->is_cpu ? host : NULL;
    return MQY_OK;
}

mqy_result opencl_check_host_access(cl_mem_flags flags)
{
    if (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY))
        return REFUSE(MQY_ERROR_UNSUPPORTED,
                      "the cl_mem has a CL_MEM_HOST_* flag, but Memquay must read and write it");
    return MQY_OK;
}

static mqy_result adopt_memory(const mqy_port *port, cl_mem buffer, uint64_t size, bool owned)
{
    cl_context context;
    cl_mem_object_type type;
    cl_mem_flags flags;
    size_t its_size;
    TRY(OPENCL_INFO(clGetMemObjectInfo, buffer, CL_MEM_CONTEXT, &context));
    TRY(OPENCL_INFO(clGetMemObjectInfo, buffer, CL_MEM_TYPE, &type));
    TRY(OPENCL_INFO(clGetMemObjectInfo, buffer, CL_MEM_FLAGS, &flags));
    TRY(OPENCL_INFO(clGetMemObjectInfo, buffer, CL_MEM_SIZE, &its_size));
    if (context != port->native_context || type != CL_MEM_OBJECT_BUFFER)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT,
                      "the cl_mem is no buffer of the cl_context in use on opencl:%u", port->device_index);
    TRY(opencl_check_host_access(flags));
    if (size > its_size)
        return REFUSE(MQY_ERROR_OUT_OF_RANGE, "%" PRIu64 " bytes do not fit in the cl_mem, which has %zu",
                      size, its_size);
    if (owned)
        ((opencl_device *)port->state)->allocated_bytes += size;
    return MQY_OK;
}

static mqy_result adopt(mqy_port *port, mqy_native_kind kind, void *native, uint64_t size, void **handle)
{
    if (kind == MQY_NATIVE_STREAM)
        return opencl_adopt_stream(port, native, handle);
    if (kind == MQY_NATIVE_EVENT)
        return opencl_adopt_event(port, native, handle);
    return adopt_memory(port, native, size, kind == MQY_NATIVE_OWNED_MEMORY);
}

void opencl_attach_memory(mqy_adapter_table *table)
{
    table->allocate = allocate;
    table->deallocate = deallocate;
    table->allocate_pinned = allocate_pinned;
    table->deallocate_pinned = deallocate_pinned;
    table->pin = pin;
    table->adopt = adopt;
}
