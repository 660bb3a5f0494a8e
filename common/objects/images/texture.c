/* The textures and surfaces of views. */
#include "base/sized_struct.h"
#include "objects/access/view.h"
#include "objects/formats/pixel.h"

static mqy_result find_image(const char *what, const mqy_view *view, mqy_image_usage usage,
                             native_image **image)
{
    TRY(process_check());
    if (!view || !view->is_image)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the view is %s", what,
                    view ? "not of an image" : "NULL");
    *image = view->location.memory;
    if (!((*image)->info.usage & usage))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the image was made without %s", what,
                    usage == MQY_IMAGE_SAMPLED ? "MQY_IMAGE_SAMPLED" : "MQY_IMAGE_STORAGE");
    return MQY_OK;
}

static mqy_result check_sampling(const mqy_sampling *sampling, mqy_image_format format)
{
    if ((unsigned)sampling->addressing > MQY_ADDRESS_MIRROR ||
        (unsigned)sampling->filter > MQY_FILTER_LINEAR ||
        (sampling->flags & ~(uint64_t)MQY_SAMPLING_NORMALIZED))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_view_texture: the addressing %d, the filter %d and the flags 0x%" PRIx64
                    " are no sampling",
                    (int)sampling->addressing, (int)sampling->filter, sampling->flags);
    if (sampling->addressing >= MQY_ADDRESS_REPEAT && !(sampling->flags & MQY_SAMPLING_NORMALIZED))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_view_texture: REPEAT and MIRROR need MQY_SAMPLING_NORMALIZED");
    if (sampling->filter == MQY_FILTER_LINEAR && pixel_is_integer(format))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_view_texture: %s channels cannot be filtered; use MQY_FILTER_NEAREST",
                    pixel_channel_name(format));
    return MQY_OK;
}

mqy_result mqy_view_texture(const mqy_view *view, const mqy_sampling *sampling, uint64_t *texture)
{
    REQUIRE(texture);
    native_image *image;
    TRY(find_image(__func__, view, MQY_IMAGE_SAMPLED, &image));
    mqy_sampling ours = {0};
    if (sampling)
        TRY(STRUCT_READ(mqy_sampling, &ours, sampling));
    ours.struct_size = sizeof ours;
    TRY(check_sampling(&ours, image->info.format));
    return native_image_texture(image, &ours, texture);
}

mqy_result mqy_view_surface(const mqy_view *view, uint64_t *surface)
{
    REQUIRE(surface);
    native_image *image;
    TRY(find_image(__func__, view, MQY_IMAGE_STORAGE, &image));
    return native_image_texture(image, NULL, surface);
}
