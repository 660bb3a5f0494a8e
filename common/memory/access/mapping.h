/* Mappings: ranges that the host is using. */
#ifndef MEMQUAY_MEMORY_ACCESS_MAPPING_H
#define MEMQUAY_MEMORY_ACCESS_MAPPING_H

#include "memory/buffer.h"

/* The use has been checked. extent is that of its range or region. The bytes at the address have the root's
 * pitches if they are in place, and are packed otherwise. */
mqy_result mapping_open(const char *what, mqy_queue *queue, mqy_buffer *buffer, const buffer_use *use,
                        mqy_extent extent, void **address, bool *is_in_place);
mqy_result mapping_close(const char *what, mqy_queue *queue, mqy_buffer *buffer, void *address);
/* At the buffer's last release: unmaps what was mapped through it. */
void mappings_close_all(mqy_buffer *buffer);

#endif
