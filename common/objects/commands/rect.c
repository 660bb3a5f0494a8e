#include "objects/commands/rect.h"

#include "base/sized_struct.h"

/* x + y * row + z * slice, or false if that is beyond any memory. */
static bool offset_of(uint64_t x, uint64_t y, uint64_t z, mqy_pitches pitches, uint64_t *offset)
{
    uint64_t rows;
    uint64_t slices;
    return !__builtin_mul_overflow(y, pitches.row, &rows) &&
           !__builtin_mul_overflow(z, pitches.slice, &slices) && !__builtin_add_overflow(x, rows, offset) &&
           !__builtin_add_overflow(*offset, slices, offset) && *offset <= INT64_MAX / 2;
}

static mqy_result check_side(const char *what, const char *side, mqy_extent extent,
                             const mqy_rect_layout *layout, mqy_pitches *pitches, footprint *bytes)
{
    pitches->row = layout->row_pitch ? layout->row_pitch : extent.width;
    if (pitches->row < extent.width)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the %s's row pitch, %" PRIu64 ", is below the width, %" PRIu64, what, side,
                    pitches->row, extent.width);
    uint64_t least_slice;
    bool fits = !__builtin_mul_overflow(extent.height, pitches->row, &least_slice);
    pitches->slice = layout->slice_pitch ? layout->slice_pitch : least_slice;
    if (fits && pitches->slice < least_slice)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the %s's slice pitch, %" PRIu64 ", is below %" PRIu64 " rows of pitch %" PRIu64,
                    what, side, pitches->slice, extent.height, pitches->row);
    uint64_t begin;
    uint64_t span;
    if (!fits || !offset_of(layout->x, layout->y, layout->z, *pitches, &begin) ||
        !offset_of(extent.width, extent.height - 1, extent.depth - 1, *pitches, &span))
        return FAIL(MQY_ERROR_OUT_OF_RANGE,
                    "%s: the %s overflows: size (" TRIPLE ") at (" TRIPLE "), with pitches %" PRIu64
                    " and %" PRIu64,
                    what, side, extent.width, extent.height, extent.depth, layout->x, layout->y, layout->z,
                    layout->row_pitch, layout->slice_pitch);
    *bytes = footprint_of_rect(begin, extent, *pitches);
    return MQY_OK;
}

mqy_result rect_describe(const char *what, const mqy_rect *rect, checked_rect *checked)
{
    move *shape = &checked->shape;
    *shape = (move){.extent = {rect->width, rect->height, rect->depth}};
    TRY(check_side(what, "destination", shape->extent, &rect->to, &shape->to.pitches, &checked->to));
    return check_side(what, "source", shape->extent, &rect->from, &shape->from.pitches, &checked->from);
}

mqy_result rect_check(const char *what, const mqy_rect *rect, checked_rect *checked)
{
    if (!rect)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: rect is NULL", what);
    mqy_rect ours;
    TRY(STRUCT_READ(mqy_rect, &ours, rect));
    if (ours.width == 0 || ours.height == 0 || ours.depth == 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the size (" TRIPLE ") has a zero; 2D has depth 1", what,
                    ours.width, ours.height, ours.depth);
    TRY(rect_describe(what, &ours, checked));
    move_simplify(&checked->shape);
    return MQY_OK;
}
