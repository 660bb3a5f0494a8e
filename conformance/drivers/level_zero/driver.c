/* Start-up, and the driver's properties and extensions. */
#include "level_zero/images.h"
#include "level_zero/pages.h"

#include <stdio.h>
#include <stdlib.h>

#define DEVICE_MEMORY (16 * GIB)

driver the_driver;

void check_driver(ze_driver_handle_t handle)
{
    if ((driver *)handle != &the_driver)
        violation("driver-handle", "%p is not the driver's own handle. Is it the loader's wrapper?",
                  (void *)handle);
}

void check_structure(ze_structure_type_t found, ze_structure_type_t expected)
{
    if (found != expected)
        violation("structure-type", "stype is %#x where %#x belongs", (unsigned)found, (unsigned)expected);
}

uint32_t items_to_store(uint32_t *count, const void *items, uint32_t available)
{
    bool asks_only_count = *count == 0;
    if (asks_only_count || *count > available)
        *count = available;
    return asks_only_count || !items ? 0 : *count;
}

static device *add_device(device *parent, uint32_t index)
{
    device *added = &the_driver.devices[the_driver.device_count];
    added->index = index;
    added->root = parent ? parent : added;
    added->self = 1U << the_driver.device_count++;
    added->family = added->self;
    added->root->family |= added->self;
    if (parent) {
        snprintf(added->name, sizeof added->name, "%hhu.%hhu", (uint8_t)parent->index, (uint8_t)index);
        added->memory.size = DEVICE_MEMORY / the_driver.profile->sub_devices;
        added->memory.whole = &parent->memory;
    } else {
        snprintf(added->name, sizeof added->name, "%hhu", (uint8_t)index);
        added->memory.size = DEVICE_MEMORY;
    }
    return added;
}

static void start_driver(void)
{
    the_driver.profile = profile_from_environment(&the_driver.release);
    the_driver.start_time = engine_now();
    for (uint32_t i = 0; the_driver.profile && i < the_driver.profile->devices; i++) {
        device *root = add_device(NULL, i);
        for (uint32_t j = 0; j < the_driver.profile->sub_devices; j++)
            add_device(root, j);
    }
}

static ze_result_t initialize(ze_init_flags_t flags)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_driver);
    if (getenv("MEMQUAY_ZE_REFUSE_START"))
        return ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE;
    bool wants_gpus = flags == 0 || (flags & ZE_INIT_FLAG_GPU_ONLY);
    return the_driver.profile && wants_gpus ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}

static ze_result_t get_drivers(uint32_t *count, ze_driver_handle_t *handles)
{
    if (!the_driver.profile)
        return ZE_RESULT_ERROR_UNINITIALIZED;
    if (items_to_store(count, handles, 1))
        handles[0] = (ze_driver_handle_t)&the_driver;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_api_version(ze_driver_handle_t handle, ze_api_version_t *version)
{
    check_driver(handle);
    *version = ZE_API_VERSION_1_3;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_properties(ze_driver_handle_t handle, ze_driver_properties_t *properties)
{
    check_driver(handle);
    check_structure(properties->stype, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
    properties->uuid = (ze_driver_uuid_t){"software driver"};
    properties->driverVersion = 0x01030000 + the_driver.release;
    return ZE_RESULT_SUCCESS;
}

/* Imports are not listed: a program finds them by asking for their functions. */
static ze_result_t get_extensions(ze_driver_handle_t handle, uint32_t *count,
                                  ze_driver_extension_properties_t *extensions)
{
    check_driver(handle);
    if (items_to_store(count, extensions, 1))
        extensions[0] = (ze_driver_extension_properties_t){ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME,
                                                           ZE_RELAXED_ALLOCATION_LIMITS_EXP_VERSION_1_0};
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_extension_function(ze_driver_handle_t handle, const char *name, void **function)
{
    check_driver(handle);
    *function = census_function(name);
    if (!*function)
        *function = export_function(name);
    if (!*function && the_driver.profile->has_imports)
        *function = import_function(name);
    return *function ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

void enter_global_functions(ze_global_dditable_t *table)
{
    table->pfnInit = initialize;
}

void enter_driver_functions(ze_driver_dditable_t *table)
{
    table->pfnGet = get_drivers;
    table->pfnGetApiVersion = get_api_version;
    table->pfnGetProperties = get_properties;
    table->pfnGetExtensionProperties = get_extensions;
    table->pfnGetExtensionFunctionAddress = get_extension_function;
}
