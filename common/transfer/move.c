#include "transfer/move.h"

#include "kernels/block_list.h"
#include "kernels/host_bytes.h"
#include "queue/port.h"
#include "transfer/image_move.h"

static bool rows_are_adjacent(const move *self)
{
    uint64_t width = self->extent.width;
    return self->extent.height == 1 || (self->to.pitches.row == width && self->from.pitches.row == width);
}

static bool slices_continue_rows(const move_end *end, uint64_t height)
{
    return end->pitches.slice == height * end->pitches.row;
}

void move_simplify(move *self)
{
    if (move_has_image(self))
        return;
    mqy_extent *extent = &self->extent;
    if (slices_continue_rows(&self->to, extent->height) && slices_continue_rows(&self->from, extent->height))
        *extent = (mqy_extent){extent->width, extent->height * extent->depth, 1};
    while ((extent->height > 1 || extent->depth > 1) && rows_are_adjacent(self)) {
        *extent = (mqy_extent){extent->width * extent->height, extent->depth, 1};
        self->to.pitches.row = self->to.pitches.slice;
        self->from.pitches.row = self->from.pitches.slice;
    }
    if (extent->depth == 1) {
        self->to.pitches.slice = extent->height * self->to.pitches.row;
        self->from.pitches.slice = extent->height * self->from.pitches.row;
    }
}

