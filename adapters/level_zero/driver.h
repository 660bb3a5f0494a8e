/* The Level Zero loader. It is all in this header, which the benchmark's baseline and the tests share.
 * Every function is of API 1.2 or earlier. */
#ifndef MEMQUAY_ADAPTERS_LEVEL_ZERO_DRIVER_H
#define MEMQUAY_ADAPTERS_LEVEL_ZERO_DRIVER_H

#include "adapter_support/symbol_table.h"

#include <level_zero/ze_api.h>

#define ZE_LOADER_FILE "libze_loader.so.1"

/* clang-format off */
#define EACH_ZE_FUNCTION(X) \
    X(zeInit) X(zeDriverGet) X(zeDriverGetApiVersion) X(zeDriverGetExtensionFunctionAddress) X(zeDeviceGet) \
    X(zeDeviceGetSubDevices) X(zeDeviceGetProperties) X(zeDeviceGetMemoryProperties) \
    X(zeDeviceGetCommandQueueGroupProperties) X(zeDeviceCanAccessPeer) X(zeContextCreate) X(zeContextDestroy) \
    X(zeDeviceGetStatus) X(zeContextMakeMemoryResident) X(zeMemAllocDevice) X(zeMemAllocHost) \
    X(zeMemAllocShared) X(zeMemFree) X(zeMemGetAllocProperties) X(zeMemGetAddressRange) \
    X(zeCommandListCreateImmediate) X(zeCommandListDestroy) X(zeCommandListAppendBarrier) \
    X(zeCommandListAppendMemoryCopy) X(zeCommandListAppendMemoryCopyRegion) X(zeCommandListAppendMemoryFill) \
    X(zeCommandListAppendLaunchKernel) X(zeCommandListAppendWriteGlobalTimestamp) X(zeEventPoolCreate) \
    X(zeEventPoolDestroy) X(zeEventCreate) X(zeEventDestroy) X(zeEventQueryStatus) X(zeEventHostSynchronize) \
    X(zeEventHostReset) X(zeEventHostSignal) X(zeModuleCreate) X(zeModuleDestroy) X(zeKernelCreate) \
    X(zeKernelDestroy) X(zeKernelSetGroupSize) X(zeKernelSetArgumentValue) X(zeDriverGetProperties) \
    X(zeDeviceGetImageProperties) X(zeImageCreate) X(zeImageDestroy) X(zeContextMakeImageResident) \
    X(zeCommandListAppendImageCopyRegion) X(zeCommandListAppendImageCopyToMemory) \
    X(zeCommandListAppendImageCopyFromMemory) X(zeSamplerCreate) X(zeSamplerDestroy) \
    X(zeVirtualMemQueryPageSize) X(zeVirtualMemReserve) X(zeVirtualMemFree) X(zeVirtualMemMap) \
    X(zeVirtualMemUnmap) X(zePhysicalMemCreate) X(zePhysicalMemDestroy) X(zeContextEvictMemory)
/* clang-format on */

typedef struct level_zero_driver {
    EACH_ZE_FUNCTION(SYMBOL_MEMBER)
} level_zero_driver;

/* NULL, or the words for what is missing. */
static inline const char *level_zero_driver_open(level_zero_driver *driver)
{
    static const char *const names[] = { EACH_ZE_FUNCTION(SYMBOL_NAME) NULL };
    return symbol_table_load(ZE_LOADER_FILE, names, driver);
}

#endif
