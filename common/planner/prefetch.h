/* Making bytes resident and valid on a queue's device, beside the queue. */
#ifndef MEMQUAY_PLANNER_PREFETCH_H
#define MEMQUAY_PLANNER_PREFETCH_H

#include "planner/use.h"

/* Of a paged root, it brings no more than the device may hold. */
mqy_result prefetch_submit(const char *what, mqy_queue *queue, buffer_use use);

#endif
