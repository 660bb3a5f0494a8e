/* Finishing, recording and waiting. */
#include "queue/event.h"

#include "base/reaper.h"
#include "queue/callers_code.h"
#include "queue/job.h"

/* A timed event's command_arguments. The queue's lock guards it. */
typedef struct timestamp {
    uint64_t nanoseconds;
    bool is_known;
} timestamp;

static mqy_result give_timed_fence(command *marker)
{
    mqy_port *port = marker->queue->port;
    *(timestamp *)command_arguments(marker) = (timestamp){0};
    fence_destroy(port, &marker->done);
    TRY(PORT_CALL(event_create_timed, port, &marker->done.event));
    marker->done.has_event = true;
    marker->done.is_timed = true;
    return MQY_OK;
}

static mqy_result prepare_collector(command *marker)
{
    if (marker->role == ROLE_FINISH)
        return job_list_order(&queue_of(marker)->jobs, marker);
    return queue_of(marker)->stream.is_profiling ? give_timed_fence(marker) : MQY_OK;
}

/* The marker of a finish or a record, which takes over the queue's first failure. */
static mqy_result submit_collector(mqy_queue *queue, command_role role, command **marker)
{
    TRY(command_create_even_if_lost(queue, role, marker));
    mqy_result result = prepare_collector(*marker);
    if (result == MQY_OK)
        result = queue_submit(*marker);
    if (result != MQY_OK)
        command_release(*marker);
    return result;
}

static bool has_callers_work(queue_state *queue)
{
    latch_lock(&queue->lock);
    bool has = queue->stream.is_lent && !queue->order.first_held &&
               PORT_CALL(stream_query, queue->identity.port, queue->stream.native) == MQY_NOT_READY;
    latch_unlock(&queue->lock);
    return has;
}

/* The caller cannot tell a refusal from a command's failure, and may free what the commands are using. */
static mqy_result finish_without_marker(queue_state *queue, mqy_result refusal)
{
    if (refusal == MQY_ERROR_UNSUPPORTED)
        return refusal; /* asking the stream would spoil its graph capture */
    failure *cause = failure_capture(refusal);
    command *newest = queue_newest(&queue->identity);
    if (newest && check_may_wait("mqy_queue_finish", newest) == MQY_OK)
        (void)command_wait(newest); /* the next finish reports its failure */
    command_release(newest);
    job_list_wait(&queue->jobs, "mqy_queue_finish");
    for (backoff wait = {0}; has_callers_work(queue);)
        backoff_pause(&wait);
    return failure_raise_and_release(cause);
}

/* So the caller knows when borrowed memory is its own again, though the release could not wait. The reaper
 * does that work, which may in turn wait for a function of the caller's. */
static void await_deferred_releases(const queue_state *queue)
{
    backoff wait = {0};
    while (queue->deferred_releases > 0 && !callers_code_is_running() && !reaper_is_this_thread() &&
           process_is_usable())
        backoff_pause(&wait);
}

mqy_result mqy_queue_finish(mqy_queue *queue)
{
    REQUIRE_QUEUE(queue);
    command *marker;
    mqy_result result = submit_collector(queue, ROLE_FINISH, &marker);
    if (result != MQY_OK)
        return finish_without_marker(state_of(queue), result);
    result = check_may_wait(__func__, marker);
    if (result == MQY_OK) {
        result = command_wait(marker);
        await_deferred_releases(state_of(queue));
    } else {
        marker->role = ROLE_SUPPORT; /* so the next finish gets the failures */
    }
    command_release(marker);
    return result;
}

mqy_result mqy_queue_record(mqy_queue *queue, mqy_event **event)
{
    REQUIRE(event);
    *event = NULL;
    REQUIRE_QUEUE(queue);
    command *marker;
    TRY(submit_collector(queue, ROLE_RECORD, &marker));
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
    state_of(queue)->stream.has_waited_for_event = true;
    TRY(queue_submit_marker(queue, ROLE_WORK, command_of(event), &marker));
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
    TRY(check_may_wait(__func__, command_of(event)));
    return command_wait(command_of(event));
}

mqy_result mqy_event_timestamp(mqy_event *event, uint64_t *nanoseconds)
{
    TRY(process_check());
    REQUIRE(event);
    REQUIRE(nanoseconds);
    command *marker = command_of(event);
    queue_state *queue = queue_of(marker);
    if (!queue->stream.is_profiling)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_event_timestamp: the event is not of a profiling queue");
    if (!command_poll(marker))
        return MQY_NOT_READY;
    if (!marker->done.armed)
        return failure_raise(marker->failure);

    /* It is kept, since a driver that only gives differences may round them otherwise next time. */
    timestamp *stamp = command_arguments(marker);
    latch_lock(&queue->lock);
    mqy_result result = stamp->is_known ? MQY_OK
                                        : PORT_CALL(event_time, queue->identity.port, marker->done.event,
                                                    &stamp->nanoseconds);
    stamp->is_known = result == MQY_OK;
    *nanoseconds = stamp->nanoseconds;
    latch_unlock(&queue->lock);
    return result;
}

void mqy_event_retain(mqy_event *event)
{
    if (!event)
        return;
    queue_state *queue = queue_of(command_retain(command_of(event)));
    object_retain(queue->identity.owner);
    if (queue->belongs_to_event)
        mqy_queue_retain(&queue->identity);
}

void mqy_event_release(mqy_event *event)
{
    if (!event)
        return;
    if (!process_is_usable()) {
        process_abandon(event);
        return;
    }
    queue_state *queue = queue_of(command_of(event));
    object *owner = queue->identity.owner;
    if (queue->belongs_to_event && !object_release_unless_last(&queue->identity.object)) {
        event_leave_native(event);
        mqy_queue_release(&queue->identity);
    }
    command_release(command_of(event));
    object_release(owner);
}
