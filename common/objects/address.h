/* Fixed addresses. */
#ifndef MEMQUAY_OBJECTS_ADDRESS_H
#define MEMQUAY_OBJECTS_ADDRESS_H

#include "objects/root.h"

/* device is a position in the context. *address starts as NULL. */
mqy_result buffer_fixed_address(const mqy_buffer *buffer, unsigned device, void **address);

#endif
