/* The caller's own Level Zero images, and our images and samplers in the caller's hands. */
#include "support.h"

#include "suite/images/support.h"

#include <memquay/pool.h>
#include <unistd.h>

/* Every image here has WIDTH x ROWS pixels of four bytes, as rows or as layers. */
enum {
    WIDTH = 24,
    ROWS = 6,
    SIZE = WIDTH * ROWS * 4
};

static const ze_image_region_t all_rows = {0, 0, 0, WIDTH, ROWS, 1};

static bool has_images(void)
{
    return (device_info(the.device).flags & MQY_DEVICE_IMAGES) != 0;
}

/* Only the software driver has one. A test that asks comes to an end on any other. */
static census take_census(void)
{
    if (!is_software_driver())
        UNSUPPORTED(FEATURE_SOFTWARE_DRIVER);
    return find_census()();
}

/* The pool keeps idle images for reuse. */
static census census_after_trim(void)
{
    OK(mqy_pool_trim(the.context, the.device, MQY_POINTER_DEVICE, 0));
    return take_census();
}

/* What an earlier test released with work pending may still be on its way out. */
static void assert_none_is_left(void)
{
    OK(mqy_queue_finish(the.queue));
    for (int i = 0; i < 10000 && census_after_trim().images > 0; i++)
        usleep(1000);
    assert_int_equal(take_census().images, 0);
    assert_int_equal(take_census().samplers, 0);
}

static mqy_image_desc describe(mqy_image_type type, const void *initial_data)
{
    uint64_t height = type == MQY_IMAGE_1D_ARRAY ? 1 : type == MQY_IMAGE_2D ? ROWS : 2;
    return (mqy_image_desc){sizeof(mqy_image_desc),
                            type,
                            MQY_IMAGE_SAMPLED | MQY_IMAGE_STORAGE,
                            {MQY_CHANNEL_UNORM8, 4},
                            WIDTH,
                            height,
                            ROWS / height,
                            .initial_data = initial_data};
}

static mqy_image *create_from(mqy_image_desc desc)
{
    mqy_image *image;
    OK(mqy_image_create(the.context, &desc, &image));
    return image;
}

static mqy_view *acquire_image(mqy_image *image, mqy_access access)
{
    mqy_view *view;
    OK(mqy_image_acquire(the.queue, image, access, &view));
    return view;
}

static ze_image_handle_t native_image(const mqy_view *view)
{
    void *native;
    uint64_t offset;
    OK(mqy_view_native(view, &native, &offset));
    return native;
}

static void assert_native_pixels(ze_image_handle_t native, ze_image_region_t region, const uint8_t *wanted)
{
    uint64_t size = UINT64_C(4) * region.width * region.height * region.depth;
    uint8_t *got = pinned_bytes(size);
    ZE(zeCommandListAppendImageCopyToMemory, native_list(the.queue), got, native, &region, NULL, 0, NULL);
    OK(mqy_event_wait(record(the.queue)));
    assert_same_bytes(got, wanted, size);
}

/* The driver's pageable copies are not safe beside Memquay's threads. */
static const uint8_t *pinned_copy(const uint8_t *pixels, uint64_t size)
{
    return memcpy(pinned_bytes(size), pixels, size);
}

/* Its depth is 0, which the specification allows. */
static ze_image_handle_t create_native_image(const uint8_t *pixels)
{
    ze_image_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_IMAGE_DESC,
                            .flags = ZE_IMAGE_FLAG_KERNEL_WRITE,
                            .type = ZE_IMAGE_TYPE_2D,
                            .format = {ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8, ZE_IMAGE_FORMAT_TYPE_UNORM,
                                       ZE_IMAGE_FORMAT_SWIZZLE_R, ZE_IMAGE_FORMAT_SWIZZLE_G,
                                       ZE_IMAGE_FORMAT_SWIZZLE_B, ZE_IMAGE_FORMAT_SWIZZLE_A},
                            .width = WIDTH,
                            .height = ROWS};
    ze_image_handle_t native;
    ZE(zeImageCreate, ze_context_in_use(), device_info(the.device).native, &desc, &native);
    ZE(zeCommandListAppendImageCopyFromMemory, native_list(the.queue), native, pinned_copy(pixels, SIZE),
       &all_rows, NULL, 0, NULL);
    OK(mqy_event_wait(record(the.queue)));
    return native;
}

