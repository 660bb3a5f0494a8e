#include "planner/operands.h"

#include "coherence/hazards.h"
#include "coherence/validity.h"
#include "eviction/evictor.h"
#include "planner/admission.h"
#include "residency/pages.h"

enum {
    FEW_OPERANDS = 8 /* a command with no more than these allocates no host memory for them */
};

/* An extent that the command needs. */
typedef struct operand {
    const buffer_use *use;
    uint64_t begin, page_size; /* both 0 for a root that is whole */
    memory_extent *held;       /* or NULL */
    pool_block *block;         /* if there was none */
} operand;

typedef struct operand_demand {
    demand demand;
    mqy_queue *queue;
    operand *operands; /* those of a root are together */
    size_t count;
    shortage also;
    pool_block *also_block;
} operand_demand;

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

static bool is_awaited(const memory_extent *there)
{
    return there->is_leaving && there->tier && tier_has_waiters(there->tier) && !extent_is_pinned(there);
}

static bool has_pages(const buffer_use *use, bool is_admitted)
{
    const residency *memory = use->root->residency;
    if (!pages_cover(memory, use->place, use->bytes.begin, use->bytes.end))
        return false;
    if (is_admitted || !tier_has_waiters(tier_of_uses(use)))
        return true;
    for (extent_walk walk = {use->bytes.begin, .end = use->bytes.end};
         residency_next(memory, use->place, &walk);) {
        if (is_awaited(walk.extent))
            return false;
    }
    return true;
}

static bool is_resident(const buffer_use *use, bool is_admitted, supply *spare)
{
    extent_run at = residency_find(use->root->residency, use->place, use->bytes.begin, use->bytes.end);
    memory_extent *there = at.extent;
    if (!there || at.end < use->bytes.end)
        return there && has_pages(use, is_admitted);
    if (is_admitted || there->block->is_page || !is_unused_and_busy(there, use->root))
        return is_admitted || !is_awaited(there);
    hazards_forget_all_writers(use->root->coherence, use->place);
    supply_remove_extent(spare, there);
    return false;
}

typedef struct residency_check {
    bool are_admitted, are_all_there;
    supply *spare;
} residency_check;

static mqy_result check_span(void *argument, const buffer_use *span)
{
    residency_check *check = argument;
    check->are_all_there &= is_resident(span, check->are_admitted, check->spare);
    return MQY_OK;
}

bool operands_are_resident(const buffer_use *uses, size_t count, bool are_admitted, supply *spare)
{
    residency_check check = {are_admitted, true, spare};
    for (const buffer_use *use = uses; use < uses + count; use++)
        (void)use_visit_spans(use, check_span, &check);
    return check.are_all_there;
}

/* ---- Listing ---- */

/* Such a view is refused before any long work, and before anything is evicted for it. */
static mqy_result check_pages_fit(const buffer_use *use, uint64_t bytes)
{
    const memory_space *space = use->root->space;
    unsigned device = use->place - PLACE_FIRST_DEVICE;
    if (space->memory_sizes[device] == 0 || bytes <= space->memory_sizes[device])
        return MQY_OK;
    return FAIL(MQY_ERROR_OUT_OF_MEMORY,
                "%" PRIu64 " bytes of %s are needed at once, but %s has only %" PRIu64
                "; use a smaller range",
                bytes, use->root->label, space->selectors[device], space->memory_sizes[device]);
}

static mqy_result list_roots_operands(need_walk *walk, operand *list, size_t *count)
{
    uint64_t page_size = walk->page_size;
    uint64_t paged_bytes = 0;
    while (uses_next_need(walk)) {
        range_entry needed = walk->needed;
        if (page_size)
            TRY(check_pages_fit(walk->use, paged_bytes += needed.end - needed.begin));
        for (uint64_t at = needed.begin; at < needed.end;
             at += page_size ? page_size : needed.end, ++*count) {
            if (list)
                list[*count] = (operand){walk->use, at, .page_size = page_size};
        }
    }
    return MQY_OK;
}

/* With a NULL list, it only counts them. */
static mqy_result list_operands(const buffer_use *uses, size_t use_count, operand *list, size_t *count)
{
    *count = 0;
    for (need_walk walk = {.uses = uses}; walk.uses < uses + use_count;) {
        residency *memory = walk.uses->root->residency;
        walk =
            (need_walk){walk.uses, uses + use_count, .page_size = pages_prepared_size(memory, uses->place)};
        if (!list)
            TRY(pages_prepare(memory, uses->place, &walk.page_size));
        TRY(list_roots_operands(&walk, list, count));
    }
    return MQY_OK;
}

/* Or NULL. Other calls may have paged the root, or changed its pages' size, while it was unlocked. */
static memory_extent *extent_of(const operand *self, bool *is_outdated)
{
    const root_buffer *root = self->use->root;
    *is_outdated = pages_prepared_size(root->residency, self->use->place) != self->page_size;
    return *is_outdated ? NULL
                        : residency_find(root->residency, self->use->place, self->begin, root->size).extent;
}

/* ---- Admitting ---- */

/* Every use of the new block will wait for its last owner's work. That should hold up no other queue, unless
 * that would have had to wait for this command anyway. */
