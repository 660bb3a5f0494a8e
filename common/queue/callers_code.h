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

/* MQY_ERROR_BUSY if the command is held behind a function that this thread is in. */
mqy_result check_may_wait(const char *what, command *awaited);
/* Whether it is held behind such a function, or behind an event that the host has yet to signal. */
bool command_awaits_caller(command *awaited);
/* The same for a function that any thread is in. */
bool command_may_await_caller(command *awaited);

#endif
