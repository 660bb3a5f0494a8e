/* Native events, in and out. */
#include "base/log.h"
#include "queue/callers_code.h"
#include "queue/event.h"
#include "queue/state.h"

/* The wait may be behind others' work on its engine, which may be waiting for the caller in turn. */
#define PASSING_PATIENCE_NS UINT64_C(10000000000)

typedef struct wrapped_event {
    object object;
    mqy_port *port;
    void *handle;
    atomic_bool owned, is_awaited;
} wrapped_event;

static void wrapped_event_destroy(object *self)
{
    wrapped_event *wrapped = (wrapped_event *)self;
    if (wrapped->owned)
        (void)PORT_CALL(event_destroy, wrapped->port, wrapped->handle);
    else
        (void)PORT_CALL(disown, wrapped->port, MQY_NATIVE_EVENT, wrapped->handle);
    free(wrapped);
}

/* Whether its owner may take it for finished with, though a wait would still use it. */
static bool is_signalled_and_fragile(const wrapped_event *wrapped)
{
    return (wrapped->port->flags & MQY_PORT_WAITS_USE_EVENTS) &&
           PORT_CALL(event_query, wrapped->port, wrapped->handle) == MQY_OK;
}

static mqy_result wait_for_native(command *self)
{
    wrapped_event *wrapped = (wrapped_event *)self->kept;
    if (is_signalled_and_fragile(wrapped))
        return MQY_OK;
    wrapped->is_awaited = true;
    return PORT_CALL(stream_wait, wrapped->port, queue_stream(self->queue), wrapped->handle);
}

static mqy_result submit_wait(mqy_queue *queue, wrapped_event *wrapped, mqy_event **event)
{
    command *self;
    TRY(command_create(queue, ROLE_RECORD, &self));
    self->run = wait_for_native;
    self->kept = object_retain(&wrapped->object);
    mqy_result result = queue_submit(self);
    if (result == MQY_OK)
        result = failure_raise(self->failure);
    if (result != MQY_OK) {
        command_release(self);
        return result;
    }
    state_of(queue)->belongs_to_event = true;
    object_retain(queue->owner);
    *event = (mqy_event *)self;
    return MQY_OK;
}

/* A queue of its own waits for the native event, so that the result is an event like any other. */
mqy_result event_wrap(const queue_site *site, void *native, bool owned, mqy_event **event)
{
    wrapped_event *wrapped = malloc(sizeof *wrapped);
    if (!wrapped)
        return FAIL_NO_MEMORY("an event");
    *wrapped = (wrapped_event){.port = site->port, .handle = native};
    mqy_result result = PORT_CALL(adopt, site->port, MQY_NATIVE_EVENT, native, 0, &wrapped->handle);
    if (result != MQY_OK) {
        free(wrapped);
        return result;
    }
    object_init(&wrapped->object, wrapped_event_destroy);
    mqy_queue *queue = NULL;
    result = queue_create(site, NULL, &queue);
    if (result == MQY_OK)
        result = submit_wait(queue, wrapped, event);
    wrapped->owned = owned && result == MQY_OK;
    object_release(&wrapped->object);
    if (result != MQY_OK)
        mqy_queue_release(queue);
    return result;
}

/* The command keeps the native event's handle until it completes. */
static bool is_about_to_pass(command *wrapper)
{
    latch_lock(&queue_of(wrapper)->lock);
    const wrapped_event *wrapped = (const wrapped_event *)wrapper->kept;
    bool is = wrapped && wrapped->is_awaited && !wrapped->owned && is_signalled_and_fragile(wrapped);
    latch_unlock(&queue_of(wrapper)->lock);
    return is;
}

void event_leave_native(mqy_event *event)
{
    command *wrapper = command_of(event);
    if (wrapper->run != wait_for_native || command_poll(wrapper) || !is_about_to_pass(wrapper))
        return;
    for (backoff wait = {0}; !command_poll(wrapper);) {
        if (backoff_pause(&wait) > PASSING_PATIENCE_NS) {
            log_line(MQY_LOG_WARNING, "a wrapped event is released, but its engine is stalled and has yet to "
                                      "pass the wait for it");
            return;
        }
    }
}

mqy_result mqy_event_native(mqy_event *event, void **native)
{
    REQUIRE(native);
    *native = NULL;
    TRY(process_check());
    REQUIRE(event);
    if (event_is_hosts(event))
        return FAIL(MQY_ERROR_UNSUPPORTED,
                    "mqy_event_native: an event that the host signals has no native one");
    command *marker = command_of(event);
    TRY(check_may_wait(__func__, marker));
    command_wait_submitted(marker);
    if (!marker->done.armed)
        return failure_raise(marker->failure);
    *native = marker->done.event;
    return PORT_CALL(lend, marker->queue->port, MQY_NATIVE_EVENT, marker->done.event, native);
}
