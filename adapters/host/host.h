/* The host adapter: devices that are ordinary memory with asynchronous streams. */
#ifndef MEMQUAY_ADAPTERS_HOST_HOST_H
#define MEMQUAY_ADAPTERS_HOST_HOST_H

#include <memquay/adapter.h>

mqy_result host_attach(mqy_adapter_table *table, const mqy_services *offered);

#endif
