/* Ranges that may overlap, each with a label. The nodes lie in their owners, so nothing here allocates.
 * Operations take logarithmic time. It has no lock. */
#ifndef MEMQUAY_BASE_INTERVAL_TREE_H
#define MEMQUAY_BASE_INTERVAL_TREE_H

#include "base/support.h"

typedef struct interval {
    uint64_t begin, end; /* not empty */
    const void *label;

    /* The rest is the tree's. */
    struct interval *children[2];
    const void *last_label; /* of the one in this subtree that ends last */
    uint64_t last_end;      /* where it ends */
    uint64_t other_end;     /* the last end among the other labels, or 0 */
    int height;
} interval;

/* Zeroed, it is empty. */
typedef struct interval_tree {
    interval *root;
} interval_tree;

void interval_tree_add(interval_tree *tree, interval *node);
void interval_tree_remove(interval_tree *tree, interval *node);
/* In the order of their beginnings, the first after the given one that overlaps [begin, end); or NULL. after
 * may be NULL. Those with the skipped label, unless that is NULL, are passed over, and cost nothing however
 * many they are. */
interval *interval_tree_next(const interval_tree *tree, const interval *after, uint64_t begin, uint64_t end,
                             const void *skipped_label);

#endif
