/* Admission: getting memory in one tier. It takes what is free at once; otherwise it takes a place in the
 * tier's line, evicts, and waits. It is called under no root's lock. */
#ifndef MEMQUAY_PLANNER_ADMISSION_H
#define MEMQUAY_PLANNER_ADMISSION_H

#include "eviction/round.h"
#include "residency/space.h"

/* What a request does where its limit cannot be kept. */
typedef enum at_limit {
    PASS_LIMIT,                 /* its memory must stay, or holds bytes that exist already */
    PASS_UNLESS_EVICTION_FAILS, /* it is for new contents, which should not grow without bound then */
    KEEP_LIMIT                  /* it gives MQY_ERROR_OUT_OF_MEMORY */
} at_limit;

typedef struct demand {
    pool_request *requests; /* whose blocks start as NULL */
    size_t count;
    uint64_t extent_bytes; /* of it, which will be extents. After a success, they stay reserved in the tier */
    at_limit at_limit;
    room_asker asker;
    /* Optional: these keep what the caller has in the tier from being evicted, and let go of it. The first
     * may change the members above. After a success it is still held. */
    void (*hold)(struct demand *self);
    void (*let_go)(struct demand *self);
} demand;

/* All or nothing. After a success the blocks are in flux, until the caller ends that. */
mqy_result admit(memory_space *space, tier *into, demand *wanted);

/* For a tier whose limit has changed: evicts and waits as a request would. It fails if a write-back does, and
 * the tier stays above its limit. */
mqy_result admission_keep_limit(memory_space *space, tier *lowered);

/* For one block that is no extent. */
mqy_result admit_block(memory_space *space, tier *into, pool_request request);
/* For one that will be an extent, whose size then stays reserved in the tier. */
mqy_result admit_extent(memory_space *space, tier *into, uint64_t size, at_limit rule, pool_block **block);
/* The same for one from elsewhere, which is in use already, and so is never refused. */
void admit_adopted(memory_space *space, tier *into, pool_block *block);
/* As admit_extent, for a root's first contents, in the host tier that suits them. */
mqy_result admit_first_contents(memory_space *space, uint64_t size, bool skips_system_memory,
                                pool_block **block, tier **into);

#endif
