#include "queue/stream_calls.h"

#include "queue/state.h"

typedef struct stream_call {
    object object; /* its command's */
    queue_state *queue;
    void (*function)(void *);
    void *argument;
    fence arrival;
    struct stream_call *next;
} stream_call;

static void resume_after_first(queue_state *queue)
{
    assert_held(&queue->calls.lock);
    stream_call *call = queue->calls.first;
    queue->calls.first = call->next;
    (void)PORT_CALL(stream_resume, queue->identity.port, call->arrival.event);
}

/* The lock keeps the first call's command from completing, and so the port open. */
static void serve_calls(void *argument)
{
    queue_state *queue = argument;
    stream_calls *calls = &queue->calls;
    backoff wait = {0};
    latch_lock(&calls->lock);
    while (calls->first) {
        bool has_arrived = fence_query(queue->identity.port, &calls->first->arrival) != MQY_NOT_READY;
        if (has_arrived) {
            if (process_is_usable())
                calls->first->function(calls->first->argument);
            resume_after_first(queue);
        }
        latch_unlock(&calls->lock);
        if (has_arrived)
            wait = (backoff){0};
        else
            backoff_pause(&wait);
        latch_lock(&calls->lock);
    }
    calls->has_thread = false;
    latch_unlock(&calls->lock);
    object_release(&queue->storage);
}

/* A command that fails may complete before its call. Commands complete in order, so that is the first. */
static void destroy_call(object *self)
{
    stream_call *call = (stream_call *)self;
    queue_state *queue = call->queue;
    latch_lock(&queue->calls.lock);
    if (queue->calls.first == call)
        resume_after_first(queue);
    latch_unlock(&queue->calls.lock);
    fence_destroy(queue->identity.port, &call->arrival);
    free(call);
}

static mqy_result pause_for(queue_state *queue, stream_call *call)
{
    assert_held(&queue->calls.lock);
    stream_calls *calls = &queue->calls;
    if (!calls->has_thread) {
        TRY(process_start_thread("memquay-calls", serve_calls, queue));
        object_retain(&queue->storage);
        calls->has_thread = true;
    }
    TRY(PORT_CALL(stream_pause, queue->identity.port, queue->stream.native, &call->arrival.event));
    call->arrival.has_event = call->arrival.armed = true;
    *(calls->first ? &calls->last->next : &calls->first) = call;
    calls->last = call;
    return MQY_OK;
}

mqy_result command_call_on_stream(command *self, void (*function)(void *), void *argument)
{
    queue_state *queue = queue_of(self);
    if (queue->identity.port->flags & MQY_PORT_CALLS_HOST)
        return PORT_CALL(stream_call, queue->identity.port, queue->stream.native, function, argument);
    stream_call *call = malloc(sizeof *call);
    if (!call)
        return FAIL_NO_MEMORY("a call on a stream");
    *call = (stream_call){.queue = queue, .function = function, .argument = argument};
    object_init(&call->object, destroy_call);
    self->kept = &call->object;
    latch_lock(&queue->calls.lock);
    mqy_result result = pause_for(queue, call);
    latch_unlock(&queue->calls.lock);
    return result;
}
