/* Commands that do one move. */
#ifndef MEMQUAY_MEMORY_COMMANDS_TRANSFERS_H
#define MEMQUAY_MEMORY_COMMANDS_TRANSFERS_H

#include "memory/space.h"
#include "transfer/copy_path.h"
#include "transfer/files/transfer.h"

/* The path that a move of the caller's would take on the queue now. */
copy_path transfer_path(mqy_queue *queue, const move *work);
/* The move is copied, with its pattern, unless it has pieces: the caller then keeps both alive. A device
 * end's location may be filled in later, through transfer_move. */
mqy_result transfer_create(mqy_queue *queue, command_role role, const move *work, command **created);
move *transfer_move(command *self);
/* A copy with pieces counts so by itself. */
void transfer_count_as_migration(command *self);
/* For a move from host memory of ours that an unfinished command, or the caller's work in a mapping, may be
 * writing. */
void transfer_expect_late_source(command *self);
/* These bracket the submission of a move with an image, or with the caller's host memory, and settle its
 * path. The block may be NULL. */
mqy_result transfer_take_scratch(command *self, pool_block **scratch);
void transfer_give_scratch(command *self, pool_block *scratch, bool is_submitted);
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