/* With an event to signal at its end, the image is handed over. */
static mqy_result wrap_image(ze_image_handle_t native, mqy_event *destroyed, mqy_image **image)
{
    mqy_image_desc desc = describe(MQY_IMAGE_2D, NULL);
    mqy_wrap_desc wrap = {sizeof wrap,
                          the.device,
                          native,
                          .released = destroyed ? signal_release : NULL,
                          .user = destroyed,
                          .flags = destroyed ? MQY_NATIVE_OWNED : 0};
    return mqy_image_wrap(the.context, &desc, &wrap, image);
}

TEST(a_device_has_images_where_the_driver_gives_limits)
{
    ze_device_image_properties_t limits = {.stype = ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES};
    ZE(zeDeviceGetImageProperties, device_info(the.device).native, &limits);
    assert_int_equal(has_images(), limits.maxImageDims2D > 0);
    const uint64_t wanted[][3] = {
        [MQY_IMAGE_1D] = {limits.maxImageDims1D, 1, 1},
        [MQY_IMAGE_2D] = {limits.maxImageDims2D, limits.maxImageDims2D, 1},
        [MQY_IMAGE_3D] = {limits.maxImageDims3D, limits.maxImageDims3D, limits.maxImageDims3D},
        [MQY_IMAGE_1D_ARRAY] = {limits.maxImageDims1D, 1, limits.maxImageArraySlices},
        [MQY_IMAGE_2D_ARRAY] = {limits.maxImageDims2D, limits.maxImageDims2D, limits.maxImageArraySlices},
    };
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        mqy_image_info info = {sizeof info, type, MQY_IMAGE_SAMPLED, .format = {MQY_CHANNEL_HALF, 2}};
        assert_int_equal(mqy_image_limits(the.context, the.device, &info),
                         has_images() ? MQY_OK : MQY_ERROR_UNSUPPORTED);
        if (has_images())
            assert_same_bytes((uint64_t[]){info.width, info.height, info.depth}, wanted[type],
                              sizeof *wanted);
    }
}

TEST(a_borrowed_image_is_used_in_place_and_left_up_to_date)
{
    need_images();
    uint8_t *pixels = random_bytes(SIZE);
    ze_image_handle_t native = create_native_image(pixels);
    mqy_image *image;
    use_engines(MQY_ENGINE_COPY);
    FAILS(wrap_image(NULL, NULL, &image), MQY_ERROR_INVALID_ARGUMENT, "");
    OK(wrap_image(native, NULL, &image));
    assert_pixels(the.queue, image, pixels);
    mqy_view *view = acquire_image(image, MQY_ACCESS_READ);
    assert_ptr_equal(native_image(view), native);
    OK(mqy_view_end(view));
    OK(mqy_image_write(the.second_queue, image, &(mqy_image_region){1, 2, 0, 1, 1, 1}, "rgba", 0, 0));
    memcpy(pixels + (2 * WIDTH + 1) * 4, (char[]){'r', 'g', 'b', 'a'}, 4);
    mqy_image_release(image);
    assert_native_pixels(native, all_rows, pixels);
    ZE(zeImageDestroy, native);
}

TEST(an_owned_image_is_destroyed)
{
    need_images();
    assert_none_is_left();
    uint8_t *pixels = random_bytes(SIZE);
    mqy_image *image;
    mqy_event *destroyed;
    OK(mqy_event_create(the.context, &destroyed));
    OK(wrap_image(create_native_image(pixels), destroyed, &image));
    assert_pixels(the.queue, image, pixels);
    mqy_image_release(image);
    OK(mqy_event_wait(destroyed));
    mqy_event_release(destroyed);
    assert_none_is_left();
}

TEST(the_driver_reads_and_writes_a_views_image)
{
    static const struct {
        mqy_image_type type;
        ze_image_region_t last_row;
    } cases[] = {
        {MQY_IMAGE_2D, {0, ROWS - 1, 0, WIDTH, 1, 1}},
        {MQY_IMAGE_1D_ARRAY, {0, ROWS - 1, 0, WIDTH, 1, 1}},
        {MQY_IMAGE_2D_ARRAY, {0, 1, ROWS / 2 - 1, WIDTH, 1, 1}},
        {MQY_IMAGE_3D, {0, 1, ROWS / 2 - 1, WIDTH, 1, 1}},
    };
    need_images();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t *pixels = random_bytes(SIZE);
        uint8_t *last_row = pixels + SIZE - SIZE / ROWS;
        mqy_image *image = create_from(describe(cases[i].type, pixels));
        mqy_view *view = acquire_image(image, MQY_ACCESS_READ | MQY_ACCESS_WRITE);
        uint64_t surface;
        OK(mqy_view_surface(view, &surface));
        assert_int_equal(surface, (uintptr_t)native_image(view));
        assert_native_pixels(native_image(view), cases[i].last_row, last_row);
        memset(last_row, '-', SIZE / ROWS);
        ZE(zeCommandListAppendImageCopyFromMemory, native_list(the.queue), native_image(view),
           pinned_copy(last_row, SIZE / ROWS), &cases[i].last_row, NULL, 0, NULL);
        OK(mqy_view_end(view));
        assert_pixels(the.second_queue, image, pixels);
        mqy_image_release(image);
    }
}

