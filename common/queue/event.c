/* An event is a command that does nothing. Each reference to it also holds the context. */
#include "queue/queue.h"

static command *command_of(mqy_event *event)
{
    return (command *)event;
}

static mqy_result submit_marker(mqy_queue *queue, command_role role, command *earlier, command **marker)
{
    TRY(command_create(queue, role, marker));
    mqy_result result = earlier ? command_depend(*marker, earlier, 0) : MQY_OK;
    if (result == MQY_OK)
        result = queue_submit(*marker);
    if (result != MQY_OK)
        command_release(*marker);
    return result;
}

mqy_result mqy_queue_finish(mqy_queue *queue)
{
    REQUIRE_QUEUE(queue);
    command *marker;
    TRY(submit_marker(queue, ROLE_FINISH, NULL, &marker));
    mqy_result result = command_wait(marker);
    command_release(marker);
    return result;
}

mqy_result mqy_queue_record(mqy_queue *queue, mqy_event **event)
{
    REQUIRE(event);
    *event = NULL;
    REQUIRE_QUEUE(queue);
    command *marker;
    TRY(submit_marker(queue, ROLE_RECORD, NULL, &marker));
    object_retain(queue->owner);
    *event = (mqy_event *)marker;
    return MQY_OK;
}

mqy_result mqy_queue_wait(mqy_queue *queue, mqy_event *event)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(event);
    if (command_of(event)->queue->owner != queue->owner)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_queue_wait: the event belongs to another context than the queue");
    command *marker;
    TRY(submit_marker(queue, ROLE_WORK, command_of(event), &marker));
    command_release(marker);
    return MQY_OK;
}

mqy_result mqy_event_query(mqy_event *event)
{
    TRY(process_check());
    REQUIRE(event);
    return command_poll(command_of(event)) ? failure_raise(command_of(event)->failure) : MQY_NOT_READY;
}

mqy_result mqy_event_wait(mqy_event *event)
{
    TRY(process_check());
    REQUIRE(event);
    return command_wait(command_of(event));
}

void mqy_event_retain(mqy_event *event)
{
    if (event)
        object_retain(command_retain(command_of(event))->queue->owner);
}

void mqy_event_release(mqy_event *event)
{
    if (!event)
        return;
    if (!process_is_usable()) {
        process_abandon(event);
        return;
    }
    object *owner = command_of(event)->queue->owner;
    command_release(command_of(event));
    object_release(owner);
}
