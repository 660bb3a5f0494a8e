/* A plan's locks, and its admission. */
#include "planner/plan.h"

#include "migration/transfers.h"
#include "planner/admission.h"
#include "planner/long_command.h"
#include "planner/operands.h"
#include "planner/planner.h"

static void init(plan *self, const char *what, mqy_queue *queue, buffer_use *uses, size_t count)
{
    self->what = what;
    self->queue = queue;
    self->uses = uses;
    self->count = count;
    zero_small(&self->spare, sizeof self->spare);
    self->need = NEEDS_NOTHING;
    self->is_admitted = self->is_beside_queue = self->overwrites_root = false;
    self->operands = NULL;
    self->user = NULL;
    self->whole = NULL;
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
    if (is_for_operands)
        return operands_admit(self->queue, self->is_beside_queue, self->operands, self->operand_count,
                              &self->spare);
    planner *closings = self->uses->root->space->planner;
    uint64_t before = planner_closings(closings);
    uses_unlock(self->uses, self->count);
    supply_free_spent(&self->spare);
    if (self->need == NEEDS_TURN)
        planner_await_closing(closings, before, NO_DEADLINE);
    mqy_result result = self->need == NEEDS_NOTHING ? stock_supply(self) : MQY_OK;
    uses_lock(self->uses, self->count);
    return result;
}

mqy_result plan_next_piece(plan *self)
{
    self->need = NEEDS_ANOTHER_TRY;
    self->is_admitted = false;
    self->operands = NULL;
    self->spare.produced_bytes = 0;
    return MQY_NOT_READY;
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
    mqy_result result = plan_prepare(self, user, self->uses, self->count);
    if (self->need == NEEDS_OPERANDS && self->whole)
        TRY(long_command_consider(self));
    TRY(result);
    if (is_transfer)
        TRY(transfer_take_scratch(user, &self->spare, &scratch));
    TRY(plan_commit(self, user, self->uses, self->count));
    if (scratch)
        pool_block_add_user(scratch, user);
    return MQY_OK;
}

static mqy_result submit(const char *what, command *user, buffer_use *uses, size_t count, long_command *whole,
                         bool is_transfer)
{
    plan work;
    mqy_result result;
    plan_begin(&work, what, user->queue, uses, count);
    plan_set_user(&work, user);
    work.whole = whole;
    do
        result = try_to_submit(&work, user, is_transfer);
    while (plan_again(&work, &result));
    return result;
}

mqy_result plan_and_submit(const char *what, command *user, buffer_use *uses, size_t count,
                           long_command *whole)
{
    return submit(what, user, uses, count, whole, false);
}

mqy_result plan_and_submit_transfer(const char *what, command *user, buffer_use *uses, size_t count,
                                    long_command *whole)
{
    return submit(what, user, uses, count, whole, true);
}
