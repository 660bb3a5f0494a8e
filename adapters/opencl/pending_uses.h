/* OpenCL leaves it undefined what happens when one queue writes a cl_mem that another is using, even in other
 * bytes. This puts such commands in the order in which they were enqueued. The exception is a command that
 * may be stalled behind the caller's own work: that work may be waiting for the other queue. */
#ifndef MEMQUAY_ADAPTERS_OPENCL_PENDING_USES_H
#define MEMQUAY_ADAPTERS_OPENCL_PENDING_USES_H

#include "base/support.h"
#include "driver.h"

#include <pthread.h>

enum {
    USE_BUCKET_BITS = 10
};

/* Each queue's latest command that reads a cl_mem, and its latest that writes it. */
typedef struct pending_uses {
    pthread_mutex_t lock; /* guards the rest; held from begin to end */
    struct pending_use *buckets[1 << USE_BUCKET_BITS];
    struct pending_use *begun[2];
} pending_uses;

/* Makes the queue wait for the other queues' commands that conflict with its next one. Either cl_mem may be
 * NULL. Unless it fails, pending_uses_end must follow, with that command's event, or NULL if it was refused.
 */
mqy_result pending_uses_begin(pending_uses *self, cl_command_queue queue, cl_mem written, cl_mem read);
void pending_uses_end(pending_uses *self, cl_event event, bool may_be_stalled);
void pending_uses_forget_queue(pending_uses *self, cl_command_queue queue);

#endif
