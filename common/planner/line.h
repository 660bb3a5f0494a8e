/* The calls that are waiting for one tier's memory. They are served in order, one at a time, so what eviction
 * frees goes to the first. One is overtaken only while it is stalled: then what it needs may be held behind
 * the very thread that is waiting after it. */
#ifndef MEMQUAY_PLANNER_LINE_H
#define MEMQUAY_PLANNER_LINE_H

#include "residency/tier.h"

typedef struct line_waiter {
    uint64_t stalled_from_ns; /* only its own thread writes it */
    condition may_go;
    struct line_waiter *next;
} line_waiter;

typedef struct line {
    tier *tier;
    latch lock;
    line_waiter *first;
} line;

void line_join(line *self, line_waiter *waiter);
/* Whether all that are before it are stalled. */
bool line_is_served(line *self, const line_waiter *waiter);
/* Returns once that holds. It then counts as stalled from that long after. */
void line_await_service(line *self, line_waiter *waiter, uint64_t patience_ns);
/* The same if it need not wait; else it returns false. */
bool line_try_service(line *self, line_waiter *waiter, uint64_t patience_ns);
/* 0 is now, and NO_DEADLINE never. */
void line_set_stalled_from(line *self, line_waiter *waiter, uint64_t time_ns);
void line_leave(line *self, line_waiter *waiter);

#endif
