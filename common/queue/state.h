/* The parts of a queue that only this folder sees. */
#ifndef MEMQUAY_QUEUE_STATE_H
#define MEMQUAY_QUEUE_STATE_H

#include "base/latch.h"
#include "queue/background.h"

#include <pthread.h>

/* The commands that are not complete, in one list. */
typedef struct command_order {
    command *oldest, *first_held, *newest;
    command *first_without_fence; /* from it on, all are brief and will share one fence */
    command *next_to_poll;        /* or NULL */
    /* A second list, of the held ones that came behind another queue's held command. */
    command *first_crossing, *last_crossing;
    uint64_t next_sequence;
    uint64_t waiting_below; /* no command from this one on has had to wait for another queue */
    uint64_t long_below;    /* from this one on, all are brief as well */
    uint64_t reached_below; /* the stream has passed the commands before this one, without failure */
    uint64_t overdue_below; /* waiting for a command before this one has proved too long */
} command_order;

typedef struct queue_failures {
    failure *since_finish, *since_record, *since_callback;
    failure *of_stream; /* the latest that a fence has shown */
    uint64_t stream_sequence;
} queue_failures;

/* Only the lock's holder uses it while nothing is held, and only the queue's thread while something is. */
typedef struct queue_stream_state {
    void *native; /* it changes only after the last release: see lent_stream.h. A job's is its latest */
    bool is_borrowed, is_profiling, sources_are_ready;
    atomic_bool is_lent, has_waited_for_event;
    pthread_t capturing_thread;      /* that made the latest command that awaits a capture */
    command *user;                   /* the held command that is being put on a borrowed stream, or NULL */
    struct stream_change *departure; /* from a borrowed stream; or NULL */
    atomic_uint copy_count;          /* of the commands that have taken a copy engine */
    mqy_engine small_write_engine;
} queue_stream_state;

typedef struct queue_thread {
    condition has_work;
    bool exists, is_busy, must_close, must_end;
} queue_thread;

/* The calls that its stream has yet to reach. */
typedef struct stream_calls {
    latch lock;
    struct stream_call *first, *last;
    bool has_thread;
} stream_calls;

/* Released commands, which keep their native events. */
typedef struct spare_commands {
    latch lock;
    command *first;
    size_t count, most;
} spare_commands;

/* The poller looks after a queue while somebody is to be told of one of its commands. */
typedef struct queue_watch {
    command_waiter waiter;
    size_t waiter_count; /* of those that wait for a completion */
    bool is_on;
} queue_watch;

/* Jobs with unfinished commands. */
typedef struct job_list {
    latch lock; /* guards its entries too */
    struct job_entry *first, *last;
} job_list;

typedef struct job_line {
    struct job *first, *last;
    unsigned length;
} job_line;

/* Bounds how many functions of the caller's one queue's jobs run at once. The lock of job_threads guards it.
 */
typedef struct function_quota {
    job_line excess;
    unsigned admitted; /* running, or in line for a thread */
    unsigned blocked;  /* those of them that wait for a held command */
} function_quota;

/* How far a search has gone through a queue's crossings. */
typedef struct search_position {
    const command *last; /* it may be used only while it is held */
    uint64_t below;
} search_position;

/* No command below end was behind an obstacle. */
typedef struct search_memo {
    uint64_t epoch, end;
    search_position position;
} search_memo;

/* For obstacles.c, whose lock guards it. */
typedef struct search_marks {
    command *awaited_by_function; /* by the caller's running function, or NULL */
    uint64_t search;              /* the latest that has reached it, which the next five are of */
    uint64_t end;
    search_position position;
    bool is_pending, is_examined;
    struct queue_state *next_pending, *next_reached;
    search_memo memos[2];
    bool is_presumed_uncaptured; /* by a memo, of any queue */
    struct queue_state *next_presumed;
} search_marks;

typedef struct trace_track {
    const char *kind;
    uint64_t number, busy_until_ns;
} trace_track;

typedef struct queue_state {
    mqy_queue identity;
    object storage; /* this struct's own life: the open queue, its thread and each command count */
    background *background;
    bool is_job;
    bool belongs_to_event; /* it has one command, an event, and that event's references are its own */

    latch lock; /* guards the next five parts, and its commands' waiters */
    command_order order;
    queue_failures failures;
    queue_stream_state stream;
    queue_thread thread;
    queue_watch watch;
    condition progressed; /* a held command has been submitted, or the thread has run out of them */

    stream_calls calls;
    spare_commands own_spares, *spares; /* jobs share their device's */
    job_list jobs;                      /* whose parent it is */
    function_quota functions;
    command_waiter closing;

    atomic_uint_least64_t held_by_caller_from_ns; /* 0 unless it is in the caller's code */
    atomic_uint deferred_releases;
    search_marks marks;
    trace_track track;
} queue_state;

enum {
    MOST_SPARES = 1024
};

static inline queue_state *state_of(const mqy_queue *queue)
{
    return (queue_state *)queue;
}

static inline queue_state *queue_of(const command *member)
{
    return state_of(member->queue);
}

/* After the last release it needs the lock, since the stream may change. */
static inline bool queue_stream_is_captured(const queue_state *queue)
{
    return queue_check_stream(&queue->identity) == MQY_ERROR_UNSUPPORTED;
}

/* ---- Its life ---- */

/* For a zeroed struct, which gets one reference to its storage. */
void queue_init(queue_state *queue, const queue_site *site, void (*last_release)(object *));
/* The destroy function of its storage. */
void queue_free_storage(object *storage);
/* For the queue's thread, once the callers have let go and nothing is held. */
void queue_drain_and_close(queue_state *queue);
/* Lets go of the context and the storage, as soon as its commands and its jobs are done. */
void queue_let_go_when_done(queue_state *queue);
/* Frees them, and keeps no more. */
void spare_commands_close(spare_commands *spares, mqy_port *port, object *storage);

/* ---- With its lock held ---- */

mqy_result queue_start_thread(queue_state *queue);
mqy_result queue_wake_thread(queue_state *queue);
void queue_arm_shared_fence(queue_state *queue);
/* Makes it the newest command, and returns whether it is the first that is held. */
bool queue_append_held(queue_state *queue, command *self);
/* For the first held command, once it is launched. Returns whether another is held. */
bool command_mark_submitted(command *self);
/* For a submitted command. NULL if there is none. */
command *command_incomplete_dependency(command *self);
void queue_forget_failures(queue_state *queue);

/* ---- Launching ---- */

static inline bool command_only_uses_stream(const command *self)
{
    return self->mode == RUN_ON_STREAM || self->mode == RUN_UNLOCKED;
}

/* Whether the device can do the waiting, once the dependency is on its stream. */
bool command_waits_on_device(const command *self, const command *earlier);
/* Makes the command's stream wait for one that is submitted, and has its fence. */
void command_order_stream(const command *self, const command *earlier);
/* Orders the stream behind its dependencies, and runs it unless they have failed. */
void command_launch(command *self);
/* Makes the failure its own, with the reference. */
void command_set_failure(command *self, failure *cause);

#endif
