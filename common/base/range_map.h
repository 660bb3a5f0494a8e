/* Disjoint byte ranges, each with a value that is not zero. Neighbours with equal values merge.
 * Operations take logarithmic time, plus the entries that they remove. It has no lock of its own. */
#ifndef MEMQUAY_BASE_RANGE_MAP_H
#define MEMQUAY_BASE_RANGE_MAP_H

#include "base/support.h"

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

/* Sets aside memory for that many assignments, in place of any earlier reservation. */
mqy_result range_map_reserve(range_map *map, size_t assignments);

/* Gives the range a value; zero erases it. Needs a reservation, unless it erases or replaces whole entries,
 * or the map is empty. */
void range_map_assign(range_map *map, uint64_t begin, uint64_t end, uint64_t value);

#endif
