/* Mappings: ranges that the host is using. */
#ifndef MEMQUAY_MEMORY_MAPPING_H
#define MEMQUAY_MEMORY_MAPPING_H

#include "memory/buffer.h"

/* Unmaps what was mapped through the buffer, each on the queue that mapped it. */
void mappings_close_all(const mqy_buffer *buffer);

#endif
