/* Cutting a list of blocks into pieces that need few pages. The destination's pages are gone through once, a
 * group at a time, and the source's in order for each group. */
#ifndef MEMQUAY_OBJECTS_COMMANDS_BLOCK_PIECES_H
#define MEMQUAY_OBJECTS_COMMANDS_BLOCK_PIECES_H

#include "objects/commands/block_check.h"
#include "planner/long_command.h"

/* Start it with the call and the list, and otherwise zeroed. Free its items. */
typedef struct block_pieces {
    const block_call *call;
    const block_survey *whole;
    mqy_block *items; /* none leaves a page of a buffer */
    size_t count, capacity;
    size_t queued; /* the caller adds each piece that has been submitted */
    size_t group_end;
    uint64_t grouped_for; /* that size of piece */
} block_pieces;

/* How many items, from the first that is not queued, make the next piece. */
mqy_result block_pieces_next(block_pieces *self, piece_sizes sizes, size_t *count);

#endif
