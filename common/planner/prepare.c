/* The steps before a command's submission. */
#include "planner/prepare.h"

#include "coherence/hazards.h"
#include "coherence/validity.h"
#include "migration/clearing.h"
#include "migration/fetch.h"
#include "migration/production.h"
#include "planner/long_command.h"
#include "planner/operands.h"

mqy_result plan_check(plan *self, const buffer_use *uses, size_t count, mqy_queue *exempt)
{
    for (const buffer_use *use = uses; use < uses + count; use++) {
        if (use->writes && root_is_frozen(use->root))
            return FAIL(MQY_ERROR_READ_ONLY, "%s: %s is %s, and cannot be written", self->what,
                        use->root->label, policy_name(use->root->policy));
    }
    for (const buffer_use *use = uses; use < uses + count; use++) {
        if (residency_pins(use->root->residency) > 0)
            TRY(open_ranges_check(self, use, exempt));
    }
    return MQY_OK;
}

mqy_result plan_find_operands(plan *self, const buffer_use *uses, size_t count)
{
    if (count == 0 || uses->place < PLACE_FIRST_DEVICE)
        return MQY_OK;
    self->operands = uses;
    self->operand_count = count;
    if (uses != self->uses) { /* they may not outlast this try */
        self->lone_operand = *uses;
        self->operands = &self->lone_operand;
        self->operand_count = 1;
    }
    if (!operands_are_resident(self->operands, self->operand_count, self->is_admitted, &self->spare))
        self->need = NEEDS_OPERANDS;
    else if (!self->is_admitted && tier_may_be_over_limit(&uses->root->space->tiers[uses->place]))
        self->need = NEEDS_REGAIN;
    return self->need == NEEDS_NOTHING ? MQY_OK : MQY_NOT_READY;
}

mqy_result plan_produce(plan *self, const buffer_use *use)
{
    if (!production_is_pending(use->root) || use_overwrites_all(use) || !(use->reads || use->writes) ||
        self->overwrites_root || long_command_overwrites_all(self->whole, use->root))
        return MQY_OK;
    return production_start(use->root, self->queue, &self->spare);
}

/* Once it has asked a producer, the failures may be its own, and it would ask for ever. */
mqy_result plan_note_failures(const plan *self, const buffer_use *use)
{
    if (validity_has_deferred_losses(use->root->coherence))
        TRY(validity_record_deferred_losses(use->root->coherence));
    if (self->spare.produced_bytes > 0 || !(use->reads || use->written || use->discards))
        return MQY_OK;
    return validity_undo_failed_fetches(use->root->coherence, use->place, use->bytes.begin, use->bytes.end);
}

static mqy_result join_writers(mqy_queue *queue, const command_link *writers, size_t count, command **joined)
{
    TRY(command_create(queue, ROLE_SUPPORT, joined));
    mqy_result result = MQY_OK;
    for (size_t i = 0; i < count && result == MQY_OK; i++)
        result = command_depend(*joined, writers[i].command, writers[i].read_end);
    if (result == MQY_OK)
        result = queue_submit(*joined);
    if (result != MQY_OK)
        command_release(*joined);
    return result;
}

static mqy_result prepare_memory(void *user, const buffer_use *span)
{
    extent_run at = use_find(span);
    if (span->location)
        *span->location = root_location(span->root, span->place, &at);
    if (!at.extent)
        return MQY_OK;
    TRY(use_note(span, &at, span->writes ? USE_WRITES : USE_READS));
    return pool_block_order(at.extent->block, user);
}

static mqy_result prepare_use(plan *self, command *user, const buffer_use *use)
{
    root_buffer *root = use->root;
    TRY(use_visit_spans(use, prepare_memory, user));
    if (use->bytes.list)
        hazards_expect_list(root->coherence, use->bytes.list);
    if (use->discarded)
        *use->discarded = validity_shows_discard(root->coherence, &use->bytes);
    if (use->reads || use->written)
        TRY(fetch_missing(root, user->queue, use->place, &use->bytes, &self->spare));
    if (use->reads) /* a job reads just once, and so gains nothing by joins */
        TRY(hazards_order_read(root->coherence, use->place, &use->bytes, user,
                               queue_is_job(user->queue) ? NULL : join_writers));
    return use->writes ? hazards_order_write(root->coherence, &use->bytes, user) : MQY_OK;
}

mqy_result plan_prepare(plan *self, command *user, const buffer_use *uses, size_t count)
{
    TRY(plan_find_operands(self, uses, count));
    for (const buffer_use *use = uses; use < uses + count; use++) {
        TRY(plan_produce(self, use));
        TRY(plan_note_failures(self, use));
    }
    for (const buffer_use *use = uses; use < uses + count; use++)
        TRY(prepare_use(self, user, use));
    for (const buffer_use *use = uses; use < uses + count; use++) {
        if (use->discards)
            TRY(clearing_prepare(use->root, use->place, &use->bytes, user, &self->spare));
    }
    return MQY_OK;
}
