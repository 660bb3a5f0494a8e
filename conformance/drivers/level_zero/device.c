/* Devices, their properties and their clock. */
#include "level_zero/images.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    INTEL_VENDOR_ID = 0x8086,
    TICKS_PER_SECOND = 19200000,
    TICKS_BEFORE_FIRST_WRAP = TICKS_PER_SECOND / 4,
    TIMESTAMP_BITS = 32
};

device *device_of(ze_device_handle_t handle)
{
    for (uint32_t i = 0; i < the_driver.device_count; i++)
        if ((device *)handle == &the_driver.devices[i])
            return &the_driver.devices[i];
    violation("stale-handle", "%p is no device", (void *)handle);
}

uint64_t device_timestamp(void)
{
    uint64_t elapsed = engine_now() - the_driver.start_time;
    uint64_t ticks = elapsed / NANOSECONDS_PER_SECOND * TICKS_PER_SECOND +
                     elapsed % NANOSECONDS_PER_SECOND * TICKS_PER_SECOND / NANOSECONDS_PER_SECOND;
    return (ticks - TICKS_BEFORE_FIRST_WRAP) % (UINT64_C(1) << TIMESTAMP_BITS);
}

/* The sub-devices of a device, or the root devices for NULL. */
static ze_result_t list_devices(const device *parent, uint32_t *count, ze_device_handle_t *handles)
{
    ze_device_handle_t found[MOST_DEVICES];
    uint32_t available = 0;
    for (uint32_t i = 0; i < the_driver.device_count; i++) {
        device *each = &the_driver.devices[i];
        if (parent == (each->root == each ? NULL : each->root))
            found[available++] = (ze_device_handle_t)each;
    }
    uint32_t stored = items_to_store(count, handles, available);
    if (stored > 0)
        memcpy(handles, found, stored * sizeof(ze_device_handle_t));
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_devices(ze_driver_handle_t handle, uint32_t *count, ze_device_handle_t *handles)
{
    check_driver(handle);
    return list_devices(NULL, count, handles);
}

static ze_result_t get_sub_devices(ze_device_handle_t handle, uint32_t *count, ze_device_handle_t *handles)
{
    return list_devices(device_of(handle), count, handles);
}

static ze_result_t get_properties(ze_device_handle_t handle, ze_device_properties_t *properties)
{
    const device *self = device_of(handle);
    const profile *hardware = the_driver.profile;
    bool wants_frequency = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    if (!wants_frequency)
        check_structure(properties->stype, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
    *properties = (ze_device_properties_t){
        .stype = properties->stype,
        .pNext = properties->pNext,
        .type = ZE_DEVICE_TYPE_GPU,
        .vendorId = INTEL_VENDOR_ID,
        .coreClockRate = 1000,
        .maxMemAllocSize = hardware->largest_allocation,
        .maxHardwareContexts = 65536,
        .numThreadsPerEU = 8,
        .physicalEUSimdWidth = 8,
        .numEUsPerSubslice = 16,
        .numSubslicesPerSlice = 4,
        .numSlices = 1,
        .timerResolution = wants_frequency ? TICKS_PER_SECOND : NANOSECONDS_PER_SECOND / TICKS_PER_SECOND,
        .timestampValidBits = TIMESTAMP_BITS,
        .kernelTimestampValidBits = TIMESTAMP_BITS,
    };
    if (hardware->is_integrated)
        properties->flags |= ZE_DEVICE_PROPERTY_FLAG_INTEGRATED;
    if (self->root != self) {
        properties->flags |= ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE;
        properties->subdeviceId = self->index;
    }
    snprintf((char *)properties->uuid.id, sizeof properties->uuid.id, "software%s", self->name);
    snprintf(properties->name, sizeof properties->name, "Software %s device %s", hardware->name, self->name);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_memory_properties(ze_device_handle_t handle, uint32_t *count,
                                         ze_device_memory_properties_t *properties)
{
    const device *self = device_of(handle);
    if (items_to_store(count, properties, 1)) {
        check_structure(properties->stype, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
        *properties = (ze_device_memory_properties_t){.stype = properties->stype,
                                                      .pNext = properties->pNext,
                                                      .maxBusWidth = 64,
                                                      .totalSize = self->memory.size,
                                                      .name = "DDR"};
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_compute_properties(ze_device_handle_t handle,
                                          ze_device_compute_properties_t *properties)
{
    device_of(handle);
    check_structure(properties->stype, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
    *properties = (ze_device_compute_properties_t){
        .stype = properties->stype,
        .pNext = properties->pNext,
        .maxTotalGroupSize = LARGEST_WORK_GROUP,
        .maxGroupSizeX = LARGEST_WORK_GROUP,
        .maxGroupSizeY = LARGEST_WORK_GROUP,
        .maxGroupSizeZ = LARGEST_WORK_GROUP,
        .maxGroupCountX = UINT32_MAX,
        .maxGroupCountY = UINT32_MAX,
        .maxGroupCountZ = UINT32_MAX,
        .maxSharedLocalMemory = 64 * KIB,
        .numSubGroupSizes = 2,
        .subGroupSizes = {16, 32},
    };
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_image_properties(ze_device_handle_t handle, ze_device_image_properties_t *properties)
{
    static const ze_device_image_properties_t with_images = {.maxImageDims1D = LONGEST_IMAGE_SIDE,
                                                             .maxImageDims2D = LONGEST_IMAGE_SIDE,
                                                             .maxImageDims3D = LONGEST_VOLUME_SIDE,
                                                             .maxImageBufferSize = 256 * MIB,
                                                             .maxImageArraySlices = MOST_LAYERS,
                                                             .maxSamplers = 16,
                                                             .maxReadImageArgs = 128,
                                                             .maxWriteImageArgs = 128};
    device_of(handle);
    check_structure(properties->stype, ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES);
    ze_device_image_properties_t limits =
        the_driver.profile->has_images ? with_images : (ze_device_image_properties_t){0};
    limits.stype = properties->stype;
    limits.pNext = properties->pNext;
    *properties = limits;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_queue_groups(ze_device_handle_t handle, uint32_t *count,
                                    ze_command_queue_group_properties_t *properties)
{
    device_of(handle);
    uint32_t stored = items_to_store(count, properties, profile_group_count(the_driver.profile));
    for (uint32_t i = 0; i < stored; i++) {
        const queue_group *group = &the_driver.profile->groups[i];
        check_structure(properties[i].stype, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
        properties[i].flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
        if (group->computes)
            properties[i].flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
        properties[i].maxMemoryFillPatternSize = group->longest_pattern;
        properties[i].numQueues = group->queues;
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t can_access_peer(ze_device_handle_t handle, ze_device_handle_t peer_handle,
                                   ze_bool_t *answer)
{
    LOCK_ENGINE_UNTIL_RETURN();
    device *self = device_of(handle)->root;
    const device *peer = device_of(peer_handle)->root;
    self->peers_asked |= peer->self;
    *answer = self == peer || the_driver.profile->has_peer_access;
    return ZE_RESULT_SUCCESS;
}

bool device_has_hung(void)
{
    const char *sign = getenv("MEMQUAY_ZE_HANG_FILE");
    return sign && access(sign, F_OK) == 0;
}

static ze_result_t get_status(ze_device_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    device_of(handle);
    if (the_driver.release < RELEASE_23_30)
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    return device_has_hung() ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
}

static ze_result_t get_pci_properties(ze_device_handle_t handle, ze_pci_ext_properties_t *properties)
{
    check_structure(properties->stype, ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES);
    properties->address =
        (ze_pci_address_ext_t){PCI_DOMAIN, FIRST_PCI_BUS + device_of(handle)->root->index, 0, 0};
    properties->maxSpeed = (ze_pci_speed_ext_t){-1, -1, -1};
    return ZE_RESULT_SUCCESS;
}

void enter_device_functions(ze_device_dditable_t *table)
{
    table->pfnGet = get_devices;
    table->pfnGetSubDevices = get_sub_devices;
    table->pfnGetProperties = get_properties;
    table->pfnGetMemoryProperties = get_memory_properties;
    table->pfnGetComputeProperties = get_compute_properties;
    table->pfnGetImageProperties = get_image_properties;
    table->pfnGetCommandQueueGroupProperties = get_queue_groups;
    table->pfnGetStatus = get_status;
    table->pfnCanAccessPeer = can_access_peer;
    table->pfnPciGetPropertiesExt = get_pci_properties;
}
