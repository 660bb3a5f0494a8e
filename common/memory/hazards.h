/* The commands that a new use of a range must come after. All of it needs the buffer's lock. */
#ifndef MEMQUAY_MEMORY_HAZARDS_H
#define MEMQUAY_MEMORY_HAZARDS_H

#include "memory/buffer.h"

static inline command *hazard_command(range_entry entry)
{
    return (command *)(uintptr_t)entry.value;
}

void hazards_init(mqy_buffer *buffer);
void hazards_free(mqy_buffer *buffer);

/* A read comes after the writers of its bytes on that device, and fails if they do. */
mqy_result hazards_order_read(mqy_buffer *buffer, unsigned device, uint64_t begin, uint64_t end,
                              command *reader);
/* A fetch comes after the failed one that it repeats. */
mqy_result hazards_order_fetch(mqy_buffer *buffer, uint64_t begin, uint64_t end, command *fetch);
/* A write comes after every reader and writer of its bytes, on any device. */
mqy_result hazards_order_write(mqy_buffer *buffer, uint64_t begin, uint64_t end, command *writer);

/* Sets aside what the functions below need, for that many reads and writes by commands of the queue. */
mqy_result hazards_reserve(mqy_buffer *buffer, const mqy_queue *queue, size_t reads, size_t writes);
void hazards_add_reader(mqy_buffer *buffer, uint64_t begin, uint64_t end, command *reader);
/* For a command that only changes the bytes on its own device. */
void hazards_set_writer(mqy_buffer *buffer, uint64_t begin, uint64_t end, command *writer);
/* The same, for one that hazards_order_write has put after all others, which are then forgotten. */
void hazards_replace_all(mqy_buffer *buffer, uint64_t begin, uint64_t end, command *writer);

#endif
