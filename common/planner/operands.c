#include "planner/operands.h"

#include "coherence/hazards.h"
#include "coherence/validity.h"
#include "eviction/evictor.h"
#include "planner/admission.h"

enum {
    FEW_USES = 8 /* a command with no more than these allocates no host memory for them */
};

typedef struct operand {
    memory_extent *held; /* or NULL */
    pool_block *block;   /* if it had none */
} operand;

typedef struct operand_demand {
    demand demand;
    mqy_queue *queue;
    const buffer_use *uses;
    size_t count;
    operand *operands; /* by use, and then the supply's */
    shortage also;
} operand_demand;

static memory_extent *extent_of(const buffer_use *use)
{
    return residency_whole(use->root->residency, use->place);
}

static tier *tier_of_uses(const buffer_use *uses)
{
    return &uses->root->space->tiers[uses->place];
}

/* ---- What is there ---- */

static bool is_only_being_cleared(const memory_extent *there, const root_buffer *root)
{
    const command_list *users = &there->block->users;
    const command *user = there->cleared.runs.count > 0 && users->count == 1 ? users->links->command : NULL;
    return user && user->role == ROLE_FETCH && !command_is_complete(user) &&
           residency_home(root->residency) != there->place &&
           !validity_has_any(root->coherence, there->place);
}

/* A command that was refused, or a view that was cancelled, may have left a block that ties every later use
 * to its queue. */
static bool is_unused_and_busy(const memory_extent *there, const root_buffer *root)
{
    return residency_pins(root->residency) == 0 && there->holds == 0 &&
           ((there->block->last_use && there->block->users.count == 0) || is_only_being_cleared(there, root));
}

bool operands_are_resident(const buffer_use *uses, size_t count, bool are_admitted, supply *spare)
{
    bool are_all_there = true;
    for (const buffer_use *use = uses; use < uses + count; use++) {
        memory_extent *there = extent_of(use);
        if (there && !are_admitted && is_unused_and_busy(there, use->root)) {
            hazards_forget_all_writers(use->root->coherence, use->place);
            supply_remove_extent(spare, there);
            there = NULL;
        }
        are_all_there &=
            there && (are_admitted || !there->is_leaving || !tier_has_waiters(tier_of_uses(use)) ||
                      residency_pins(use->root->residency) > 0);
    }
    return are_all_there;
}

/* ---- Admitting ---- */

/* Every use of the new block will wait for its last owner's work. That should hold up no other queue, unless
 * that would have had to wait for this command anyway. */
static void add_request(operand_demand *self, const buffer_use *use, operand *its)
{
    const root_buffer *root = use->root;
    demand *wanted = &self->demand;
    bool reuses = !self->queue || use_overwrites_all(use) || !queue_may_stall(self->queue);
    wanted->requests[wanted->count++] = (pool_request){
        root->size, &its->block, self->queue, reuses ? REUSE_AT_ONCE : REUSE_WHEN_FULL, .image = root->image};
    wanted->extent_bytes = min_u64(wanted->extent_bytes + root->size, UINT64_C(1) << 56);
    if (use->writes && !validity_has_contents(root->coherence))
        wanted->at_limit = PASS_UNLESS_EVICTION_FAILS;
}

static void hold(demand *wanted)
{
    operand_demand *self = (operand_demand *)wanted;
    wanted->count = wanted->extent_bytes = 0;
    wanted->at_limit = PASS_LIMIT;
    for (size_t i = 0; i < self->count; i++) {
        const buffer_use *use = &self->uses[i];
        self->operands[i] = (operand){0};
        if (!use_starts_root(self->uses, i))
            continue;
        latch_lock(&use->root->lock);
        memory_extent *there = self->operands[i].held = extent_of(use);
        if (there) {
            there->holds++;
            there->is_leaving = false;
        } else {
            add_request(self, use, &self->operands[i]);
        }
        latch_unlock(&use->root->lock);
    }
    self->operands[self->count] = (operand){0};
    if (self->also.size > 0)
        wanted->requests[wanted->count++] =
            (pool_request){self->also.size, &self->operands[self->count].block, .queue = self->also.queue};
}

static void let_go(demand *wanted)
{
    const operand_demand *self = (const operand_demand *)wanted;
    for (size_t i = 0; i < self->count; i++) {
        if (self->operands[i].held)
            self->operands[i].held->holds--;
    }
}

/* A call that has overtaken this one may have brought the root in meanwhile. */
static mqy_result install(const buffer_use *use, pool_block *block, supply *spare)
{
    memory_extent *added = NULL;
    mqy_result result =
        extent_of(use) ? MQY_OK : residency_add(use->root->residency, use->place, block, NULL, &added);
    if (added)
        extent_enter(added, tier_of_uses(use), true);
    else
        supply_give_back(spare, block);
    return result;
}

static mqy_result admit_and_install(operand_demand *self, supply *spare)
{
    tier *device = tier_of_uses(self->uses);
    mqy_result result = admit(self->uses->root->space, device, &self->demand);
    uses_lock(self->uses, self->count);
    TRY(result);
    for (size_t i = 0; i < self->count; i++) {
        mqy_result installed =
            self->operands[i].block ? install(&self->uses[i], self->operands[i].block, spare) : MQY_OK;
        result = result == MQY_OK ? installed : result;
    }
    if (self->also.size > 0)
        supply_stock(spare, self->operands[self->count].block);
    device->reserved -= self->demand.extent_bytes;
    let_go(&self->demand);
    tier_end_flux(device);
    return result;
}

mqy_result operands_admit(mqy_queue *queue, const buffer_use *uses, size_t count, supply *spare)
{
    pool_request few_requests[FEW_USES + 1];
    operand few_operands[FEW_USES + 1];
    bool are_few = count <= FEW_USES;
    operand_demand self = {
        {are_few ? few_requests : calloc(count + 1, sizeof(pool_request)), .hold = hold, .let_go = let_go},
        queue,
        uses,
        count,
        .operands = are_few ? few_operands : calloc(count + 1, sizeof(operand))};
    if (spare->lacking.tier == tier_of_uses(uses))
        self.also = spare->lacking;
    mqy_result result;
    if (self.demand.requests && self.operands) {
        result = admit_and_install(&self, spare);
    } else {
        uses_lock(uses, count);
        result = FAIL_NO_MEMORY("a command's allocations");
    }
    if (!are_few) {
        free(self.demand.requests);
        free(self.operands);
    }
    return result;
}

void operands_regain(const buffer_use *uses, size_t count)
{
    tier *device = tier_of_uses(uses);
    tier_begin_flux(device);
    for (size_t i = 0; i < count; i++)
        extent_of(&uses[i])->holds++;
    uses_unlock(uses, count);
    evictor_regain(uses->root->space->evictor, device);
    uses_lock(uses, count);
    for (size_t i = 0; i < count; i++)
        extent_of(&uses[i])->holds--;
    tier_end_flux(device);
}
