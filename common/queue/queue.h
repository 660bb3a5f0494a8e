/* Queues. */
#ifndef MEMQUAY_QUEUE_QUEUE_H
#define MEMQUAY_QUEUE_QUEUE_H

#include "queue/command.h"
#include "queue/engine.h"

#include <memquay/native.h>
#include <memquay/queue.h>

typedef struct background background;

/* What never changes. The rest is this folder's own, in state.h. */
struct mqy_queue {
    object object;        /* the callers' references. Without them, it closes once its work is done */
    object *owner;        /* the context. Unless this is a job, it is held until the queue has closed */
    mqy_port *port;       /* NULL for the queue that only holds an event of the host's */
    const char *selector; /* its device's */
    unsigned device;      /* its position in the context */
    uint32_t reach;       /* a bit for that device, and for each of its peers */
    engine_policy engines;
};

/* Open queues, in all contexts, whose streams the caller has. Without any, it is unlikely to run kernels. */
extern atomic_size_t queues_with_lent_streams;

/* What a queue runs on. */
typedef struct queue_site {
    object *owner;
    mqy_port *port;
    unsigned device;
    uint32_t reach;
    const char *selector;
    background *background;
} queue_site;

/* desc may be NULL. */
mqy_result queue_create(const queue_site *site, const mqy_queue_desc *desc, mqy_queue **created);

/* ---- Submitting ---- */

/* Runs the command now if nothing is in its way, else holds it. The caller keeps its reference.
 * A refusal has changed nothing. The one cause is a thread that cannot start, so nothing is refused by a job,
 * or once the queue has accepted a command with RUN_ON_HOST. */
mqy_result queue_submit(command *submitted);
/* Follows the submission of a command with RUN_UNLOCKED, once the caller holds no lock. If nothing was in
 * its way, it runs here. */
void queue_run_if_left(command *submitted);
/* Submits a command that only keeps its place in the order, behind earlier if that is not NULL. */
mqy_result queue_submit_marker(mqy_queue *queue, command_role role, command *earlier, command **marker);
/* A marker that ends the caller's use of something: see command_create_ending. */
mqy_result queue_submit_ending(mqy_queue *queue, command_role role, command **marker);
/* A command that completes after all that is on the queue and its stream, with a reference; NULL if there
 * is nothing to wait for. */
mqy_result queue_mark(mqy_queue *queue, command **last);

/* ---- Progress ---- */

/* With a reference; NULL where all are complete. */
command *queue_newest(mqy_queue *queue);
/* Whether all commands are complete, after polling; with wait, makes it so. */
bool queue_drain(mqy_queue *queue, bool wait);
/* How many of its commands are complete, after polling. */
uint64_t queue_completed_count(mqy_queue *queue);
/* Whether any of its unfinished commands has had to wait for another queue, or for the caller's code. */
bool queue_waits_for_others(mqy_queue *queue);
/* Whether it has work that could take any time: held, the caller's own, or waiting for another queue. */
bool queue_may_stall(mqy_queue *queue);
/* Whether work of the caller's may be ahead on the stream, and may have yet to fill a command's source. */
bool queue_sources_may_be_late(mqy_queue *queue);
/* Waiting for the command has proved too long. Its queue is overdue until it is complete. */
void queue_note_overdue(command *awaited);
bool queue_is_overdue(mqy_queue *queue);
/* These bracket a release that would have waited for a function or a capture of this queue, which is from
 * obstacle_to_wait. mqy_queue_finish waits for it instead. The second gives up that function's reference. */
void queue_begin_deferred_release(mqy_queue *obstacle);
void queue_end_deferred_release(mqy_queue *obstacle);

/* ---- The stream ---- */

/* For a command's run function, unless it has RUN_ON_HOST, and for whoever has locked the stream. */
void *queue_stream(const mqy_queue *queue);
/* Whether the caller has it too. */
bool queue_stream_is_lent(const mqy_queue *queue);
/* Only a stream that the caller has can be under graph capture, which gives MQY_ERROR_UNSUPPORTED. */
mqy_result queue_check_stream(const mqy_queue *queue);
/* These bracket brief work that goes on the stream without a command of its own. The first fails, and locks
 * nothing, if a command is held. Not for jobs. */
bool queue_try_lock_stream(mqy_queue *queue);
void queue_unlock_stream(mqy_queue *queue);
/* In between: the newest command, if more brief work may go on the stream as a part of it; else NULL. */
command *queue_open_command(const mqy_queue *queue);

/* ---- Engines ---- */

/* engines may be another device's. Copy engines are taken in rotation. */
engine_choice queue_choose_engine(mqy_queue *queue, const engine_task *task, const mqy_engines *engines);
/* While the stream is locked: where to remember the engine of small writes. It starts as zero. */
mqy_engine *queue_small_write_engine(mqy_queue *queue);

/* Starts every public command. */
#define REQUIRE_QUEUE(queue)  \
    do {                      \
        TRY(process_check()); \
        REQUIRE(queue);       \
    } while (0)

#endif
