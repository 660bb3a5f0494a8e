/* Images: pixels in a device's native image, which kernels can sample.
 *
 * An image is tracked, ordered and moved as a buffer of its packed pixels would be, and pixels never
 * written read as zero bytes. It becomes a native image on a device at its first use there. A command on
 * a device that cannot hold it is refused, as mqy_image_create would be; see buffer.h for other refusals.
 *
 * An array's layers always lie along z, so a 1D array has the height 1. Pitches are in bytes, of any
 * alignment. Row pitch 0 means the region's width; slice pitch 0 means its height times the row pitch. */
#ifndef MEMQUAY_IMAGE_H
#define MEMQUAY_IMAGE_H

#include <memquay/access.h>
#include <memquay/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum mqy_image_type {
    MQY_IMAGE_1D = 1,
    MQY_IMAGE_2D,
    MQY_IMAGE_3D,
    MQY_IMAGE_1D_ARRAY,
    MQY_IMAGE_2D_ARRAY
} mqy_image_type;

typedef enum mqy_channel_type {
    MQY_CHANNEL_UINT8 = 1,
    MQY_CHANNEL_UINT16,
    MQY_CHANNEL_UINT32,
    MQY_CHANNEL_SINT8,
    MQY_CHANNEL_SINT16,
    MQY_CHANNEL_SINT32,
    MQY_CHANNEL_UNORM8, /* sampled as 0 to 1 */
    MQY_CHANNEL_UNORM16,
    MQY_CHANNEL_SNORM8, /* sampled as -1 to 1 */
    MQY_CHANNEL_SNORM16,
    MQY_CHANNEL_HALF,
    MQY_CHANNEL_FLOAT
} mqy_channel_type;

/* This struct never grows. */
typedef struct mqy_image_format {
    mqy_channel_type type;
    uint32_t channels; /* 1, 2 or 4: R, RG or RGBA */
} mqy_image_format;

/* What kernels may do with an image: one or both. Commands and mappings may always read and write it. */
typedef uint32_t mqy_image_usage;
#define MQY_IMAGE_SAMPLED 1u /* read it through a texture */
#define MQY_IMAGE_STORAGE 2u /* read and write it through a surface */

/* ---- What a device can hold ---- */

/* Lists the formats of such images. *count is how many there are, which may exceed capacity. It is zero on
 * a device without MQY_DEVICE_IMAGES. */
MQY_API mqy_result mqy_image_formats(mqy_context *context, mqy_device *device, mqy_image_type type,
                                     mqy_image_usage usage, mqy_image_format *formats, size_t capacity,
                                     size_t *count);

typedef struct mqy_image_info {
    size_t struct_size;
    mqy_image_type type;
    mqy_image_usage usage;
    mqy_image_format format;
    uint64_t width, height, depth; /* in pixels, and at least 1 */
    uint64_t pixel_size;           /* in bytes */
} mqy_image_info;

/* Given the type, usage and format in info, fills in the rest with the device's limit for each dimension.
 * MQY_ERROR_UNSUPPORTED if it has no such images. */
MQY_API mqy_result mqy_image_limits(mqy_context *context, mqy_device *device, mqy_image_info *info);

/* ---- Making images ---- */

typedef struct mqy_image_desc {
    size_t struct_size;
    mqy_image_type type;
    mqy_image_usage usage;
    mqy_image_format format;
    uint64_t width, height, depth;   /* in pixels; 0 or 1 for a dimension that the type lacks */
    const void *initial_data;        /* copied before the call returns; NULL: reads as zeros */
    uint64_t row_pitch, slice_pitch; /* of the initial data */
    const char *name;                /* optional; copied. See catalog.h */
    mqy_policy policy;
    uint32_t flags;           /* MQY_BUFFER_SKIP_SYSTEM_MEMORY, or zero */
    const mqy_source *source; /* optional, in place of initial data; it has packed pixels */
} mqy_image_desc;

/* Makes an image, which the caller releases. Some device of the context must be able to hold it: else
 * MQY_ERROR_UNSUPPORTED for its kind, or MQY_ERROR_OUT_OF_RANGE for its size. It takes no device memory
 * yet. */
MQY_API mqy_result mqy_image_create(mqy_context *context, const mqy_image_desc *desc, mqy_image **image);
/* Fills in info, whose struct_size the caller has set. */
MQY_API mqy_result mqy_image_describe(const mqy_image *image, mqy_image_info *info);
/* As mqy_buffer_set_policy. */
MQY_API mqy_result mqy_image_set_policy(mqy_image *image, mqy_policy policy);

/* Adds a reference. */
MQY_API void mqy_image_retain(mqy_image *image);
/* As mqy_buffer_release. Its textures and surfaces go after the work that uses it, as at an eviction. */
MQY_API void mqy_image_release(mqy_image *image);

/* ---- Commands ----
 * A NULL region is the whole image. Its origin applies to the image alone: the other side starts at the
 * given address or offset. */

/* In pixels. A size of zero is invalid. This struct never grows. */
typedef struct mqy_image_region {
    uint64_t x, y, z;
    uint64_t width, height, depth;
} mqy_image_region;

/* Copies pixels from a plain pointer of any kind. Host memory is used as by mqy_buffer_write. */
MQY_API mqy_result mqy_image_write(mqy_queue *queue, mqy_image *to, const mqy_image_region *region,
                                   const void *from, uint64_t row_pitch, uint64_t slice_pitch);
