#include "memory/tracking/plan.h"

#include "memory/contents.h"
#include "memory/tiers/policy.h"
#include "memory/tiers/room.h"
#include "memory/tiers/turns.h"
#include "memory/tracking/backlog.h"
#include "memory/tracking/claims.h"
#include "memory/tracking/clearing.h"
#include "memory/tracking/fetch.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/remnants.h"
#include "memory/tracking/validity.h"

enum {
    FEW_USES = 8 /* a command with no more than these allocates no host memory */
};

static bool starts_root(const buffer_use *uses, size_t index)
{
    return index == 0 || uses[index].root != uses[index - 1].root;
}

static pool_block **block_of(const buffer_use *use)
{
    return &use->root->replicas[use->place].block;
}

/* Every use of the new block will wait for its last owner's work. That should hold up no other queue, unless
 * that would have had to wait for this command anyway. */
static pool_request request_for(mqy_queue *queue, const buffer_use *use)
{
    root_buffer *root = use->root;
    return (pool_request){root->whole.size, block_of(use), queue,
                          use_overwrites_all(use) || !queue_may_stall(queue) ? REUSE_AT_ONCE
                                                                             : REUSE_WHEN_FULL,
                          .image = root->image};
}

static bool is_only_being_cleared(const pool_block *block, const buffer_use *use)
{
    const command *user =
        block->cleared.count > 0 && block->users.count == 1 ? block->users.links->command : NULL;
    return user && user->role == ROLE_FETCH && !command_is_complete(user) && use->root->home != use->place &&
           !validity_has_any(use->root, use->place);
}

/* A command that was refused, or a view that was cancelled, may have left such a block unused. */
static void drop_unused_busy_block(const buffer_use *use)
{
    const pool_block *block = *block_of(use);
    root_buffer *root = use->root;
    if (!block || root_has_claims(root))
        return;
    if (is_only_being_cleared(block, use))
        range_map_clear(&root->replicas[use->place].writers);
    else if (!block->last_use || block->users.count > 0)
        return;
    root_drop_block(root, use->place);
}

static bool lacks_block(const buffer_use *uses, size_t index)
{
    return starts_root(uses, index) && !*block_of(&uses[index]);
}

static mqy_result allocate_blocks(mqy_queue *queue, tier *device, const buffer_use *uses, size_t count)
{
    pool_request few[FEW_USES];
    pool_request *requests = count <= FEW_USES ? few : calloc(count, sizeof *requests);
    if (!requests)
        return FAIL_NO_MEMORY("a command's allocations");
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        if (lacks_block(uses, i))
            requests[missing++] = request_for(queue, &uses[i]);
    }
    mqy_result result = missing > 0 ? pool_allocate(device->pool, requests, missing) : MQY_OK;
    for (size_t i = 0, served = 0; result == MQY_OK && served < missing; i++) {
        if (requests[served].block == block_of(&uses[i])) {
            tier_enter(device, uses[i].root, uses[i].place, true);
            served++;
        }
    }
    if (requests != few)
        free(requests);
    return result;
}

static mqy_result allocate_missing(mqy_queue *queue, const buffer_use *uses, size_t count)
{
    if (count == 0 || uses->place < PLACE_FIRST_DEVICE)
        return MQY_OK;
    tier *device = &uses->root->space->tiers[uses->place];
    uint64_t missing = 0;
    bool adds_contents = false;
    for (size_t i = 0; i < count; i++) {
        drop_unused_busy_block(&uses[i]);
        if (lacks_block(uses, i)) {
            missing = min_u64(missing + uses[i].root->whole.size, LARGEST_BUFFER);
            adds_contents |= uses[i].writes && uses[i].root->validity.count == 0;
        }
    }
    if (missing == 0) {
        if (device->bytes > device->limit)
            room_regain(device);
        return turn_stand_back(device); /* or this thread could keep its operands busy for ever */
    }
    /* While eviction fails, what exists must stay usable, but should not grow without bound. */
    mqy_result result = room_reserve(device, missing);
    if (result == MQY_OK || !adds_contents)
        result = turn_stand_back(device);
    if (result == MQY_OK)
        result = allocate_blocks(queue, device, uses, count);
    room_unreserve(device, missing);
    return result;
}

mqy_result plan_admit(const char *what, const buffer_use *uses, size_t count, const mqy_queue *exempt)
{
    TRY(policy_check_uses(what, uses, count));
    return claims_check(what, uses, count, exempt);
}

mqy_result plan_prepare(command *self, const buffer_use *uses, size_t count)
{
    TRY(allocate_missing(self->queue, uses, count));
    for (const buffer_use *use = uses; use < uses + count; use++) {
        if (use->root->produce)
            TRY(contents_produce_for(self->queue, use));
    }
    for (const buffer_use *use = uses; use < uses + count; use++) {
        root_touch(use->root, use->place);
        if (use->discarded)
            *use->discarded = use->root->was_discarded && validity_has_unwritten(use->root, &use->bytes);
        TRY(backlog_prepare_for(use, self->queue));
        if (*block_of(use))
            TRY(pool_block_order(*block_of(use), self));
        if (use->location) {
            *use->location = root_end(use->root, use->place).at;
            use->location->offset += use->bytes.begin;
        }
        if (use->reads || use->written)
            TRY(fetch_missing(self->queue, use));
        if (use->reads)
            TRY(hazards_order_read(use->root, use->place, &use->bytes, self));
        if (use->writes)
            TRY(hazards_order_write(use->root, &use->bytes, self));
    }
    for (const buffer_use *use = uses; use < uses + count; use++) {
        if (use->discards)
            TRY(clearing_prepare(use, self));
    }
    return MQY_OK;
}

