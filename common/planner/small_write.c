#include "planner/small_write.h"

#include "coherence/hazards.h"
#include "coherence/validity.h"
#include "migration/engines.h"
#include "migration/production.h"
#include "planner/prepare.h"
#include "pool/pages.h"

static bool needs_no_planning(const mqy_queue *queue, const buffer_use *use, const memory_extent *there)
{
    const root_buffer *root = use->root;
    const command *last_use = there->block->last_use;
    return (!last_use || last_use->queue == queue) && !(there->is_leaving && tier_has_waiters(there->tier)) &&
           residency_pins(root->residency) == 0 && !root_is_frozen(root) && !production_is_pending(root) &&
           !validity_has_deferred_losses(root->coherence) && !use_leaves_host_stale(use) &&
           hazards_allow_write(root->coherence, &use->bytes, queue);
}

static mqy_result reserve(const mqy_queue *queue, const buffer_use *use, const memory_extent *there,
                          bool changes_validity)
{
    if (changes_validity)
        TRY(validity_reserve_writes(use->root->coherence, use->place, one_change(&use->bytes)));
    TRY(hazards_reserve(use->root->coherence, queue, (change_count){0}, use->place, one_change(&use->bytes)));
    return command_list_reserve(&there->block->users);
}

static bool write_as_part_of(command *open, const buffer_use *use, memory_extent *there, const void *from)
{
    mqy_queue *queue = open->queue;
    mqy_location to = block_location(there->block);
    to.offset += use->bytes.begin - there->runs->begin;
    uint64_t size = use->bytes.end - use->bytes.begin;
    mqy_host_segment segment = {to, (void *)from, size, engine_for_small_write(queue, size)};
    if (PORT_CALL(write, queue->port, queue_stream(queue), &segment, 1) != MQY_OK)
        return false; /* a command of its own then tries again, and reports the failure */
    command_list_keep_latest(&there->block->users, open);
    extent_note(there, USE_WRITES);
    hazards_note_write(use->root->coherence, use->place, &use->bytes, open);
    return true;
}

bool small_write_join(mqy_queue *queue, const buffer_use *use, const void *from)
{
    bool joined = false;
    latch_lock(&use->root->lock);
    extent_run at = use_find(use);
    memory_extent *there = use_is_wide(use, &at) ? NULL : at.extent;
    bool changes_validity = !validity_is_only_in(use->root->coherence, use->place, &use->bytes);
    if (there && needs_no_planning(queue, use, there) &&
        reserve(queue, use, there, changes_validity) == MQY_OK && queue_try_lock_stream(queue)) {
        command *open = queue_open_command(queue);
        joined = open && write_as_part_of(open, use, there, from);
        queue_unlock_stream(queue);
    }
    if (joined && changes_validity)
        validity_note_write(use->root->coherence, use->place, &use->bytes);
    latch_unlock(&use->root->lock);
    return joined;
}
