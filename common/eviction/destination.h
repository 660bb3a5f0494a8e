/* Choosing the place that an evicted extent's bytes go to, and getting memory there. A write-back takes no
 * place in a tier's line, and so never waits behind the call that it serves. */
#ifndef MEMQUAY_EVICTION_DESTINATION_H
#define MEMQUAY_EVICTION_DESTINATION_H

#include "coherence/survey.h"
#include "migration/root.h"

/* What one call's evictions know of the places below. Each mask has a bit for each of them. */
typedef struct way_down {
    bool is_urgent;  /* the driver is out of memory, so a limit that was set may be passed */
    uint64_t full;   /* no room can be made there */
    uint64_t failed; /* a copy or an allocation has failed there */
    failure *cause;  /* the first that has kept an extent from leaving */
    /* The room that extents are waiting for, by host tier: within its limit, and as one block in its pool. */
    uint64_t demand[PLACE_FIRST_DEVICE], largest_block[PLACE_FIRST_DEVICE];
    pool_block *unused; /* linked by next; to be freed under no root's lock */
} way_down;

/* It needs the root's lock. MQY_NOT_READY if a tier has to make room first. MQY_ERROR_OUT_OF_MEMORY has no
 * words. */
mqy_result destination_choose(const memory_extent *from, const fragment_list *parts, way_down *way,
                              place *to);
/* Keeps and logs the thread's last error, as the reason why the root stays. */
void way_note_failure(way_down *way, const root_buffer *root, mqy_result result);

#endif
