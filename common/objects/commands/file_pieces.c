#include "objects/commands/file_pieces.h"

#include "base/array.h"
#include "objects/root.h"
#include "transfer/dtype.h"
#include "transfer/files/segments.h"
#include "transfer/files/shape.h"

/* What a piece has left. Segments that follow each other in a buffer share pages. */
typedef struct budget {
    uint64_t bytes, page_size;
    const root_buffer *root;
    uint64_t paid_begin, paid_end;
} budget;

/* How many bytes from first on the budget allows. */
static uint64_t room_from(budget *self, const root_buffer *root, uint64_t first)
{
    if (!self->root || root != self->root || first < self->paid_begin || first > self->paid_end) {
        self->root = root;
        self->paid_begin = self->paid_end = first - first % self->page_size;
    }
    uint64_t end = self->paid_end + self->bytes;
    end = end >= root->size ? root->size : end - end % self->page_size;
    return end - min_u64(end, first);
}

static void pay_up_to(budget *self, uint64_t end)
{
    end = max_u64(self->paid_end, min_u64(round_up(end, self->page_size), self->root->size));
    self->bytes -= min_u64(self->bytes, end - self->paid_end);
    self->paid_end = end;
}

/* Makes the segment its part from done on, which is empty if the budget allows none. The first part of a
 * piece has at least one element. */
static mqy_result take_part(mqy_segment *segment, bool writes, uint64_t done, budget *left, bool is_first)
{
    mqy_file_segment whole;
    TRY(file_segment_check(segment, writes, &whole));
    segment->buffer_offset += dtype_converted_size(done, whole.file_type, whole.device_type);
    uint64_t first = segment->buffer->offset + segment->buffer_offset;
    uint64_t elements = room_from(left, segment->buffer->root, first) / mqy_dtype_size(whole.device_type);
    mqy_file_segment part =
        file_segment_part(&whole, done, max_u64(elements, is_first) * mqy_dtype_size(whole.file_type));
    pay_up_to(left, first + file_segment_device_size(&part));
    segment->file_offset = part.file_offset;
    segment->file_size = part.file_size;
    segment->row_size = part.row_size;
    segment->row_pitch = part.row_size > 0 ? part.row_pitch : 0;
    return MQY_OK;
}

mqy_result file_piece_cut(const mqy_file_transfer_desc *whole, piece_sizes sizes, segment_cursor *at,
                          piece_segments *piece)
{
    budget left = {sizes.piece, .page_size = sizes.page};
    for (piece->count = 0; at->index < whole->count; *at = (segment_cursor){.index = at->index + 1}) {
        mqy_segment segment = whole->segments[at->index];
        uint64_t size = segment.file_size;
        if (size == 0)
            continue;
        if (segment.buffer)
            TRY(take_part(&segment, whole->direction == MQY_FILE_WRITE, at->done, &left, piece->count == 0));
        TRY(ARRAY_MAKE_ROOM(piece, "a file's segments"));
        piece->items[piece->count] = segment;
        piece->count += segment.file_size > 0;
        at->done += segment.file_size;
        if (at->done < size)
            break;
    }
    return MQY_OK;
}
