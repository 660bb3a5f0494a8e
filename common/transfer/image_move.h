/* Moves with an image at one end or both, cut into the boxes that image_copy takes. */
#ifndef MEMQUAY_TRANSFER_IMAGE_MOVE_H
#define MEMQUAY_TRANSFER_IMAGE_MOVE_H

#include "transfer/move.h"

/* The device memory that a move on ROUTE_SCRATCH needs. */
uint64_t image_move_scratch_size(const move *work);

/* As move_on_stream. Two images are of the one port. */
mqy_result image_move_on_stream(mqy_port *port, void *stream, mqy_engine engine, const move *work);

#endif
