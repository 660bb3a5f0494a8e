#include "queue/command_trace.h"

#include "queue/queue.h"

#include <stdio.h>

_Thread_local command_trace *launching_trace;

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

/* A held command may stay so for any time. Its launch starts the watch again. */
static bool is_idle_after_polling(void *owner)
{
    mqy_queue *queue = owner;
    queue_drain(queue, false);
    pthread_mutex_lock(&queue->lock);
    bool is_idle = queue->oldest == queue->first_held;
    pthread_mutex_unlock(&queue->lock);
    return is_idle;
}

void command_trace_watch(mqy_queue *queue)
{
    latch_lock(&queue->traced.watch.lock);
    if (!queue->traced.watch.owner) {
        queue->traced.watch.visit = is_idle_after_polling;
        queue->traced.watch.owner = queue;
    }
    latch_unlock(&queue->traced.watch.lock);
    watch_start(&queue->traced.watch);
}

static uint64_t track_of(mqy_queue *queue)
{
    static atomic_uint queues;
    if (queue->traced.track == 0) {
        char name[128];
        const char *kind = queue->is_internal ? "Memquay's own queue"
                           : queue->is_side   ? "side queue"
                                              : "queue";
        snprintf(name, sizeof name, "%s %s %u", queue->selector, kind, ++queues);
        queue->traced.track = trace_new_track(name);
    }
    return queue->traced.track;
}

/* On a stream, it has begun only once all that it follows has ended. */
static uint64_t start_of(const command *self)
{
    uint64_t start_ns = max_u64(self->trace->launched_ns, self->queue->traced.busy_until_ns);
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
    if (self->queue->belongs_to_event || (!self->run && !self->prepare && self->role != ROLE_WORK))
        return;
    trace_event event = {trace->category, trace->name,         track_of(self->queue),
                         start_of(self),  trace->completed_ns, &trace->arguments};
    self->queue->traced.busy_until_ns = event.end_ns;
    if (trace->bytes > 0)
        trace_add_number(&trace->arguments, "bytes", trace->bytes);
    trace_add_number(&trace->arguments, "waited_us", (event.start_ns - trace->created_ns) / 1000);
    trace_add_text(&trace->arguments, "route", trace->route);
    trace_add_text(&trace->arguments, "failure", self->failure ? self->failure->message : NULL);
    trace_slice(&event);
    for (size_t i = 0; i < trace->engine_count; i++)
        write_engine(&trace->engines[i], &event, trace->bytes);
}
