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

/* For what concerns a use's memory and not its bytes. Calls the function with the use, or for a list with
 * each stretch of it that skips no page. Only the first has the location. */
typedef mqy_result span_visitor(void *argument, const buffer_use *span);
mqy_result use_visit_list_spans(const buffer_use *use, span_visitor *visit, void *argument);

static inline mqy_result use_visit_spans(const buffer_use *use, span_visitor *visit, void *argument)
{
    return use->bytes.list ? use_visit_list_spans(use, visit, argument) : visit(argument, use);
}

/* By root, in the order in which their locks are taken, and then by offset. */
void uses_sort(buffer_use *uses, size_t count);

/* The rest need sorted uses. */

static inline bool use_starts_root(const buffer_use *uses, size_t index)
{
    return index == 0 || uses[index].root != uses[index - 1].root;
}

/* Goes through the bytes that the uses of one root need memory for, with pages of that size or else whole.
 * A run or a rect needs every page of its span, and a list only those that it touches. */
typedef struct need_walk {
    const buffer_use *uses, *beyond; /* it ends at the next root's, and leaves uses there */
    uint64_t page_size;
    range_entry needed;    /* starts zeroed */
    const buffer_use *use; /* one that needs it */
} need_walk;

bool uses_next_need(need_walk *walk);

void uses_lock(const buffer_use *uses, size_t count);
void uses_unlock(const buffer_use *uses, size_t count);

/* Refuses two uses that share a byte. what starts the message. */
mqy_result uses_refuse_overlap(const char *what, const buffer_use *first, const buffer_use *second);

#endif
