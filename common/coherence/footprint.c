#include "coherence/footprint.h"

#include "transfer/move.h"

footprint footprint_of_rect(uint64_t begin, mqy_extent extent, mqy_pitches pitches)
{
    move shape = {.to.pitches = pitches, .from.pitches = pitches, .extent = extent};
    move_simplify(&shape);
    extent = shape.extent;
    pitches = shape.to.pitches;
    uint64_t end =
        begin + (extent.depth - 1) * pitches.slice + (extent.height - 1) * pitches.row + extent.width;
    return extent.height == 1 ? footprint_linear(begin, end)
                              : (footprint){begin, end, extent.width, extent.height, pitches};
}

uint64_t footprint_runs(const footprint *self)
{
    return self->width ? divide_up(self->end - self->begin, self->pitches.slice) * self->height : 1;
}

/* Where the last row that starts at or before a point of the span starts. */
static uint64_t row_start(const footprint *self, uint64_t at, bool *is_last_of_slice)
{
    uint64_t in_slice = (at - self->begin) % self->pitches.slice;
    uint64_t row = min_u64(in_slice / self->pitches.row, self->height - 1);
    *is_last_of_slice = row == self->height - 1;
    return at - in_slice + row * self->pitches.row;
}

bool footprint_next(const footprint *self, uint64_t at, range_entry *run)
{
    at = max_u64(at, self->begin);
    if (at >= self->end)
        return false;
    *run = (range_entry){at, self->end, 0};
    if (!self->width)
        return true;
    bool is_last_of_slice;
    uint64_t start = row_start(self, at, &is_last_of_slice);
    if (at >= start + self->width) {
        start += is_last_of_slice ? self->pitches.slice - (self->height - 1) * self->pitches.row
                                  : self->pitches.row;
        run->begin = start;
    }
    run->end = start + self->width;
    return true;
}

uint64_t footprint_end_below(const footprint *self, uint64_t end)
{
    end = min_u64(end, self->end);
    bool is_last_of_slice;
    return self->width ? min_u64(end, row_start(self, end - 1, &is_last_of_slice) + self->width) : end;
}

static bool have_same_shape(const footprint *a, const footprint *b)
{
    return a->end - a->begin == b->end - b->begin && a->width == b->width && a->height == b->height &&
           a->pitches.row == b->pitches.row && a->pitches.slice == b->pitches.slice;
}

bool footprints_equal(const footprint *a, const footprint *b)
{
    return a->begin == b->begin && have_same_shape(a, b);
}

/* Whether two equal slices share a byte when one starts that far behind the other. */
static bool slices_overlap(const footprint *shape, uint64_t distance)
{
    uint64_t rows = distance / shape->pitches.row;
    uint64_t rest = distance % shape->pitches.row;
    return (rows < shape->height && rest < shape->width) ||
           (rows + 1 < shape->height && shape->pitches.row - rest < shape->width);
}

/* In constant time, since interleaved columns may have millions of rows. */
static bool equal_shapes_overlap(const footprint *a, const footprint *b)
{
    uint64_t distance = max_u64(a->begin, b->begin) - min_u64(a->begin, b->begin);
    uint64_t rest = distance % a->pitches.slice;
    bool has_next_slice = (distance / a->pitches.slice + 1) * a->height < footprint_runs(a);
    return slices_overlap(a, rest) || (has_next_slice && slices_overlap(a, a->pitches.slice - rest));
}

bool footprints_overlap(const footprint *a, const footprint *b)
{
    if (!spans_overlap(a, b))
        return false;
    if (a->width && have_same_shape(a, b))
        return equal_shapes_overlap(a, b);
    range_entry ours;
    range_entry theirs = {0};
    while (footprint_next(a, theirs.begin, &ours) && footprint_next(b, ours.begin, &theirs)) {
        if (theirs.begin < ours.end)
            return true;
    }
    return false;
}

bool footprint_find(const footprint *self, const range_map *map, uint64_t at, range_entry *entry)
{
    range_entry run;
    while (map->count > 0 && footprint_next(self, at, &run) &&
           range_map_find(map, run.begin, self->end, entry)) {
        if (entry->begin < run.end)
            return true;
        at = entry->begin;
    }
    return false;
}
