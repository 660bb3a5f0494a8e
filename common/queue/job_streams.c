/* The streams that jobs borrow. A command goes on one only if all that may stall it there would have stalled
 * it anyway. */
#include "queue/command_trace.h"
#include "queue/job.h"

enum {
    /* A driver blocks the caller once a stalled stream has about a thousand operations. A command has a few.
     */
    MOST_ON_WAITING_STREAM = 200
};

static void init_each(job_stream *streams, size_t count, bool may_stall)
{
    for (size_t i = 0; i < count; i++)
        streams[i] = (job_stream){
            {.rank = RANK_JOB_STREAM}, .may_stall = may_stall, .track.kind = "background stream"};
}

void job_streams_init(job_streams *self)
{
    init_each(self->ready, COUNT_OF(self->ready), false);
    init_each(self->blocking, COUNT_OF(self->blocking), false);
    init_each(self->waiting, COUNT_OF(self->waiting), true);
}

static mqy_result open_stream(const background *owner, job_stream *stream)
{
    assert_held(&stream->lock);
    mqy_stream_desc desc = {sizeof desc, owner->engines.compute_index, 0};
    if (!stream->exists)
        TRY(PORT_CALL(stream_create, owner->site.port, &desc, &stream->native));
    stream->exists = true;
    return MQY_OK;
}

static job_stream *reserve_of(background *owner)
{
    return &owner->streams.ready[JOB_WRITE_BACK];
}

mqy_result job_streams_prepare(background *owner)
{
    job_stream *reserve = reserve_of(owner);
    latch_lock(&reserve->lock);
    mqy_result result = open_stream(owner, reserve);
    latch_unlock(&reserve->lock);
    return result;
}

static void destroy_each(mqy_port *port, const job_stream *streams, size_t count)
{
    for (const job_stream *stream = streams; stream < streams + count; stream++) {
        command_release(stream->last);
        command_release(stream->gate);
        if (stream->exists)
            (void)PORT_CALL(stream_destroy, port, stream->native);
    }
}

void job_streams_destroy(background *owner)
{
    const job_streams *self = &owner->streams;
    destroy_each(owner->site.port, self->ready, COUNT_OF(self->ready));
    destroy_each(owner->site.port, self->blocking, COUNT_OF(self->blocking));
    destroy_each(owner->site.port, self->waiting, COUNT_OF(self->waiting));
}

/* Given a stream that is locked, returns it or the reserve, locked. */
static job_stream *open_or_fall_back(background *owner, job_stream *stream)
{
    if (open_stream(owner, stream) == MQY_OK)
        return stream;
    latch_unlock(&stream->lock);
    latch_lock(&reserve_of(owner)->lock);
    return reserve_of(owner);
}

static bool is_idle(const job_stream *stream)
{
    return !stream->last || command_poll(stream->last);
}

static void launch_and_unlock(job_stream *stream, command *held)
{
    command *previous = job_of(held)->previous;
    queue_of(held)->stream.native = stream->native;
    if (previous && previous->stream != stream && !command_is_complete(previous)) {
        held->awaited_previous = command_retain(previous);
        command_order_stream(held, previous);
    }
    if (held->trace)
        held->trace->track = &stream->track;
    command_launch(held);
    command_fail(held, fence_arm(held->queue->port, &held->done, stream->native));
    held->stream = stream;
    stream->unfinished++;
    held->ahead = stream->last;
    stream->last = command_retain(held);
    latch_unlock(&stream->lock);
}

/* ---- Streams that wait ---- */

/* One of those that the command awaits, if that may take any time; else NULL. */
static command *stalling(const command *held, size_t index)
{
    command *earlier = job_awaited(held, index);
    return earlier && (!earlier->stream || earlier->stream->may_stall) ? earlier : NULL;
}

static bool may_stall(const command *held)
{
    for (size_t i = 0; i <= held->dependencies.count; i++) {
        if (stalling(held, i))
            return true;
    }
    return false;
}

static bool is_no_earlier(const command *one, const command *other)
{
    return other && one->queue == other->queue && one->sequence >= other->sequence;
}

/* So many fetches that follow one queue's commands need only one stream. */
static bool is_behind_already(const command *held, const job_stream *stream)
{
    for (size_t i = 0; i <= held->dependencies.count; i++) {
        const command *earlier = stalling(held, i);
        if (earlier && (is_no_earlier(earlier, stream->last) ||
                        (!stream->has_other_gates && is_no_earlier(earlier, stream->gate))))
            return true;
    }
    return false;
}

static void add_gates(job_stream *stream, const command *held)
{
    if (!stream->last || command_is_complete(stream->last))
        stream->has_other_gates = false;
    for (size_t i = 0; i <= held->dependencies.count; i++) {
        command *earlier = stalling(held, i);
        if (!earlier || earlier->stream == stream)
            continue;
        if (!stream->gate || command_is_complete(stream->gate) || is_no_earlier(earlier, stream->gate)) {
            command_release(stream->gate);
            stream->gate = command_retain(earlier);
        } else if (earlier->queue != stream->gate->queue) {
            stream->has_other_gates = true;
        }
    }
}

/* Locked, or NULL. The first round asks the driver nothing. A lock's holder may be blocked in the driver. */
static job_stream *find_waiting_stream(background *owner, const command *held)
{
    for (size_t i = 0; i < (size_t)2 * MOST_WAITING_STREAMS; i++) {
        job_stream *stream = &owner->streams.waiting[i % MOST_WAITING_STREAMS];
        if (!latch_try(&stream->lock))
            continue;
        bool wants_idle = i >= MOST_WAITING_STREAMS;
        bool suits = wants_idle ? is_idle(stream) && open_stream(owner, stream) == MQY_OK
                                : is_behind_already(held, stream);
        if (suits && (wants_idle || stream->unfinished < MOST_ON_WAITING_STREAM))
            return stream;
        latch_unlock(&stream->lock);
        if (suits)
            break; /* one stalled queue must not fill all of the streams */
    }
    return NULL;
}

/* ---- Launching ---- */

bool job_streams_launch(command *held)
{
    background *owner = queue_of(held)->background;
    job_stream *stream = &owner->streams.ready[kind_of(job_of(held))];
    if (may_stall(held)) {
        stream = find_waiting_stream(owner, held);
        if (!stream)
            return false;
        add_gates(stream, held);
    } else {
        latch_lock(&stream->lock);
        stream = open_or_fall_back(owner, stream);
    }
    launch_and_unlock(stream, held);
    return true;
}

bool job_streams_launch_blocking(command *held, bool may_wait)
{
    background *owner = queue_of(held)->background;
    job_stream *stream = &owner->streams.blocking[kind_of(job_of(held))];
    if (may_wait)
        latch_lock(&stream->lock);
    else if (!latch_try(&stream->lock))
        return false;
    stream = open_or_fall_back(owner, stream);
    if (may_wait && stream->last)
        command_await(stream->last);
    if (!is_idle(stream)) {
        latch_unlock(&stream->lock);
        return false;
    }
    launch_and_unlock(stream, held);
    return true;
}