/* Copies pixels to a plain pointer of any kind, which holds them once the command has completed without
 * failure. */
MQY_API mqy_result mqy_image_read(mqy_queue *queue, mqy_image *from, const mqy_image_region *region, void *to,
                                  uint64_t row_pitch, uint64_t slice_pitch);

/* Copies between images of one format and any types, or within one. The regions have one size, and share no
 * pixel. */
MQY_API mqy_result mqy_image_copy(mqy_queue *queue, mqy_image *to, const mqy_image_region *to_region,
                                  mqy_image *from, const mqy_image_region *from_region);
/* Copies pixels of the image's format, which lie in the buffer from offset on, with those pitches. */
MQY_API mqy_result mqy_image_copy_from_buffer(mqy_queue *queue, mqy_image *to, const mqy_image_region *region,
                                              mqy_buffer *from, uint64_t offset, uint64_t row_pitch,
                                              uint64_t slice_pitch);
/* The reverse; here the source comes first. The buffer's bytes between the rows stay. */
MQY_API mqy_result mqy_image_copy_to_buffer(mqy_queue *queue, mqy_image *from, const mqy_image_region *region,
                                            mqy_buffer *to, uint64_t offset, uint64_t row_pitch,
                                            uint64_t slice_pitch);

/* Reads raw pixels of the image's format, which lie in the file from offset on, with those pitches. If the
 * file ends early, the command fails with MQY_ERROR_END_OF_FILE. */
MQY_API mqy_result mqy_image_load(mqy_queue *queue, mqy_image *to, const mqy_image_region *region,
                                  mqy_file *from, uint64_t offset, uint64_t row_pitch, uint64_t slice_pitch);

/* R, G, B and A: u for UINT channels, i for SINT, and f for the rest. */
typedef union mqy_color {
    float f[4];
    int32_t i[4];
    uint32_t u[4];
} mqy_color;

/* Sets each pixel to the colour, which is copied at the call. It is rounded to nearest even, to the same bits
 * on every device. Integer and normalised channels saturate, and take a NaN as zero. */
MQY_API mqy_result mqy_image_fill(mqy_queue *queue, mqy_image *to, const mqy_image_region *region,
                                  const mqy_color *color);

/* As mqy_buffer_prefetch, for all of it. */
MQY_API mqy_result mqy_image_prefetch(mqy_queue *queue, mqy_image *image);

/* As mqy_buffer_map. The address is that of the region's first pixel, and the pitches are the mapping's. A
 * mapping uses exactly its pixels, however many rows it has. */
MQY_API mqy_result mqy_image_map(mqy_queue *queue, mqy_image *image, const mqy_image_region *region,
                                 mqy_access access, void **address, uint64_t *row_pitch,
                                 uint64_t *slice_pitch);
/* As mqy_buffer_unmap. On a device that cannot hold the image it is refused, and leaves the mapping open. */
MQY_API mqy_result mqy_image_unmap(mqy_queue *queue, mqy_image *image, void *address);

/* ---- For kernels ---- */

/* As mqy_buffer_acquire, for all of it; without MQY_IMAGE_STORAGE, writing is MQY_ERROR_READ_ONLY.
 * mqy_view_native gives the native image, and the view has no address. An mqy_view_desc takes an image
 * too. */
MQY_API mqy_result mqy_image_acquire(mqy_queue *queue, mqy_image *image, mqy_access access, mqy_view **view);

typedef enum mqy_addressing {
    MQY_ADDRESS_CLAMP_TO_EDGE = 0,
    MQY_ADDRESS_BORDER, /* the channels that it has are zero outside */
    MQY_ADDRESS_REPEAT, /* this and the next need normalised coordinates */
    MQY_ADDRESS_MIRROR
} mqy_addressing;

typedef enum mqy_filter {
    MQY_FILTER_NEAREST = 0,
    MQY_FILTER_LINEAR /* not for UINT and SINT channels */
} mqy_filter;

#define MQY_SAMPLING_NORMALIZED 1u /* coordinates run from 0 to 1 */

typedef struct mqy_sampling {
    size_t struct_size;
    mqy_addressing addressing;
    mqy_filter filter;
    uint64_t flags; /* MQY_SAMPLING_* */
} mqy_sampling;

/* Textures and surfaces are Memquay's: there is one for each native image and description, made when it is
 * first asked for. Use one only in work under a view, and ask again for each view: the native image may be
 * another by then.
 *
 *             CUDA           Level Zero            OpenCL
 *   texture   CUtexObject    ze_sampler_handle_t   cl_sampler
 *   surface   CUsurfObject   the image             the image
 *
 * On a host device a texture is the address of its mqy_sampling, and a surface is the image. */

/* The texture of a view's image, which needs MQY_IMAGE_SAMPLED. A NULL sampling is all zeros. */
MQY_API mqy_result mqy_view_texture(const mqy_view *view, const mqy_sampling *sampling, uint64_t *texture);
/* The surface of a view's image, which needs MQY_IMAGE_STORAGE. */
MQY_API mqy_result mqy_view_surface(const mqy_view *view, uint64_t *surface);

#ifdef __cplusplus
}
#endif

#endif
