/* Uses of images and samplers that the driver must reject. */
#include "image_rig.h"

static ze_image_handle_t create(ze_image_desc_t description)
{
    ze_image_handle_t image;
    OK(create_image(description, &image));
    return image;
}

static void volume_beyond_the_limit(void)
{
    create(describe_image(ZE_IMAGE_TYPE_3D, 2049));
}

static void array_without_layers(void)
{
    ze_image_desc_t description = describe_image(ZE_IMAGE_TYPE_2DARRAY, 4);
    description.arraylevels = 0;
    create(description);
}

static void array_with_a_depth(void)
{
    ze_image_desc_t description = describe_image(ZE_IMAGE_TYPE_2DARRAY, 4);
    description.depth = 4;
    create(description);
}

static void mipmaps(void)
{
    ze_image_desc_t description = describe_image(ZE_IMAGE_TYPE_2D, 4);
    description.miplevels = 1;
    create(description);
}

static void normalised_channel_of_32_bits(void)
{
    ze_image_desc_t description = describe_image(ZE_IMAGE_TYPE_2D, 4);
    description.format.type = ZE_IMAGE_FORMAT_TYPE_UNORM;
    create(description);
}

static void swizzle_of_a_missing_channel(void)
{
    ze_image_desc_t description = describe_image(ZE_IMAGE_TYPE_2D, 4);
    description.format.y = ZE_IMAGE_FORMAT_SWIZZLE_G;
    create(description);
}

static void copy_between_formats(void)
{
    ze_image_desc_t description = describe_image(ZE_IMAGE_TYPE_2D, 4);
    description.format.type = ZE_IMAGE_FORMAT_TYPE_FLOAT;
    copy_image(create(description), ONE_PIXEL, new_image(ZE_IMAGE_TYPE_2D), ONE_PIXEL);
}

static void region_past_the_edge(void)
{
    write_image(new_image(ZE_IMAGE_TYPE_2D), REGION(1, 0, 0, 4, 1, 1), rig.on_host);
}

static void region_without_a_depth(void)
{
    write_image(new_image(ZE_IMAGE_TYPE_2D), REGION(0, 0, 0, 4, 4, 0), rig.on_host);
}

static void no_region(void)
{
    read_image(new_image(ZE_IMAGE_TYPE_2DARRAY), NULL, rig.on_host);
}

static void layer_of_a_1d_array_along_z(void)
{
    read_image(new_image(ZE_IMAGE_TYPE_1DARRAY), REGION(0, 0, 1, 4, 1, 1), rig.on_host);
}

static void regions_of_two_sizes(void)
{
    copy_image(new_image(ZE_IMAGE_TYPE_2D), ONE_PIXEL, new_image(ZE_IMAGE_TYPE_2D), REGION(0, 0, 0, 1, 2, 1));
}

static void copy_of_pixels_onto_themselves(void)
{
    ze_image_handle_t image = new_image(ZE_IMAGE_TYPE_2D);
    copy_image(image, REGION(1, 1, 0, 2, 2, 1), image, REGION(0, 0, 0, 2, 2, 1));
}

static void pixels_past_the_end_of_memory(void)
{
    read_image(new_image(ZE_IMAGE_TYPE_2D), ONE_PIXEL, rig.on_device + BUFFER_SIZE - 3);
}

static void image_read_that_nothing_orders_after_a_write(void)
{
    ze_image_handle_t image = new_image(ZE_IMAGE_TYPE_2D);
    close_gate();
    write_image(image, ONE_PIXEL, rig.on_device);
    read_image(image, ONE_PIXEL, rig.on_host);
    OK(zeEventHostSignal(rig.gate));
    finish(rig.list);
}

static void image_on_an_old_copy_engine(void)
{
    rig.list = new_list(MAIN_GROUP, 0);
    write_image(new_image(ZE_IMAGE_TYPE_2D), ONE_PIXEL, rig.on_host);
}

static void volume_on_a_copy_engine(void)
{
    rig.list = new_list(MAIN_GROUP, 0);
    read_image(new_image(ZE_IMAGE_TYPE_3D), ONE_PIXEL, rig.on_host);
}

static void array_of_lines_to_a_plane_on_a_copy_engine(void)
{
    rig.list = new_list(MAIN_GROUP, 0);
    copy_image(new_image(ZE_IMAGE_TYPE_2D), ONE_PIXEL, new_image(ZE_IMAGE_TYPE_1DARRAY), ONE_PIXEL);
}

