/* Map and unmap. The host uses a mapping just before the unmap, so that it has stayed open meanwhile. */
#include "trial.h"

/* NOWHERE stands for a pinned block of the mapping's own. */
static void choose_place(const trial *self, const trial_queue *queue, open_access *open)
{
    open->place = self->homes[open->uses->window];
    if (open->place != NOWHERE)
        return;
    if (queue->place == self->integrated_place && !open->image) {
        open->place = queue->place;
        return;
    }
    open->place_is_unsure = oracle_any_unsure(&self->model, open->uses);
    if (!open->place_is_unsure && oracle_all_valid(&self->model, open->uses, ON_HOST))
        open->place = ON_HOST;
}

static void model_map(trial *self, trial_queue *queue, open_access *open)
{
    const region *use = open->uses;
    choose_place(self, queue, open);
    if (open->place_is_unsure) {
        self->model.maybe_migrated += region_size(use);
        open->failed = region_reads(use) && oracle_any_lost(&self->model, use);
        if (open->image)
            oracle_set_unsure(&self->model, use);
    } else {
        /* An image's pixels reach a block by way of the queue's device. */
        unsigned place = open->image && open->place == NOWHERE ? queue->place : open->place;
        open->failed = oracle_read(&self->model, use, 1, place);
        if (place != open->place && region_reads(use))
            *(open->failed ? &self->model.maybe_migrated : &self->model.migrated) += region_size(use);
    }
    trial_note_failure(queue, open->failed);

    const uint8_t *lent = self->loans[use->window].bytes;
    if (use->width == 0 ? open->address != NULL : lent && open->address != lent + use->offset)
        trial_complain(self, "the mapping has the wrong address");
}

static mqy_result call_map(const trial *self, mqy_queue *queue, open_access *open, void **address)
{
    const region *range = open->opener->regions;
    open->layout = *range;
    open->layout.offset = 0;
    if (!open->image)
        return mqy_buffer_map(queue, open->buffer, range->offset, range->width, range->access, address);
    mqy_image_region pixels = region_in_pixels(self->source, range);
    return mqy_image_map(queue, open->image, &pixels, range->access, address, &open->layout.row_pitch,
                         &open->layout.slice_pitch);
}

void step_map(trial *self, const step *next, trial_queue *queue)
{
    if (self->slots[next->slot].opener)
        return;
    const region *range = next->regions;
    open_access open = {.opener = next,
                        .buffer = self->windows[range->window],
                        .image = self->images[range->window],
                        .is_held = queue->gate != NULL};
    open.uses[0] = region_in_buffer(self->source, *range);
    bool is_temporary = (next->flags & FLAG_TEMPORARY) != 0;
    if (is_temporary) {
        mqy_result made = mqy_sub_buffer_create(open.buffer, 0, mqy_buffer_size(open.buffer), &open.buffer);
        trial_check_result(self, "the sub-buffer", made, MQY_OK);
    }
    void *address;
    mqy_result result = call_map(self, queue->handle, &open, &address);
    if (trial_check_result(self, "the call", result, trial_admission(self, next, open.uses))) {
        open.address = address;
        model_map(self, queue, &open);
        open.mapped = trial_record(self, queue);
        self->slots[next->slot] = open;
    } else if (is_temporary) {
        mqy_buffer_release(open.buffer);
    }
}

/* Mappings that share an address are unmapped last in, first out. */
static open_access *newest_alike(trial *self, open_access *open)
{
    for (open_access *other = self->slots; other < self->slots + SLOTS; other++) {
        if (other->opener && other->buffer == open->buffer && other->image == open->image &&
            other->address == open->address && other->opener > open->opener)
            open = other;
    }
    return open;
}

/* An unmap that cannot know yet whether the map fails has the old bytes fetched, in case it does. */
static bool early_unmap_fetches(const open_access *open)
{
    return open->place == NOWHERE && region_writes(open->uses);
}

static bool unmaps_early(const trial *self, const step *next, const open_access *open)
{
    bool count_is_known = open->is_held || !early_unmap_fetches(open);
    return (next->flags & FLAG_EARLY) && region_reads(open->uses) &&
           (count_is_known || self->source->may_fail);
}

static void use_mapping(trial *self, const open_access *open)
{
    const region *use = open->uses;
    trial_resume_all(self);
    (void)mqy_event_wait(open->mapped); /* its result is checked with the other events' */
    if (open->failed || !open->address)
        return;
    for (uint64_t row = 0; row < region_rows(use); row++) {
        uint8_t *values = self->model.values[use->window] + region_row_start(use, row);
        uint8_t *mapped = open->address + region_row_start(&open->layout, row);
        if (region_reads(use))
            trial_check_bytes(self, row == 0 ? "the mapping" : "a later row of the mapping", mapped, values,
                              use->width);
        if (region_writes(use)) {
            uint64_t size = region_reads(use) ? use->part : use->width;
            memcpy(values, self->bed->noise + open->opener->noise + row * use->width, size);
            memcpy(mapped, values, size);
        }
    }
}

static void model_write_back(oracle *model, const open_access *open, unsigned device, bool is_early)
{
    const region *use = open->uses;
    if (open->failed && !is_early)
        return;
    if (open->failed || open->place_is_unsure) {
        model->maybe_migrated += 2 * region_size(use);
        if (!open->failed)
            oracle_set_lost(model, use, false);
        oracle_set_unsure(model, use);
        return;
    }
    if (is_early && early_unmap_fetches(open)) {
        if (open->is_held)
            oracle_fetch(model, use, device);
        else
            model->maybe_migrated += region_size(use);
    }
    if (open->place == NOWHERE)
        model->migrated += region_size(use);
    oracle_write(model, use, 1, open->place == NOWHERE ? device : open->place, false);
}

/* An unmap by release is on no queue that the test can finish, so a prefetch waits for it there. */
static void follow_release(trial *self, const open_access *open, const trial_queue *queue)
{
    const region *use = open->uses;
    mqy_result result =
        mqy_buffer_prefetch(queue->handle, self->windows[use->window], use->offset, use->width);
    if (trial_check_result(self, "the prefetch after the release", result, MQY_OK))
        oracle_fetch(&self->model, use, queue->place);
}

/* Returns the queue that did it: one whose device cannot hold the image refuses, and leaves it mapped. */
static trial_queue *unmap_image(trial *self, const open_access *open, trial_queue *queue)
{
    mqy_result refusal = self->refusals[open->uses->window][queue->place];
    trial_check_result(self, "the unmap", mqy_image_unmap(queue->handle, open->image, open->address),
                       refusal);
    return refusal == MQY_OK ? queue : unmap_image(self, open, &self->queues[open->opener->queue]);
}

void step_unmap(trial *self, const step *next, trial_queue *queue)
{
    open_access *open = newest_alike(self, &self->slots[next->slot]);
    bool is_early = unmaps_early(self, next, open);
    if (!is_early)
        use_mapping(self, open);
    bool by_release = (open->opener->flags & FLAG_TEMPORARY) != 0;
    if (by_release) {
        queue = &self->queues[open->opener->queue];
        mqy_buffer_release(open->buffer);
    } else if (open->image) {
        queue = unmap_image(self, open, queue);
    } else {
        trial_check_result(self, "the unmap", mqy_buffer_unmap(queue->handle, open->buffer, open->address),
                           MQY_OK);
    }
    if (region_writes(open->uses))
        model_write_back(&self->model, open, queue->place, is_early);
    if (region_writes(open->uses) && by_release)
        follow_release(self, open, queue);
    *open = (open_access){0};
}
