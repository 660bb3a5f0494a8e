#include "memory/commands/small_write.h"

#include "base/trace.h"
#include "memory/allocations.h"
#include "memory/commands/engines.h"
#include "memory/tiers/policy.h"
#include "memory/tracking/backlog.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/validity.h"

/* Host memory must not be freed under the queue's lock. */
static bool needs_no_planning(const mqy_queue *queue, const buffer_use *use)
{
    root_buffer *root = use->root;
    pool_block *block = root->replicas[use->place].block;
    return block && (!block->last_use || block->last_use->queue == queue) && !root_has_claims(root) &&
           !root_is_frozen(root) && !root->produce && !tier_of(queue)->turn_is_taken &&
           backlog_is_empty(root) && !validity_write_frees_host(use) &&
           hazards_allow_write(root, &use->bytes, queue) && range_map_reserve(&root->validity, 1) == MQY_OK &&
           hazards_reserve(root, queue, 0, use->place, 1) == MQY_OK &&
           command_list_reserve(&block->users) == MQY_OK;
}

static bool write_as_part_of(command *open, const buffer_use *use, const void *from)
{
    mqy_queue *queue = open->queue;
    pool_block *block = use->root->replicas[use->place].block;
    uint64_t size = use->bytes.end - use->bytes.begin;
    mqy_host_segment segment = {{block->location.memory, block->location.offset + use->bytes.begin},
                                (void *)from,
                                size,
                                engine_for_small_write(queue, size)};
    if (PORT_CALL(write, queue->port, queue_stream(queue), &segment, 1) != MQY_OK)
        return false; /* a command of its own then tries again, and reports the failure */
    command_list_keep_latest(&block->users, open);
    root_touch(use->root, use->place);
    hazards_record(use, use->bytes.begin, use->bytes.end, open);
    validity_note_write(use);
    return true;
}

bool small_write_join(mqy_queue *queue, const buffer_use *use, const void *from)
{
    if (queue_stream_is_lent(queue) || trace_is_on || allocation_exists_at(space_of(queue), (uintptr_t)from))
        return false;
    bool joined = false;
    latch_lock(&use->root->lock);
    if (needs_no_planning(queue, use) && queue_try_lock_stream(queue)) {
        command *open = queue_open_command(queue);
        joined = open && write_as_part_of(open, use, from);
        queue_unlock_stream(queue);
    }
    latch_unlock(&use->root->lock);
    return joined;
}
