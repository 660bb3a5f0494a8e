/* Calls on images that are refused: each says why, and changes nothing. */
#include "support.h"

static mqy_result try_create(mqy_context *context, mqy_image_desc desc)
{
    mqy_image *image = (mqy_image *)&desc;
    mqy_result result = mqy_image_create(context, &desc, &image);
    if (result == MQY_OK)
        mqy_image_release(image);
    else
        assert_null(image);
    return result;
}

static void assert_region_refused(mqy_queue *queue, const sample *image, mqy_image_region region,
                                  mqy_result result, const char *words)
{
    mqy_image *target = image->image;
    mqy_image_desc nameless = image->desc;
    nameless.name = NULL;
    mqy_image *other = new_image(&nameless);
    uint8_t *bytes = zero_bytes(image->size);
    mqy_buffer *buffer = new_buffer(image->size);
    void *address = bytes;
    uint64_t pitch;
    FAILS(mqy_image_write(queue, target, &region, bytes, 0, 0), result, words);
    FAILS(mqy_image_read(queue, target, &region, bytes, 0, 0), result, words);
    FAILS(mqy_image_copy(queue, target, &region, other, NULL), result, words);
    FAILS(mqy_image_copy(queue, other, NULL, target, &region), result, words);
    FAILS(mqy_image_copy_from_buffer(queue, target, &region, buffer, 0, 0, 0), result, words);
    FAILS(mqy_image_copy_to_buffer(queue, target, &region, buffer, 0, 0, 0), result, words);
    FAILS(mqy_image_load(queue, target, &region, new_file(bytes, image->size), 0, 0, 0), result, words);
    FAILS(mqy_image_fill(queue, target, &region, &(mqy_color){{0}}), result, words);
    FAILS(mqy_image_map(queue, target, &region, OVERWRITE, &address, &pitch, &pitch), result, words);
    assert_null(address);
    OK(mqy_queue_finish(queue));
    assert_same_bytes(bytes, zero_bytes(image->size), image->size);
}

static mqy_result launch_never(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    (void)views;
    *(bool *)user = true;
    return status;
}

/* The image is written on the holder, and the stranger's device cannot hold it. */
static void assert_every_use_refused(mqy_queue *holder, mqy_queue *stranger, mqy_image_desc desc,
                                     mqy_result result, const char *words)
{
    sample image = written_sample(holder, desc);
    mqy_stats before = stats_now();
    mqy_view *view;
    mqy_view_desc all = {sizeof all, .access = MQY_ACCESS_READ, .image = image.image};
    bool launched = false;
    assert_region_refused(stranger, &image, whole_region(&image), result, words);
    FAILS(mqy_image_prefetch(stranger, image.image), result, words);
    FAILS(mqy_image_acquire(stranger, image.image, MQY_ACCESS_READ, &view), result, words);
    FAILS(mqy_queue_launch(stranger, &all, 1, launch_never, &launched), result, words);
    OK(mqy_queue_finish(stranger));
    assert_false(launched);
    assert_sample(holder, &image);
    assert_int_equal(stats_now().migrated_bytes, before.migrated_bytes);
    assert_int_equal(stats_now().device_bytes, before.device_bytes);
}

