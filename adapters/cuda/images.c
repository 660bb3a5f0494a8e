/* Images, which are CUDA arrays, and their texture and surface objects. */
#include "base/image_shape.h"
#include "device.h"

#include <stdio.h>

enum {
    AXES = 3
};

typedef struct array_shape {
    int sampled_axes; /* layers are not sampled */
    unsigned flags;
    /* Zero for a dimension that the type lacks. */
    CUdevice_attribute texture_limits[AXES], surface_limits[AXES];
} array_shape;

#define MOST(name) CU_DEVICE_ATTRIBUTE_MAXIMUM_##name
static const array_shape shapes[] = {
    [MQY_IMAGE_1D] = {1, 0, {MOST(TEXTURE1D_WIDTH)}, {MOST(SURFACE1D_WIDTH)}},
    [MQY_IMAGE_2D] = {2,
                      0,
                      {MOST(TEXTURE2D_WIDTH), MOST(TEXTURE2D_HEIGHT)},
                      {MOST(SURFACE2D_WIDTH), MOST(SURFACE2D_HEIGHT)}},
    [MQY_IMAGE_3D] = {3,
                      0,
                      {MOST(TEXTURE3D_WIDTH), MOST(TEXTURE3D_HEIGHT), MOST(TEXTURE3D_DEPTH)},
                      {MOST(SURFACE3D_WIDTH), MOST(SURFACE3D_HEIGHT), MOST(SURFACE3D_DEPTH)}},
    [MQY_IMAGE_1D_ARRAY] = {1,
                            CUDA_ARRAY3D_LAYERED,
                            {MOST(TEXTURE1D_LAYERED_WIDTH), 0, MOST(TEXTURE1D_LAYERED_LAYERS)},
                            {MOST(SURFACE1D_LAYERED_WIDTH), 0, MOST(SURFACE1D_LAYERED_LAYERS)}},
    [MQY_IMAGE_2D_ARRAY] = {2,
                            CUDA_ARRAY3D_LAYERED,
                            {MOST(TEXTURE2D_LAYERED_WIDTH), MOST(TEXTURE2D_LAYERED_HEIGHT),
                             MOST(TEXTURE2D_LAYERED_LAYERS)},
                            {MOST(SURFACE2D_LAYERED_WIDTH), MOST(SURFACE2D_LAYERED_HEIGHT),
                             MOST(SURFACE2D_LAYERED_LAYERS)}},
};

/* A normalised channel is an integer in the array. Its texture is what tells them apart. */
static const struct {
    CUarray_format format;
    unsigned texture_flags;
} channels[] = {
    [MQY_CHANNEL_UINT8] = {CU_AD_FORMAT_UNSIGNED_INT8, CU_TRSF_READ_AS_INTEGER},
    [MQY_CHANNEL_UINT16] = {CU_AD_FORMAT_UNSIGNED_INT16, CU_TRSF_READ_AS_INTEGER},
    [MQY_CHANNEL_UINT32] = {CU_AD_FORMAT_UNSIGNED_INT32, CU_TRSF_READ_AS_INTEGER},
    [MQY_CHANNEL_SINT8] = {CU_AD_FORMAT_SIGNED_INT8, CU_TRSF_READ_AS_INTEGER},
    [MQY_CHANNEL_SINT16] = {CU_AD_FORMAT_SIGNED_INT16, CU_TRSF_READ_AS_INTEGER},
    [MQY_CHANNEL_SINT32] = {CU_AD_FORMAT_SIGNED_INT32, CU_TRSF_READ_AS_INTEGER},
    [MQY_CHANNEL_UNORM8] = {CU_AD_FORMAT_UNSIGNED_INT8, 0},
    [MQY_CHANNEL_UNORM16] = {CU_AD_FORMAT_UNSIGNED_INT16, 0},
    [MQY_CHANNEL_SNORM8] = {CU_AD_FORMAT_SIGNED_INT8, 0},
    [MQY_CHANNEL_SNORM16] = {CU_AD_FORMAT_SIGNED_INT16, 0},
    [MQY_CHANNEL_HALF] = {CU_AD_FORMAT_HALF, 0},
    [MQY_CHANNEL_FLOAT] = {CU_AD_FORMAT_FLOAT, 0},
};

static mqy_result ask_limit(const cuda_device *device, CUdevice_attribute attribute, uint64_t *limit)
{
    int value = 1;
    if (attribute != 0)
        TRY(CUDA(cuDeviceGetAttribute, &value, attribute, device->ordinal));
    *limit = min_u64(*limit, (uint64_t)value);
    return *limit > 0 ? MQY_OK : MQY_ERROR_UNSUPPORTED;
}

