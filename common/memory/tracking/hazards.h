/* The commands that a new use of a range must come after. All of it needs the root's lock. */
#ifndef MEMQUAY_MEMORY_TRACKING_HAZARDS_H
#define MEMQUAY_MEMORY_TRACKING_HAZARDS_H

#include "memory/buffer.h"

static inline command *hazard_command(range_entry entry)
{
    return (command *)(uintptr_t)entry.value;
}

void hazards_init(root_buffer *root);
void hazards_free(root_buffer *root);

/* A read comes after the writers of its bytes in that place, and fails if they do. */
mqy_result hazards_order_read(root_buffer *root, place where, const footprint *bytes, command *reader);
/* A fetch comes after the failed one that it repeats. */
mqy_result hazards_order_fetch(root_buffer *root, place where, const footprint *bytes, command *fetch);
/* A write comes after every reader and writer of its bytes, in any place. */
mqy_result hazards_order_write(root_buffer *root, const footprint *bytes, command *writer);
/* Whether a write on the queue would wait for nothing. */
bool hazards_allow_write(const root_buffer *root, const footprint *bytes, const mqy_queue *queue);

/* Sets aside what the functions below need, for that many runs read by the queue, and written in the place.
 */
mqy_result hazards_reserve(root_buffer *root, const mqy_queue *queue, size_t reads, place where,
                           size_t writes);
/* For a command that only changes the bytes in that place. */
void hazards_set_writer(root_buffer *root, place where, uint64_t begin, uint64_t end, command *writer);
/* Enters one run of a use. A write has been put after all other uses of it, which are then forgotten. */
void hazards_record(const buffer_use *use, uint64_t begin, uint64_t end, command *user);

/* The writer of the range's start in that place, if it is unfinished or has lost that byte; else NULL. It
 * shortens *end to where that changes. */
command *hazards_doubtful_writer(const root_buffer *root, place where, uint64_t begin, uint64_t *end);

/* Forgets the settled commands that touch the bytes. Returns whether any writer of them is left. */
bool hazards_forget_settled(root_buffer *root, const footprint *bytes);

#endif
