/* Opening a device: its context, engines and peers. */
#include "device.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>

enum {
    MOST_GROUPS = 16,
    NARROW_ROW = 64
};

typedef ze_command_queue_group_properties_t engine_group;

const char *level_zero_sysfs = "/sys";

static bool only_copies(const engine_group *group)
{
    return (group->flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY) &&
           !(group->flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE);
}

static void add_copy_group(level_zero_device *device, mqy_engines *engines, const engine_group *group,
                           uint32_t ordinal)
{
    for (uint32_t index = 0; index < group->numQueues && engines->copy_count < MOST_COPY_ENGINES; index++)
        device->copy_engines[engines->copy_count++] = (engine_address){ordinal, index};
    engines->longest_copy_pattern =
        (uint32_t)min_u64(engines->longest_copy_pattern, group->maxMemoryFillPatternSize);
}

/* Main and link groups have the same flags. The main one is the first with a single queue. */
static void find_copy_engines(level_zero_device *device, mqy_engines *engines, const engine_group *groups,
                              uint32_t count)
{
    uint32_t main_ordinal = 0;
    while (main_ordinal < count &&
           !(only_copies(&groups[main_ordinal]) && groups[main_ordinal].numQueues == 1))
        main_ordinal++;
    if (main_ordinal < count)
        add_copy_group(device, engines, &groups[main_ordinal], main_ordinal);
    for (uint32_t ordinal = 0; ordinal < count; ordinal++) {
        if (ordinal != main_ordinal && only_copies(&groups[ordinal]))
            add_copy_group(device, engines, &groups[ordinal], ordinal);
    }
}

