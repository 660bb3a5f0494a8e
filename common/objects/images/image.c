#include "objects/images/image.h"

#include "base/sized_struct.h"
#include "objects/commands/rect.h"
#include "objects/contents.h"
#include "objects/formats/kinds.h"
#include "objects/policy.h"
#include "objects/wrapping/wrap.h"

/* A bit for each device that can hold it. If none can, the reason is that of the one which came closest. */
static mqy_result find_holders(const char *what, const memory_space *space, const mqy_image_info *info,
                               uint32_t *holders)
{
    unsigned closest = space->with_images ? (unsigned)__builtin_ctz(space->with_images) : 0;
    *holders = 0;
    for (unsigned device = 0; device < space->device_count; device++) {
        mqy_result result = image_check_device(what, space, device, info);
        if (result == MQY_OK)
            *holders |= device_bit(device);
        else if (result == MQY_ERROR_OUT_OF_RANGE)
            closest = device;
    }
    return *holders ? MQY_OK : image_check_device(what, space, closest, info);
}

static bool is_too_large(const mqy_image_info *info)
{
    return info->width > LARGEST_BUFFER / info->pixel_size / info->height / info->depth;
}

mqy_result image_create_root(const char *what, memory_space *space, const char *name,
                             const mqy_image_info *info, root_buffer **created)
{
    uint32_t holders;
    TRY(find_holders(what, space, info, &holders));
    if (is_too_large(info))
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "%s: (" TRIPLE ") pixels are more than the limit of 2^56 bytes",
                    what, info->width, info->height, info->depth);
    TRY(root_create(space, image_size(info), name, info, created));
    object_of(*created)->image_devices = holders;
    object_of(*created)->kernel_read_only = !(info->usage & MQY_IMAGE_STORAGE);
    return MQY_OK;
}

mqy_result image_check_stored(const char *path, description *stored)
{
    mqy_image_info *info = &stored->image;
    if (!info->type)
        return MQY_OK;
    if (image_check_kind(path, info) != MQY_OK || image_check_dimensions(path, info) != MQY_OK ||
        is_too_large(info) || image_size(info) != stored->size)
        return FAIL(MQY_ERROR_FORMAT, "%s: is damaged: it describes no image of its size", path);
    return MQY_OK;
}

static mqy_result create_root(const char *what, memory_space *space, const mqy_image_desc *desc,
                              root_buffer **root)
{
    if (desc->flags & ~MQY_BUFFER_SKIP_SYSTEM_MEMORY)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: 0x%x is no set of flags", what, desc->flags);
    TRY(policy_check(what, space, desc->name, desc->policy));
    mqy_image_info info = {sizeof info, desc->type,   desc->usage, desc->format,
                           desc->width, desc->height, desc->depth, 0};
    TRY(image_check_kind(what, &info));
    TRY(image_check_dimensions(what, &info));
    TRY(image_create_root(what, space, desc->name, &info, root));
    (*root)->skips_system_memory = desc->flags != 0;
    return MQY_OK;
}

static mqy_result copy_initial_data(root_buffer *root, const mqy_image_desc *desc)
{
    mqy_extent extent = image_extent(root->image);
    mqy_rect rect = {0, extent.width, extent.height, extent.depth,
                     .from = {.row_pitch = desc->row_pitch, .slice_pitch = desc->slice_pitch}};
    checked_rect checked;
    TRY(rect_describe("mqy_image_create", &rect, &checked));
    checked.shape.from.at.memory = (void *)desc->initial_data;
    return contents_copy(root, checked.shape);
}

static mqy_result set_up(root_buffer *root, const mqy_image_desc *desc)
{
    TRY(contents_start_in_source("mqy_image_create", root, desc->source, desc->initial_data != NULL));
    if (desc->initial_data)
        TRY(copy_initial_data(root, desc));
    return policy_apply("mqy_image_create", root, desc->policy);
}

mqy_result image_create(memory_space *space, const mqy_image_desc *desc, mqy_image **created)
{
    mqy_image_desc ours;
    root_buffer *root;
    mqy_buffer *whole;
    TRY(STRUCT_READ(mqy_image_desc, &ours, desc));
    TRY(create_root("mqy_image_create", space, &ours, &root));
    TRY(root_open(root, set_up(root, &ours), &whole));
    *created = (mqy_image *)whole;
    return MQY_OK;
}

static mqy_result check_wrap(const mqy_image_desc *desc, const mqy_wrap_desc *wrap)
{
    if (desc->initial_data || desc->source || desc->row_pitch || desc->slice_pitch || wrap->offset ||
        wrap->size || wrap->name)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_image_wrap: desc takes no initial data, source or "
                                                "pitches, and wrap no offset, size or name");
    if (desc->policy == MQY_POLICY_PERSISTENT || desc->policy == MQY_POLICY_SCRATCH)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_image_wrap: the policy must be normal or immutable");
    if (wrap->flags & ~(uint64_t)MQY_NATIVE_OWNED)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_image_wrap: 0x%" PRIx64 " is no set of flags",
                    wrap->flags);
    return wrap->memory ? MQY_OK : FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_image_wrap: the memory is NULL");
}

mqy_result image_wrap(memory_space *space, const mqy_image_desc *desc, const mqy_wrap_desc *wrap,
                      unsigned device, mqy_image **created)
{
    mqy_image_desc ours;
    root_buffer *root;
    TRY(STRUCT_READ(mqy_image_desc, &ours, desc));
    TRY(check_wrap(&ours, wrap));
    TRY(create_root("mqy_image_wrap", space, &ours, &root));
    mqy_result result =
        wrap->device ? image_check_device("mqy_image_wrap", space, device, root->image) : MQY_OK;
    root->policy = ours.policy;
    if (result == MQY_OK)
        result = wrap_start(root, wrap, device);
    mqy_buffer *whole;
    TRY(root_open(root, result, &whole));
    *created = (mqy_image *)whole;
    return MQY_OK;
}

mqy_result mqy_image_describe(const mqy_image *image, mqy_image_info *info)
{
    REQUIRE(image);
    REQUIRE(info);
    return STRUCT_WRITE(mqy_image_info, info, image_buffer(image)->root->image);
}

void mqy_image_retain(mqy_image *image)
{
    mqy_buffer_retain(image_buffer(image));
}

void mqy_image_release(mqy_image *image)
{
    mqy_buffer_release(image_buffer(image));
}
