/* Device, host and shared allocations. */
#include "level_zero/pages.h"

#include <unistd.h>

static bool relaxes_limits(const void *extensions)
{
    for (const ze_base_desc_t *each = extensions; each; each = each->pNext)
        if (each->stype == ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC)
            return ((const ze_relaxed_allocation_limits_exp_desc_t *)each)->flags &
                   ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE;
    return false;
}

static ze_result_t allocate(ze_context_handle_t context_handle, device *holder, memory_kind kind,
                            const void *extensions, size_t size, size_t alignment, void **pointer)
{
    LOCK_ENGINE_UNTIL_RETURN();
    context *owner = context_of(context_handle);
    if (size == 0 || (size > the_driver.profile->largest_allocation && !relaxes_limits(extensions)))
        return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    if (alignment & (alignment - 1))
        return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
    if (kind != MEMORY_HOST && size > (holder ? holder : the_driver.devices)->memory.size)
        return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    allocation *memory = memory_allocate(kind, size, alignment, NULL);
    if (!memory)
        return holder ? ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY : ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    memory->context = owner;
    memory->device = holder;
    owner->allocations++;
    *pointer = (void *)memory->address;
    return ZE_RESULT_SUCCESS;
}

static void check_device_description(const ze_device_mem_alloc_desc_t *description)
{
    check_structure(description->stype, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
    if (description->ordinal != 0)
        violation("ordinal", "there is no memory with ordinal %" PRIu32, description->ordinal);
}

static ze_result_t allocate_device(ze_context_handle_t owner, const ze_device_mem_alloc_desc_t *description,
                                   size_t size, size_t alignment, ze_device_handle_t holder, void **pointer)
{
    check_device_description(description);
    return allocate(owner, device_of(holder), MEMORY_DEVICE, description->pNext, size, alignment, pointer);
}

static ze_result_t allocate_host(ze_context_handle_t owner, const ze_host_mem_alloc_desc_t *description,
                                 size_t size, size_t alignment, void **pointer)
{
    check_structure(description->stype, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    if (relaxes_limits(description->pNext) &&
        size > (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE))
        violation("host-size", "%zu bytes are more than the machine has, on which Intel's driver aborts",
                  size);
    return allocate(owner, NULL, MEMORY_HOST, description->pNext, size, alignment, pointer);
}

/* Intel's driver looks for relaxed limits only in the device's descriptor. */
static ze_result_t allocate_shared(ze_context_handle_t owner, const ze_device_mem_alloc_desc_t *on_device,
                                   const ze_host_mem_alloc_desc_t *on_host, size_t size, size_t alignment,
                                   ze_device_handle_t holder, void **pointer)
{
    check_device_description(on_device);
    check_structure(on_host->stype, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    return allocate(owner, holder ? device_of(holder) : NULL, MEMORY_SHARED, on_device->pNext, size,
                    alignment, pointer);
}

static ze_result_t free_memory(ze_context_handle_t context_handle, void *pointer)
{
    LOCK_ENGINE_UNTIL_RETURN();
    context *owner = context_of(context_handle);
    allocation *memory = memory_at((uintptr_t)pointer);
    if (!memory || memory->kind == MEMORY_IMPORTED || is_reservation(memory) ||
        memory->address != (uintptr_t)pointer)
        violation("bad-free", "%p is not the start of a live allocation", pointer);
    check_same_context(owner, memory->context, "memory");
    release_memory(memory);
    owner->allocations--;
    return ZE_RESULT_SUCCESS;
}

/* Zeroed if there is none. Imports belong to no context, so they are never found. As in Intel's driver, each
 * mapped page is an allocation. */
static allocation allocation_in(ze_context_handle_t context_handle, const void *pointer)
{
    const context *owner = context_of(context_handle);
    const allocation *memory = memory_at((uintptr_t)pointer);
    if (!memory || memory->context != owner)
        return (allocation){0};
    if (!is_reservation(memory))
        return *memory;
    const page *mapped = page_at((uintptr_t)pointer);
    allocation found = mapped ? *mapped->memory : (allocation){0};
    found.address = mapped ? mapped->address : 0;
    return found;
}

static ze_result_t get_properties(ze_context_handle_t owner, const void *pointer,
                                  ze_memory_allocation_properties_t *properties, ze_device_handle_t *holder)
{
    static const ze_memory_type_t types[] = {[MEMORY_NONE] = ZE_MEMORY_TYPE_UNKNOWN,
                                             [MEMORY_DEVICE] = ZE_MEMORY_TYPE_DEVICE,
                                             [MEMORY_HOST] = ZE_MEMORY_TYPE_HOST,
                                             [MEMORY_SHARED] = ZE_MEMORY_TYPE_SHARED};
    LOCK_ENGINE_UNTIL_RETURN();
    check_structure(properties->stype, ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES);
    allocation memory = allocation_in(owner, pointer);
    properties->type = types[memory.kind];
    properties->id = memory.id;
    properties->pageSize = memory.size > 0 ? 4 * KIB : 0;
    if (holder)
        *holder = memory.device;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_address_range(ze_context_handle_t owner, const void *pointer, void **base,
                                     size_t *size)
{
    LOCK_ENGINE_UNTIL_RETURN();
    allocation memory = allocation_in(owner, pointer);
    if (memory.size == 0)
        return ZE_RESULT_ERROR_UNKNOWN;
    if (base)
        *base = (void *)memory.address;
    if (size)
        *size = memory.size;
    return ZE_RESULT_SUCCESS;
}

void enter_memory_functions(ze_mem_dditable_t *table)
{
    table->pfnAllocDevice = allocate_device;
    table->pfnAllocHost = allocate_host;
    table->pfnAllocShared = allocate_shared;
    table->pfnFree = free_memory;
    table->pfnGetAllocProperties = get_properties;
    table->pfnGetAddressRange = get_address_range;
}
