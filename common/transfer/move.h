/* A move is a copy or a fill between any two places, of any shape. Its bytes are numbered in order, as if
 * they were packed, so that it can be cut into chunks anywhere. */
#ifndef MEMQUAY_TRANSFER_MOVE_H
#define MEMQUAY_TRANSFER_MOVE_H

#include "base/support.h"

#include <memquay/adapter.h>

typedef struct move_end {
    mqy_port *port;  /* NULL for host memory */
    mqy_location at; /* on the host, memory is an address. With pieces, the offset may have wrapped */
    mqy_pitches pitches;
    /* Bits by position in the context: the memory's device, or those for which it is pinned. */
    uint32_t devices;
    bool is_shared; /* a device's memory whose pages the driver moves */
    bool is_image;  /* memory is a native_image; the offset and the pitches are those of its packed pixels */
    bool is_same_array; /* a source that is the destination's image too, which has layers */
    bool is_store;      /* memory is a store. The move then runs on the host, or is staged */
} move_end;

/* One of several runs. */
typedef mqy_listed_block move_piece;

typedef struct move {
    move_end to, from;
    mqy_extent extent;        /* height 1 is linear; with pieces, the width is their sum */
    const move_piece *pieces; /* or NULL */
    size_t piece_count;
    const void *pattern; /* if not NULL, it is a fill, and has no source */
    uint64_t pattern_size;
    mqy_location scratch; /* for ROUTE_SCRATCH and ROUTE_BOUNCED; else zeroed */
} move;

static inline mqy_extent linear_extent(uint64_t size)
{
    return (mqy_extent){size, 1, 1};
}

static inline move_end host_end(const void *address)
{
    return (move_end){.at = {(void *)address, 0}};
}

static inline char *move_address(const move_end *end)
{
    return (char *)end->at.memory + end->at.offset;
}

static inline uint64_t move_size(const move *self)
{
    return self->extent.width * self->extent.height * self->extent.depth;
}

/* The port that does it: the destination's, else the source's. NULL where both ends are host memory. */
static inline mqy_port *move_port(const move *self)
{
    return self->to.port ? self->to.port : self->from.port;
}

/* For one with the host at one end: whether that is pinned for the device at the other. */
static inline bool move_is_pinned(const move *self)
{
    return (self->to.devices & self->from.devices) != 0;
}

static inline bool move_has_image(const move *self)
{
    return self->to.is_image || self->from.is_image;
}

static inline bool move_has_store(const move *self)
{
    return self->to.is_store || self->from.is_store;
}

static inline bool end_has_gaps(const move_end *end, mqy_extent extent)
{
    return (extent.height > 1 && end->pitches.row != extent.width) ||
           (extent.depth > 1 && end->pitches.slice != extent.width * extent.height);
}

/* Joins rows and slices that are adjacent at both ends. Depth above 1 then implies height above 1. A move
 * with an image keeps its shape. */
void move_simplify(move *self);

/* The longest linear or rect move that starts at packed byte begin and does not pass end. */
move move_part(const move *whole, uint64_t begin, uint64_t end);

typedef enum hop_kind {
    HOP_DIRECT,  /* from the move's source to its destination */
    HOP_PACKING, /* from its source to packed memory */
    HOP_UNPACKING
} hop_kind;

/* The packed bytes [begin, end) of a move, on all or half of their way. */
typedef struct move_hop {
    const move *whole;
    uint64_t begin, end;
    hop_kind kind;
    void *packed; /* host memory for just these bytes */
} move_hop;

/* As move_part, from packed byte at. */
move move_hop_part(const move_hop *self, uint64_t at);

/* The index of the piece that has that packed byte. */
size_t move_piece_at(const move *self, uint64_t packed);
/* What the hop has of that piece. Its packed bytes count from the hop's first. */
move_piece move_hop_piece(const move_hop *self, size_t index);
/* The hop as a move with pieces, which it lists there: one for each of the whole's that it touches. */
move move_hop_list(const move_hop *self, move_piece *pieces);

/* Does a move that has only host memory at its ends. */
void move_on_host(const move *self);
/* Puts a move on a stream of the port, which has its destination, or else its source. Any other end is
 * host memory, the port's own, or for a linear move a peer's. */
mqy_result move_on_stream(mqy_port *port, void *stream, mqy_engine engine, const move *self);
/* The same for a copy whose pieces lie in pinned memory, and stay there until it has completed. It has no
 * peer or image, and any end on the host is pinned too. */
mqy_result move_pinned_list_on_stream(mqy_port *port, void *stream, mqy_engine engine, const move *self);

#endif