/* Every array must be within the limits for textures, even one that is never sampled. */
static mqy_result image_limits(mqy_port *port, mqy_image_info *kind)
{
    if (kind->type >= COUNT_OF(shapes) || kind->format.type >= COUNT_OF(channels))
        return MQY_ERROR_UNSUPPORTED;
    const array_shape *shape = &shapes[kind->type];
    uint64_t *limits[AXES] = {&kind->width, &kind->height, &kind->depth};
    for (int axis = 0; axis < AXES; axis++) {
        *limits[axis] = UINT64_MAX;
        TRY(ask_limit(port->state, shape->texture_limits[axis], limits[axis]));
        if (kind->usage & MQY_IMAGE_STORAGE)
            TRY(ask_limit(port->state, shape->surface_limits[axis], limits[axis]));
    }
    return MQY_OK;
}

/* The driver tells an array's type by which of its sizes are zero. */
static CUDA_ARRAY3D_DESCRIPTOR descriptor_of(const mqy_image_info *info)
{
    const array_shape *shape = &shapes[info->type];
    return (CUDA_ARRAY3D_DESCRIPTOR){
        .Width = info->width,
        .Height = shape->texture_limits[1] ? info->height : 0,
        .Depth = shape->texture_limits[2] ? info->depth : 0,
        .Format = channels[info->format.type].format,
        .NumChannels = info->format.channels,
        .Flags = shape->flags | (info->usage & MQY_IMAGE_STORAGE ? CUDA_ARRAY3D_SURFACE_LDST : 0),
    };
}

typedef struct array_words {
    char text[160];
} array_words;

static array_words words_for(const CUDA_ARRAY3D_DESCRIPTOR *array)
{
    array_words words;
    snprintf(words.text, sizeof words.text,
             "%zu x %zu x %zu with %u channels of CUarray_format %#x, flags %#x", array->Width, array->Height,
             array->Depth, array->NumChannels, (unsigned)array->Format, array->Flags);
    return words;
}

static mqy_result image_create(mqy_port *port, const mqy_image_info *info, void **image)
{
    CUDA_ARRAY3D_DESCRIPTOR descriptor = descriptor_of(info);
    CUarray array = NULL;
    mqy_result result = IN_CONTEXT(port, CUDA(cuArray3DCreate, &array, &descriptor));
    if (result == MQY_ERROR_OUT_OF_MEMORY)
        services->set_error("cuda:%u has no room for an image of %" PRIu64 " bytes", port->device_index,
                            image_size(info));
    *image = array;
    return result;
}

static mqy_result image_destroy(mqy_port *port, const mqy_image_info *info, void *image)
{
    (void)info;
    return IN_CONTEXT(port, CUDA(cuArrayDestroy, image));
}

/* The driver cannot be asked which context an array is of. */
static mqy_result image_adopt(mqy_port *port, const mqy_image_info *info, void *image)
{
    CUDA_ARRAY3D_DESCRIPTOR wanted = descriptor_of(info);
    CUDA_ARRAY3D_DESCRIPTOR got;
    TRY(IN_CONTEXT(port, CUDA(cuArray3DGetDescriptor, &got, image)));
    unsigned telling_flags = wanted.Flags | CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP;
    if (got.Width != wanted.Width || got.Height != wanted.Height || got.Depth != wanted.Depth ||
        got.Format != wanted.Format || got.NumChannels != wanted.NumChannels ||
        (got.Flags & telling_flags) != wanted.Flags)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT, "the CUDA array is %s, but the description needs %s",
                      words_for(&got).text, words_for(&wanted).text);
    return MQY_OK;
}

/* The fields that CUDA_MEMCPY3D has twice. Those that do not apply are zero. */
typedef struct copy_side {
    CUmemorytype type;
    CUarray array;
    void *host;
    CUdeviceptr device;
    size_t x_in_bytes, y, z, pitch, height;
} copy_side;

static copy_side side_of(const mqy_image_end *end, const mqy_image_transfer *copy)
{
    if (end->image)
        return (copy_side){CU_MEMORYTYPE_ARRAY, end->at.memory, .x_in_bytes = end->x * end->image->pixel_size,
                           .y = end->y, .z = end->z};
    copy_side side = {.type = end->is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
                      .pitch = end->pitches.row,
                      .height = copy->depth > 1 ? end->pitches.slice / end->pitches.row : copy->height};
    if (end->is_host)
        side.host = (char *)end->at.memory + end->at.offset;
    else
        side.device = cuda_pointer(end->at);
    return side;
}

