/* A hop takes bytes from one place to another. Those between the same two extents or stores make a batch,
 * which is one copy. */
#ifndef MEMQUAY_MIGRATION_HOPS_H
#define MEMQUAY_MIGRATION_HOPS_H

#include "coherence/survey.h"
#include "migration/root.h"

typedef struct hop {
    footprint bytes; /* a run, or a rect of one slice */
    place from, origin;
    extent_run from_at, to_at; /* where its first byte lies */
    command *writer;           /* its fragment's, which holds the reference */
    bool is_lost;
    uint64_t window; /* the number of the one that it lies in, or 0 */
} hop;

/* Zeroed, it is empty. Free its items. */
typedef struct hop_list {
    hop *items;
    size_t count, capacity;
    uint64_t window; /* if not 0, no batch from the source crosses a multiple of it */
} hop_list;

/* The cheapest place for the queue to get a missing fragment from. to may be PLACE_ZERO, for host memory that
 * is no place. */
place hops_choose_source(const mqy_queue *queue, const fragment *missing, place to, uint64_t lost_places);
mqy_result hops_add(hop_list *list, const root_buffer *root, const fragment *part, place from, place to);
/* Puts each batch together. */
void hops_sort(hop_list *list);
/* How many, from the first on, are one batch. */
size_t hops_batch_size(const hop *first, size_t count);

#endif
