/* A command that needs many pages which are not there is queued as pieces, each a command that is admitted by
 * itself. Until the last is, other threads' commands that conflict with any of it wait. So it is still one
 * command to them.
 *
 *     long_command whole = {0};
 *     result = plan_and_submit(..., &whole);
 *     if (result == MQY_NOT_READY)
 *         result = long_command_submit(&whole, ...);
 */
#ifndef MEMQUAY_PLANNER_LONG_COMMAND_H
#define MEMQUAY_PLANNER_LONG_COMMAND_H

#include "planner/open_range.h"

typedef struct piece_sizes {
    uint64_t piece; /* the bytes of pages that a piece may need of each root; a multiple of the next */
    uint64_t page;  /* the largest among the roots' */
} piece_sizes;

/* For sorted uses on a device, with their locks. Both are 0 if they need no pieces. */
piece_sizes piece_sizes_for(const buffer_use *uses, size_t count);

typedef struct long_command {
    const char *what;
    mqy_queue *queue;
    piece_sizes sizes;
    open_range *ranges; /* for its uses; NULL until it has turned out to be long */
    size_t count;
} long_command;

/* For a plan that lacks memory. If it is to go in pieces, this makes it end with MQY_NOT_READY. */
mqy_result long_command_consider(plan *work);

/* self may be NULL. */
bool long_command_overwrites_all(const long_command *self, const root_buffer *root);

/* Gives a command on its queue that fails if any byte that it reads turns out to be lost. */
mqy_result long_command_submit_loss_check(const long_command *self, command **check);

/* Submits the next piece, planned with the same long command, and sets *is_last. After a refusal it may be
 * asked for the same one again, with smaller sizes. */
typedef mqy_result piece_submitter(long_command *whole, void *argument, bool *is_last);

/* Only the first piece can refuse it. The refusal of a later one is the queue's failure, and loses all that
 * the command writes. */
mqy_result long_command_submit(long_command *self, piece_submitter *submit_next, void *argument);

#endif
