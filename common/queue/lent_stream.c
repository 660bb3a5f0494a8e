#include "queue/lent_stream.h"

#include "queue/callers_code.h"
#include "queue/obstacles.h"

/* The queue's lock guards it. */
typedef struct stream_change {
    void *own, *borrowed;
    bool is_done;
    fence last_on_borrowed;
    bool must_await_device; /* a capture left no way to set that fence */
} stream_change;

mqy_result queue_lend_stream(mqy_queue *queue, void **native)
{
    queue_state *state = state_of(queue);
    if (!state->stream.is_lent) {
        latch_lock(&state->lock);
        queue_arm_shared_fence(state);
        queues_with_lent_streams += !atomic_exchange(&state->stream.is_lent, true);
        latch_unlock(&state->lock);
        obstacles_forget();
    }
    *native = state->stream.native;
    return PORT_CALL(lend, queue->port, MQY_NATIVE_STREAM, state->stream.native, native);
}

mqy_result mqy_queue_native(mqy_queue *queue, void **stream)
{
    REQUIRE(stream);
    TRY(mqy_queue_flush(queue));
    return queue_lend_stream(queue, stream);
}

/* ---- Waiting for the stream ---- */

capture queue_capture(queue_state *queue)
{
    if (!queue->stream.is_lent)
        return NOT_CAPTURED;
    latch_lock(&queue->lock);
    const command *first = queue->order.first_held;
    capture found = NOT_CAPTURED;
    if (first && !(first->mode == RUN_UNLOCKED && queue->held_by_caller_from_ns > 0) &&
        queue_stream_is_captured(queue))
        found = queue->order.newest->awaits_capture &&
                        !pthread_equal(queue->stream.capturing_thread, pthread_self())
                    ? CAPTURED_ELSEWHERE
                    : CAPTURED_HERE;
    latch_unlock(&queue->lock);
    return found;
}

static bool take_duty_to_await_device(queue_state *queue)
{
    latch_lock(&queue->lock);
    bool must = queue->stream.departure && queue->stream.departure->must_await_device;
    if (must)
        queue->stream.departure->must_await_device = false;
    latch_unlock(&queue->lock);
    return must;
}

void stream_await_capture_end(command *self)
{
    queue_state *queue = queue_of(self);
    for (backoff wait = {0}; queue_capture(queue) != NOT_CAPTURED;)
        backoff_pause(&wait);
    if (queue->stream.is_borrowed && take_duty_to_await_device(queue))
        command_fail(self, port_await_device(queue->identity.port));
}

/* Where the driver cannot be asked about the caller's work, it sets a fence behind that work. */
static mqy_result query_or_fence(command *self, bool *is_fenced)
{
    queue_state *queue = queue_of(self);
    latch_lock(&queue->lock);
    mqy_result result = queue_stream_is_captured(queue)
                            ? MQY_NOT_READY
                            : stream_query(queue->identity.port, queue->stream.native);
    *is_fenced = result == MQY_ERROR_UNSUPPORTED && queue->stream.is_lent;
    if (*is_fenced)
        result = fence_arm(queue->identity.port, &self->done, queue->stream.native);
    latch_unlock(&queue->lock);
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

/* While no command is being put on the stream. */
static void change_stream(queue_state *queue)
{
    assert_held(&queue->lock);
    stream_change *change = queue->stream.departure;
    mqy_port *port = queue->identity.port;
    if (!change || change->is_done)
        return;
    if (queue_stream_is_captured(queue)) {
        if (!(port->flags & MQY_PORT_UNPIN_WAITS))
            return; /* nothing but this stream can tell when the caller's work has ended */
        change->must_await_device = true;
    } else if (fence_arm(port, &change->last_on_borrowed, queue->stream.native) == MQY_OK &&
               PORT_CALL(stream_wait, port, change->own, change->last_on_borrowed.event) != MQY_OK) {
        (void)fence_await(port, &change->last_on_borrowed, (backoff){0});
    }
    queue->stream.native = change->own;
    change->is_done = true;
}

void stream_begin_use(command *self)
{
    queue_state *queue = queue_of(self);
    if (!queue->stream.is_borrowed || self->left_to_caller) /* then that call holds a reference */
        return;
    latch_lock(&queue->lock);
    queue->stream.user = self;
    latch_unlock(&queue->lock);
}

void stream_end_use(const command *self)
{
    queue_state *queue = queue_of(self);
    if (!queue->stream.is_borrowed || self->left_to_caller)
        return;
    latch_lock(&queue->lock);
    queue->stream.user = NULL;
    change_stream(queue);
    latch_unlock(&queue->lock);
}

static stream_change *prepare_change(const queue_state *queue)
{
    stream_change *change = calloc(1, sizeof *change);
    mqy_stream_desc desc = {sizeof desc, queue->identity.engines.compute_index,
                            queue->stream.is_profiling ? MQY_QUEUE_PROFILING : 0};
    if (!change || PORT_CALL(stream_create, queue->identity.port, &desc, &change->own) != MQY_OK) {
        free(change);
        return NULL;
    }
    change->borrowed = queue->stream.native;
    return change;
}

/* Returns whether nothing is held any more. */
static bool flush_up_to_caller(queue_state *queue)
{
    for (;;) {
        latch_lock(&queue->lock);
        command *first = queue->order.first_held ? command_retain(queue->order.first_held) : NULL;
        latch_unlock(&queue->lock);
        if (!first)
            return true;
        bool is_submitted = command_wait_unless_behind_caller(first);
        command_release(first);
        if (!is_submitted)
            return false;
    }
}

void queue_give_stream_back(queue_state *queue)
{
    if (flush_up_to_caller(queue))
        return;
    stream_change *change = prepare_change(queue);
    if (!change) {
        (void)mqy_queue_flush(&queue->identity);
        return;
    }
    latch_lock(&queue->lock);
    queue->stream.departure = change;
    command *user = queue->stream.user ? command_retain(queue->stream.user) : NULL;
    if (!user && queue->order.first_held)
        change_stream(queue);
    latch_unlock(&queue->lock);
    if (user)
        command_wait_unless_behind_caller(user);
    command_release(user);
}

void queue_close_stream(queue_state *queue)
{
    mqy_port *port = queue->identity.port;
    stream_change *change = queue->stream.departure;
    if (!queue->stream.is_borrowed) {
        (void)PORT_CALL(stream_destroy, port, queue->stream.native);
        return;
    }
    if (change) {
        (void)stream_await(port, change->own, (backoff){0});
        (void)PORT_CALL(stream_destroy, port, change->own);
        fence_destroy(port, &change->last_on_borrowed);
    }
    (void)PORT_CALL(disown, port, MQY_NATIVE_STREAM, change ? change->borrowed : queue->stream.native);
    free(change);
}
