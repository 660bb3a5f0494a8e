/* The devices and their memory. */
#include "host.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_GRANULE (64 * KIB)

const mqy_services *host_services;

static uint64_t device_total;
/* With MQY_HOST_HANDLES, a handle points to a cell that holds the address. Else it is the address. */
static uint64_t handles_only;
static bool has_pages;
static atomic_uint_least64_t allocated_bytes;

mqy_result host_no_memory(const char *what)
{
    host_services->set_error("out of host memory for %s", what);
    return MQY_ERROR_OUT_OF_MEMORY;
}

char *host_address(mqy_location location)
{
    return (handles_only ? *(char **)location.memory : (char *)location.memory) + location.offset;
}

static uint64_t physical_memory(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static mqy_result fail_no_room(const mqy_port *port, uint64_t size)
{
    host_uncount_memory(size);
    host_services->set_error("host:%u has no room for %" PRIu64 " bytes, with %" PRIu64 " of %" PRIu64
                             " in use",
                             port->device_index, size, (uint64_t)allocated_bytes, physical_memory());
    return MQY_ERROR_OUT_OF_MEMORY;
}

mqy_result host_count_memory(const mqy_port *port, uint64_t size)
{
    /* The kernel would promise more than it has, and kill the process when that is touched. */
    uint64_t before = atomic_fetch_add(&allocated_bytes, size);
    return before + size <= physical_memory() ? MQY_OK : fail_no_room(port, size);
}

void host_uncount_memory(uint64_t size)
{
    allocated_bytes -= size;
}

mqy_result host_take_memory(const mqy_port *port, uint64_t size, size_t alignment, void **address)
{
    TRY(host_count_memory(port, size));
    return posix_memalign(address, alignment, size) == 0 ? MQY_OK : fail_no_room(port, size);
}

void host_free_memory(void *address, uint64_t size)
{
    free(address);
    host_uncount_memory(size);
}

static mqy_result device_count(uint32_t *count)
{
    *count = (uint32_t)device_total;
    return MQY_OK;
}

static mqy_result device_describe(uint32_t index, mqy_device_traits *traits)
{
    snprintf(traits->name, sizeof traits->name, "Host memory%s", handles_only ? " behind handles" : "");
    traits->memory_size = physical_memory();
    traits->kind = MQY_DEVICE_CPU;
    traits->flags = MQY_DEVICE_IMAGES;
    /* A stream is a thread, so each worker gets its own. */
    traits->copy_streams = UINT32_MAX;
    traits->convert_streams = UINT32_MAX;
    if (has_pages) {
        traits->flags |= MQY_DEVICE_PAGING | MQY_DEVICE_SHARING;
        snprintf((char *)traits->uuid, sizeof traits->uuid, "host:%u", index);
    }
    return MQY_OK;
}

static mqy_result open_device(mqy_port *port)
{
    port->flags = MQY_PORT_WRITES_IN_ORDER;
    if (has_pages)
        port->page_granule = PAGE_GRANULE;
    return MQY_OK;
}

static mqy_result close_device(mqy_port *port)
{
    (void)port;
    return MQY_OK;
}

static mqy_result allocate(mqy_port *port, uint64_t size, void **memory)
{
    void *address;
    TRY(host_take_memory(port, size, HOST_HUGE_PAGE, &address));
    madvise(address, size, MADV_HUGEPAGE);
    *memory = handles_only ? malloc(sizeof address) : address;
    if (!*memory) {
        host_free_memory(address, size);
        return host_no_memory("a handle");
    }
    if (handles_only)
        *(void **)*memory = address;
    return MQY_OK;
}

static mqy_result deallocate(mqy_port *port, void *memory, uint64_t size)
{
    (void)port;
    host_free_memory(host_address((mqy_location){memory, 0}), size);
    if (handles_only)
        free(memory);
    return MQY_OK;
}

static mqy_result address(mqy_port *port, void *memory, void **start)
{
    (void)port;
    *start = memory;
    return MQY_OK;
}

/* All host memory is equally close to these devices. */
static mqy_result pin(mqy_port *port, void *host, uint64_t size, void **pinned)
{
    (void)size;
    return address(port, host, pinned);
}

static mqy_result adopt(mqy_port *port, mqy_native_kind kind, void *native, uint64_t size, void **handle)
{
    (void)handle;
    if (!native) {
        host_services->set_error("host:%u has no null stream", port->device_index);
        return MQY_ERROR_INVALID_ARGUMENT;
    }
    if (kind == MQY_NATIVE_OWNED_MEMORY)
        allocated_bytes += size;
    return MQY_OK;
}

mqy_result host_attach(mqy_adapter_table *table, const mqy_services *offered)
{
    host_services = offered;
    TRY(host_services->setting("MQY_HOST_DEVICES", &device_total));
    TRY(host_services->setting("MQY_HOST_HANDLES", &handles_only));
    table->device_count = device_count;
    table->device_describe = device_describe;
    table->open = open_device;
    table->close = close_device;
    table->allocate = allocate;
    table->deallocate = deallocate;
    table->pin = pin;
    table->adopt = adopt;
    if (!handles_only) {
        table->address = address;
        table->allocate_shared = allocate;
    }
    has_pages = !handles_only && MQY_HAS_MEMBER(mqy_adapter_table, table, page_import);
    if (has_pages)
        host_attach_pages(table);
    host_attach_images(table);
    host_attach_streams(table);
    host_attach_transfers(table, !handles_only);
    return MQY_OK;
}
