/* Buffers and images over the caller's memory. */
#ifndef MEMQUAY_MEMORY_LOANS_LOAN_H
#define MEMQUAY_MEMORY_LOANS_LOAN_H

#include "memory/buffer.h"

/* desc is our own copy, and device the position of its device, if it has one. */
mqy_result loan_create_buffer(memory_space *space, const mqy_wrap_desc *desc, unsigned device,
                              mqy_buffer **created);
/* The same for a new root. */
mqy_result loan_start(root_buffer *root, const mqy_wrap_desc *desc, unsigned device);
/* After the root's last release: brings the memory up to date, gives it back, and frees the root. */
void loan_end(root_buffer *root);
/* Once exit has closed the devices, this stands in for the release of a buffer of the root, or with NULL for
 * the end of a view. Returns false if it is not time for that, or the root is not wrapped. */
bool loan_release_at_exit(root_buffer *root, mqy_buffer *buffer);

#endif
