/* Open views and mappings. Each is a use in two commands. The first waits for what conflicts, and records
 * nothing, since later conflicts are refused. The second closes it, and is recorded as the use. */
#ifndef MEMQUAY_MEMORY_TRACKING_CLAIMS_H
#define MEMQUAY_MEMORY_TRACKING_CLAIMS_H

#include "memory/buffer.h"

#include <time.h>

struct claim;

/* For a claim whose owner has gone without closing it. Both need the root's lock, and free the claim. */
typedef struct orphan_calls {
    mqy_result (*settle)(struct claim *self); /* closes it now, unless that fails again */
    void (*drop)(struct claim *self);
} orphan_calls;

typedef struct claim {
    buffer_use use;
    mqy_queue *queue;           /* a view's; NULL for a mapping */
    command *opening;           /* NULL for an empty one, which is never listed */
    const orphan_calls *orphan; /* or NULL */
    bool is_in_map;
    struct claim *next;  /* among the overlapping ones */
    struct claim **link; /* what points to it there, or NULL */
} claim;

/* Checks the arguments of a view or mapping, and gives its use on the queue's device, which may be empty. */
mqy_result claim_describe(const char *what, const mqy_queue *queue, const mqy_view_desc *desc,
                          buffer_use *use);

/* These three need the roots' locks. */

/* MQY_ERROR_BUSY if an open claim conflicts with a use. Views on the exempt queue, if any, do not. */
mqy_result claims_check(const char *what, const buffer_use *uses, size_t count, const mqy_queue *exempt);
void claim_list(claim *self);
/* Does nothing if it is not listed. */
void claim_unlist(claim *self);

/* For a root that nothing holds, so that all of its claims are orphans. */
void claims_drop_all(root_buffer *root);

void claims_init(memory_space *space);
void claims_destroy(memory_space *space);
struct timespec claims_deadline(uint64_t timeout_ms);
/* Waits until the context's closed_claims differs from before. Returns false once the deadline has passed. */
bool claims_await_close(memory_space *space, uint64_t before, const struct timespec *deadline);

#endif
