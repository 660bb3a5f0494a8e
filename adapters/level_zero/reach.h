/* Which memory the driver's commands, and our kernels, get right. */
#ifndef MEMQUAY_ADAPTERS_LEVEL_ZERO_REACH_H
#define MEMQUAY_ADAPTERS_LEVEL_ZERO_REACH_H

#include "device.h"

/* From the start of its allocation or import. */
mqy_location location_in_allocation(mqy_port *port, void *address);
/* Whether the bytes end within 32 bits of that start. The driver counts from there in regions and image
 * copies, whatever the pointer. */
bool offsets_reach(mqy_port *port, void *address, uint64_t span);
/* For the driver's own copy and fill kernels. */
bool driver_kernels_reach(mqy_port *port, void *address);
/* For host memory. */
bool our_kernels_reach(mqy_port *port, void *address, uint64_t span);

/* Where neither kind of kernel does, and there is no copy engine. */
#define REFUSE_OUT_OF_REACH()                                                                               \
    REFUSE(MQY_ERROR_UNSUPPORTED, "this release of Intel's driver would miss bytes of an allocation above " \
                                  "4 GiB. Install 24.22 or later")

#endif
