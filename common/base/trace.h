/* The trace layer's file: Chrome's JSON array of events. It is valid after each, so a crash spoils nothing.
 */
#ifndef MEMQUAY_BASE_TRACE_H
#define MEMQUAY_BASE_TRACE_H

#include "base/support.h"

/* Set at start-up, before any object exists. */
extern bool trace_is_on;
/* The public call that this thread is in, or NULL. */
extern _Thread_local const char *trace_call;

/* An event's arguments, as JSON. Start it zeroed. Long texts are cut short, and what does not fit is left
 * out. */
typedef struct trace_arguments {
    size_t length;
    char json[2040];
} trace_arguments;

typedef struct trace_event {
    const char *category, *name; /* our own words, which need no escaping */
    uint64_t track;
    uint64_t start_ns, end_ns;
    const trace_arguments *arguments;
} trace_event;

/* %p in the path stands for the process's number, and a leading ~ for the home folder. */
mqy_result trace_open(const char *path);

/* A NULL text is left out. */
void trace_add_text(trace_arguments *self, const char *key, const char *text);
void trace_add_number(trace_arguments *self, const char *key, uint64_t number);

uint64_t trace_new_track(const char *name);
uint64_t trace_thread_track(void);

/* Slices of one track must nest, or follow each other. */
void trace_slice(const trace_event *event);
/* These may overlap. They get a track for each name. */
void trace_span(const trace_event *event);
void trace_instant(const trace_event *event);

#endif