TEST(a_device_without_images_says_so_at_every_call)
{
    mqy_image_desc desc = image_desc(MQY_IMAGE_2D, RGBA8, 8, 8, 1);
    size_t count = 1;
    OK(mqy_image_formats(the.context, the.device, desc.type, desc.usage, NULL, 0, &count));
    assert_int_equal(count, 0);
    mqy_image_info most = {sizeof most, desc.type, desc.usage, .format = desc.format};
    FAILS(mqy_image_limits(the.context, the.device, &most), MQY_ERROR_UNSUPPORTED, "has no images");

    mqy_context *alone = open_lone_context(the.device);
    mqy_image *image;
    mqy_wrap_desc wrap = {sizeof wrap, .memory = zero_bytes(256)};
    FAILS(try_create(alone, desc), MQY_ERROR_UNSUPPORTED, "has no images");
    FAILS(mqy_image_wrap(alone, &desc, &wrap, &image), MQY_ERROR_UNSUPPORTED, "has no images");
    mqy_context_release(alone);
    wrap.device = the.device;
    FAILS(mqy_image_wrap(the.context, &desc, &wrap, &image), MQY_ERROR_UNSUPPORTED, "has no images");
    if (device_holds(the.partner, &desc))
        assert_every_use_refused(the.partner_queue, the.queue, desc, MQY_ERROR_UNSUPPORTED,
                                 device_info(the.device).selector);
}

TEST(a_format_that_the_device_lacks_is_unsupported)
{
    need_images();
    FAILS(
        try_create(the.context, image_desc(MQY_IMAGE_2D, (mqy_image_format){MQY_CHANNEL_UNORM8, 3}, 4, 4, 1)),
        MQY_ERROR_UNSUPPORTED, "1, 2 or 4 channels");
    mqy_context *alone = open_lone_context(the.device);
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        for (unsigned i = 0; i < MOST_FORMATS; i++) {
            mqy_image_desc desc = image_desc(
                type, (mqy_image_format){(mqy_channel_type)(MQY_CHANNEL_UINT8 + i / 3), 1U << i % 3}, 4, 4,
                4);
            desc.usage = ANY_USAGE;
            note_image(&desc);
            if (device_holds(the.device, &desc))
                continue;
            FAILS(try_create(alone, desc), MQY_ERROR_UNSUPPORTED, "mqy_image_formats");
            if (device_holds(the.partner, &desc))
                assert_every_use_refused(the.partner_queue, the.queue, desc, MQY_ERROR_UNSUPPORTED,
                                         "mqy_image_formats");
        }
    }
    mqy_context_release(alone);
}

TEST(one_pixel_past_any_limit_is_out_of_range)
{
    need_images();
    mqy_context *alone = open_lone_context(the.device);
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        mqy_image_info most = {sizeof most, type, MQY_IMAGE_SAMPLED, .format = RGBA8};
        if (mqy_image_limits(alone, the.device, &most) != MQY_OK)
            continue;
        mqy_image_desc descs[] = {image_desc(type, RGBA8, most.width + 1, 1, 1),
                                  image_desc(type, RGBA8, 1, most.height + 1, 1),
                                  image_desc(type, RGBA8, 1, 1, most.depth + 1),
                                  image_desc(type, RGBA8, UINT64_MAX, UINT64_MAX, UINT64_MAX)};
        for (const mqy_image_desc *desc = descs; desc < descs + COUNT_OF(descs); desc++) {
            if (desc->width == 1 && desc->height == 1 && desc->depth == 1)
                continue;
            note_image(desc);
            FAILS(try_create(alone, *desc), MQY_ERROR_OUT_OF_RANGE, "past the limit");
            if (device_holds(the.partner, desc))
                assert_every_use_refused(the.partner_queue, the.queue, *desc, MQY_ERROR_OUT_OF_RANGE,
                                         "past the limit");
        }
    }
    mqy_context_release(alone);
}

