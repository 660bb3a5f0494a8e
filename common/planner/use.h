/* What a command does with a root. */
#ifndef MEMQUAY_PLANNER_USE_H
#define MEMQUAY_PLANNER_USE_H

#include "migration/root.h"

typedef struct buffer_use {
    root_buffer *root;
    footprint bytes; /* not empty */
    place place;
    bool reads, writes;
    bool discards;          /* the caller will see bytes that nothing fetches */
    bool may_write;         /* a view that reads, and counts as a write at its end */
    bool keeps_source;      /* it writes what the root's source has there */
    mqy_location *location; /* optional; out: where the first byte lies in that place */
    bool *discarded;        /* optional; out: see mqy_view_discarded */
    /* For a write of one run that may stop early: by the time the command has run, how many bytes it
     * wrote. The command has RUN_ON_HOST, and this points into what it keeps. Else NULL. */
    const uint64_t *written;
} buffer_use;

static inline bool use_overwrites_all(const buffer_use *use)
{
    return use->writes && !use->reads && !use->written && footprint_is_all(&use->bytes, use->root->size);
}

/* By root, in the order in which their locks are taken, and then by offset. */
void uses_sort(buffer_use *uses, size_t count);

/* The rest need sorted uses. */

static inline bool use_starts_root(const buffer_use *uses, size_t index)
{
    return index == 0 || uses[index].root != uses[index - 1].root;
}

/* The bytes that a use needs memory for, with pages of that size or else whole, and that the earlier ones of
 * its root do not. *below starts as 0 for each root. */
range_entry use_needs(const buffer_use *use, uint64_t page_size, uint64_t *below);

void uses_lock(const buffer_use *uses, size_t count);
void uses_unlock(const buffer_use *uses, size_t count);

/* Refuses two uses that share a byte. what starts the message. */
mqy_result uses_refuse_overlap(const char *what, const buffer_use *first, const buffer_use *second);

#endif
