/* Buffers. Each knows, by range, where its bytes are valid and which commands are still using them. */
#ifndef MEMQUAY_MEMORY_BUFFER_H
#define MEMQUAY_MEMORY_BUFFER_H

#include "base/range_map.h"
#include "memory/space.h"
#include "queue/queue.h"

#include <memquay/buffer.h>

/* The buffer on one device. */
typedef struct replica {
    pool_block *block; /* NULL before its first use there */
    range_map writers; /* the command that makes the bytes; one that failed stays, and marks them lost */
} replica;

/* One queue's latest reader of each range, on any device. */
typedef struct reader_track {
    const mqy_queue *queue;
    range_map readers;
} reader_track;

/* The initial data, in ordinary host memory. */
typedef struct system_copy {
    object object;
    char bytes[];
} system_copy;

struct mqy_buffer {
    object object;
    memory_space *space;
    uint64_t serial;
    uint64_t size;
    char *label; /* for messages; NULL without a name */

    latch lock; /* guards the rest */
    range_map validity;
    system_copy *system;
    mqy_view *views;
    reader_track *tracks;
    size_t track_count;
    size_t uses_until_sweep;
    replica replicas[]; /* one a device */
};

mqy_result buffer_create(memory_space *space, const mqy_buffer_desc *desc, mqy_buffer **created);

/* Checks that the buffer is of the queue's context, and holds the range. what starts the message. */
mqy_result buffer_check_range(const char *what, const mqy_queue *queue, const mqy_buffer *buffer,
                              uint64_t offset, uint64_t size);

static inline mqy_location buffer_location(const mqy_buffer *buffer, unsigned device, uint64_t offset)
{
    mqy_location start = buffer->replicas[device].block->location;
    return (mqy_location){start.memory, start.offset + offset};
}

static inline const char *buffer_label(const mqy_buffer *buffer)
{
    return buffer->label ? buffer->label : "the buffer";
}

static inline memory_space *space_of(const mqy_queue *queue)
{
    return (memory_space *)queue->owner;
}

#endif
