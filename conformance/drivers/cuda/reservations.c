/* Reserved addresses, what is mapped there, and which devices may use it. */
#include "physical.h"
#include "streams.h"

#include <stdlib.h>

typedef struct mapping {
    CUdeviceptr start;
    physical_memory *memory;
    CUmemAccess_flags access[DEVICE_COUNT];
} mapping;

typedef struct reservation {
    resource base;
    allocation *addresses;
    mapping **granules; /* the mapping that holds each, or NULL */
    size_t mapping_count;
} reservation;

static void clean_up_reservation(resource *self)
{
    const reservation *ended = (reservation *)self;
    if (ended->mapping_count > 0)
        violation("live-children", "a reservation ends before its mappings");
    memory_release(ended->addresses);
    free(ended->granules);
}

static const resource_type reservation_type = {
    {"reservation"}, .clean_up = clean_up_reservation, .outlives_reset = true};

bool is_reservation(const allocation *memory)
{
    return memory && ((const resource *)memory->context)->type == &reservation_type;
}

static reservation *reservation_at(CUdeviceptr address)
{
    const allocation *memory = memory_at(address);
    return is_reservation(memory) ? memory->context : NULL;
}

static mapping **granule_at(const reservation *holder, CUdeviceptr address)
{
    return &holder->granules[(address - holder->addresses->address) / GRANULE];
}

static mapping *mapping_at(CUdeviceptr address)
{
    const reservation *holder = reservation_at(address);
    return holder ? *granule_at(holder, address) : NULL;
}

bool is_mapped(const allocation *memory, CUdeviceptr address)
{
    return memory && (!is_reservation(memory) || mapping_at(address));
}

static CUmemAccess_flags access_of(const mapping *found, const device *user)
{
    if (!found)
        return CU_MEM_ACCESS_FLAGS_PROT_NONE;
    CUmemAccess_flags granted = found->access[user->ordinal];
    return found->memory->is_shared ? granted & CU_MEM_ACCESS_FLAGS_PROT_READ : granted;
}

CUmemAccess_flags access_to(const allocation *memory, const device *user, extent area)
{
    CUmemAccess_flags least = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    if (!is_reservation(memory))
        return least;
    uintptr_t end = area.address + extent_span(&area);
    for (uintptr_t at = area.address / GRANULE * GRANULE; at < end; at += GRANULE) {
        CUmemAccess_flags here = access_of(*granule_at(memory->context, at), user);
        extent granule = extent_of_range(at, GRANULE);
        if (here < least && extents_overlap(&granule, &area))
            least = here;
    }
    return least;
}

static bool has_bytes_in(const operand *side, const unsigned char *bytes, uint64_t size)
{
    extent wanted = extent_of_range((uintptr_t)bytes, size);
    extent used = side->area;
    used.address = (uintptr_t)side->bytes;
    return extents_overlap(&wanted, &used);
}

static bool has_pending_use(const unsigned char *bytes, uint64_t size, bool counts_reads)
{
    for (const command *each = commands_on_reservations; each; each = each->next_on_reservations) {
        if (has_bytes_in(&each->work.to, bytes, size) ||
            (counts_reads && has_bytes_in(&each->work.from, bytes, size)))
            return true;
    }
    return false;
}

bool is_being_written(const unsigned char *bytes, uint64_t size)
{
    return has_pending_use(bytes, size, false);
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    ENTER_DRIVER();
    (void)addr;
    context *owner;
    CHECK(begin_memory_change(&owner));
    if (!the_profile.has_virtual_memory)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (size == 0 || size % GRANULE != 0 || (alignment & (alignment - 1)) != 0 || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    allocation *addresses =
        size < INTPTR_MAX ? memory_allocate(MEMORY_DEVICE, size, max_u64(alignment, GRANULE), NULL) : NULL;
    if (!addresses)
        return CUDA_ERROR_OUT_OF_MEMORY;
    reservation *made = resource_create(&reservation_type, sizeof *made, owner);
    made->addresses = addresses;
    made->granules = engine_new(size / GRANULE * sizeof(mapping *));
    addresses->context = made;
    *ptr = addresses->address;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    ENTER_DRIVER();
    CHECK(check_no_capture());
    reservation *ended = reservation_at(ptr);
    if (!ended || ended->addresses->address != ptr || ended->addresses->size != size)
        violation("bad-free", "the %zu bytes at %#llx are not one reservation", size, ptr);
    resource_destroy(&ended->base);
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *addr)
{
    ENTER_DRIVER();
    const mapping *found = mapping_at((uintptr_t)addr);
    if (!found)
        return CUDA_ERROR_INVALID_VALUE;
    found->memory->handles++;
    *handle = (uintptr_t)found->memory->base.handle;
    return CUDA_SUCCESS;
}

static void set_granules(const reservation *holder, CUdeviceptr start, uint64_t size, mapping *value)
{
    for (CUdeviceptr at = start; at < start + size; at += GRANULE)
        *granule_at(holder, at) = value;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    ENTER_DRIVER();
    context *current;
    CHECK(begin_memory_change(&current));
    physical_memory *memory = physical_of(handle);
    reservation *holder = reservation_at(ptr);
    if (!holder || ptr % GRANULE != 0 || size > memory->size || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (size < memory->size || offset != 0)
        return CUDA_ERROR_NOT_SUPPORTED;
    for (CUdeviceptr at = ptr; at < ptr + size; at += GRANULE) {
        if (reservation_at(at) != holder || mapping_at(at))
            return CUDA_ERROR_INVALID_VALUE;
    }
    physical_attach(memory, holder->addresses->bytes + (ptr - holder->addresses->address));
    mapping *made = engine_new(sizeof *made);
    *made = (mapping){ptr, memory, {0}};
    set_granules(holder, ptr, size, made);
    holder->mapping_count++;
    return CUDA_SUCCESS;
}

/* NULL unless the range is one whole mapping. */
static mapping *whole_mapping(CUdeviceptr start, size_t size)
{
    mapping *found = mapping_at(start);
    return found && found->start == start && found->memory->size == size ? found : NULL;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    ENTER_DRIVER();
    context *current;
    CHECK(begin_memory_change(&current));
    mapping *found = whole_mapping(ptr, size);
    if (!found || count == 0)
        return CUDA_ERROR_INVALID_VALUE;
    for (const CUmemAccessDesc *each = desc; each < desc + count; each++) {
        device *user;
        if (each->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
            return CUDA_ERROR_INVALID_VALUE;
        CHECK(find_device(each->location.id, &user));
        if (user != found->memory->holder && !devices_are_peers(user, found->memory->holder))
            return CUDA_ERROR_INVALID_DEVICE;
        found->access[user->ordinal] = each->flags;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    ENTER_DRIVER();
    CHECK(check_no_capture());
    mapping *ended = whole_mapping(ptr, size);
    if (!ended)
        violation("bad-free", "the %zu bytes at %#llx are not one mapping", size, ptr);
    if (has_pending_use(ended->memory->mapped_at, size, true))
        violation("memory-in-use", "the %zu bytes at %#llx are unmapped with a use pending", size, ptr);
    reservation *holder = reservation_at(ptr);
    set_granules(holder, ptr, size, NULL);
    holder->mapping_count--;
    physical_detach(ended->memory);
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
