/* Making and destroying images. Only those with 1, 2 or 4 channels of equal size exist. */
#include "level_zero/images.h"

static const handle_type image_type = {"image"};

typedef struct layout {
    uint32_t channels, channel_size;
} layout;

static const layout layouts[] = {
    [ZE_IMAGE_FORMAT_LAYOUT_8] = {1, 1},           [ZE_IMAGE_FORMAT_LAYOUT_16] = {1, 2},
    [ZE_IMAGE_FORMAT_LAYOUT_32] = {1, 4},          [ZE_IMAGE_FORMAT_LAYOUT_8_8] = {2, 1},
    [ZE_IMAGE_FORMAT_LAYOUT_16_16] = {2, 2},       [ZE_IMAGE_FORMAT_LAYOUT_32_32] = {2, 4},
    [ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8] = {4, 1},     [ZE_IMAGE_FORMAT_LAYOUT_16_16_16_16] = {4, 2},
    [ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32] = {4, 4},
};

const image *reach_image(const context *owner, const device *user, ze_image_handle_t handle)
{
    const image *self = handle_object(&image_type, handle);
    check_same_context(owner, self->owner, "image");
    if (!(self->device->family & user->self))
        violation("image-device", "an image of device %s is used on device %s", self->device->name,
                  user->name);
    return self;
}

/* Intel's driver takes any of these, and gives another type, or a channel order that kernels cannot name. */
static void check_format(const ze_image_format_t *format, layout shape)
{
    bool is_normalised =
        format->type == ZE_IMAGE_FORMAT_TYPE_UNORM || format->type == ZE_IMAGE_FORMAT_TYPE_SNORM;
    if (format->type > ZE_IMAGE_FORMAT_TYPE_FLOAT || (is_normalised && shape.channel_size == 4) ||
        (format->type == ZE_IMAGE_FORMAT_TYPE_FLOAT && shape.channel_size == 1))
        violation("image-format", "type %d has no channels of %" PRIu32 " bytes", format->type,
                  shape.channel_size);
    const ze_image_format_swizzle_t swizzles[] = {format->x, format->y, format->z, format->w};
    for (uint32_t i = 0; i < COUNT_OF(swizzles); i++) {
        uint32_t absent = i == 3 ? ZE_IMAGE_FORMAT_SWIZZLE_1 : ZE_IMAGE_FORMAT_SWIZZLE_0;
        if (swizzles[i] != (i < shape.channels ? ZE_IMAGE_FORMAT_SWIZZLE_R + i : absent))
            violation("image-format", "swizzle %" PRIu32 " is %d, with %" PRIu32 " channels", i, swizzles[i],
                      shape.channels);
    }
}

/* The specification ignores a dimension that the type lacks, but Intel's driver does not. */
static uint64_t checked_size(const char *name, uint64_t size, bool exists, uint64_t limit)
{
    if (exists ? size == 0 || size > limit : size > 1)
        violation("image-size", "%s is %" PRIu64 ", where this type has 1 to %" PRIu64, name, size,
                  exists ? limit : 1);
    return max_u64(size, 1);
}

static void set_sizes(image *self, const ze_image_desc_t *description)
{
    bool is_line = self->type == ZE_IMAGE_TYPE_1D || self->type == ZE_IMAGE_TYPE_1DARRAY;
    bool is_volume = self->type == ZE_IMAGE_TYPE_3D;
    bool is_array = self->type == ZE_IMAGE_TYPE_1DARRAY || self->type == ZE_IMAGE_TYPE_2DARRAY;
    uint64_t side = is_volume ? LONGEST_VOLUME_SIDE : LONGEST_IMAGE_SIDE;
    self->width = checked_size("width", description->width, true, side);
    self->height = checked_size("height", description->height, !is_line, side);
    self->depth = checked_size("depth", description->depth, is_volume, side);
    *(is_line ? &self->height : &self->depth) *=
        checked_size("arraylevels", description->arraylevels, is_array, MOST_LAYERS);
    self->has_zero_side = description->height == 0 || description->depth == 0;
    if (description->miplevels != 0)
        violation("image-size", "miplevels is %" PRIu32 ", and must be 0", description->miplevels);
}

static ze_result_t create_image(ze_context_handle_t context_handle, ze_device_handle_t device_handle,
                                const ze_image_desc_t *description, ze_image_handle_t *handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    check_structure(description->stype, ZE_STRUCTURE_TYPE_IMAGE_DESC);
    device *holder = device_of(device_handle);
    image described = {context_of(context_handle), holder, description->type, .format = description->format};
    if (!the_driver.profile->has_images || description->type > ZE_IMAGE_TYPE_3D)
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    if (description->format.layout >= COUNT_OF(layouts))
        return ZE_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT;
    layout shape = layouts[description->format.layout];
    check_format(&description->format, shape);
    set_sizes(&described, description);
    described.pixel_size = (uint64_t)shape.channels * shape.channel_size;
    uint64_t size = described.width * described.height * described.depth * described.pixel_size;
    described.pixels = size <= holder->memory.size ? memory_allocate(MEMORY_DEVICE, size, 0, NULL) : NULL;
    if (!described.pixels)
        return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    described.pixels->device = holder;
    image *created = engine_new(sizeof *created);
    *created = described;
    created->owner->images++;
    the_census.images++;
    the_census.newest_image = *description;
    *handle = handle_create(&image_type, created);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_image(ze_image_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    image *self = handle_object(&image_type, handle);
    if (self->pixels->users > 0)
        violation("image-in-use", "an image is destroyed with %zu uses pending", self->pixels->users);
    release_memory(self->pixels);
    self->owner->images--;
    the_census.images--;
    handle_destroy(&image_type, handle);
    return ZE_RESULT_SUCCESS;
}

void enter_image_functions(ze_image_dditable_t *table)
{
    table->pfnCreate = create_image;
    table->pfnDestroy = destroy_image;
}
