/* Moves that no device takes part in: each end is host memory, or a store. */
#ifndef MEMQUAY_TRANSFER_HOST_MOVE_H
#define MEMQUAY_TRANSFER_HOST_MOVE_H

#include "transfer/move.h"

/* On this thread. A store's other end is memory: neither a store nor a pattern. */
mqy_result host_move_hop(const move_hop *hop);

/* Likewise, for all of a move. */
static inline mqy_result host_move_part(const move *part)
{
    return host_move_hop(&(move_hop){part, 0, move_size(part), .kind = HOP_DIRECT});
}

/* On the workers, if that pays. Never call it from one. */
mqy_result host_move_run(const move *work);

#endif
