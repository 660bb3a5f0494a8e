/* Memquay's own work: fetches, write-backs, saves. Each piece is a job, an in-order queue without a stream or
 * a thread. A command of a job that is not ready is only an entry on the list of what it waits for. When it
 * is ready it borrows one of a few streams or threads of its device, where nothing unrelated can stall it. */
#ifndef MEMQUAY_QUEUE_BACKGROUND_H
#define MEMQUAY_QUEUE_BACKGROUND_H

#include "base/reaper.h"
#include "queue/queue.h"

/* One for each device of a context. It has no stream or thread yet. The site's own background is not read. */
mqy_result background_create(const queue_site *site, background **created);
/* Gets the threads and the stream that jobs need, so that a later lack of those only makes them slower. It
 * may be called again, and is then fast. */
mqy_result background_prepare(background *self);
/* Waits for all of its jobs. A context does that for every device before it destroys any. */
void background_drain(background *self);
/* Before any of the context's ports closes. NULL is allowed, here and above. */
void background_destroy(background *self);
/* Whether this thread is completing a job's command, and so cannot drain. What that command kept may have
 * held the context. */
bool background_is_completing_here(void);

/* A job, for a few commands. It does not hold the context. Release it with mqy_queue_release as soon as they
 * are submitted; that never waits.
 *
 * parent may be NULL. Otherwise the job takes its engine policy, mqy_queue_finish(parent) waits for the job,
 * and the parent holds the context until the job is done. A job stands for its own parent here. */
mqy_result queue_create_job(background *self, mqy_queue *parent, mqy_queue **created);
/* Makes a job hold the context until it is released and done, so that the context's last release need not
 * wait for it. */
void queue_hold_context(mqy_queue *queue);
/* Comes before a job gets a command that runs a function of the caller's, which must be its only one and have
 * no dependencies. MQY_ERROR_OUT_OF_MEMORY if there is no thread for it. */
mqy_result queue_reserve_function(mqy_queue *queue);
bool queue_is_job(const mqy_queue *queue);
background *queue_background(const mqy_queue *queue);
/* Where a fetch for the queue goes, with a reference. Other queues may come to need its bytes, so it must not
 * sit behind work that could take any time. That is the queue itself, or else a new job. */
mqy_result queue_for_fetch(mqy_queue *queue, mqy_queue **chosen);

typedef struct command_waiter {
    void (*notify)(struct command_waiter *self);
    /* The rest is this folder's own. */
    reaper_job job;
    void (*post)(reaper_job *job);
    command_state awaited_state;
} command_waiter;

/* Calls notify once, on the reaper's thread and under no lock, when the command is complete, or soon if it is
 * NULL. The waiter is then free, and notify may use it again. It allocates nothing, and needs reaper_start to
 * have succeeded. */
void command_notify(command *awaited, command_waiter *waiter);

#endif