/* For uses of one root. */
static mqy_result reserve(command *self, const buffer_use *uses, size_t count, command_list *remnants)
{
    size_t reads = 0;
    size_t writes = 0;
    size_t strided = 0;
    size_t changes = 0;
    size_t earlier_remnants = remnants->count;
    for (const buffer_use *use = uses; use < uses + count; use++) {
        *(use->bytes.width ? &strided : use->writes ? &writes : &reads) += 1;
        if (use->writes)
            changes += validity_changes(use);
        if (use->written)
            TRY(remnants_create(self, use, remnants));
    }
    writes += remnants->count - earlier_remnants;
    TRY(range_map_reserve(&uses->root->validity, changes));
    TRY(hazards_reserve(uses->root, self->queue, reads, uses->place, writes));
    TRY(backlog_reserve(uses->root, strided));
    return *block_of(uses) ? command_list_reserve(&(*block_of(uses))->users) : MQY_OK;
}

static void record(command *self, const buffer_use *uses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const buffer_use *use = &uses[i];
        if (starts_root(uses, i) && *block_of(use))
            command_list_keep_latest(&(*block_of(use))->users, self);
        root_touch(use->root, use->place);
        if (use->bytes.width)
            backlog_add(use, self);
        else
            hazards_record(use, use->bytes.begin, use->bytes.end, self);
        if (use->writes)
            validity_note_write(use);
    }
    for (size_t i = 0; i < count; i++)
        validity_remember(&uses[i]);
}

mqy_result plan_commit(command *self, const buffer_use *uses, size_t count)
{
    command_list remnants = {0};
    mqy_result result = MQY_OK;
    for (size_t first = 0, end = 1; result == MQY_OK && first < count; end++) {
        if (end == count || starts_root(uses, end)) {
            result = reserve(self, uses + first, end - first, &remnants);
            first = end;
        }
    }
    if (result == MQY_OK)
        result = queue_submit(self);
    if (result == MQY_OK) {
        record(self, uses, count);
        remnants_submit(&remnants);
    }
    command_list_free(&remnants);
    return result;
}

mqy_result plan_prepare_and_commit(command *self, const buffer_use *uses, size_t count)
{
    TRY(plan_prepare(self, uses, count));
    return plan_commit(self, uses, count);
}

/* Serial numbers put buffers that were made together into one slab. */
static int by_root_and_offset(const void *a, const void *b)
{
    const buffer_use *first = a;
    const buffer_use *second = b;
    int order = compare_u64(first->root->serial, second->root->serial);
    return order != 0 ? order : compare_u64(first->bytes.begin, second->bytes.begin);
}

void plan_sort(buffer_use *uses, size_t count)
{
    if (count > 1)
        qsort(uses, count, sizeof *uses, by_root_and_offset);
}

/* With one root locked already. Returns NULL if it has got all; else the one that is busy, and holds none. */
static root_buffer *try_the_others(const buffer_use *uses, size_t count, root_buffer *held)
{
    size_t got = 0;
    while (got < count &&
           (!starts_root(uses, got) || uses[got].root == held || latch_try(&uses[got].root->lock)))
        got++;
    if (got == count)
        return NULL;
    for (size_t i = 0; i < got; i++) {
        if (starts_root(uses, i) && uses[i].root != held)
            latch_unlock(&uses[i].root->lock);
    }
    latch_unlock(&held->lock);
    return uses[got].root;
}

/* It waits for no root while it holds another, which the thread that it waits for may need to evict. */
void plan_lock(const buffer_use *uses, size_t count)
{
    for (root_buffer *next = count > 0 ? uses->root : NULL; next; next = try_the_others(uses, count, next))
        latch_lock(&next->lock);
    for (size_t i = 0; i < count; i++)
        root_mark_as_operand(uses[i].root, true);
}

void plan_unlock(const buffer_use *uses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (starts_root(uses, i)) {
            root_mark_as_operand(uses[i].root, false);
            latch_unlock(&uses[i].root->lock);
        }
    }
}

mqy_result plan_refuse_overlap(const char *what, const buffer_use *first, const buffer_use *second)
{
    if (first->root != second->root || !footprints_overlap(&first->bytes, &second->bytes))
        return MQY_OK;
    return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                "%s: %s [%" PRIu64 ", %" PRIu64 ") and [%" PRIu64 ", %" PRIu64 ") of %s overlap", what,
                first->bytes.width || second->bytes.width ? "rects in bytes" : "bytes", first->bytes.begin,
                first->bytes.end, second->bytes.begin, second->bytes.end, root_label(first->root));
}

/* The locks are held across the submission, so that queues and hazards agree on the order of calls. */
mqy_result plan_and_enqueue(const char *what, command *self, buffer_use *uses, size_t count)
{
    plan_sort(uses, count);
    tier *device = tier_of(self->queue);
    turn mine = {0};
    mqy_result result;
    do {
        plan_lock(uses, count);
        /* A launch is its views, which do not conflict with the others on its queue. */
        result = plan_admit(what, uses, count, self->mode == RUN_UNLOCKED ? self->queue : NULL);
        if (result == MQY_OK)
            result = plan_prepare_and_commit(self, uses, count);
        plan_unlock(uses, count);
    } while (turn_try_again(&mine, device, result));
    return result;
}

mqy_result plan_and_submit(const char *what, command *self, buffer_use *uses, size_t count)
{
    mqy_result result = plan_and_enqueue(what, self, uses, count);
    command_release(self);
    return result;
}
