#include "region.h"

region region_linear(unsigned window_index, uint64_t offset, uint64_t size, mqy_access access)
{
    return (region){window_index, offset, size, 1, 1, size, size, access, size};
}

region region_of_pixels(const program *owner, unsigned window_index, mqy_image_region pixels,
                        mqy_access access)
{
    const mqy_image_desc *image = &owner->images[window_index - BUFFERS];
    uint64_t size = pixel_size_of(owner);
    uint64_t row = image->width * size;
    uint64_t slice = image->height * row;
    uint64_t offset = pixels.x * size + pixels.y * row + pixels.z * slice;
    return (region){window_index, offset, pixels.width * size, pixels.height, pixels.depth, row,
                    slice,        access, pixels.width * size};
}

mqy_image_region region_in_pixels(const program *owner, const region *bytes)
{
    uint64_t size = pixel_size_of(owner);
    uint64_t in_slice = bytes->offset % bytes->slice_pitch;
    return (mqy_image_region){in_slice % bytes->row_pitch / size,
                              in_slice / bytes->row_pitch,
                              bytes->offset / bytes->slice_pitch,
                              bytes->width / size,
                              bytes->height,
                              bytes->depth};
}

region region_in_buffer(const program *owner, region bytes)
{
    while (bytes.window >= ROOTS && bytes.window != HOST_WINDOW) {
        bytes.offset += owner->windows[bytes.window].offset;
        bytes.window = owner->windows[bytes.window].parent;
    }
    return bytes;
}

uint64_t region_row_start(const region *self, uint64_t row)
{
    return self->offset + row / self->height * self->slice_pitch + row % self->height * self->row_pitch;
}

uint64_t region_end(const region *self)
{
    return region_row_start(self, self->height * self->depth - 1) + self->width;
}

bool regions_overlap(const region *a, const region *b)
{
    uint64_t a_row = 0;
    uint64_t b_row = 0;
    while (a->window == b->window && a_row < region_rows(a) && b_row < region_rows(b)) {
        uint64_t a_start = region_row_start(a, a_row);
        uint64_t b_start = region_row_start(b, b_row);
        if (a_start + a->width <= b_start)
            a_row++;
        else if (b_start + b->width <= a_start)
            b_row++;
        else
            return true;
    }
    return false;
}

void region_copy(uint8_t *to, const region *to_region, const uint8_t *from, const region *from_region)
{
    for (uint64_t row = 0; row < region_rows(to_region); row++)
        memcpy(to + region_row_start(to_region, row), from + region_row_start(from_region, row),
               to_region->width);
}
