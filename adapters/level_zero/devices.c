/* Finding the devices of all drivers, and their sub-devices. */
#include "device.h"

#include <stdio.h>

enum {
    MOST_PLATFORMS = 8,
    MOST_ENTRIES = 512,
    MOST_MEMORIES = 16
};

static platform platforms[MOST_PLATFORMS];
static device_entry entries[MOST_ENTRIES];
static holdings all_holdings[MOST_ENTRIES];
static address_space spaces[MOST_ENTRIES];
static uint32_t entry_count;

static ze_result_t list_devices(const platform *owner, uint32_t parent_number, uint32_t *count,
                                ze_device_handle_t *handles)
{
    return parent_number ? ze.zeDeviceGetSubDevices(entries[parent_number - 1].handle, count, handles)
                         : ze.zeDeviceGet(owner->handle, count, handles);
}

static ze_result_t add_devices(platform *owner, uint32_t parent_number)
{
    ze_device_handle_t handles[MOST_ENTRIES];
    uint32_t count = 0;
    ze_result_t result = list_devices(owner, parent_number, &count, NULL);
    count = (uint32_t)min_u64(count, MOST_ENTRIES - entry_count);
    if (result == ZE_RESULT_SUCCESS && count > 0)
        result = list_devices(owner, parent_number, &count, handles);
    for (uint32_t i = 0; result == ZE_RESULT_SUCCESS && i < count; i++, entry_count++) {
        address_space_init(&spaces[entry_count]);
        entries[entry_count] =
            (device_entry){owner, handles[i], .parent_number = parent_number,
                           .space = &spaces[parent_number ? parent_number - 1 : entry_count]};
    }
    return result;
}

/* A driver that fails to list its devices hides no other's. */
mqy_result level_zero_find_devices(void)
{
    ze_result_t failure = ZE_RESULT_SUCCESS;
    ze_driver_handle_t handles[MOST_PLATFORMS];
    uint32_t count = 0;
    entry_count = 0; /* an attach that has failed may be tried again */
    TRY(ZE(zeDriverGet, &count, NULL));
    count = (uint32_t)min_u64(count, MOST_PLATFORMS);
    if (count > 0)
        TRY(ZE(zeDriverGet, &count, handles));
    for (uint32_t i = 0; i < count; i++) {
        platforms[i] = (platform){.handle = handles[i], .lock = PTHREAD_MUTEX_INITIALIZER};
        imports_init(&platforms[i].imports, handles[i]);
        level_zero_find_exporter(&platforms[i]);
        ze_result_t listed = add_devices(&platforms[i], 0);
        failure = listed == ZE_RESULT_SUCCESS ? failure : listed;
    }
    for (uint32_t parent = 0, whole_devices = entry_count; parent < whole_devices; parent++)
        add_devices(entries[parent].platform, parent + 1);
    if (entry_count == 0)
        return level_zero_result("zeDeviceGet", failure);
    if (failure != ZE_RESULT_SUCCESS)
        services->log(MQY_LOG_ERROR,
                      "a Level Zero driver is left out: it cannot list its devices (error 0x%x)",
                      (unsigned)failure);
    return MQY_OK;
}

const device_entry *level_zero_entry(uint32_t index)
{
    return &entries[index];
}

holdings *level_zero_holdings(uint32_t index)
{
    return &all_holdings[index];
}

uint32_t level_zero_owner_of(ze_device_handle_t handle, uint32_t own)
{
    for (uint32_t index = 0; index < entry_count; index++) {
        if (entries[index].handle == handle)
            return entries[index].parent_number == own + 1 || entries[own].parent_number == index + 1 ? own
                                                                                                      : index;
    }
    return UINT32_MAX;
}

static mqy_result device_count(uint32_t *count)
{
    *count = entry_count;
    return MQY_OK;
}

