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
    /* To find that extent again, and tell whether it has been used since. */
    place from_place;
    uint64_t from_begin, from_stamp;
} write_back;

write_back write_back_latest(const root_buffer *root);
/* The extent that the latest is for, unless that has gone or been used since; else NULL. */
memory_extent *write_back_owner(const root_buffer *root);
void write_back_forget(root_buffer *root);
/* For fragments that are good in the extent. A tier has memory for them already. */
mqy_result write_back_start(const memory_extent *from, place to, const fragment_list *parts);
/* In place of one: makes sure of what has been written to the root's file. */
mqy_result write_back_start_flush(const memory_extent *from);

#endif
