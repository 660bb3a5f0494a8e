#include "segment_reference.h"

#include "base/support.h"
#include "suite/support/float_reference.h"

static void move_elements(uint8_t *to, mqy_dtype to_type, const uint8_t *from, mqy_dtype from_type,
                          uint64_t count)
{
    size_t to_size = mqy_dtype_size(to_type);
    size_t from_size = mqy_dtype_size(from_type);
    if (to_type == from_type) {
        memcpy(to, from, count * to_size);
        return;
    }
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, from + i * from_size, from_size);
        bits = float_encode(to_type, float_decode(from_type, bits));
        memcpy(to + i * to_size, &bits, to_size);
    }
}

uint64_t reference_read(uint8_t *memory, const uint8_t *file, uint64_t file_size, const mqy_segment *segment)
{
    uint64_t element = mqy_dtype_size(segment->file_type);
    uint64_t row_size = segment->row_size ? segment->row_size : segment->file_size;
    uint8_t *to = memory + segment->buffer_offset;
    uint64_t moved = 0;
    for (uint64_t at = segment->file_offset; moved < segment->file_size && at < file_size;
         at += segment->row_pitch) {
        uint64_t count = min_u64(row_size, file_size - at) / element;
        move_elements(to, segment->buffer_type, file + at, segment->file_type, count);
        to += count * mqy_dtype_size(segment->buffer_type);
        moved += count * element;
        if (count * element < row_size)
            break;
    }
    return moved;
}

void reference_write(uint8_t *file, const uint8_t *memory, const mqy_segment *segment)
{
    uint64_t row_size = segment->row_size ? segment->row_size : segment->file_size;
    uint64_t count = row_size / mqy_dtype_size(segment->file_type);
    for (uint64_t row = 0; row * row_size < segment->file_size; row++)
        move_elements(file + segment->file_offset + row * segment->row_pitch, segment->file_type,
                      memory + segment->buffer_offset + row * count * mqy_dtype_size(segment->buffer_type),
                      segment->buffer_type, count);
}

uint64_t reference_end(const mqy_segment *segment)
{
    uint64_t gaps = segment->row_size && segment->file_size ? segment->file_size / segment->row_size - 1 : 0;
    return segment->file_offset + segment->file_size + gaps * (segment->row_pitch - segment->row_size);
}
