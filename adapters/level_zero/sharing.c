/* Pages as dma-buf descriptors. zeMemGetAllocProperties can export too, but there Intel's driver starts its
 * IPC server, which listens on a socket. */
#include "pages.h"
#include "streams.h"

#include <fcntl.h>
#include <search.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXPORTER_NAME "zePhysicalMemGetProperties"

/* These came with API 1.15, which the headers need not have. */
#define PHYSICAL_PROPERTIES_TYPE ((ze_structure_type_t)0x00020040)
struct physical_properties {
    ze_structure_type_t stype;
    void *pNext;
    uint64_t id, size;
};

/* A driver that offers the function by name needs no loader that knows it. */
void level_zero_find_exporter(platform *owner)
{
    static const char *const names[] = {EXPORTER_NAME, NULL};
    owner->exports_past_loader = level_zero_find_extension(owner->handle, EXPORTER_NAME, &owner->exporter);
    if (!owner->exports_past_loader)
        symbol_table_load(ZE_LOADER_FILE, names, &owner->exporter);
}

static int compare_files(const void *a, const void *b)
{
    const level_zero_page *first = a;
    const level_zero_page *second = b;
    int order = compare_u64(first->file_system, second->file_system);
    return order != 0 ? order : compare_u64(first->inode, second->inode);
}

static void **shared_pages_of(const level_zero_device *device)
{
    return &device->entry->space->shared_pages;
}

static mqy_result remember_shared(level_zero_page *page, const struct stat *file)
{
    page->file_system = file->st_dev;
    page->inode = file->st_ino;
    return tsearch(page, shared_pages_of(page->device), compare_files) ? MQY_OK
                                                                       : REFUSE_NO_MEMORY("a shared page");
}

void page_forget_shared(level_zero_page *page)
{
    tdelete(page, shared_pages_of(page->device), compare_files);
}

/* The driver takes descriptor zero for none. */
static mqy_result duplicate(int descriptor, int *copy)
{
    *copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 1);
    return *copy >= 0 ? MQY_OK : REFUSE(MQY_ERROR_IO, "the process has no free descriptor for a page");
}

/* A lack of descriptors is the one way in which this is known to fail, and the driver calls it lack of
 * memory. */
static mqy_result ask_for_descriptor(level_zero_page *page)
{
    const platform *owner = page->device->entry->platform;
    ze_context_handle_t context = page->device->context;
    ze_physical_mem_handle_t handle = page->handle;
    if (owner->exports_past_loader) {
        context = level_zero_unwrap(ZEL_HANDLE_CONTEXT, context);
        handle = level_zero_unwrap(ZEL_HANDLE_PHYSICAL_MEM, handle);
    }
    ze_external_memory_export_fd_t exported = {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD, NULL,
                                               ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF, -1};
    ze_result_t result = owner->exporter(
        context, handle, &(struct physical_properties){PHYSICAL_PROPERTIES_TYPE, &exported, 0, 0});
    if (result == ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)
        return REFUSE(MQY_ERROR_IO, "the process has no free descriptor for a page");
    TRY(level_zero_result(EXPORTER_NAME, result));
    page->descriptor = exported.fd;
    return MQY_OK;
}

static mqy_result export_locked(level_zero_page *page, int *descriptor)
{
    struct stat file;
    if (page->descriptor < 0)
        TRY(ask_for_descriptor(page));
    if (fstat(page->descriptor, &file) != 0)
        return REFUSE(MQY_ERROR_IO, "the descriptor of a shared page has been closed");
    TRY(remember_shared(page, &file));
    return duplicate(page->descriptor, descriptor);
}

static mqy_result page_export(mqy_port *port, const mqy_page_mapping *mapping, int *descriptor)
{
    address_space *space = level_zero_entry(port->device_index)->space;
    pthread_mutex_lock(&space->sharing_lock);
    mqy_result result = export_locked(mapping->page, descriptor);
    pthread_mutex_unlock(&space->sharing_lock);
    return result;
}