static mqy_result find_engines(level_zero_device *device, mqy_engines *engines)
{
    engine_group groups[MOST_GROUPS];
    for (size_t i = 0; i < MOST_GROUPS; i++)
        groups[i] = (engine_group){.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
    uint32_t count = MOST_GROUPS;
    TRY(ZE(zeDeviceGetCommandQueueGroupProperties, device->entry->handle, &count, groups));
    *engines = (mqy_engines){
        .longest_copy_pattern = UINT32_MAX, .narrow_row = NARROW_ROW, .narrow_unaligned_row = NARROW_ROW};
    find_copy_engines(device, engines, groups, count);
    for (uint32_t ordinal = 0; ordinal < count; ordinal++) {
        if (groups[ordinal].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE) {
            device->compute_ordinal = ordinal;
            engines->compute_count = (uint32_t)min_u64(groups[ordinal].numQueues, MOST_COMPUTE_ENGINES);
            return MQY_OK;
        }
    }
    return REFUSE(MQY_ERROR_UNSUPPORTED, "it has no compute engine");
}

/* Before API 1.2, the timer's resolution is known only in whole nanoseconds. */
static mqy_result read_properties(level_zero_device *device)
{
    ze_api_version_t version;
    TRY(ZE(zeDriverGetApiVersion, device->entry->platform->handle, &version));
    bool gives_frequency = version >= ZE_API_VERSION_1_2;
    ze_device_properties_t properties = {.stype = gives_frequency ? ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
                                                                  : ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    TRY(ZE(zeDeviceGetProperties, device->entry->handle, &properties));
    ze_driver_properties_t driver = {.stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    TRY(ZE(zeDriverGetProperties, device->entry->platform->handle, &driver));
    device->faults = driver_faults_of(properties.vendorId, driver.driverVersion, version);
    device->is_integrated = (properties.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED) != 0;
    device->largest_plain_allocation = properties.maxMemAllocSize;
    uint64_t resolution = max_u64(properties.timerResolution, 1);
    device->ticks_per_second = gives_frequency ? resolution : max_u64(1000000000 / resolution, 1);
    device->tick_mask = UINT64_MAX >> (64 - min_u64(max_u64(properties.timestampValidBits, 1), 64));
    return MQY_OK;
}

static bool sysfs_has(const char *folder, const char *pci_address, const char *pattern)
{
    char path[PATH_MAX];
    glob_t found;
    snprintf(path, sizeof path, "%s/bus/pci/%s/%s%s", level_zero_sysfs, folder, pci_address, pattern);
    bool has = pci_address[0] && glob(path, 0, NULL, &found) == 0;
    if (has)
        globfree(&found);
    return has;
}

/* xe does, and so does Intel's own build of i915 for discrete devices. Linux's i915 does not. */
static bool kernel_binds_memory(const level_zero_device *device)
{
    const char *address = device->entry->pci_address;
    return sysfs_has("drivers/xe", address, "") ||
           (!device->is_integrated && sysfs_has("devices", address, "/drm/card*/prelim_uapi_version"));
}

static mqy_result share_context(platform *owner, ze_context_handle_t *context)
{
    ze_context_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    pthread_mutex_lock(&owner->lock);
    mqy_result result =
        owner->context_users > 0 ? MQY_OK : ZE(zeContextCreate, owner->handle, &desc, &owner->context);
    owner->context_users += result == MQY_OK;
    *context = owner->context;
    pthread_mutex_unlock(&owner->lock);
    return result;
}

static mqy_result leave_context(platform *owner)
{
    pthread_mutex_lock(&owner->lock);
    mqy_result result = --owner->context_users > 0 ? MQY_OK : ZE(zeContextDestroy, owner->context);
    pthread_mutex_unlock(&owner->lock);
    return result;
}

static mqy_result set_up(mqy_port *port, level_zero_device *device)
{
    TRY(read_properties(device));
    device->can_make_resident = kernel_binds_memory(device);
    TRY(find_engines(device, &port->engines));
    if (!port->borrowed_context)
        TRY(share_context(device->entry->platform, &device->context));
    mqy_result result = device->entry->paging ? level_zero_find_granule(device, &port->page_granule) : MQY_OK;
    if (result != MQY_OK) {
        if (!port->borrowed_context)
            (void)leave_context(device->entry->platform);
        return result;
    }
    lists_init(&device->lists, device->context);
    marks_init(&device->marks, device->context);
    return MQY_OK;
}

static mqy_result open_device(mqy_port *port)
{
    level_zero_device *device = malloc(sizeof *device);
    if (!device)
        return REFUSE_NO_MEMORY("a device");
    *device = (level_zero_device){.entry = level_zero_entry(port->device_index),
                                  .holdings = level_zero_holdings(port->device_index),
                                  .context = port->borrowed_context,
                                  .sweeper.lock = PTHREAD_MUTEX_INITIALIZER,
                                  .clock_lock = PTHREAD_MUTEX_INITIALIZER,
                                  .kernels_lock = PTHREAD_MUTEX_INITIALIZER};
    mqy_result result = set_up(port, device);
    if (result != MQY_OK) {
        free(device);
        return result;
    }
    port->state = device;
    port->native_context = device->context;
    /* With pageable memory, Intel's driver shifts the bytes of read-only pages, frees a mapping that another
     * thread is using, and blocks. Only an extension gives pitches to an image copy. */
    port->flags = MQY_PORT_PINNED_ONLY | MQY_PORT_PACKED_IMAGE_COPIES | MQY_PORT_SCATTERS |
                  MQY_PORT_COPIES_BLOCKS | MQY_PORT_BLOCKS_CROSS_LINK | MQY_PORT_WAITS_USE_EVENTS |
                  MQY_PORT_CONVERTS_ON_DEVICE |
                  (imports_are_offered(&device->entry->platform->imports) ? MQY_PORT_PINS_FILES : 0);
    return MQY_OK;
}

static mqy_result close_device(mqy_port *port)
{
    level_zero_device *device = port->state;
    sweeper_destroy(&device->sweeper, port);
    level_zero_release_kernels(device);
    lists_destroy(&device->lists);
    marks_destroy(&device->marks);
    mqy_result result = port->borrowed_context ? MQY_OK : leave_context(device->entry->platform);
    pthread_mutex_destroy(&device->kernels_lock);
    pthread_mutex_destroy(&device->clock_lock);
    free(device);
    return result;
}

static mqy_result connect_peer(mqy_port *port, mqy_port *peer)
{
    ze_bool_t is_reachable = false;
    if (port->native_context == peer->native_context)
        TRY(ZE(zeDeviceCanAccessPeer, level_zero_entry(port->device_index)->handle,
               level_zero_entry(peer->device_index)->handle, &is_reachable));
    return is_reachable
               ? MQY_OK
               : REFUSE(MQY_ERROR_UNSUPPORTED, "the devices have no peer access, or no common context");
}

void level_zero_attach_ports(mqy_adapter_table *table)
{
    table->open = open_device;
    table->close = close_device;
    table->connect = connect_peer;
}
