/* Which runs a new extent on the host has, so that it takes memory in proportion to the bytes that need it.
 */
#ifndef MEMQUAY_RESIDENCY_LAYOUT_H
#define MEMQUAY_RESIDENCY_LAYOUT_H

#include "coherence/survey.h"
#include "residency/residency.h"

typedef struct extent_layout {
    range_map runs;
    uint64_t size; /* 0 if all the bytes have memory there already */
} extent_layout;

/* The layout is zeroed, and its map is to be cleared whatever the result. */
mqy_result layout_for(const residency *root, uint64_t root_size, place where, const fragment_list *needed,
                      extent_layout *layout);

#endif