size_t move_piece_at(const move *self, uint64_t packed)
{
    size_t low = 0;
    for (size_t high = self->piece_count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (self->pieces[middle].packed_end > packed)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static move part_of_piece(const move *whole, uint64_t begin, uint64_t end)
{
    size_t index = move_piece_at(whole, begin);
    const move_piece *piece = &whole->pieces[index];
    uint64_t within = begin - listed_block_start(whole->pieces, index);
    move part = *whole;
    part.pieces = NULL;
    part.extent = linear_extent(min_u64(end, piece->packed_end) - begin);
    part.to.at.offset += piece->to + within;
    part.from.at.offset += piece->from + within;
    return part;
}

move move_part(const move *whole, uint64_t begin, uint64_t end)
{
    if (whole->pieces)
        return part_of_piece(whole, begin, end);
    uint64_t width = whole->extent.width;
    uint64_t height = whole->extent.height;
    uint64_t x = begin % width;
    uint64_t y = begin / width % height;
    uint64_t z = begin / width / height;
    uint64_t rows = (end - begin) / width;

    move part = *whole;
    if (x > 0 || rows == 0)
        part.extent = linear_extent(min_u64(end - begin, width - x));
    else if (y > 0 || rows < height)
        part.extent = (mqy_extent){width, min_u64(rows, height - y), 1};
    else
        part.extent.depth = rows / height;
    part.to.at.offset += x + y * part.to.pitches.row + z * part.to.pitches.slice;
    part.from.at.offset += x + y * part.from.pitches.row + z * part.from.pitches.slice;
    return part;
}

move move_hop_part(const move_hop *self, uint64_t at)
{
    move part = move_part(self->whole, at, self->end);
    mqy_pitches pitches = {part.extent.width, part.extent.width * part.extent.height};
    move_end packed = {.at = {self->packed, at - self->begin}, .pitches = pitches};
    if (self->kind == HOP_PACKING) {
        part.to = packed;
    } else if (self->kind == HOP_UNPACKING) {
        part.from = packed;
        part.pattern = NULL;
    }
    move_simplify(&part);
    return part;
}

move_piece move_hop_piece(const move_hop *self, size_t index)
{
    const move_piece *piece = &self->whole->pieces[index];
    uint64_t start = listed_block_start(self->whole->pieces, index);
    uint64_t at = max_u64(start, self->begin);
    return (move_piece){self->kind == HOP_PACKING ? at - self->begin : piece->to + (at - start),
                        self->kind == HOP_UNPACKING ? at - self->begin : piece->from + (at - start),
                        min_u64(piece->packed_end, self->end) - self->begin};
}

move move_hop_list(const move_hop *self, move_piece *pieces)
{
    const move *whole = self->whole;
    move list = {self->kind == HOP_PACKING ? host_end(self->packed) : whole->to,
                 self->kind == HOP_UNPACKING ? host_end(self->packed) : whole->from,
                 linear_extent(self->end - self->begin), .pieces = pieces};
    size_t index = move_piece_at(whole, self->begin);
    for (uint64_t at = self->begin; at < self->end; at = whole->pieces[index++].packed_end)
        pieces[list.piece_count++] = move_hop_piece(self, index);
    return list;
}

void move_on_host(const move *self)
{
    for (uint64_t done = 0; done < move_size(self);) {
        move part = move_part(self, done, move_size(self));
        if (part.pattern)
            fill_on_host(move_address(&part.to), part.extent.width, part.pattern, part.pattern_size);
        else
            copy_rect_on_host(move_address(&part.to), part.to.pitches, move_address(&part.from),
                              part.from.pitches, part.extent);
        done += move_size(&part);
    }
}

static mqy_result put_linear(mqy_port *port, void *stream, mqy_engine engine, const move *self)
{
    uint64_t size = self->extent.width;
    if (self->pattern)
        return PORT_CALL(fill, port, stream,
                         &(mqy_fill_segment){self->to.at, size, self->pattern, self->pattern_size, engine});
    if (!self->from.port)
        return PORT_CALL(write, port, stream,
                         &(mqy_host_segment){self->to.at, move_address(&self->from), size, engine}, 1);
    if (!self->to.port)
        return PORT_CALL(read, port, stream,
                         &(mqy_host_segment){self->from.at, move_address(&self->to), size, engine}, 1);
    mqy_copy_segment segment = {self->to.at, self->from.at, size, engine};
    if (self->from.port != port)
        return PORT_CALL(copy_from_peer, port, stream, self->from.port, &segment, 1);
    return PORT_CALL(copy, port, stream, &segment, 1);
}

static mqy_result put_rect(mqy_port *port, void *stream, mqy_engine engine, const move *self)
{
    const move_end *to = &self->to;
    const move_end *from = &self->from;
    if (to->port && from->port)
        return PORT_CALL(
            copy_rect, port, stream,
            &(mqy_copy_rect){self->extent, to->at, from->at, to->pitches, from->pitches, engine});
    const move_end *device = to->port ? to : from;
    const move_end *host = to->port ? from : to;
    mqy_host_rect rect = {self->extent,       device->at,    device->pitches,
                          move_address(host), host->pitches, engine};
    return to->port ? PORT_CALL(write_rect, port, stream, &rect) : PORT_CALL(read_rect, port, stream, &rect);
}

static mqy_result put_list(mqy_port *port, void *stream, mqy_engine engine, const move *self, uint64_t flags)
{
    flags |= !self->to.port ? MQY_BLOCKS_TO_HOST : !self->from.port ? MQY_BLOCKS_FROM_HOST : 0;
    mqy_block_copy copy = {sizeof copy,       self->to.at, self->from.at, self->pieces,
                           self->piece_count, flags,       engine};
    return PORT_CALL(copy_blocks, port, stream, &copy);
}

mqy_result move_pinned_list_on_stream(mqy_port *port, void *stream, mqy_engine engine, const move *self)
{
    return put_list(port, stream, engine, self, MQY_BLOCKS_PINNED);
}

mqy_result move_on_stream(mqy_port *port, void *stream, mqy_engine engine, const move *self)
{
    if (move_has_image(self))
        return image_move_on_stream(port, stream, engine, self);
    if (!self->pieces)
        return (self->extent.height == 1 ? put_linear : put_rect)(port, stream, engine, self);
    if (self->piece_count > 1 && !self->pattern && (!self->from.port || self->from.port == port))
        return put_list(port, stream, engine, self, 0);
    for (uint64_t done = 0; done < move_size(self);) {
        move part = part_of_piece(self, done, move_size(self));
        TRY(put_linear(port, stream, engine, &part));
        done += move_size(&part);
    }
    return MQY_OK;
}
