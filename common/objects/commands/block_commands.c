/* Lists of blocks, for buffers and for plain pointers. */
#include "migration/transfers.h"
#include "objects/commands/block_pieces.h"

/* Their offsets count from each side's lowest byte. */
static void list_pieces(const block_survey *survey, move_piece *pieces)
{
    uint64_t to = survey->spans[SIDE_TO].begin;
    uint64_t from = survey->spans[SIDE_FROM].begin;
    uint64_t packed_end = 0;
    for (const mqy_block *block = survey->blocks, *beyond = block + survey->count; block < beyond; block++) {
        if (block->size > 0)
            *pieces++ = (move_piece){block->to - to, block->from - from, packed_end += block->size};
    }
}

static mqy_result plan_list(const block_call *call, const checked_blocks *list, command *self,
                            long_command *whole)
{
    move *work = transfer_move(self);
    buffer_use uses[SIDE_COUNT];
    size_t count = 0;
    for (block_side side = 0; side < SIDE_COUNT; side++) {
        const mqy_buffer *buffer = call->ends[side].buffer;
        bool writes = side == SIDE_TO;
        if (buffer)
            uses[count++] = (buffer_use){buffer->root,
                                         footprint_of_list(list->runs[side]),
                                         place_of(call->queue),
                                         !writes,
                                         writes,
                                         .location = writes ? &work->to.at : &work->from.at};
    }
    return count > 0 ? plan_and_submit(call->what, self, uses, count, whole) : queue_submit(self);
}

static mqy_result submit_list(const block_call *call, const checked_blocks *list, long_command *whole)
{
    move shape = {list->ends[SIDE_TO], list->ends[SIDE_FROM], linear_extent(list->survey.size),
                  .piece_count = list->survey.filled_count};
    command *self;
    move_piece *pieces;
    pool_block *bounce;
    TRY(transfer_create(call->queue, ROLE_WORK, &shape, &self));
    mqy_result result = transfer_make_pieces(self, &pieces, &bounce);
    if (result == MQY_OK) {
        list_pieces(&list->survey, pieces);
        result = plan_list(call, list, self, whole);
    }
    for (block_side side = 0; side < SIDE_COUNT && result == MQY_OK; side++)
        allocation_add_user(list->allocations[side], self);
    transfer_free_bounce(self, bounce, result == MQY_OK);
    command_release(self);
    return result;
}

static mqy_result submit_piece(long_command *whole, void *argument, bool *is_last)
{
    block_pieces *pieces = argument;
    size_t count;
    TRY(block_pieces_next(pieces, whole->sizes, &count));
    checked_blocks piece = {0};
    mqy_result result = blocks_check(pieces->call, pieces->items + pieces->queued, count, &piece);
    if (result == MQY_OK)
        result = submit_list(pieces->call, &piece, whole);
    checked_blocks_clear(&piece);
    pieces->queued += result == MQY_OK ? count : 0;
    *is_last = pieces->queued == pieces->count;
    return result;
}

static mqy_result copy_blocks(const block_call *call, const mqy_block *blocks, size_t count)
{
    checked_blocks list = {0};
    long_command whole = {0};
    mqy_result result = blocks_check(call, blocks, count, &list);
    if (result == MQY_OK && list.survey.filled_count > 0)
        result = submit_list(call, &list, &whole);
    if (result == MQY_NOT_READY) {
        block_pieces pieces = {call, .whole = &list.survey};
        result = long_command_submit(&whole, submit_piece, &pieces);
        free(pieces.items);
    }
    checked_blocks_clear(&list);
    return result;
}

mqy_result mqy_buffer_write_blocks(mqy_queue *queue, mqy_buffer *to, const void *from,
                                   const mqy_block *blocks, size_t count)
{
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range(__func__, queue, to, 0, 0));
    return copy_blocks(&(block_call){__func__, queue, {{.buffer = to}, {.pointer = from}}}, blocks, count);
}

mqy_result mqy_buffer_read_blocks(mqy_queue *queue, mqy_buffer *from, void *to, const mqy_block *blocks,
                                  size_t count)
{
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range(__func__, queue, from, 0, 0));
    return copy_blocks(&(block_call){__func__, queue, {{.pointer = to}, {.buffer = from}}}, blocks, count);
}

mqy_result mqy_buffer_copy_blocks(mqy_queue *queue, mqy_buffer *to, mqy_buffer *from, const mqy_block *blocks,
                                  size_t count)
{
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range("mqy_buffer_copy_blocks's destination", queue, to, 0, 0));
    TRY(buffer_check_range("mqy_buffer_copy_blocks's source", queue, from, 0, 0));
    return copy_blocks(&(block_call){__func__, queue, {{.buffer = to}, {.buffer = from}}}, blocks, count);
}

mqy_result mqy_pointer_copy_blocks(mqy_queue *queue, void *to, const void *from, const mqy_block *blocks,
                                   size_t count)
{
    REQUIRE_QUEUE(queue);
    return copy_blocks(&(block_call){__func__, queue, {{.pointer = to}, {.pointer = from}}}, blocks, count);
}
