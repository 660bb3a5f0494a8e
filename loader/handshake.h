/* Opening one adapter file. */
#ifndef MEMQUAY_LOADER_HANDSHAKE_H
#define MEMQUAY_LOADER_HANDSHAKE_H

#include <memquay/adapter.h>

/* Loads the file and agrees a version. The file stays loaded for good, whatever the result.
 * MQY_ERROR_NOT_FOUND: it is missing, or so is a library that it is linked to, such as its driver. */
mqy_result handshake_open(const char *path, const mqy_adapter **adapter);

/* Sends the table, which holds the defaults, and checks that every entry is filled afterwards. */
mqy_result handshake_attach(const mqy_adapter *adapter, mqy_adapter_table *table,
                            const mqy_services *services);

#endif
