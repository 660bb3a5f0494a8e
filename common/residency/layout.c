#include "residency/layout.h"

/* Runs keep their alignment, so that a mapping can lie in one. */
static mqy_result add_uncovered(const residency *root, uint64_t root_size, place where, range_entry bytes,
                                range_map *runs)
{
    uint64_t end = min_u64(round_up(bytes.end, BLOCK_ALIGNMENT), root_size);
    for (extent_run part = {.end = bytes.begin - bytes.begin % BLOCK_ALIGNMENT}; part.end < end;) {
        part = residency_find(root, where, part.end, end);
        if (part.extent)
            continue;
        TRY(range_map_reserve(runs, 1));
        range_map_assign(runs, part.begin, part.end, 1);
    }
    return MQY_OK;
}

/* Runs for its rows would save little, and it could no longer move as a rect. */
static bool is_dense(const footprint *bytes)
{
    return bytes->pitches.row <= 2 * max_u64(bytes->width, BLOCK_ALIGNMENT);
}

mqy_result layout_for(const residency *root, uint64_t root_size, place where, const fragment_list *needed,
                      extent_layout *layout)
{
    for (size_t i = 0; i < needed->count && !residency_whole(root, where); i++) {
        footprint bytes = needed->items[i].bytes;
        if (is_dense(&bytes))
            bytes = footprint_linear(bytes.begin, bytes.end);
        for (range_entry run = {0}; footprint_next(&bytes, run.end, &run);)
            TRY(add_uncovered(root, root_size, where, run, &layout->runs));
    }
    for (range_entry run = {0}; range_map_find(&layout->runs, run.end, UINT64_MAX, &run);)
        layout->size += run.end - run.begin;
    return MQY_OK;
}
