/* Planning turns what a command uses into memory, fetches and dependencies. It works with the roots locked,
 * and so never waits. Where memory is lacking it ends with MQY_NOT_READY, is admitted without the locks, and
 * starts again:
 *
 *     plan_begin(&work);
 *     do
 *         result = ...plan_prepare(&work, ...)...;
 *     while (plan_again(&work, &result));
 *
 * Everything that can fail comes before the first change to a buffer's contents. */
#ifndef MEMQUAY_PLANNER_PLAN_H
#define MEMQUAY_PLANNER_PLAN_H

#include "planner/use.h"
#include "residency/supply.h"

typedef enum plan_need {
    NEEDS_NOTHING,
    NEEDS_OPERANDS,
    NEEDS_REGAIN,     /* their tier is above its limit */
    NEEDS_TURN,       /* it conflicts with a long command that another thread is still queueing */
    NEEDS_ANOTHER_TRY /* it has done one piece of its work */
} plan_need;

typedef struct plan {
    const char *what; /* starts any message */
    mqy_queue *queue;
    buffer_use *uses; /* whose roots are locked */
    size_t count;

    /* The rest is plan_begin's to set. */
    supply spare;
    plan_need need;
    bool is_admitted;
    bool is_beside_queue;       /* so it takes no memory that the queue is still using */
    bool overwrites_root;       /* its pieces do so together, so no producer is needed */
    const buffer_use *operands; /* the latest that were prepared on a device, or NULL */
    size_t operand_count;
    buffer_use lone_operand;
    command *user; /* or NULL */
    size_t users_own_links;
    struct long_command *whole; /* NULL unless it may go in pieces, or is one */
} plan;

/* It sorts the uses, and locks their roots. */
void plan_begin(plan *self, const char *what, mqy_queue *queue, buffer_use *uses, size_t count);
/* The same for one root and no queue, unless its lock is taken. */
bool plan_try_begin(plan *self, const char *what, buffer_use *use);
/* For a command that outlasts a try. Each try starts with the dependencies that it has now, since the bytes
 * may have other writers by then. */
void plan_set_user(plan *self, command *user);
/* Returns false once the result is final, and has then let go of the locks. */
bool plan_again(plan *self, mqy_result *result);
/* In place of that, for steps that need no memory. */
void plan_end(plan *self, mqy_result result);

/* The steps in between. Their uses are the plan's, or others of its only root, and are all in one place. */

/* Refuses what a policy forbids, or an open view or mapping is in the way of. Views on the exempt queue, if
 * any, are not. */
mqy_result plan_check(plan *self, const buffer_use *uses, size_t count, mqy_queue *exempt);
/* Starts a producer that is called once, if the use needs it. */
mqy_result plan_produce(plan *self, const buffer_use *use);
/* Makes the uses resident, fetches, and orders the command behind what conflicts with it. */
mqy_result plan_prepare(plan *self, command *user, const buffer_use *uses, size_t count);
/* Submits the command, and records its uses. */
mqy_result plan_commit(plan *self, command *user, const buffer_use *uses, size_t count);
mqy_result plan_prepare_and_commit(plan *self, command *user, const buffer_use *uses, size_t count);

/* All of it, for one command. A transfer gets its scratch memory. whole may be NULL: see long_command.h. */
mqy_result plan_and_submit(const char *what, command *user, buffer_use *uses, size_t count,
                           struct long_command *whole);
mqy_result plan_and_submit_transfer(const char *what, command *user, buffer_use *uses, size_t count,
                                    struct long_command *whole);

/* Between two pieces of work under one plan, each of which is admitted by itself. It gives MQY_NOT_READY. */
mqy_result plan_next_piece(plan *self);

#endif
