/* How far a queue has come, and what may hold it up. */
#include "queue/state.h"

command *queue_newest(mqy_queue *queue)
{
    queue_state *self = state_of(queue);
    latch_lock(&self->lock);
    command *newest = self->order.newest ? command_retain(self->order.newest) : NULL;
    latch_unlock(&self->lock);
    return newest;
}

bool queue_drain(mqy_queue *queue, bool wait)
{
    command *newest = queue_newest(queue);
    if (newest && wait)
        command_await(newest);
    bool drained = !newest || command_poll(newest);
    command_release(newest);
    return drained;
}

uint64_t queue_completed_count(mqy_queue *queue)
{
    queue_state *self = state_of(queue);
    queue_drain(queue, false);
    latch_lock(&self->lock);
    uint64_t count = self->order.oldest ? self->order.oldest->sequence : self->order.next_sequence;
    latch_unlock(&self->lock);
    return count;
}

static bool has_unfinished_below(queue_state *self, const uint64_t *end)
{
    latch_lock(&self->lock);
    bool has = self->order.oldest && self->order.oldest->sequence < *end;
    latch_unlock(&self->lock);
    return has;
}

bool queue_waits_for_others(mqy_queue *queue)
{
    queue_state *self = state_of(queue);
    if (!has_unfinished_below(self, &self->order.waiting_below))
        return false;
    queue_drain(queue, false);
    return has_unfinished_below(self, &self->order.waiting_below);
}

static bool has_unknown_work(queue_state *self)
{
    latch_lock(&self->lock);
    bool unknown =
        self->order.first_held ||
        (self->stream.is_lent && PORT_CALL(stream_query, self->identity.port, self->stream.native) != MQY_OK);
    latch_unlock(&self->lock);
    return unknown;
}

bool queue_may_stall(mqy_queue *queue)
{
    return has_unknown_work(state_of(queue)) || queue_waits_for_others(queue);
}

bool queue_sources_may_be_late(mqy_queue *queue)
{
    const queue_stream_state *stream = &state_of(queue)->stream;
    if (stream->sources_are_ready)
        return false;
    return stream->is_lent || (stream->has_waited_for_event && queue_waits_for_others(queue));
}

void queue_note_overdue(command *awaited)
{
    queue_state *self = queue_of(awaited);
    latch_lock(&self->lock);
    self->order.overdue_below = max_u64(self->order.overdue_below, awaited->sequence + 1);
    latch_unlock(&self->lock);
}

bool queue_is_overdue(mqy_queue *queue)
{
    return has_unfinished_below(state_of(queue), &state_of(queue)->order.overdue_below);
}

void queue_begin_deferred_release(mqy_queue *obstacle)
{
    state_of(obstacle)->deferred_releases++;
}

void queue_end_deferred_release(mqy_queue *obstacle)
{
    state_of(obstacle)->deferred_releases--;
    object_release(&state_of(obstacle)->storage);
}
