/* Finding entries, and changing them one at a time. */
#include "base/range_nodes.h"

/* The way to a slot, with the leaf at level 0. */
typedef struct path {
    range_node *nodes[MOST_LEVELS];
    uint32_t indices[MOST_LEVELS];
} path;

static range_node *new_node(uint32_t capacity)
{
    range_node *node = malloc(sizeof *node + capacity * sizeof node->slots[0]);
    if (node)
        *node = (range_node){.capacity = capacity};
    return node;
}

/* How many of the first slots end at or before the offset. It is no binary search, because loads that do not
 * depend on each other miss the cache together. */
static inline uint32_t slots_up_to(const range_node *node, uint32_t count, uint64_t offset)
{
    if (count == 0 || node->slots[count - 1].end <= offset)
        return count;
    uint32_t passed = 0;
    for (uint32_t i = 0; i < count - 1; i++)
        passed += node->slots[i].end <= offset;
    return passed;
}

/* The first entry that ends after the offset. If there is none, the path leads behind the last. */
static inline range_entry *seek(const range_map *map, uint64_t offset, path *way)
{
    range_node *node = map->root;
    for (uint32_t level = map->height; level > 0; level--) {
        way->nodes[level] = node;
        way->indices[level] = slots_up_to(node, node->count - 1, offset);
        node = child_at(node, way->indices[level]);
    }
    way->nodes[0] = node;
    way->indices[0] = slots_up_to(node, node->count, offset);
    return way->indices[0] < node->count ? &node->slots[way->indices[0]] : NULL;
}

static inline void splice(range_node *node, uint32_t at, uint32_t removed, const range_entry *added,
                          uint32_t count)
{
    uint32_t behind = node->count - at - removed;
    assert(at + count + behind <= node->capacity);
    if (behind > 0 && count != removed)
        memmove(&node->slots[at + count], &node->slots[at + removed], behind * sizeof *added);
    for (uint32_t i = 0; i < count; i++)
        node->slots[at + i] = added[i];
    node->count = at + count + behind;
}

/* Evens out a child and the next one, or makes them one if they fit. */
static void share_slots(range_map *map, range_node *parent, uint32_t index)
{
    range_node *left = child_at(parent, index);
    range_node *right = child_at(parent, index + 1);
    uint32_t total = left->count + right->count;
    uint32_t kept = total <= MOST_SLOTS ? total : total / 2;
    if (kept < left->count) {
        splice(right, 0, 0, &left->slots[kept], left->count - kept);
        left->count = kept;
    } else {
        uint32_t moved = kept - left->count;
        splice(left, left->count, 0, right->slots, moved);
        splice(right, 0, moved, NULL, 0);
    }
    parent->slots[index] = slot_for(left);
    if (right->count > 0) {
        parent->slots[index + 1] = slot_for(right);
    } else {
        splice(parent, index + 1, 1, NULL, 0);
        push_spare(map, right);
    }
}

static void split_child(range_map *map, range_node *parent, uint32_t index)
{
    splice(parent, index + 1, 0, &(range_entry){.value = (uintptr_t)pop_spare(map)}, 1);
    share_slots(map, parent, index);
}

/* After a change to the path's leaf. */
static void rebalance(range_map *map, const path *way)
{
    for (uint32_t level = 0; level < map->height; level++) {
        const range_node *node = way->nodes[level];
        range_node *parent = way->nodes[level + 1];
        uint32_t index = way->indices[level + 1];
        if (node->count > MOST_SLOTS)
            split_child(map, parent, index);
        else if (node->count < LEAST_SLOTS)
            share_slots(map, parent, index > 0 ? index - 1 : 0);
        else
            parent->slots[index] = slot_for(node);
    }
    range_node *root = map->root;
    if (root->count > MOST_SLOTS) {
        map->root = pop_spare(map);
        map->height++;
        splice(map->root, 0, 0, &(range_entry){.value = (uintptr_t)root}, 1);
        split_child(map, map->root, 0);
    } else if (map->height > 0 && root->count == 1) {
        map->root = child_at(root, 0);
        map->height--;
        push_spare(map, root);
    }
    trim_spares(map);
}

/* Puts entries in the place of some in one leaf. The references to their values are the caller's matter. */
static inline void replace(range_map *map, const path *way, uint32_t removed, const range_entry *added,
                           uint32_t count)
{
    splice(way->nodes[0], way->indices[0], removed, added, count);
    map->count = map->count + count - removed;
    if (map->height > 0 || map->count > MOST_SLOTS)
        rebalance(map, way);
}

