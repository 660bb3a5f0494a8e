/* A treap: a search tree in which no node is heavier than its parent. Random weights keep it balanced. */
#include "base/ordered_set.h"

enum {
    LEFT,
    RIGHT
};

static ordered_node **link_to(ordered_set *set, const ordered_node *node)
{
    return node->parent ? &node->parent->children[node->parent->children[RIGHT] == node] : &set->root;
}

/* Puts it in its parent's place. */
static void lift(ordered_set *set, ordered_node *node)
{
    ordered_node *parent = node->parent;
    int side = parent->children[RIGHT] == node;
    ordered_node *inner = parent->children[side] = node->children[!side];
    if (inner)
        inner->parent = parent;
    *link_to(set, parent) = node;
    node->parent = parent->parent;
    node->children[!side] = parent;
    parent->parent = node;
}

void ordered_set_add(ordered_set *set, ordered_node *node)
{
    ordered_node *parent = set->last;
    ordered_node **link = parent ? &parent->children[RIGHT] : &set->root;
    if (parent && ordered_key_is_less(node->key, parent->key)) {
        for (link = &set->root; *link; link = &parent->children[ordered_key_is_less(parent->key, node->key)])
            parent = *link;
    } else {
        set->last = node;
    }
    if (!set->first || link == &set->first->children[LEFT])
        set->first = node;
    set->random = set->random * UINT64_C(6364136223846793005) + 1;
    *node = (ordered_node){node->key, parent, .weight = (uint32_t)(set->random >> 32)};
    *link = node;
    while (node->parent && node->parent->weight < node->weight)
        lift(set, node);
}

/* For the node at one end: the one beside it, towards that side. */
static ordered_node *neighbour_of_end(const ordered_node *end, int side)
{
    ordered_node *found = end->children[side];
    if (!found)
        return end->parent;
    while (found->children[!side])
        found = found->children[!side];
    return found;
}

void ordered_set_remove(ordered_set *set, ordered_node *node)
{
    if (set->first == node)
        set->first = neighbour_of_end(node, RIGHT);
    if (set->last == node)
        set->last = neighbour_of_end(node, LEFT);
    while (node->children[LEFT] && node->children[RIGHT])
        lift(set, node->children[node->children[RIGHT]->weight > node->children[LEFT]->weight]);
    ordered_node *child = node->children[node->children[LEFT] ? LEFT : RIGHT];
    *link_to(set, node) = child;
    if (child)
        child->parent = node->parent;
}

ordered_node *ordered_set_search(const ordered_set *set, ordered_key key, bool goes_up)
{
    ordered_node *found = NULL;
    for (ordered_node *node = set->root; node;) {
        bool is_beyond = goes_up ? ordered_key_is_less(key, node->key) : ordered_key_is_less(node->key, key);
        found = is_beyond ? node : found;
        node = node->children[is_beyond != goes_up];
    }
    return found;
}
