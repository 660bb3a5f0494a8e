/* Choosing where missing bytes come from. It needs the root's lock. */
#ifndef MEMQUAY_MEMORY_TRACKING_SOURCES_H
#define MEMQUAY_MEMORY_TRACKING_SOURCES_H

#include "memory/buffer.h"

typedef struct fragment {
    uint64_t begin, end;
    uint64_t validity;
    place source;
    command *writer; /* of the bytes in the source, with a reference; NULL if it is settled */
} fragment;

/* Zeroed, it is empty. */
typedef struct fragment_list {
    fragment *items; /* in order */
    size_t count, capacity;
} fragment_list;

/* Lists the bytes of the use that its place lacks, each with its cheapest source for the queue. For
 * PLACE_ZERO that is all of them, as they would be copied to the host. */
mqy_result sources_find(const mqy_queue *queue, const buffer_use *use, fragment_list *missing);
/* For one without a writer. */
mqy_result fragment_list_add(fragment_list *list, fragment added);
void fragment_list_free(fragment_list *list);

#endif
