/* Write-backs: fetches into a lower place, for an eviction. A root has one at a time. All of it needs the
 * root's lock. */
#ifndef MEMQUAY_MIGRATION_WRITE_BACK_H
#define MEMQUAY_MIGRATION_WRITE_BACK_H

#include "coherence/survey.h"
#include "migration/root.h"

typedef struct write_back {
    command *command;          /* NULL once an eviction has seen how it went */
    const memory_extent *from; /* only compared */
    place to;
} write_back;

write_back write_back_latest(const root_buffer *root);
void write_back_forget(root_buffer *root);
/* For fragments that are good in the extent. A tier has memory for them already. */
mqy_result write_back_start(const memory_extent *from, place to, const fragment_list *parts);
/* In place of one: makes sure of what has been written to the root's file. */
mqy_result write_back_start_flush(const memory_extent *from);

#endif
