/* Images and textures. An image's handle is a cl_mem, and a texture is a cl_sampler. */
#include "base/image_shape.h"
#include "device.h"

#include <stdlib.h>

static const struct {
    cl_mem_object_type native;
    cl_device_info width, height, depth; /* the limits; 0 for a dimension that the type lacks */
    const char *name;
} types[] = {
    [MQY_IMAGE_1D] = {CL_MEM_OBJECT_IMAGE1D, CL_DEVICE_IMAGE2D_MAX_WIDTH, 0, 0, "1D image"},
    [MQY_IMAGE_2D] = {CL_MEM_OBJECT_IMAGE2D, CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT, 0,
                      "2D image"},
    [MQY_IMAGE_3D] = {CL_MEM_OBJECT_IMAGE3D, CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT,
                      CL_DEVICE_IMAGE3D_MAX_DEPTH, "3D image"},
    [MQY_IMAGE_1D_ARRAY] = {CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_DEVICE_IMAGE2D_MAX_WIDTH, 0,
                            CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, "1D image array"},
    [MQY_IMAGE_2D_ARRAY] = {CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_DEVICE_IMAGE2D_MAX_WIDTH,
                            CL_DEVICE_IMAGE2D_MAX_HEIGHT, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, "2D image array"},
};

static cl_image_format native_format(mqy_image_format format)
{
    static const cl_channel_order orders[] = {[1] = CL_R, [2] = CL_RG, [4] = CL_RGBA};
    static const cl_channel_type channel_types[] = {
        [MQY_CHANNEL_UINT8] = CL_UNSIGNED_INT8,   [MQY_CHANNEL_UINT16] = CL_UNSIGNED_INT16,
        [MQY_CHANNEL_UINT32] = CL_UNSIGNED_INT32, [MQY_CHANNEL_SINT8] = CL_SIGNED_INT8,
        [MQY_CHANNEL_SINT16] = CL_SIGNED_INT16,   [MQY_CHANNEL_SINT32] = CL_SIGNED_INT32,
        [MQY_CHANNEL_UNORM8] = CL_UNORM_INT8,     [MQY_CHANNEL_UNORM16] = CL_UNORM_INT16,
        [MQY_CHANNEL_SNORM8] = CL_SNORM_INT8,     [MQY_CHANNEL_SNORM16] = CL_SNORM_INT16,
        [MQY_CHANNEL_HALF] = CL_HALF_FLOAT,       [MQY_CHANNEL_FLOAT] = CL_FLOAT};
    return (cl_image_format){orders[format.channels], channel_types[format.type]};
}

static bool is_format(cl_image_format native, mqy_image_format format)
{
    cl_image_format wanted = native_format(format);
    return native.image_channel_order == wanted.image_channel_order &&
           native.image_channel_data_type == wanted.image_channel_data_type;
}

/* ---- What a device can hold ---- */

static uint64_t bit_of(mqy_image_format format)
{
    return (uint64_t)format.channels << 3 * format.type;
}

/* Zero for a format that Memquay lacks. */
static uint64_t bit_of_native(cl_image_format native)
{
    for (mqy_channel_type type = MQY_CHANNEL_UINT8; type <= MQY_CHANNEL_FLOAT; type++) {
        for (mqy_image_format format = {type, 1}; format.channels <= 4; format.channels *= 2) {
            if (is_format(native, format))
                return bit_of(format);
        }
    }
    return 0;
}

static mqy_result ask_formats(const opencl_device *device, mqy_image_type type, cl_mem_flags flags,
                              uint64_t *mask)
{
    cl_uint count = 0;
    *mask = 0;
    TRY(OPENCL(clGetSupportedImageFormats, device->context, flags, types[type].native, 0, NULL, &count));
    if (count == 0)
        return MQY_OK;
    cl_image_format *formats = calloc(count, sizeof *formats);
    if (!formats)
        return REFUSE_NO_MEMORY("a list of image formats");
    mqy_result result =
        OPENCL(clGetSupportedImageFormats, device->context, flags, types[type].native, count, formats, NULL);
    for (size_t i = 0; i < count; i++)
        *mask |= bit_of_native(formats[i]);
    free(formats);
    return result;
}

static mqy_result ask_limit(const opencl_device *device, cl_device_info name, size_t *limit)
{
    *limit = 1;
    return name ? OPENCL_INFO(clGetDeviceInfo, device->id, name, limit) : MQY_OK;
}

