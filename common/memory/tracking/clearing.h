/* Clearing what an earlier owner has left in a block, before the caller can see it. It needs the root's lock.
 */
#ifndef MEMQUAY_MEMORY_TRACKING_CLEARING_H
#define MEMQUAY_MEMORY_TRACKING_CLEARING_H

#include "memory/buffer.h"

/* For a use that discards: queues fills of those of its bytes that the root has never written in that place.
 * The contents stay as they are, since a view may be cancelled. The user comes after the fills, and fails if
 * they do. */
mqy_result clearing_prepare(const buffer_use *use, command *user);

#endif
