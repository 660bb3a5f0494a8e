/* What the steps of a plan share. */
#ifndef MEMQUAY_PLANNER_PREPARE_H
#define MEMQUAY_PLANNER_PREPARE_H

#include "planner/plan.h"
#include "residency/wide_uses.h"

/* MQY_NOT_READY unless the uses, if they are on a device, have their extents there. */
mqy_result plan_find_operands(plan *self, const buffer_use *uses, size_t count);
/* Brings the maps up to date with losses, and with fetches that have failed, which the use then repeats. */
mqy_result plan_note_failures(const plan *self, const buffer_use *use);

/* Where a use's first byte lies. The rest is in that extent or the pages after it, or it is in a place
 * without any. */
static inline extent_run use_find(const buffer_use *use)
{
    return residency_find(use->root->residency, use->place, use->bytes.begin, use->bytes.end);
}

static inline bool use_is_wide(const buffer_use *use, const extent_run *at)
{
    return at->end < use->bytes.end;
}

/* Tells the eviction policy of it. */
static inline mqy_result use_note(const buffer_use *use, const extent_run *at, use_kind kind)
{
    if (use_is_wide(use, at))
        return wide_use_note(use->root->residency, use->place, &use->bytes, kind);
    extent_note(at->extent, kind);
    return MQY_OK;
}

/* Whether it replaces all that is in a host tier, which can then be freed. */
bool use_leaves_host_stale(const buffer_use *write);

#endif
