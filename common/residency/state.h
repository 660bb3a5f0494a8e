/* What this room's files share of a root. */
#ifndef MEMQUAY_RESIDENCY_STATE_H
#define MEMQUAY_RESIDENCY_STATE_H

#include "base/interval_tree.h"
#include "pool/pages.h"
#include "residency/pages.h"

/* A root has one for life on each device where it has been paged. */
typedef struct page_table {
    address_range *addresses;
    uint64_t page_size; /* it changes only while there are no pages */
    range_map resident; /* the bytes of its pages, which merge here */
    size_t page_count;
    stride_map cleared;
    const extent_run *known_runs[64]; /* by page number, so that a command's uses need no search; or NULL */

    interval_tree wide_uses; /* see wide_uses.h */
    size_t wide_use_count;
    struct wide_use *latest_wide_use; /* or NULL */
} page_table;

typedef struct place_extents {
    memory_extent *first;
    range_map runs;           /* of them all, unless the first is whole */
    const extent_run *recent; /* the one that was last added or found, or NULL */
    page_table *pages;        /* or NULL */

    /* Of those that have left: a whole one's, and by the first run of any other. */
    use_history history;
    range_map *histories; /* or NULL */
} place_extents;

struct residency {
    memory_space *space;
    latch *lock;
    uint64_t size;
    int32_t priority;
    paging_choice paging;
    bool is_paged; /* on any device */
    atomic_size_t pins;
    size_t set_aside_count, write_back_count;
    place home;
    char *home_address;
    place_extents places[]; /* from PLACE_HOST on */
};

static inline place_extents *extents_in(const residency *self, place where)
{
    return (place_extents *)&self->places[where - PLACE_HOST];
}

static inline page_table *page_table_in(const residency *self, place where)
{
    assert_held(self->lock);
    return extents_in(self, where)->pages;
}

#endif
