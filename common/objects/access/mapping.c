/* A mapping lies in one of the root's places, where the host can use one. Otherwise it has a pinned block
 * of its own, which is filled when it opens and written to a device when it closes, so that a small
 * mapping of a large buffer stays small. */
#include "objects/access/mapping.h"

#include "coherence/validity.h"
#include "kernels/general_copy.h"
#include "migration/fetch.h"
#include "migration/transfers.h"
#include "planner/plan.h"
#include "pool/host_memory.h"
#include "queue/command_trace.h"
#include "residency/pages.h"

void mapping_destroy(mapping *self)
{
    pool_free(self->block);
    command_release(self->range.opening);
    free(self);
}

void mapping_count_as_migration(command *copy)
{
    transfer_count_as_migration(copy);
    if (copy->trace) {
        copy->trace->category = "migration";
        trace_add_text(&copy->trace->arguments, "reason", "a mapping has memory of its own");
    }
}

static bool host_can_use_device_copy(const mqy_queue *queue, const root_buffer *root)
{
    if (root->image)
        return false;
    if (object_of(root)->wrap && residency_home(root->residency) == place_of(queue))
        return host_can_use(root->space, queue->device,
                            residency_whole(root->residency, place_of(queue))->block->location.memory);
    return (root->space->integrated & device_bit(queue->device)) != 0;
}

static bool lies_in_a_row(const buffer_use *use, place where)
{
    const root_buffer *root = use->root;
    return validity_covers(root->coherence, where, &use->bytes) &&
           residency_find(root->residency, where, use->bytes.begin, use->bytes.end).end == use->bytes.end;
}

static place choose_place(const mqy_queue *queue, const buffer_use *use)
{
    const root_buffer *root = use->root;
    if (residency_home_address(root->residency))
        return residency_home(root->residency);
    bool fits = use->bytes.end - use->bytes.begin <= space_capacity(root->space, place_of(queue)) / 2 ||
                pages_size_in(root->residency, place_of(queue)) == 0;
    if (host_can_use_device_copy(queue, root) && fits)
        return place_of(queue);
    return lies_in_a_row(use, PLACE_PINNED) ? PLACE_PINNED
           : lies_in_a_row(use, PLACE_HOST) ? PLACE_HOST
                                            : PLACE_ZERO;
}

static mqy_result prepare_in_place(plan *work, mapping *self)
{
    const buffer_use *use = &self->range.use;
    supply_give_back(&work->spare, self->block); /* an earlier try may have chosen otherwise */
    self->block = NULL;
    TRY(plan_prepare(work, self->range.opening, use, 1));
    extent_run at = residency_find(use->root->residency, use->place, use->bytes.begin, use->bytes.end);
    move_end start = root_end(use->root, use->place, &at);
    return end_address(&start, &self->address);
}

move mapping_image_move(const mqy_queue *queue, const mapping *self, bool to_image)
{
    move_end image = end_on_device(space_of(queue), queue->device, (mqy_location){0});
    move_end block = end_of_host_block(self->block);
    image.is_image = true;
    image.pitches = packed_pitches(image_extent(self->range.use.root->image));
    block.pitches = packed_pitches(self->extent);
    return (move){to_image ? image : block, to_image ? block : image, .extent = self->extent};
}

/* One copy from the queue's device, where a fetch would take one for each row. */
static mqy_result read_image_into_block(plan *work, const mapping *self)
{
    command *opening = self->range.opening;
    move pixels = mapping_image_move(opening->queue, self, false);
    command *read;
    TRY(transfer_create(opening->queue, ROLE_SUPPORT, &pixels, &read));
    mapping_count_as_migration(read);
    buffer_use use = {self->range.use.root, self->range.use.bytes, place_of(opening->queue), .reads = true,
                      .location = &transfer_move(read)->from.at};
    mqy_result result = plan_prepare_and_commit(work, read, &use, 1);
    if (result == MQY_OK) {
        pool_block_add_user(self->block, read);
        result = command_depend(opening, read, UINT64_MAX);
    }
    command_release(read);
    return result;
}

static mqy_result clear_block(const mapping *self, uint64_t size)
{
    command *opening = self->range.opening;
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

static mqy_result prepare_in_block(plan *work, mapping *self)
{
    buffer_use use = self->range.use;
    root_buffer *root = use.root;
    command *opening = self->range.opening;
    uint64_t size = self->extent.width * self->extent.height * self->extent.depth;
    if (!self->block)
        TRY(supply_take(&work->spare,
                        (shortage){size, &root->space->tiers[PLACE_PINNED], .queue = opening->queue},
                        &self->block));
    self->address = host_block_address(self->block);
    use.reads = false;
    if (use.discards)
        TRY(clear_block(self, size));
    if (self->range.use.reads && root->image)
        TRY(read_image_into_block(work, self));
    TRY(plan_prepare(work, opening, &use, 1));
    if (!self->range.use.reads || root->image)
        return MQY_OK;
    return fetch_into_block(root, &use.bytes, self->block, use.bytes.begin, opening, &work->spare);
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

static mqy_result try_to_open(plan *work, mqy_buffer *buffer, mapping *self)
{
    buffer_use *use = &self->range.use;
    buffer->close_mappings = mappings_close_all;
    TRY(range_map_reserve(&buffer->mappings, 1));
    if (use->bytes.begin < use->bytes.end) {
        TRY(plan_check(work, use, 1, NULL));
        TRY(plan_produce(work, use));
        if (!self->range.opening)
            TRY(command_create(work->queue, ROLE_WORK, &self->range.opening));
        plan_set_user(work, self->range.opening);
        use->place = choose_place(work->queue, use);
        TRY(use->place == PLACE_ZERO ? prepare_in_block(work, self) : prepare_in_place(work, self));
        TRY(queue_submit(self->range.opening));
        open_range_list(&self->range);
    }
    self->shadowed = mapping_newest_at(buffer, self->address);
    mapping_set_newest_at(buffer, self->address, self);
    return MQY_OK;
}

mqy_result mapping_open(const char *what, mqy_queue *queue, mqy_buffer *buffer, const buffer_use *use,
                        mqy_extent size, void **address, bool *is_in_place)
{
    mapping *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("a mapping");
    *self = (mapping){.range.use = *use, .extent = size, .device = queue->device};
    plan work;
    mqy_result result;
    bool is_open;
    plan_begin(&work, what, queue, &(buffer_use){.root = use->root}, 1);
    do {
        result = try_to_open(&work, buffer, self);
        is_open = result == MQY_OK;
        if (is_open) { /* another thread may unmap it as soon as the lock is free */
            *address = self->address;
            *is_in_place = !self->block;
        }
    } while (plan_again(&work, &result));
    if (!is_open)
        mapping_destroy(self);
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
    TRY(buffer_check_access(__func__, queue, &(mqy_view_desc){0, buffer, offset, size, access, 0, NULL},
                            &use));
    return mapping_open(__func__, queue, buffer, &use, linear_extent(size), address, &is_in_place);
}
