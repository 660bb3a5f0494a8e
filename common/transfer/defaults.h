/* What each optional slot of the adapter table does unless the adapter replaces it. */
#ifndef MEMQUAY_TRANSFER_DEFAULTS_H
#define MEMQUAY_TRANSFER_DEFAULTS_H

#include <memquay/adapter.h>

extern const mqy_adapter_table default_table;

mqy_result default_convert(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                           size_t count);
mqy_result default_file_read(mqy_port *port, mqy_file_request *request);

#endif