/* A stream is destroyed only when its work is done. */
static mqy_result copy_and_wait(mqy_port *port, void *to, void *from, uint64_t size)
{
    void *stream;
    TRY(stream_create_own(&stream));
    mqy_engine engine = port->engines.copy_count > 0 ? MAIN_COPY_ENGINE : FIRST_COMPUTE_ENGINE;
    mqy_result result =
        port->table->copy(port, stream, &(mqy_copy_segment){{to, 0}, {from, 0}, size, engine}, 1);
    stream_disown(port, stream);
    return result == MQY_OK ? level_zero_check(port->state) : result;
}

/* The room has addresses for both pages. */
static mqy_result copy_in_room(mqy_port *port, level_zero_page *to, level_zero_page *from, uint64_t size,
                               char *room)
{
    TRY(page_map_at(to, room, size, ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE));
    mqy_result result =
        from->address ? MQY_OK : page_map_at(from, room + size, size, ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY);
    if (result == MQY_OK)
        result = copy_and_wait(port, room, from->address, size);
    if (from->address == room + size)
        (void)page_unmap_from(port, from, size);
    (void)page_unmap_from(port, to, size);
    return result;
}

static mqy_result copy_page(mqy_port *port, level_zero_page *to, level_zero_page *from, uint64_t size)
{
    void *room;
    TRY(port->table->addresses_reserve(port, 2 * size, &room));
    mqy_result result = copy_in_room(port, to, from, size, room);
    (void)port->table->addresses_free(port, room, 2 * size);
    return result;
}

/* The kernel has one handle for the memory in a process. The driver would put that into a submission twice,
 * and close it with the first of the two pages. It cannot map one page twice either. */
static mqy_result import_as_copy(mqy_port *port, level_zero_page *original, uint64_t size,
                                 level_zero_page **page)
{
    const level_zero_device *device = port->state;
    if (original->device->context != device->context || original->device->entry != device->entry)
        return REFUSE(MQY_ERROR_UNSUPPORTED, "this process already has that memory in another Level Zero "
                                             "context, and Intel's driver cannot hold it twice");
    TRY(page_make(port, size, -1, page));
    mqy_result result = copy_page(port, *page, original, size);
    if (result != MQY_OK)
        (void)page_free(port, *page);
    return result;
}

static mqy_result import_locked(mqy_port *port, int descriptor, const struct stat *file,
                                level_zero_page **page)
{
    uint64_t size = (uint64_t)file->st_size;
    level_zero_page key = {.file_system = file->st_dev, .inode = file->st_ino};
    level_zero_page **known = tfind(&key, shared_pages_of(port->state), compare_files);
    if (known)
        return import_as_copy(port, *known, size, page);
    int given;
    TRY(duplicate(descriptor, &given));
    mqy_result result = page_make(port, size, given, page);
    if (result != MQY_OK) {
        close(given);
        return result;
    }
    result = remember_shared(*page, file);
    if (result != MQY_OK)
        (void)page_free(port, *page);
    return result;
}

/* The driver never compares the size that it is told with the memory's. */
static mqy_result page_import(mqy_port *port, int descriptor, uint64_t size, void **page)
{
    address_space *space = level_zero_entry(port->device_index)->space;
    struct stat file;
    if (fstat(descriptor, &file) != 0 || (uint64_t)file.st_size != size)
        return REFUSE(MQY_ERROR_FORMAT, "the descriptor is not a page of %" PRIu64 " bytes", size);
    pthread_mutex_lock(&space->sharing_lock);
    mqy_result result = import_locked(port, descriptor, &file, (level_zero_page **)page);
    pthread_mutex_unlock(&space->sharing_lock);
    return result;
}

void level_zero_attach_sharing(mqy_adapter_table *table)
{
    table->page_export = page_export;
    table->page_import = page_import;
}
