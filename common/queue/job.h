/* What the files that run jobs share. */
#ifndef MEMQUAY_QUEUE_JOB_H
#define MEMQUAY_QUEUE_JOB_H

#include "queue/state.h"

typedef enum job_kind {
    JOB_FETCH,      /* it has a parent */
    JOB_WRITE_BACK, /* it has none */
    JOB_KIND_COUNT
} job_kind;

typedef struct job_entry {
    struct job_entry *previous, *next;
    command *newest; /* NULL unless it is listed */
} job_entry;

/* While a command is held, one party has the job: a thread that advances it, the list of what that command
 * waits for, or a line of job_threads. The fields from readiness on are that party's. */
typedef struct job {
    queue_state queue;
    queue_state *parent; /* or NULL; it holds the storage */
    bool holds_context;
    function_quota *quota; /* NULL unless it runs a function of the caller's */
    bool has_reserved_thread;
    job_entry in_background, in_parent;
    command *last_submitted; /* NULL once that is complete. The queue's lock guards it */

    command_waiter readiness;
    command *previous;  /* what last_submitted was when the first held command's time came; a reference */
    size_t ready_count; /* see job_awaited */
    bool waits_on_host; /* no stream could do the waiting */
    struct job *next_in_line;
} job;

/* Made when it is first needed. The lock is held while work is put on it. */
typedef struct job_stream {
    latch lock;
    void *native;
    bool exists, may_stall;
    command *last; /* or NULL */
    command *gate; /* whatever may stall the stream is this, or before it on its queue; or NULL */
    bool has_other_gates;
    atomic_uint unfinished; /* of its commands */
    trace_track track;
} job_stream;

enum {
    MOST_WAITING_STREAMS = 8
};

typedef struct job_streams {
    job_stream ready[JOB_KIND_COUNT];         /* nothing on these can stall */
    job_stream blocking[JOB_KIND_COUNT];      /* for RUN_WHEN_CALM and RUN_WHEN_IDLE */
    job_stream waiting[MOST_WAITING_STREAMS]; /* where the device waits for other queues */
} job_streams;

enum {
    LINE_OF_CALLERS_CODE = JOB_KIND_COUNT, /* the others are by kind */
    LINE_COUNT
};

typedef struct job_threads {
    latch lock;
    condition has_work, fell_idle;
    job_line lines[LINE_COUNT];
    unsigned running[LINE_COUNT];
    unsigned count, busy;
    unsigned reserved;      /* for functions that are about to be submitted */
    function_quota orphans; /* for jobs without a parent on this device */
    unsigned next_line;
    bool must_end, is_retrying;
    reaper_job retry;
} job_threads;

struct background {
    object object; /* the context's, each job's and each thread's */
    queue_site site;
    latch preparation_lock;
    atomic_bool is_prepared;
    engine_policy engines;
    atomic_uint jobs_made;
    job_list jobs;
    spare_commands spares;
    job_streams streams;
    job_threads threads;
};

static inline job *job_of(const command *member)
{
    return (job *)member->queue;
}

static inline job_kind kind_of(const job *self)
{
    return self->parent ? JOB_FETCH : JOB_WRITE_BACK;
}

/* What the first held command must follow, by index up to its count of dependencies: each of those that is
 * another queue's, and then the job's previous command. NULL where that is complete, or there is none. */
static inline command *job_awaited(const command *held, size_t index)
{
    bool is_dependency = index < held->dependencies.count;
    command *earlier = is_dependency ? held->dependencies.links[index].command : job_of(held)->previous;
    bool is_implied = is_dependency && earlier->queue == held->queue;
    return earlier && !is_implied && !command_is_complete(earlier) ? earlier : NULL;
}

/* ---- job.c ---- */

void job_submit(command *submitted);
/* For a thread of job_threads: runs the first held command, which is ready, and goes on with the job. */
void job_run(command *held, trace_track *track);
/* With its queue's lock held, just before the command's state changes. */
void job_note_completion(command *self);

/* ---- job_list.c ---- */

/* Lists the entry with that command, or with NULL takes it off the list. */
void job_list_set(job_list *list, job_entry *entry, command *newest);
/* The newest command of a job that is unfinished after polling, with a reference; or NULL. That job goes to
 * the back of the list. */
command *job_list_find_unfinished(job_list *list);
/* Orders the command behind all of them. */
mqy_result job_list_order(job_list *list, command *later);
/* Waits for as many as are listed now, unless that is refused. It takes no memory. */
void job_list_wait(job_list *list, const char *what);

/* ---- job_streams.c ---- */

void job_streams_init(job_streams *self);
/* Makes the one stream that stands in for any other that cannot be made. */
mqy_result job_streams_prepare(background *owner);
void job_streams_destroy(background *owner);
/* These launch a command whose awaited ones are submitted and have their fences, or return false.
 * The first is for RUN_ON_STREAM, and fails if no stream is free to wait for them. */
bool job_streams_launch(command *held);
/* The second is for work that blocks, which has none left. Without may_wait, it fails if the stream is busy.
 */
bool job_streams_launch_blocking(command *held, bool may_wait);

/* ---- job_threads.c ---- */

mqy_result job_threads_prepare(background *owner);
/* Has a thread call job_run for the job's first held command. */
void job_threads_add(command *held);
/* For a job that is released with a thread reserved. */
void job_threads_cancel_reservation(job *unused);
/* Comes before the command is seen to have ended, so that the next function finds its thread free. */
void job_threads_note_return(const command *running);
/* The function that the command runs begins or ends a wait for a held command. */
void job_threads_note_wait(const command *running, bool waits);
void job_threads_await_idle(job_threads *self);
void job_threads_end(job_threads *self);

#endif
