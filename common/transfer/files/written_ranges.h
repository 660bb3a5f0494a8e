/* The bytes of a file that one write covers. */
#ifndef MEMQUAY_TRANSFER_FILES_WRITTEN_RANGES_H
#define MEMQUAY_TRANSFER_FILES_WRITTEN_RANGES_H

#include "base/support.h"

/* Watches are numbered as they begin, from 1. */
typedef struct watch_id {
    uint64_t serial;
    uint64_t since; /* the serial of the watch from whose beginning it counts: its own, or an earlier one */
} watch_id;

/* The ranges of one write share no byte, but some may lie between the rows of others. */
typedef struct written_range {
    uint64_t begin, end;
    watch_id spared;              /* a watch whose own bytes these are, or zeros */
    uint64_t row_size, row_pitch; /* as in mqy_segment */
    uint64_t reach;               /* once they are sorted: the last end, of this one and those before it */
} written_range;

/* By their beginnings. */
void written_ranges_sort(written_range *ranges, size_t count);
/* For sorted ones: the index of the first that ends after the offset, or their count. */
size_t written_ranges_find(const written_range *ranges, size_t count, uint64_t offset);
/* Gives the first run of its bytes that lies in [from, end), if there is one. */
bool written_range_next(const written_range *self, uint64_t from, uint64_t end, uint64_t *run_begin,
                        uint64_t *run_end);

#endif
