/* Level Zero devices. A memory handle is a pointer.
 *
 * Lock order: sharing, the sweeper, a stream, an address space, then the kernels, the lists or the marks. The
 * other locks are taken with none of their own inside. */
#ifndef MEMQUAY_ADAPTERS_LEVEL_ZERO_DEVICE_H
#define MEMQUAY_ADAPTERS_LEVEL_ZERO_DEVICE_H

#include "adapter_support/portable_launch.h"
#include "adapter_support/services.h"
#include "address_space.h"
#include "driver.h"
#include "faults.h"
#include "holdings.h"
#include "imports.h"
#include "lists.h"
#include "marks.h"
#include "sweeper.h"

#include <level_zero/loader/ze_loader.h>
#include <pthread.h>
#include <time.h>

#define SECOND_NS 1000000000
#define FIRST_COMPUTE_ENGINE ((mqy_engine){MQY_ENGINE_COMPUTE, 0})
#define MAIN_COPY_ENGINE ((mqy_engine){MQY_ENGINE_COPY, 0})
/* Of one linear copy or fill by the driver, which leaves the tail of a fill of 4 GiB unwritten. */
#define LONGEST_RUN (2 * GIB)

struct physical_properties;

/* One of the loader's drivers. Its devices share a context, since peers must. */
typedef struct platform {
    ze_driver_handle_t handle;
    import_registry imports;
    ze_result_t (*exporter)(ze_context_handle_t, ze_physical_mem_handle_t, struct physical_properties *);
    bool exports_past_loader;
    pthread_mutex_t lock; /* guards the rest */
    ze_context_handle_t context;
    size_t context_users;
} platform;

typedef struct device_entry {
    platform *platform;
    ze_device_handle_t handle;
    uint32_t parent_number; /* as in mqy_device_traits */
    uint32_t paging;        /* MQY_DEVICE_PAGING and MQY_DEVICE_SHARING */
    char pci_address[sizeof((mqy_device_traits){0}.pci_address)];
    address_space *space; /* a sub-device has its parent's */
} device_entry;

/* An open device. */
typedef struct level_zero_device {
    const device_entry *entry;
    ze_context_handle_t context;
    bool is_integrated;
    driver_faults faults;
    /* The kernel's driver binds memory to the address space. Otherwise memory that was made resident is a
     * part of every submission, and freeing it is a use after free in any thread that is making one. */
    bool can_make_resident;
    holdings *holdings; /* of all of the device's ports */
    uint64_t largest_plain_allocation;
    uint32_t compute_ordinal;
    engine_address copy_engines[MOST_COPY_ENGINES];
    list_pool lists;
    mark_pool marks;
    sweeper sweeper;
    atomic_uint_least64_t next_status_check, next_long_wait; /* by the host's clock */
    atomic_bool is_lost;

    uint64_t tick_mask, ticks_per_second;
    pthread_mutex_t clock_lock; /* guards the next three */
    bool clock_is_set;
    uint64_t first_ticks, first_host_time;

    pthread_mutex_t kernels_lock; /* guards the rest, and each kernel's arguments */
    bool build_was_tried, has_kernels;
    ze_module_handle_t module;
    ze_kernel_handle_t kernels[PORTABLE_KERNEL_COUNT];
} level_zero_device;

extern level_zero_driver ze;
/* Where sysfs is. A test adapter gives another folder. */
extern const char *level_zero_sysfs;

/* Calls a driver function, and words its failure. */
#define ZE(function, ...) level_zero_result(#function, ze.function(__VA_ARGS__))
mqy_result level_zero_result(const char *function, ze_result_t result);

mqy_result level_zero_find_devices(void);
const device_entry *level_zero_entry(uint32_t index);
holdings *level_zero_holdings(uint32_t index);
/* The index of the device that has memory of that handle's: own where that is its parent, itself or a
 * sub-device of it. UINT32_MAX if there is none. */
uint32_t level_zero_owner_of(ze_device_handle_t handle, uint32_t own);
bool level_zero_has_images(ze_device_handle_t handle);
/* As the table's identify, but as the driver sees it: a mapped page is an allocation. */
mqy_result level_zero_find_allocation(mqy_port *port, const void *pointer, mqy_pointer_traits *traits);

/* The loader does not see calls of an extension, so those take the driver's own handles. NULL on failure. */
void *level_zero_unwrap(zel_handle_type_t type, void *handle);
bool level_zero_find_extension(ze_driver_handle_t driver, const char *name, void *function);

mqy_result level_zero_find_granule(const level_zero_device *device, uint64_t *granule);
void level_zero_find_exporter(platform *owner);
bool level_zero_reads_peer_pages(const mqy_port *port, const general_copy *copy);
mqy_result level_zero_copy_peer_pages(mqy_port *port, void *stream, const general_copy *copy);

/* As the table's check, event_query and event_wait. All notice a device that has hung. */
mqy_result level_zero_check(level_zero_device *device);
mqy_result level_zero_query(level_zero_device *device, mark *asked);
mqy_result level_zero_wait(level_zero_device *device, ze_event_handle_t event);

mqy_result level_zero_copy_image(mqy_port *port, void *stream, const mqy_image_transfer *given);

/* Builds our kernels the first time, and returns whether they are there. */
bool level_zero_has_kernels(level_zero_device *device);
mqy_result level_zero_launch(mqy_port *port, void *stream, mqy_engine engine, const portable_launch *launch);
void level_zero_release_kernels(level_zero_device *device);

static inline uint64_t host_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

/* The kernels take aligned pointers. */
static inline mqy_location kernel_location(mqy_location at)
{
    uintptr_t address = (uintptr_t)at.memory + at.offset;
    return (mqy_location){(void *)(address - address % ITEM_SIZE), address % ITEM_SIZE};
}

mqy_result level_zero_attach(mqy_adapter_table *table, const mqy_services *offered);
/* Each of these sets its slots. */
void level_zero_attach_devices(mqy_adapter_table *table);
void level_zero_attach_ports(mqy_adapter_table *table);
void level_zero_attach_streams(mqy_adapter_table *table);
void level_zero_attach_events(mqy_adapter_table *table);
void level_zero_attach_memory(mqy_adapter_table *table);
void level_zero_attach_pages(mqy_adapter_table *table);
void level_zero_attach_sharing(mqy_adapter_table *table);
void level_zero_attach_copies(mqy_adapter_table *table);
void level_zero_attach_blocks(mqy_adapter_table *table);
void level_zero_attach_fill_and_convert(mqy_adapter_table *table);
void level_zero_attach_images(mqy_adapter_table *table);
void level_zero_attach_interop(mqy_adapter_table *table);

#endif