static mqy_result ask_about_3d_writes(const opencl_device *device, bool *has_them)
{
    size_t size;
    TRY(OPENCL(clGetDeviceInfo, device->id, CL_DEVICE_EXTENSIONS, 0, NULL, &size));
    char *extensions = calloc(size + 1, 1);
    if (!extensions)
        return REFUSE_NO_MEMORY("a list of extensions");
    mqy_result result = OPENCL(clGetDeviceInfo, device->id, CL_DEVICE_EXTENSIONS, size, extensions, NULL);
    *has_them = strstr(extensions, "cl_khr_3d_image_writes") != NULL;
    free(extensions);
    return result;
}

static mqy_result ask_kinds(opencl_device *device)
{
    bool writes_3d;
    TRY(ask_about_3d_writes(device, &writes_3d));
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        opencl_image_kind *kind = &device->image_kinds[type];
        TRY(ask_limit(device, types[type].width, &kind->width));
        TRY(ask_limit(device, types[type].height, &kind->height));
        TRY(ask_limit(device, types[type].depth, &kind->depth));
        TRY(ask_formats(device, type, CL_MEM_READ_ONLY, &kind->read_only_formats));
        if (type != MQY_IMAGE_3D || writes_3d)
            TRY(ask_formats(device, type, CL_MEM_READ_WRITE, &kind->read_write_formats));
    }
    device->knows_image_kinds = true;
    return MQY_OK;
}

static mqy_result image_limits(mqy_port *port, mqy_image_info *info)
{
    opencl_device *device = port->state;
    pthread_mutex_lock(&device->images_lock);
    mqy_result result = device->knows_image_kinds ? MQY_OK : ask_kinds(device);
    pthread_mutex_unlock(&device->images_lock);
    TRY(result);
    const opencl_image_kind *kind = &device->image_kinds[info->type];
    uint64_t formats = info->usage & MQY_IMAGE_STORAGE ? kind->read_write_formats : kind->read_only_formats;
    if (!(formats & bit_of(info->format)))
        return MQY_ERROR_UNSUPPORTED;
    info->width = kind->width;
    info->height = kind->height;
    info->depth = kind->depth;
    return MQY_OK;
}

/* ---- Making and destroying ---- */

static mqy_result create_native(const opencl_device *device, const void *description, cl_mem *image)
{
    const mqy_image_info *info = description;
    cl_image_format format = native_format(info->format);
    cl_image_desc desc = {.image_type = types[info->type].native,
                          .image_width = info->width,
                          .image_height = types[info->type].height ? info->height : 0,
                          .image_depth = info->type == MQY_IMAGE_3D ? info->depth : 0,
                          .image_array_size = image_has_layers(info) ? info->depth : 0};
    cl_mem_flags flags = info->usage & MQY_IMAGE_STORAGE ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY;
    cl_int status;
    *image = cl.clCreateImage(device->context, flags, &format, &desc, NULL, &status);
    /* Each dimension is within its limit, but together they may exceed an allocation. */
    bool lacks_room = status == CL_OUT_OF_RESOURCES ||
                      (status == CL_INVALID_IMAGE_SIZE && image_size(info) > device->largest_allocation);
    return opencl_result("clCreateImage", lacks_room ? CL_MEM_OBJECT_ALLOCATION_FAILURE : status);
}

static mqy_result image_create(mqy_port *port, const mqy_image_info *info, void **image)
{
    return opencl_allocate(port, image_size(info), create_native, info, (cl_mem *)image);
}

static mqy_result image_destroy(mqy_port *port, const mqy_image_info *info, void *image)
{
    opencl_device *device = port->state;
    if (info) /* the caller's were never counted */
        device->allocated_bytes -= image_size(info);
    return OPENCL(clReleaseMemObject, image);
}

/* ---- The caller's images ---- */

static mqy_result check_format(cl_mem image, const mqy_image_info *info)
{
    cl_image_format format;
    TRY(OPENCL_INFO(clGetImageInfo, image, CL_IMAGE_FORMAT, &format));
    if (is_format(format, info->format))
        return MQY_OK;
    cl_image_format wanted = native_format(info->format);
    return REFUSE(
        MQY_ERROR_INVALID_ARGUMENT,
        "the cl_mem's format has the order 0x%X and the data type 0x%X, but is described as 0x%X and 0x%X",
        format.image_channel_order, format.image_channel_data_type, wanted.image_channel_order,
        wanted.image_channel_data_type);
}

