/* The Level Zero adapter, taking the folder in MEMQUAY_ZE_SYSFS for /sys. */
#include "level_zero/device.h"

#include <stdlib.h>

static mqy_result attach(mqy_adapter_table *table, const mqy_services *offered)
{
    const char *folder = getenv("MEMQUAY_ZE_SYSFS");
    if (!folder)
        return MQY_ERROR_NOT_FOUND;
    level_zero_sysfs = folder;
    return level_zero_attach(table, offered);
}

MQY_DEFINE_ADAPTER("sysfs", attach)
