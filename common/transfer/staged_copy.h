/* Copies that pass through staging slots. Each returns when the bytes have arrived. */
#ifndef MEMQUAY_TRANSFER_STAGED_COPY_H
#define MEMQUAY_TRANSFER_STAGED_COPY_H

#include <memquay/adapter.h>

mqy_result staged_write(mqy_port *port, mqy_location to, const void *from, uint64_t size);
mqy_result staged_read(mqy_port *port, void *to, mqy_location from, uint64_t size);
/* Between two devices, of any adapters. */
mqy_result staged_relay(mqy_port *to_port, mqy_location to, mqy_port *from_port, mqy_location from,
                        uint64_t size);

#endif
