/* Making buffers, and checking what a call asks of one. what starts any message. */
#ifndef MEMQUAY_OBJECTS_BUFFER_H
#define MEMQUAY_OBJECTS_BUFFER_H

#include "objects/root.h"
#include "planner/use.h"

#include <memquay/access.h>

mqy_result buffer_create(memory_space *space, const mqy_buffer_desc *desc, mqy_buffer **created);

/* Checks that the queue can use the buffer, and that it holds the range. */
mqy_result buffer_check_range(const char *what, const mqy_queue *queue, const mqy_buffer *buffer,
                              uint64_t offset, uint64_t size);
mqy_result buffer_check_bounds(const char *what, const mqy_buffer *buffer, uint64_t offset, uint64_t size);
/* Checks the arguments of a view or mapping, and gives its use on the queue's device, which may be empty. */
mqy_result buffer_check_access(const char *what, const mqy_queue *queue, const mqy_view_desc *desc,
                               buffer_use *use);

/* A use of a range on the queue's device, which neither reads nor writes yet. */
static inline buffer_use use_of(const mqy_queue *queue, const mqy_buffer *buffer, uint64_t offset,
                                uint64_t size)
{
    uint64_t begin = buffer->offset + offset;
    return (buffer_use){buffer->root, footprint_linear(begin, begin + size), .place = place_of(queue)};
}

#endif
