#include "queue/lent_stream.h"

#include "queue/callers_code.h"

/* The queue's lock guards it. */
typedef struct stream_change {
    void *own, *borrowed;
    bool is_done;
    fence last_on_borrowed;
    bool must_await_device; /* a capture left no way to set that fence */
} stream_change;

mqy_result queue_lend_stream(mqy_queue *queue, void **native)
{
    if (!queue->stream_is_lent) {
        pthread_mutex_lock(&queue->lock);
        queue_arm_shared_fence(queue);
        queues_with_lent_streams += !atomic_exchange(&queue->stream_is_lent, true);
        pthread_mutex_unlock(&queue->lock);
    }
    *native = queue->stream;
    return PORT_CALL(lend, queue->port, MQY_NATIVE_STREAM, queue->stream, native);
}

mqy_result mqy_queue_native(mqy_queue *queue, void **stream)
{
    REQUIRE(stream);
    TRY(mqy_queue_flush(queue));
    return queue_lend_stream(queue, stream);
}

/* ---- Waiting for the stream ---- */

capture queue_capture(mqy_queue *queue)
{
    if (!queue->stream_is_lent)
        return NOT_CAPTURED;
    pthread_mutex_lock(&queue->lock);
    const command *first = queue->first_held;
    capture found = NOT_CAPTURED;
    if (first && !(first->mode == RUN_UNLOCKED && queue->held_by_caller_from_ns > 0) &&
        queue_stream_is_captured(queue))
        found = queue->newest->awaits_capture && !pthread_equal(queue->capturing_thread, pthread_self())
                    ? CAPTURED_ELSEWHERE
                    : CAPTURED_HERE;
    pthread_mutex_unlock(&queue->lock);
    return found;
}

static bool take_duty_to_await_device(mqy_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool must = queue->departure && queue->departure->must_await_device;
    if (must)
        queue->departure->must_await_device = false;
    pthread_mutex_unlock(&queue->lock);
    return must;
}

void stream_await_capture_end(command *self)
{
    mqy_queue *queue = self->queue;
    for (backoff wait = {0}; queue_capture(queue) != NOT_CAPTURED;)
        backoff_pause(&wait);
    if (queue->stream_is_borrowed && take_duty_to_await_device(queue))
        command_fail(self, port_await_device(queue->port));
}

/* Where the driver cannot be asked about the caller's work, it sets a fence behind that work. */
static mqy_result query_or_fence(command *self, bool *is_fenced)
{
    mqy_queue *queue = self->queue;
    pthread_mutex_lock(&queue->lock);
    mqy_result result =
        queue_stream_is_captured(queue) ? MQY_NOT_READY : stream_query(queue->port, queue->stream);
    *is_fenced = result == MQY_ERROR_UNSUPPORTED && queue->stream_is_lent;
    if (*is_fenced)
        result = fence_arm(queue->port, &self->done, queue->stream);
    pthread_mutex_unlock(&queue->lock);
    return result;
}

mqy_result stream_await_idle(command *self)
{
    bool is_fenced;
    mqy_result result;
    for (backoff wait = {0}; (result = query_or_fence(self, &is_fenced)) == MQY_NOT_READY;)
        backoff_pause(&wait);
    if (result == MQY_OK && is_fenced)
        return fence_await(self->queue->port, &self->done, (backoff){0});
    stream_await_capture_end(self); /* the stream may have changed meanwhile */
    return result;
}

/* ---- Leaving a borrowed stream ---- */

/* With the lock held, while no command is being put on the stream. */
static void change_stream(mqy_queue *queue)
{
    stream_change *change = queue->departure;
    mqy_port *port = queue->port;
    if (!change || change->is_done)
        return;
    if (queue_stream_is_captured(queue)) {
        if (!(port->flags & MQY_PORT_UNPIN_WAITS))
            return; /* nothing but this stream can tell when the caller's work has ended */
        change->must_await_device = true;
    } else if (fence_arm(port, &change->last_on_borrowed, queue->stream) == MQY_OK &&
               PORT_CALL(stream_wait, port, change->own, change->last_on_borrowed.event) != MQY_OK) {
        (void)fence_await(port, &change->last_on_borrowed, (backoff){0});
    }
    queue->stream = change->own;
    change->is_done = true;
}

void stream_begin_use(command *self)
{
    mqy_queue *queue = self->queue;
    if (!queue->stream_is_borrowed || self->left_to_caller) /* then that call holds a reference */
        return;
    pthread_mutex_lock(&queue->lock);
    queue->stream_user = self;
    pthread_mutex_unlock(&queue->lock);
}

void stream_end_use(const command *self)
{
    mqy_queue *queue = self->queue;
    if (!queue->stream_is_borrowed || self->left_to_caller)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->stream_user = NULL;
    change_stream(queue);
    pthread_mutex_unlock(&queue->lock);
}

static stream_change *prepare_change(const mqy_queue *queue)
{
    stream_change *change = calloc(1, sizeof *change);
    mqy_stream_desc desc = {sizeof desc, queue->engines.compute_index,
                            queue->is_profiling ? MQY_QUEUE_PROFILING : 0};
    if (!change || PORT_CALL(stream_create, queue->port, &desc, &change->own) != MQY_OK) {
        free(change);
        return NULL;
    }
    change->borrowed = queue->stream;
    return change;
}

/* Returns whether nothing is held any more. */
static bool flush_up_to_caller(mqy_queue *queue)
{
    for (;;) {
        pthread_mutex_lock(&queue->lock);
        command *first = queue->first_held ? command_retain(queue->first_held) : NULL;
        pthread_mutex_unlock(&queue->lock);
        if (!first)
            return true;
        bool is_submitted = command_wait_unless_behind_caller(first);
        command_release(first);
        if (!is_submitted)
            return false;
    }
}

void queue_give_stream_back(mqy_queue *queue)
{
    if (flush_up_to_caller(queue))
        return;
    stream_change *change = prepare_change(queue);
    if (!change) {
        (void)mqy_queue_flush(queue);
        return;
    }
    pthread_mutex_lock(&queue->lock);
    queue->departure = change;
    command *user = queue->stream_user ? command_retain(queue->stream_user) : NULL;
    if (!user && queue->first_held)
        change_stream(queue);
    pthread_mutex_unlock(&queue->lock);
    if (user)
        command_wait_unless_behind_caller(user);
    command_release(user);
}

void queue_close_stream(mqy_queue *queue)
{
    mqy_port *port = queue->port;
    stream_change *change = queue->departure;
    if (!queue->stream_is_borrowed) {
        (void)PORT_CALL(stream_destroy, port, queue->stream);
        return;
    }
    if (change) {
        (void)stream_await(port, change->own, (backoff){0});
        (void)PORT_CALL(stream_destroy, port, change->own);
        fence_destroy(port, &change->last_on_borrowed);
    }
    (void)PORT_CALL(disown, port, MQY_NATIVE_STREAM, change ? change->borrowed : queue->stream);
    free(change);
}
