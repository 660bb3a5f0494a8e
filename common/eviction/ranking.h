/* The eviction policy: the order in which a tier's extents should leave. It is pure bookkeeping, which knows
 * neither extents nor locks. A use only stamps its record, and the order is put right when it is walked.
 *
 * As in LIRS, what counts is the distance between uses. An extent is young during its probation, in which any
 * number of uses are one. After that it is cold, unless it is hot: it has come back while an older extent
 * stayed, or its uses lie far apart. Within a priority, the cold leave first, and the newest of them first,
 * so a loop or a scan passes through a few places and leaves the others alone. Then the rest leave by age. A
 * promised extent is never cold, and leaves last unless the room is for a use. */
#ifndef MEMQUAY_EVICTION_RANKING_H
#define MEMQUAY_EVICTION_RANKING_H

#include "eviction/probation.h"
#include "residency/use_record.h"

typedef enum ranking_group {
    GROUP_NONE,
    GROUP_CONDEMNED,
    GROUP_COLD_CLEAN,
    GROUP_COLD_DIRTY,
    GROUP_HOT_CLEAN,
    GROUP_HOT_DIRTY,
    GROUP_YOUNG,
    GROUP_PROMISED,
    GROUP_COUNT
} ranking_group;

/* With its first two members set and the rest zeroed, it is empty. */
typedef struct ranking {
    use_clock *clock;
    void (*catch_up)(use_record *record); /* takes the shares of one that may lag, if it can */

    ordered_set groups[GROUP_COUNT];
    uint64_t bytes; /* of those that are listed */
    probation probation;
    uint64_t oldest_age; /* in stamps, at the latest walk */
    uint64_t polled;     /* the stamp of the promise that was last looked at */
} ranking;

/* For the record of an extent that enters the tier, before it is listed. */
void ranking_note_arrival(ranking *self, use_record *record, use_history history);
/* For bytes that are fetched from a lower tier, after they were evicted from this one. */
void ranking_note_miss(ranking *self, uint64_t size, use_history history);
/* For a record that has been unlisted. It has none unless the policy chose it. */
use_history ranking_history(const use_record *record);

/* For a record that has been stamped. One that is listed gets the new priority. */
void ranking_list(ranking *self, use_record *record, int32_t priority);
/* Does nothing if it is not listed. */
void ranking_unlist(ranking *self, use_record *record);
/* Moves a listed record before all that are not condemned, until its next use. */
void ranking_condemn(ranking *self, use_record *record);

/* Among those that are listed. It moves none. */
bool ranking_has_any(const ranking *self, bool (*matches)(use_record *record, void *context), void *context);

static inline int64_t ranking_priority(const use_record *record)
{
    return record->node.key.major;
}

typedef enum walk_stage {
    STAGE_CONDEMNED,
    STAGE_COLD,
    STAGE_BY_AGE,
    STAGE_PROMISED
} walk_stage;

/* A walk gives every record, unless that is used or moved meanwhile. It may give one twice. */
typedef struct ranking_walk {
    /* Of the latest record. Those for which both are the same are about equally good to evict. */
    int64_t priority;
    walk_stage stage;

    /* The rest is the policy's. */
    bool is_for_use, is_only_for_condemned, is_at_last_priority;
    uint64_t end;
    uint64_t passed[GROUP_COUNT]; /* the stamp in each group, at this priority, up to which it has come */
    ranking_group latest_group;   /* or GROUP_NONE, if that was out of turn */
    uint64_t passed_before;
} ranking_walk;

ranking_walk ranking_walk_all(use_clock *clock, bool is_for_use);
ranking_walk ranking_walk_condemned(void);
/* NULL at the end. */
use_record *ranking_next(ranking *self, ranking_walk *walk);
/* Makes the walk end with the priority of its latest record. */
void ranking_keep_to_priority(ranking_walk *walk);
/* Makes the walk give its latest record again, if that is still the next to leave. */
void ranking_step_back(ranking_walk *walk);

#endif
