/* Reserved addresses, and the memory that is mapped there. The bytes belong to the address, so a handle that
 * is mapped twice shows different ones. */
#include "standin.h"

#include <stdlib.h>

#define GRANULE (2 * MIB)

typedef struct physical_memory {
    uint64_t size;
    size_t references;
    void *handle;
} physical_memory;

typedef struct mapping {
    CUdeviceptr start;
    physical_memory *memory;
    bool is_open; /* by cuMemSetAccess */
    struct mapping *next;
} mapping;

typedef struct reservation {
    resource base;
    allocation *addresses;
    mapping *mappings;
} reservation;

static void clean_up_reservation(resource *self)
{
    const reservation *ended = (reservation *)self;
    if (ended->mappings)
        violation("live-children", "a reservation ends before its mappings");
    memory_release(ended->addresses);
}

static const resource_type reservation_type = {{"reservation"}, clean_up_reservation};
static const handle_type physical_type = {"physical memory"};

bool is_reservation(const allocation *memory)
{
    return memory && ((const resource *)memory->context)->type == &reservation_type;
}

static reservation *reservation_at(CUdeviceptr address)
{
    const allocation *memory = memory_at(address);
    return is_reservation(memory) ? memory->context : NULL;
}

static mapping *mapping_at(CUdeviceptr address)
{
    const reservation *holder = reservation_at(address);
    mapping *each = holder ? holder->mappings : NULL;
    while (each && address - each->start >= each->memory->size)
        each = each->next;
    return each;
}

bool is_mapped(const allocation *memory, CUdeviceptr address)
{
    return memory && (!is_reservation(memory) || mapping_at(address));
}

bool is_accessible(const allocation *memory, CUdeviceptr start, uint64_t size)
{
    for (CUdeviceptr at = start; is_reservation(memory) && at < start + size;) {
        const mapping *found = mapping_at(at);
        if (!found || !found->is_open)
            return false;
        at = found->start + found->memory->size;
    }
    return true;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    ENTER_DRIVER();
    (void)prop;
    (void)option;
    *granularity = GRANULE;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    ENTER_DRIVER();
    (void)addr;
    context *owner;
    CHECK(find_current_context(&owner));
    if (size == 0 || size % GRANULE != 0 || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    allocation *addresses = memory_allocate(MEMORY_DEVICE, size, max_u64(alignment, GRANULE), NULL);
    if (!addresses)
        return CUDA_ERROR_OUT_OF_MEMORY;
    reservation *made = resource_create(&reservation_type, sizeof *made, owner);
    made->addresses = addresses;
    addresses->context = made;
    *ptr = addresses->address;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    ENTER_DRIVER();
    reservation *ended = reservation_at(ptr);
    if (!ended || ended->addresses->address != ptr || ended->addresses->size != size)
        return CUDA_ERROR_INVALID_VALUE;
    resource_destroy(&ended->base);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *prop,
                     unsigned long long flags)
{
    ENTER_DRIVER();
    if (size == 0 || size % GRANULE != 0 || flags != 0 || prop->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    physical_memory *made = engine_new(sizeof *made);
    *made = (physical_memory){size, 1, handle_create(&physical_type, made)};
    *handle = (uintptr_t)made->handle;
    return CUDA_SUCCESS;
}

static void drop(physical_memory *memory)
{
    if (--memory->references == 0)
        handle_destroy(&physical_type, memory->handle);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER_DRIVER();
    drop(handle_object(&physical_type, (void *)(uintptr_t)handle));
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *addr)
{
    ENTER_DRIVER();
    const mapping *found = mapping_at((uintptr_t)addr);
    if (!found)
        return CUDA_ERROR_INVALID_VALUE;
    found->memory->references++;
    *handle = (uintptr_t)found->memory->handle;
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    ENTER_DRIVER();
    physical_memory *memory = handle_object(&physical_type, (void *)(uintptr_t)handle);
    reservation *holder = reservation_at(ptr);
    if (!holder || ptr % GRANULE != 0 || size != memory->size || offset != 0 || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    for (CUdeviceptr at = ptr; at < ptr + size; at += GRANULE) {
        if (reservation_at(at) != holder || mapping_at(at))
            return CUDA_ERROR_INVALID_VALUE;
    }
    mapping *made = engine_new(sizeof *made);
    *made = (mapping){ptr, memory, false, holder->mappings};
    holder->mappings = made;
    memory->references++;
    return CUDA_SUCCESS;
}

/* The range is one whole mapping. */
static CUresult find_mapping(CUdeviceptr start, size_t size, mapping **found)
{
    *found = mapping_at(start);
    return *found && (*found)->start == start && (*found)->memory->size == size ? CUDA_SUCCESS
                                                                                : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    ENTER_DRIVER();
    mapping *found;
    CHECK(find_mapping(ptr, size, &found));
    if (count != 1)
        return CUDA_ERROR_NOT_SUPPORTED;
    found->is_open = desc->flags != CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    ENTER_DRIVER();
    mapping *ended;
    CHECK(find_mapping(ptr, size, &ended));
    mapping **link = &reservation_at(ptr)->mappings;
    while (*link != ended)
        link = &(*link)->next;
    *link = ended->next;
    drop(ended->memory);
    free(ended);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    ENTER_DRIVER();
    context *current;
    CHECK(find_current_context(&current));
    const allocation *memory = memory_at(dptr);
    if (!is_mapped(memory, dptr))
        return CUDA_ERROR_NOT_FOUND;
    const mapping *found = mapping_at(dptr);
    *pbase = found ? found->start : memory->address;
    *psize = found ? found->memory->size : memory->size;
    return CUDA_SUCCESS;
}
