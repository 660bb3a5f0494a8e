/* Closing mappings, and writing their bytes back. */
#include "base/log.h"
#include "memory/access/mapping.h"
#include "memory/commands/transfers.h"
#include "memory/tiers/turns.h"
#include "memory/tracking/plan.h"

/* What the closing of a mapping that writes keeps. */
typedef struct write_back {
    object object;
    move_piece piece;
    command *opening; /* while it is not known whether that has failed */
    uint64_t written;
} write_back;

static void write_back_destroy(object *self)
{
    command_release(((write_back *)self)->opening);
    free(self);
}

static mqy_result write_back_unless_failed(command *self)
{
    write_back *state = (write_back *)self->kept;
    command_await(state->opening);
    if (state->opening->failure)
        return MQY_OK;
    state->written = state->piece.packed_end;
    return transfer_run(self);
}

static mqy_result create_write_back(mqy_queue *queue, const mapping *self, buffer_use *use, command **closing)
{
    write_back *state = malloc(sizeof *state);
    if (!state)
        return FAIL_NO_MEMORY("an unmap");
    uint64_t size = use->bytes.width ? use->bytes.width : use->bytes.end - use->bytes.begin; /* of each run */
    *state = (write_back){.piece = {0, 0, size}};
    object_init(&state->object, write_back_destroy);
    move work = {0}; /* in place, nothing moves */
    if (self->block && use->root->image)
        work = mapping_image_move(queue, self, true);
    else if (self->block)
        work = (move){end_on_device(space_of(queue), queue->device, (mqy_location){0}),
                      end_of_host_block(self->block), linear_extent(size), .pieces = &state->piece,
                      .piece_count = 1};
    mqy_result result = transfer_create(queue, ROLE_WORK, &work, closing);
    if (result != MQY_OK) {
        free(state);
        return result;
    }
    (*closing)->kept = &state->object;
    if (self->block) {
        transfer_count_as_migration(*closing);
        transfer_expect_late_source(*closing);
        use->place = place_of(queue);
        use->location = &transfer_move(*closing)->to.at;
    }
    if (self->claim.use.reads && !command_is_settled(self->claim.opening, UINT64_MAX)) {
        state->opening = command_retain(self->claim.opening);
        use->written = &state->written;
        (*closing)->mode = RUN_ON_HOST;
        (*closing)->run = write_back_unless_failed;
    }
    return MQY_OK;
}

/* A write that may come to nothing is tracked by single runs. */
static mqy_result plan_by_rows(command *closing, const buffer_use *use)
{
    size_t count = footprint_runs(&use->bytes);
    buffer_use *rows = calloc(count, sizeof *rows);
    if (!rows)
        return FAIL_NO_MEMORY("an unmap");
    range_entry run = {0};
    for (size_t i = 0; footprint_next(&use->bytes, run.end, &run); i++) {
        rows[i] = *use;
        rows[i].bytes = footprint_linear(run.begin, run.end);
        rows[i].location = i == 0 ? use->location : NULL;
    }
    mqy_result result = plan_prepare_and_commit(closing, rows, count);
    free(rows);
    return result;
}

static mqy_result submit_closing(const mapping *self, const buffer_use *use, command *closing)
{
    TRY(command_depend(closing, self->claim.opening, 0));
    if (self->block)
        TRY(command_list_reserve(&self->block->users));
    TRY(use->written && use->bytes.width ? plan_by_rows(closing, use)
                                         : plan_prepare_and_commit(closing, use, 1));
    if (self->block)
        command_list_keep_latest(&self->block->users, closing);
    return MQY_OK;
}

static mqy_result close_locked(mqy_queue *queue, mapping *self)
{
    command *opening = self->claim.opening;
    if (!opening)
        return MQY_OK;
    command_poll(opening);
    buffer_use use = self->claim.use;
    use.reads = use.discards = false;
    use.writes = use.writes && !opening->failure;
    command *closing;
    TRY(use.writes ? create_write_back(queue, self, &use, &closing)
                   : command_create(queue, ROLE_SUPPORT, &closing));
    mqy_result result = submit_closing(self, &use, closing);
    command_release(closing);
    return result;
}

static void unlist(mqy_buffer *buffer, mapping *self)
{
    claim_unlist(&self->claim);
    mapping_set_newest_at(buffer, self->address, self->shadowed);
}

static mqy_result try_to_close(const char *what, mqy_queue *queue, mqy_buffer *buffer, void *address)
{
    buffer_use operand = {.root = buffer->root};
    plan_lock(&operand, 1);
    mapping *self = mapping_newest_at(buffer, address);
    mqy_result result = self ? close_locked(queue, self)
                             : FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: 0x%" PRIxPTR " is not mapped through %s",
                                    what, (uintptr_t)address, root_label(buffer->root));
    if (result == MQY_OK)
        unlist(buffer, self);
    plan_unlock(&operand, 1);
    if (result == MQY_OK)
        mapping_destroy(self);
    return result;
}

