/* Reservations, and the pages that are mapped in them. To Intel's driver, each mapped page is an allocation
 * of its own. It makes that resident, so commands and the caller's kernels can run on from one into the next.
 */
#include "pages.h"

#include "streams.h"

#include <stdlib.h>
#include <unistd.h>

#define LARGEST_PAGE GIB

/* The driver wants a larger unit for larger sizes, so that of the largest page suits them all. */
mqy_result level_zero_find_granule(const level_zero_device *device, uint64_t *granule)
{
    size_t found = 0;
    TRY(ZE(zeVirtualMemQueryPageSize, device->context, device->entry->handle, LARGEST_PAGE, &found));
    *granule = found;
    return MQY_OK;
}

/* The validation layer of an older loader insists on a hint. An address that is taken is as good as none. */
static mqy_result reserve_anywhere(const mqy_port *port, uint64_t size, void **memory)
{
    ze_result_t result = ze.zeVirtualMemReserve(port->native_context, NULL, size, memory);
    if (result == ZE_RESULT_ERROR_INVALID_NULL_POINTER)
        result = ze.zeVirtualMemReserve(port->native_context, (void *)((uintptr_t)&ze & -port->page_granule),
                                        size, memory);
    return level_zero_result("zeVirtualMemReserve", result);
}

static mqy_result addresses_reserve(mqy_port *port, uint64_t size, void **memory)
{
    const level_zero_device *device = port->state;
    /* The driver adds a granule, and does not look for overflow. */
    mqy_result result = size > INT64_MAX ? MQY_ERROR_OUT_OF_MEMORY : reserve_anywhere(port, size, memory);
    if (result == MQY_ERROR_OUT_OF_MEMORY)
        services->set_error("the Level Zero device has no room for %" PRIu64 " bytes of addresses", size);
    TRY(result);
    result = address_space_add(device->entry->space, *memory, size);
    if (result != MQY_OK)
        ze.zeVirtualMemFree(device->context, *memory, size);
    return result;
}

static mqy_result addresses_free(mqy_port *port, void *memory, uint64_t size)
{
    const level_zero_device *device = port->state;
    address_space_remove(device->entry->space, memory);
    return ZE(zeVirtualMemFree, device->context, memory, size);
}

static mqy_result create_physical(level_zero_page *page, uint64_t size)
{
    const device_entry *entry = page->device->entry;
    ze_external_memory_export_desc_t exported = {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC, NULL,
                                                 ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF};
    ze_external_memory_import_fd_t imported = {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD, NULL,
                                               ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF, page->descriptor};
    ze_physical_mem_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, .size = size};
    if (page->is_imported)
        desc.pNext = &imported;
    else if (entry->paging & MQY_DEVICE_SHARING)
        desc.pNext = &exported;
    mqy_result result = ZE(zePhysicalMemCreate, page->device->context, entry->handle, &desc, &page->handle);
    /* An import takes no memory. This is the driver's word for a descriptor that the kernel has refused. */
    if (page->is_imported && result == MQY_ERROR_OUT_OF_MEMORY)
        return REFUSE(MQY_ERROR_FORMAT, "the descriptor is not a page of the Level Zero device");
    return result;
}

static mqy_result word_full_device(mqy_result result, uint64_t size)
{
    if (result == MQY_ERROR_OUT_OF_MEMORY)
        services->set_error("the Level Zero device has no room for %" PRIu64 " bytes", size);
    return result;
}

mqy_result page_make(mqy_port *port, uint64_t size, int descriptor, level_zero_page **made)
{
    const level_zero_device *device = port->state;
    level_zero_page *page = malloc(sizeof *page);
    if (!page)
        return REFUSE_NO_MEMORY("a page");
    *page = (level_zero_page){device, .descriptor = descriptor, .is_imported = descriptor >= 0};
    mqy_result result = holdings_add(device->holdings, page, size);
    if (result == MQY_OK)
        result = create_physical(page, size);
    if (result != MQY_OK) {
        holdings_remove(device->holdings, page);
        free(page);
        return word_full_device(result, size);
    }
    *made = page;
    return MQY_OK;
}

mqy_result page_free(mqy_port *port, level_zero_page *page)
{
    level_zero_device *device = port->state;
    sweeper_outlast_submissions(&device->sweeper, port);
    mqy_result result = ZE(zePhysicalMemDestroy, device->context, page->handle);
    if (page->descriptor >= 0 && !page->is_imported)
        close(page->descriptor);
    holdings_remove(device->holdings, page);
    free(page);
    return result;
}

