/* What stands between a call and the memory that it needs, and whether waiting for that can help. */
#ifndef MEMQUAY_EVICTION_BLOCKERS_H
#define MEMQUAY_EVICTION_BLOCKERS_H

#include "queue/command.h"

/* Zeroed, there are none. */
typedef struct blockers {
    /* What is worth waiting for, with references. */
    command *own_copy; /* the latest write-back, which waits for nothing */
    command *user;     /* the first of the other work */
    /* Work that has outlasted the patience, or is held behind the caller. */
    bool is_stalled_on_device, is_stalled_behind_caller;
    bool is_contested; /* another thread had a candidate at that moment */
} blockers;

void blockers_note_own_copy(blockers *self, command *copy);
/* Returns whether it is worth waiting for. Without patience, none is. */
bool blockers_note_user(blockers *self, command *user, bool has_patience);
void blockers_forget(blockers *self);

static inline bool blockers_are_stalled(const blockers *self)
{
    return self->is_stalled_on_device || self->is_stalled_behind_caller;
}

/* Whether there are any, and so the memory may come later. */
static inline bool blockers_may_pass(const blockers *self)
{
    return self->own_copy || self->user || self->is_contested || blockers_are_stalled(self);
}

#endif
