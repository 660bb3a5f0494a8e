/* Moves that run on the workers. Each returns when the bytes have arrived. */
#ifndef MEMQUAY_TRANSFER_STAGED_COPY_H
#define MEMQUAY_TRANSFER_STAGED_COPY_H

#include "transfer/move.h"

/* Through staging slots: between the host and a device, or between two devices of any adapters. */
mqy_result staged_copy_run(const move *work);
/* As move_on_stream, on one of the port's staging streams. */
mqy_result staged_stream_run(mqy_port *port, const move *work);

#endif
