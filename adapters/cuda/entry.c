#include "device.h"

cuda_driver cuda;
const mqy_services *services;

static mqy_result attach(mqy_adapter_table *table, const mqy_services *offered)
{
    services = offered;
    const char *missing = cuda_driver_open(&cuda);
    if (missing) {
        services->set_error("no NVIDIA driver for CUDA 12 or later: %s", missing);
        return MQY_ERROR_NOT_FOUND;
    }
    TRY(CUDA(cuInit, 0));
    cuda_attach_devices(table);
    cuda_attach_streams(table);
    cuda_attach_memory(table);
    cuda_attach_conversion(table);
    return MQY_OK;
}

MQY_DEFINE_ADAPTER("cuda", attach)
