/* Physical memory, and its descriptors, which are memfds. It keeps them as Intel's driver keeps a dma-buf. */
#include "level_zero/pages.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "software-level-zero-page"
#define PHYSICAL_PROPERTIES_TYPE ((ze_structure_type_t)0x00020040)

typedef struct physical_properties {
    ze_structure_type_t stype;
    void *pNext;
    uint64_t id, size;
} physical_properties;

static const handle_type page_type = {"physical memory"};
static page *shared_pages;

page *page_of(ze_physical_mem_handle_t handle)
{
    return handle_object(&page_type, handle);
}

uint64_t page_unit_for(uint64_t size)
{
    return size < 2 * MIB ? 64 * KIB : 2 * MIB;
}

bool is_page_size(uint64_t size)
{
    return size > 0 && size % page_unit_for(size) == 0;
}

/* Without a file, the bytes are new. */
static void back_with(const page *self, int file)
{
    int flags = MAP_SHARED | MAP_FIXED | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0);
    if (mmap(self->memory->bytes, self->memory->size, PROT_READ | PROT_WRITE, flags, file, 0) == MAP_FAILED)
        engine_give_up("map a page's memory");
}

static ino_t inode_of(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

static void add_shared(page *self, int descriptor)
{
    self->descriptor = descriptor;
    self->inode = inode_of(descriptor);
    self->next_shared = shared_pages;
    shared_pages = self;
}

static void check_descriptor_is_open(const page *self)
{
    if (inode_of(self->descriptor) != self->inode)
        violation("page-descriptor", "descriptor %d was closed, though the driver still uses it",
                  self->descriptor);
}

static bool is_page_file(int descriptor)
{
    char link[32];
    char target[64] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, target, sizeof target - 1) > 0 && strstr(target, "/memfd:" FILE_NAME) == target;
}

static void check_import(int descriptor, uint64_t size)
{
    if ((uint64_t)lseek(descriptor, 0, SEEK_END) != size)
        violation("page-size", "the memory of descriptor %d does not have %" PRIu64 " bytes", descriptor,
                  size);
    for (const page *each = shared_pages; each; each = each->next_shared) {
        if (each->inode == inode_of(descriptor))
            violation("page-twice", "the process already has the memory of descriptor %d", descriptor);
    }
}

static ze_result_t create_page(ze_context_handle_t owner, ze_device_handle_t holder,
                               ze_physical_mem_desc_t *description, ze_physical_mem_handle_t *handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    check_structure(description->stype, ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC);
    const ze_base_desc_t *extension = description->pNext;
    if (the_driver.release < (extension ? RELEASE_26_18 : RELEASE_25_22))
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    if (!is_page_size(description->size))
        return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    bool imports = extension && extension->stype == ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD;
    int file = imports ? ((const ze_external_memory_import_fd_t *)extension)->fd : -1;
    if (imports && !is_page_file(file))
        return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    if (imports)
        check_import(file, description->size);
    else if (extension)
        check_structure(extension->stype, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC);
    allocation *memory = memory_allocate(MEMORY_DEVICE, description->size, 0, NULL);
    if (!memory)
        return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    page *self = engine_new(sizeof *self);
    *self = (page){context_of(owner),     device_of(holder), memory,
                   extension && !imports, imports,           .descriptor = -1};
    memory->device = self->holder;
    back_with(self, file);
    if (imports)
        add_shared(self, file);
    else
        memset(memory->bytes, 0xDB, page_unit_for(1));
    self->owner->pages++;
    *handle = handle_create(&page_type, self);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_page(ze_context_handle_t owner, ze_physical_mem_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    page *self = page_of(handle);
    check_same_context(context_of(owner), self->owner, "physical memory");
    if (self->address)
        violation("page-mapped", "physical memory is destroyed while it is mapped at %#" PRIxPTR,
                  self->address);
    if (!kernel_binds_memory() && may_be_submitting(self->holder, self->first_listed, self->last_listed))
        violation("page-submission",
                  "physical memory is freed, though another thread's submission may list it");
    for (page **link = &shared_pages; *link; link = &(*link)->next_shared) {
        if (*link == self) {
            *link = self->next_shared;
            break;
        }
    }
    if (self->is_imported) {
        check_descriptor_is_open(self);
        close(self->descriptor);
    }
    memory_release(self->memory);
    self->owner->pages--;
    handle_destroy(&page_type, handle);
    return ZE_RESULT_SUCCESS;
}

/* Only now does it get a file, so that other pages cost no descriptor. */
static bool move_into_file(page *self)
{
    int file = memfd_create(FILE_NAME, MFD_CLOEXEC);
    if (file < 0)
        return false;
    if (write(file, self->memory->bytes, self->memory->size) != (ssize_t)self->memory->size)
        engine_give_up("write a page's file");
    back_with(self, file);
    if (self->address)
        page_show(self);
    add_shared(self, file);
    return true;
}

/* It gives the same descriptor each time, and never closes it. */
static ze_result_t get_properties(ze_context_handle_t owner, ze_physical_mem_handle_t handle,
                                  physical_properties *properties)
{
    LOCK_ENGINE_UNTIL_RETURN();
    page *self = page_of(handle);
    check_same_context(context_of(owner), self->owner, "physical memory");
    check_structure(properties->stype, PHYSICAL_PROPERTIES_TYPE);
    properties->id = self->memory->id;
    properties->size = self->memory->size;
    ze_external_memory_export_fd_t *exported = properties->pNext;
    if (!exported)
        return ZE_RESULT_SUCCESS;
    check_structure(exported->stype, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD);
    if (!self->is_exportable || self->holder->family != self->holder->self)
        violation("page-export", "the memory was not made for export, or is spread over tiles");
    if (self->descriptor < 0 && !move_into_file(self))
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    check_descriptor_is_open(self);
    exported->fd = self->descriptor;
    return ZE_RESULT_SUCCESS;
}

void *export_function(const char *name)
{
    bool has = the_driver.release >= RELEASE_26_18 && strcmp(name, "zePhysicalMemGetProperties") == 0;
    return has ? (void *)(uintptr_t)get_properties : NULL;
}

void enter_physical_memory_functions(ze_physical_mem_dditable_t *table)
{
    table->pfnCreate = create_page;
    table->pfnDestroy = destroy_page;
}
