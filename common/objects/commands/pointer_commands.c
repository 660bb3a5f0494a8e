/* Copy and fill on plain pointers. */
#include "migration/transfers.h"
#include "objects/commands/rect.h"
#include "objects/pointers/pointers.h"

typedef struct pointer_move {
    const char *what;
    mqy_queue *queue;
    move work;
    allocation *to, *from; /* each with a reference, or NULL */
} pointer_move;

/* Turns bytes that count from the pointer into addresses. */
static mqy_result find_end(const pointer_move *call, const void *pointer, footprint *bytes, move_end *end,
                           allocation **ours)
{
    uint64_t span = bytes->end - bytes->begin;
    if (!pointer)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the pointer for %" PRIu64 " bytes is NULL", call->what,
                    span);
    bytes->begin += (uintptr_t)pointer;
    bytes->end += (uintptr_t)pointer;
    mqy_pitches pitches = end->pitches;
    TRY(pointer_find_end(call->what, space_of(call->queue), bytes->begin, span, end, ours));
    end->pitches = pitches;
    return MQY_OK;
}

/* Submits the move if the checks have passed, and lets go of the allocations. */
static mqy_result submit(const pointer_move *call, mqy_result checks)
{
    command *self = NULL;
    mqy_result result =
        checks == MQY_OK ? transfer_create(call->queue, ROLE_WORK, &call->work, &self) : checks;
    pool_block *bounce = result == MQY_OK ? transfer_settle_path(self) : NULL;
    if (result == MQY_OK)
        result = queue_submit(self);
    transfer_free_bounce(self, bounce, result == MQY_OK);
    if (result == MQY_OK) {
        allocation_add_user(call->to, self);
        allocation_add_user(call->from, self);
    }
    command_release(self);
    object_release((object *)call->to);
    object_release((object *)call->from);
    return result;
}

static mqy_result check_copy(pointer_move *call, void *to, const void *from, checked_rect *rect)
{
    TRY(find_end(call, to, &rect->to, &call->work.to, &call->to));
    TRY(find_end(call, from, &rect->from, &call->work.from, &call->from));
    if (footprints_overlap(&rect->to, &rect->from))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the bytes in [0x%" PRIx64 ", 0x%" PRIx64 ") and [0x%" PRIx64 ", 0x%" PRIx64
                    ") overlap",
                    call->what, rect->to.begin, rect->to.end, rect->from.begin, rect->from.end);
    return MQY_OK;
}

static mqy_result copy(const char *what, mqy_queue *queue, void *to, const void *from, checked_rect *rect)
{
    pointer_move call = {what, queue, rect->shape, NULL, NULL};
    return submit(&call, check_copy(&call, to, from, rect));
}

mqy_result mqy_pointer_copy(mqy_queue *queue, void *to, const void *from, uint64_t size)
{
    REQUIRE_QUEUE(queue);
    checked_rect run = rect_of_run(0, 0, size);
    return size > 0 ? copy(__func__, queue, to, from, &run) : MQY_OK;
}

mqy_result mqy_pointer_copy_rect(mqy_queue *queue, void *to, const void *from, const mqy_rect *rect)
{
    REQUIRE_QUEUE(queue);
    checked_rect checked;
    TRY(rect_check(__func__, rect, &checked));
    return copy(__func__, queue, to, from, &checked);
}

mqy_result mqy_pointer_fill(mqy_queue *queue, void *to, uint64_t size, const void *pattern,
                            size_t pattern_size)
{
    REQUIRE_QUEUE(queue);
    TRY(fill_check(__func__, size, pattern, pattern_size));
    if (size == 0)
        return MQY_OK;
    pointer_move call = {
        __func__, queue,
        .work = {.extent = linear_extent(size), .pattern = pattern, .pattern_size = pattern_size}};
    footprint bytes = footprint_linear(0, size);
    return submit(&call, find_end(&call, to, &bytes, &call.work.to, &call.to));
}
