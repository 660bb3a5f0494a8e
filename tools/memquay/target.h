/* The device that a subcommand works on, with a context and a queue. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_TARGET_H
#define MEMQUAY_TOOLS_MEMQUAY_TARGET_H

#include <memquay/memquay.h>

typedef struct target {
    mqy_device *handle;
    mqy_device_info info;
    mqy_context *context;
    mqy_queue *queue;
    mqy_queue *stream_owner; /* see bench_create_queue; or NULL */
} target;

/* Takes the first device that matches. Close it whatever the result. */
mqy_result target_open(const char *selector, target *opened);
void target_close(target *opened);

/* Waits for the queue even if queueing has failed with that result. Returns the earlier failure, if any. */
mqy_result finish_after(mqy_queue *queue, mqy_result queued);

/* Reads a range of a buffer, and waits for it. */
mqy_result read_back(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size, void *to);

#endif
