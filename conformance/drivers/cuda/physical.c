/* A descriptor is a sealed memfd: the bytes, and then a label. As with NVIDIA's driver, a handle keeps none.
 */
#include "physical.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define GARBAGE_SIZE (64 * KIB) /* at each end of fresh memory */
#define GARBAGE_BYTE 0xDB
#define LABEL_TEXT "stand-in page"
#define SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW)
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

typedef struct label {
    char text[16];
    CUdevice ordinal;
} label;

static void clean_up_physical(resource *self)
{
    physical_memory *ended = (physical_memory *)self;
    if (ended->home)
        munmap(ended->home, ended->size);
    if (!ended->is_imported)
        ended->holder->memory.used -= ended->size;
}

static const resource_type physical_type = {
    {"physical memory"}, .clean_up = clean_up_physical, .outlives_reset = true};

physical_memory *physical_of(CUmemGenericAllocationHandle handle)
{
    physical_memory *memory = resource_of(&physical_type, (void *)(uintptr_t)handle);
    if (memory->handles == 0)
        violation("stale-handle", "the handle of physical memory %#llx has been released", handle);
    return memory;
}

static physical_memory *new_physical(context *owner, device *holder, uint64_t size,
                                     CUmemGenericAllocationHandle *handle)
{
    physical_memory *made = resource_create(&physical_type, sizeof *made, owner);
    made->holder = holder;
    made->size = size;
    made->handles = 1;
    *handle = (uintptr_t)made->base.handle;
    return made;
}

static void free_if_unused(physical_memory *memory)
{
    if (memory->handles == 0 && !memory->mapped_at)
        resource_destroy(&memory->base);
}

/* Work may be reading what is there. An old size of 0 leaves the first mapping as it is. */
static void place_home(const physical_memory *memory)
{
    if (mremap(memory->home, memory->is_shared ? 0 : memory->size, memory->size,
               MREMAP_MAYMOVE | MREMAP_FIXED, memory->mapped_at) == MAP_FAILED)
        engine_give_up("map physical memory");
}

void physical_attach(physical_memory *memory, unsigned char *bytes)
{
    if (memory->mapped_at)
        violation("mapped-twice", "physical memory is mapped at a second address");
    memory->mapped_at = bytes;
    if (memory->home) {
        place_home(memory);
        memory->home = memory->is_shared ? memory->home : NULL;
        return;
    }
    memset(bytes, GARBAGE_BYTE, GARBAGE_SIZE);
    memset(bytes + memory->size - GARBAGE_SIZE, GARBAGE_BYTE, GARBAGE_SIZE);
}

void physical_detach(physical_memory *memory)
{
    unsigned char *bytes = memory->mapped_at;
    if (!memory->is_shared && memory->handles > 0) {
        /* Before Linux 5.7 this fails, and the memory is then as good as fresh. */
        void *home = mremap(bytes, memory->size, memory->size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
        memory->home = home == MAP_FAILED ? NULL : home;
    }
    if (mmap(bytes, memory->size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED)
        engine_give_up("unmap physical memory");
    madvise(bytes, memory->size, MADV_HUGEPAGE);
    memory->mapped_at = NULL;
    free_if_unused(memory);
}

static CUresult check_properties(const CUmemAllocationProp *properties, device **holder)
{
    if (!the_profile.has_virtual_memory)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
        properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
        properties->requestedHandleTypes > CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return CUDA_ERROR_INVALID_VALUE;
    return find_device(properties->location.id, holder);
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    ENTER_DRIVER();
    (void)option;
    device *holder;
    CHECK(check_properties(prop, &holder));
    *granularity = GRANULE;
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *prop,
                     unsigned long long flags)
{
    ENTER_DRIVER();
    context *owner;
    device *holder;
    CHECK(begin_memory_change(&owner));
    CHECK(check_properties(prop, &holder));
    bool is_exportable = prop->requestedHandleTypes != CU_MEM_HANDLE_TYPE_NONE;
    if (size == 0 || size % GRANULE != 0 || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (is_exportable && the_profile.refuses_exports)
        return CUDA_ERROR_NOT_PERMITTED;
    if (size > holder->memory.size - holder->memory.used)
        return CUDA_ERROR_OUT_OF_MEMORY;
    holder->memory.used += size;
    new_physical(owner, holder, size, handle)->is_exportable = is_exportable;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER_DRIVER();
    CHECK(check_no_capture());
    physical_memory *memory = physical_of(handle);
    memory->handles--;
    free_if_unused(memory);
    return CUDA_SUCCESS;
}

static unsigned char *map_file(int file, uint64_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED)
        engine_give_up("map shared memory");
    return bytes;
}

/* Shared bytes never change, so each export can have a copy of its own. */
static void move_into_file(physical_memory *memory, int file)
{
    const unsigned char *bytes = memory->home ? memory->home : memory->mapped_at;
    label written = {LABEL_TEXT, memory->holder->ordinal};
    if ((bytes && pwrite(file, bytes, memory->size, 0) != (ssize_t)memory->size) ||
        pwrite(file, &written, sizeof written, (off_t)memory->size) != sizeof written ||
        fcntl(file, F_ADD_SEALS, SEALS) != 0)
        engine_give_up("export memory");
    if (memory->home)
        munmap(memory->home, memory->size);
    memory->home = map_file(file, memory->size);
    memory->is_shared = true;
    if (memory->mapped_at)
        place_home(memory);
}

/* Nothing promises FD_CLOEXEC, so it is not set. */
CUresult cuMemExportToShareableHandle(void *shareableHandle, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType handleType, unsigned long long flags)
{
    ENTER_DRIVER();
    context *current;
    CHECK(begin_memory_change(&current));
    physical_memory *memory = physical_of(handle);
    if (!memory->is_exportable || handleType != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (memory->mapped_at && is_being_written(memory->mapped_at, memory->size))
        violation("read-only", "memory is exported while work that writes it is pending");
    int file = memfd_create("stand-in page", MFD_ALLOW_SEALING);
    if (file < 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    move_into_file(memory, file);
    *(int *)shareableHandle = file;
    return CUDA_SUCCESS;
}

static bool read_label(int file, label *found, uint64_t *size)
{
    struct stat status;
    if (fcntl(file, F_GET_SEALS) != SEALS || fstat(file, &status) != 0 ||
        (uint64_t)status.st_size % GRANULE != sizeof *found)
        return false;
    *size = (uint64_t)status.st_size - sizeof *found;
    return *size > 0 && pread(file, found, sizeof *found, (off_t)*size) == sizeof *found &&
           memcmp(found->text, LABEL_TEXT, sizeof LABEL_TEXT) == 0;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *osHandle,
                                        CUmemAllocationHandleType shHandleType)
{
    ENTER_DRIVER();
    context *owner;
    CHECK(begin_memory_change(&owner));
    int file = (int)(intptr_t)osHandle;
    label found;
    uint64_t size;
    if (shHandleType != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || !read_label(file, &found, &size))
        return CUDA_ERROR_OPERATING_SYSTEM;
    device *holder;
    CHECK(find_device(found.ordinal, &holder));
    physical_memory *made = new_physical(owner, holder, size, handle);
    made->home = map_file(file, size);
    made->is_exportable = true;
    made->is_imported = true;
    made->is_shared = true;
    return CUDA_SUCCESS;
}
