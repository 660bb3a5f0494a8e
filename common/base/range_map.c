/* A treap, ordered by range and balanced by random priorities. */
#include "base/range_map.h"

#include <stdlib.h>

enum {
    NODES_PER_ASSIGNMENT = 2, /* one for the range, and one for the far part of an entry that it splits */
    SPARES_KEPT = 4           /* so that a steady use allocates nothing */
};

struct range_node {
    range_entry entry;
    uint64_t priority;
    range_node *left, *right;
};

static void push_spare(range_map *map, range_node *node)
{
    node->right = map->spare;
    map->spare = node;
    map->spare_count++;
}

static range_node *pop_spare(range_map *map)
{
    range_node *node = map->spare;
    map->spare = node->right;
    map->spare_count--;
    return node;
}

static uint64_t next_priority(range_map *map)
{
    map->seed = map->seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return map->seed >> 16;
}

/* The entries on either side of an offset. One that holds it is the later. */
typedef struct neighbours {
    range_node *earlier, *later;
} neighbours;

static neighbours around(const range_map *map, uint64_t offset)
{
    neighbours found = {NULL, NULL};
    for (range_node *node = map->root; node;) {
        if (node->entry.end > offset) {
            found.later = node;
            node = node->left;
        } else {
            found.earlier = node;
            node = node->right;
        }
    }
    return found;
}

static void retain_value(range_map *map, uint64_t value)
{
    const range_value_ops *ops = value & RANGE_TAG ? map->tagged_ops : map->ops;
    map->tagged_count += value >= RANGE_TAG;
    if (ops)
        ops->retain(value);
}

static void release_value(range_map *map, uint64_t value)
{
    const range_value_ops *ops = value & RANGE_TAG ? map->tagged_ops : map->ops;
    map->tagged_count -= value >= RANGE_TAG;
    if (ops)
        ops->release(value);
}

/* Takes over one reference to the entry's value. */
static void insert(range_map *map, range_entry entry)
{
    range_node *node = pop_spare(map);
    node->entry = entry;
    node->priority = next_priority(map);

    range_node **link = &map->root;
    while (*link && (*link)->priority > node->priority)
        link = entry.begin < (*link)->entry.begin ? &(*link)->left : &(*link)->right;

    range_node **lower = &node->left;
    range_node **higher = &node->right;
    for (range_node *rest = *link; rest;) {
        if (rest->entry.begin < entry.begin) {
            *lower = rest;
            lower = &rest->right;
            rest = rest->right;
        } else {
            *higher = rest;
            higher = &rest->left;
            rest = rest->left;
        }
    }
    *lower = NULL;
    *higher = NULL;
    *link = node;
    map->count++;
}

static void erase(range_map *map, range_node *node)
{
    range_node **link = &map->root;
    while (*link != node)
        link = node->entry.begin < (*link)->entry.begin ? &(*link)->left : &(*link)->right;

    range_node *lower = node->left;
    range_node *higher = node->right;
    while (lower && higher) {
        if (lower->priority > higher->priority) {
            *link = lower;
            link = &lower->right;
            lower = lower->right;
        } else {
            *link = higher;
            link = &higher->left;
            higher = higher->left;
        }
    }
    *link = lower ? lower : higher;
    map->count--;

    release_value(map, node->entry.value);
    push_spare(map, node);
}

/* Takes the range out of an entry that overlaps it. */
static void cut(range_map *map, range_node *node, uint64_t begin, uint64_t end)
{
    range_entry old = node->entry;
    if (old.begin < begin) {
        node->entry.end = begin;
        if (old.end > end) {
            retain_value(map, old.value);
            insert(map, (range_entry){end, old.end, old.value});
        }
    } else if (old.end > end) {
        node->entry.begin = end;
    } else {
        erase(map, node);
    }
}

static bool continues(const range_node *node, range_entry entry)
{
    return node && node->entry.value == entry.value &&
           (node->entry.end == entry.begin || node->entry.begin == entry.end);
}

/* Takes over one reference to the entry's value. Its range is vacant, and lies between the two. */
static void insert_or_merge(range_map *map, range_entry entry, neighbours beside)
{
    if (continues(beside.earlier, entry)) {
        entry.begin = beside.earlier->entry.begin;
        erase(map, beside.earlier);
    }
    if (continues(beside.later, entry)) {
        entry.end = beside.later->entry.end;
        erase(map, beside.later);
    }
    insert(map, entry);
}

void range_map_assign(range_map *map, uint64_t begin, uint64_t end, uint64_t value)
{
    neighbours beside = around(map, begin);
    const range_entry *first = beside.later ? &beside.later->entry : NULL;
    if (begin == end || (first && first->value == value && first->begin <= begin && first->end >= end))
        return;
    map->changes++;
    if (value != 0)
        retain_value(map, value);
    range_entry added = {begin, end, value};
    if (value != 0 && first && first->begin == begin && first->end == end &&
        !continues(beside.earlier, added) && !continues(around(map, end).later, added)) {
        release_value(map, first->value);
        beside.later->entry.value = value;
        return;
    }
    while (beside.later && beside.later->entry.begin < end) {
        bool is_last = beside.later->entry.end >= end;
        cut(map, beside.later, begin, end);
        if (is_last && value == 0)
            return;
        beside = around(map, begin);
    }
    if (value != 0)
        insert_or_merge(map, added, beside);
}

mqy_result range_map_reserve(range_map *map, size_t assignments)
{
    size_t wanted = assignments * NODES_PER_ASSIGNMENT;
    while (map->spare_count > wanted + SPARES_KEPT)
        free(pop_spare(map));
    while (map->spare_count < wanted) {
        range_node *node = malloc(sizeof *node);
        if (!node)
            return FAIL_NO_MEMORY("a range map");
        push_spare(map, node);
    }
    return MQY_OK;
}

bool range_map_find(const range_map *map, uint64_t begin, uint64_t end, range_entry *entry)
{
    const range_node *node = begin < end ? around(map, begin).later : NULL;
    if (!node || node->entry.begin >= end)
        return false;
    *entry = node->entry;
    return true;
}

range_entry range_map_stretch(const range_map *map, uint64_t begin, uint64_t end)
{
    range_entry entry;
    if (!range_map_find(map, begin, end, &entry))
        return (range_entry){begin, end, 0};
    if (entry.begin > begin)
        return (range_entry){begin, entry.begin, 0};
    return (range_entry){begin, min_u64(entry.end, end), entry.value};
}

void range_map_clear(range_map *map)
{
    while (map->root)
        erase(map, map->root);
    while (map->spare)
        free(pop_spare(map));
}
