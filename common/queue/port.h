/* Calls into an open device, and fences: native events that tell when a stream has reached a point. */
#ifndef MEMQUAY_QUEUE_PORT_H
#define MEMQUAY_QUEUE_PORT_H

#include "base/process.h"

#include <memquay/adapter.h>

#include <stdatomic.h>

enum {
    MOST_DEVICES = 32 /* in a context, so that a set of them fits in a uint32_t */
};

/* PORT_CALL(slot, port, arguments...). Once the process is exiting, it fails without calling. */
#define PORT_CALL(slot, port, ...) PROCESS_GUARD((port)->table->slot((port), __VA_ARGS__))

/* Every mqy_port is the first member of one of these. */
typedef struct watched_port {
    mqy_port port;
    atomic_bool has_reported_loss; /* not every adapter's check slot can tell */
} watched_port;

/* For choosing among devices: work for a lost one is still left to fail there. It may set the last error. */
bool port_is_lost(mqy_port *port);

/* These bracket a transfer, for a profiler. */
static inline void port_begin_range(mqy_port *port, const char *name, uint64_t bytes)
{
    if (port->flags & MQY_PORT_WANTS_RANGES)
        (void)PORT_CALL(range_begin, port, name, bytes);
}

static inline void port_end_range(mqy_port *port)
{
    if (port->flags & MQY_PORT_WANTS_RANGES)
        (void)PROCESS_GUARD(port->table->range_end(port));
}

/* Zeroed, it is a fence that has been reached. */
typedef struct fence {
    void *event;
    bool has_event;
    bool is_timed;
    bool armed;
} fence;

/* Sets the fence behind the stream's work. Where that fails, it waits for that work instead. */
mqy_result fence_arm(mqy_port *port, fence *mark, void *stream);
/* MQY_NOT_READY, MQY_OK, or the failure of the work before it. */
mqy_result fence_query(mqy_port *port, const fence *mark);
void fence_destroy(mqy_port *port, fence *mark);

/* As the slot of that name. */
mqy_result stream_query(mqy_port *port, void *stream);
/* With MQY_PORT_UNPIN_WAITS: waits for the work of all of the device's streams, and spoils no graph capture.
 */
mqy_result port_await_device(mqy_port *port);

/* Waits for our own threads. They poll: a driver's wait may spin on a core for as long as the caller's
 * kernel runs, and would hold up the process's exit. */
mqy_result fence_await(mqy_port *port, const fence *mark, backoff wait);
mqy_result stream_await(mqy_port *port, void *stream, backoff wait);

#endif
