/* Short host functions as work on a stream. Where the adapter has none, it pauses the stream, and a thread
 * of ours calls the function when the stream has arrived. Either way, nothing is held in software. */
#ifndef MEMQUAY_QUEUE_STREAM_CALLS_H
#define MEMQUAY_QUEUE_STREAM_CALLS_H

#include "queue/command.h"

/* For the run function of a command that keeps nothing. The function is not called after it has completed. */
mqy_result command_call_on_stream(command *self, void (*function)(void *), void *argument);

#endif
