/* A plan's locks, and its admission. */
#include "planner/plan.h"

#include "coherence/validity.h"
#include "migration/fetch.h"
#include "migration/transfers.h"
#include "planner/admission.h"
#include "planner/operands.h"
#include "planner/prepare.h"

static void init(plan *self, const char *what, mqy_queue *queue, buffer_use *uses, size_t count)
{
    self->what = what;
    self->queue = queue;
    self->uses = uses;
    self->count = count;
    self->spare = (supply){0};
    self->need = NEEDS_NOTHING;
    self->is_admitted = self->is_beside_queue = false;
    self->operands = NULL;
    self->user = NULL;
}

void plan_begin(plan *self, const char *what, mqy_queue *queue, buffer_use *uses, size_t count)
{
    init(self, what, queue, uses, count);
    uses_sort(uses, count);
    uses_lock(uses, count);
}

bool plan_try_begin(plan *self, const char *what, buffer_use *use)
{
    init(self, what, NULL, use, 1);
    return latch_try(&use->root->lock);
}

void plan_set_user(plan *self, command *user)
{
    self->user = user;
    self->users_own_links = user->dependencies.count;
}

static void forget_links_of_try(const plan *self)
{
    command_list *links = self->user ? &self->user->dependencies : NULL;
    while (links && links->count > self->users_own_links)
        command_release(links->links[--links->count].command);
}

/* Between tries, other calls may evict what has been produced so far, and might do so for ever. */
static bool is_going_in_circles(const plan *self)
{
    uint64_t left = self->spare.produced_bytes / 2;
    for (size_t i = 0; i < self->count && left > 0; i++)
        left -= min_u64(left, self->uses[i].root->size);
    return left > 0;
}

static mqy_result stock_supply(plan *self)
{
    const root_buffer *root = self->uses->root;
    shortage lacking = self->spare.lacking;
    pool_block *block;
    if (lacking.tier) {
        TRY(admit_block(root->space, lacking.tier,
                        (pool_request){lacking.size, &block, .queue = lacking.queue}));
        supply_stock(&self->spare, block);
    } else {
        TRY(admit_first_contents(root->space, lacking.size, lacking.skips_system_memory, &block,
                                 &lacking.tier));
        supply_stock_for_extent(&self->spare, block, lacking);
    }
    return MQY_OK;
}

/* It is called with the locks, and returns with them. */
static mqy_result meet_need(plan *self)
{
    const tier *lacking_in = self->spare.lacking.tier;
    bool is_for_operands = self->need == NEEDS_OPERANDS ||
                           (lacking_in && self->operands && lacking_in->place == self->operands->place);
    self->is_admitted |= is_for_operands || self->need == NEEDS_REGAIN;
    if (self->need == NEEDS_REGAIN) {
        operands_regain(self->operands, self->operand_count);
        return MQY_OK;
    }
    uses_unlock(self->uses, self->count);
    supply_free_spent(&self->spare);
    if (is_for_operands)
        return operands_admit(self->is_beside_queue ? NULL : self->queue, self->operands, self->operand_count,
                              &self->spare);
    mqy_result result = stock_supply(self);
    uses_lock(self->uses, self->count);
    return result;
}

bool plan_again(plan *self, mqy_result *result)
{
    if (*result == MQY_NOT_READY && (self->need != NEEDS_NOTHING || self->spare.lacking.size > 0)) {
        forget_links_of_try(self);
        self->spare.must_finish_at_once = is_going_in_circles(self);
        *result = meet_need(self);
        self->need = NEEDS_NOTHING;
        self->spare.lacking = (shortage){0};
        if (*result == MQY_OK)
            return true;
    }
    plan_end(self, *result);
    return false;
}

void plan_end(plan *self, mqy_result result)
{
    uses_unlock(self->uses, self->count);
    if (supply_is_empty(&self->spare))
        return;
    failure *cause = result == MQY_OK ? NULL : failure_capture(result); /* freeing may set another */
    supply_clear(&self->spare);
    failure_raise_and_release(cause);
}

mqy_result plan_prepare_and_commit(plan *self, command *user, const buffer_use *uses, size_t count)
{
    TRY(plan_prepare(self, user, uses, count));
    return plan_commit(self, user, uses, count);
}

/* The locks are held across the submission, so that queues and hazards agree on the order of calls. */
static mqy_result try_to_submit(plan *self, command *user, bool is_transfer)
{
    pool_block *scratch = NULL;
    /* A launch is its views, which do not conflict with the others on its queue. */
    TRY(plan_check(self, self->uses, self->count, user->mode == RUN_UNLOCKED ? user->queue : NULL));
    TRY(plan_prepare(self, user, self->uses, self->count));
    if (is_transfer)
        TRY(transfer_take_scratch(user, &self->spare, &scratch));
    TRY(plan_commit(self, user, self->uses, self->count));
    if (scratch)
        pool_block_add_user(scratch, user);
    return MQY_OK;
}

static mqy_result submit(const char *what, command *user, buffer_use *uses, size_t count, bool is_transfer)
{
    plan work;
    mqy_result result;
    plan_begin(&work, what, user->queue, uses, count);
    plan_set_user(&work, user);
    do
        result = try_to_submit(&work, user, is_transfer);
    while (plan_again(&work, &result));
    return result;
}

mqy_result plan_and_submit(const char *what, command *user, buffer_use *uses, size_t count)
{
    return submit(what, user, uses, count, false);
}

mqy_result plan_and_submit_transfer(const char *what, command *user, buffer_use *uses, size_t count)
{
    return submit(what, user, uses, count, true);
}

static mqy_result try_to_prefetch(plan *self)
{
    const buffer_use *use = self->uses;
    TRY(plan_check(self, use, 1, NULL));
    TRY(plan_find_operands(self, use, 1));
    TRY(plan_produce(self, use));
    memory_extent *there = residency_whole(use->root->residency, use->place);
    extent_touch(there);
    there->is_promised = true;
    TRY(plan_undo_failed_fetches(self, use));
    if (validity_covers(use->root->coherence, use->place, &use->bytes))
        return MQY_OK;
    mqy_queue *job;
    TRY(queue_create_job(queue_background(self->queue), self->queue, &job));
    mqy_result result = fetch_missing(use->root, job, use->place, &use->bytes, &self->spare);
    mqy_queue_release(job);
    return result;
}

mqy_result plan_prefetch(const char *what, mqy_queue *queue, buffer_use use)
{
    plan work;
    mqy_result result;
    use.reads = true;
    plan_begin(&work, what, queue, &use, 1);
    work.is_beside_queue = true;
    do
        result = try_to_prefetch(&work);
    while (plan_again(&work, &result));
    return result;
}