static mqy_result check_size(cl_mem image, const mqy_image_info *info)
{
    size_t width;
    size_t height = 1;
    size_t depth = 1;
    TRY(OPENCL_INFO(clGetImageInfo, image, CL_IMAGE_WIDTH, &width));
    if (types[info->type].height)
        TRY(OPENCL_INFO(clGetImageInfo, image, CL_IMAGE_HEIGHT, &height));
    if (types[info->type].depth)
        TRY(OPENCL_INFO(clGetImageInfo, image, image_has_layers(info) ? CL_IMAGE_ARRAY_SIZE : CL_IMAGE_DEPTH,
                        &depth));
    if (width == info->width && height == info->height && depth == info->depth)
        return MQY_OK;
    return REFUSE(MQY_ERROR_INVALID_ARGUMENT,
                  "the cl_mem's size is %zu x %zu x %zu pixels, but is described as %" PRIu64 " x %" PRIu64
                  " x %" PRIu64,
                  width, height, depth, info->width, info->height, info->depth);
}

static mqy_result check_access(cl_mem image, const mqy_image_info *info)
{
    cl_mem_flags flags;
    TRY(OPENCL_INFO(clGetMemObjectInfo, image, CL_MEM_FLAGS, &flags));
    if (flags & CL_MEM_WRITE_ONLY)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT,
                      "the cl_mem is CL_MEM_WRITE_ONLY, but either usage lets kernels read it");
    if ((flags & CL_MEM_READ_ONLY) && (info->usage & MQY_IMAGE_STORAGE))
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT,
                      "the cl_mem is CL_MEM_READ_ONLY, but MQY_IMAGE_STORAGE lets kernels write it");
    return opencl_check_host_access(flags);
}

static mqy_result image_adopt(mqy_port *port, const mqy_image_info *info, void *image)
{
    cl_context context;
    cl_mem_object_type type;
    TRY(OPENCL_INFO(clGetMemObjectInfo, image, CL_MEM_CONTEXT, &context));
    TRY(OPENCL_INFO(clGetMemObjectInfo, image, CL_MEM_TYPE, &type));
    if (context != port->native_context)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT,
                      "the cl_mem is of another cl_context than the one in use on opencl:%u",
                      port->device_index);
    if (type != types[info->type].native)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT, "the cl_mem is no %s: its type is 0x%X",
                      types[info->type].name, type);
    TRY(check_format(image, info));
    TRY(check_size(image, info));
    return check_access(image, info);
}

/* ---- Textures ---- */

static mqy_result texture_create(mqy_port *port, const mqy_image_info *info, void *image,
                                 const mqy_sampling *sampling, uint64_t *texture)
{
    (void)info;
    (void)image;
    static const cl_addressing_mode modes[] = {[MQY_ADDRESS_CLAMP_TO_EDGE] = CL_ADDRESS_CLAMP_TO_EDGE,
                                               [MQY_ADDRESS_BORDER] = CL_ADDRESS_CLAMP,
                                               [MQY_ADDRESS_REPEAT] = CL_ADDRESS_REPEAT,
                                               [MQY_ADDRESS_MIRROR] = CL_ADDRESS_MIRRORED_REPEAT};
    cl_bool is_normalized = sampling->flags & MQY_SAMPLING_NORMALIZED ? CL_TRUE : CL_FALSE;
    cl_filter_mode filter = sampling->filter == MQY_FILTER_LINEAR ? CL_FILTER_LINEAR : CL_FILTER_NEAREST;
    cl_int status;
    *texture = (uintptr_t)cl.clCreateSampler(port->native_context, is_normalized, modes[sampling->addressing],
                                             filter, &status);
    return opencl_result("clCreateSampler", status);
}

static mqy_result texture_destroy(mqy_port *port, uint64_t texture)
{
    (void)port;
    return OPENCL(clReleaseSampler, (cl_sampler)(uintptr_t)texture);
}

void opencl_attach_images(mqy_adapter_table *table)
{
    table->image_limits = image_limits;
    table->image_create = image_create;
    table->image_destroy = image_destroy;
    table->image_adopt = image_adopt;
    table->image_copy = opencl_copy_image;
    table->texture_create = texture_create;
    table->texture_destroy = texture_destroy;
}