#define ASSERT_DESC_REFUSED(field, value, result, words)                 \
    do {                                                                 \
        mqy_image_desc with_##field = desc;                              \
        with_##field.field = (value);                                    \
        FAILS(try_create(the.context, with_##field), (result), (words)); \
    } while (0)

TEST(a_description_that_makes_no_sense_is_refused)
{
    need_images();
    mqy_image_desc desc = image_desc(MQY_IMAGE_2D, RGBA8, 4, 4, 1);
    desc.initial_data = zero_bytes(64);
    ASSERT_DESC_REFUSED(type, 0, MQY_ERROR_INVALID_ARGUMENT, "mqy_image_type");
    ASSERT_DESC_REFUSED(type, MQY_IMAGE_1D_ARRAY, MQY_ERROR_INVALID_ARGUMENT, "1D array");
    ASSERT_DESC_REFUSED(usage, 0, MQY_ERROR_INVALID_ARGUMENT, "MQY_IMAGE_SAMPLED");
    ASSERT_DESC_REFUSED(usage, 4, MQY_ERROR_INVALID_ARGUMENT, "usage");
    ASSERT_DESC_REFUSED(format, (mqy_image_format){.channels = 4}, MQY_ERROR_INVALID_ARGUMENT,
                        "mqy_channel_type");
    ASSERT_DESC_REFUSED(width, 0, MQY_ERROR_INVALID_ARGUMENT, "(0, 4, 1)");
    ASSERT_DESC_REFUSED(height, 0, MQY_ERROR_INVALID_ARGUMENT, "(4, 0, 1)");
    ASSERT_DESC_REFUSED(depth, 2, MQY_ERROR_INVALID_ARGUMENT, "(4, 4, 2)");
    ASSERT_DESC_REFUSED(row_pitch, 15, MQY_ERROR_INVALID_ARGUMENT, "row pitch");
    ASSERT_DESC_REFUSED(row_pitch, UINT64_MAX, MQY_ERROR_OUT_OF_RANGE, "overflows");
    ASSERT_DESC_REFUSED(flags, 1, MQY_ERROR_INVALID_ARGUMENT, "flags");
    ASSERT_DESC_REFUSED(policy, (mqy_policy)99, MQY_ERROR_INVALID_ARGUMENT, "99");
}

TEST(a_region_that_is_empty_or_outside_the_image_is_refused)
{
    need_images();
    mqy_image_desc desc = image_desc(MQY_IMAGE_2D_ARRAY, RGBA8, 8, 4, 2);
    desc.name = "atlas";
    sample image = written_sample(the.queue, desc);
    static const mqy_image_region outside[] = {{1, 0, 0, 8, 4, 2},
                                               {0, 1, 0, 8, 4, 2},
                                               {0, 0, 1, 8, 4, 2},
                                               {8, 0, 0, 1, 1, 1},
                                               {UINT64_MAX, 0, 0, 2, 1, 1},
                                               {0, UINT64_MAX, 0, 1, 2, 1},
                                               {0, 0, UINT64_MAX, 1, 1, 2},
                                               {2, 0, 0, UINT64_MAX, 1, 1},
                                               {UINT64_C(1) << 62, 0, 0, 1, 1, 1},
                                               {0, 0, 0, (UINT64_C(1) << 62) + 1, 1, 1}};
    static const mqy_image_region empty[] = {{0, 0, 0, 0, 1, 1}, {0, 0, 0, 1, 0, 1}, {0, 0, 0, 1, 1, 0}};
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        assert_region_refused(the.queue, &image, outside[i], MQY_ERROR_OUT_OF_RANGE, "image \"atlas\"");
    for (size_t i = 0; i < COUNT_OF(empty); i++)
        assert_region_refused(the.queue, &image, empty[i], MQY_ERROR_INVALID_ARGUMENT, "has a zero");
    assert_sample(the.queue, &image);
}

TEST(memory_that_cannot_hold_the_region_is_refused)
{
    need_images();
    sample image = written_sample(the.queue, image_desc(MQY_IMAGE_2D_ARRAY, RGBA8, 8, 4, 2));
    mqy_image *target = image.image;
    const uint8_t *data = random_bytes(image.size);
    mqy_buffer *buffer = new_buffer_with(data, image.size);
    FAILS(mqy_image_write(the.queue, target, NULL, data, 31, 0), MQY_ERROR_INVALID_ARGUMENT, "row pitch");
    FAILS(mqy_image_write(the.queue, target, NULL, data, 0, 127), MQY_ERROR_INVALID_ARGUMENT, "slice pitch");
    FAILS(mqy_image_write(the.queue, target, NULL, data, UINT64_MAX / 2, 0), MQY_ERROR_OUT_OF_RANGE,
          "overflows");
    FAILS(mqy_image_write(the.queue, target, NULL, NULL, 0, 0), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_image_write(the.queue, NULL, NULL, data, 0, 0), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_image_copy_from_buffer(the.queue, target, NULL, buffer, 1, 0, 0), MQY_ERROR_OUT_OF_RANGE,
          "do not fit");
    FAILS(mqy_image_copy_to_buffer(the.queue, target, NULL, buffer, 0, 33, 0), MQY_ERROR_OUT_OF_RANGE,
          "row pitch 33");
    FAILS(mqy_image_copy_to_buffer(the.queue, target, NULL, buffer, UINT64_MAX, 0, 0), MQY_ERROR_OUT_OF_RANGE,
          "overflows");
    assert_sample(the.queue, &image);
    assert_contents(the.queue, buffer, 0, image.size, data);
}

TEST(a_copy_needs_one_format_one_size_and_no_shared_pixel)
{
    need_images();
    mqy_image *other_format = new_sample(image_desc(MQY_IMAGE_2D, RGBA8_UINT, 8, 4, 1)).image;
    mqy_image *other_shape = new_sample(image_desc(MQY_IMAGE_2D, RGBA8, 4, 8, 1)).image;
    sample image = written_sample(the.queue, image_desc(MQY_IMAGE_2D, RGBA8, 8, 4, 1));
    FAILS(mqy_image_copy(the.queue, image.image, NULL, other_format, NULL), MQY_ERROR_INVALID_ARGUMENT,
          "UINT8");
    FAILS(mqy_image_copy(the.queue, image.image, NULL, other_shape, NULL), MQY_ERROR_INVALID_ARGUMENT,
          "(4, 8, 1)");
    FAILS(mqy_image_copy(the.queue, image.image, NULL, image.image, NULL), MQY_ERROR_INVALID_ARGUMENT,
          "overlap");
    FAILS(mqy_image_copy(the.queue, image.image, &(mqy_image_region){0, 0, 0, 3, 2, 1}, image.image,
                         &(mqy_image_region){2, 1, 0, 3, 2, 1}),
          MQY_ERROR_INVALID_ARGUMENT, "overlap");
    assert_sample(the.queue, &image);
}

TEST(an_image_of_another_context_is_refused)
{
    need_images();
    sample image = planned_sample(image_desc(MQY_IMAGE_2D, RGBA8, 8, 4, 1));
    mqy_context *context = open_context();
    OK(mqy_image_create(context, &image.desc, &image.image));
    assert_region_refused(the.queue, &image, whole_region(&image), MQY_ERROR_INVALID_ARGUMENT,
                          "another context");
    mqy_image_release(image.image);
    mqy_context_release(context);
}

int run_image_refusals(void)
{
    const struct CMUnitTest tests[] = {
        IMAGE_CASE(a_format_that_the_device_lacks_is_unsupported),
        IMAGE_CASE(one_pixel_past_any_limit_is_out_of_range),
        IMAGE_CASE(a_description_that_makes_no_sense_is_refused),
        IMAGE_CASE(a_region_that_is_empty_or_outside_the_image_is_refused),
        IMAGE_CASE(memory_that_cannot_hold_the_region_is_refused),
        IMAGE_CASE(a_copy_needs_one_format_one_size_and_no_shared_pixel),
        IMAGE_CASE(an_image_of_another_context_is_refused),
    };
    const struct CMUnitTest without_images[] = {IMAGE_CASE(a_device_without_images_says_so_at_every_call)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    if (!(device_info(the.device).flags & MQY_DEVICE_IMAGES))
        failed += cmocka_run_group_tests(without_images, NULL, NULL);
    return failed;
}
