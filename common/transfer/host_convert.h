/* Converting a staging slot's elements with the CPU, on their way to a device. */
#ifndef MEMQUAY_TRANSFER_HOST_CONVERT_H
#define MEMQUAY_TRANSFER_HOST_CONVERT_H

#include <memquay/adapter.h>

/* The default of the table's convert. */
mqy_result host_convert(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                        size_t count);

#endif
