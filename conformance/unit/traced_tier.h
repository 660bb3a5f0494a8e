/* A tier that the eviction policy runs, as the evictor would; and two others, to compare it with. */
#ifndef MEMQUAY_UNIT_TRACED_TIER_H
#define MEMQUAY_UNIT_TRACED_TIER_H

#include "eviction/ranking.h"

enum {
    MOST_ITEMS = 4096,
    MOST_STEPS = 1 << 17
};

typedef enum action {
    READ,
    WRITE,
    PREFETCH,
    GO_ON, /* as a view's end does */
    RELEASE
} action;

/* It is for count items in a row, which all have one size. More than one share a record, as pages do. */
typedef struct step {
    action action;
    unsigned first, count;
} step;

typedef struct traced_item {
    use_record record;
    use_history history;
    int32_t priority;
    bool is_resident, is_held, has_contents;
    unsigned shared_first, shared_count; /* of the shared record that stands for it, if the count is not 0 */
    use_record shared;                   /* if it is that first one */
    struct traced_item *items;
} traced_item;

/* Counted in items. A first write brings nothing in, so it is no miss. */
typedef struct traffic {
    uint64_t misses, write_backs;
} traffic;

typedef struct traced_tier {
    use_clock clock;
    ranking order;
    unsigned capacity, resident;
    traffic moved;
    uint64_t broken_promises; /* evictions, for no use, of what was prefetched and not used */
    traced_item items[MOST_ITEMS];
    size_t step_count;
    step steps[MOST_STEPS];
} traced_tier;

/* The caller frees it. */
traced_tier *traced_tier_create(unsigned capacity);
void traced_tier_do(traced_tier *self, action what, unsigned first, unsigned count);
void traced_tier_set_capacity(traced_tier *self, unsigned capacity);

/* What the same steps would have moved at the present capacity, without the prefetches. */
traffic traffic_by_recency(const traced_tier *self);
/* The one that is needed last leaves, which gives the fewest misses. */
traffic traffic_with_foresight(const traced_tier *self);

#endif
