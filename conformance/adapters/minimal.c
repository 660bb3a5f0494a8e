/* The host adapter with only its required slots, so that the suite runs on the table's defaults. */
#include "base/support.h"
#include "host/host.h"

static mqy_result attach(mqy_adapter_table *table, const mqy_services *services)
{
    mqy_adapter_table defaults = *table;
    TRY(host_attach(table, services));
    size_t optional = offsetof(mqy_adapter_table, check);
    memcpy((char *)table + optional, (const char *)&defaults + optional, sizeof defaults - optional);
    return MQY_OK;
}

MQY_DEFINE_ADAPTER("minimal", attach)
