#include "objects/commands/copy_pieces.h"

static const move_end *end_of(const move *work, const buffer_use *use)
{
    return use->writes ? &work->to : &work->from;
}

/* How many things of that span and pitch fit in the room, without a gap that could hold a page. */
static uint64_t count_fitting(uint64_t room, uint64_t span, uint64_t pitch, uint64_t page_size)
{
    return pitch - span >= page_size ? 1 : (room - span) / pitch + 1;
}

/* The packed bytes that one end allows, from a byte of its root on. */
static uint64_t most_bytes(mqy_extent extent, mqy_pitches pitches, uint64_t first, piece_sizes sizes)
{
    uint64_t room = sizes.piece - first % sizes.page;
    if (extent.height == 1 || room <= extent.width)
        return room;
    uint64_t slice_span = (extent.height - 1) * pitches.row + extent.width;
    uint64_t rows = count_fitting(room, extent.width, pitches.row, sizes.page);
    if (extent.depth == 1 || rows < extent.height)
        return rows * extent.width;
    return count_fitting(room, slice_span, pitches.slice, sizes.page) * extent.height * extent.width;
}

move copy_piece(const move *whole, uint64_t begin, piece_sizes sizes, buffer_use *uses, size_t count)
{
    move in_roots = *whole;
    for (const buffer_use *use = uses; use < uses + count; use++)
        (use->writes ? &in_roots.to : &in_roots.from)->at.offset = use->bytes.begin;
    uint64_t size = move_size(whole) - begin;
    move piece = move_part(&in_roots, begin, begin + size);
    for (const buffer_use *use = uses; use < uses + count; use++) {
        const move_end *end = end_of(&piece, use);
        size = min_u64(size, most_bytes(whole->extent, end->pitches, end->at.offset, sizes));
    }
    if (whole->pattern)
        size = max_u64(whole->pattern_size, size - size % whole->pattern_size);
    piece = move_part(&in_roots, begin, begin + size);
    move_simplify(&piece);
    for (buffer_use *use = uses; use < uses + count; use++) {
        const move_end *end = end_of(&piece, use);
        use->bytes = footprint_of_rect(end->at.offset, piece.extent, end->pitches);
    }
    return piece;
}
