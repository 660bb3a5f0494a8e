/* Choosing the place that an evicted extent's bytes go to, and getting memory there. A write-back takes no
 * place in a tier's line, and so never waits behind the call that it serves. */
#ifndef MEMQUAY_EVICTION_DESTINATION_H
#define MEMQUAY_EVICTION_DESTINATION_H

#include "coherence/survey.h"
#include "migration/root.h"

/* A block that a victim needs, and that its tier's pool does not have at hand. Getting one may wait for the
 * device, so that is done between two tries, without the root's lock. */
typedef struct block_order {
    tier *from;
    uint64_t size; /* 0 if there is no order */
    bool may_pass_limit;
    /* The answer. With neither, the pool is at its limit. */
    pool_block *block;
    failure *refusal;
} block_order;

/* What one call's evictions know of the places below. Each mask has a bit for each of them. */
typedef struct way_down {
    bool is_urgent; /* the driver is out of memory, so a limit that was set may be passed */
    /* The caller has asked for it. Pinning is several times as slow as the link, and a part of a scratch
     * buffer keeps its contents. */
    bool avoids_pinning, keeps_scratch;
    uint64_t full;   /* no room can be made there */
    uint64_t failed; /* a copy or an allocation has failed there */
    failure *cause;  /* the first that has kept an extent from leaving */
    /* The room that extents are waiting for, by host tier: within its limit, and as one block in its pool. */
    uint64_t demand[PLACE_FIRST_DEVICE], largest_block[PLACE_FIRST_DEVICE];
    block_order orders[PLACE_FIRST_DEVICE]; /* the latest victim's */
    block_order open_order;                 /* that has no answer yet */
} way_down;

/* It needs the root's lock. MQY_NOT_READY if a tier has to make room first, or an order is open.
 * MQY_ERROR_OUT_OF_MEMORY has no words. */
mqy_result destination_choose(const memory_extent *from, const fragment_list *parts, way_down *way,
                              place *to);
/* These two are called under no root's lock. The second ends a victim's orders, and frees what is left. */
void way_fill_order(way_down *way);
void way_close_orders(way_down *way);
/* Keeps and logs the thread's last error, as the reason why the root stays. */
void way_note_failure(way_down *way, const root_buffer *root, mqy_result result);

#endif
