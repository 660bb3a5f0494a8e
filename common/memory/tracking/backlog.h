/* Entering a strided use in the hazards takes an entry a row, which costs more than the device's copy. So
 * such uses wait in a backlog, and are entered only if something needs to know of them before they are
 * complete. They are all of one queue, and later than any hazard that they overlap. Needs the root's lock. */
#ifndef MEMQUAY_MEMORY_TRACKING_BACKLOG_H
#define MEMQUAY_MEMORY_TRACKING_BACKLOG_H

#include "memory/buffer.h"

/* Brings the hazards up to date, as far as a use by the queue needs them. */
mqy_result backlog_prepare_for(const buffer_use *use, const mqy_queue *queue);
/* Brings them wholly up to date. */
mqy_result backlog_flush(root_buffer *root);

bool backlog_is_empty(const root_buffer *root);
mqy_result backlog_reserve(root_buffer *root, size_t count);
void backlog_add(const buffer_use *use, command *user);
void backlog_free(root_buffer *root);

#endif
