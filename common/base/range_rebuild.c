/* Changing much of a range map at once: its entries stream from the old leaves into new, full ones, and the
 * levels above are built again. That takes a tenth of the time of an assignment for each. */
#include "base/range_nodes.h"

enum {
    FEWEST_REBUILT_RUNS = 64,
    MOST_ENTRIES_PER_RUN = 8,     /* in a map that is worth rebuilding for a list */
    LINK_SLOT = FULL_CAPACITY - 1 /* no node uses it between changes */
};

/* The nodes of one level, in order. */
typedef struct chain {
    range_node *first, *last, *last_but_one;
} chain;

typedef struct rebuild {
    range_map *map;
    range_node *unread; /* the first of the old leaves that are left */
    range_entry leaf[MOST_SLOTS];
    chain built;
} rebuild;

static void chain_append(chain *self, range_node *node)
{
    node->slots[LINK_SLOT].value = 0;
    if (self->last)
        self->last->slots[LINK_SLOT].value = (uintptr_t)node;
    *self = (chain){self->first ? self->first : node, node, self->last};
}

static inline void chain_add_slot(chain *self, range_map *map, range_entry slot)
{
    if (!self->last || self->last->count == MOST_SLOTS)
        chain_append(self, pop_spare(map));
    self->last->slots[self->last->count++] = slot;
}

static void chain_leaves(range_map *map, range_node *node, uint32_t level, chain *leaves)
{
    if (level == 0) {
        chain_append(leaves, node);
        return;
    }
    for (uint32_t i = 0; i < node->count; i++)
        chain_leaves(map, child_at(node, i), level - 1, leaves);
    push_spare(map, node);
}

/* The map's root has the full capacity. */
static void begin_rebuild(rebuild *self, range_map *map)
{
    chain leaves = {0};
    chain_leaves(map, map->root, map->height, &leaves);
    self->map = map;
    self->unread = leaves.first;
    self->built = (chain){0};
    map->count = 0;
    map->changes++;
}

/* Moves the next old leaf's entries, with their references, into self->leaf. Returns their number. */
static uint32_t read_leaf(rebuild *self)
{
    range_node *node = self->unread;
    uint32_t count = node->count;
    memcpy(self->leaf, node->slots, count * sizeof *self->leaf);
    self->unread = child_at(node, LINK_SLOT);
    push_spare(self->map, node);
    return count;
}

/* Returns whether it took a slot, and so needs a reference. */
static inline bool emit(rebuild *self, range_entry entry)
{
    range_node *leaf = self->built.last;
    range_entry *before = leaf ? &leaf->slots[leaf->count - 1] : NULL;
    if (before && before->end == entry.begin && before->value == entry.value) {
        before->end = entry.end;
        return false;
    }
    chain_add_slot(&self->built, self->map, entry);
    self->map->count++;
    return true;
}

static inline void emit_copy(rebuild *self, uint64_t begin, uint64_t end, uint64_t value)
{
    if (value != 0 && begin < end && emit(self, (range_entry){begin, end, value}))
        retain_value(self->map, value);
}

static void fill_up_last(const chain *level)
{
    range_node *last = level->last;
    if (last->count >= LEAST_SLOTS)
        return;
    uint32_t moved = LEAST_SLOTS - last->count;
    memmove(last->slots + moved, last->slots, last->count * sizeof *last->slots);
    level->last_but_one->count -= moved;
    memcpy(last->slots, level->last_but_one->slots + level->last_but_one->count, moved * sizeof *last->slots);
    last->count = LEAST_SLOTS;
}

static void end_rebuild(const rebuild *self)
{
    range_map *map = self->map;
    chain level = self->built;
    for (map->height = 0; level.last_but_one; map->height++) {
        chain parents = {0};
        fill_up_last(&level);
        for (const range_node *node = level.first; node; node = child_at(node, LINK_SLOT))
            chain_add_slot(&parents, map, slot_for(node));
        level = parents;
    }
    map->root = level.first ? level.first : pop_spare(map);
    trim_spares(map);
}

/* ---- Lists ---- */

typedef struct list_merge {
    const byte_run *next, *beyond;
    uint64_t value;
    uint64_t covered; /* where the latest run ends */
} list_merge;

static inline void merge_entry(rebuild *self, list_merge *list, range_entry old)
{
    for (; list->next < list->beyond && list->next->begin < old.end; list->covered = list->next++->end) {
        emit_copy(self, max_u64(old.begin, list->covered), list->next->begin, old.value);
        emit_copy(self, list->next->begin, list->next->end, list->value);
    }
    old.begin = max_u64(old.begin, list->covered);
    if (old.begin >= old.end || !emit(self, old))
        release_value(self->map, old.value);
}

static bool pays_to_rebuild(const range_map *map, const run_list *list)
{
    return list->count >= FEWEST_REBUILT_RUNS && map->count / MOST_ENTRIES_PER_RUN <= list->count;
}

mqy_result range_map_reserve_list(range_map *map, const run_list *list, size_t assignments)
{
    return pays_to_rebuild(map, list)
               ? range_nodes_reserve(map, list->count * SLOTS_PER_ASSIGNMENT, assignments)
               : range_map_reserve(map, list->count + assignments);
}

void range_map_assign_list(range_map *map, const run_list *list, uint64_t value)
{
    list_merge merge = {list->runs, list->runs + list->count, .value = value};
    if (value == 0 && map->count == 0)
        return;
    if (!pays_to_rebuild(map, list)) {
        for (; merge.next < merge.beyond; merge.next++)
            range_map_assign(map, merge.next->begin, merge.next->end, value);
        return;
    }
    rebuild work;
    for (begin_rebuild(&work, map); work.unread;) {
        for (uint32_t i = 0, count = read_leaf(&work); i < count; i++)
            merge_entry(&work, &merge, work.leaf[i]);
    }
    for (; merge.next < merge.beyond; merge.next++)
        emit_copy(&work, merge.next->begin, merge.next->end, value);
    end_rebuild(&work);
}

/* ---- Erasing ---- */

void range_map_erase_if(range_map *map, range_filter *is_unwanted)
{
    if (map->height == 0) {
        for (range_entry entry = {0}; range_map_find(map, entry.end, UINT64_MAX, &entry);) {
            if (is_unwanted(entry.value, entry.end))
                range_map_assign(map, entry.begin, entry.end, 0);
        }
        return;
    }
    rebuild work;
    for (begin_rebuild(&work, map); work.unread;) {
        for (uint32_t i = 0, count = read_leaf(&work); i < count; i++) {
            range_entry entry = work.leaf[i];
            if (is_unwanted(entry.value, entry.end) || !emit(&work, entry))
                release_value(map, entry.value);
        }
    }
    end_rebuild(&work);
}
