/* Fills and rects in plain C, from the words of buffer.h. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SUPPORT_SHAPE_REFERENCE_H
#define MEMQUAY_CONFORMANCE_SUITE_SUPPORT_SHAPE_REFERENCE_H

#include <memquay/buffer.h>

void reference_fill(uint8_t *to, uint64_t size, const uint8_t *pattern, uint64_t pattern_size);
void reference_rect(uint8_t *to, const uint8_t *from, const mqy_rect *rect);

/* Where a row starts on one side. Rows are numbered through all the slices. */
uint64_t row_offset(const mqy_rect *rect, const mqy_rect_layout *side, uint64_t row);
uint64_t rect_end(const mqy_rect *rect, const mqy_rect_layout *side);

/* A 2D rect with one pitch for both sides. */
mqy_rect columns(uint64_t width, uint64_t height, uint64_t pitch, uint64_t to_x, uint64_t from_x);

#endif
