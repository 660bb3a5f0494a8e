/* Mappings: ranges that the host is using. */
#ifndef MEMQUAY_MEMORY_MAPPING_H
#define MEMQUAY_MEMORY_MAPPING_H

#include "memory/buffer.h"

/* At the buffer's last release: unmaps what was mapped through it. */
void mappings_close_all(mqy_buffer *buffer);

#endif
