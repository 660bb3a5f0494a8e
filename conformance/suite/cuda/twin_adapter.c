/* The CUDA adapter with its first GPU offered twice, so that one GPU can run the path for peers.
 * MEMQUAY_CUDA_PROC may name a folder that it takes for /proc. */
#include "cuda/cufile_driver.h"

#include <stdlib.h>

static mqy_adapter_table single;

static mqy_result device_count(uint32_t *count)
{
    TRY(single.device_count(count));
    *count = *count > 0 ? 2 : 0;
    return MQY_OK;
}

static mqy_result device_describe(uint32_t index, mqy_device_traits *traits)
{
    TRY(single.device_describe(0, traits));
    traits->uuid[0] ^= (uint8_t)index;
    return MQY_OK;
}

static mqy_result open_device(mqy_port *port)
{
    port->device_index = 0;
    return single.open(port);
}

static mqy_result attach(mqy_adapter_table *table, const mqy_services *offered)
{
    const char *proc_folder = getenv("MEMQUAY_CUDA_PROC");
    if (proc_folder)
        cufile_proc_folder = proc_folder;
    TRY(cuda_attach(table, offered));
    single = *table;
    table->device_count = device_count;
    table->device_describe = device_describe;
    table->open = open_device;
    return MQY_OK;
}

MQY_DEFINE_ADAPTER("twin", attach)
