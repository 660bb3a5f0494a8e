/* Events that the host signals. One is held until then, and complete from then on. */
#include "queue/event.h"

/* Returns false if it was complete already. */
static bool complete(mqy_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    command *self = queue->oldest;
    queue->oldest = NULL;
    if (self) {
        self->state = COMMAND_COMPLETE;
        commands_in_callers_hands--;
    }
    pthread_cond_broadcast(&queue->thread_progressed);
    pthread_mutex_unlock(&queue->lock);
    return self != NULL;
}

/* Nobody could signal it any more, and its waiters would hang. */
static void complete_at_last_release(object *queue)
{
    complete((mqy_queue *)queue);
}

mqy_result event_create_for_host(object *owner, mqy_event **event)
{
    mqy_queue *queue = queue_allocate(owner, complete_at_last_release);
    if (!queue)
        return FAIL_NO_MEMORY("an event");
    mqy_result result = command_create(queue, ROLE_SUPPORT, &queue->oldest);
    if (result == MQY_OK) {
        queue->belongs_to_event = true;
        commands_in_callers_hands++;
        object_retain(owner);
        *event = (mqy_event *)queue->oldest;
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
    bool was_pending = complete(command_of(event)->queue);
    mqy_event_release(event);
    return was_pending ? MQY_OK
                       : FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_event_signal: it was signalled already");
}
