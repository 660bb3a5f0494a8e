/* For adapters: cutting a copy between an image and packed memory, so that it can pass through scratch. */
#ifndef MEMQUAY_ADAPTER_SUPPORT_IMAGE_PIECES_H
#define MEMQUAY_ADAPTER_SUPPORT_IMAGE_PIECES_H

#include "base/support.h"

#include <memquay/adapter.h>

/* Start it zeroed. */
typedef struct image_cursor {
    uint64_t done; /* in pixels */
    mqy_image_transfer piece;
    uint64_t size; /* of the piece, in bytes */
} image_cursor;

/* A piece is whole slices, whole rows or a part of a row, and so is one stretch of the memory. Returns false
 * after the last. */
static inline bool image_next_piece(const mqy_image_transfer *copy, uint64_t largest, image_cursor *at)
{
    uint64_t pixel_size = (copy->to.image ? copy->to.image : copy->from.image)->pixel_size;
    uint64_t room = largest / pixel_size;
    uint64_t slice = copy->width * copy->height;
    if (at->done == slice * copy->depth)
        return false;
    uint64_t x = at->done % copy->width;
    uint64_t y = at->done % slice / copy->width;
    uint64_t z = at->done / slice;
    mqy_image_transfer *piece = &at->piece;
    *piece = *copy;
    piece->width = min_u64(copy->width - x, room);
    piece->height = min_u64(copy->height - y, max_u64(room / copy->width, 1));
    piece->depth = min_u64(copy->depth - z, max_u64(room / slice, 1));
    mqy_image_end *image = copy->to.image ? &piece->to : &piece->from;
    mqy_image_end *memory = copy->to.image ? &piece->from : &piece->to;
    image->x += x;
    image->y += y;
    image->z += z;
    memory->at.offset += at->done * pixel_size;
    at->done += piece->width * piece->height * piece->depth;
    at->size = piece->width * piece->height * piece->depth * pixel_size;
    return true;
}

#endif
