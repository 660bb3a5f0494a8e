#include "queue/command_trace.h"

#include "queue/job.h"

#include <stdio.h>

_Thread_local command_trace *launching_trace;
/* Jobs share tracks. */
static latch tracks_lock = {.rank = RANK_TRACE_TRACKS};

command_trace *command_trace_create(void)
{
    command_trace *self = calloc(1, sizeof *self);
    if (self) {
        self->category = "command";
        self->name = trace_call ? trace_call : "Memquay's own";
        self->created_ns = process_now_ns();
    }
    return self;
}

static void write_engine(const engine_note *note, const trace_event *during, uint64_t bytes)
{
    char name[128];
    snprintf(name, sizeof name, "%s %s engine %u", note->device,
             note->engine.kind == MQY_ENGINE_COPY ? "copy" : "compute", note->engine.index);
    trace_arguments arguments = {0};
    trace_add_text(&arguments, "command", during->name);
    trace_add_text(&arguments, "work", note->work);
    trace_add_text(&arguments, "reason", note->reason);
    if (bytes > 0)
        trace_add_number(&arguments, "bytes", bytes);
    trace_span(&(trace_event){"engine", name, during->track, during->start_ns, during->end_ns, &arguments});
}

void command_trace_add_engine(engine_note note)
{
    command_trace *self = launching_trace;
    uint64_t now_ns = process_now_ns();
    if (!self)
        write_engine(&note, &(trace_event){NULL, trace_call, trace_thread_track(), now_ns, now_ns, NULL}, 0);
    else if (self->engine_count < COUNT_OF(self->engines))
        self->engines[self->engine_count++] = note;
}

/* A job's marker has run on no stream, and is shown on the first that it could have. */
static trace_track *queue_track(queue_state *queue)
{
    return queue->is_job ? &queue->background->streams.ready[JOB_WRITE_BACK].track : &queue->track;
}

static trace_track *track_of(const command *self)
{
    static unsigned tracks_made;
    assert_held(&tracks_lock);
    trace_track *track = self->trace->track ? self->trace->track : queue_track(queue_of(self));
    if (track->number == 0) {
        char name[128];
        snprintf(name, sizeof name, "%s %s %u", self->queue->selector, track->kind, ++tracks_made);
        track->number = trace_new_track(name);
    }
    return track;
}

/* On a stream, it has begun only once all that it follows has ended. */
static uint64_t start_of(const command *self, const trace_track *track)
{
    uint64_t start_ns = max_u64(self->trace->launched_ns, track->busy_until_ns);
    for (size_t i = 0; i < self->dependencies.count; i++) {
        const command_trace *earlier = self->dependencies.links[i].command->trace;
        start_ns = max_u64(start_ns, earlier ? earlier->completed_ns : 0);
    }
    return start_ns;
}

void command_trace_complete(const command *self)
{
    command_trace *trace = self->trace;
    trace->completed_ns = process_now_ns();
    if (queue_of(self)->belongs_to_event || (!self->run && !self->prepare && self->role != ROLE_WORK))
        return;
    latch_lock(&tracks_lock);
    trace_track *track = track_of(self);
    trace->completed_ns = max_u64(trace->completed_ns, track->busy_until_ns);
    trace_event event = {trace->category,       trace->name,         track->number,
                         start_of(self, track), trace->completed_ns, &trace->arguments};
    track->busy_until_ns = event.end_ns;
    latch_unlock(&tracks_lock);
    if (trace->bytes > 0)
        trace_add_number(&trace->arguments, "bytes", trace->bytes);
    trace_add_number(&trace->arguments, "waited_us", (event.start_ns - trace->created_ns) / 1000);
    trace_add_text(&trace->arguments, "route", trace->route);
    trace_add_text(&trace->arguments, "failure", self->failure ? self->failure->message : NULL);
    trace_slice(&event);
    for (size_t i = 0; i < trace->engine_count; i++)
        write_engine(&trace->engines[i], &event, trace->bytes);
}
