/* Buffers and images over the caller's memory. */
#ifndef MEMQUAY_OBJECTS_WRAPPING_WRAP_H
#define MEMQUAY_OBJECTS_WRAPPING_WRAP_H

#include "objects/root.h"

/* desc is our own copy, and device the position of its device, if it has one. */
mqy_result wrap_create_buffer(memory_space *space, const mqy_wrap_desc *desc, unsigned device,
                              mqy_buffer **created);
/* The same for a new root. */
mqy_result wrap_start(root_buffer *root, const mqy_wrap_desc *desc, unsigned device);

#endif
