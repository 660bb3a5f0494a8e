/* Evictions that the caller asks for. The call dismisses extents, and a command behind their users takes out
 * those that have not been used again by then. Both functions need the root's lock. */
#ifndef MEMQUAY_EVICTION_DISMISSAL_H
#define MEMQUAY_EVICTION_DISMISSAL_H

#include "migration/root.h"

/* For the extents on the queue's device that have no contents outside the range. */
mqy_result dismissal_evict(mqy_queue *queue, root_buffer *root, const footprint *bytes);
/* Follows the submission of a discard, for the extents of a paged root that it leaves empty, in any tier.
 * That is a job, which holds up no queue. After a failure they stay until room is needed. */
mqy_result dismissal_follow_discard(command *discard, root_buffer *root, const footprint *bytes);

#endif
