/* The host adapter's streams: each is a thread that runs steps in order. */
#ifndef MEMQUAY_ADAPTERS_HOST_STREAM_H
#define MEMQUAY_ADAPTERS_HOST_STREAM_H

#include <memquay/adapter.h>

#include <stdbool.h>

typedef struct host_stream host_stream;

typedef void host_step(const void *item);

/* NULL without memory or a thread. */
host_stream *host_stream_create(void);
/* Waits for the steps that are left. */
void host_stream_destroy(host_stream *stream);
bool host_stream_is_idle(host_stream *stream);

/* Copies the items, and queues a call of step with each. */
mqy_result host_stream_push(host_stream *stream, host_step *step, const void *items, size_t item_size,
                            size_t count);

#endif
