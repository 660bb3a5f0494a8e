#include "objects/commands/block_check.h"

#include "migration/transfers.h"
#include "objects/pointers/pointers.h"

static const char *const side_names[SIDE_COUNT] = {"destination", "source"};

static mqy_result check_bounds(const block_call *call, const block_survey *survey, block_side side)
{
    const mqy_buffer *buffer = call->ends[side].buffer;
    uint64_t size = buffer ? buffer->size : BLOCK_LIMIT - 1;
    if (survey->bits[side] < BLOCK_LIMIT && survey->spans[side].end <= size)
        return MQY_OK;
    for (size_t i = 0; i < survey->count; i++) {
        const mqy_block *block = &survey->blocks[i];
        uint64_t offset = block_offset(block, side);
        if (block->size > 0 && (offset > size || block->size > size - offset))
            return FAIL(MQY_ERROR_OUT_OF_RANGE,
                        "%s: block %zu's %s, %" PRIu64 " bytes at offset %" PRIu64
                        ", does not fit in %s, of %" PRIu64 " bytes",
                        call->what, i, side_names[side], block->size, offset,
                        buffer ? buffer->root->label : "memory", size);
    }
    return MQY_OK;
}

static mqy_result find_end(const block_call *call, checked_blocks *checked, block_side side)
{
    block_end given = call->ends[side];
    byte_run span = checked->survey.spans[side];
    uintptr_t address;
    TRY(check_bounds(call, &checked->survey, side));
    if (given.buffer) {
        checked->ends[side] = end_on_device(space_of(call->queue), call->queue->device, (mqy_location){0});
        return MQY_OK;
    }
    if (!given.pointer)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the %s's pointer is NULL", call->what, side_names[side]);
    if (__builtin_add_overflow((uintptr_t)given.pointer, span.begin, &address))
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "%s: the offset %" PRIu64 " from %p overflows", call->what,
                    span.begin, given.pointer);
    return pointer_find_end(call->what, space_of(call->queue), address, span.end - span.begin,
                            &checked->ends[side], &checked->allocations[side]);
}

/* Where its offsets count from: in its root, or among addresses. */
static uint64_t base_of(block_end end)
{
    return end.buffer ? end.buffer->offset : (uintptr_t)end.pointer;
}

static bool sides_may_meet(const block_call *call, const block_survey *survey)
{
    block_end to = call->ends[SIDE_TO];
    block_end from = call->ends[SIDE_FROM];
    return (to.buffer ? to.buffer->root : NULL) == (from.buffer ? from.buffer->root : NULL) &&
           base_of(to) + survey->spans[SIDE_TO].begin < base_of(from) + survey->spans[SIDE_FROM].end &&
           base_of(from) + survey->spans[SIDE_FROM].begin < base_of(to) + survey->spans[SIDE_TO].end;
}

/* The first block, from that one on, that has the byte on that side. */
static size_t find_block(const block_survey *survey, size_t index, block_side side, uint64_t offset)
{
    while (index < survey->count &&
           offset - block_offset(&survey->blocks[index], side) >= survey->blocks[index].size)
        index++;
    return index;
}

static mqy_result check_overlaps(const block_call *call, checked_blocks *checked)
{
    const block_survey *survey = &checked->survey;
    uint64_t to_base = base_of(call->ends[SIDE_TO]);
    uint64_t from_base = base_of(call->ends[SIDE_FROM]);
    bool may_meet = sides_may_meet(call, survey);
    bool needs_runs = may_meet || call->ends[SIDE_TO].buffer;
    uint64_t shared;
    TRY(run_list_of_blocks(survey, SIDE_TO, to_base, needs_runs ? &checked->runs[SIDE_TO] : NULL, &shared));
    if (shared != NO_SHARED_BYTE) {
        size_t first = find_block(survey, 0, SIDE_TO, shared);
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the destinations of blocks %zu and %zu overlap, at offset %" PRIu64, call->what,
                    first, find_block(survey, first + 1, SIDE_TO, shared), shared);
    }
    if (may_meet || call->ends[SIDE_FROM].buffer)
        TRY(run_list_of_blocks(survey, SIDE_FROM, from_base, &checked->runs[SIDE_FROM], &shared));
    shared =
        may_meet ? run_lists_shared_byte(checked->runs[SIDE_TO], checked->runs[SIDE_FROM]) : NO_SHARED_BYTE;
    if (shared == NO_SHARED_BYTE)
        return MQY_OK;
    return FAIL(
        MQY_ERROR_INVALID_ARGUMENT,
        "%s: block %zu's destination and block %zu's source overlap, at the destination's offset %" PRIu64,
        call->what, find_block(survey, 0, SIDE_TO, shared - to_base),
        find_block(survey, 0, SIDE_FROM, shared - from_base), shared - to_base);
}

mqy_result blocks_check(const block_call *call, const mqy_block *blocks, size_t count,
                        checked_blocks *checked)
{
    if (count > 0 && !blocks)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the list of %zu blocks is NULL", call->what, count);
    if (count > PTRDIFF_MAX / sizeof *blocks)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: no list can have %zu blocks", call->what, count);
    checked->survey = blocks_survey(blocks, count);
    if (checked->survey.filled_count == 0)
        return MQY_OK;
    TRY(find_end(call, checked, SIDE_TO));
    TRY(find_end(call, checked, SIDE_FROM));
    return check_overlaps(call, checked);
}

void checked_blocks_clear(checked_blocks *self)
{
    for (block_side side = 0; side < SIDE_COUNT; side++) {
        object_release((object *)self->allocations[side]);
        object_release((object *)self->runs[side]);
    }
}
