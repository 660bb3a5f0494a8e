#include "objects/formats/kinds.h"

#include "objects/formats/pixel.h"

typedef struct type_row {
    const char *name;
    bool has_height, has_depth;
} type_row;

static const type_row types[] = {
    [MQY_IMAGE_1D] = {"1D", false, false},
    [MQY_IMAGE_2D] = {"2D", true, false},
    [MQY_IMAGE_3D] = {"3D", true, true},
    [MQY_IMAGE_1D_ARRAY] = {"1D array", false, true},
    [MQY_IMAGE_2D_ARRAY] = {"2D array", true, true},
};

static const char *const usages[] = {
    [MQY_IMAGE_SAMPLED] = "sampling",
    [MQY_IMAGE_STORAGE] = "storage",
    [MQY_IMAGE_SAMPLED | MQY_IMAGE_STORAGE] = "sampling and storage",
};

mqy_result image_check_kind(const char *what, mqy_image_info *info)
{
    if (info->type < MQY_IMAGE_1D || info->type > MQY_IMAGE_2D_ARRAY)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %d is not an mqy_image_type", what, (int)info->type);
    if (info->usage == 0 || info->usage >= COUNT_OF(usages))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the usage is 0x%x; give MQY_IMAGE_SAMPLED, MQY_IMAGE_STORAGE or both", what,
                    info->usage);
    TRY(pixel_check_format(what, info->format));
    info->pixel_size = pixel_size(info->format);
    return MQY_OK;
}

mqy_result image_check_dimensions(const char *what, mqy_image_info *info)
{
    const type_row *type = &types[info->type];
    bool fits = info->width > 0 && (type->has_height ? info->height > 0 : info->height <= 1) &&
                (type->has_depth ? info->depth > 0 : info->depth <= 1);
    if (!fits)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the size is (" TRIPLE "), but a %s image has a width%s%s, none of them 0", what,
                    info->width, info->height, info->depth, type->name,
                    type->has_height ? " and a height" : "",
                    type->has_depth ? " and a depth" : " and no more");
    info->height = max_u64(info->height, 1);
    info->depth = max_u64(info->depth, 1);
    return MQY_OK;
}

mqy_result image_find_limits(const char *what, const memory_space *space, unsigned device,
                             mqy_image_info *kind)
{
    const type_row *type = &types[kind->type];
    if (!(space->with_images & device_bit(device)))
        return FAIL(MQY_ERROR_UNSUPPORTED, "%s: %s has no images", what, space->selectors[device]);
    mqy_result result = PORT_CALL(image_limits, space->ports[device], kind);
    if (result == MQY_ERROR_UNSUPPORTED)
        return FAIL(
            result,
            "%s: %s has no %s images of %u %s channel(s) for %s; mqy_image_formats lists those that it has",
            what, space->selectors[device], type->name, kind->format.channels,
            pixel_channel_name(kind->format), usages[kind->usage]);
    kind->height = type->has_height ? kind->height : 1;
    kind->depth = type->has_depth ? kind->depth : 1;
    return result;
}

mqy_result image_check_device(const char *what, const memory_space *space, unsigned device,
                              const mqy_image_info *info)
{
    mqy_image_info most = *info;
    TRY(image_find_limits(what, space, device, &most));
    if (info->width > most.width || info->height > most.height || info->depth > most.depth)
        return FAIL(MQY_ERROR_OUT_OF_RANGE,
                    "%s: a %s image of (" TRIPLE ") is past the limit of %s, (" TRIPLE ")", what,
                    types[info->type].name, info->width, info->height, info->depth, space->selectors[device],
                    most.width, most.height, most.depth);
    return MQY_OK;
}

mqy_result image_list_formats(const memory_space *space, unsigned device, mqy_image_type type,
                              mqy_image_usage usage, mqy_image_format *formats, size_t capacity,
                              size_t *count)
{
    size_t found = 0;
    for (mqy_channel_type channel = MQY_CHANNEL_UINT8; channel <= MQY_CHANNEL_FLOAT; channel++) {
        for (uint32_t channels = 1; channels <= MOST_CHANNELS; channels *= 2) {
            mqy_image_info kind = {sizeof kind, type, usage, .format = {channel, channels}};
            TRY(image_check_kind("mqy_image_formats", &kind));
            mqy_result result = image_find_limits("mqy_image_formats", space, device, &kind);
            if (result == MQY_ERROR_UNSUPPORTED)
                continue;
            TRY(result);
            if (found < capacity)
                formats[found] = kind.format;
            found++;
        }
    }
    *count = found;
    return MQY_OK;
}
