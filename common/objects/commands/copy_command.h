/* The commands that copy and fill, for buffers and images alike. what starts any message. */
#ifndef MEMQUAY_OBJECTS_COMMANDS_COPY_COMMAND_H
#define MEMQUAY_OBJECTS_COMMANDS_COPY_COMMAND_H

#include "objects/buffer.h"
#include "objects/commands/rect.h"

/* One side of a copy: a buffer or an image's, else a file, else a plain pointer. */
typedef struct copy_side {
    mqy_buffer *buffer;
    mqy_file *file;
    const void *host;
} copy_side;

/* As buffer_check_range, for a rect. */
mqy_result copy_check_span(const char *what, const mqy_queue *queue, const mqy_buffer *buffer,
                           const footprint *bytes);

/* For these, the buffers' ranges have been checked. */
mqy_result copy_submit(const char *what, mqy_queue *queue, copy_side to, copy_side from, checked_rect *rect);
/* The rect's shape has the pattern. */
mqy_result copy_fill(const char *what, mqy_queue *queue, mqy_buffer *to, checked_rect *rect);

#endif
