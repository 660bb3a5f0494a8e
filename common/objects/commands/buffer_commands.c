/* Write, read and copy, as runs and as rects; fill, prefetch, evict and discard. */
#include "eviction/dismissal.h"
#include "migration/transfers.h"
#include "objects/commands/copy_command.h"
#include "objects/pointers/allocations.h"
#include "planner/open_range.h"
#include "planner/prefetch.h"
#include "planner/small_write.h"

mqy_result mqy_buffer_write(mqy_queue *queue, mqy_buffer *to, uint64_t offset, uint64_t size,
                            const void *from)
{
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range(__func__, queue, to, offset, size));
    buffer_use use = use_of(queue, to, offset, size);
    use.writes = true;
    if (from && size > 0 && size <= MQY_SMALL_TRANSFER && small_writes_may_join(queue) &&
        !allocation_exists_at(space_of(queue), (uintptr_t)from) && small_write_join(queue, &use, from))
        return MQY_OK;
    checked_rect run = rect_of_run(offset, 0, size);
    return copy_submit(__func__, queue, (copy_side){.buffer = to}, (copy_side){.host = from}, &run);
}

mqy_result mqy_buffer_read(mqy_queue *queue, mqy_buffer *from, uint64_t offset, uint64_t size, void *to)
{
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range(__func__, queue, from, offset, size));
    checked_rect run = rect_of_run(0, offset, size);
    return copy_submit(__func__, queue, (copy_side){.host = to}, (copy_side){.buffer = from}, &run);
}

mqy_result mqy_buffer_copy(mqy_queue *queue, mqy_buffer *to, uint64_t to_offset, mqy_buffer *from,
                           uint64_t from_offset, uint64_t size)
{
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range("mqy_buffer_copy's destination", queue, to, to_offset, size));
    TRY(buffer_check_range("mqy_buffer_copy's source", queue, from, from_offset, size));
    checked_rect run = rect_of_run(to_offset, from_offset, size);
    return copy_submit(__func__, queue, (copy_side){.buffer = to}, (copy_side){.buffer = from}, &run);
}

mqy_result mqy_buffer_write_rect(mqy_queue *queue, mqy_buffer *to, const void *from, const mqy_rect *rect)
{
    REQUIRE_QUEUE(queue);
    checked_rect checked;
    TRY(rect_check(__func__, rect, &checked));
    TRY(copy_check_span(__func__, queue, to, &checked.to));
    return copy_submit(__func__, queue, (copy_side){.buffer = to}, (copy_side){.host = from}, &checked);
}

mqy_result mqy_buffer_read_rect(mqy_queue *queue, mqy_buffer *from, void *to, const mqy_rect *rect)
{
    REQUIRE_QUEUE(queue);
    checked_rect checked;
    TRY(rect_check(__func__, rect, &checked));
    TRY(copy_check_span(__func__, queue, from, &checked.from));
    return copy_submit(__func__, queue, (copy_side){.host = to}, (copy_side){.buffer = from}, &checked);
}

mqy_result mqy_buffer_copy_rect(mqy_queue *queue, mqy_buffer *to, mqy_buffer *from, const mqy_rect *rect)
{
    REQUIRE_QUEUE(queue);
    checked_rect checked;
    TRY(rect_check(__func__, rect, &checked));
    TRY(copy_check_span("mqy_buffer_copy_rect's destination", queue, to, &checked.to));
    TRY(copy_check_span("mqy_buffer_copy_rect's source", queue, from, &checked.from));
    return copy_submit(__func__, queue, (copy_side){.buffer = to}, (copy_side){.buffer = from}, &checked);
}

mqy_result mqy_buffer_fill(mqy_queue *queue, mqy_buffer *to, uint64_t offset, uint64_t size,
                           const void *pattern, size_t pattern_size)
{
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range(__func__, queue, to, offset, size));
    TRY(fill_check(__func__, size, pattern, pattern_size));
    if (size == 0)
        return MQY_OK;
    checked_rect run = rect_of_run(offset, 0, size);
    run.shape.pattern = pattern;
    run.shape.pattern_size = pattern_size;
    return copy_fill(__func__, queue, to, &run);
}

mqy_result mqy_buffer_prefetch(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size)
{
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range(__func__, queue, buffer, offset, size));
    return size > 0 ? prefetch_submit(__func__, queue, use_of(queue, buffer, offset, size)) : MQY_OK;
}

static mqy_result try_to_evict(plan *work)
{
    const buffer_use *use = work->uses;
    buffer_use as_if_written = *use;
    as_if_written.writes = true;
    TRY(open_ranges_check(work, &as_if_written, NULL));
    return dismissal_evict(work->queue, use->root, &use->bytes);
}

mqy_result mqy_buffer_evict(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size)
{
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range(__func__, queue, buffer, offset, size));
    if (size == 0)
        return MQY_OK;
    TRY(space_prepare_write_backs(space_of(queue), true));
    buffer_use use = use_of(queue, buffer, offset, size);
    plan work;
    mqy_result result;
    plan_begin(&work, __func__, queue, &use, 1);
    do
        result = try_to_evict(&work);
    while (plan_again(&work, &result));
    return result;
}

static mqy_result try_to_discard(plan *work, command *self)
{
    const buffer_use *use = work->uses;
    TRY(plan_check(work, use, 1, NULL));
    TRY(plan_prepare_and_commit(work, self, use, 1));
    (void)dismissal_follow_discard(self, use->root, &use->bytes);
    return MQY_OK;
}

mqy_result mqy_buffer_discard(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size)
{
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range(__func__, queue, buffer, offset, size));
    if (size == 0)
        return MQY_OK;
    command *self;
    TRY(command_create(queue, ROLE_WORK, &self));
    buffer_use use = use_of(queue, buffer, offset, size);
    use.place = PLACE_ZERO;
    use.writes = true;
    plan work;
    mqy_result result;
    plan_begin(&work, __func__, queue, &use, 1);
    plan_set_user(&work, self);
    do
        result = try_to_discard(&work, self);
    while (plan_again(&work, &result));
    command_release(self);
    return result;
}
