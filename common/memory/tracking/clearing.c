#include "memory/tracking/clearing.h"

#include "memory/commands/transfers.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/validity.h"

/* What the fill of one run keeps. */
typedef struct clearing {
    object object;
    move_piece piece;
    command *writer; /* if not NULL, only the bytes that this has lost are cleared */
} clearing;

static void destroy_clearing(object *self)
{
    command_release(((clearing *)self)->writer);
    free(self);
}

/* The writer has been launched by now, and so has shown any failure but the device's own. */
static mqy_result clear_lost_bytes(command *fill)
{
    clearing *self = (clearing *)fill->kept;
    uint64_t end = self->piece.to + self->piece.packed_end;
    if (!command_lost(self->writer, end))
        return MQY_OK;
    self->piece.to = max_u64(self->piece.to, self->writer->intact_below);
    transfer_move(fill)->extent.width = self->piece.packed_end = end - self->piece.to;
    return transfer_run(fill);
}

static mqy_result create_fill(mqy_queue *queue, const buffer_use *run, command *writer, command **fill)
{
    uint64_t size = run->bytes.end - run->bytes.begin;
    clearing *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("clearing a view");
    *self = (clearing){.piece = {run->bytes.begin, 0, size}};
    object_init(&self->object, destroy_clearing);
    move work = {root_end(run->root, run->place),
                 host_end(NULL),
                 linear_extent(size),
                 &self->piece,
                 1,
                 .pattern = "",
                 .pattern_size = 1};
    mqy_result result = transfer_create(queue, ROLE_FETCH, &work, fill);
    if (result != MQY_OK) {
        free(self);
        return result;
    }
    (*fill)->kept = &self->object;
    if (writer) {
        self->writer = command_retain(writer);
        (*fill)->run = clear_lost_bytes;
    }
    return MQY_OK;
}

/* As the writer of bytes that are not valid there, the fill holds back any fetch of them. Lost bytes keep the
 * writer that marks them, so there it only holds back later writes, as a reader does. */
static mqy_result submit_fill(const buffer_use *run, bool keeps_writer, command *fill, command *user)
{
    root_buffer *root = run->root;
    pool_block *block = root->replicas[run->place].block;
    TRY(pool_block_order(block, fill));
    TRY(hazards_order_write(root, &run->bytes, fill));
    TRY(command_depend(user, fill, UINT64_MAX));
    TRY(command_list_reserve(&block->users));
    TRY(hazards_reserve(root, fill->queue, keeps_writer, run->place, !keeps_writer));
    pool_block *scratch;
    TRY(transfer_take_scratch(fill, &scratch));
    mqy_result result = queue_submit(fill);
    transfer_give_scratch(fill, scratch, result == MQY_OK);
    TRY(result);
    command_list_keep_latest(&block->users, fill);
    if (keeps_writer)
        hazards_record(run, run->bytes.begin, run->bytes.end, fill);
    else
        hazards_set_writer(root, run->place, run->bytes.begin, run->bytes.end, fill);
    return MQY_OK;
}

/* For bytes that have not been cleared. It shortens *end to those that it has seen to. */
static mqy_result clear_run(const buffer_use *use, uint64_t begin, uint64_t *end, command *user)
{
    range_entry valid = range_map_stretch(&use->root->validity, begin, *end);
    command *writer = NULL;
    *end = valid.end;
    if (valid.value & place_bit(use->place)) {
        writer = hazards_doubtful_writer(use->root, use->place, begin, end);
        if (!writer || (writer->state != COMMAND_HELD && !writer->failure))
            return MQY_OK;
    }
    buffer_use run = {use->root, footprint_linear(begin, *end), use->place, .reads = true};
    command *fill;
    TRY(create_fill(user->queue, &run, writer, &fill));
    mqy_result result = submit_fill(&run, writer != NULL, fill, user);
    command_release(fill);
    return result;
}

mqy_result clearing_prepare(const buffer_use *use, command *user)
{
    pool_block *block = use->root->replicas[use->place].block;
    if (!block || block->release != RELEASE_TO_POOL) /* the caller's own memory has had no other owner */
        return MQY_OK;
    TRY(validity_undo_failed_fetches(use->root, use->place, &use->bytes));
    for (range_entry run = {.end = use->bytes.begin}; run.end < use->bytes.end;) {
        run = range_map_stretch(&block->cleared, run.end, use->bytes.end);
        if (run.value != 0)
            continue;
        TRY(range_map_reserve(&block->cleared, 1));
        TRY(clear_run(use, run.begin, &run.end, user));
        range_map_assign(&block->cleared, run.begin, run.end, 1);
    }
    return MQY_OK;
}
