#include "host.h"

const mqy_adapter *mqy_adapter_entry(uint32_t loader_major, uint32_t loader_minor)
{
    (void)loader_major;
    (void)loader_minor;
    static const mqy_adapter adapter = {sizeof adapter, MQY_ADAPTER_MAJOR, MQY_ADAPTER_MINOR, "host",
                                        host_attach};
    return &adapter;
}
