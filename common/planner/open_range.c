#include "planner/open_range.h"

#include "coherence/hazards.h"
#include "planner/planner.h"

static void describe_entry(open_use *entry, const buffer_use *use)
{
    entry->bytes = use->bytes;
    entry->place = use->place;
    entry->writes = use->writes;
    entry->may_write = use->may_write;
}

void open_range_list(open_range *self)
{
    root_buffer *root = self->use.root;
    describe_entry(&self->entry, &self->use);
    self->is_listed = true;
    open_uses_add(root->coherence, &self->entry);
    residency_pin(root->residency);
}

void open_range_unlist(open_range *self)
{
    root_buffer *root = self->use.root;
    if (!self->is_listed)
        return;
    self->is_listed = false;
    open_uses_remove(root->coherence, &self->entry);
    residency_unpin(root->residency, &self->use.bytes);
    planner_note_closing(root->space->planner);
}

mqy_result open_range_order_closing(const open_range *self, command *closing)
{
    const buffer_use *use = &self->use;
    uint64_t first_inside = self->opening->sequence + 1;
    closing->is_brief = true; /* it still gets its own fence on a stream that the caller has */
    closing->answers_from =
        closing->answers_from ? min_u64(closing->answers_from, first_inside) : first_inside;
    TRY(command_depend(closing, self->opening, UINT64_MAX));
    /* A launch on its queue may have lost some of the bytes meanwhile, which it would otherwise vouch for. */
    if (use->reads && (use->writes || use->may_write))
        TRY(hazards_order_read(use->root->coherence, use->place, &use->bytes, closing, NULL));
    return MQY_OK;
}

mqy_result open_range_close_view(plan *work, const open_range *self)
{
    command *closing;
    buffer_use use;
    open_range_closing_use(self, &use);
    TRY(command_create_ending(self->entry.queue, ROLE_WORK, &closing));
    mqy_result result = open_range_order_closing(self, closing);
    if (result == MQY_OK)
        result = plan_commit(work, closing, &use, 1);
    command_release(closing);
    return result;
}

/* ---- Abandoned mappings ---- */

static void drop(open_range *self)
{
    open_range_unlist(self);
    command_release(self->opening);
    failure_release(self->loss);
    free(self);
}

/* A write-back that cannot be made loses the range: its old bytes would be wrong. */
static mqy_result submit_loss(plan *work, const open_range *self, mqy_queue *job)
{
    command *failed;
    TRY(command_create(job, ROLE_WORK, &failed));
    command_fail(failed, FAIL(self->loss->result, "a released buffer's mapping was not written back: %s",
                              self->loss->message));
    buffer_use use = {self->use.root, self->use.bytes, PLACE_ZERO, .writes = true};
    mqy_result result = command_depend(failed, self->opening, 0);
    if (result == MQY_OK)
        result = plan_prepare_and_commit(work, failed, &use, 1);
    command_release(failed);
    return result;
}

static mqy_result settle(plan *work, open_range *self)
{
    mqy_queue *job;
    TRY(queue_create_job(space_background_for(self->use.root->space, PLACE_HOST), NULL, &job));
    queue_hold_context(job);
    mqy_result result = submit_loss(work, self, job);
    mqy_queue_release(job);
    if (result == MQY_OK)
        drop(self);
    return result;
}

void open_range_abandon(plan *work, open_range *self, failure *loss)
{
    self->loss = loss;
    (void)settle(work, self);
}

void open_ranges_drop_all(const root_buffer *root)
{
    for (open_use *left; (left = open_uses_first(root->coherence));)
        drop((open_range *)left);
}

/* ---- Conflicts ---- */

mqy_result open_ranges_check(plan *work, const buffer_use *use, mqy_queue *exempt)
{
    open_use wanted;
    describe_entry(&wanted, use);
    wanted.queue = exempt;
    wanted.long_command = work->whole;
    open_use *open;
    while ((open = open_uses_find_conflict(use->root->coherence, &wanted)) && ((open_range *)open)->loss)
        TRY(settle(work, (open_range *)open));
    if (!open)
        return MQY_OK;
    if (open->long_command) {
        work->need = NEEDS_TURN;
        return MQY_NOT_READY;
    }
    return FAIL(MQY_ERROR_BUSY, "%s: bytes [%" PRIu64 ", %" PRIu64 ") of %s are in a %s that %s; %s it first",
                work->what, open->bytes.begin, open->bytes.end, use->root->label,
                open->queue ? "view" : "mapping",
                open->writes                        ? "writes"
                : open->may_write && use->may_write ? "may write"
                                                    : "reads",
                open->queue ? "end" : "unmap");
}
