/* Assigning to a stride map. A rect is cut into pieces where the map's entries end. A tall piece is assigned
 * by column, and any other by row. The reservation and the assignment walk the same pieces in the same order,
 * so neither may change what lies ahead of it. */
#include "coherence/stride_columns.h"

#include <assert.h>
#include <stdlib.h>

enum {
    LEAST_STRIDED_ROWS = 4,
    MOST_COMPARED_COLUMNS = 8 /* so that looking for an equal neighbour takes constant time */
};

static uint64_t value_of(const stride_columns *columns)
{
    return (uintptr_t)columns + 1;
}

static stride_columns *new_columns(const stride_map *map)
{
    stride_columns *columns = malloc(sizeof *columns);
    if (columns)
        *columns = (stride_columns){.values.ops = map->runs.ops};
    return columns;
}

static void free_columns(stride_columns *columns)
{
    range_map_clear(&columns->values);
    free(columns);
}

static void retain_columns(uint64_t value)
{
    columns_of(value)->references++;
}

static void release_columns(uint64_t value)
{
    if (--columns_of(value)->references == 0)
        free_columns(columns_of(value));
}

static const range_value_ops columns_ops = {retain_columns, release_columns};

static void free_spares(stride_columns **first)
{
    while (*first) {
        stride_columns *spare = *first;
        *first = spare->next_spare;
        free_columns(spare);
    }
}

void stride_map_clear(stride_map *map)
{
    range_map_clear(&map->runs);
    free_spares(&map->spare);
}

/* A band is the part of a rect that repeats at one pitch: a slice, or all of it if its slices outnumber its
 * rows. */
typedef struct rect_walk {
    const stride_map *map;
    const footprint *rect;
    uint64_t next_band;
    footprint band;
    uint64_t band_pitch, band_end;
    range_entry piece;
    uint64_t pitch; /* of the columns that the piece is to have; 0 if it is assigned by row */
} rect_walk;

/* Where it can, a band takes in its whole first and last row, so that bands side by side share an entry. */
static bool enter_next_band(rect_walk *walk)
{
    const footprint *rect = walk->rect;
    uint64_t slices = footprint_slices(rect);
    bool is_deep = slices > rect->height;
    if (walk->next_band == (is_deep ? 1 : slices))
        return false;
    walk->band = is_deep ? *rect : footprint_plane(rect, walk->next_band);
    walk->next_band++;
    uint64_t pitch = walk->band_pitch = is_deep ? rect->pitches.slice : rect->pitches.row;
    uint64_t begin = walk->band.begin - walk->band.begin % pitch;
    uint64_t end = begin + (is_deep ? slices : rect->height) * pitch;
    bool straddles_rows = walk->band.end > end;
    walk->piece.end = max_u64(walk->band_end, straddles_rows ? walk->band.begin : begin);
    walk->band_end = max_u64(end, walk->band.end);
    return true;
}

/* Columns of another pitch are repeated up to a common one, unless that makes more of them than rows. */
static uint64_t choose_pitch(range_entry piece, uint64_t band_pitch)
{
    const stride_columns *columns = columns_of(piece.value);
    uint64_t length = piece.end - piece.begin;
    uint64_t pitch = columns ? columns_common_pitch(columns, band_pitch) : band_pitch;
    if (length / LEAST_STRIDED_ROWS < pitch)
        return 0;
    if (columns && pitch != columns->pitch &&
        pitch / columns->pitch * columns->values.count > length / band_pitch)
        return 0;
    return pitch;
}

static bool next_piece(rect_walk *walk)
{
    while (walk->next_band == 0 ||
           !stride_map_next_piece(walk->map, &walk->band, walk->piece.end, walk->band_end, &walk->piece)) {
        if (!enter_next_band(walk))
            return false;
    }
    walk->pitch = choose_pitch(walk->piece, walk->band_pitch);
    return true;
}

/* Goes through the runs to assign in the piece: all of them, or those within its first row of columns. A
 * zeroed run starts it. */
