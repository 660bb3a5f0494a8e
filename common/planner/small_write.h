/* A command of its own costs a third as much as the driver's small write. So where nothing needs ordering,
 * a small write joins the one before it, whose fence and fate it would have shared anyway. */
#ifndef MEMQUAY_PLANNER_SMALL_WRITE_H
#define MEMQUAY_PLANNER_SMALL_WRITE_H

#include "base/trace.h"
#include "planner/use.h"

static inline bool small_writes_may_join(const mqy_queue *queue)
{
    return !queue_stream_is_lent(queue) && !trace_is_on;
}

/* The use is a write of one run, of at most MQY_SMALL_TRANSFER, from memory that is no plain allocation.
 * Returns false if it needs a command. */
bool small_write_join(mqy_queue *queue, const buffer_use *use, const void *from);

#endif
