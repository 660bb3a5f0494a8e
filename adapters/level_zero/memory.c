/* Allocations, and host memory that is pinned or imported. */
#include "device.h"

#include <unistd.h>

enum {
    ALIGNMENT = 256
};

static const ze_relaxed_allocation_limits_exp_desc_t relaxed = {
    ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, NULL,
    ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};

static const void *limits_for(const level_zero_device *device, uint64_t size)
{
    return size > device->largest_plain_allocation ? &relaxed : NULL;
}

/* The plain limit would be that of the driver's first device. Without it, the driver checks nothing, and
 * aborts where the system refuses. */
static mqy_result allocate_on_host(const level_zero_device *device, uint64_t size, void **memory)
{
    if (size / (uint64_t)sysconf(_SC_PAGESIZE) >= (uint64_t)sysconf(_SC_PHYS_PAGES))
        return REFUSE(MQY_ERROR_OUT_OF_MEMORY, "the host has no room for %" PRIu64 " bytes", size);
    ze_host_mem_alloc_desc_t desc = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, &relaxed, 0};
    return ZE(zeMemAllocHost, device->context, &desc, size, ALIGNMENT, memory);
}

static mqy_result allocate_on_device(const level_zero_device *device, uint64_t size, void **memory)
{
    ze_device_mem_alloc_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC,
                                       .pNext = limits_for(device, size)};
    return ZE(zeMemAllocDevice, device->context, &desc, size, ALIGNMENT, device->entry->handle, memory);
}

static mqy_result deallocate(mqy_port *port, void *memory, uint64_t size)
{
    (void)size;
    holdings_remove(((level_zero_device *)port->state)->holdings, memory);
    return ZE(zeMemFree, port->native_context, memory);
}

/* Only a host allocation is open to the host, and on an integrated device it is the same memory. Making it
 * resident tells of a device that others have filled. */
static mqy_result allocate_and_commit(mqy_port *port, uint64_t size, void **memory)
{
    const level_zero_device *device = port->state;
    TRY((device->is_integrated ? allocate_on_host : allocate_on_device)(device, size, memory));
    mqy_result result = holdings_add(device->holdings, *memory, size);
    if (result == MQY_OK && device->can_make_resident && !device->is_integrated)
        result = ZE(zeContextMakeMemoryResident, device->context, device->entry->handle, *memory, size);
    if (result != MQY_OK)
        (void)deallocate(port, *memory, size);
    return result;
}

static mqy_result allocate(mqy_port *port, uint64_t size, void **memory)
{
    mqy_result result = allocate_and_commit(port, size, memory);
    if (result == MQY_ERROR_OUT_OF_MEMORY)
        services->set_error("the Level Zero device has no room for %" PRIu64 " bytes", size);
    return result;
}

static mqy_result allocate_shared(mqy_port *port, uint64_t size, void **memory)
{
    const level_zero_device *device = port->state;
    ze_device_mem_alloc_desc_t on_device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC,
                                            .pNext = limits_for(device, size)};
    ze_host_mem_alloc_desc_t on_host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    return ZE(zeMemAllocShared, device->context, &on_device, &on_host, size, ALIGNMENT, device->entry->handle,
              memory);
}

static mqy_result address(mqy_port *port, void *memory, void **start)
{
    (void)port;
    *start = memory;
    return MQY_OK;
}

static mqy_result allocate_pinned(mqy_port *port, uint64_t size, void **host, void **pin)
{
    TRY(allocate_on_host(port->state, size, host));
    *pin = *host;
    return MQY_OK;
}

static mqy_result deallocate_pinned(mqy_port *port, void *host, void *pin)
{
    (void)pin;
    return ZE(zeMemFree, port->native_context, host);
}

static import_registry *imports_of(const mqy_port *port)
{
    return &level_zero_entry(port->device_index)->platform->imports;
}

/* The driver's kernels count from an import's start in 32 bits. */
static mqy_result pin_host(mqy_port *port, void *host, uint64_t size, void **memory)
{
    if (size > UINT32_MAX)
        return REFUSE(MQY_ERROR_UNSUPPORTED, "the driver mishandles an import of 4 GiB or more");
    TRY(imports_add(imports_of(port), host, size));
    *memory = host;
    return MQY_OK;
}

static mqy_result import_host(mqy_port *port, void *host, uint64_t size, void **memory)
{
    if (((level_zero_device *)port->state)->faults.kernels_miss_imports)
        return REFUSE(MQY_ERROR_UNSUPPORTED, "this driver's kernels cannot use imported memory");
    return pin_host(port, host, size, memory);
}

static mqy_result unimport_host(mqy_port *port, void *memory)
{
    return imports_remove(imports_of(port), memory);
}

static mqy_result unpin(mqy_port *port, void *host, void *pin)
{
    (void)pin;
    return unimport_host(port, host);
}

void level_zero_attach_memory(mqy_adapter_table *table)
{
    table->allocate = allocate;
    table->allocate_shared = allocate_shared;
    table->deallocate = deallocate;
    table->address = address;
    table->allocate_pinned = allocate_pinned;
    table->deallocate_pinned = deallocate_pinned;
    table->pin = pin_host;
    table->unpin = unpin;
    table->import_host = import_host;
    table->unimport_host = unimport_host;
}
