/* Equal pieces of the sample, which a row reads to consecutive places on the device. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_PIECES_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_PIECES_H

#include "trials.h"

typedef struct pieces {
    uint64_t count, size;
    const mqy_segment *segments; /* the same work, for Memquay: one a piece, or a single strided one */
    size_t segment_count;
} pieces;

/* Where the byte that arrives at that place lies in the file, and how much of its piece is left. */
static inline uint64_t pieces_locate(const pieces *work, uint64_t place, uint64_t *left)
{
    uint64_t piece = place / work->size;
    uint64_t within = place % work->size;
    *left = work->size - within;
    if (work->segment_count == 1)
        return work->segments->file_offset + piece * work->segments->row_pitch + within;
    return work->segments[piece].file_offset + within;
}

/* These take their destination as bench_put does. */
mqy_result pieces_spoil(const bench *self, bool raw, const pieces *work);
mqy_result pieces_compare(const bench *self, bool raw, const pieces *work);

/* Through Memquay, from a file that has the sample's bytes. */
mqy_result pieces_read(const bench *self, mqy_file *file, const pieces *work, bool check, double *seconds);

#endif
