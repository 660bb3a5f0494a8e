/* Images and textures. An image handle is the native image, and a texture is a sampler. */
#include "base/image_shape.h"
#include "device.h"

/* No query tells formats apart. Intel's driver has all of ours, for any use. */
static ze_image_format_t format_of(mqy_image_format format)
{
    static const struct {
        ze_image_format_type_t type;
        unsigned size_log2;
    } channels[] = {
        [MQY_CHANNEL_UINT8] = {ZE_IMAGE_FORMAT_TYPE_UINT, 0},
        [MQY_CHANNEL_UINT16] = {ZE_IMAGE_FORMAT_TYPE_UINT, 1},
        [MQY_CHANNEL_UINT32] = {ZE_IMAGE_FORMAT_TYPE_UINT, 2},
        [MQY_CHANNEL_SINT8] = {ZE_IMAGE_FORMAT_TYPE_SINT, 0},
        [MQY_CHANNEL_SINT16] = {ZE_IMAGE_FORMAT_TYPE_SINT, 1},
        [MQY_CHANNEL_SINT32] = {ZE_IMAGE_FORMAT_TYPE_SINT, 2},
        [MQY_CHANNEL_UNORM8] = {ZE_IMAGE_FORMAT_TYPE_UNORM, 0},
        [MQY_CHANNEL_UNORM16] = {ZE_IMAGE_FORMAT_TYPE_UNORM, 1},
        [MQY_CHANNEL_SNORM8] = {ZE_IMAGE_FORMAT_TYPE_SNORM, 0},
        [MQY_CHANNEL_SNORM16] = {ZE_IMAGE_FORMAT_TYPE_SNORM, 1},
        [MQY_CHANNEL_HALF] = {ZE_IMAGE_FORMAT_TYPE_FLOAT, 1},
        [MQY_CHANNEL_FLOAT] = {ZE_IMAGE_FORMAT_TYPE_FLOAT, 2},
    };
    static const ze_image_format_layout_t layouts[3][3] = {
        {ZE_IMAGE_FORMAT_LAYOUT_8, ZE_IMAGE_FORMAT_LAYOUT_8_8, ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8},
        {ZE_IMAGE_FORMAT_LAYOUT_16, ZE_IMAGE_FORMAT_LAYOUT_16_16, ZE_IMAGE_FORMAT_LAYOUT_16_16_16_16},
        {ZE_IMAGE_FORMAT_LAYOUT_32, ZE_IMAGE_FORMAT_LAYOUT_32_32, ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32},
    };
    /* Kernels learn the channel order from the swizzles. */
    return (ze_image_format_t){layouts[channels[format.type].size_log2][format.channels / 2],
                               channels[format.type].type,
                               ZE_IMAGE_FORMAT_SWIZZLE_R,
                               format.channels >= 2 ? ZE_IMAGE_FORMAT_SWIZZLE_G : ZE_IMAGE_FORMAT_SWIZZLE_0,
                               format.channels == 4 ? ZE_IMAGE_FORMAT_SWIZZLE_B : ZE_IMAGE_FORMAT_SWIZZLE_0,
                               format.channels == 4 ? ZE_IMAGE_FORMAT_SWIZZLE_A : ZE_IMAGE_FORMAT_SWIZZLE_1};
}

/* Intel's driver takes the larger of depth and arraylevels, though the specification ignores one. */
static ze_image_desc_t desc_of(const mqy_image_info *info)
{
    static const ze_image_type_t types[] = {
        [MQY_IMAGE_1D] = ZE_IMAGE_TYPE_1D,
        [MQY_IMAGE_2D] = ZE_IMAGE_TYPE_2D,
        [MQY_IMAGE_3D] = ZE_IMAGE_TYPE_3D,
        [MQY_IMAGE_1D_ARRAY] = ZE_IMAGE_TYPE_1DARRAY,
        [MQY_IMAGE_2D_ARRAY] = ZE_IMAGE_TYPE_2DARRAY,
    };
    return (ze_image_desc_t){.stype = ZE_STRUCTURE_TYPE_IMAGE_DESC,
                             .flags = info->usage & MQY_IMAGE_STORAGE ? ZE_IMAGE_FLAG_KERNEL_WRITE : 0,
                             .type = types[info->type],
                             .format = format_of(info->format),
                             .width = info->width,
                             .height = (uint32_t)info->height,
                             .depth = image_has_layers(info) ? 1 : (uint32_t)info->depth,
                             .arraylevels = image_has_layers(info) ? (uint32_t)info->depth : 0};
}

/* A device without images may refuse the question, or leave the answer as it was. */
static ze_device_image_properties_t limits_of(ze_device_handle_t handle)
{
    const ze_device_image_properties_t none = {.stype = ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES};
    ze_device_image_properties_t limits = none;
    return ze.zeDeviceGetImageProperties(handle, &limits) == ZE_RESULT_SUCCESS ? limits : none;
}

