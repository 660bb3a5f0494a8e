/* The bytes of a cache file that are gone. It is exact, yet takes at most a bit for each byte of the blocks
 * that are gone in part, however many rows have been written there. It has no lock of its own. */
#ifndef MEMQUAY_CACHE_DAMAGE_H
#define MEMQUAY_CACHE_DAMAGE_H

#include "base/range_map.h"
#include "transfer/store.h"

/* Zeroed, it is empty. */
typedef struct damage_map {
    range_map blocks;
} damage_map;

static inline bool damage_is_empty(const damage_map *self)
{
    return self->blocks.count == 0;
}

void damage_clear(damage_map *self);
/* The first run of such bytes from there on. The next may follow it without a gap. */
bool damage_find(const damage_map *self, uint64_t from, range_entry *found);
/* For whole blocks. */
mqy_result damage_set_blocks(damage_map *self, uint64_t begin, uint64_t end, bool are_gone);
/* After the rows, which lie in one block, have been written. */
mqy_result damage_mend_rows(damage_map *self, const store_rows *rows);

#endif
