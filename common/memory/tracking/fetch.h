/* Copying bytes from wherever they are valid, with one command for each source. It needs the root's lock. */
#ifndef MEMQUAY_MEMORY_TRACKING_FETCH_H
#define MEMQUAY_MEMORY_TRACKING_FETCH_H

#include "memory/tracking/sources.h"

/* Queues the copies that make the use's bytes valid in its place, which has its block or store already. The
 * contents stay the same, so a later refusal need not undo them. */
mqy_result fetch_missing(mqy_queue *queue, const buffer_use *use);

/* Queues copies of all the use's bytes into a host block, which is no place of the root. The reader
 * comes after them, and fails if any byte is lost. */
mqy_result fetch_into_block(const buffer_use *use, pool_block *block, command *reader);
/* For an eviction: queues one copy into the use's place, of fragments that have one source and no writers.
 * *copy gets a reference. */
mqy_result fetch_fragments(mqy_queue *queue, const buffer_use *use, const fragment_list *list,
                           command **copy);

#endif
