#include "device.h"

#define NAMED(name, result)                                      \
    {                                                            \
        ZE_RESULT_ERROR_##name, result, "ZE_RESULT_ERROR_" #name \
    }

static const struct {
    ze_result_t code;
    mqy_result result;
    const char *name;
} known[] = {
    NAMED(DEVICE_LOST, MQY_ERROR_DEVICE_LOST),
    NAMED(OUT_OF_HOST_MEMORY, MQY_ERROR_OUT_OF_MEMORY),
    NAMED(OUT_OF_DEVICE_MEMORY, MQY_ERROR_OUT_OF_MEMORY),
    NAMED(UNSUPPORTED_SIZE, MQY_ERROR_OUT_OF_MEMORY),
    NAMED(UNSUPPORTED_FEATURE, MQY_ERROR_UNSUPPORTED),
    NAMED(UNSUPPORTED_IMAGE_FORMAT, MQY_ERROR_UNSUPPORTED),
    NAMED(UNINITIALIZED, MQY_ERROR_DRIVER),
    NAMED(UNSUPPORTED_VERSION, MQY_ERROR_DRIVER),
    NAMED(DEPENDENCY_UNAVAILABLE, MQY_ERROR_DRIVER),
    NAMED(INSUFFICIENT_PERMISSIONS, MQY_ERROR_DRIVER),
    NAMED(MODULE_BUILD_FAILURE, MQY_ERROR_DRIVER),
    NAMED(INVALID_ARGUMENT, MQY_ERROR_DRIVER),
    NAMED(INVALID_NULL_HANDLE, MQY_ERROR_DRIVER),
    NAMED(INVALID_SIZE, MQY_ERROR_DRIVER),
    NAMED(OVERLAPPING_REGIONS, MQY_ERROR_DRIVER),
    NAMED(UNKNOWN, MQY_ERROR_DRIVER),
};

mqy_result level_zero_result(const char *function, ze_result_t result)
{
    if (result == ZE_RESULT_SUCCESS)
        return MQY_OK;
    if (result == ZE_RESULT_NOT_READY)
        return MQY_NOT_READY;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].code == result)
            return REFUSE(known[i].result, "%s: %s", function, known[i].name);
    }
    return REFUSE(MQY_ERROR_DRIVER, "%s: Level Zero error 0x%x", function, (unsigned)result);
}
