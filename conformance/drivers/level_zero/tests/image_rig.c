#include "image_rig.h"

ze_image_desc_t describe_image(ze_image_type_t type, uint32_t side)
{
    return (ze_image_desc_t){
        .stype = ZE_STRUCTURE_TYPE_IMAGE_DESC,
        .type = type,
        .format = {ZE_IMAGE_FORMAT_LAYOUT_32, ZE_IMAGE_FORMAT_TYPE_UINT, ZE_IMAGE_FORMAT_SWIZZLE_R,
                   ZE_IMAGE_FORMAT_SWIZZLE_0, ZE_IMAGE_FORMAT_SWIZZLE_0, ZE_IMAGE_FORMAT_SWIZZLE_1},
        .width = side,
        .height = type >= ZE_IMAGE_TYPE_2D ? side : 1,
        .depth = type == ZE_IMAGE_TYPE_3D ? side : 1,
        .arraylevels = type == ZE_IMAGE_TYPE_1DARRAY || type == ZE_IMAGE_TYPE_2DARRAY ? side : 0};
}

ze_result_t create_image(ze_image_desc_t description, ze_image_handle_t *image)
{
    return zeImageCreate(rig.context, rig.device, &description, image);
}

ze_image_handle_t new_image(ze_image_type_t type)
{
    ze_image_handle_t image;
    OK(create_image(describe_image(type, 4), &image));
    return image;
}

ze_result_t create_sampler(ze_sampler_address_mode_t mode, ze_sampler_handle_t *sampler)
{
    ze_sampler_desc_t description = {.stype = ZE_STRUCTURE_TYPE_SAMPLER_DESC, .addressMode = mode};
    return zeSamplerCreate(rig.context, rig.device, &description, sampler);
}

void write_image(ze_image_handle_t to, const ze_image_region_t *region, const void *from)
{
    OK(zeCommandListAppendImageCopyFromMemory(rig.list, to, from, region, NO_EVENTS));
}

void read_image(ze_image_handle_t from, const ze_image_region_t *region, void *to)
{
    OK(zeCommandListAppendImageCopyToMemory(rig.list, to, from, region, NO_EVENTS));
}

void copy_image(ze_image_handle_t to, const ze_image_region_t *to_region, ze_image_handle_t from,
                const ze_image_region_t *from_region)
{
    OK(zeCommandListAppendImageCopyRegion(rig.list, to, from, to_region, from_region, NO_EVENTS));
}
