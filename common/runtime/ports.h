/* Open devices. Contexts share them, and so share each device's staging slots. */
#ifndef MEMQUAY_RUNTIME_PORTS_H
#define MEMQUAY_RUNTIME_PORTS_H

#include "loader.h"

/* A device that has been lost is opened afresh. */
mqy_result port_acquire(const mqy_device *device, void *borrowed_context, mqy_port **port);
void port_release(mqy_port *port);

#endif
