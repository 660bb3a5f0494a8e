/* Chooses rects of thousands of narrow rows. A program has few pitches, so that its rects often lie side by
 * side in the same rows, and as often cross each other. */
#include "generator.h"

enum {
    WIDEST = 8
};

void generate_pitches(generator *self, uint64_t size)
{
    uint64_t most = size / (2 * (uint64_t)MANY_ROWS);
    self->pitches[0] = most / 2 + below(self, most / 2);
    self->pitches[1] = self->pitches[0] * (2 + below(self, 2)) / (one_in(self, 2) ? 1 : 4);
    self->pitches[2] = WIDEST + 1 + below(self, WIDEST * (uint64_t)4);
}

/* A window's first byte need not start a row of its buffer, so columns meet through sub-buffers too. */
static region place_column(generator *self, unsigned window_index, region shape, mqy_access access)
{
    uint64_t spare = size_of(self, window_index) - region_end(&shape);
    uint64_t first_row = one_in(self, 2) ? 0 : below(self, spare / shape.row_pitch + 1);
    uint64_t x = one_in(self, 2) ? below(self, 2 * (uint64_t)WIDEST) : below(self, shape.row_pitch);
    shape.offset = min_u64(first_row * shape.row_pitch + x, spare);
    shape.window = window_index;
    shape.access = access;
    return shape;
}

/* Slices follow each other at once, after whole rows, or out of step. */
static region with_pitch(generator *self, region shape, uint64_t pitch)
{
    const uint64_t gaps[] = {0, pitch, 1 + below(self, pitch)};
    shape.row_pitch = pitch;
    shape.slice_pitch = shape.height * pitch + gaps[below(self, COUNT_OF(gaps))];
    return shape;
}

bool place_tall_rects(generator *self, unsigned to, unsigned from, region *regions)
{
    static const uint64_t depths[] = {1, 1, 1, 2, 3, 40, 300};
    uint64_t to_pitch = self->pitches[below(self, PITCHES)];
    uint64_t from_pitch = one_in(self, 2) ? to_pitch : self->pitches[below(self, PITCHES)];
    uint64_t rows = min_u64(size_of(self, to) / to_pitch, size_of(self, from) / from_pitch);
    region shape = {.width = 1 + below(self, WIDEST), .depth = depths[below(self, COUNT_OF(depths))]};
    uint64_t slice_rows = min_u64(rows, 6 * (uint64_t)MANY_ROWS) / shape.depth;
    if (slice_rows < 2)
        return false;
    shape.height = slice_rows - 1 - below(self, one_in(self, 2) ? 1 : slice_rows / 2);
    regions[0] = place_column(self, to, with_pitch(self, shape, to_pitch), OVERWRITES);
    regions[1] = place_column(self, from, with_pitch(self, shape, from_pitch), MQY_ACCESS_READ);
    return true;
}
