/* A mapping lies in one of the root's places, where the host can use one. Otherwise it has a pinned block
 * of its own, which is filled when it opens and written to a device when it closes, so that a small
 * mapping of a large buffer stays small. */
#include "memory/access/mapping.h"

#include "base/log.h"
#include "kernels/general_copy.h"
#include "memory/commands/transfers.h"
#include "memory/contents.h"
#include "memory/tiers/turns.h"
#include "memory/tracking/claims.h"
#include "memory/tracking/fetch.h"
#include "memory/tracking/plan.h"
#include "memory/tracking/validity.h"
#include "pool/host_memory.h"

typedef struct mapping {
    claim claim; /* with a block of its own, its place is PLACE_ZERO */
    void *address;
    pool_block *block;
    mqy_extent extent;        /* of its bytes, which lie packed in a block */
    unsigned device;          /* of the queue that mapped it */
    struct mapping *shadowed; /* the one before it at the same address */
    failure *refusal;         /* of its closing at its buffer's last release */
} mapping;

/* What the closing of a mapping that writes keeps. */
typedef struct write_back {
    object object;
    move_piece piece;
    command *opening; /* while it is not known whether that has failed */
    uint64_t written;
} write_back;

static void mapping_destroy(mapping *self)
{
    failure_release(self->refusal);
    pool_free(self->block);
    command_release(self->claim.opening);
    free(self);
}

static bool host_can_use_device_copy(const mqy_queue *queue, const root_buffer *root)
{
    if (root->image)
        return false;
    if (root->loan && root->home == place_of(queue))
        return host_can_use(root->space, queue->device, root->replicas[root->home].block->location.memory);
    return (root->space->integrated & device_bit(queue->device)) != 0;
}

static place choose_place(const mqy_queue *queue, const buffer_use *use)
{
    const root_buffer *root = use->root;
    if (root->home_address)
        return root->home;
    if (host_can_use_device_copy(queue, root))
        return place_of(queue);
    if (validity_covers(root, PLACE_PINNED, &use->bytes))
        return PLACE_PINNED;
    return validity_covers(root, PLACE_HOST, &use->bytes) ? PLACE_HOST : PLACE_ZERO;
}

static mqy_result prepare_in_place(mapping *self)
{
    const buffer_use *use = &self->claim.use;
    TRY(plan_prepare(self->claim.opening, use, 1));
    move_end start = root_end(use->root, use->place);
    start.at.offset += use->bytes.begin;
    return end_address(&start, &self->address);
}

/* Between an image's region, on the queue's device, and the mapping's block. */
static move image_move(const mqy_queue *queue, const mapping *self, bool to_image)
{
    move_end image = end_on_device(space_of(queue), queue->device, (mqy_location){0});
    move_end block = end_of_host_block(self->block);
    image.is_image = true;
    image.pitches = packed_pitches(image_extent(self->claim.use.root->image));
    block.pitches = packed_pitches(self->extent);
    return (move){to_image ? image : block, to_image ? block : image, .extent = self->extent};
}

/* One copy from the queue's device, where a fetch would take one for each row. */
static mqy_result read_image_into_block(const mapping *self)
{
    command *opening = self->claim.opening;
    move work = image_move(opening->queue, self, false);
    command *read;
    TRY(transfer_create(opening->queue, ROLE_SUPPORT, &work, &read));
    transfer_count_as_migration(read);
    buffer_use use = {self->claim.use.root, self->claim.use.bytes, place_of(opening->queue), .reads = true,
                      .location = &transfer_move(read)->from.at};
    mqy_result result = plan_prepare_and_commit(read, &use, 1);
    if (result == MQY_OK) {
        pool_block_add_user(self->block, read);
        result = command_depend(opening, read, UINT64_MAX);
    }
    command_release(read);
    return result;
}

static mqy_result prepare_in_block(mapping *self)
{
    buffer_use use = self->claim.use;
    command *opening = self->claim.opening;
    uint64_t size = self->extent.width * self->extent.height * self->extent.depth;
    pool_request request = {size, &self->block, .queue = opening->queue};
    TRY(pool_allocate(&use.root->space->pinned_pool, &request, 1));
    self->address = host_block_address(self->block);
    use.reads = false;
    if (self->claim.use.reads && use.root->image)
        TRY(read_image_into_block(self));
    TRY(plan_prepare(opening, &use, 1));
    return self->claim.use.reads && !use.root->image ? fetch_into_block(&use, self->block, opening) : MQY_OK;
}

static mapping *newest_at(const mqy_buffer *buffer, const void *address)
{
    range_entry entry = range_map_stretch(&buffer->mappings, (uintptr_t)address, (uintptr_t)address + 1);
    return (mapping *)(uintptr_t)entry.value;
}

