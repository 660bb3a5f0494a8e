/* Calling a root's producer, as a job beside the queue. All of it needs the root's lock, and may end as
 * supply.h says. */
#ifndef MEMQUAY_MIGRATION_PRODUCTION_H
#define MEMQUAY_MIGRATION_PRODUCTION_H

#include "migration/root.h"
#include "residency/supply.h"

/* Whether it has a producer that is called once, and has neither been started nor become needless. */
bool production_is_pending(const root_buffer *root);
/* Starts that one. It writes all of the root, in a new extent on the host. */
mqy_result production_start(root_buffer *root, mqy_queue *queue, supply *spare);

/* For a move with pieces from a producer of ranges: starts that on a block, and makes the move read there.
 * The block lasts while the lock is held, and then for its users. */
mqy_result production_start_for_move(root_buffer *root, mqy_queue *queue, supply *spare, move *work,
                                     move_piece *pieces, command **producer, pool_block **block);

#endif