static bool next_run(const rect_walk *walk, range_entry *run)
{
    uint64_t end = walk->pitch ? walk->piece.begin + walk->pitch : walk->piece.end;
    if (!footprint_next(&walk->band, max_u64(run->end, walk->piece.begin), run) || run->begin >= end)
        return false;
    run->end = min_u64(run->end, end);
    return true;
}

static size_t count_runs(const rect_walk *walk)
{
    size_t count = 0;
    for (range_entry run = {0}; next_run(walk, &run);)
        count++;
    return count;
}

static mqy_result repeat_columns(stride_columns *to, const stride_columns *from)
{
    for (uint64_t at = 0; at < to->pitch; at += from->pitch) {
        for (range_entry column = {0}; range_map_find(&from->values, column.end, from->pitch, &column);) {
            TRY(range_map_reserve(&to->values, 1));
            range_map_assign(&to->values, at + column.begin, at + column.end, column.value);
        }
    }
    return MQY_OK;
}

/* Makes a strided piece a whole entry, with columns of its own at that pitch. */
static mqy_result own_columns(stride_map *map, range_entry *piece, uint64_t pitch)
{
    const stride_columns *old = columns_of(piece->value);
    range_entry entry;
    if (old->references == 1 && old->pitch == pitch &&
        range_map_find(&map->runs, piece->begin, piece->end, &entry) && entry.begin == piece->begin &&
        entry.end == piece->end)
        return MQY_OK;
    TRY(range_map_reserve(&map->runs, 1));
    stride_columns *copy = new_columns(map);
    if (!copy)
        return FAIL_NO_MEMORY("a rect's columns");
    copy->pitch = pitch;
    mqy_result result = repeat_columns(copy, old);
    if (result != MQY_OK) {
        free_columns(copy);
        return result;
    }
    piece->value = value_of(copy);
    range_map_assign(&map->runs, piece->begin, piece->end, piece->value);
    return MQY_OK;
}

/* Each plain piece gets a spare, in order, since only the value will tell whether it needs columns. Adds the
 * assignments that the map's runs will take. */
static mqy_result reserve_columns(stride_map *map, const footprint *rect, size_t *assignments)
{
    stride_columns **spare = &map->spare;
    for (rect_walk walk = {.map = map, .rect = rect}; next_piece(&walk);) {
        size_t runs = count_runs(&walk);
        if (!walk.pitch) {
            *assignments += runs;
        } else if (range_value_is_tagged(walk.piece.value)) {
            TRY(own_columns(map, &walk.piece, walk.pitch));
            TRY(range_map_reserve(&columns_of(walk.piece.value)->values, runs + 1)); /* one may wrap around */
        } else {
            if (!*spare && !(*spare = new_columns(map)))
                return FAIL_NO_MEMORY("a rect's columns");
            TRY(range_map_reserve(&(*spare)->values, runs + 2)); /* and one for the old value */
            spare = &(*spare)->next_spare;
            ++*assignments;
        }
    }
    map->changes_when_reserved = map->runs.changes;
    free_spares(*spare ? &(*spare)->next_spare : spare);
    return MQY_OK;
}

mqy_result stride_map_reserve(stride_map *map, const footprint *rect, size_t runs)
{
    map->runs.tagged_ops = &columns_ops;
    if (rect && rect->list && stride_map_is_linear(map))
        return range_map_reserve_list(&map->runs, rect->list, runs);
    if (rect && rect->width && !rect->list)
        TRY(reserve_columns(map, rect, &runs));
    else if (rect)
        runs += footprint_runs(rect);
    return range_map_reserve(&map->runs, runs);
}

static void assign_columns(const rect_walk *walk, stride_columns *columns, uint64_t value)
{
    for (range_entry run = {0}; next_run(walk, &run);) {
        uint64_t begin = run.begin % columns->pitch;
        uint64_t end = begin + (run.end - run.begin);
        range_map_assign(&columns->values, begin, min_u64(end, columns->pitch), value);
        if (end > columns->pitch)
            range_map_assign(&columns->values, 0, end - columns->pitch, value);
    }
}

