/* Commands that run the caller's code. It may call back into the library, and must not wait for itself. */
#ifndef MEMQUAY_QUEUE_CALLERS_CODE_H
#define MEMQUAY_QUEUE_CALLERS_CODE_H

#include "queue/queue.h"

/* On the stack. A launch function may launch on another queue, so these nest. */
typedef struct callers_code {
    const command *running;
    const struct callers_code *outer;
} callers_code;

void callers_code_enter(callers_code *frame, const command *running);
/* For a function that is called again and again beside a command's work. Other threads take it for a stall
 * only once a call has lasted long. */
void callers_code_enter_briefly(callers_code *frame, const command *running);
void callers_code_leave(const callers_code *frame);

/* These two are of this thread. The owner is a queue's. */
bool callers_code_is_running(void);
bool callers_code_runs_in(const object *owner);

/* Comes before a wait for the command. MQY_ERROR_BUSY if that might never end: it is held behind this
 * thread's graph capture, behind a function that this thread is in, or behind another that is waiting for
 * such a one. */
mqy_result check_may_wait(const char *what, command *awaited);
/* The same without words. It gives that function's or that capture's queue, or NULL. That is for
 * queue_begin_deferred_release. */
mqy_queue *obstacle_to_wait(command *awaited);
/* Follows the wait that those two have allowed. command_wait and command_wait_submitted call it themselves.
 */
void end_wait(void);
/* Whether it is held behind one of those, any capture, or an event that the host has yet to signal. */
bool command_awaits_caller(command *awaited);
/* The same for a function that any thread is in. */
bool command_may_await_caller(command *awaited);
/* Waits until it is submitted, unless command_awaits_caller comes to hold. Returns whether it is. */
bool command_wait_unless_behind_caller(command *awaited);

#endif