/* The driver would keep an unmapped page resident, at address zero. */
static ze_result_t evict_and_unmap(const level_zero_device *device, void *address, uint64_t size)
{
    ze.zeContextEvictMemory(device->context, device->entry->handle, address, size);
    return ze.zeVirtualMemUnmap(device->context, address, size);
}

mqy_result page_map_at(level_zero_page *page, void *address, uint64_t size,
                       ze_memory_access_attribute_t access)
{
    const level_zero_device *device = page->device;
    pthread_rwlock_wrlock(&device->entry->space->lock);
    mqy_result result = ZE(zeVirtualMemMap, device->context, address, size, page->handle, 0, access);
    /* Where the page cannot be made resident, the driver fails but leaves it mapped. */
    if (result != MQY_OK &&
        ze.zeMemGetAddressRange(device->context, address, NULL, NULL) == ZE_RESULT_SUCCESS)
        evict_and_unmap(device, address, size);
    pthread_rwlock_unlock(&device->entry->space->lock);
    page->address = result == MQY_OK ? address : NULL;
    return word_full_device(result, size);
}

mqy_result page_unmap_from(mqy_port *port, level_zero_page *page, uint64_t size)
{
    level_zero_device *device = port->state;
    pthread_rwlock_wrlock(&device->entry->space->lock);
    ze_result_t result = evict_and_unmap(device, page->address, size);
    pthread_rwlock_unlock(&device->entry->space->lock);
    page->address = NULL;
    if (!device->can_make_resident)
        sweeper_note_eviction(&device->sweeper);
    return level_zero_result("zeVirtualMemUnmap", result);
}

/* An import on another thread may be copying a shared page. Returns the lock that it took, or NULL. */
static pthread_mutex_t *lock_if_shared(const level_zero_page *page)
{
    pthread_mutex_t *lock = page->descriptor >= 0 ? &page->device->entry->space->sharing_lock : NULL;
    if (lock)
        pthread_mutex_lock(lock);
    return lock;
}

static mqy_result unlock_with(pthread_mutex_t *lock, mqy_result result)
{
    if (lock)
        pthread_mutex_unlock(lock);
    return result;
}

static mqy_result map_once(mqy_port *port, level_zero_page *page, uint64_t size)
{
    void *address;
    TRY(reserve_anywhere(port, size, &address));
    mqy_result result = page_map_at(page, address, size, ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
    if (result == MQY_OK)
        result = page_unmap_from(port, page, size);
    ze.zeVirtualMemFree(port->native_context, address, size);
    return result;
}

/* Only a mapping tells of a device that others have filled, and now is when Memquay can make room. */
static mqy_result page_create(mqy_port *port, uint64_t size, void **page)
{
    level_zero_page *made;
    TRY(page_make(port, size, -1, &made));
    mqy_result result = made->device->can_make_resident ? map_once(port, made, size) : MQY_OK;
    if (result == MQY_OK)
        *page = made;
    else
        (void)page_free(port, made);
    return result;
}

static mqy_result page_destroy(mqy_port *port, void *page, uint64_t size)
{
    (void)size;
    pthread_mutex_t *lock = lock_if_shared(page);
    if (lock)
        page_forget_shared(page);
    return unlock_with(lock, page_free(port, page));
}

/* Peers need nothing: see peer_pages.c. */
static mqy_result page_map(mqy_port *port, const mqy_page_mapping *mapping)
{
    (void)port;
    ze_memory_access_attribute_t access = mapping->flags & MQY_PAGE_READ_ONLY
                                              ? ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY
                                              : ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE;
    pthread_mutex_t *lock = lock_if_shared(mapping->page);
    return unlock_with(lock, page_map_at(mapping->page, (char *)mapping->at.memory + mapping->at.offset,
                                         mapping->size, access));
}

static mqy_result page_unmap(mqy_port *port, const mqy_page_mapping *mapping)
{
    pthread_mutex_t *lock = lock_if_shared(mapping->page);
    return unlock_with(lock, page_unmap_from(port, mapping->page, mapping->size));
}

void level_zero_attach_pages(mqy_adapter_table *table)
{
    if (!MQY_HAS_MEMBER(mqy_adapter_table, table, page_import))
        return;
    table->addresses_reserve = addresses_reserve;
    table->addresses_free = addresses_free;
    table->page_create = page_create;
    table->page_destroy = page_destroy;
    table->page_map = page_map;
    table->page_unmap = page_unmap;
    level_zero_attach_sharing(table);
}
