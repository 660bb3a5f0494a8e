/* How images and samplers behave when they are used well. */
#include "../census.h"
#include "image_rig.h"

/* Each pixel holds its own number. */
static ze_image_handle_t numbered_image(ze_image_type_t type, uint32_t depth)
{
    uint32_t numbers[64];
    for (uint32_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = i;
    ze_image_handle_t image = new_image(type);
    write_image(image, REGION(0, 0, 0, 4, 4, depth), numbers);
    finish(rig.list);
    return image;
}

static void expect_four_pixels(ze_image_handle_t image, const ze_image_region_t *region,
                               const uint32_t *wanted)
{
    finish(rig.list);
    read_image(image, region, rig.on_host);
    finish(rig.list);
    assert_memory_equal(rig.on_host, wanted, 4 * sizeof *wanted);
}

static void regions_are_packed_in_memory(void)
{
    const uint32_t wanted[] = {25, 26, 41, 42};
    expect_four_pixels(numbered_image(ZE_IMAGE_TYPE_3D, 4), REGION(1, 2, 1, 2, 1, 2), wanted);
    rig.list = new_list(MAIN_GROUP, 0);
    expect_four_pixels(numbered_image(ZE_IMAGE_TYPE_2DARRAY, 4), REGION(1, 2, 1, 2, 1, 2), wanted);
}

static void layers_of_a_1d_array_lie_along_y(void)
{
    expect_four_pixels(numbered_image(ZE_IMAGE_TYPE_1DARRAY, 1), REGION(2, 1, 0, 2, 2, 1),
                       (uint32_t[]){6, 7, 10, 11});
}

static void images_copy_across_types_and_within_one(void)
{
    ze_image_handle_t plane = numbered_image(ZE_IMAGE_TYPE_2D, 1);
    copy_image(plane, REGION(1, 0, 0, 1, 1, 1), numbered_image(ZE_IMAGE_TYPE_3D, 4),
               REGION(3, 3, 3, 1, 1, 1));
    copy_image(plane, REGION(2, 0, 0, 1, 1, 1), plane, REGION(0, 2, 0, 1, 1, 1));
    expect_four_pixels(plane, REGION(0, 0, 0, 4, 1, 1), (uint32_t[]){0, 63, 8, 3});
}

static void a_fresh_image_is_not_zero(void)
{
    unsigned char pageable[65] = {0};
    read_image(new_image(ZE_IMAGE_TYPE_2D), REGION(0, 0, 0, 4, 4, 1), pageable + 1);
    finish(rig.list);
    assert_null(memchr(pageable + 1, 0, 64));
}

static void has_neither_images_nor_samplers(void)
{
    assert_int_equal(create_image(describe_image(ZE_IMAGE_TYPE_2D, 4), &(ze_image_handle_t){NULL}),
                     ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
    assert_int_equal(create_sampler(ZE_SAMPLER_ADDRESS_MODE_CLAMP, &(ze_sampler_handle_t){NULL}),
                     ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
}

static void the_census_counts_what_is_alive(void)
{
    take_census_function *take_census;
    OK(zeDriverGetExtensionFunctionAddress(rig.driver, TAKE_CENSUS_NAME, (void **)&take_census));
    rig.context = new_context();
    ze_image_handle_t image = new_image(ZE_IMAGE_TYPE_3D);
    ze_sampler_handle_t sampler;
    OK(create_sampler(ZE_SAMPLER_ADDRESS_MODE_CLAMP, &sampler));
    assert_int_equal(take_census().newest_image.type, ZE_IMAGE_TYPE_3D);
    assert_int_equal(take_census().newest_sampler.addressMode, ZE_SAMPLER_ADDRESS_MODE_CLAMP);
    assert_int_equal(take_census().images, 1);
    OK(zeImageDestroy(image));
    assert_int_equal(take_census().images, 0);
    assert_int_equal(take_census().samplers, 1);
    OK(zeSamplerDestroy(sampler));
    assert_int_equal(take_census().samplers, 0);
    OK(zeContextDestroy(rig.context));
}

const scenario image_use[] = {
    PASSES(regions_are_packed_in_memory, "dg2"),
    PASSES(layers_of_a_1d_array_lie_along_y, "dg2"),
    PASSES(images_copy_across_types_and_within_one, "integrated"),
    PASSES(a_fresh_image_is_not_zero, "dg2"),
    PASSES(has_neither_images_nor_samplers, "pvc"),
    PASSES(the_census_counts_what_is_alive, "dg2"),
    {0},
};
