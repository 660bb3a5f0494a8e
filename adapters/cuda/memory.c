/* Allocations, pinning and linear copies. A memory handle, and a pin, is a device pointer. */
#include "device.h"

static mqy_result allocate(mqy_port *port, uint64_t size, void **memory)
{
    CUdeviceptr pointer = 0;
    mqy_result result = IN_CONTEXT(port, CUDA(cuMemAlloc, &pointer, size));
    if (result == MQY_ERROR_OUT_OF_MEMORY)
        services->set_error("cuda:%u has no room for %" PRIu64 " bytes", port->device_index, size);
    *memory = (void *)(uintptr_t)pointer;
    return result;
}

static mqy_result allocate_shared(mqy_port *port, uint64_t size, void **memory)
{
    CUdeviceptr pointer = 0;
    TRY(IN_CONTEXT(port, CUDA(cuMemAllocManaged, &pointer, size, CU_MEM_ATTACH_GLOBAL)));
    *memory = (void *)(uintptr_t)pointer;
    return MQY_OK;
}

static mqy_result deallocate(mqy_port *port, void *memory, uint64_t size)
{
    (void)size;
    return IN_CONTEXT(port, CUDA(cuMemFree, (uintptr_t)memory));
}

static mqy_result address(mqy_port *port, void *memory, void **start)
{
    (void)port;
    *start = memory;
    return MQY_OK;
}

static mqy_result register_pages(void *host, uint64_t size, void **pinned)
{
    TRY(CUDA(cuMemHostRegister, host, size, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
    CUdeviceptr pointer = 0;
    mqy_result result = CUDA(cuMemHostGetDevicePointer, &pointer, host, 0);
    if (result != MQY_OK)
        cuda.cuMemHostUnregister(host);
    *pinned = (void *)(uintptr_t)pointer;
    return result;
}

static mqy_result pin(mqy_port *port, void *host, uint64_t size, void **pinned)
{
    return IN_CONTEXT(port, register_pages(host, size, pinned));
}

static mqy_result unpin(mqy_port *port, void *host, void *pinned)
{
    (void)pinned;
    return IN_CONTEXT(port, CUDA(cuMemHostUnregister, host));
}

static mqy_result write_each(CUstream stream, const mqy_host_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(CUDA(cuMemcpyHtoDAsync, cuda_pointer(segments[i].device), segments[i].host, segments[i].size,
                 stream));
    return MQY_OK;
}

static mqy_result read_each(CUstream stream, const mqy_host_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(CUDA(cuMemcpyDtoHAsync, segments[i].host, cuda_pointer(segments[i].device), segments[i].size,
                 stream));
    return MQY_OK;
}

static mqy_result copy_each(CUstream stream, const mqy_copy_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(CUDA(cuMemcpyDtoDAsync, cuda_pointer(segments[i].to), cuda_pointer(segments[i].from),
                 segments[i].size, stream));
    return MQY_OK;
}

static mqy_result copy_each_from_peer(const cuda_device *device, CUstream stream, const cuda_device *peer,
                                      const mqy_copy_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(CUDA(cuMemcpyPeerAsync, cuda_pointer(segments[i].to), device->context,
                 cuda_pointer(segments[i].from), peer->context, segments[i].size, stream));
    return MQY_OK;
}

/* Access stays enabled, since the rest of the process may rely on it by now. */
static mqy_result enable_peer(const cuda_device *device, const cuda_device *peer)
{
    if (device->ordinal == peer->ordinal)
        return MQY_OK;
    int reachable = 0;
    TRY(CUDA(cuDeviceCanAccessPeer, &reachable, device->ordinal, peer->ordinal));
    CUresult result =
        reachable ? cuda.cuCtxEnablePeerAccess(peer->context, 0) : CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    return result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ? MQY_OK
                                                            : cuda_result("cuCtxEnablePeerAccess", result);
}

static mqy_result write_segments(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    return IN_CONTEXT(port, write_each(stream, segments, count));
}

static mqy_result read_segments(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    return IN_CONTEXT(port, read_each(stream, segments, count));
}

static mqy_result copy_segments(mqy_port *port, void *stream, const mqy_copy_segment *segments, size_t count)
{
    return IN_CONTEXT(port, copy_each(stream, segments, count));
}

static mqy_result connect_peer(mqy_port *port, mqy_port *peer)
{
    return IN_CONTEXT(port, enable_peer(port->state, peer->state));
}

static mqy_result copy_from_peer(mqy_port *port, void *stream, mqy_port *peer,
                                 const mqy_copy_segment *segments, size_t count)
{
    TRY(IN_CONTEXT(peer, MQY_OK)); /* its context may have been reset */
    return IN_CONTEXT(port, copy_each_from_peer(port->state, stream, peer->state, segments, count));
}

void cuda_attach_memory(mqy_adapter_table *table)
{
    table->allocate = allocate;
    table->deallocate = deallocate;
    table->address = address;
    table->pin = pin;
    table->unpin = unpin;
    table->write = write_segments;
    table->read = read_segments;
    table->copy = copy_segments;
    table->allocate_shared = allocate_shared;
    table->connect = connect_peer;
    table->copy_from_peer = copy_from_peer;
}
