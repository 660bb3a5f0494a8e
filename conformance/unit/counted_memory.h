/* Counts a test's allocations, and fails them on request. Link with --wrap=malloc,--wrap=calloc. */
#ifndef MEMQUAY_UNIT_COUNTED_MEMORY_H
#define MEMQUAY_UNIT_COUNTED_MEMORY_H

#include <stddef.h>

typedef struct counted_memory {
    size_t allocations, bytes;
    size_t failing; /* the allocation with this number fails; they count from 1 */
} counted_memory;

extern volatile counted_memory heap;

#endif
