/* Checking the caller's rects. */
#ifndef MEMQUAY_OBJECTS_COMMANDS_RECT_H
#define MEMQUAY_OBJECTS_COMMANDS_RECT_H

#include "coherence/footprint.h"
#include "objects/formats/kinds.h"
#include "transfer/move.h"

typedef struct checked_rect {
    footprint to, from; /* from the start of each side's memory */
    move shape;         /* its extent and pitches, as simple as they can be */
} checked_rect;

/* what starts any message. */
mqy_result rect_check(const char *what, const mqy_rect *rect, checked_rect *checked);

/* For a rect of our own, with no zero in its size. Its shape stays as it is. */
mqy_result rect_describe(const char *what, const mqy_rect *rect, checked_rect *checked);

/* A linear copy, in the same terms. */
static inline checked_rect rect_of_run(uint64_t to_offset, uint64_t from_offset, uint64_t size)
{
    return (checked_rect){footprint_linear(to_offset, to_offset + size),
                          footprint_linear(from_offset, from_offset + size),
                          {.extent = linear_extent(size)}};
}

#endif
