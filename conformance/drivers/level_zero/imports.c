/* Intel's extension that lets devices reach memory of the program's own. */
#include "level_zero/driver.h"

#include <stdlib.h>

static allocation *import_at(const void *pointer)
{
    allocation *memory = memory_at((uintptr_t)pointer);
    return memory && memory->kind == MEMORY_IMPORTED ? memory : NULL;
}

static ze_result_t import_pointer(ze_driver_handle_t handle, void *pointer, size_t size)
{
    LOCK_ENGINE_UNTIL_RETURN();
    check_driver(handle);
    const char *refuses = getenv("MEMQUAY_ZE_REFUSE_IMPORTS");
    if (refuses && strcmp(refuses, "1") == 0)
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    if (!pointer || size == 0)
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    if (!the_driver.profile->imports_read_only_pages && memory_is_write_protected((uintptr_t)pointer))
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    const allocation *around = import_at(pointer);
    if (around && size <= around->address + around->size - (uintptr_t)pointer)
        return ZE_RESULT_SUCCESS;
    if (memory_near((uintptr_t)pointer, size))
        return ZE_RESULT_ERROR_OVERLAPPING_REGIONS;
    return memory_import(pointer, size) ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static ze_result_t release_pointer(ze_driver_handle_t handle, void *pointer)
{
    LOCK_ENGINE_UNTIL_RETURN();
    check_driver(handle);
    allocation *import = import_at(pointer);
    if (!import)
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    memory_release(import);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_base_address(ze_driver_handle_t handle, void *pointer, void **base)
{
    LOCK_ENGINE_UNTIL_RETURN();
    check_driver(handle);
    const allocation *import = import_at(pointer);
    if (import && base)
        *base = (void *)import->address;
    return import ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

void *import_function(const char *name)
{
    if (strcmp(name, "zexDriverImportExternalPointer") == 0)
        return (void *)(uintptr_t)import_pointer;
    if (strcmp(name, "zexDriverReleaseImportedPointer") == 0)
        return (void *)(uintptr_t)release_pointer;
    if (strcmp(name, "zexDriverGetHostPointerBaseAddress") == 0)
        return (void *)(uintptr_t)get_base_address;
    return NULL;
}