static mqy_result close_in_turn(const char *what, mqy_queue *queue, mqy_buffer *buffer, void *address)
{
    turn mine = {0};
    mqy_result result;
    do
        result = try_to_close(what, queue, buffer, address);
    while (turn_try_again(&mine, tier_of(queue), result));
    return result;
}

mqy_result mapping_close(const char *what, mqy_queue *queue, mqy_buffer *buffer, void *address)
{
    TRY(buffer_check_range(what, queue, buffer, 0, 0));
    return close_in_turn(what, queue, buffer, address);
}

mqy_result mqy_buffer_unmap(mqy_queue *queue, mqy_buffer *buffer, void *address)
{
    REQUIRE_QUEUE(queue);
    return mapping_close(__func__, queue, buffer, address);
}

/* ---- At a buffer's last release, with nobody to refuse ---- */

/* A job, since the queue that mapped may be gone, and its stream with it. */
static mqy_result create_queue(memory_space *space, unsigned device, mqy_queue **queue)
{
    TRY(space_create_job(space, device, queue));
    queue_hold_context(*queue);
    return MQY_OK;
}

static mqy_result close_on_own_queue(mqy_queue **queue, mqy_buffer *buffer, const mapping *self)
{
    memory_space *space = buffer->root->space;
    if (!*queue)
        TRY(create_queue(
            space, buffer->root->image ? self->device : space_working_device(space, self->device), queue));
    return close_in_turn("a release", *queue, buffer, self->address);
}

/* A write-back that cannot be made loses the range: its old bytes would be wrong. */
static mqy_result submit_loss(mqy_queue *queue, const mapping *self)
{
    command *failed;
    TRY(command_create(queue, ROLE_WORK, &failed));
    command_fail(failed, FAIL(self->refusal->result, "a released buffer's mapping was not written back: %s",
                              self->refusal->message));
    buffer_use use = {self->claim.use.root, self->claim.use.bytes, PLACE_ZERO, .writes = true};
    mqy_result result = submit_closing(self, &use, failed);
    command_release(failed);
    return result;
}

static void drop_orphan(claim *orphan)
{
    claim_unlist(orphan);
    mapping_destroy((mapping *)orphan);
}

static mqy_result settle_orphan(claim *orphan)
{
    mqy_queue *queue;
    memory_space *space = orphan->use.root->space;
    TRY(create_queue(space, space_working_device(space, 0), &queue));
    mqy_result result = submit_loss(queue, (mapping *)orphan);
    mqy_queue_release(queue);
    if (result == MQY_OK)
        drop_orphan(orphan);
    return result;
}

/* Where not even the loss can be recorded, the claim stays, for the range's next use to settle. */
static void abandon(mqy_buffer *buffer, mapping *self, mqy_result refusal)
{
    static const orphan_calls calls = {settle_orphan, drop_orphan};
    log_line(MQY_LOG_ERROR, "a released buffer was not unmapped: %s", mqy_last_error());
    self->refusal = failure_capture(refusal);
    latch_lock(&buffer->root->lock);
    mapping_set_newest_at(buffer, self->address, self->shadowed);
    self->claim.orphan = &calls;
    if (self->claim.use.writes && self->claim.opening)
        (void)settle_orphan(&self->claim);
    else
        drop_orphan(&self->claim);
    latch_unlock(&buffer->root->lock);
}

/* An unmap would have come behind the commands that use the mapped address. */
static void keep_memory_for_its_queue(root_buffer *root, const mapping *self)
{
    command *newest = self->claim.opening ? queue_newest(self->claim.opening->queue) : NULL;
    if (!newest)
        return;
    latch_lock(&root->lock);
    pool_block *in_place = self->block ? NULL : root->replicas[self->claim.use.place].block;
    if (self->block)
        pool_block_add_user(self->block, newest);
    else if (in_place->release == RELEASE_TO_POOL && command_list_reserve(&in_place->users) == MQY_OK)
        command_list_keep_latest(&in_place->users, newest);
    latch_unlock(&root->lock);
    command_release(newest);
}

void mappings_close_all(mqy_buffer *buffer)
{
    mqy_queue *queue = NULL;
    for (range_entry entry; range_map_find(&buffer->mappings, 0, UINT64_MAX, &entry);) {
        mapping *self = (mapping *)(uintptr_t)entry.value;
        keep_memory_for_its_queue(buffer->root, self);
        mqy_result refusal = close_on_own_queue(&queue, buffer, self);
        if (refusal != MQY_OK)
            abandon(buffer, self, refusal);
    }
    mqy_queue_release(queue);
    range_map_clear(&buffer->mappings);
}
