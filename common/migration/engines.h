/* Each of these describes a queue's work to engine_choose, and logs the answer. With counts, and for a small
 * write always, it goes into the stats too. */
#ifndef MEMQUAY_MIGRATION_ENGINES_H
#define MEMQUAY_MIGRATION_ENGINES_H

#include "residency/space.h"
#include "transfer/files/transfer.h"
#include "transfer/move.h"

/* For a move that goes on a stream as it is. */
mqy_engine engine_for_move(mqy_queue *queue, const move *work, bool counts);
/* For a copy whose list of pieces a kernel can read. */
mqy_engine engine_for_list(mqy_queue *queue, const move *work, bool counts);
/* For the hop of a staged move between one of its ends and the slots. */
mqy_engine engine_for_slots(mqy_queue *queue, const move *work, const move_end *end, bool counts);
/* While the queue's stream is locked. */
mqy_engine engine_for_small_write(mqy_queue *queue, uint64_t size);
/* For a request that has its segments, in that device's memory. It sets the transfer's path too, and counts
 * unless it is a fetch. */
void engines_for_file(mqy_queue *queue, unsigned device, file_transfer *transfer);

#endif
