/* Queues.
 *
 * Lock order, for the whole library: buffers (by serial number), then one queue or one pool, then a
 * free list. A staging stream's lock and the workers' lock are taken with no other. */
#ifndef MEMQUAY_QUEUE_QUEUE_H
#define MEMQUAY_QUEUE_QUEUE_H

#include "base/latch.h"
#include "queue/command.h"

#include <memquay/queue.h>

#include <pthread.h>

struct mqy_queue {
    object object;  /* the callers' references. Without them, it closes once its work is done */
    object storage; /* this struct's own life: the open queue, its thread and each command count */
    object *owner;  /* the context, held until the queue has closed */
    mqy_port *port;
    void *stream;
    unsigned device; /* its position in the context */
    atomic_bool stream_is_lent;

    /* The lock guards the fields below it. Only its holder uses the stream while nothing is held, and
     * only the queue's thread while something is. */
    pthread_mutex_t lock;
    pthread_cond_t thread_has_work;
    pthread_cond_t thread_progressed;
    command *oldest, *first_held, *newest; /* one list of all that are not complete */
    uint64_t next_sequence;
    failure *since_finish, *since_record;
    failure *stream_failure; /* the latest that a fence has shown */
    uint64_t stream_failure_sequence;
    bool has_thread, thread_is_busy;
    bool thread_must_close, closed;

    latch spares_lock;
    command *spares;
    size_t spare_count, most_spares;
};

mqy_result queue_create(object *owner, mqy_port *port, unsigned device, mqy_queue **created);

/* Runs the command now if nothing is in its way, else holds it. The caller keeps its reference.
 * A refusal has changed nothing. The one cause is a thread that cannot start, so nothing is refused once
 * the queue has accepted a command with RUN_ON_HOST. */
mqy_result queue_submit(command *submitted);

/* Starts every public command. */
#define REQUIRE_QUEUE(queue)  \
    do {                      \
        TRY(process_check()); \
        REQUIRE(queue);       \
    } while (0)

#endif
