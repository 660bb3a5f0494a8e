/* Waiting as an entry on a command's list. */
#ifndef MEMQUAY_QUEUE_WAITERS_H
#define MEMQUAY_QUEUE_WAITERS_H

#include "queue/state.h"

/* Has the poller take the waiter's job once the command has reached the state. Returns false, and does
 * nothing, if it has already. Call it without any queue's lock. */
bool command_add_waiter(command *awaited, command_waiter *waiter, command_state state);
/* With its queue's lock held, after a held command has been submitted, or any has completed. */
void command_wake_waiters(command *self);
/* With its lock held. Starts the watch if it needs one. */
void queue_consider_watch(queue_state *queue);

#endif
