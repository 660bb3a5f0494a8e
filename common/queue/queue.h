/* Queues.
 *
 * Lock order, for the whole library: buffers (see plan_lock), then eviction's or the catalog's, then that of
 * the callers' waits, then one queue, one pool, one tier or one stager, then a free list. Eviction only tries
 * its victims' locks. A staging stream's lock and the workers' lock are taken with no other. */
#ifndef MEMQUAY_QUEUE_QUEUE_H
#define MEMQUAY_QUEUE_QUEUE_H

#include "base/watch.h"
#include "queue/command.h"
#include "queue/engine.h"
#include "queue/stream_calls.h"

#include <memquay/native.h>
#include <memquay/queue.h>

#include <pthread.h>

struct mqy_queue {
    object object;        /* the callers' references. Without them, it closes once its work is done */
    object storage;       /* this struct's own life: the open queue, its thread and each command count */
    object *owner;        /* the context, held until the queue has closed */
    mqy_port *port;       /* NULL for the queue that only holds an event of the host's */
    void *stream;         /* it changes only after the last release: see lent_stream.h */
    const char *selector; /* its device's */
    unsigned device;      /* its position in the context */
    uint32_t reach;       /* a bit for that device, and for each of its peers */
    engine_policy engines;
    atomic_uint copy_turn; /* how many of its commands have taken a copy engine */
    bool stream_is_borrowed, is_profiling, sources_are_ready;
    atomic_bool stream_is_lent;
    atomic_bool has_waited_for_event;
    atomic_uint deferred_releases; /* that would have waited for a function or a capture of this queue */
    atomic_uint_least64_t held_by_caller_from_ns; /* 0 unless it is in the caller's code */
    command *awaited_by_function; /* by the caller's running function, or NULL; see callers_code.c */
    bool is_side;
    bool is_internal;                    /* the context holds it, and so it does not hold the context */
    atomic_uint_least64_t overdue_below; /* waiting for a command before this one has proved too long */
    bool belongs_to_event;     /* it has one command, an event, and that event's references are its own */
    _Atomic(mqy_queue *) side; /* the next of the queues that run fetches beside it; made when needed */

    /* The lock guards the fields below it. Only its holder uses the stream while nothing is held, and
     * only the queue's thread while something is. */
    pthread_mutex_t lock;
    pthread_cond_t thread_has_work;
    pthread_cond_t thread_progressed;
    command *oldest, *first_held, *newest; /* one list of all that are not complete */
    command *first_without_fence;          /* from it on, all are brief and will share one fence */
    command *next_to_poll;                 /* in that list, or NULL */
    uint64_t next_sequence;
    uint64_t waiting_below; /* no command from this one on has had to wait for another queue */
    uint64_t long_below;    /* from this one on, all are brief as well */
    uint64_t reached_below; /* the stream has passed the commands before this one, without failure */
    failure *since_finish, *since_record, *since_callback;
    failure *stream_failure; /* the latest that a fence has shown */
    uint64_t stream_failure_sequence;
    mqy_engine small_write_engine; /* zero until it is known to be always the same */
    bool has_thread, thread_is_busy;
    bool thread_must_close, closed;
    pthread_t capturing_thread;      /* that made the latest command that awaits a capture */
    command *stream_user;            /* the held command that is being put on a borrowed stream, or NULL */
    struct stream_change *departure; /* from a borrowed stream; or NULL */

    stream_calls calls; /* its lock may be taken under the queue's */

    latch spares_lock;
    command *spares;
    size_t spare_count, most_spares;

    struct {
        watch watch;
        uint64_t track, busy_until_ns; /* the queue's lock guards these */
    } traced;
};

/* Open queues, in all contexts, whose streams the caller has. Without any, it is unlikely to run kernels. */
extern atomic_size_t queues_with_lent_streams;

/* What a queue runs on. */
typedef struct queue_site {
    object *owner;
    mqy_port *port;
    unsigned device;
    uint32_t reach;
    bool is_internal;
    const char *selector;
} queue_site;

/* desc may be NULL. */
mqy_result queue_create(const queue_site *site, const mqy_queue_desc *desc, mqy_queue **created);
/* A queue that runs where this one does, and on the same engines. */
mqy_result queue_create_beside(const mqy_queue *queue, mqy_queue **created);
/* Only the struct, with one reference to its storage. NULL without memory. */
mqy_queue *queue_allocate(object *owner, void (*last_release)(object *));
/* One of its side queues that waits for no other queue. */
mqy_result queue_side(mqy_queue *queue, mqy_queue **side);
/* Where a fetch for the queue goes. Other queues may come to need its bytes, so it must not sit behind work
 * that could take any time. */
mqy_result queue_for_fetch(mqy_queue *queue, mqy_queue **chosen);
/* With a reference; NULL where all are complete. */
command *queue_newest(mqy_queue *queue);
/* Submits a command that only keeps its place in the order, behind earlier if that is not NULL. */
mqy_result queue_submit_marker(mqy_queue *queue, command_role role, command *earlier, command **marker);
/* A marker that ends the caller's use of something: see command_create_ending. */
mqy_result queue_submit_ending(mqy_queue *queue, command_role role, command **marker);
/* A command that completes after all that is on the queue and its stream, with a reference; NULL if there
 * is nothing to wait for. */
mqy_result queue_mark(mqy_queue *queue, command **last);
/* Whether any of its unfinished commands has had to wait for another queue, or for the caller's code. */
bool queue_waits_for_others(mqy_queue *queue);
/* Whether work of the caller's may be ahead on the stream, and may have yet to fill a command's source. */
bool queue_sources_may_be_late(mqy_queue *queue);
/* Whether a command below overdue_below is still unfinished. */
bool queue_is_overdue(mqy_queue *queue);
/* Whether it has work that could take any time: held, the caller's own, or waiting for another queue. */
bool queue_may_stall(mqy_queue *queue);
/* Whether all commands are complete, after polling; with wait, makes it so. */
bool queue_drain(mqy_queue *queue, bool wait);

/* With the lock held. */
mqy_result queue_wake_thread(mqy_queue *queue);
void queue_arm_shared_fence(mqy_queue *queue);
void queue_forget_failures(mqy_queue *queue);
/* The newest command, if more brief work may go on the stream as a part of it; else NULL. */
command *queue_open_command(const mqy_queue *queue);
/* For the queue's thread, once the callers have let go and nothing is held. */
void queue_drain_and_close(mqy_queue *queue);

/* Runs the command now if nothing is in its way, else holds it. The caller keeps its reference.
 * A refusal has changed nothing. The one cause is a thread that cannot start, so nothing is refused once
 * the queue has accepted a command with RUN_ON_HOST. */
mqy_result queue_submit(command *submitted);
/* Follows the submission of a command with RUN_UNLOCKED, once the caller holds no lock. If nothing was in
 * its way, it runs here. */
void queue_run_if_left(command *submitted);

/* Only a stream that the caller has can be under graph capture, which gives MQY_ERROR_UNSUPPORTED. */
static inline mqy_result queue_check_stream(const mqy_queue *queue)
{
    return queue->stream_is_lent ? PORT_CALL(check, queue->port, queue->stream) : MQY_OK;
}

/* After the last release it needs the lock, since the stream may change. */
static inline bool queue_stream_is_captured(const mqy_queue *queue)
{
    return queue_check_stream(queue) == MQY_ERROR_UNSUPPORTED;
}

/* Starts every public command. */
#define REQUIRE_QUEUE(queue)  \
    do {                      \
        TRY(process_check()); \
        REQUIRE(queue);       \
    } while (0)

#endif