static void unaligned_pixels_on_a_copy_engine(void)
{
    rig.list = new_list(MAIN_GROUP, 0);
    write_image(new_image(ZE_IMAGE_TYPE_2D), ONE_PIXEL, rig.on_host + 2);
}

static void image_of_a_peer(void)
{
    rig.device = rig.second_device;
    read_image(new_image(ZE_IMAGE_TYPE_2D), ONE_PIXEL, rig.on_host);
}

static void image_of_another_context(void)
{
    rig.context = new_context();
    read_image(new_image(ZE_IMAGE_TYPE_2D), ONE_PIXEL, rig.on_host);
}

static void destruction_of_a_pending_image(void)
{
    ze_image_handle_t image = new_image(ZE_IMAGE_TYPE_2D);
    close_gate();
    read_image(image, ONE_PIXEL, rig.on_host);
    zeImageDestroy(image);
}

static void copy_from_a_destroyed_image(void)
{
    skip_if_wrapped();
    ze_image_handle_t image = new_image(ZE_IMAGE_TYPE_2D);
    OK(zeImageDestroy(image));
    read_image(image, ONE_PIXEL, rig.on_host);
}

static void second_destruction_of_a_sampler(void)
{
    skip_if_wrapped();
    ze_sampler_handle_t sampler;
    OK(create_sampler(ZE_SAMPLER_ADDRESS_MODE_CLAMP, &sampler));
    OK(zeSamplerDestroy(sampler));
    zeSamplerDestroy(sampler);
}

static void leak_of_an_image(void)
{
    rig.context = new_context();
    new_image(ZE_IMAGE_TYPE_2D);
    zeContextDestroy(rig.context);
}

static void leak_of_a_sampler(void)
{
    rig.context = new_context();
    OK(create_sampler(ZE_SAMPLER_ADDRESS_MODE_CLAMP, &(ze_sampler_handle_t){NULL}));
    zeContextDestroy(rig.context);
}

static void repeat_without_normalised_coordinates(void)
{
    create_sampler(ZE_SAMPLER_ADDRESS_MODE_REPEAT, &(ze_sampler_handle_t){NULL});
}

const scenario image_misuse[] = {
    BREAKS("image-size", volume_beyond_the_limit, "dg2"),
    BREAKS("image-size", array_without_layers, "dg2"),
    BREAKS("image-size", array_with_a_depth, "dg2"),
    BREAKS("image-size", mipmaps, "dg2"),
    BREAKS("image-format", normalised_channel_of_32_bits, "dg2"),
    BREAKS("image-format", swizzle_of_a_missing_channel, "dg2"),
    BREAKS("image-format", copy_between_formats, "dg2"),
    BREAKS("image-region", region_past_the_edge, "dg2"),
    BREAKS("image-region", region_without_a_depth, "dg2"),
    BREAKS("image-region", no_region, "dg2"),
    BREAKS("image-region", layer_of_a_1d_array_along_z, "dg2"),
    BREAKS("image-region", regions_of_two_sizes, "dg2"),
    BREAKS("overlap", copy_of_pixels_onto_themselves, "dg2"),
    BREAKS("out-of-bounds", pixels_past_the_end_of_memory, "dg2"),
    BREAKS("race", image_read_that_nothing_orders_after_a_write, "dg2"),
    BREAKS("image-engine", image_on_an_old_copy_engine, "strangers"),
    BREAKS("image-engine", volume_on_a_copy_engine, "dg2"),
    BREAKS("image-engine", array_of_lines_to_a_plane_on_a_copy_engine, "dg2"),
    BREAKS("alignment", unaligned_pixels_on_a_copy_engine, "dg2"),
    BREAKS("image-device", image_of_a_peer, "peers"),
    BREAKS("other-context", image_of_another_context, "dg2"),
    BREAKS("image-in-use", destruction_of_a_pending_image, "dg2"),
    BREAKS("stale-handle", copy_from_a_destroyed_image, "dg2"),
    BREAKS("stale-handle", second_destruction_of_a_sampler, "dg2"),
    BREAKS("live-children", leak_of_an_image, "dg2"),
    BREAKS("live-children", leak_of_a_sampler, "dg2"),
    BREAKS("sampler-mode", repeat_without_normalised_coordinates, "dg2"),
    {0},
};
