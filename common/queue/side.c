/* Side queues: a chain of them hangs from a queue, so that one blocked fetch holds up no other. */
#include "queue/queue.h"

enum {
    MOST_SIDES = 16, /* the last takes whatever comes */
    MOST_SIDES_FOR_OVERLAP = 4
};

static bool waits_for_others(mqy_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool waits = queue->oldest && queue->oldest->sequence < queue->waiting_below;
    pthread_mutex_unlock(&queue->lock);
    return waits;
}

bool queue_waits_for_others(mqy_queue *queue)
{
    if (!waits_for_others(queue))
        return false;
    queue_drain(queue, false);
    return waits_for_others(queue);
}

bool queue_sources_may_be_late(mqy_queue *queue)
{
    if (queue->sources_are_ready)
        return false;
    return queue->stream_is_lent || (queue->has_waited_for_event && queue_waits_for_others(queue));
}

static mqy_result next_side(mqy_queue *queue, mqy_queue **side)
{
    if (!queue->side) {
        mqy_queue *none = NULL;
        TRY(queue_create_beside(queue, side));
        (*side)->is_side = true;
        if (!atomic_compare_exchange_strong(&queue->side, &none, *side))
            mqy_queue_release(*side);
    }
    *side = queue->side;
    return MQY_OK;
}

/* Work that needs the host holds its queue. On another, the next file read starts while this one ends. */
static bool has_held_work(mqy_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool has_any = queue->first_held != NULL;
    pthread_mutex_unlock(&queue->lock);
    return has_any;
}

static bool is_taken(mqy_queue *side, int number)
{
    return (number < MOST_SIDES_FOR_OVERLAP && has_held_work(side)) || queue_waits_for_others(side);
}

mqy_result queue_side(mqy_queue *queue, mqy_queue **side)
{
    TRY(next_side(queue, side));
    for (int count = 1; count < MOST_SIDES && is_taken(*side, count); count++)
        TRY(next_side(*side, side));
    return MQY_OK;
}

static bool has_unknown_work(mqy_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool unknown = queue->first_held ||
                   (queue->stream_is_lent && PORT_CALL(stream_query, queue->port, queue->stream) != MQY_OK);
    pthread_mutex_unlock(&queue->lock);
    return unknown;
}

bool queue_may_stall(mqy_queue *queue)
{
    return has_unknown_work(queue) || queue_waits_for_others(queue);
}

mqy_result queue_for_fetch(mqy_queue *queue, mqy_queue **chosen)
{
    *chosen = queue;
    return !queue->is_side && queue_may_stall(queue) ? queue_side(queue, chosen) : MQY_OK;
}
