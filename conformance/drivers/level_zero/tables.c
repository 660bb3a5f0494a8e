/* All that the driver exports: the getters with which the loader fills its tables. */
#include "level_zero/driver.h"

/* A newer loader has longer tables, with the same slots at their start. */
static ze_result_t check_version(ze_api_version_t version)
{
    bool is_known = ZE_MAJOR_VERSION(version) == 1 && version >= ZE_API_VERSION_1_3;
    return is_known ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them. */
#define TABLE(name, type, enter)                                                  \
    ze_result_t zeGet##name##ProcAddrTable(ze_api_version_t version, type *table) \
    {                                                                             \
        ze_result_t result = check_version(version);                              \
        if (result == ZE_RESULT_SUCCESS)                                          \
            enter(table);                                                         \
        return result;                                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

TABLE(Global, ze_global_dditable_t, enter_global_functions)
TABLE(Driver, ze_driver_dditable_t, enter_driver_functions)
TABLE(Device, ze_device_dditable_t, enter_device_functions)
TABLE(Context, ze_context_dditable_t, enter_context_functions)
TABLE(Mem, ze_mem_dditable_t, enter_memory_functions)
TABLE(PhysicalMem, ze_physical_mem_dditable_t, enter_physical_memory_functions)
TABLE(VirtualMem, ze_virtual_mem_dditable_t, enter_virtual_memory_functions)
TABLE(EventPool, ze_event_pool_dditable_t, enter_pool_functions)
TABLE(Event, ze_event_dditable_t, enter_event_functions)
TABLE(CommandList, ze_command_list_dditable_t, enter_list_functions)
TABLE(Module, ze_module_dditable_t, enter_module_functions)
TABLE(ModuleBuildLog, ze_module_build_log_dditable_t, enter_build_log_functions)
TABLE(Kernel, ze_kernel_dditable_t, enter_kernel_functions)
TABLE(Image, ze_image_dditable_t, enter_image_functions)
TABLE(Sampler, ze_sampler_dditable_t, enter_sampler_functions)

/* Older loaders refuse a driver that lacks any of these. The headers declare each with its own type of table,
 * so the functions have other names in C than in the library. */
#define EMPTY_TABLE(name)                                                              \
    ZE_DLLEXPORT ze_result_t empty_##name(ze_api_version_t version,                    \
                                          void *table) __asm__(#name "ProcAddrTable"); \
    ze_result_t empty_##name(ze_api_version_t version, void *table)                    \
    {                                                                                  \
        (void)table;                                                                   \
        return check_version(version);                                                 \
    }

/* clang-format off */
EMPTY_TABLE(zeGetCommandQueue) EMPTY_TABLE(zeGetFence)
EMPTY_TABLE(zetGetCommandList) EMPTY_TABLE(zetGetContext) EMPTY_TABLE(zetGetDebug) EMPTY_TABLE(zetGetDevice)
EMPTY_TABLE(zetGetKernel) EMPTY_TABLE(zetGetMetric) EMPTY_TABLE(zetGetMetricGroup)
EMPTY_TABLE(zetGetMetricQuery) EMPTY_TABLE(zetGetMetricQueryPool) EMPTY_TABLE(zetGetMetricStreamer)
EMPTY_TABLE(zetGetModule) EMPTY_TABLE(zetGetTracerExp)
EMPTY_TABLE(zesGetDevice) EMPTY_TABLE(zesGetDiagnostics) EMPTY_TABLE(zesGetDriver) EMPTY_TABLE(zesGetEngine)
EMPTY_TABLE(zesGetFabricPort) EMPTY_TABLE(zesGetFan) EMPTY_TABLE(zesGetFirmware) EMPTY_TABLE(zesGetFrequency)
EMPTY_TABLE(zesGetLed) EMPTY_TABLE(zesGetMemory) EMPTY_TABLE(zesGetPerformanceFactor) EMPTY_TABLE(zesGetPower)
EMPTY_TABLE(zesGetPsu) EMPTY_TABLE(zesGetRas) EMPTY_TABLE(zesGetScheduler) EMPTY_TABLE(zesGetStandby)
EMPTY_TABLE(zesGetTemperature)
    /* clang-format on */
