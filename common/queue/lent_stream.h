/* Streams that the caller has too. A graph capture may begin on one, and a borrowed one is the caller's alone
 * after the queue's last release: what is still held then runs on a stream of our own. */
#ifndef MEMQUAY_QUEUE_LENT_STREAM_H
#define MEMQUAY_QUEUE_LENT_STREAM_H

#include "queue/queue.h"

struct queue_state;

typedef enum capture {
    NOT_CAPTURED,
    CAPTURED_HERE, /* by this thread, for all that is known */
    CAPTURED_ELSEWHERE
} capture;

/* All of these are called without the queue's lock. */

/* From now on the caller may put work on the native stream. */
mqy_result queue_lend_stream(mqy_queue *queue, void **native);
/* Of a capture that holds up the queue's commands. One within a launch function ends by itself, and is none.
 */
capture queue_capture(struct queue_state *queue);

/* For the first held command, before it is launched. */
void stream_await_capture_end(command *self);
mqy_result stream_await_idle(command *self);
/* These bracket its use of the stream, which does not change in between. */
void stream_begin_use(command *self);
void stream_end_use(const command *self);

/* At the last release. It flushes, unless that might wait for the caller. */
void queue_give_stream_back(struct queue_state *queue);
/* Once the queue is drained: destroys or disowns what it has run on. */
void queue_close_stream(struct queue_state *queue);

#endif
