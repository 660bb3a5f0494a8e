/* Cutting a copy or a fill of buffers into pieces that need few pages. */
#ifndef MEMQUAY_OBJECTS_COMMANDS_COPY_PIECES_H
#define MEMQUAY_OBJECTS_COMMANDS_COPY_PIECES_H

#include "planner/long_command.h"
#include "transfer/move.h"

/* The piece that starts at a packed byte of the move. The uses arrive as the move's, and become the piece's.
 * It spans no page that it does not touch. */
move copy_piece(const move *whole, uint64_t begin, piece_sizes sizes, buffer_use *uses, size_t count);

#endif