static mqy_result add_up_memory(ze_device_handle_t handle, uint64_t *size)
{
    ze_device_memory_properties_t memories[MOST_MEMORIES];
    for (size_t i = 0; i < MOST_MEMORIES; i++)
        memories[i] = (ze_device_memory_properties_t){.stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES};
    uint32_t count = MOST_MEMORIES;
    TRY(ZE(zeDeviceGetMemoryProperties, handle, &count, memories));
    for (uint32_t i = 0; i < count; i++)
        *size += memories[i].totalSize;
    return MQY_OK;
}

/* The function came with API 1.3, so the loader or the driver may lack it. */
static void find_pci_address(ze_device_handle_t handle, mqy_device_traits *traits)
{
    static const char *const names[] = {SYMBOL_NAME(zeDevicePciGetPropertiesExt) NULL};
    __typeof__(zeDevicePciGetPropertiesExt) *get_properties = NULL;
    ze_pci_ext_properties_t found = {.stype = ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES};
    symbol_table_load(ZE_LOADER_FILE, names, &get_properties);
    if (get_properties && get_properties(handle, &found) == ZE_RESULT_SUCCESS)
        set_pci_address(traits, found.address.domain, found.address.bus, found.address.device,
                        found.address.function);
}

static bool has_sub_devices(uint32_t index)
{
    for (uint32_t other = index + 1; other < entry_count; other++) {
        if (entries[other].parent_number == index + 1)
            return true;
    }
    return false;
}

/* The host cannot reach a page, as it must an integrated device's memory. A page of a device with tiles is in
 * several parts, of which the driver exports only the first. */
static mqy_result find_paging(uint32_t index, const ze_device_properties_t *properties)
{
    device_entry *entry = &entries[index];
    ze_driver_properties_t driver = {.stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    TRY(ZE(zeDriverGetProperties, entry->platform->handle, &driver));
    bool is_integrated = properties->flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED;
    entry->paging = is_integrated ? 0 : driver_paging_of(properties->vendorId, driver.driverVersion);
    if (!entry->platform->exporter || has_sub_devices(index))
        entry->paging &= ~MQY_DEVICE_SHARING;
    return MQY_OK;
}

static mqy_result device_describe(uint32_t index, mqy_device_traits *traits)
{
    device_entry *entry = &entries[index];
    ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    TRY(ZE(zeDeviceGetProperties, entry->handle, &properties));
    snprintf(traits->name, sizeof traits->name, "%.*s", (int)sizeof traits->name - 1, properties.name);
    traits->kind = properties.type == ZE_DEVICE_TYPE_CPU   ? MQY_DEVICE_CPU
                   : properties.type == ZE_DEVICE_TYPE_GPU ? MQY_DEVICE_GPU
                                                           : MQY_DEVICE_ACCELERATOR;
    traits->flags = properties.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED ? MQY_DEVICE_INTEGRATED : 0;
    traits->flags |= level_zero_has_images(entry->handle) ? MQY_DEVICE_IMAGES : 0;
    if (MQY_HAS_MEMBER(mqy_device_traits, traits, uuid)) {
        TRY(find_paging(index, &properties));
        traits->flags |= entry->paging;
        memcpy(traits->uuid, properties.uuid.id, sizeof traits->uuid);
    }
    traits->native = entry->handle;
    traits->parent_number = entry->parent_number;
    find_pci_address(entry->handle, traits);
    memcpy(entry->pci_address, traits->pci_address, sizeof entry->pci_address);
    /* Each command of a stream waits for the one before, and another stream fills that gap. */
    traits->copy_streams = 2;
    traits->convert_streams = 4;
    TRY(add_up_memory(entry->handle, &traits->memory_size));
    all_holdings[index] = (holdings){entry->parent_number ? &all_holdings[entry->parent_number - 1] : NULL,
                                     PTHREAD_MUTEX_INITIALIZER, .room = traits->memory_size};
    return MQY_OK;
}

void level_zero_attach_devices(mqy_adapter_table *table)
{
    table->device_count = device_count;
    table->device_describe = device_describe;
}
