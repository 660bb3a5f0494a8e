/* Giving a command's roots their extents on a device. All of the uses are in that place, and sorted.
 * Each function is called with their locks, and returns with them. */
#ifndef MEMQUAY_PLANNER_OPERANDS_H
#define MEMQUAY_PLANNER_OPERANDS_H

#include "planner/use.h"
#include "residency/supply.h"

/* An extent that a call in the tier's line is waiting for counts as gone. */
bool operands_are_resident(const buffer_use *uses, size_t count, bool are_admitted, supply *spare);

/* It lets go of the locks meanwhile. If the supply lacks a block in that tier, that comes along. They may get
 * memory that the queue, unless they are beside it, is still using. */
mqy_result operands_admit(mqy_queue *queue, bool is_beside_queue, const buffer_use *uses, size_t count,
                          supply *spare);

/* Evicts others from a tier that is above its limit, without waiting. It lets go of the locks meanwhile. */
void operands_regain(const buffer_use *uses, size_t count);

#endif
