/* What the trace layer keeps of a command until it has completed. Without the layer, a command has none. */
#ifndef MEMQUAY_QUEUE_COMMAND_TRACE_H
#define MEMQUAY_QUEUE_COMMAND_TRACE_H

#include "base/trace.h"
#include "queue/command.h"

typedef struct engine_note {
    const char *device;
    mqy_engine engine;
    const char *work, *reason;
} engine_note;

/* Its creator fills it in, and then the thread that launches it. */
struct command_trace {
    const char *category, *name;
    uint64_t created_ns, launched_ns, completed_ns;
    uint64_t bytes;
    const char *route;
    struct trace_track *track; /* NULL: its queue's */
    engine_note engines[2];    /* a staged move between devices has two */
    size_t engine_count;
    trace_arguments arguments;
};

/* That of the command that this thread is launching, or NULL. */
extern _Thread_local command_trace *launching_trace;

/* NULL without memory. */
command_trace *command_trace_create(void);
/* For the command that this thread is launching. Without one, it is an event by itself. */
void command_trace_add_engine(engine_note note);
/* With its queue's lock held, and its result final. */
void command_trace_complete(const command *self);

#endif
