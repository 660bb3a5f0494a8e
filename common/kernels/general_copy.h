/* For adapters: every copy of the table in one form, and its cutting into what a driver takes. */
#ifndef MEMQUAY_KERNELS_GENERAL_COPY_H
#define MEMQUAY_KERNELS_GENERAL_COPY_H

#include "base/support.h"

#include <memquay/adapter.h>

typedef struct copy_end {
    mqy_location at; /* on the host, memory is an address */
    mqy_pitches pitches;
    bool is_host;
} copy_end;

typedef struct general_copy {
    copy_end to, from;
    mqy_extent extent; /* a linear copy is one row, with pitches of its width */
    mqy_engine engine;
    mqy_port *peer; /* that has the source, or NULL */
} general_copy;

/* What one call of a driver, or one launch, can do. */
typedef struct box_limits {
    uint64_t span;      /* from the first byte to the last, on either side. One row is never cut */
    bool has_any_slice; /* else a slice pitch must be a multiple of its row pitch */
    uint64_t most_rows, most_slices; /* 0: any number */
} box_limits;

/* Start it zeroed. */
typedef struct box_cursor {
    uint64_t y, z;
    general_copy box;
} box_cursor;

/* For the host, and for a driver whose memory handles are addresses. */
static inline char *copy_end_address(const copy_end *end)
{
    return (char *)end->at.memory + end->at.offset;
}

static inline mqy_pitches packed_pitches(mqy_extent extent)
{
    return (mqy_pitches){extent.width, extent.width * extent.height};
}

static inline uint64_t copy_end_span(const copy_end *end, mqy_extent extent)
{
    return (extent.depth - 1) * end->pitches.slice + (extent.height - 1) * end->pitches.row + extent.width;
}

static inline bool copy_is_linear(const general_copy *copy)
{
    return copy->extent.height == 1 && copy->extent.depth == 1;
}

static inline uint64_t at_most(uint64_t count, uint64_t limit)
{
    return limit ? min_u64(count, limit) : count;
}

static inline mqy_extent box_extent(const general_copy *copy, box_limits limits, const box_cursor *at)
{
    mqy_pitches to = copy->to.pitches;
    mqy_pitches from = copy->from.pitches;
    mqy_extent whole = copy->extent;
    bool takes_slices = limits.has_any_slice || (to.slice % to.row == 0 && from.slice % from.row == 0);
    bool starts_slice = at->y == 0 && at_most(whole.height, limits.most_rows) == whole.height;
    uint64_t slices = starts_slice && takes_slices ? limits.span / max_u64(to.slice, from.slice) : 0;
    if (slices > 0)
        return (mqy_extent){whole.width, whole.height,
                            at_most(min_u64(slices, whole.depth - at->z), limits.most_slices)};
    uint64_t rows = max_u64(limits.span / max_u64(to.row, from.row), 1);
    return (mqy_extent){whole.width, at_most(min_u64(rows, whole.height - at->y), limits.most_rows), 1};
}

static inline void shift_to_box(copy_end *end, const box_cursor *at)
{
    end->at.offset += at->z * end->pitches.slice + at->y * end->pitches.row;
    if (at->box.extent.height == 1 && at->box.extent.depth == 1)
        end->pitches.row = at->box.extent.width;
    if (at->box.extent.depth == 1)
        end->pitches.slice = at->box.extent.height * end->pitches.row;
}

/* Sets at->box to the copy's next part: slices, else rows, else one row. Returns false after the last. */
static inline bool copy_next_box(const general_copy *copy, box_limits limits, box_cursor *at)
{
    if (at->z == copy->extent.depth)
        return false;
    at->box = *copy;
    at->box.extent = box_extent(copy, limits, at);
    shift_to_box(&at->box.to, at);
    shift_to_box(&at->box.from, at);
    at->y = (at->y + at->box.extent.height) % copy->extent.height;
    at->z += at->y == 0 ? at->box.extent.depth : 0;
    return true;
}

/* The largest power of two, up to most, that divides the width, both starts and the pitches. */
static inline uint32_t copy_unit(const general_copy *copy, uint64_t to_start, uint64_t from_start,
                                 uint32_t most)
{
    uint64_t bits = most | copy->extent.width | to_start | copy->to.pitches.row | copy->to.pitches.slice |
                    from_start | copy->from.pitches.row | copy->from.pitches.slice;
    return UINT32_C(1) << __builtin_ctzll(bits);
}

#endif
