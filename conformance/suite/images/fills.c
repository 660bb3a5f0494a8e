/* Filling images: the bits that a colour becomes, and the pixels that get them. */
#include "suite/support/shape_reference.h"
#include "support.h"

#include <fenv.h>
#include <math.h>

/* The bits were worked out from the words of image.h. */
static const struct {
    mqy_channel_type type;
    mqy_color color;
    uint32_t bits[4];
} conversions[] = {
    {MQY_CHANNEL_UINT8, {.u = {1, 255, 256, UINT32_MAX}}, {1, 0xff, 0xff, 0xff}},
    {MQY_CHANNEL_UINT16, {.u = {0x1234, 65535, 65536, 0x80000000}}, {0x1234, 0xffff, 0xffff, 0xffff}},
    {MQY_CHANNEL_UINT32,
     {.u = {0x01000001, UINT32_MAX, 0x80000000, 0}},
     {0x01000001, 0xffffffff, 0x80000000, 0}},
    {MQY_CHANNEL_SINT8, {.i = {-1, 128, -129, INT32_MIN}}, {0xff, 0x7f, 0x80, 0x80}},
    {MQY_CHANNEL_SINT16, {.i = {-2, 32768, -32769, INT32_MAX}}, {0xfffe, 0x7fff, 0x8000, 0x7fff}},
    {MQY_CHANNEL_SINT32,
     {.i = {-1, INT32_MIN, INT32_MAX, 0x01000001}},
     {0xffffffff, 0x80000000, 0x7fffffff, 0x01000001}},
    /* A half is the only tie that a float can hold. */
    {MQY_CHANNEL_UNORM8, {{0.5F, 0x1.fffffep-2F, 0.25F, 1}}, {128, 127, 64, 255}},
    {MQY_CHANNEL_UNORM8, {{NAN, INFINITY, -INFINITY, -0.25F}}, {0, 255, 0, 0}},
    {MQY_CHANNEL_UNORM8, {{1.5F, 0x1p-149F, 0.002F, 0.0019F}}, {255, 0, 1, 0}},
    {MQY_CHANNEL_UNORM16, {{0.5F, 0x1.fffffep-2F, 0.75F, 1e30F}}, {32768, 32767, 49151, 65535}},
    {MQY_CHANNEL_UNORM16, {{-NAN, INFINITY, -INFINITY, -0.0F}}, {0, 65535, 0, 0}},
    {MQY_CHANNEL_SNORM8, {{0.5F, -0.5F, -1, -2}}, {0x40, 0xc0, 0x81, 0x81}},
    {MQY_CHANNEL_SNORM8, {{NAN, INFINITY, -INFINITY, -0x1.fffffep-2F}}, {0, 0x7f, 0x81, 0xc1}},
    {MQY_CHANNEL_SNORM16, {{0.5F, -0.5F, -1, 1}}, {0x4000, 0xc000, 0x8001, 0x7fff}},
    {MQY_CHANNEL_SNORM16, {{-NAN, INFINITY, -INFINITY, -0.25F}}, {0, 0x7fff, 0x8001, 0xe000}},
    {MQY_CHANNEL_HALF, {{0x1.002p0F, 0x1.006p0F, 0x1.002002p0F, -0.0F}}, {0x3c00, 0x3c02, 0x3c01, 0x8000}},
    {MQY_CHANNEL_HALF, {{65519, 65520, -INFINITY, -1e10F}}, {0x7bff, 0x7c00, 0xfc00, 0xfc00}},
    {MQY_CHANNEL_HALF, {{0x1p-24F, 0x1p-25F, 0x1.8p-24F, 0x1.ffcp-15F}}, {0x0001, 0, 0x0002, 0x0400}},
    {MQY_CHANNEL_FLOAT,
     {.u = {0x7f800001, 0xffc12345, 1, 0x80000000}},
     {0x7f800001, 0xffc12345, 1, 0x80000000}},
    {MQY_CHANNEL_FLOAT, {{INFINITY, -INFINITY, 1, -2.5F}}, {0x7f800000, 0xff800000, 0x3f800000, 0xc0200000}},
};

static void assert_conversions(int rounding)
{
    for (size_t i = 0; i < COUNT_OF(conversions); i++) {
        for (uint32_t channels = 1; channels <= 4; channels *= 2) {
            mqy_image_desc desc =
                image_desc(MQY_IMAGE_2D, (mqy_image_format){conversions[i].type, channels}, 3, 2, 1);
            if (!device_holds(the.device, &desc))
                continue;
            sample image = new_sample(desc);
            note_detail("row %zu of the table", i);
            fesetround(rounding);
            mqy_result result = mqy_image_fill(the.queue, image.image, NULL, &conversions[i].color);
            fesetround(FE_TONEAREST);
            OK(result);

            uint8_t pixel[LARGEST_PIXEL];
            uint64_t size = image.pixel_size / channels;
            for (uint32_t channel = 0; channel < channels; channel++)
                memcpy(pixel + channel * size, &conversions[i].bits[channel], size);
            reference_fill(image.pixels, image.size, pixel, image.pixel_size);
            assert_sample(the.queue, &image);
        }
    }
}

