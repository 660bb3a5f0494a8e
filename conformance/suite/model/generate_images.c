/* Chooses a program's images, and the regions of the steps that use them. */
#include "generator.h"

enum {
    WIDEST = 8192 /* most devices take that, though some not in 3D */
};

static mqy_image_desc pick_shape(generator *self, mqy_image_format format, uint64_t pixels)
{
    mqy_image_type type = (mqy_image_type)(MQY_IMAGE_1D + below(self, MQY_IMAGE_2D_ARRAY));
    mqy_image_desc desc = image_desc(type, format, 1, 1 + below(self, 5), 1 + below(self, 3));
    if (pixels >= 6 * MANY_ROWS && type != MQY_IMAGE_1D && !one_in(self, 3)) {
        uint64_t rows = MANY_ROWS + 1 + below(self, MANY_ROWS);
        desc = image_desc(type, format, 1, rows / desc.depth, type_has_height(type) ? desc.depth : rows);
    }
    uint64_t widest = min_u64(pixels / (desc.height * desc.depth), WIDEST);
    desc.width = widest - below(self, divide_up(widest, 4));
    return desc;
}

void generate_images(generator *self, uint64_t size)
{
    static const buffer_kind kinds[] = {BUFFER_PLAIN,       BUFFER_PLAIN,   BUFFER_INITIALISED,
                                        BUFFER_INITIALISED, BUFFER_WRAPPED, BUFFER_WRAPPED_WITH_CALLBACK};
    program *made = self->made;
    mqy_image_format format = {.type =
                                   (mqy_channel_type)(MQY_CHANNEL_UINT8 + below(self, MQY_CHANNEL_FLOAT))};
    format.channels = 1U << below(self, 3);
    uint64_t pixel_size = reference_pixel_size(format);
    for (unsigned i = 0; i < self->images; i++) {
        mqy_image_desc desc = pick_shape(self, format, size / pixel_size);
        buffer_plan *plan = &made->buffers[BUFFERS + i];
        plan->kind = kinds[below(self, COUNT_OF(kinds))];
        plan->kernel_read_only = one_in(self, 6);
        plan->misaligned = one_in(self, 2);
        made->images[i] = desc;
        made->windows[BUFFERS + i] =
            (window){BUFFERS + i, 0, desc.width * desc.height * desc.depth * pixel_size};
    }
}

static unsigned pick_image(generator *self)
{
    return BUFFERS + (unsigned)below(self, self->images);
}

/* Whole rows and slices often, since those merge into longer runs. */
static uint64_t pick_length(generator *self, uint64_t most)
{
    return one_in(self, 3) ? most : 1 + below(self, most);
}

/* One that fits in both images, and has no more bytes than room. */
static mqy_image_region pick_extent(generator *self, unsigned first, unsigned second, uint64_t room)
{
    const mqy_image_desc *a = &self->made->images[first - BUFFERS];
    const mqy_image_desc *b = &self->made->images[second - BUFFERS];
    uint64_t pixels = room / pixel_size_of(self->made);
    mqy_image_region extent = {.depth = pick_length(self, min_u64(min_u64(a->depth, b->depth), pixels))};
    pixels /= extent.depth;
    extent.height = pick_length(self, min_u64(min_u64(a->height, b->height), pixels));
    pixels /= extent.height;
    extent.width = pick_length(self, min_u64(min_u64(a->width, b->width), pixels));
    return extent;
}

static region place_pixels(generator *self, unsigned image, mqy_image_region pixels, mqy_access access)
{
    const mqy_image_desc *desc = &self->made->images[image - BUFFERS];
    pixels.x = below(self, desc->width - pixels.width + 1);
    pixels.y = below(self, desc->height - pixels.height + 1);
    pixels.z = below(self, desc->depth - pixels.depth + 1);
    return region_of_pixels(self->made, image, pixels, access);
}

region pick_image_range(generator *self, step_kind kind)
{
    unsigned image = pick_image(self);
    if (kind == STEP_MAP)
        return place_pixels(self, image, pick_extent(self, image, image, UINT64_MAX), 0);
    return region_linear(image, 0, size_of(self, image), 0);
}

static void add_image_copy(generator *self, step *next)
{
    unsigned to = pick_image(self);
    unsigned from = pick_image(self);
    /* Large regions of one image would nearly always overlap. */
    uint64_t room = to == from ? max_u64(size_of(self, to) / 4, LARGEST_PIXEL) : UINT64_MAX;
    mqy_image_region extent = pick_extent(self, to, from, room);
    next->regions[0] = place_pixels(self, to, extent, OVERWRITES);
    next->regions[1] = place_pixels(self, from, extent, MQY_ACCESS_READ);
}

static void add_memory_copy(generator *self, step *next)
{
    bool has_buffer = next->kind == STEP_IMAGE_FROM_BUFFER || next->kind == STEP_IMAGE_TO_BUFFER;
    bool reads = next->kind == STEP_IMAGE_READ || next->kind == STEP_IMAGE_TO_BUFFER;
    unsigned memory = has_buffer ? pick_window(self) : HOST_WINDOW;
    if (size_of(self, memory) < LARGEST_PIXEL)
        memory = 0;
    unsigned image = pick_image(self);
    mqy_image_region extent = pick_extent(self, image, image, size_of(self, memory));
    region pixels = place_pixels(self, image, extent, reads ? MQY_ACCESS_READ : OVERWRITES);
    region shape = {.width = pixels.width, .height = pixels.height, .depth = pixels.depth};
    next->regions[reads] = pixels;
    next->regions[!reads] = place_rect(self, memory, shape, reads ? OVERWRITES : MQY_ACCESS_READ);
}

void generate_image_operands(generator *self, step *next)
{
    next->count = next->kind == STEP_IMAGE_FILL ? 1 : 2;
    if (next->kind == STEP_IMAGE_FILL) {
        unsigned image = pick_image(self);
        next->regions[0] = place_pixels(self, image, pick_extent(self, image, image, UINT64_MAX), OVERWRITES);
    } else if (next->kind == STEP_IMAGE_COPY) {
        add_image_copy(self, next);
    } else {
        add_memory_copy(self, next);
    }
}
