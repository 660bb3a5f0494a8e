/* What the files of the range map share. It is a B+tree. A leaf's slots are entries. Any other slot has a
 * child as its value, and ends where that does. A small map is one leaf, which is no larger than it needs to
 * be; and until the first reservation it has none. */
#ifndef MEMQUAY_BASE_RANGE_NODES_H
#define MEMQUAY_BASE_RANGE_NODES_H

#include "base/range_map.h"

#include <assert.h>
#include <stdlib.h>

enum {
    MOST_SLOTS = 30,
    LEAST_SLOTS = 8,          /* in any node but the root */
    SLOTS_PER_ASSIGNMENT = 2, /* one for the range, and one for the far part of an entry that it splits */
    FULL_CAPACITY = MOST_SLOTS + SLOTS_PER_ASSIGNMENT, /* a node overflows first, and is then split */
    FIRST_CAPACITY = 4,
    MOST_LEVELS = 18, /* more than memory can fill */
    SPARES_KEPT = 2   /* so that a steady use allocates nothing */
};

struct range_node {
    uint32_t count, capacity;
    range_entry slots[];
};

static inline range_node *child_at(const range_node *node, uint32_t index)
{
    return (range_node *)(uintptr_t)node->slots[index].value;
}

static inline range_entry slot_for(const range_node *child)
{
    return (range_entry){.end = child->slots[child->count - 1].end, .value = (uintptr_t)child};
}

static inline void push_spare(range_map *map, range_node *node)
{
    node->count = 0;
    node->slots[0].value = (uintptr_t)map->spare;
    map->spare = node;
    map->spare_count++;
}

static inline range_node *pop_spare(range_map *map)
{
    range_node *node = map->spare;
    map->spare = child_at(node, 0);
    map->spare_count--;
    return node;
}

static inline void trim_spares(range_map *map)
{
    while (map->spare_count > map->spares_reserved + SPARES_KEPT)
        free(pop_spare(map));
}

static inline void retain_value(range_map *map, uint64_t value)
{
    const range_value_ops *ops = range_value_is_tagged(value) ? map->tagged_ops : map->ops;
    map->tagged_count += range_value_is_tagged(value);
    if (ops)
        ops->retain(value);
}

static inline void release_value(range_map *map, uint64_t value)
{
    const range_value_ops *ops = range_value_is_tagged(value) ? map->tagged_ops : map->ops;
    map->tagged_count -= range_value_is_tagged(value);
    if (ops)
        ops->release(value);
}

/* As range_map_reserve, for a rebuild that adds up to that many entries before the assignments. */
mqy_result range_nodes_reserve(range_map *map, size_t rebuilt_entries, size_t assignments);

#endif