TEST(colours_round_to_nearest_even_and_saturate)
{
    need_images();
    assert_conversions(FE_TONEAREST);
}

TEST(the_callers_rounding_mode_changes_no_colour)
{
    need_images();
    assert_conversions(FE_UPWARD);
    assert_conversions(FE_TOWARDZERO);
}

TEST(a_nan_stays_a_nan_in_half_channels_with_the_same_bits_everywhere)
{
    need_images();
    mqy_color nans = {.u = {0x7fc00000, 0x7f800001, 0xffffffff, 0xff801000}};
    sample image = new_sample(image_desc(MQY_IMAGE_2D, (mqy_image_format){MQY_CHANNEL_HALF, 4}, 1, 1, 1));
    OK(mqy_image_fill(the.queue, image.image, NULL, &nans));
    OK(mqy_image_read(the.queue, image.image, NULL, image.pixels, 0, 0));
    OK(mqy_queue_finish(the.queue));
    uint16_t halves[4];
    memcpy(halves, image.pixels, sizeof halves);
    for (size_t i = 0; i < COUNT_OF(halves); i++)
        assert_true((halves[i] & 0x7fff) > 0x7c00);
    OK(mqy_image_fill(other_queue(&image.desc), image.image, NULL, &nans));
    assert_sample(the.queue, &image);
}

TEST(a_fill_changes_its_region_alone)
{
    for (kind_walk walk = {.width = 13, .height = 6, .depth = 5}; next_kind(&walk);) {
        sample image = written_sample(the.queue, walk.desc);
        mqy_image_region inner = inner_region(&image);
        const mqy_image_region regions[] = {inner,
                                            {12, 0, 0, 1, image.desc.height, image.desc.depth},
                                            {0, inner.y, inner.z, 13, inner.height, inner.depth},
                                            {0, 0, inner.z, 13, image.desc.height, inner.depth},
                                            {inner.x, inner.y, inner.z, 1, 1, 1},
                                            whole_region(&image)};
        for (size_t i = 0; i < COUNT_OF(regions); i++) {
            note_detail("region %zu", i);
            fill_random(the.queue, &image, regions[i]);
            assert_sample(the.queue, &image);
        }
    }
}

TEST(fills_that_wait_keep_their_own_colours)
{
    need_images();
    sample image = new_sample(image_desc(MQY_IMAGE_2D, RGBA8, 64, 32, 1));
    mqy_event *gate = hold(the.queue);
    for (uint64_t y = 0; y < 32; y++)
        fill_random(y % 2 ? the.queue : the.second_queue, &image, (mqy_image_region){y, y, 0, 32, 1, 1});
    OK(mqy_event_signal(gate));
    assert_sample(the.queue, &image);
}

TEST(large_fills_and_zeros_reach_every_pixel)
{
    need_images();
    const mqy_image_desc descs[] = {
        image_desc(MQY_IMAGE_2D, RGBA8, 1003, 1103, 1),
        image_desc(MQY_IMAGE_2D_ARRAY, (mqy_image_format){MQY_CHANNEL_FLOAT, 4}, 131, 67, 37)};
    for (size_t i = 0; i < COUNT_OF(descs); i++) {
        if (!device_holds(the.device, &descs[i]))
            continue;
        sample image = new_sample(descs[i]);
        mqy_image *earlier;
        OK(mqy_image_create(the.context, &descs[i], &earlier));
        OK(mqy_image_fill(the.queue, earlier, NULL, &(mqy_color){{0.3F, 0.3F, 0.3F, 0.3F}}));
        OK(mqy_queue_finish(the.queue));
        mqy_image_release(earlier);
        assert_sample(the.queue, &image);
        fill_random(the.queue, &image, whole_region(&image));
        fill_random(the.queue, &image, inner_region(&image));
        assert_sample(the.queue, &image);
    }
}

int run_image_fills(void)
{
    const struct CMUnitTest tests[] = {
        IMAGE_CASE(colours_round_to_nearest_even_and_saturate),
        IMAGE_CASE(the_callers_rounding_mode_changes_no_colour),
        IMAGE_CASE(a_nan_stays_a_nan_in_half_channels_with_the_same_bits_everywhere),
        IMAGE_CASE(a_fill_changes_its_region_alone),
        IMAGE_CASE(fills_that_wait_keep_their_own_colours),
        IMAGE_CASE(large_fills_and_zeros_reach_every_pixel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
