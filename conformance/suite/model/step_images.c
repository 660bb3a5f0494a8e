/* The commands on images. To the oracle, their copies are rects like any other. */
#include "trial.h"

#include "suite/support/shape_reference.h"

/* NULL stands for all of the image half of the time. */
static const mqy_image_region *pixels_of(const trial *self, const step *next, const region *bytes,
                                         mqy_image_region *pixels)
{
    *pixels = region_in_pixels(self->source, bytes);
    bool is_all = region_size(bytes) == self->source->windows[bytes->window].size;
    return is_all && next->noise % 2 == 0 ? NULL : pixels;
}

mqy_result call_image_copy(trial *self, const step *next, mqy_queue *queue, uint8_t *host_to)
{
    bool writes = is_image(next->regions[0].window);
    const region *other = &next->regions[writes];
    mqy_image *image = self->images[next->regions[!writes].window];
    mqy_image_region storage[2];
    const mqy_image_region *pixels = pixels_of(self, next, &next->regions[!writes], &storage[0]);
    if (next->kind == STEP_IMAGE_COPY)
        return mqy_image_copy(queue, image, pixels, self->images[other->window],
                              pixels_of(self, next, other, &storage[1]));

    bool uses_defaults = other->offset % 2 == 0;
    uint64_t row = uses_defaults && other->row_pitch == other->width ? 0 : other->row_pitch;
    uint64_t slice =
        uses_defaults && other->slice_pitch == other->height * other->row_pitch ? 0 : other->slice_pitch;
    uint64_t in_noise = next->noise + other->offset;
    if (next->kind == STEP_IMAGE_WRITE)
        return mqy_image_write(queue, image, pixels, self->bed->noise + in_noise, row, slice);
    if (next->kind == STEP_IMAGE_READ)
        return mqy_image_read(queue, image, pixels, host_to + other->offset, row, slice);
    if (next->kind == STEP_IMAGE_LOAD) {
        /* A load fails by lacking its last byte. */
        uint64_t too_late = NOISE_SIZE + 1 - (region_end(other) - other->offset);
        return mqy_image_load(queue, image, pixels, self->file,
                              next->flags & FLAG_FAILS ? too_late : in_noise, row, slice);
    }
    mqy_buffer *buffer = self->windows[other->window];
    return writes ? mqy_image_copy_from_buffer(queue, image, pixels, buffer, other->offset, row, slice)
                  : mqy_image_copy_to_buffer(queue, image, pixels, buffer, other->offset, row, slice);
}

void step_image_fill(trial *self, const step *next, trial_queue *queue)
{
    const region *to = next->regions;
    uint8_t pixel[LARGEST_PIXEL];
    memcpy(pixel, self->bed->noise + next->noise, sizeof pixel);
    mqy_color color = reference_color(self->source->images->format, pixel);
    mqy_image_region storage;
    mqy_result result =
        mqy_image_fill(queue->handle, self->images[to->window], pixels_of(self, next, to, &storage), &color);
    if (!trial_check_result(self, "the call", result, trial_admission(self, next, to)))
        return;

    oracle_write(&self->model, to, 1, queue->place, false);
    for (uint64_t row = 0; row < region_rows(to); row++)
        reference_fill(self->model.values[to->window] + region_row_start(to, row), to->width, pixel,
                       pixel_size_of(self->source));
}
