/* Closing mappings, and writing their bytes back. */
#include "base/log.h"
#include "migration/transfers.h"
#include "objects/access/mapping.h"
#include "planner/plan.h"
#include "residency/pages.h"

/* What the closing of a mapping that writes keeps. */
typedef struct mapped_write {
    object object;
    move_piece piece;
    command *opening; /* while it is not known whether that has failed */
    uint64_t written;
} mapped_write;

static void destroy_mapped_write(object *self)
{
    command_release(((mapped_write *)self)->opening);
    free(self);
}

static mqy_result write_back_unless_failed(command *self)
{
    mapped_write *state = (mapped_write *)self->kept;
    command_await(state->opening);
    if (state->opening->failure)
        return MQY_OK;
    state->written = state->piece.packed_end;
    return transfer_run(self);
}

static mqy_result create_write_back(mqy_queue *queue, const mapping *self, buffer_use *use, command **closing)
{
    mapped_write *state = malloc(sizeof *state);
    if (!state)
        return FAIL_NO_MEMORY("an unmap");
    uint64_t size = use->bytes.width ? use->bytes.width : use->bytes.end - use->bytes.begin; /* of each run */
    *state = (mapped_write){.piece = {0, use->bytes.begin - self->range.use.bytes.begin, size}};
    object_init(&state->object, destroy_mapped_write);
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
        mapping_count_as_migration(*closing);
        transfer_expect_late_source(*closing);
        use->place = place_of(queue);
        use->location = &transfer_move(*closing)->to.at;
    }
    if (self->range.use.reads && !command_is_settled(self->range.opening, UINT64_MAX)) {
        state->opening = command_retain(self->range.opening);
        use->written = &state->written;
        (*closing)->mode = RUN_ON_HOST;
        (*closing)->run = write_back_unless_failed;
    }
    return MQY_OK;
}

/* A write that may come to nothing is tracked by single runs. */
static mqy_result plan_by_rows(plan *work, command *closing, const buffer_use *use)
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
    mqy_result result = plan_prepare_and_commit(work, closing, rows, count);
    free(rows);
    return result;
}

static mqy_result submit_closing(plan *work, const mapping *self, const buffer_use *use, command *closing)
{
    TRY(command_depend(closing, self->range.opening, 0));
    if (self->block)
        TRY(command_list_reserve(&self->block->users));
    TRY(use->written && use->bytes.width ? plan_by_rows(work, closing, use)
                                         : plan_prepare_and_commit(work, closing, use, 1));
    if (self->block)
        command_list_keep_latest(&self->block->users, closing);
    return MQY_OK;
}

/* How far one call has written back a mapping of a paged root, which it does a page at a time. */
typedef struct unmap_progress {
    const mapping *of;
    uint64_t below;
} unmap_progress;

static void shorten_to_page(buffer_use *use, const mqy_queue *queue, const mapping *self,
                            const unmap_progress *done)
{
    uint64_t page_size = pages_size_in(use->root->residency, place_of(queue));
    if (done->of == self)
        use->bytes.begin = done->below;
    if (page_size > 0)
        use->bytes.end = min_u64(use->bytes.end, round_up(use->bytes.begin + 1, page_size));
}

/* Until its last page has been queued the mapping stays open, and so nothing can see the earlier ones. */
static mqy_result submit_unmap(plan *work, mapping *self, unmap_progress *done)
{
    mqy_queue *queue = work->queue;
    command *opening = self->range.opening;
    if (!opening)
        return MQY_OK;
    command_poll(opening);
    buffer_use use = self->range.use;
    use.reads = use.discards = false;
    use.writes = use.writes && !opening->failure;
    if (use.writes && self->block)
        shorten_to_page(&use, queue, self, done);
    command *closing;
    TRY(use.writes ? create_write_back(queue, self, &use, &closing)
                   : command_create(queue, ROLE_SUPPORT, &closing));
    work->overwrites_root =
        use.writes && !use.written && footprint_is_all(&self->range.use.bytes, use.root->size);
    mqy_result result = submit_closing(work, self, &use, closing);
    command_release(closing);
    TRY(result);
    if (use.bytes.end < self->range.use.bytes.end) {
        *done = (unmap_progress){self, use.bytes.end};
        return plan_next_piece(work);
    }
    open_range_unlist(&self->range);
    return MQY_OK;
}

static mqy_result try_to_close(plan *work, mqy_buffer *buffer, void *address, unmap_progress *done,
                               mapping **closed)
{
    mapping *self = mapping_newest_at(buffer, address);
    if (!self)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: 0x%" PRIxPTR " is not mapped through %s", work->what,
                    (uintptr_t)address, buffer->root->label);
    TRY(submit_unmap(work, self, done));
    mapping_set_newest_at(buffer, self->address, self->shadowed);
    *closed = self;
    return MQY_OK;
}

mqy_result mapping_close(const char *what, mqy_queue *queue, mqy_buffer *buffer, void *address)
{
    TRY(buffer_check_range(what, queue, buffer, 0, 0));
    plan work;
    mqy_result result;
    mapping *closed = NULL;
    unmap_progress done = {0};
    plan_begin(&work, what, queue, &(buffer_use){.root = buffer->root}, 1);
    do
        result = try_to_close(&work, buffer, address, &done, &closed);
    while (plan_again(&work, &result));
    if (closed)
        mapping_destroy(closed);
    return result;
}

