/* Starting the driver, finding its extensions, and filling the table. */
#include "device.h"

level_zero_driver ze;
const mqy_services *services;

/* A loader that is too old to have the function is too old for a driver with the extensions that we use. */
void *level_zero_unwrap(zel_handle_type_t type, void *handle)
{
    static const char *const names[] = {"zelLoaderTranslateHandle", NULL};
    __typeof__(zelLoaderTranslateHandle) *translate = NULL;
    void *own = NULL;
    if (symbol_table_load(ZE_LOADER_FILE, names, &translate) || !translate ||
        translate(type, handle, &own) != ZE_RESULT_SUCCESS)
        return NULL;
    return own;
}

bool level_zero_find_extension(ze_driver_handle_t driver, const char *name, void *function)
{
    void *address = NULL;
    bool found =
        ze.zeDriverGetExtensionFunctionAddress(driver, name, &address) == ZE_RESULT_SUCCESS && address;
    memcpy(function, &address, sizeof address);
    return found;
}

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
    level_zero_attach_pages(table);
    level_zero_attach_copies(table);
    level_zero_attach_blocks(table);
    level_zero_attach_fill_and_convert(table);
    level_zero_attach_images(table);
    level_zero_attach_interop(table);
    return MQY_OK;
}
