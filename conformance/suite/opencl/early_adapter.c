/* The OpenCL adapter, ordering small writes and copying 1D arrays as it does on a GPU, so that a CPU's
 * runtime runs that too. */
#include "opencl/device.h"

static mqy_adapter_table plain;

static mqy_result open_as_gpu(mqy_port *port)
{
    TRY(plain.open(port));
    port->flags = (port->flags & ~MQY_PORT_WRITES_IN_ORDER) | MQY_PORT_WRITES_EARLY;
    ((opencl_device *)port->state)->refuses_1d_arrays = true;
    return MQY_OK;
}

static mqy_result attach(mqy_adapter_table *table, const mqy_services *offered)
{
    TRY(opencl_attach(table, offered));
    plain = *table;
    table->open = open_as_gpu;
    return MQY_OK;
}

MQY_DEFINE_ADAPTER("opencl", attach)