/* Whether an entry that does not end before the new one overlaps it, or merges with it. */
static bool is_reached(const range_entry *entry, const range_entry *added)
{
    return entry &&
           (entry->begin < added->end || (entry->begin == added->end && entry->value == added->value));
}

/* Clears the new entry's range from an offset onwards, and lengthens it by what it merges with. */
static void clear_from(range_map *map, uint64_t offset, range_entry *added)
{
    path way;
    for (range_entry *next; is_reached(next = seek(map, offset, &way), added);) {
        uint32_t removed = 0;
        for (; way.indices[0] + removed < way.nodes[0]->count && is_reached(next, added); next++, removed++) {
            if (next->end > added->end && next->value != added->value) {
                next->begin = added->end;
                break;
            }
            added->end = max_u64(added->end, next->end);
            release_value(map, next->value);
        }
        replace(map, &way, removed, NULL, 0);
    }
}

/* The new entry takes the slot of the first that it reaches, so replacing whole entries needs no room. */
static void overwrite(range_map *map, range_entry old, range_entry added, path *way)
{
    if (old.end <= added.end) {
        clear_from(map, old.end, &added);
        seek(map, old.begin, way);
    }
    if (old.value == added.value)
        added = (range_entry){min_u64(old.begin, added.begin), max_u64(old.end, added.end), added.value};
    range_entry parts[1 + SLOTS_PER_ASSIGNMENT];
    uint32_t count = 0;
    if (old.begin < added.begin)
        parts[count++] = (range_entry){old.begin, added.begin, old.value};
    if (added.value != 0)
        parts[count++] = added;
    if (old.end > added.end)
        parts[count++] = (range_entry){added.end, old.end, old.value};
    replace(map, way, 1, parts, count);
    if (old.begin < added.begin && old.end > added.end)
        retain_value(map, old.value);
    else if (old.begin >= added.begin && old.end <= added.end)
        release_value(map, old.value);
}

/* Whether the entry has just the new one's range, and the next, in the same leaf or absent, stays apart. */
static bool is_same_range(const range_map *map, const path *way, const range_entry *entry,
                          const range_entry *added)
{
    bool has_next = way->indices[0] + 1 < way->nodes[0]->count;
    return entry->begin == added->begin && entry->end == added->end &&
           (has_next ? !is_reached(entry + 1, added) : map->height == 0);
}

static void assign(range_map *map, uint64_t begin, uint64_t end, uint64_t value)
{
    path way;
    range_entry added = {begin, end, value};
    range_entry *first = seek(map, begin > 0 ? begin - 1 : 0, &way);
    if (first && first->end == begin && first->value != value)
        first = seek(map, begin, &way);
    bool is_vacant = !is_reached(first, &added);
    if (is_vacant ? value == 0 : first->value == value && first->begin <= begin && first->end >= end)
        return;
    map->changes++;
    if (value != 0)
        retain_value(map, value);
    if (is_vacant) {
        replace(map, &way, 0, &added, 1);
    } else if (is_same_range(map, &way, first, &added)) {
        release_value(map, first->value);
        if (value != 0)
            first->value = value;
        else
            replace(map, &way, 1, NULL, 0);
    } else {
        overwrite(map, *first, added, &way);
    }
}

static void assign_without_nodes(range_map *map, range_entry added)
{
    range_entry old = map->count > 0 ? map->only : (range_entry){0};
    bool is_inside = old.begin <= added.begin && added.end <= old.end;
    bool is_outside = old.end <= added.begin || added.end <= old.begin;
    if (added.value == 0 ? is_outside : is_inside && old.value == added.value)
        return;
    assert(map->count == 0 || (added.begin <= old.begin && old.end <= added.end));
    map->changes++;
    map->count = added.value != 0;
    map->only = added;
    if (added.value != 0)
        retain_value(map, added.value);
    if (old.value != 0)
        release_value(map, old.value);
}

void range_map_assign(range_map *map, uint64_t begin, uint64_t end, uint64_t value)
{
    range_entry *only = map->count != 1 ? NULL : map->root ? map->root->slots : &map->only;
    if (only && only->begin == begin && only->end == end && value != 0) {
        if (only->value == value)
            return;
        map->changes++;
        retain_value(map, value);
        release_value(map, only->value);
        only->value = value;
    } else if (begin < end && !map->root) {
        assign_without_nodes(map, (range_entry){begin, end, value});
    } else if (begin < end && (value != 0 || map->count > 0)) {
        assign(map, begin, end, value);
    }
}

