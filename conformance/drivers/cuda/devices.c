/* Start-up, the profiles, and the two devices. */
#include "arrays.h"
#include "controls.h"

#include <stdio.h>
#include <stdlib.h>

_Thread_local bool is_in_host_function;
profile the_profile;

static const profile profiles[] = {
    {"peers", .has_peer_access = true, .registers_read_only_memory = true, .has_virtual_memory = true},
    {"strangers", .has_virtual_memory = true},
    {"coherent", .registers_read_only_memory = true, .uses_host_page_tables = true,
     .has_virtual_memory = true, .refuses_exports = true},
    {"old", .is_old = true},
};

static device devices[DEVICE_COUNT] = {{0, "0", {.size = 16 * GIB}}, {1, "1", {.size = 16 * GIB}}};
static bool is_initialized;
static const char *failing_function;
static CUresult planned_failure;

void cuda_standin_fail(const char *function, int result)
{
    LOCK_ENGINE_UNTIL_RETURN();
    failing_function = function;
    planned_failure = (CUresult)result;
}

static CUresult check_failure(const char *function)
{
    bool fails = failing_function && strncmp(function, failing_function, strlen(failing_function)) == 0;
    return fails ? planned_failure : CUDA_SUCCESS;
}

static CUresult choose_profile(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        if (!name || !*name || strcmp(name, profiles[i].name) == 0) {
            the_profile = profiles[i];
            return CUDA_SUCCESS;
        }
    }
    fprintf(stderr,
            "software driver: MEMQUAY_CUDA_PROFILE is \"%s\", but the profiles are: peers strangers coherent "
            "old\n",
            name);
    return CUDA_ERROR_NO_DEVICE;
}

CUresult cuInit(unsigned flags)
{
    LOCK_ENGINE_UNTIL_RETURN();
    if (flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    const char *failure = getenv("MEMQUAY_CUDA_FAIL");
    if (failure) {
        char *rest;
        planned_failure = (CUresult)strtol(failure, &rest, 10);
        failing_function = rest + strspn(rest, " ");
    }
    CHECK(check_failure(__func__));
    CHECK(choose_profile(getenv("MEMQUAY_CUDA_PROFILE")));
    is_initialized = true;
    return CUDA_SUCCESS;
}

CUresult check_caller(const char *function)
{
    if (is_in_host_function)
        violation("host-function", "a host function calls %s", function);
    return is_initialized ? check_failure(function) : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult find_device(CUdevice ordinal, device **found)
{
    if (ordinal < 0 || ordinal >= DEVICE_COUNT)
        return CUDA_ERROR_INVALID_DEVICE;
    *found = &devices[ordinal];
    return CUDA_SUCCESS;
}

bool devices_are_peers(const device *user, const device *holder)
{
    return the_profile.has_peer_access && user != holder;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER_DRIVER();
    *count = DEVICE_COUNT;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device_handle, int ordinal)
{
    ENTER_DRIVER();
    device *found;
    CHECK(find_device(ordinal, &found));
    *device_handle = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    ENTER_DRIVER();
    device *found;
    CHECK(find_device(dev, &found));
    if (len <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(name, (size_t)len, "Stand-in CUDA device %s", found->name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    ENTER_DRIVER();
    device *found;
    CHECK(find_device(dev, &found));
    *uuid = (CUuuid){"stand-in CUDA"};
    uuid->bytes[sizeof uuid->bytes - 1] = (char)dev;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    ENTER_DRIVER();
    device *found;
    CHECK(find_device(dev, &found));
    if (attrib == CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED)
        *pi = the_profile.registers_read_only_memory;
    else if (attrib == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES)
        *pi = the_profile.uses_host_page_tables;
    else if (attrib == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED ||
             attrib == CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED ||
             attrib == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED)
        *pi = the_profile.has_virtual_memory;
    else if (attrib == CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)
        *pi = PCI_DOMAIN;
    else if (attrib == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
        *pi = FIRST_PCI_BUS + dev;
    else if (attrib == CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)
        *pi = 0;
    else if (array_limit(attrib) > 0)
        *pi = array_limit(attrib);
    else
        return CUDA_ERROR_NOT_SUPPORTED;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    ENTER_DRIVER();
    device *found;
    CHECK(find_device(dev, &found));
    *bytes = found->memory.size;
    return CUDA_SUCCESS;
}
