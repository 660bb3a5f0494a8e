/* Nodes in the order of their keys, which all differ. The nodes lie in their owners, so nothing here
 * allocates. On average, operations take logarithmic time, and constant time at either end. It has no lock.
 */
#ifndef MEMQUAY_BASE_ORDERED_SET_H
#define MEMQUAY_BASE_ORDERED_SET_H

#include "base/support.h"

typedef struct ordered_key {
    int64_t major;
    uint64_t minor;
} ordered_key;

static inline bool ordered_key_is_less(ordered_key a, ordered_key b)
{
    return a.major != b.major ? a.major < b.major : a.minor < b.minor;
}

typedef struct ordered_node {
    ordered_key key;

    /* The rest is the set's. */
    struct ordered_node *parent, *children[2];
    uint32_t weight;
} ordered_node;

/* Zeroed, it is empty. */
typedef struct ordered_set {
    ordered_node *root, *first, *last;
    uint64_t random;
} ordered_set;

void ordered_set_add(ordered_set *set, ordered_node *node);
void ordered_set_remove(ordered_set *set, ordered_node *node);
/* For the next two. */
ordered_node *ordered_set_search(const ordered_set *set, ordered_key key, bool goes_up);

/* The first with a greater key, or NULL. */
static inline ordered_node *ordered_set_after(const ordered_set *set, ordered_key key)
{
    return !set->first || ordered_key_is_less(key, set->first->key) ? set->first
                                                                    : ordered_set_search(set, key, true);
}

/* The last with a smaller key, or NULL. */
static inline ordered_node *ordered_set_before(const ordered_set *set, ordered_key key)
{
    return !set->last || ordered_key_is_less(set->last->key, key) ? set->last
                                                                  : ordered_set_search(set, key, false);
}

#endif
