/* A context's evictor: each tier's candidates, and the evictions that no call waits for. */
#ifndef MEMQUAY_EVICTION_EVICTOR_H
#define MEMQUAY_EVICTION_EVICTOR_H

#include "residency/space.h"

typedef struct evictor evictor;

/* The space's tiers have been set up. */
mqy_result evictor_create(memory_space *space, evictor **created);
/* Once no root is left. NULL is allowed. */
void evictor_destroy(evictor *self);

/* For a tier that is above its limit: evicts what it can without waiting, and the rest in the background. */
void evictor_regain(evictor *self, tier *over);
/* Follows a call that has passed a limit, or kept it. failed_places is from its way down. With may_pass, what
 * stood in its way will end by itself, and the background takes over. */
void evictor_note_call(evictor *self, uint64_t failed_places, bool may_pass);

uint64_t evictor_next_round(evictor *self);
/* Keeps the thread's last error, if it is the first since the last was taken. */
void evictor_keep_failure(evictor *self, mqy_result result);
/* With its reference, or NULL. */
failure *evictor_take_failure(evictor *self);

/* For data that the host tiers cannot take. */
mqy_result fail_host_memory_is_full(const memory_space *space);

#endif
