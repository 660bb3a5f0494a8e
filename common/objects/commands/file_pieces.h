/* Cutting a file command's segments into pieces that need few pages. */
#ifndef MEMQUAY_OBJECTS_COMMANDS_FILE_PIECES_H
#define MEMQUAY_OBJECTS_COMMANDS_FILE_PIECES_H

#include "planner/long_command.h"

#include <memquay/file.h>

typedef struct segment_cursor {
    size_t index;
    uint64_t done; /* of that segment's file bytes */
} segment_cursor;

/* Zeroed, it is empty. Free its items. */
typedef struct piece_segments {
    mqy_segment *items;
    size_t count, capacity;
} piece_segments;

/* Replaces the list with the next piece of segments that have been checked, and moves the cursor behind it.
 */
mqy_result file_piece_cut(const mqy_file_transfer_desc *whole, piece_sizes sizes, segment_cursor *at,
                          piece_segments *piece);

#endif