mqy_result mqy_buffer_unmap(mqy_queue *queue, mqy_buffer *buffer, void *address)
{
    REQUIRE_QUEUE(queue);
    return mapping_close(__func__, queue, buffer, address);
}

/* ---- At a buffer's last release, with nobody to refuse ---- */

/* Closes the mappings that one queue has made. It is a job, since that queue may be gone, and its stream with
 * it. If it is not, its finish waits for the job. */
typedef struct closer {
    mqy_queue *job;    /* or NULL */
    mqy_queue *parent; /* with a reference, or NULL */
} closer;

static mqy_result start_closer(closer *self, const mapping *first)
{
    const root_buffer *root = first->range.use.root;
    unsigned device = root->image ? first->device : space_working_device(root->space, first->device);
    mqy_queue *mapper = first->range.opening->queue;
    if (device == first->device && object_try_retain(&mapper->object))
        self->parent = mapper;
    TRY(queue_create_job(root->space->backgrounds[device], self->parent, &self->job));
    if (!self->parent)
        queue_hold_context(self->job);
    return MQY_OK;
}

static mqy_result close_on_job(closer *on, mapping *self)
{
    if (!on->job)
        TRY(start_closer(on, self));
    plan work;
    mqy_result result;
    plan_begin(&work, "a release", on->job, &(buffer_use){.root = self->range.use.root}, 1);
    unmap_progress done = {0};
    do
        result = submit_unmap(&work, self, &done);
    while (plan_again(&work, &result));
    return result;
}

static void abandon(mapping *self, mqy_result refusal)
{
    log_line(MQY_LOG_ERROR, "a released buffer was not unmapped: %s", mqy_last_error());
    failure *cause = failure_capture(refusal);
    bool has_writes = self->range.use.writes;
    plan work;
    plan_begin(&work, "a release", NULL, &(buffer_use){.root = self->range.use.root}, 1);
    if (has_writes) {
        supply_give_back(&work.spare, self->block);
        open_range_abandon(&work, &self->range, cause);
    } else {
        open_range_unlist(&self->range);
    }
    plan_end(&work, MQY_OK);
    if (!has_writes) {
        failure_release(cause);
        mapping_destroy(self);
    }
}

/* An unmap would have come behind the commands that use the mapped address. */
static void keep_memory_for_its_queue(const mapping *self)
{
    const buffer_use *use = &self->range.use;
    root_buffer *root = use->root;
    command *newest = queue_newest(self->range.opening->queue);
    if (!newest)
        return;
    latch_lock(&root->lock);
    if (self->block)
        pool_block_add_user(self->block, newest);
    for (extent_walk walk = {use->bytes.begin, .end = use->bytes.end};
         residency_next(root->residency, use->place, &walk);) {
        pool_block *in_place = walk.extent->block;
        if (in_place->release == RELEASE_TO_POOL && command_list_reserve(&in_place->users) == MQY_OK)
            command_list_keep_latest(&in_place->users, newest);
    }
    latch_unlock(&root->lock);
    command_release(newest);
}

/* In their queue's order, a closing on a job waits for no opening that its own does not follow. */
static bool comes_before(const mapping *a, const mapping *b)
{
    const command *ours = a->range.opening;
    const command *theirs = b->range.opening;
    return ours->queue == theirs->queue ? ours->sequence < theirs->sequence
                                        : (uintptr_t)ours->queue < (uintptr_t)theirs->queue;
}

/* Takes that many off the list, and returns them in order. It needs no memory. */
static mapping *take_sorted(mapping **list, size_t count)
{
    mapping *first = *list;
    if (count == 1) {
        *list = first->shadowed;
        first->shadowed = NULL;
        return first;
    }
    mapping *a = take_sorted(list, count / 2);
    mapping *b = take_sorted(list, count - count / 2);
    for (mapping **link = &first; a || b; link = &(*link)->shadowed) {
        mapping **least = !b || (a && comes_before(a, b)) ? &a : &b;
        *link = *least;
        *least = (*least)->shadowed;
    }
    return first;
}

/* Returns those that are not empty, in order, and linked as if each shadowed the next. */
static mapping *take_all(mqy_buffer *buffer)
{
    mapping *all = NULL;
    size_t count = 0;
    for (range_entry entry = {0}; range_map_find(&buffer->mappings, entry.end, UINT64_MAX, &entry);) {
        for (mapping *self, *next = (mapping *)(uintptr_t)entry.value; (self = next);) {
            next = self->shadowed;
            if (!self->range.opening) {
                mapping_destroy(self);
                continue;
            }
            self->shadowed = all;
            all = self;
            count++;
        }
    }
    range_map_clear(&buffer->mappings);
    return count > 0 ? take_sorted(&all, count) : NULL;
}

void mappings_close_all(mqy_buffer *buffer)
{
    closer on = {0};
    for (mapping *self, *next = take_all(buffer); (self = next);) {
        next = self->shadowed;
        bool is_queues_last = !next || next->range.opening->queue != self->range.opening->queue;
        keep_memory_for_its_queue(self);
        mqy_result refusal = close_on_job(&on, self);
        if (refusal == MQY_OK)
            mapping_destroy(self);
        else
            abandon(self, refusal);
        if (is_queues_last || refusal != MQY_OK) { /* after a refusal, another device may do */
            mqy_queue_release(on.job);
            mqy_queue_release(on.parent);
            on = (closer){0};
        }
    }
}
