/* Whether a root is paged on a device, and its pages there. Every function needs the root's lock. */
#ifndef MEMQUAY_RESIDENCY_PAGES_H
#define MEMQUAY_RESIDENCY_PAGES_H

#include "residency/residency.h"

#define LARGEST_CHOSEN_PAGE (1024 * MIB)

/* What the caller has said of a root. */
typedef struct paging_choice {
    bool is_allowed; /* it is a buffer */
    bool has_fixed_address;
    uint64_t page_size; /* or 0 */
} paging_choice;

/* For a new root. This and the next need no lock. */
void pages_choose(residency *self, paging_choice choice);
bool pages_have_fixed_address(const residency *self);

/* The size of its pages in a place, or of those that it would get there now; 0 if it would be whole. */
uint64_t pages_size_in(const residency *self, place where);
/* Makes that so, for a device. It reserves the addresses, and gives the size. */
mqy_result pages_prepare(residency *self, place device, uint64_t *page_size);
/* As pages_prepare has left it. */
uint64_t pages_prepared_size(const residency *self, place where);
/* Whether it has been paged on any device. */
bool pages_are_used(const residency *self);

/* The rest are for a device on which it has been prepared. */

/* Of its first byte. */
mqy_location pages_location(const residency *self, place device);
bool pages_cover(const residency *self, place device, uint64_t begin, uint64_t end);
/* The memory that the page at that offset takes. The last one may be short. */
uint64_t pages_block_size(const residency *self, place device, uint64_t begin);
/* Maps a page of that size where there is none, and makes an extent of it, which counts nowhere yet. After a
 * failure, the block is still the caller's. */
mqy_result pages_add(residency *self, place device, uint64_t begin, pool_block *page, memory_extent **added);

/* Where no earlier owner's bytes are left in it; the values are clearing.c's. A root's pages share one map.
 */
stride_map *extent_cleared(memory_extent *self);

#endif
