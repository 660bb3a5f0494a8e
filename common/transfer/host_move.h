/* Moves that no device takes part in: each end is host memory, or a store. */
#ifndef MEMQUAY_TRANSFER_HOST_MOVE_H
#define MEMQUAY_TRANSFER_HOST_MOVE_H

#include "transfer/move.h"

/* On this thread, for a move that has no pieces, and a store at one end at most. */
mqy_result host_move_part(const move *part);
/* On the workers, if that pays. Never call it from one. */
mqy_result host_move_run(const move *work);

#endif
