/* Where each range of a buffer is valid, or will be once the commands so far have run. All of it needs
 * the buffer's lock. */
#ifndef MEMQUAY_MEMORY_VALIDITY_H
#define MEMQUAY_MEMORY_VALIDITY_H

#include "memory/buffer.h"

mqy_result validity_start_in_system(mqy_buffer *buffer);

/* Queues the copies that make the range valid on the queue's device, which has its block already. The
 * contents stay the same, so a later refusal need not undo them. */
mqy_result validity_fetch(mqy_queue *queue, mqy_buffer *buffer, uint64_t begin, uint64_t end);

/* The range is now valid on that device alone. Needs a reservation in the validity map. */
void validity_note_write(mqy_buffer *buffer, unsigned device, uint64_t begin, uint64_t end);

#endif