static void add_request(operand_demand *self, operand *lacking)
{
    const buffer_use *use = lacking->use;
    const root_buffer *root = use->root;
    demand *wanted = &self->demand;
    bool is_page = lacking->page_size > 0;
    bool reuses = is_page || !self->queue || use_overwrites_all(use) || !queue_may_stall(self->queue);
    uint64_t size = is_page ? min_u64(lacking->page_size, root->size - lacking->begin) : root->size;
    wanted->requests[wanted->count++] =
        (pool_request){is_page ? pages_block_size(root->residency, use->place, lacking->begin) : size,
                       &lacking->block,
                       self->queue,
                       reuses ? REUSE_AT_ONCE : REUSE_WHEN_FULL,
                       .image = root->image,
                       .is_page = is_page};
    wanted->extent_bytes = min_u64(wanted->extent_bytes + size, UINT64_C(1) << 56);
    if (use->writes && !validity_has_contents_in(root->coherence, lacking->begin, lacking->begin + size))
        wanted->at_limit = PASS_UNLESS_EVICTION_FAILS;
}

static void hold(demand *wanted)
{
    operand_demand *self = (operand_demand *)wanted;
    wanted->count = wanted->extent_bytes = 0;
    wanted->at_limit = PASS_LIMIT;
    for (operand *each = self->operands; each < self->operands + self->count; each++) {
        bool is_outdated;
        latch_lock(&each->use->root->lock);
        each->held = extent_of(each, &is_outdated);
        if (each->held) {
            each->held->holds++;
            each->held->is_leaving = false;
        } else if (!is_outdated) {
            add_request(self, each);
        }
        latch_unlock(&each->use->root->lock);
    }
    if (self->also.size > 0)
        wanted->requests[wanted->count++] =
            (pool_request){self->also.size, &self->also_block, .queue = self->also.queue};
}

static void let_go(demand *wanted)
{
    const operand_demand *self = (const operand_demand *)wanted;
    for (size_t i = 0; i < self->count; i++) {
        if (self->operands[i].held)
            self->operands[i].held->holds--;
    }
}

/* A call that has overtaken this one may have brought the extent in meanwhile. */
static mqy_result install(const operand *self, supply *spare)
{
    const buffer_use *use = self->use;
    residency *memory = use->root->residency;
    memory_extent *added = NULL;
    mqy_result result = MQY_OK;
    bool is_outdated;
    if (!extent_of(self, &is_outdated) && !is_outdated)
        result = self->page_size ? pages_add(memory, use->place, self->begin, self->block, &added)
                                 : residency_add(memory, use->place, self->block, NULL, &added);
    if (added)
        extent_enter(added, tier_of_uses(use), true);
    else
        supply_give_back(spare, self->block);
    return result;
}

static mqy_result admit_and_install(operand_demand *self, const buffer_use *uses, size_t count, supply *spare)
{
    tier *device = tier_of_uses(uses);
    TRY(list_operands(uses, count, self->operands, &self->count));
    uses_unlock(uses, count);
    supply_free_spent(spare);
    mqy_result result = admit(uses->root->space, device, &self->demand);
    uses_lock(uses, count);
    TRY(result);
    for (const operand *each = self->operands; each < self->operands + self->count; each++) {
        if (each->block && result == MQY_OK)
            result = install(each, spare);
        else
            supply_give_back(spare, each->block);
    }
    if (self->also.size > 0)
        supply_stock(spare, self->also_block);
    device->reserved -= self->demand.extent_bytes;
    let_go(&self->demand);
    tier_end_flux(device);
    return result;
}

mqy_result operands_admit(mqy_queue *queue, bool is_beside_queue, const buffer_use *uses, size_t count,
                          supply *spare)
{
    size_t needed;
    TRY(list_operands(uses, count, NULL, &needed));
    pool_request few_requests[FEW_OPERANDS + 1];
    operand few_operands[FEW_OPERANDS];
    bool are_few = needed <= FEW_OPERANDS;
    operand_demand self = {{are_few ? few_requests : calloc(needed + 1, sizeof(pool_request)),
                            .asker = {queue, !is_beside_queue}, .hold = hold, .let_go = let_go},
                           is_beside_queue ? NULL : queue,
                           .operands = are_few ? few_operands : calloc(needed, sizeof(operand))};
    if (spare->lacking.tier == tier_of_uses(uses))
        self.also = spare->lacking;
    mqy_result result = self.demand.requests && self.operands ? admit_and_install(&self, uses, count, spare)
                                                              : FAIL_NO_MEMORY("a command's allocations");
    if (!are_few) {
        free(self.demand.requests);
        free(self.operands);
    }
    return result;
}

static mqy_result change_spans_holds(void *change, const buffer_use *span)
{
    for (extent_walk walk = {span->bytes.begin, .end = span->bytes.end};
         residency_next(span->root->residency, span->place, &walk);)
        walk.extent->holds += (unsigned)*(const int *)change;
    return MQY_OK;
}

static void change_holds(const buffer_use *uses, size_t count, int change)
{
    for (const buffer_use *use = uses; use < uses + count; use++)
        (void)use_visit_spans(use, change_spans_holds, &change);
}

void operands_regain(const buffer_use *uses, size_t count)
{
    tier *device = tier_of_uses(uses);
    tier_begin_flux(device);
    change_holds(uses, count, 1);
    uses_unlock(uses, count);
    evictor_regain(uses->root->space->evictor, device);
    uses_lock(uses, count);
    change_holds(uses, count, -1);
    tier_end_flux(device);
}
