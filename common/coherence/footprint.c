#include "coherence/footprint.h"

footprint footprint_of_rect(uint64_t begin, mqy_extent extent, mqy_pitches pitches)
{
    if (extent.depth == 1 || pitches.slice == extent.height * pitches.row)
        return footprint_of_rows(begin, extent.width, extent.height * extent.depth, pitches.row);
    footprint slice = footprint_of_rows(begin, extent.width, extent.height, pitches.row);
    if (!slice.width)
        return footprint_of_rows(begin, slice.end - begin, extent.depth, pitches.slice);
    return (footprint){begin, slice.end + (extent.depth - 1) * pitches.slice, extent.width, extent.height,
                       .pitches = pitches};
}

footprint footprint_of_rows(uint64_t begin, uint64_t width, uint64_t height, uint64_t pitch)
{
    uint64_t end = begin + (height - 1) * pitch + width;
    if (height == 1 || width == pitch)
        return footprint_linear(begin, end);
    return (footprint){begin, end, width, height, .pitches = {.row = pitch, .slice = height * pitch}};
}

uint64_t footprint_slices(const footprint *self)
{
    uint64_t span = self->end - self->begin;
    return self->width && span > self->pitches.slice ? divide_up(span, self->pitches.slice) : 1;
}

uint64_t footprint_runs(const footprint *self)
{
    if (self->list)
        return self->list->count;
    return self->width ? footprint_slices(self) * self->height : 1;
}

uint64_t footprint_planes(const footprint *self)
{
    return self->width ? min_u64(footprint_slices(self), self->height) : 1;
}

footprint footprint_plane(const footprint *self, uint64_t index)
{
    uint64_t slices = footprint_slices(self);
    mqy_pitches pitches = self->pitches;
    if (slices == 1)
        return *self;
    if (slices > self->height)
        return footprint_of_rows(self->begin + index * pitches.row, self->width, slices, pitches.slice);
    return footprint_of_rows(self->begin + index * pitches.slice, self->width, self->height, pitches.row);
}

size_t footprint_clip(const footprint *plane, uint64_t begin, uint64_t end, footprint parts[3])
{
    size_t count = 0;
    for (range_entry run; footprint_next(plane, begin, &run) && run.begin < end; begin = parts[count++].end) {
        uint64_t room = min_u64(end, plane->end) - run.begin;
        uint64_t width = min_u64(run.end - run.begin, room);
        uint64_t rows = width == plane->width ? (room - width) / plane->pitches.row + 1 : 1;
        parts[count] = footprint_of_rows(run.begin, width, rows, plane->pitches.row);
        if (parts[count].end == end)
            return count + 1;
    }
    return count;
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
    if (self->list) {
        byte_run next = self->list->runs[run_list_seek(self->list, 0, at)];
        *run = (range_entry){max_u64(at, next.begin), next.end, 0};
        return true;
    }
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

static bool have_same_shape(const footprint *a, const footprint *b)
{
    return a->end - a->begin == b->end - b->begin && a->width == b->width && a->height == b->height &&
           a->pitches.row == b->pitches.row && a->pitches.slice == b->pitches.slice;
}

/* Whether two equal slices share a byte when one starts that far behind the other. */
static bool slices_overlap(const footprint *shape, uint64_t distance)
{
    uint64_t rows = distance / shape->pitches.row;
    uint64_t rest = distance % shape->pitches.row;
    return (rows < shape->height && rest < shape->width) ||
           (rows + 1 < shape->height && shape->pitches.row - rest < shape->width);
}

/* In constant time, however many planes they have. */
static bool equal_shapes_overlap(const footprint *a, const footprint *b)
{
    uint64_t distance = max_u64(a->begin, b->begin) - min_u64(a->begin, b->begin);
    uint64_t rest = distance % a->pitches.slice;
    bool has_next_slice = (distance / a->pitches.slice + 1) * a->height < footprint_runs(a);
    return slices_overlap(a, rest) || (has_next_slice && slices_overlap(a, a->pitches.slice - rest));
}

/* Whether (start + i * step) % modulus is below the bound for some i below count. The least of those values
 * come right after the sum wraps around, and form such a series themselves, modulo the step. A step above
 * half of the modulus is a small one backwards, so the modulus at least halves each time. */
static bool series_falls_below(uint64_t start, uint64_t step, uint64_t count, uint64_t modulus,
                               uint64_t bound)
{
    start %= modulus;
    step %= modulus;
    if (start < bound)
        return true;
    uint64_t last = start + (count - 1) * step;
    if (step > modulus - step)
        return series_falls_below(last, modulus - step, count, modulus, bound);
    if (step == 0 || last < modulus)
        return false;
    uint64_t next_step = step - modulus % step;
    return series_falls_below(start + next_step, next_step, last / modulus, step, bound);
}

/* Of count pieces of that length, one every pitch bytes from begin, those that overlap the other's span. */
static range_entry pieces_in_span(uint64_t begin, uint64_t length, uint64_t pitch, uint64_t count,
                                  const footprint *other)
{
    uint64_t first = other->begin < begin + length ? 0 : (other->begin - begin - length) / pitch + 1;
    return (range_entry){first, min_u64(count, divide_up(other->end - begin, pitch)), 0};
}

/* A row of a in b's span meets a row of b if its last byte lies less than both widths behind that row's
 * start. */
static bool planes_overlap(const footprint *a, const footprint *b)
{
    range_entry rows = pieces_in_span(a->begin, a->width, a->pitches.row, a->height, b);
    uint64_t last_byte = a->begin + rows.begin * a->pitches.row + a->width - 1;
    return rows.begin < rows.end &&
           series_falls_below(last_byte - b->begin, a->pitches.row, rows.end - rows.begin, b->pitches.row,
                              a->width + b->width - 1);
}

static bool some_plane_overlaps(const footprint *a, const footprint *b)
{
    footprint first = footprint_plane(a, 0);
    uint64_t distance = footprint_plane(a, 1).begin - a->begin;
    range_entry planes = pieces_in_span(a->begin, first.end - first.begin, distance, footprint_planes(a), b);
    for (uint64_t i = planes.begin; i < planes.end; i++) {
        footprint plane = footprint_plane(a, i);
        if (footprints_overlap(b, &plane))
            return true;
    }
    return false;
}

static bool run_overlaps(const footprint *run, const footprint *other)
{
    range_entry next;
    return footprint_next(other, run->begin, &next) && next.begin < run->end;
}

/* Each in turn skips to the other's next run. */
static bool list_overlaps(const run_list *list, const footprint *other)
{
    if (other->list)
        return run_lists_shared_byte(list, other->list) != NO_SHARED_BYTE;
    range_entry run;
    for (size_t i = 0; i < list->count && footprint_next(other, list->runs[i].begin, &run);
         i = run_list_seek(list, i, run.begin)) {
        if (run.begin < list->runs[i].end)
            return true;
    }
    return false;
}

bool footprints_overlap(const footprint *a, const footprint *b)
{
    if (!spans_overlap(a, b))
        return false;
    if (!a->width || !b->width)
        return a->width ? run_overlaps(b, a) : run_overlaps(a, b);
    if (a->list || b->list)
        return a->list ? list_overlaps(a->list, b) : list_overlaps(b->list, a);
    if (have_same_shape(a, b))
        return equal_shapes_overlap(a, b);
    if (footprint_slices(a) > 1)
        return some_plane_overlaps(a, b);
    return footprint_slices(b) > 1 ? some_plane_overlaps(b, a) : planes_overlap(a, b);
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
