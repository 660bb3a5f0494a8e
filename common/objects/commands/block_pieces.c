#include "objects/commands/block_pieces.h"

#include "base/array.h"

static uint64_t room_in_page(block_end end, uint64_t offset, uint64_t page_size)
{
    return end.buffer ? page_size - (end.buffer->offset + offset) % page_size : UINT64_MAX;
}

static mqy_result cut_at_pages(block_pieces *self, uint64_t page_size)
{
    const block_end *ends = self->call->ends;
    for (size_t i = 0; i < self->whole->count; i++) {
        for (mqy_block rest = self->whole->blocks[i]; rest.size > 0;) {
            uint64_t size = min_u64(rest.size, min_u64(room_in_page(ends[SIDE_TO], rest.to, page_size),
                                                       room_in_page(ends[SIDE_FROM], rest.from, page_size)));
            TRY(ARRAY_MAKE_ROOM(self, "a list's blocks"));
            self->items[self->count++] = (mqy_block){rest.to, rest.from, size};
            rest = (mqy_block){rest.to + size, rest.from + size, rest.size - size};
        }
    }
    return MQY_OK;
}

static int by_destination(const void *a, const void *b)
{
    return compare_u64(((const mqy_block *)a)->to, ((const mqy_block *)b)->to);
}

static int by_source(const void *a, const void *b)
{
    return compare_u64(((const mqy_block *)a)->from, ((const mqy_block *)b)->from);
}

/* Where the items that one piece has pages for end, among those up to beyond, which are sorted by that side.
 */
static size_t end_of_fitting(const block_pieces *self, block_side side, size_t beyond, piece_sizes sizes)
{
    const mqy_buffer *buffer = self->call->ends[side].buffer;
    uint64_t pages_left = sizes.piece / sizes.page;
    uint64_t latest = UINT64_MAX;
    for (size_t i = self->queued; buffer && i < beyond; i++) {
        uint64_t page = (buffer->offset + block_offset(&self->items[i], side)) / sizes.page;
        if (page != latest && pages_left-- == 0)
            return i;
        latest = page;
    }
    return beyond;
}

mqy_result block_pieces_next(block_pieces *self, piece_sizes sizes, size_t *count)
{
    if (self->grouped_for == 0) {
        self->count = 0; /* a try may have failed */
        TRY(cut_at_pages(self, sizes.page));
    }
    mqy_block *rest = self->items + self->queued;
    if (self->grouped_for != sizes.piece) {
        qsort(rest, self->count - self->queued, sizeof *rest, by_destination);
        self->grouped_for = sizes.piece;
        self->group_end = self->queued;
    }
    if (self->group_end == self->queued) {
        self->group_end = end_of_fitting(self, SIDE_TO, self->count, sizes);
        qsort(rest, self->group_end - self->queued, sizeof *rest, by_source);
    }
    *count = end_of_fitting(self, SIDE_FROM, self->group_end, sizes) - self->queued;
    return MQY_OK;
}
