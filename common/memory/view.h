/* Views: ranges that the caller's own kernels are using. */
#ifndef MEMQUAY_MEMORY_VIEW_H
#define MEMQUAY_MEMORY_VIEW_H

#include "memory/plan.h"

/* MQY_ERROR_BUSY if an open view conflicts with the use. Views on the exempt queue, if any, do not.
 * Needs the buffer's lock. */
mqy_result views_check_conflict(const char *what, const buffer_use *use, const mqy_queue *exempt);

#endif
