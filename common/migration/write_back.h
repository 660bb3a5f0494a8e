/* Write-backs: fetches into a lower place, for an eviction. Extents that share a byte have one at a time, and
 * so does a root's file. All of it needs the root's lock. */
#ifndef MEMQUAY_MIGRATION_WRITE_BACK_H
#define MEMQUAY_MIGRATION_WRITE_BACK_H

#include "coherence/survey.h"
#include "migration/root.h"

/* The extent itself if it has one; else another that does, and shares a byte with it; else NULL. */
memory_extent *write_back_find(memory_extent *beside);
/* Whether an extent that has one could leave now, and has not been used since. */
bool write_back_is_wanted(memory_extent *from);
/* The latest to the root's file, while it is unfinished; else NULL. */
command *write_back_to_disk(const root_buffer *root);

/* For fragments that are good in the extent. A tier has memory for them already. */
mqy_result write_back_start(memory_extent *from, place to, const fragment_list *parts);
/* In place of one: makes sure of what has been written to the root's file. */
mqy_result write_back_start_flush(memory_extent *from);

#endif
