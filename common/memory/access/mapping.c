/* A mapping lies in one of the root's places, where the host can use one. Otherwise it has a pinned block
 * of its own, which is filled when it opens and written to a device when it closes, so that a small
 * mapping of a large buffer stays small. */
#include "memory/access/mapping.h"

#include "kernels/general_copy.h"
#include "memory/commands/transfers.h"
#include "memory/contents.h"
#include "memory/tiers/turns.h"
#include "memory/tracking/fetch.h"
#include "memory/tracking/plan.h"
#include "memory/tracking/validity.h"
#include "pool/host_memory.h"

void mapping_destroy(mapping *self)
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

move mapping_image_move(const mqy_queue *queue, const mapping *self, bool to_image)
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
    move work = mapping_image_move(opening->queue, self, false);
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

static mqy_result clear_block(const mapping *self, uint64_t size)
{
    command *opening = self->claim.opening;
    move work = {end_of_host_block(self->block), .extent = linear_extent(size), .pattern = "",
                 .pattern_size = 1};
    command *fill;
    TRY(transfer_create(opening->queue, ROLE_SUPPORT, &work, &fill));
    mqy_result result = queue_submit(fill);
    if (result == MQY_OK) {
        pool_block_add_user(self->block, fill);
        result = command_depend(opening, fill, UINT64_MAX);
    }
    command_release(fill);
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
    if (use.discards)
        TRY(clear_block(self, size));
    if (self->claim.use.reads && use.root->image)
        TRY(read_image_into_block(self));
    TRY(plan_prepare(opening, &use, 1));
    return self->claim.use.reads && !use.root->image ? fetch_into_block(&use, self->block, opening) : MQY_OK;
}

mapping *mapping_newest_at(const mqy_buffer *buffer, const void *address)
{
    range_entry entry = range_map_stretch(&buffer->mappings, (uintptr_t)address, (uintptr_t)address + 1);
    return (mapping *)(uintptr_t)entry.value;
}

void mapping_set_newest_at(mqy_buffer *buffer, const void *address, const mapping *newest)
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
    self->shadowed = mapping_newest_at(buffer, self->address);
    mapping_set_newest_at(buffer, self->address, self);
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
