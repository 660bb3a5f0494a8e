/* Device, managed, host-allocated and registered memory. A device sees host memory at the host's address. */
#include "streams.h"

#include <stdlib.h>

/* An allocation's context field points to this, or to an array, which starts with a resource too. */
typedef struct holding {
    resource base;
    allocation *memory;
    unsigned register_flags;
    bool is_being_freed; /* by a stream that has not got there yet */
} holding;

typedef struct free_command {
    command base;
    holding *held;
} free_command;

static memory_budget host_memory = {.size = 64 * GIB};

static void release_held(resource *self)
{
    memory_release(((holding *)self)->memory);
}

static const resource_type holding_type = {{"memory"}, .clean_up = release_held};

static void hold_in(context *owner, allocation *memory, unsigned register_flags)
{
    holding *held = resource_create(&holding_type, sizeof *held, owner);
    held->memory = memory;
    held->register_flags = register_flags;
    memory->context = held;
}

context *memory_owner(const allocation *memory)
{
    return ((const resource *)memory->context)->owner;
}

bool context_reaches(const context *user, const allocation *memory)
{
    bool is_own = memory_owner(memory) == user;
    if (is_reservation(memory))
        return true; /* each mapping has its own rights */
    if (memory->kind == MEMORY_DEVICE)
        return is_own || context_has_peer(user, memory_owner(memory));
    if (memory->kind != MEMORY_IMPORTED)
        return true;
    const holding *held = memory->context;
    return (held->register_flags & CU_MEMHOSTREGISTER_DEVICEMAP) &&
           (is_own || (held->register_flags & CU_MEMHOSTREGISTER_PORTABLE));
}

CUresult begin_memory_change(context **current)
{
    CHECK(find_current_context(current));
    return check_no_capture();
}

static CUresult allocate_in(context *owner, memory_kind kind, size_t size, CUdeviceptr *pointer)
{
    if (size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    allocation *memory =
        memory_allocate(kind, size, 0, kind == MEMORY_DEVICE ? &owner->device->memory : &host_memory);
    if (!memory)
        return CUDA_ERROR_OUT_OF_MEMORY;
    hold_in(owner, memory, 0);
    *pointer = memory->address;
    return CUDA_SUCCESS;
}

static CUresult allocate(memory_kind kind, size_t size, CUdeviceptr *pointer)
{
    context *owner;
    CHECK(begin_memory_change(&owner));
    return allocate_in(owner, kind, size, pointer);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t size)
{
    ENTER_DRIVER();
    return allocate(MEMORY_DEVICE, size, dptr);
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t size, unsigned flags)
{
    ENTER_DRIVER();
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    return allocate(MEMORY_SHARED, size, dptr);
}

/* With unified addressing it is portable and mapped, whatever the flags say. */
CUresult cuMemHostAlloc(void **pp, size_t size, unsigned flags)
{
    ENTER_DRIVER();
    (void)flags;
    CUdeviceptr address;
    CHECK(allocate(MEMORY_HOST, size, &address));
    *pp = (void *)(uintptr_t)address;
    return CUDA_SUCCESS;
}

static memory_kind kind_starting_at(uintptr_t address)
{
    const allocation *memory = memory_at(address);
    if (!memory || memory->address != address || ((const resource *)memory->context)->type != &holding_type)
        return MEMORY_NONE;
    return ((const holding *)memory->context)->is_being_freed ? MEMORY_NONE : memory->kind;
}

/* Unlike NVIDIA's driver it waits for nothing, so a pending use is a violation. */
static CUresult release_at(uintptr_t address)
{
    context *current;
    CHECK(begin_memory_change(&current));
    const allocation *memory = memory_at(address);
    if (memory->kind == MEMORY_DEVICE || memory->kind == MEMORY_IMPORTED)
        CHECK(check_current(memory_owner(memory), "memory"));
    resource_destroy(memory->context);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    ENTER_DRIVER();
    memory_kind kind = kind_starting_at(dptr);
    if (kind != MEMORY_DEVICE && kind != MEMORY_SHARED)
        violation("bad-free", "%#llx is not the start of live device or managed memory", dptr);
    return release_at(dptr);
}

/* There is no pool: the memory is there at once, and goes when the stream gets to its free. */
CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    ENTER_DRIVER();
    stream *queue;
    CHECK(find_stream(hStream, &queue));
    CHECK(allocate_in(queue->base.owner, MEMORY_DEVICE, bytesize, dptr));
    stream_append(queue, engine_new(sizeof(command)), NULL);
    return CUDA_SUCCESS;
}

