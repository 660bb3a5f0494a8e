#include "shape_reference.h"

#include <string.h>

void reference_fill(uint8_t *to, uint64_t size, const uint8_t *pattern, uint64_t pattern_size)
{
    for (uint64_t at = 0; at < size; at += pattern_size)
        memcpy(to + at, pattern, pattern_size);
}

uint64_t row_offset(const mqy_rect *rect, const mqy_rect_layout *side, uint64_t row)
{
    uint64_t row_pitch = side->row_pitch ? side->row_pitch : rect->width;
    uint64_t slice_pitch = side->slice_pitch ? side->slice_pitch : rect->height * row_pitch;
    return side->x + (side->y + row % rect->height) * row_pitch +
           (side->z + row / rect->height) * slice_pitch;
}

uint64_t rect_end(const mqy_rect *rect, const mqy_rect_layout *side)
{
    return row_offset(rect, side, rect->height * rect->depth - 1) + rect->width;
}

void reference_rect(uint8_t *to, const uint8_t *from, const mqy_rect *rect)
{
    for (uint64_t row = 0; row < rect->height * rect->depth; row++)
        memcpy(to + row_offset(rect, &rect->to, row), from + row_offset(rect, &rect->from, row), rect->width);
}

mqy_rect columns(uint64_t width, uint64_t height, uint64_t pitch, uint64_t to_x, uint64_t from_x)
{
    return (mqy_rect){sizeof(mqy_rect), width, height, 1, {to_x, 0, 0, pitch, 0}, {from_x, 0, 0, pitch, 0}};
}
