/* Commands that do one move. */
#ifndef MEMQUAY_MIGRATION_TRANSFERS_H
#define MEMQUAY_MIGRATION_TRANSFERS_H

#include "residency/space.h"
#include "residency/supply.h"
#include "transfer/copy_path.h"
#include "transfer/files/transfer.h"

/* The path that a move of the caller's would take on the queue now. */
copy_path transfer_path(mqy_queue *queue, const move *work);
/* The move is copied, with its pattern, unless it has pieces: the caller then keeps both alive. A device
 * end's location may be filled in later, through transfer_move. */
mqy_result transfer_create(mqy_queue *queue, command_role role, const move *work, command **created);
move *transfer_move(command *self);
void transfer_count_as_migration(command *self);
/* For a move from host memory of ours that an unfinished command, or the caller's work in a mapping, may be
 * writing. */
void transfer_expect_late_source(command *self);
/* These bracket the submission of a move of the caller's, under no root's lock. A write may get a pinned
 * block to pass through; else that is NULL. */
pool_block *transfer_settle_path(command *self);
/* In place of that, for a move that was created with a count of pieces, and no list. It gives the memory for
 * that, which the caller fills. */
mqy_result transfer_make_pieces(command *self, move_piece **pieces, pool_block **bounce);
void transfer_free_bounce(command *self, pool_block *bounce, bool is_submitted);
/* Gives a move with an image any scratch memory that it needs, or ends as supply.h says. The block lasts
 * until the supply is cleared; add the command as its user once it is submitted. It may be NULL. */
mqy_result transfer_take_scratch(command *self, supply *spare, pool_block **scratch);
/* Does that, and submits it. */
mqy_result transfer_submit(command *self, supply *spare);
/* The command's run function. It also works where the mode has since been set to RUN_ON_HOST. */
mqy_result transfer_run(command *self);

enum {
    NO_DEVICE = MOST_DEVICES /* in place of a position in the context: host memory */
};

/* For a command on the queue's thread: moves segments in that device's memory. It may change them. */
mqy_result transfer_file_segments(mqy_queue *queue, unsigned device, file_transfer *io,
                                  mqy_file_segment *segments, size_t count);

mqy_result fill_check(const char *what, uint64_t size, const void *pattern, size_t pattern_size);

move_end end_on_device(const memory_space *space, unsigned device, mqy_location at);
move_end end_of_host_block(const pool_block *block);
/* NULL where the device has no addresses. */
mqy_result end_address(const move_end *end, void **address);

#endif
