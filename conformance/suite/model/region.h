/* The geometry of regions, row by row, with none of the library's short cuts. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_MODEL_REGION_H
#define MEMQUAY_CONFORMANCE_SUITE_MODEL_REGION_H

#include "program.h"

#define OVERWRITES (MQY_ACCESS_WRITE | MQY_ACCESS_DISCARD)

region region_linear(unsigned window_index, uint64_t offset, uint64_t size, mqy_access access);
region region_of_pixels(const program *owner, unsigned window_index, mqy_image_region pixels,
                        mqy_access access);
mqy_image_region region_in_pixels(const program *owner, const region *bytes);
/* The same bytes, as a region of the buffer that its window lies in. */
region region_in_buffer(const program *owner, region bytes);

uint64_t region_row_start(const region *self, uint64_t row);
uint64_t region_end(const region *self);
/* Regions of different windows never do. */
bool regions_overlap(const region *a, const region *b);
/* Each pointer is to the start of its region's window. */
void region_copy(uint8_t *to, const region *to_region, const uint8_t *from, const region *from_region);

static inline uint64_t region_rows(const region *self)
{
    return self->width > 0 ? self->height * self->depth : 0;
}

static inline uint64_t region_size(const region *self)
{
    return region_rows(self) * self->width;
}

static inline bool region_reads(const region *self)
{
    return !(self->access & MQY_ACCESS_DISCARD);
}

static inline bool region_writes(const region *self)
{
    return (self->access & MQY_ACCESS_WRITE) != 0;
}

#endif