/* The software driver aborts if a copy engine gets what it cannot do. */
TEST(a_queue_that_asks_for_copy_engines_moves_every_type_at_any_alignment)
{
    need_images();
    mqy_queue_desc desc = {sizeof desc, .host_copy_engine = MQY_ENGINE_COPY,
                           .device_copy_engine = MQY_ENGINE_COPY};
    mqy_queue *queue;
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    uint8_t *pixels = memcpy(pinned_bytes(SIZE + 1), random_bytes(SIZE + 1), SIZE + 1);
    mqy_image *plane = create_from(describe(MQY_IMAGE_2D, NULL));
    OK(mqy_image_write(queue, plane, NULL, pixels + 1, 0, 0));
    for (mqy_image_type type = MQY_IMAGE_2D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        mqy_image *image = create_from(describe(type, NULL));
        mqy_image_region first_row = {0, 0, 0, WIDTH, 1, 1};
        uint8_t *expected = memcpy(copy_of(pixels, SIZE), pixels + 1, SIZE / ROWS);
        OK(mqy_image_write(queue, image, NULL, pixels, 0, 0));
        OK(mqy_image_copy(queue, image, &first_row, plane, &first_row));
        assert_pixels(queue, image, expected);
        mqy_image_release(image);
    }
    mqy_image_release(plane);
    mqy_queue_release(queue);
}

/* Copies would work with any format of the right size, so only the description shows a wrong one. */
TEST(a_native_image_has_the_format_and_usage_asked_for)
{
    static const struct {
        mqy_image_format format;
        ze_image_format_layout_t layout;
        ze_image_format_type_t type;
    } cases[] = {
        {{MQY_CHANNEL_UINT8, 1}, ZE_IMAGE_FORMAT_LAYOUT_8, ZE_IMAGE_FORMAT_TYPE_UINT},
        {{MQY_CHANNEL_UINT16, 2}, ZE_IMAGE_FORMAT_LAYOUT_16_16, ZE_IMAGE_FORMAT_TYPE_UINT},
        {{MQY_CHANNEL_UINT32, 4}, ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32, ZE_IMAGE_FORMAT_TYPE_UINT},
        {{MQY_CHANNEL_SINT8, 2}, ZE_IMAGE_FORMAT_LAYOUT_8_8, ZE_IMAGE_FORMAT_TYPE_SINT},
        {{MQY_CHANNEL_SINT16, 4}, ZE_IMAGE_FORMAT_LAYOUT_16_16_16_16, ZE_IMAGE_FORMAT_TYPE_SINT},
        {{MQY_CHANNEL_SINT32, 1}, ZE_IMAGE_FORMAT_LAYOUT_32, ZE_IMAGE_FORMAT_TYPE_SINT},
        {{MQY_CHANNEL_UNORM8, 4}, ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8, ZE_IMAGE_FORMAT_TYPE_UNORM},
        {{MQY_CHANNEL_UNORM16, 1}, ZE_IMAGE_FORMAT_LAYOUT_16, ZE_IMAGE_FORMAT_TYPE_UNORM},
        {{MQY_CHANNEL_SNORM8, 1}, ZE_IMAGE_FORMAT_LAYOUT_8, ZE_IMAGE_FORMAT_TYPE_SNORM},
        {{MQY_CHANNEL_SNORM16, 2}, ZE_IMAGE_FORMAT_LAYOUT_16_16, ZE_IMAGE_FORMAT_TYPE_SNORM},
        {{MQY_CHANNEL_HALF, 1}, ZE_IMAGE_FORMAT_LAYOUT_16, ZE_IMAGE_FORMAT_TYPE_FLOAT},
        {{MQY_CHANNEL_FLOAT, 2}, ZE_IMAGE_FORMAT_LAYOUT_32_32, ZE_IMAGE_FORMAT_TYPE_FLOAT},
    };
    need_images();
    take_census();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mqy_image_desc desc = describe(MQY_IMAGE_2D, NULL);
        desc.format = cases[i].format;
        desc.usage = i % 2 ? MQY_IMAGE_STORAGE : MQY_IMAGE_SAMPLED;
        mqy_image *image = create_from(desc);
        OK(mqy_view_end(acquire_image(image, MQY_ACCESS_READ)));
        ze_image_desc_t made = take_census().newest_image;
        assert_int_equal(made.format.layout, cases[i].layout);
        assert_int_equal(made.format.type, cases[i].type);
        assert_int_equal(made.flags, i % 2 ? ZE_IMAGE_FLAG_KERNEL_WRITE : 0);
        mqy_image_release(image);
    }
}

