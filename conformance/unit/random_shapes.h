/* Seeded runs, rects and lists, each with a plain list of the bytes that it has. */
#ifndef MEMQUAY_UNIT_RANDOM_SHAPES_H
#define MEMQUAY_UNIT_RANDOM_SHAPES_H

#include "coherence/footprint.h"

#include <stdlib.h>

enum {
    SPAN = 600
};

typedef struct shape {
    footprint bytes;
    bool has[SPAN];
} shape;

static inline uint64_t below(unsigned *seed, uint64_t bound)
{
    return (uint64_t)rand_r(seed) % bound;
}

static inline shape shape_at(uint64_t begin, mqy_extent extent, mqy_pitches pitches)
{
    shape made = {.bytes = footprint_of_rect(begin, extent, pitches)};
    for (uint64_t z = 0; z < extent.depth; z++) {
        for (uint64_t y = 0; y < extent.height; y++)
            memset(made.has + begin + z * pitches.slice + y * pitches.row, true, extent.width);
    }
    return made;
}

/* Most have the usual pitch or a multiple of it, as the rects of one buffer do. */
static inline shape random_shape(unsigned *seed, uint64_t usual_pitch)
{
    for (;;) {
        uint64_t row = below(seed, 5) ? usual_pitch * (below(seed, 4) ? 1 : 2) : 2 + below(seed, 40);
        mqy_extent extent = {1 + below(seed, below(seed, 2) ? row : 2), 1 + below(seed, SPAN / row), 1};
        uint64_t kind = below(seed, 8);
        if (kind < 2)
            extent = (mqy_extent){row = 1 + below(seed, below(seed, 4) ? 20 : SPAN), 1, 1};
        else if (kind < 4)
            extent = (mqy_extent){extent.width, 1 + below(seed, 7), 1 + below(seed, 12)};
        mqy_pitches pitches = {row, extent.height * row + below(seed, 3) * (below(seed, 2) ? row : 1)};
        uint64_t span = (extent.depth - 1) * pitches.slice + (extent.height - 1) * row + extent.width;
        if (span <= SPAN)
            return shape_at(below(seed, SPAN - span + 1), extent, pitches);
    }
}

/* The same, but one in four is a list, which lasts until two more have been made. */
static inline shape random_shape_or_list(unsigned *seed, uint64_t usual_pitch)
{
    static uint64_t rooms[2][(sizeof(run_list) + SPAN * sizeof(byte_run)) / sizeof(uint64_t)];
    static size_t made_count;
    if (below(seed, 4))
        return random_shape(seed, usual_pitch);
    run_list *list = (run_list *)rooms[made_count++ % COUNT_OF(rooms)];
    list->count = 0;
    shape made = {0};
    uint64_t spacing = 1 + below(seed, below(seed, 2) ? 4 : 100);
    for (uint64_t at = below(seed, SPAN / 2); at < SPAN; at += below(seed, spacing + 1)) {
        byte_run run = {at, min_u64(SPAN, at + 1 + below(seed, 4))};
        run_list_append(list, run);
        memset(made.has + at, true, run.end - at);
        at = run.end;
    }
    made.bytes = footprint_of_list(list);
    return made;
}

#endif
