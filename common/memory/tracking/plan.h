/* Turns the ranges that a command uses into allocations, fetches and dependencies. Everything that can
 * fail comes before the first change to a buffer's contents. All uses of a command are in one place. */
#ifndef MEMQUAY_MEMORY_TRACKING_PLAN_H
#define MEMQUAY_MEMORY_TRACKING_PLAN_H

#include "memory/buffer.h"

/* Plans and submits a command, and drops the caller's reference to it. It sorts the uses. what starts any
 * message. */
mqy_result plan_and_submit(const char *what, command *self, buffer_use *uses, size_t count);
/* The same, but the caller keeps its reference. */
mqy_result plan_and_enqueue(const char *what, command *self, buffer_use *uses, size_t count);

/* Refuses two uses that share a byte. */
mqy_result plan_refuse_overlap(const char *what, const buffer_use *first, const buffer_use *second);

/* Its steps, for views and mappings. All but the first need sorted uses. */

void plan_sort(buffer_use *uses, size_t count);
void plan_lock(const buffer_use *uses, size_t count);
void plan_unlock(const buffer_use *uses, size_t count);
/* Refuses what a policy forbids, or an open claim is in the way of. See claims_check for exempt. */
mqy_result plan_admit(const char *what, const buffer_use *uses, size_t count, const mqy_queue *exempt);
/* Evicts, allocates, fetches, and orders the command behind what conflicts with it. */
mqy_result plan_prepare(command *self, const buffer_use *uses, size_t count);
/* Submits the command, and records its uses. */
mqy_result plan_commit(command *self, const buffer_use *uses, size_t count);
mqy_result plan_prepare_and_commit(command *self, const buffer_use *uses, size_t count);

#endif
