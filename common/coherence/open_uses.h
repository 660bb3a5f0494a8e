/* The views and mappings that the caller has open. A command that conflicts with one is refused. */
#ifndef MEMQUAY_COHERENCE_OPEN_USES_H
#define MEMQUAY_COHERENCE_OPEN_USES_H

#include "base/interval_tree.h"
#include "coherence/coherence.h"

typedef struct open_use {
    interval span;
    footprint bytes; /* not empty */
    place place;
    bool writes;
    bool may_write;   /* it reads, and counts as a write at its end */
    mqy_queue *queue; /* a view's; NULL for a mapping */
    /* If not NULL, it is neither, but stands for that command, which is being queued in pieces. */
    const void *long_command;
} open_use;

void open_uses_add(coherence *self, open_use *added);
void open_uses_remove(coherence *self, open_use *removed);
/* One that conflicts with a use that is described in the same terms, or NULL. Those of its queue or its long
 * command, if it has one, do not. */
open_use *open_uses_find_conflict(const coherence *self, const open_use *use);
/* Whether the memory of [begin, end) in that place must stay: one lies there, or writes those bytes
 * elsewhere. Those that lie in no place have memory of their own. */
bool open_uses_need(const coherence *self, place where, uint64_t begin, uint64_t end);
/* Any, or NULL. */
open_use *open_uses_first(const coherence *self);
/* Those that write and overlap [begin, end), by their first bytes. after may be NULL. */
open_use *open_uses_next_writer(const coherence *self, const open_use *after, uint64_t begin, uint64_t end);

#endif