bool level_zero_has_images(ze_device_handle_t handle)
{
    ze_device_image_properties_t limits = limits_of(handle);
    return limits.maxImageDims1D > 0 || limits.maxImageDims2D > 0 || limits.maxImageDims3D > 0;
}

static bool kernels_can(const ze_device_image_properties_t *limits, mqy_image_usage usage)
{
    return limits->maxReadImageArgs > 0 && (limits->maxSamplers > 0 || !(usage & MQY_IMAGE_SAMPLED)) &&
           (limits->maxWriteImageArgs > 0 || !(usage & MQY_IMAGE_STORAGE));
}

static mqy_result image_limits(mqy_port *port, mqy_image_info *kind)
{
    ze_device_image_properties_t limits = limits_of(level_zero_entry(port->device_index)->handle);
    bool is_line = kind->type == MQY_IMAGE_1D || kind->type == MQY_IMAGE_1D_ARRAY;
    bool is_volume = kind->type == MQY_IMAGE_3D;
    kind->width = is_line ? limits.maxImageDims1D : is_volume ? limits.maxImageDims3D : limits.maxImageDims2D;
    kind->height = is_line ? 1 : kind->width;
    kind->depth = is_volume ? kind->width : image_has_layers(kind) ? limits.maxImageArraySlices : 1;
    return kind->width > 0 && kind->depth > 0 && kernels_can(&limits, kind->usage) ? MQY_OK
                                                                                   : MQY_ERROR_UNSUPPORTED;
}

static mqy_result image_destroy(mqy_port *port, const mqy_image_info *info, void *image)
{
    (void)info;
    holdings_remove(((level_zero_device *)port->state)->holdings, image);
    return ZE(zeImageDestroy, image);
}

static mqy_result create_and_commit(mqy_port *port, const mqy_image_info *info, void **image)
{
    const level_zero_device *device = port->state;
    ze_image_desc_t desc = desc_of(info);
    ze_image_handle_t created;
    TRY(ZE(zeImageCreate, device->context, device->entry->handle, &desc, &created));
    mqy_result result = holdings_add(device->holdings, created, image_size(info));
    if (result == MQY_OK && device->can_make_resident)
        result = ZE(zeContextMakeImageResident, device->context, device->entry->handle, created);
    if (result == MQY_OK)
        *image = created;
    else
        (void)image_destroy(port, info, created);
    return result;
}

static mqy_result image_create(mqy_port *port, const mqy_image_info *info, void **image)
{
    mqy_result result = create_and_commit(port, info, image);
    if (result == MQY_ERROR_OUT_OF_MEMORY)
        services->set_error("the Level Zero device has no room for an image of %" PRIu64 " bytes",
                            image_size(info));
    return result;
}

/* An image cannot be asked what it is, or whose. */
static mqy_result image_adopt(mqy_port *port, const mqy_image_info *info, void *image)
{
    (void)port;
    (void)info;
    return image ? MQY_OK : REFUSE(MQY_ERROR_INVALID_ARGUMENT, "Level Zero has no null image");
}

static mqy_result texture_create(mqy_port *port, const mqy_image_info *info, void *image,
                                 const mqy_sampling *sampling, uint64_t *texture)
{
    static const ze_sampler_address_mode_t modes[] = {
        [MQY_ADDRESS_CLAMP_TO_EDGE] = ZE_SAMPLER_ADDRESS_MODE_CLAMP,
        [MQY_ADDRESS_BORDER] = ZE_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
        [MQY_ADDRESS_REPEAT] = ZE_SAMPLER_ADDRESS_MODE_REPEAT,
        [MQY_ADDRESS_MIRROR] = ZE_SAMPLER_ADDRESS_MODE_MIRROR,
    };
    (void)info;
    (void)image;
    const level_zero_device *device = port->state;
    ze_sampler_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_SAMPLER_DESC,
                              .addressMode = modes[sampling->addressing],
                              .filterMode = sampling->filter == MQY_FILTER_LINEAR
                                                ? ZE_SAMPLER_FILTER_MODE_LINEAR
                                                : ZE_SAMPLER_FILTER_MODE_NEAREST,
                              .isNormalized = (sampling->flags & MQY_SAMPLING_NORMALIZED) != 0};
    ze_sampler_handle_t sampler;
    TRY(ZE(zeSamplerCreate, device->context, device->entry->handle, &desc, &sampler));
    *texture = (uintptr_t)sampler;
    return MQY_OK;
}

static mqy_result texture_destroy(mqy_port *port, uint64_t texture)
{
    (void)port;
    return ZE(zeSamplerDestroy, (ze_sampler_handle_t)(uintptr_t)texture);
}

void level_zero_attach_images(mqy_adapter_table *table)
{
    table->image_limits = image_limits;
    table->image_create = image_create;
    table->image_destroy = image_destroy;
    table->image_adopt = image_adopt;
    table->image_copy = level_zero_copy_image;
    table->texture_create = texture_create;
    table->texture_destroy = texture_destroy;
}
