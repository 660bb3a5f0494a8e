/* Starting the driver, and filling the table. */
#include "device.h"

level_zero_driver ze;
const mqy_services *services;

/* A loader that lacks functions is started too: where it has no driver, nothing is amiss. */
static mqy_result start_driver(void)
{
    const char *missing = level_zero_driver_open(&ze);
    mqy_result opened = missing ? refuse_library("Level Zero loader", ZE_LOADER_FILE, missing) : MQY_OK;
    if (!ze.zeInit)
        return opened;
    ze_result_t started = ze.zeInit(ZE_INIT_FLAG_GPU_ONLY);
    if (started == ZE_RESULT_ERROR_UNINITIALIZED)
        return REFUSE(MQY_ERROR_NOT_FOUND,
                      "the Level Zero loader found no driver with a GPU that this user may open");
    TRY(opened);
    return level_zero_result("zeInit", started);
}

mqy_result level_zero_attach(mqy_adapter_table *table, const mqy_services *offered)
{
    services = offered;
    TRY(start_driver());
    TRY(level_zero_find_devices());
    level_zero_attach_devices(table);
    level_zero_attach_ports(table);
    level_zero_attach_streams(table);
    level_zero_attach_events(table);
    level_zero_attach_memory(table);
    level_zero_attach_copies(table);
    level_zero_attach_fill_and_convert(table);
    level_zero_attach_images(table);
    level_zero_attach_interop(table);
    return MQY_OK;
}
