/* What the steps of a plan share. */
#ifndef MEMQUAY_PLANNER_PREPARE_H
#define MEMQUAY_PLANNER_PREPARE_H

#include "planner/plan.h"

/* MQY_NOT_READY unless the uses, if they are on a device, have their extents there. */
mqy_result plan_find_operands(plan *self, const buffer_use *uses, size_t count);
/* So that the use fetches those bytes again. */
mqy_result plan_undo_failed_fetches(const plan *self, const buffer_use *use);

/* Where a use's first byte lies. All of it is in that extent, or it is in a place without any. */
static inline extent_run use_find(const buffer_use *use)
{
    return residency_find(use->root->residency, use->place, use->bytes.begin, use->bytes.end);
}

/* Whether it replaces all that is in a host tier, which can then be freed. */
bool use_leaves_host_stale(const buffer_use *write);

#endif
