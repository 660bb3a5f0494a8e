/* An AVL tree, ordered by beginning and then by address. */
#include "base/interval_tree.h"

enum {
    LEFT,
    RIGHT
};

static bool comes_after(const interval *a, const interval *b)
{
    return a->begin != b->begin ? a->begin > b->begin : (uintptr_t)a > (uintptr_t)b;
}

static int height_of(const interval *node)
{
    return node ? node->height : 0;
}

/* The last end in the subtree, leaving out one label. */
static uint64_t last_end_without(const interval *node, const void *label)
{
    if (!node)
        return 0;
    return node->last_label == label ? node->other_end : node->last_end;
}

static void summarize(interval *node)
{
    node->height = 1;
    node->last_end = node->end;
    node->last_label = node->label;
    for (int side = LEFT; side <= RIGHT; side++) {
        const interval *child = node->children[side];
        if (child && child->height >= node->height)
            node->height = child->height + 1;
        if (child && child->last_end > node->last_end) {
            node->last_end = child->last_end;
            node->last_label = child->last_label;
        }
    }
    node->other_end = node->label == node->last_label ? 0 : node->end;
    for (int side = LEFT; side <= RIGHT; side++)
        node->other_end = max_u64(node->other_end, last_end_without(node->children[side], node->last_label));
}

/* This and the next functions return the new root of the subtree. */
static interval *lift_child(interval *node, int side)
{
    interval *child = node->children[side];
    node->children[side] = child->children[!side];
    child->children[!side] = node;
    summarize(node);
    summarize(child);
    return child;
}

static interval *balance(interval *node)
{
    int side = height_of(node->children[RIGHT]) > height_of(node->children[LEFT]);
    interval *taller = node->children[side];
    if (!taller || taller->height <= height_of(node->children[!side]) + 1) {
        summarize(node);
        return node;
    }
    const interval *inner = taller->children[!side];
    if (inner && inner->height > height_of(taller->children[side]))
        node->children[side] = lift_child(taller, !side);
    return lift_child(node, side);
}

static interval *add_to(interval *root, interval *node)
{
    if (!root)
        return balance(node);
    int side = comes_after(node, root);
    root->children[side] = add_to(root->children[side], node);
    return balance(root);
}

static interval *remove_from(interval *root, const interval *node)
{
    if (root != node) {
        int side = comes_after(node, root);
        root->children[side] = remove_from(root->children[side], node);
        return balance(root);
    }
    interval *heir = node->children[RIGHT];
    if (!heir)
        return node->children[LEFT];
    while (heir->children[LEFT])
        heir = heir->children[LEFT];
    heir->children[RIGHT] = remove_from(node->children[RIGHT], heir);
    heir->children[LEFT] = node->children[LEFT];
    return balance(heir);
}

void interval_tree_add(interval_tree *tree, interval *node)
{
    node->children[LEFT] = NULL;
    node->children[RIGHT] = NULL;
    tree->root = add_to(tree->root, node);
}

void interval_tree_remove(interval_tree *tree, interval *node)
{
    tree->root = remove_from(tree->root, node);
}

/* The first after the given one that ends beyond the offset. */
static interval *first_beyond(interval *node, const interval *after, uint64_t offset, const void *skipped)
{
    for (; node && (skipped ? last_end_without(node, skipped) : node->last_end) > offset;
         node = node->children[RIGHT]) {
        if (after && !comes_after(node, after))
            continue;
        interval *earlier = first_beyond(node->children[LEFT], after, offset, skipped);
        if (earlier)
            return earlier;
        if (node->end > offset && (!skipped || node->label != skipped))
            return node;
    }
    return NULL;
}

interval *interval_tree_next(const interval_tree *tree, const interval *after, uint64_t begin, uint64_t end,
                             const void *skipped_label)
{
    interval *found = begin < end ? first_beyond(tree->root, after, begin, skipped_label) : NULL;
    return found && found->begin < end ? found : NULL;
}
