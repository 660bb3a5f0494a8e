#include "memory/plan.h"

#include "memory/hazards.h"
#include "memory/remnants.h"
#include "memory/validity.h"
#include "memory/view.h"

enum {
    FEW_USES = 2 /* a command with no more than these allocates no host memory */
};

static bool starts_buffer(const buffer_use *uses, size_t index)
{
    return index == 0 || uses[index].buffer != uses[index - 1].buffer;
}

static void count_device_bytes(memory_space *space, uint64_t added)
{
    uint64_t now = atomic_fetch_add(&space->device_bytes, added) + added;
    uint64_t peak = space->peak_device_bytes;
    while (peak < now && !atomic_compare_exchange_weak(&space->peak_device_bytes, &peak, now))
        continue;
}

static mqy_result allocate_missing(mqy_queue *queue, const buffer_use *uses, size_t count)
{
    pool_request few[FEW_USES];
    pool_request *requests = count <= FEW_USES ? few : calloc(count, sizeof *requests);
    if (!requests)
        return FAIL_NO_MEMORY("a command's allocations");
    size_t missing = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        pool_block **block = &uses[i].buffer->replicas[queue->device].block;
        if (starts_buffer(uses, i) && !*block) {
            requests[missing++] = (pool_request){uses[i].buffer->size, block};
            bytes += uses[i].buffer->size;
        }
    }
    memory_space *space = space_of(queue);
    mqy_result result = missing > 0 ? pool_allocate(&space->pools[queue->device], requests, missing) : MQY_OK;
    if (result == MQY_OK && missing > 0)
        count_device_bytes(space, bytes);
    if (requests != few)
        free(requests);
    return result;
}

mqy_result plan_prepare(command *self, const buffer_use *uses, size_t count)
{
    mqy_queue *queue = self->queue;
    TRY(allocate_missing(queue, uses, count));
    for (const buffer_use *use = uses; use < uses + count; use++) {
        *use->location = buffer_location(use->buffer, queue->device, use->begin);
        if (use->reads || use->written)
            TRY(validity_fetch(queue, use->buffer, use->begin, use->end));
        if (use->reads)
            TRY(hazards_order_read(use->buffer, queue->device, use->begin, use->end, self));
        if (use->writes)
            TRY(hazards_order_write(use->buffer, use->begin, use->end, self));
    }
    return MQY_OK;
}

static mqy_result reserve(command *self, const buffer_use *uses, size_t count, command_list *remnants)
{
    for (size_t i = 0; i < count;) {
        mqy_buffer *buffer = uses[i].buffer;
        size_t reads = 0;
        size_t writes = 0;
        size_t earlier_remnants = remnants->count;
        for (; i < count && uses[i].buffer == buffer; i++) {
            reads += !uses[i].writes;
            writes += uses[i].writes;
            if (uses[i].written)
                TRY(remnants_create(self, &uses[i], remnants));
        }
        TRY(range_map_reserve(&buffer->validity, writes));
        TRY(hazards_reserve(buffer, self->queue, reads, writes + remnants->count - earlier_remnants));
        TRY(command_list_reserve(&buffer->replicas[self->queue->device].block->users));
    }
    return MQY_OK;
}

static void record(command *self, const buffer_use *uses, size_t count)
{
    unsigned device = self->queue->device;
    for (size_t i = 0; i < count; i++) {
        const buffer_use *use = &uses[i];
        if (starts_buffer(uses, i))
            command_list_keep_latest(&use->buffer->replicas[device].block->users, self);
        if (use->writes) {
            hazards_replace_all(use->buffer, use->begin, use->end, self);
            validity_note_write(use->buffer, device, use->begin, use->end);
        } else {
            hazards_add_reader(use->buffer, use->begin, use->end, self);
        }
    }
}

mqy_result plan_commit(command *self, const buffer_use *uses, size_t count)
{
    command_list remnants = {0};
    mqy_result result = reserve(self, uses, count, &remnants);
    if (result == MQY_OK)
        result = queue_submit(self);
    if (result == MQY_OK) {
        record(self, uses, count);
        remnants_submit(&remnants);
    }
    command_list_free(&remnants);
    return result;
}

/* Serial numbers are the lock order, and put buffers that were made together into one slab. */
static int by_buffer_and_offset(const void *a, const void *b)
{
    const buffer_use *first = a;
    const buffer_use *second = b;
    int order = compare_u64(first->buffer->serial, second->buffer->serial);
    return order != 0 ? order : compare_u64(first->begin, second->begin);
}

static mqy_result refuse_overlaps(const char *what, const buffer_use *uses, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const buffer_use *lower = &uses[i - 1];
        if (!starts_buffer(uses, i) && uses[i].begin < lower->end)
            return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                        "%s: bytes [%" PRIu64 ", %" PRIu64 ") and [%" PRIu64 ", %" PRIu64 ") of %s overlap",
                        what, lower->begin, lower->end, uses[i].begin, uses[i].end,
                        buffer_label(lower->buffer));
    }
    return MQY_OK;
}

static mqy_result plan_locked(const char *what, command *self, const buffer_use *uses, size_t count)
{
    TRY(refuse_overlaps(what, uses, count));
    for (size_t i = 0; i < count; i++)
        TRY(views_check_conflict(what, &uses[i], NULL));
    TRY(plan_prepare(self, uses, count));
    return plan_commit(self, uses, count);
}

/* The locks are held across the submission, so that queues and hazards agree on the order of calls. */
mqy_result plan_and_submit(const char *what, command *self, buffer_use *uses, size_t count)
{
    qsort(uses, count, sizeof *uses, by_buffer_and_offset);
    for (size_t i = 0; i < count; i++) {
        if (starts_buffer(uses, i))
            latch_lock(&uses[i].buffer->lock);
    }
    mqy_result result = plan_locked(what, self, uses, count);
    for (size_t i = 0; i < count; i++) {
        if (starts_buffer(uses, i))
            latch_unlock(&uses[i].buffer->lock);
    }
    command_release(self);
    return result;
}
