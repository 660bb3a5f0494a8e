/* Cutting bytes into fragments, within each of which validity and writers are the same. */
#ifndef MEMQUAY_COHERENCE_SURVEY_H
#define MEMQUAY_COHERENCE_SURVEY_H

#include "coherence/coherence.h"
#include "queue/command.h"

/* A writer is doubtful while it is not known to have completed, and for bytes that it has lost. */
typedef struct fragment {
    footprint bytes; /* a run, or a rect of one slice */
    place origin;
    uint64_t places; /* a bit for each where it is valid */
    uint64_t good;   /* those of them that have no doubtful writer */
    /* These two have references, or are NULL. */
    command *writer;   /* the doubtful one in the place that the survey says */
    command *arriving; /* one in another place, which has not failed */
    bool is_lost;      /* by the first */
} fragment;

/* Zeroed, it is empty. */
typedef struct fragment_list {
    fragment *items;
    size_t count, capacity;
} fragment_list;

/* These append to the list. */
/* The bytes that are not valid in the place, with the writers of their origins. For PLACE_ZERO that is all.
 */
mqy_result survey_missing(const coherence *self, place where, const footprint *bytes, fragment_list *found);
/* The bytes that are valid in the place, with their writers there. */
mqy_result survey_present(const coherence *self, place where, const footprint *bytes, fragment_list *found);

mqy_result fragment_list_add(fragment_list *list, const fragment *added);
void fragment_list_free(fragment_list *list);

#endif