/* One call serves every type: a missing dimension counts as 1, and layers lie along z. The calls for two
 * dimensions may refuse device memory whose pitch the driver did not choose. */
static mqy_result image_copy(mqy_port *port, void *stream, const mqy_image_transfer *copy)
{
    const mqy_image_info *image = copy->to.image ? copy->to.image : copy->from.image;
    copy_side to = side_of(&copy->to, copy);
    copy_side from = side_of(&copy->from, copy);
    CUDA_MEMCPY3D call = {
        .dstMemoryType = to.type,
        .dstArray = to.array,
        .dstHost = to.host,
        .dstDevice = to.device,
        .dstXInBytes = to.x_in_bytes,
        .dstY = to.y,
        .dstZ = to.z,
        .dstPitch = to.pitch,
        .dstHeight = to.height,
        .srcMemoryType = from.type,
        .srcArray = from.array,
        .srcHost = from.host,
        .srcDevice = from.device,
        .srcXInBytes = from.x_in_bytes,
        .srcY = from.y,
        .srcZ = from.z,
        .srcPitch = from.pitch,
        .srcHeight = from.height,
        .WidthInBytes = copy->width * image->pixel_size,
        .Height = copy->height,
        .Depth = copy->depth,
    };
    return IN_CONTEXT(port, cuda_copy_box(&call, stream));
}

/* The driver wants the rest of the union zero, which an initialiser does not promise. */
static void name_array(CUDA_RESOURCE_DESC *resource, CUarray array)
{
    memset(resource, 0, sizeof *resource);
    resource->resType = CU_RESOURCE_TYPE_ARRAY;
    resource->res.array.hArray = array;
}

static mqy_result texture_create(mqy_port *port, const mqy_image_info *info, void *image,
                                 const mqy_sampling *sampling, uint64_t *texture)
{
    static const CUaddress_mode modes[] = {[MQY_ADDRESS_CLAMP_TO_EDGE] = CU_TR_ADDRESS_MODE_CLAMP,
                                           [MQY_ADDRESS_BORDER] = CU_TR_ADDRESS_MODE_BORDER,
                                           [MQY_ADDRESS_REPEAT] = CU_TR_ADDRESS_MODE_WRAP,
                                           [MQY_ADDRESS_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR};
    CUDA_TEXTURE_DESC desc = {
        .filterMode =
            sampling->filter == MQY_FILTER_LINEAR ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
        .flags = channels[info->format.type].texture_flags |
                 (sampling->flags & MQY_SAMPLING_NORMALIZED ? CU_TRSF_NORMALIZED_COORDINATES : 0),
    };
    /* The hardware filters along axes that the type lacks too, so a border there would darken every texel. */
    for (int axis = 0; axis < AXES; axis++)
        desc.addressMode[axis] =
            axis < shapes[info->type].sampled_axes ? modes[sampling->addressing] : CU_TR_ADDRESS_MODE_CLAMP;
    CUDA_RESOURCE_DESC resource;
    name_array(&resource, image);
    CUtexObject made = 0;
    TRY(IN_CONTEXT(port, CUDA(cuTexObjectCreate, &made, &resource, &desc, NULL)));
    *texture = made;
    return MQY_OK;
}

static mqy_result texture_destroy(mqy_port *port, uint64_t texture)
{
    return IN_CONTEXT(port, CUDA(cuTexObjectDestroy, texture));
}

static mqy_result surface_create(mqy_port *port, void *image, uint64_t *surface)
{
    CUDA_RESOURCE_DESC resource;
    name_array(&resource, image);
    CUsurfObject made = 0;
    TRY(IN_CONTEXT(port, CUDA(cuSurfObjectCreate, &made, &resource)));
    *surface = made;
    return MQY_OK;
}

static mqy_result surface_destroy(mqy_port *port, uint64_t surface)
{
    return IN_CONTEXT(port, CUDA(cuSurfObjectDestroy, surface));
}

void cuda_attach_images(mqy_adapter_table *table)
{
    table->image_limits = image_limits;
    table->image_create = image_create;
    table->image_destroy = image_destroy;
    table->image_adopt = image_adopt;
    table->image_copy = image_copy;
    table->texture_create = texture_create;
    table->texture_destroy = texture_destroy;
    table->surface_create = surface_create;
    table->surface_destroy = surface_destroy;
}
