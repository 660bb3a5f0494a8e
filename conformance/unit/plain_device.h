/* A device for tests of staging. Its memory is the host's, its work is done at once, and there is memory for
 * only so many lanes. */
#ifndef MEMQUAY_UNIT_PLAIN_DEVICE_H
#define MEMQUAY_UNIT_PLAIN_DEVICE_H

#include "transfer/staging.h"

typedef struct plain_device {
    staged_port staged;
    atomic_int lanes_left;
} plain_device;

mqy_result plain_device_open(plain_device *self, int lanes);

static inline mqy_port *plain_device_port(plain_device *self)
{
    return &self->staged.watched.port;
}

#endif
