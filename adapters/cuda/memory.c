/* Allocations, pinning and peers. A memory handle, and a pin, is a device pointer. */
#include "device.h"

mqy_result cuda_fail_no_room(const mqy_port *port, uint64_t size)
{
    return REFUSE(MQY_ERROR_OUT_OF_MEMORY, "cuda:%u has no room for %" PRIu64 " bytes", port->device_index,
                  size);
}

static mqy_result allocate(mqy_port *port, uint64_t size, void **memory)
{
    CUdeviceptr pointer = 0;
    mqy_result result = IN_CONTEXT(port, CUDA(cuMemAlloc, &pointer, size));
    *memory = (void *)(uintptr_t)pointer;
    return result == MQY_ERROR_OUT_OF_MEMORY ? cuda_fail_no_room(port, size) : result;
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

static mqy_result register_pages(void *host, uint64_t size, unsigned flags, void **pinned)
{
    TRY(CUDA(cuMemHostRegister, host, size, flags | CU_MEMHOSTREGISTER_DEVICEMAP));
    CUdeviceptr pointer = 0;
    mqy_result result = CUDA(cuMemHostGetDevicePointer, &pointer, host, 0);
    if (result != MQY_OK)
        cuda.cuMemHostUnregister(host);
    *pinned = (void *)(uintptr_t)pointer;
    return result;
}

static mqy_result pin(mqy_port *port, void *host, uint64_t size, void **pinned)
{
    return IN_CONTEXT(port, register_pages(host, size, CU_MEMHOSTREGISTER_PORTABLE, pinned));
}

/* Only this port copies from the pages, so they are not made portable. */
static mqy_result pin_file(mqy_port *port, void *host, uint64_t size, void **pinned)
{
    return IN_CONTEXT(port, register_pages(host, size, CU_MEMHOSTREGISTER_READ_ONLY, pinned));
}

static mqy_result unpin(mqy_port *port, void *host, void *pinned)
{
    (void)pinned;
    return IN_CONTEXT(port, CUDA(cuMemHostUnregister, host));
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

static mqy_result connect_peer(mqy_port *port, mqy_port *peer)
{
    return IN_CONTEXT(port, enable_peer(port->state, peer->state));
}

void cuda_attach_memory(mqy_adapter_table *table)
{
    table->allocate = allocate;
    table->deallocate = deallocate;
    table->address = address;
    table->pin = pin;
    table->pin_file = pin_file;
    table->unpin = unpin;
    table->allocate_shared = allocate_shared;
    table->connect = connect_peer;
}
