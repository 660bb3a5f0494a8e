#include "transfer/files/segments.h"

#include "transfer/dtype.h"
#include "transfer/files/runs.h"

#include <stdlib.h>

#define PIECE_ALIGNMENT UINT64_C(256)

enum {
    /* A chunk of rows may cost as much as this many plain ones. More would leave workers without a share. */
    MOST_EFFORT = 4
};

uint64_t file_segment_device_size(const mqy_file_segment *segment)
{
    return dtype_converted_size(segment->file_size, segment->file_type, segment->device_type);
}

static uint64_t offset_of_byte(const mqy_file_segment *segment, uint64_t byte)
{
    uint64_t row = segment->row_size;
    return segment->file_offset + (row ? byte / row * segment->row_pitch + byte % row : byte);
}

uint64_t file_segment_end(const mqy_file_segment *segment)
{
    return offset_of_byte(segment, segment->file_size - 1) + 1;
}

uint64_t file_segment_size_within(const mqy_file_segment *segment, uint64_t file_size)
{
    uint64_t size = file_size - min_u64(file_size, segment->file_offset);
    if (segment->row_size)
        size = size / segment->row_pitch * segment->row_size +
               min_u64(size % segment->row_pitch, segment->row_size);
    return min_u64(segment->file_size, size - size % mqy_dtype_size(segment->file_type));
}

mqy_file_segment file_segment_part(const mqy_file_segment *segment, uint64_t done, uint64_t most)
{
    mqy_file_segment part = *segment;
    part.device.offset += dtype_converted_size(done, segment->file_type, segment->device_type);
    part.file_offset = offset_of_byte(segment, done);
    part.file_size = min_u64(segment->file_size - done, most);
    uint64_t row = segment->row_size;
    if (row && (done % row > 0 || part.file_size <= row)) {
        part.file_size = min_u64(part.file_size, row - done % row);
        part.row_size = part.file_size; /* it stays strided, which the choice of route goes by */
    } else if (row && done + part.file_size < segment->file_size) {
        part.file_size -= part.file_size % row;
    }
    return part;
}

uint64_t file_segments_size(const mqy_file_segment *segments, size_t count)
{
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += segments[i].file_size;
    return size;
}

bool file_segments_have_rows(const mqy_file_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (segments[i].row_size)
            return true;
    }
    return false;
}

bool file_segments_convert(const mqy_file_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (segments[i].file_type != segments[i].device_type)
            return true;
    }
    return false;
}

static int by_file_offset(const void *a, const void *b)
{
    return compare_u64(((const mqy_file_segment *)a)->file_offset,
                       ((const mqy_file_segment *)b)->file_offset);
}

void file_segments_sort(mqy_file_segment *segments, size_t count)
{
    qsort(segments, count, sizeof *segments, by_file_offset);
}

/* ---- Chunks ---- */

typedef struct cutter {
    const mqy_file_segment *segment, *end;
    uint64_t done; /* of that segment */
    uint64_t chunk_size;
    bool writes;
    size_t piece_count;
    const file_chunks *out; /* without arrays, it only counts */
} cutter;

uint64_t file_piece_room(const mqy_file_segment *piece, bool writes)
{
    return round_up(writes ? file_segment_device_size(piece) : piece->file_size, PIECE_ALIGNMENT);
}

/* In bytes copied: a row costs its gap, or a call of its own. */
static uint64_t effort_of_row(const mqy_file_segment *segment)
{
    return min_u64(segment->row_pitch, segment->row_size + LONGEST_BUFFERED_GAP);
}

static mqy_file_segment next_piece(const cutter *self, uint64_t room, uint64_t effort)
{
    const mqy_file_segment *segment = self->segment;
    if (self->writes)
        room = dtype_converted_size(room, segment->device_type, segment->file_type);
    if (segment->row_size)
        room = min_u64(room, divide_up(effort, effort_of_row(segment)) * segment->row_size);
    mqy_file_segment piece = file_segment_part(segment, self->done, room);
    uint64_t run = segment->row_size ? segment->row_size : segment->file_size;
    if (!self->writes || (self->done + piece.file_size) % run == 0)
        return piece;
    /* A block that two chunks share cannot be written directly. */
    uint64_t excess = file_segment_end(&piece) % DIRECT_WRITE_ALIGNMENT;
    if (excess < piece.file_size && excess % mqy_dtype_size(piece.file_type) == 0)
        piece.file_size -= excess;
    return piece;
}

static void cut_chunk(cutter *self)
{
    uint64_t room = self->chunk_size;
    uint64_t effort = MOST_EFFORT * self->chunk_size;
    for (size_t i = 0; i < MOST_PIECES_IN_CHUNK && self->segment < self->end && room > 0 && effort > 0; i++) {
        mqy_file_segment piece = next_piece(self, room, effort);
        if (self->out->pieces)
            self->out->pieces[self->piece_count] = piece;
        self->piece_count++;
        room -= file_piece_room(&piece, self->writes);
        if (piece.row_size)
            effort -= min_u64(effort, divide_up(piece.file_size, piece.row_size) * effort_of_row(&piece));
        self->done += piece.file_size;
        if (self->done < self->segment->file_size)
            return;
        self->segment++;
        self->done = 0;
    }
}

/* Returns the number of pieces. */
static size_t cut_all(cutter self, file_chunks *chunks)
{
    for (chunks->count = 0; self.segment < self.end; chunks->count++) {
        cut_chunk(&self);
        if (chunks->starts)
            chunks->starts[chunks->count + 1] = self.piece_count;
    }
    return self.piece_count;
}

mqy_result file_chunks_cut(const mqy_file_segment *segments, size_t count, uint64_t chunk_size, bool writes,
                           file_chunks *chunks)
{
    *chunks = (file_chunks){0};
    cutter start = {segments, segments + count, .chunk_size = chunk_size, .writes = writes, .out = chunks};
    size_t piece_count = cut_all(start, chunks);
    chunks->pieces = calloc(piece_count + 1, sizeof *chunks->pieces);
    chunks->starts = calloc(chunks->count + 1, sizeof *chunks->starts);
    if (!chunks->pieces || !chunks->starts)
        return FAIL_NO_MEMORY("a file's chunks");
    cut_all(start, chunks);
    return MQY_OK;
}

void file_chunks_free(const file_chunks *chunks)
{
    free(chunks->starts);
    free(chunks->pieces);
}
