/* Moves that run on the workers. Each returns when the bytes have arrived. */
#ifndef MEMQUAY_TRANSFER_STAGED_COPY_H
#define MEMQUAY_TRANSFER_STAGED_COPY_H

#include "transfer/move.h"

typedef struct staged_route {
    mqy_engine to_engine, from_engine; /* of the ends that are on a device */
    /* Optional, between two devices: memory that both have pinned, which spares the CPU a copy. */
    char *relay;
} staged_route;

/* The relay that would pay for the move, or 0. */
uint64_t staged_relay_size(const move *work);
/* Through staging slots: between the host and a device, or between two devices of any adapters. Of a
 * linear fill, only the pattern passes through them. */
mqy_result staged_copy_run(const move *work, staged_route route);
/* As move_on_stream, on one of the port's staging streams. */
mqy_result staged_stream_run(mqy_port *port, mqy_engine engine, const move *work);
/* As move_pinned_list_on_stream, for pieces that are listed anywhere. Only the list passes through slots. */
mqy_result staged_list_run(mqy_engine engine, const move *work);

#endif
