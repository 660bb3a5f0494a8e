/* Arithmetic on file segments, and cutting them into chunks. */
#ifndef MEMQUAY_TRANSFER_FILES_SEGMENTS_H
#define MEMQUAY_TRANSFER_FILES_SEGMENTS_H

#include "base/support.h"

#include <memquay/adapter.h>

enum {
    MOST_PIECES_IN_CHUNK = 128
};

/* Its size in memory. */
uint64_t file_segment_device_size(const mqy_file_segment *segment);
/* The offset behind its last byte in the file. It is not empty. */
uint64_t file_segment_end(const mqy_file_segment *segment);
/* How many of its bytes, in whole elements, a file of that size has. */
uint64_t file_segment_size_within(const mqy_file_segment *segment, uint64_t file_size);
/* Up to most of its file bytes from done on: whole rows where one fits, else a part of one. */
mqy_file_segment file_segment_part(const mqy_file_segment *segment, uint64_t done, uint64_t most);

/* The sum of their sizes in the file. */
uint64_t file_segments_size(const mqy_file_segment *segments, size_t count);
bool file_segments_have_rows(const mqy_file_segment *segments, size_t count);
bool file_segments_convert(const mqy_file_segment *segments, size_t count);
void file_segments_sort(mqy_file_segment *segments, size_t count);

/* Plain bytes in one run. */
typedef struct file_part {
    mqy_file_segment segment;
    bool has_arrived;
} file_part;

/* Segments cut into pieces, and those grouped into chunks that each take one slot. */
typedef struct file_chunks {
    mqy_file_segment *pieces;
    size_t *starts; /* of each chunk among the pieces, and then their count */
    uint64_t count;
} file_chunks;

/* What a piece takes of its slot, in which a read has the file's type and a write the device's. */
uint64_t file_piece_room(const mqy_file_segment *piece, bool writes);
/* chunk_size is a multiple of 256. Free the chunks whatever the result. */
mqy_result file_chunks_cut(const mqy_file_segment *segments, size_t count, uint64_t chunk_size, bool writes,
                           file_chunks *chunks);
void file_chunks_free(const file_chunks *chunks);

static inline const mqy_file_segment *file_chunk_pieces(const file_chunks *chunks, uint64_t chunk,
                                                        size_t *count)
{
    *count = chunks->starts[chunk + 1] - chunks->starts[chunk];
    return chunks->pieces + chunks->starts[chunk];
}

#endif
