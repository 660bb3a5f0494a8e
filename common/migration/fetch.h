/* Making bytes valid in a place, from wherever they are valid. The contents stay the same, so a later refusal
 * need not undo that. All of it needs the root's lock, and may end as supply.h says. */
#ifndef MEMQUAY_MIGRATION_FETCH_H
#define MEMQUAY_MIGRATION_FETCH_H

#include "coherence/survey.h"
#include "migration/root.h"
#include "residency/supply.h"

/* Queues the copies of the bytes that the place lacks, for work on the queue. It has memory or a store for
 * them. Undo its failed fetches first. */
mqy_result fetch_missing(root_buffer *root, mqy_queue *queue, place to, const footprint *bytes,
                         supply *spare);
/* Queues copies of the bytes into a host block that is no place of the root, and starts with the root's byte
 * at block_begin. The reader comes after them, and fails if any byte is lost. */
mqy_result fetch_into_block(root_buffer *root, const footprint *bytes, pool_block *block,
                            uint64_t block_begin, command *reader, supply *spare);
/* Queues copies of fragments that are good in one place, on a job. *done gets a reference to a command that
 * follows them, and fails if any does. */
mqy_result fetch_fragments(root_buffer *root, mqy_queue *job, place from, place to,
                           const fragment_list *parts, command **done);

#endif
