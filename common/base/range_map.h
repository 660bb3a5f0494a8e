/* Disjoint byte ranges, each with a value that is not zero. Neighbours with equal values merge.
 * Operations take logarithmic time, plus the entries that they remove. It has no lock of its own. */
#ifndef MEMQUAY_BASE_RANGE_MAP_H
#define MEMQUAY_BASE_RANGE_MAP_H

#include "base/run_list.h"

typedef struct range_entry {
    uint64_t begin, end;
    uint64_t value;
} range_entry;

/* For values that are counted references: each entry holds one. */
typedef struct range_value_ops {
    void (*retain)(uint64_t value);
    void (*release)(uint64_t value);
} range_value_ops;

/* A second kind of value, with ops and a count of its own: a pointer plus one. A leak checker follows that,
 * but would not follow one with a high bit set. */
static inline bool range_value_is_tagged(uint64_t value)
{
    return value % 2 == 1 && value > 4096;
}

typedef struct range_node range_node;

/* Zeroed, it is an empty map of plain values. */
typedef struct range_map {
    size_t count;
    range_node *root;
    range_entry only; /* the entry of a map that has no nodes yet */
    const range_value_ops *ops, *tagged_ops;
    size_t tagged_count;
    uint64_t changes; /* while it stays the same, so do the entries */
    range_node *spare;
    uint32_t spare_count, spares_reserved;
    uint32_t height; /* the levels above the leaves */
} range_map;

/* Empties the map and frees all of its memory. */
void range_map_clear(range_map *map);

/* The first entry that overlaps [begin, end), whole. */
bool range_map_find(const range_map *map, uint64_t begin, uint64_t end, range_entry *entry);

/* The longest stretch from begin, up to end, that has one value. In a gap the value is zero. */
range_entry range_map_stretch(const range_map *map, uint64_t begin, uint64_t end);

/* For a walk that never goes back, through a map that does not change meanwhile. Most steps take constant
 * time. Start it with the map, and otherwise zeroed. */
typedef struct range_cursor {
    const range_map *map;
    const range_entry *next, *beyond; /* the rest of a leaf */
} range_cursor;

void range_cursor_seek(range_cursor *self, uint64_t offset);

/* As range_map_stretch. */
static inline range_entry range_cursor_stretch(range_cursor *self, uint64_t begin, uint64_t end)
{
    if (!self->next || self->beyond[-1].end <= begin)
        range_cursor_seek(self, begin);
    while (self->next && self->next->end <= begin)
        self->next++;
    if (!self->next || self->next->begin > begin)
        return (range_entry){begin, self->next ? min_u64(self->next->begin, end) : end, 0};
    return (range_entry){begin, min_u64(self->next->end, end), self->next->value};
}

/* Sets aside memory for that many assignments, in place of any earlier reservation. */
mqy_result range_map_reserve(range_map *map, size_t assignments);

/* Gives the range a value; zero erases it. Needs a reservation, unless it erases or replaces whole entries,
 * or the map is empty. */
void range_map_assign(range_map *map, uint64_t begin, uint64_t end, uint64_t value);

/* The same two for all runs of a list, and after that for further assignments. Nothing may change the map
 * between them. A long list takes time in proportion to its runs. */
mqy_result range_map_reserve_list(range_map *map, const run_list *list, size_t assignments);
void range_map_assign_list(range_map *map, const run_list *list, uint64_t value);

/* Erases the entries for which the function says so, in one pass. It needs no memory. */
typedef bool range_filter(uint64_t value, uint64_t end);
void range_map_erase_if(range_map *map, range_filter *is_unwanted);

#endif
