#include "support.h"

#include "suite/support/shape_reference.h"

#include <stdio.h>

static char noted_image[160];
static char noted_detail[160];

void run_image_test(void **state)
{
    ((const image_test *)*state)->run(state);
    *noted_image = 0;
}

int tear_down_image_test(void **state)
{
    if (*noted_image)
        print_error("The test stopped at a %s%s%s\n", noted_image, *noted_detail ? ": " : "", noted_detail);
    *noted_image = 0;
    *noted_detail = 0;
    return fixture_tear_down(state);
}

void note_image(const mqy_image_desc *desc)
{
    if (strcmp(noted_image, image_words(desc)) != 0)
        *noted_detail = 0;
    snprintf(noted_image, sizeof noted_image, "%s", image_words(desc));
}

void note_detail(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(noted_detail, sizeof noted_detail, format, values);
    va_end(values);
}

void need_images(void)
{
    if (!(device_info(the.device).flags & MQY_DEVICE_IMAGES))
        UNSUPPORTED(FEATURE_IMAGES);
}

bool device_has_format(mqy_device *device, mqy_image_type type, mqy_image_usage usage,
                       mqy_image_format format)
{
    mqy_image_info kind = {sizeof kind, type, usage, .format = format};
    return mqy_image_limits(the.context, device, &kind) == MQY_OK;
}

bool device_holds(mqy_device *device, const mqy_image_desc *desc)
{
    mqy_image_info most = {sizeof most, desc->type, desc->usage, .format = desc->format};
    return mqy_image_limits(the.context, device, &most) == MQY_OK && desc->width <= most.width &&
           desc->height <= most.height && desc->depth <= most.depth;
}

mqy_queue *other_queue(const mqy_image_desc *desc)
{
    return device_holds(the.partner, desc) ? the.partner_queue : the.second_queue;
}

mqy_context *open_lone_context(mqy_device *device)
{
    mqy_context_desc desc = {.struct_size = sizeof desc, .devices = &device, .device_count = 1};
    mqy_context *context;
    OK(mqy_context_create(&desc, &context));
    return context;
}

bool next_kind(kind_walk *walk)
{
    static const mqy_image_format formats[] = {{MQY_CHANNEL_UINT8, 1},
                                               {MQY_CHANNEL_SINT16, 1},
                                               {MQY_CHANNEL_UNORM8, 4},
                                               {MQY_CHANNEL_HALF, 4},
                                               {MQY_CHANNEL_FLOAT, 4}};
    while (walk->next < MQY_IMAGE_2D_ARRAY * COUNT_OF(formats)) {
        mqy_image_type type = (mqy_image_type)(MQY_IMAGE_1D + walk->next / COUNT_OF(formats));
        walk->desc = image_desc(type, formats[walk->next++ % COUNT_OF(formats)], walk->width, walk->height,
                                walk->depth);
        walk->desc.usage = walk->usage ? walk->usage : MQY_IMAGE_SAMPLED;
        if (device_holds(the.device, &walk->desc)) {
            walk->found++;
            note_image(&walk->desc);
            return true;
        }
    }
    need_images();
    if (walk->found == 0)
        UNSUPPORTED(FEATURE_IMAGE_KINDS);
    return false;
}

mqy_image_info image_info(const mqy_image *image)
{
    mqy_image_info info = {.struct_size = sizeof info};
    OK(mqy_image_describe(image, &info));
    return info;
}

uint64_t image_bytes(const mqy_image *image)
{
    mqy_image_info info = image_info(image);
    return info.width * info.height * info.depth * info.pixel_size;
}

void assert_pixels(mqy_queue *queue, mqy_image *image, const void *wanted)
{
    uint64_t size = image_bytes(image);
    uint8_t *got = memset(zero_bytes(size), 0xa5, size);
    OK(mqy_image_read(queue, image, NULL, got, 0, 0));
    OK(mqy_queue_finish(queue));
    assert_same_bytes(got, wanted, size);
}

sample planned_sample(mqy_image_desc desc)
{
    note_image(&desc);
    uint64_t pixel_size = reference_pixel_size(desc.format);
    uint64_t size = desc.width * desc.height * desc.depth * pixel_size;
    return (sample){NULL, desc, pixel_size, size, zero_bytes(size)};
}

sample new_sample(mqy_image_desc desc)
{
    sample made = planned_sample(desc);
    made.image = new_image(&desc);
    return made;
}

sample written_sample(mqy_queue *queue, mqy_image_desc desc)
{
    sample made = new_sample(desc);
    write_random(queue, &made, whole_region(&made));
    OK(mqy_queue_finish(queue));
    return made;
}

void assert_sample(mqy_queue *queue, const sample *self)
{
    note_image(&self->desc);
    assert_pixels(queue, self->image, self->pixels);
}

mqy_image_region whole_region(const sample *self)
{
    return (mqy_image_region){0, 0, 0, self->desc.width, self->desc.height, self->desc.depth};
}

mqy_image_region inner_region(const sample *self)
{
    mqy_image_region all = whole_region(self);
    uint64_t x = all.width > 4 ? 3 : 0;
    uint64_t y = all.height > 3 ? 2 : 0;
    uint64_t z = all.depth > 2 ? 1 : 0;
    return (mqy_image_region){
        x, y, z, all.width - x - (x > 0), all.height - y - (y > 0), all.depth - z - (z > 0)};
}

uint64_t region_bytes(const sample *self, mqy_image_region region)
{
    return region.width * region.height * region.depth * self->pixel_size;
}

static mqy_rect rect_into(const sample *self, mqy_image_region region, uint64_t row_pitch,
                          uint64_t slice_pitch)
{
    uint64_t row = self->desc.width * self->pixel_size;
    return (mqy_rect){.width = region.width * self->pixel_size,
                      .height = region.height,
                      .depth = region.depth,
                      .to = {region.x * self->pixel_size, region.y, region.z, row, row * self->desc.height},
                      .from = {0, 0, 0, row_pitch, slice_pitch}};
}

void expect_write(const sample *self, mqy_image_region region, const void *from, uint64_t row_pitch,
                  uint64_t slice_pitch)
{
    mqy_rect rect = rect_into(self, region, row_pitch, slice_pitch);
    reference_rect(self->pixels, from, &rect);
}

void expect_read(const sample *self, mqy_image_region region, void *to, uint64_t row_pitch,
                 uint64_t slice_pitch)
{
    mqy_rect in = rect_into(self, region, row_pitch, slice_pitch);
    reference_rect(to, self->pixels, &(mqy_rect){0, in.width, in.height, in.depth, in.from, in.to});
}

void write_random(mqy_queue *queue, const sample *self, mqy_image_region region)
{
    const uint8_t *data = random_bytes(region_bytes(self, region));
    OK(mqy_image_write(queue, self->image, &region, data, 0, 0));
    expect_write(self, region, data, 0, 0);
}

void fill_random(mqy_queue *queue, const sample *self, mqy_image_region region)
{
    uint8_t *pixel = random_bytes(self->pixel_size);
    mqy_color color = reference_color(self->desc.format, pixel);
    OK(mqy_image_fill(queue, self->image, &region, &color));
    mqy_rect rect = rect_into(self, region, 0, 0);
    for (uint64_t row = 0; row < rect.height * rect.depth; row++)
        reference_fill(self->pixels + row_offset(&rect, &rect.to, row), rect.width, pixel, self->pixel_size);
}
