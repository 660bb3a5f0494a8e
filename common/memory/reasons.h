/* Tells the trace layer why bytes move. All of it needs the root's lock, and the layer. */
#ifndef MEMQUAY_MEMORY_REASONS_H
#define MEMQUAY_MEMORY_REASONS_H

#include "memory/tracking/sources.h"
#include "queue/command_trace.h"

/* For the copy of fragments from one source into the use's place. */
void explain_fetch(command_trace *copy, const buffer_use *use, const fragment *first, bool is_eviction);
/* For a root that has left a tier, while room was made in cleared. wanted is what the driver has refused, or
 * 0 if the limit is the cause. */
void explain_eviction(const root_buffer *root, const tier *left, const tier *cleared, uint64_t wanted);

#endif