TEST(each_description_gets_one_sampler_that_matches_it)
{
    static const struct {
        mqy_addressing addressing;
        mqy_filter filter;
        bool is_normalised;
        ze_sampler_address_mode_t mode;
    } cases[] = {
        {MQY_ADDRESS_CLAMP_TO_EDGE, MQY_FILTER_NEAREST, false, ZE_SAMPLER_ADDRESS_MODE_CLAMP},
        {MQY_ADDRESS_CLAMP_TO_EDGE, MQY_FILTER_NEAREST, true, ZE_SAMPLER_ADDRESS_MODE_CLAMP},
        {MQY_ADDRESS_CLAMP_TO_EDGE, MQY_FILTER_LINEAR, false, ZE_SAMPLER_ADDRESS_MODE_CLAMP},
        {MQY_ADDRESS_BORDER, MQY_FILTER_NEAREST, false, ZE_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER},
        {MQY_ADDRESS_REPEAT, MQY_FILTER_LINEAR, true, ZE_SAMPLER_ADDRESS_MODE_REPEAT},
        {MQY_ADDRESS_MIRROR, MQY_FILTER_NEAREST, true, ZE_SAMPLER_ADDRESS_MODE_MIRROR},
    };
    need_images();
    assert_none_is_left();
    mqy_image *image = create_from(describe(MQY_IMAGE_2D, NULL));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mqy_sampling sampling = {sizeof sampling, cases[i].addressing, cases[i].filter,
                                 cases[i].is_normalised ? MQY_SAMPLING_NORMALIZED : 0};
        uint64_t textures[2];
        for (size_t j = 0; j < COUNT_OF(textures); j++) {
            mqy_view *view = acquire_image(image, MQY_ACCESS_READ);
            OK(mqy_view_texture(view, &sampling, &textures[j]));
            OK(mqy_view_end(view));
        }
        assert_int_equal(textures[0], textures[1]);
        census now = take_census();
        assert_int_equal(now.samplers, i + 1);
        assert_int_equal(now.newest_sampler.addressMode, cases[i].mode);
        assert_int_equal(now.newest_sampler.filterMode == ZE_SAMPLER_FILTER_MODE_LINEAR,
                         cases[i].filter == MQY_FILTER_LINEAR);
        assert_int_equal(now.newest_sampler.isNormalized, cases[i].is_normalised);
    }
    mqy_image_release(image);
    assert_none_is_left();
}

TEST(an_image_and_its_sampler_go_after_the_callers_pending_work)
{
    need_images();
    assert_none_is_left();
    native_gate gate = create_gate();
    uint8_t *pixels = random_bytes(SIZE);
    uint8_t *got = pinned_bytes(SIZE);
    mqy_image *image = create_from(describe(MQY_IMAGE_2D, pixels));
    mqy_view *view = acquire_image(image, MQY_ACCESS_READ);
    OK(mqy_view_texture(view, NULL, &(uint64_t){0}));
    ZE(zeCommandListAppendImageCopyToMemory, native_list(the.queue), got, native_image(view), &all_rows, NULL,
       1, &gate.event);
    OK(mqy_view_end(view));
    mqy_image_release(image);
    assert_stays_pending(record(the.queue));
    census pending = census_after_trim();
    ZE(zeEventHostSignal, gate.event);
    assert_int_equal(pending.images, 1);
    assert_int_equal(pending.samplers, 1);
    assert_none_is_left();
    assert_same_bytes(got, pixels, SIZE);
    destroy_gate(gate);
}

int run_level_zero_images(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_device_has_images_where_the_driver_gives_limits),
        CASE(a_borrowed_image_is_used_in_place_and_left_up_to_date),
        CASE(an_owned_image_is_destroyed),
        CASE(the_driver_reads_and_writes_a_views_image),
        CASE(a_queue_that_asks_for_copy_engines_moves_every_type_at_any_alignment),
        CASE(a_native_image_has_the_format_and_usage_asked_for),
        CASE(each_description_gets_one_sampler_that_matches_it),
        CASE(an_image_and_its_sampler_go_after_the_callers_pending_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
