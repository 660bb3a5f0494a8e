/* Events that the host signals. One is held until then, and complete from then on. */
#include "queue/event.h"
#include "queue/waiters.h"

/* Returns false if it was complete already. */
static bool complete(queue_state *queue)
{
    latch_lock(&queue->lock);
    command *self = queue->order.oldest;
    queue->order.oldest = NULL;
    if (self) {
        self->state = COMMAND_COMPLETE;
        command_wake_waiters(self);
    }
    condition_broadcast(&queue->progressed);
    latch_unlock(&queue->lock);
    return self != NULL;
}

/* Nobody could signal it any more, and its waiters would hang. */
static void complete_at_last_release(object *queue)
{
    complete((queue_state *)queue);
}

mqy_result event_create_for_host(object *owner, mqy_event **event)
{
    queue_state *queue = calloc(1, sizeof *queue);
    if (!queue)
        return FAIL_NO_MEMORY("an event");
    queue_init(queue, &(queue_site){.owner = owner}, complete_at_last_release);
    mqy_result result = command_create(&queue->identity, ROLE_SUPPORT, &queue->order.oldest);
    if (result == MQY_OK) {
        queue->belongs_to_event = true;
        queue->order.next_sequence = 1;
        object_retain(owner);
        *event = (mqy_event *)queue->order.oldest;
    }
    object_release(&queue->storage);
    return result;
}

mqy_result mqy_event_signal(mqy_event *event)
{
    TRY(process_check());
    REQUIRE(event);
    if (!event_is_hosts(event))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_event_signal: the event is not from mqy_event_create");
    /* A waiter may release the event as soon as it is complete. */
    mqy_event_retain(event);
    bool was_pending = complete(queue_of(command_of(event)));
    mqy_event_release(event);
    return was_pending ? MQY_OK
                       : FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_event_signal: it was signalled already");
}