static void assign_pieces(stride_map *map, const footprint *rect, uint64_t value)
{
    assert(map->changes_when_reserved == map->runs.changes);
    stride_columns **spare = &map->spare;
    for (rect_walk walk = {.map = map, .rect = rect}; next_piece(&walk);) {
        if (!walk.pitch) {
            for (range_entry run = {0}; walk.piece.value != value && next_run(&walk, &run);)
                range_map_assign(&map->runs, run.begin, run.end, value);
        } else if (range_value_is_tagged(walk.piece.value)) {
            assign_columns(&walk, columns_of(walk.piece.value), value);
        } else if (walk.piece.value == value) {
            spare = &(*spare)->next_spare;
        } else {
            stride_columns *columns = *spare;
            *spare = columns->next_spare;
            columns->pitch = walk.pitch;
            range_map_assign(&columns->values, 0, walk.pitch, walk.piece.value);
            assign_columns(&walk, columns, value);
            range_map_assign(&map->runs, walk.piece.begin, walk.piece.end, value_of(columns));
        }
    }
}

static bool are_few_and_equal(const stride_columns *a, const stride_columns *b)
{
    if (!a || !b || a->pitch != b->pitch || a->values.count > MOST_COMPARED_COLUMNS)
        return false;
    for (uint64_t at = 0; at < a->pitch;) {
        range_entry ours = range_map_stretch(&a->values, at, a->pitch);
        range_entry theirs = range_map_stretch(&b->values, at, a->pitch);
        if (ours.end != theirs.end || ours.value != theirs.value)
            return false;
        at = ours.end;
    }
    return true;
}

/* Simplifies the entries on both sides of an offset. */
static void tidy_at(stride_map *map, uint64_t offset)
{
    range_entry earlier = {0};
    range_entry later = {0};
    if (range_map_find(&map->runs, offset - 1, offset, &earlier))
        stride_map_flatten(map, earlier);
    if (range_map_find(&map->runs, offset, offset + 1, &later))
        stride_map_flatten(map, later);
    if (columns_of(later.value) && columns_of(earlier.value) &&
        range_map_find(&map->runs, offset - 1, offset, &earlier) &&
        range_map_find(&map->runs, offset, offset + 1, &later) &&
        are_few_and_equal(columns_of(earlier.value), columns_of(later.value)))
        range_map_assign(&map->runs, later.begin, later.end, earlier.value);
}

static void assign_run(stride_map *map, uint64_t begin, uint64_t end, uint64_t value)
{
    range_map_assign(&map->runs, begin, end, value);
    if (!stride_map_is_linear(map)) {
        tidy_at(map, begin);
        tidy_at(map, end);
    }
}

void stride_map_assign(stride_map *map, const footprint *bytes, uint64_t value)
{
    if (!bytes->width) {
        assign_run(map, bytes->begin, bytes->end, value);
    } else if (bytes->list && stride_map_is_linear(map)) {
        range_map_assign_list(&map->runs, bytes->list, value);
    } else if (bytes->list) {
        for (size_t i = 0; i < bytes->list->count; i++)
            assign_run(map, bytes->list->runs[i].begin, bytes->list->runs[i].end, value);
    } else if (value != 0 || !stride_map_is_empty(map)) {
        assign_pieces(map, bytes, value);
        for (rect_walk walk = {.map = map, .rect = bytes}; !stride_map_is_linear(map) && next_piece(&walk);) {
            tidy_at(map, walk.piece.begin);
            tidy_at(map, walk.piece.end);
        }
    }
}

mqy_result stride_map_set(stride_map *map, const footprint *bytes, uint64_t value)
{
    if (bytes->width && stride_map_all_are(map, bytes, value))
        return MQY_OK;
    TRY(stride_map_reserve(map, bytes, 0));
    stride_map_assign(map, bytes, value);
    return MQY_OK;
}