/* Needs a reservation only for a new address. */
static void set_newest_at(mqy_buffer *buffer, const void *address, const mapping *newest)
{
    range_map_assign(&buffer->mappings, (uintptr_t)address, (uintptr_t)address + 1, (uintptr_t)newest);
}

static mqy_result open_locked(const char *what, mqy_queue *queue, mqy_buffer *buffer, mapping *self)
{
    buffer_use *use = &self->claim.use;
    TRY(range_map_reserve(&buffer->mappings, 1));
    if (use->bytes.begin < use->bytes.end) {
        TRY(plan_admit(what, use, 1, NULL));
        TRY(contents_produce_for(queue, use));
        TRY(command_create(queue, ROLE_WORK, &self->claim.opening));
        use->place = choose_place(queue, use);
        TRY(use->place == PLACE_ZERO ? prepare_in_block(self) : prepare_in_place(self));
        TRY(queue_submit(self->claim.opening));
        claim_list(&self->claim);
    }
    self->shadowed = newest_at(buffer, self->address);
    set_newest_at(buffer, self->address, self);
    return MQY_OK;
}

static mqy_result try_to_open(const char *what, mqy_queue *queue, mqy_buffer *buffer, const buffer_use *use,
                              mqy_extent extent, void **address, bool *is_in_place)
{
    mapping *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("a mapping");
    *self = (mapping){.claim.use = *use, .extent = extent, .device = queue->device};

    plan_lock(use, 1);
    mqy_result result = open_locked(what, queue, buffer, self);
    if (result == MQY_OK) {
        *address = self->address;
        *is_in_place = !self->block;
    }
    plan_unlock(use, 1);
    if (result != MQY_OK)
        mapping_destroy(self);
    return result;
}

mqy_result mapping_open(const char *what, mqy_queue *queue, mqy_buffer *buffer, const buffer_use *use,
                        mqy_extent extent, void **address, bool *is_in_place)
{
    turn mine = {0};
    mqy_result result;
    do
        result = try_to_open(what, queue, buffer, use, extent, address, is_in_place);
    while (turn_try_again(&mine, tier_of(queue), result));
    return result;
}

mqy_result mqy_buffer_map(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                          mqy_access access, void **address)
{
    REQUIRE(address);
    *address = NULL;
    REQUIRE_QUEUE(queue);
    buffer_use use;
    bool is_in_place;
    TRY(claim_describe(__func__, queue, &(mqy_view_desc){0, buffer, offset, size, access, 0, NULL}, &use));
    return mapping_open(__func__, queue, buffer, &use, linear_extent(size), address, &is_in_place);
}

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
    *state = (write_back){.piece = {0, size}};
    object_init(&state->object, write_back_destroy);
    move work = {0}; /* in place, nothing moves */
    if (self->block && use->root->image)
        work = image_move(queue, self, true);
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
    use.reads = false;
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
    set_newest_at(buffer, self->address, self->shadowed);
}

static mqy_result try_to_close(const char *what, mqy_queue *queue, mqy_buffer *buffer, void *address)
{
    buffer_use operand = {.root = buffer->root};
    plan_lock(&operand, 1);
    mapping *self = newest_at(buffer, address);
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

/* A queue of our own, since the one that mapped may be gone, and its stream with it. */
static mqy_result need_queue(const mapping *self, mqy_queue **queue)
{
    if (*queue)
        return MQY_OK;
    const root_buffer *root = self->claim.use.root;
    queue_site site =
        space_site(root->space, root->image ? self->device : space_working_device(root->space, self->device));
    return queue_create(&site, NULL, queue);
}

static mqy_result close_on_own_queue(mqy_queue **queue, mqy_buffer *buffer, const mapping *self)
{
    TRY(need_queue(self, queue));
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
    mqy_queue *queue = NULL;
    TRY(need_queue((mapping *)orphan, &queue));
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
    set_newest_at(buffer, self->address, self->shadowed);
    self->claim.orphan = &calls;
    if (self->claim.use.writes && self->claim.opening)
        (void)settle_orphan(&self->claim);
    else
        drop_orphan(&self->claim);
    latch_unlock(&buffer->root->lock);
}

void mappings_close_all(mqy_buffer *buffer)
{
    mqy_queue *queue = NULL;
    for (range_entry entry; range_map_find(&buffer->mappings, 0, UINT64_MAX, &entry);) {
        mapping *self = (mapping *)(uintptr_t)entry.value;
        mqy_result refusal = close_on_own_queue(&queue, buffer, self);
        if (refusal != MQY_OK)
            abandon(buffer, self, refusal);
    }
    mqy_queue_release(queue);
    range_map_clear(&buffer->mappings);
}