/* The root is a leaf. */
static mqy_result grow_root(range_map *map, size_t slots)
{
    uint32_t capacity = FIRST_CAPACITY;
    while (capacity < slots)
        capacity *= 2;
    range_node *grown = new_node(capacity < MOST_SLOTS ? capacity : FULL_CAPACITY);
    if (!grown)
        return FAIL_NO_MEMORY("a range map");
    splice(grown, 0, 0, map->root ? map->root->slots : &map->only, (uint32_t)map->count);
    free(map->root);
    map->root = grown;
    return MQY_OK;
}

/* A rebuild fills its nodes, and takes over the old ones as it has read them. */
static size_t nodes_for_rebuild(const range_map *map, size_t added)
{
    size_t nodes = divide_up(added, MOST_SLOTS) + 1;
    for (size_t slots = divide_up(map->count + added, MOST_SLOTS); slots > 1; nodes += slots)
        slots = divide_up(slots, MOST_SLOTS);
    return nodes;
}

mqy_result range_nodes_reserve(range_map *map, size_t rebuilt_entries, size_t assignments)
{
    size_t most_entries = map->count + rebuilt_entries + assignments * SLOTS_PER_ASSIGNMENT;
    size_t root_slots = min_u64(most_entries, MOST_SLOTS);
    if (root_slots > (map->root ? map->root->capacity : 0))
        TRY(grow_root(map, root_slots));
    /* An assignment adds at most one node to a level, and a level has only as many as its slots can fill. */
    map->spares_reserved = rebuilt_entries > 0 ? (uint32_t)nodes_for_rebuild(map, rebuilt_entries) : 0;
    if (most_entries > MOST_SLOTS || map->height > 0) {
        for (size_t slots = most_entries; slots > 1; slots /= LEAST_SLOTS)
            map->spares_reserved += (uint32_t)min_u64(assignments, divide_up(slots, LEAST_SLOTS));
    }
    trim_spares(map);
    while (map->spare_count < map->spares_reserved) {
        range_node *node = new_node(FULL_CAPACITY);
        if (!node)
            return FAIL_NO_MEMORY("a range map");
        push_spare(map, node);
    }
    return MQY_OK;
}

mqy_result range_map_reserve(range_map *map, size_t assignments)
{
    size_t room = map->root && !map->spare ? min_u64(map->root->capacity, MOST_SLOTS) : 0;
    bool fits_in_root = map->height == 0 && map->count + assignments * SLOTS_PER_ASSIGNMENT <= room;
    return fits_in_root ? MQY_OK : range_nodes_reserve(map, 0, assignments);
}

static inline const range_entry *first_within(const range_map *map, uint64_t begin, uint64_t end)
{
    path way;
    if (begin >= end || map->count == 0)
        return NULL;
    const range_entry *found = map->root ? seek(map, begin, &way) : &map->only;
    return found && found->begin < end && found->end > begin ? found : NULL;
}

bool range_map_find(const range_map *map, uint64_t begin, uint64_t end, range_entry *entry)
{
    const range_entry *found = first_within(map, begin, end);
    if (found)
        *entry = *found;
    return found != NULL;
}

range_entry range_map_stretch(const range_map *map, uint64_t begin, uint64_t end)
{
    const range_entry *found = first_within(map, begin, end);
    if (!found || found->begin > begin)
        return (range_entry){begin, found ? found->begin : end, 0};
    return (range_entry){begin, min_u64(found->end, end), found->value};
}

void range_cursor_seek(range_cursor *self, uint64_t offset)
{
    const range_map *map = self->map;
    path way;
    if (map->root) {
        self->next = seek(map, offset, &way);
        self->beyond = way.nodes[0]->slots + way.nodes[0]->count;
    } else {
        self->next = map->count > 0 && map->only.end > offset ? &map->only : NULL;
        self->beyond = &map->only + 1;
    }
}

static void free_tree(range_map *map, range_node *node, uint32_t level)
{
    for (uint32_t i = 0; i < node->count; i++) {
        if (level > 0)
            free_tree(map, child_at(node, i), level - 1);
        else
            release_value(map, node->slots[i].value);
    }
    free(node);
}

void range_map_clear(range_map *map)
{
    if (map->root)
        free_tree(map, map->root, map->height);
    else if (map->count > 0)
        release_value(map, map->only.value);
    while (map->spare)
        free(pop_spare(map));
    *map = (range_map){.ops = map->ops, .tagged_ops = map->tagged_ops, .changes = map->changes + 1};
}
