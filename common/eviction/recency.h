/* The eviction policy: an order of candidates, the least recently used first. It is pure bookkeeping, which
 * knows neither extents nor locks. A use only stamps its record, and the order is put right when it is
 * walked. */
#ifndef MEMQUAY_EVICTION_RECENCY_H
#define MEMQUAY_EVICTION_RECENCY_H

#include "base/range_map.h"
#include "residency/use_record.h"

/* Zeroed, it is empty. */
typedef struct recency {
    range_map order; /* the records, each under a stamp that it has had */
    uint64_t condemnations;
} recency;

/* For a record that has been stamped. Without host memory it stays unlisted, and this returns false. */
bool recency_list(recency *self, use_record *record);
/* Does nothing if it is not listed. */
void recency_unlist(recency *self, use_record *record);
/* Moves a listed record before all that are not condemned, until its next use. It fails as
 * recency_list does. */
bool recency_condemn(recency *self, use_record *record);

/* A walk leaves out the records that are used after its start. */
typedef struct recency_walk {
    uint64_t next, end;
    bool has_left_out;
} recency_walk;

recency_walk recency_walk_all(atomic_uint_least64_t *clock);
recency_walk recency_walk_condemned(void);
/* NULL at the end. */
use_record *recency_next(recency *self, recency_walk *walk);
/* Makes the walk give its latest record again, unless that is used first. */
void recency_step_back(recency_walk *walk);

#endif