static void finish_free(command *done)
{
    resource_destroy(&((free_command *)done)->held->base);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    ENTER_DRIVER();
    stream *queue;
    CHECK(find_stream(hStream, &queue));
    if (kind_starting_at(dptr) != MEMORY_DEVICE)
        violation("bad-free", "%#llx is not the start of live device memory", dptr);
    holding *held = memory_at(dptr)->context;
    CHECK(check_current(held->base.owner, "memory"));
    held->is_being_freed = true;
    free_command *release = engine_new(sizeof *release);
    *release = (free_command){{.finish = finish_free}, held};
    stream_append(queue, &release->base, NULL);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *pointer)
{
    ENTER_DRIVER();
    if (kind_starting_at((uintptr_t)pointer) != MEMORY_HOST)
        violation("bad-free", "%p is not the start of live memory from cuMemHostAlloc", pointer);
    return release_at((uintptr_t)pointer);
}

CUresult cuMemHostRegister(void *pointer, size_t size, unsigned flags)
{
    ENTER_DRIVER();
    context *owner;
    CHECK(begin_memory_change(&owner));
    const char *refuses = getenv("MEMQUAY_CUDA_REFUSE_IMPORTS");
    if (refuses && strcmp(refuses, "1") == 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    bool is_read_only = flags & CU_MEMHOSTREGISTER_READ_ONLY;
    if (is_read_only && !the_profile.registers_read_only_memory)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (the_profile.uses_host_page_tables && memory_is_write_protected((uintptr_t)pointer))
        violation("unlocked-pages", "a file's pages at %p are registered, which does not lock them", pointer);
    if (!is_read_only && memory_is_write_protected((uintptr_t)pointer))
        return CUDA_ERROR_INVALID_VALUE;
    const allocation *known = size > 0 ? memory_near((uintptr_t)pointer, size) : NULL;
    if (known && known->kind == MEMORY_IMPORTED)
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    allocation *memory = memory_import(pointer, size);
    if (!memory)
        return CUDA_ERROR_INVALID_VALUE;
    memory->is_read_only = is_read_only;
    hold_in(owner, memory, flags);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *pointer)
{
    ENTER_DRIVER();
    if (kind_starting_at((uintptr_t)pointer) != MEMORY_IMPORTED)
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    return release_at((uintptr_t)pointer);
}

static bool is_pinned(const allocation *memory)
{
    return memory->kind == MEMORY_HOST || memory->kind == MEMORY_IMPORTED;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *pointer, unsigned flags)
{
    ENTER_DRIVER();
    context *user;
    CHECK(find_current_context(&user));
    const allocation *memory = memory_at((uintptr_t)pointer);
    if (flags != 0 || !memory || !is_pinned(memory) || !context_reaches(user, memory))
        return CUDA_ERROR_INVALID_VALUE;
    *pdptr = (uintptr_t)pointer;
    return CUDA_SUCCESS;
}

static CUresult answer_access(const allocation *memory, CUdeviceptr address, unsigned *value)
{
    context *user;
    CHECK(find_current_context(&user));
    *value =
        memory ? access_to(memory, user->device, extent_of_range(address, 1)) : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}

/* The answers for an unknown pointer are zero. A hole in a reservation has only its range. */
static CUresult answer(CUdeviceptr address, CUpointer_attribute asked, void *value)
{
    const allocation *memory = memory_at(address);
    switch (asked) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = memory && !is_reservation(memory) ? (CUcontext)memory_owner(memory) : NULL;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = !is_mapped(memory, address) ? 0
                             : is_pinned(memory)         ? CU_MEMORYTYPE_HOST
                                                         : CU_MEMORYTYPE_DEVICE;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_MAPPED:
        *(bool *)value = is_mapped(memory, address);
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return answer_access(memory, address, value);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = memory && memory->kind == MEMORY_SHARED;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = memory ? memory_owner(memory)->device->ordinal : 0;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)value = memory ? memory->address : 0;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)value = memory ? memory->size : 0;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes, void **data,
                                CUdeviceptr ptr)
{
    ENTER_DRIVER();
    for (unsigned i = 0; i < numAttributes; i++)
        CHECK(answer(ptr, attributes[i], data[i]));
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    ENTER_DRIVER();
    return memory_at(ptr) ? answer(ptr, attribute, data) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    ENTER_DRIVER();
    context *owner;
    CHECK(find_current_context(&owner));
    *total = owner->device->memory.size;
    *free = *total - owner->device->memory.used;
    return CUDA_SUCCESS;
}
