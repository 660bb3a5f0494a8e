/* The commands on images. Each turns its region into a rect of the packed pixels. */
#include "kernels/general_copy.h"
#include "objects/access/mapping.h"
#include "objects/commands/copy_command.h"
#include "objects/formats/pixel.h"
#include "objects/images/image.h"
#include "planner/open_range.h"
#include "planner/prefetch.h"
#include "transfer/files/file.h"

/* A region, in bytes. */
typedef struct image_box {
    mqy_buffer *buffer;
    mqy_extent extent;
    mqy_rect_layout layout;
} image_box;

static bool fits(uint64_t origin, uint64_t size, uint64_t limit)
{
    return origin <= limit && size <= limit - origin;
}

static mqy_result find_box(const char *what, const mqy_queue *queue, const mqy_image *image,
                           const mqy_image_region *region, image_box *box)
{
    if (!image)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the image is NULL", what);
    mqy_buffer *buffer = image_buffer(image);
    TRY(buffer_check_range(what, queue, buffer, 0, 0));
    const mqy_image_info *info = buffer->root->image;
    mqy_image_region part =
        region ? *region : (mqy_image_region){0, 0, 0, info->width, info->height, info->depth};
    if (part.width == 0 || part.height == 0 || part.depth == 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the region's size (" TRIPLE ") has a zero; 2D has depth 1", what, part.width,
                    part.height, part.depth);
    if (!fits(part.x, part.width, info->width) || !fits(part.y, part.height, info->height) ||
        !fits(part.z, part.depth, info->depth))
        return FAIL(MQY_ERROR_OUT_OF_RANGE,
                    "%s: (" TRIPLE ") pixels at (" TRIPLE ") do not fit in %s, of (" TRIPLE ")", what,
                    part.width, part.height, part.depth, part.x, part.y, part.z, buffer->root->label,
                    info->width, info->height, info->depth);
    mqy_pitches pitches = packed_pitches(image_extent(info));
    *box = (image_box){buffer,
                       {part.width * info->pixel_size, part.height, part.depth},
                       {part.x * info->pixel_size, part.y, part.z, pitches.row, pitches.slice}};
    return MQY_OK;
}

static mqy_result describe_copy(const char *what, mqy_extent extent, mqy_rect_layout to, mqy_rect_layout from,
                                checked_rect *rect)
{
    return rect_describe(what, &(mqy_rect){0, extent.width, extent.height, extent.depth, to, from}, rect);
}

/* The end of a copy that is no image. */
typedef struct other_end {
    copy_side side;
    uint64_t offset, row_pitch, slice_pitch;
    bool is_destination;
} other_end;

static mqy_result copy_region(const char *what, mqy_queue *queue, const mqy_image *image,
                              const mqy_image_region *region, other_end other)
{
    image_box box;
    checked_rect rect;
    TRY(find_box(what, queue, image, region, &box));
    mqy_rect_layout layout = {other.offset, 0, 0, other.row_pitch, other.slice_pitch};
    bool reads = other.is_destination;
    TRY(describe_copy(what, box.extent, reads ? layout : box.layout, reads ? box.layout : layout, &rect));
    if (other.side.buffer)
        TRY(copy_check_span(what, queue, other.side.buffer, reads ? &rect.to : &rect.from));
    copy_side pixels = {.buffer = box.buffer};
    return copy_submit(what, queue, reads ? other.side : pixels, reads ? pixels : other.side, &rect);
}

mqy_result mqy_image_write(mqy_queue *queue, mqy_image *to, const mqy_image_region *region, const void *from,
                           uint64_t row_pitch, uint64_t slice_pitch)
{
    REQUIRE_QUEUE(queue);
    return copy_region(__func__, queue, to, region,
                       (other_end){{.host = from}, 0, row_pitch, slice_pitch, false});
}

mqy_result mqy_image_read(mqy_queue *queue, mqy_image *from, const mqy_image_region *region, void *to,
                          uint64_t row_pitch, uint64_t slice_pitch)
{
    REQUIRE_QUEUE(queue);
    return copy_region(__func__, queue, from, region,
                       (other_end){{.host = to}, 0, row_pitch, slice_pitch, true});
}

mqy_result mqy_image_copy_from_buffer(mqy_queue *queue, mqy_image *to, const mqy_image_region *region,
                                      mqy_buffer *from, uint64_t offset, uint64_t row_pitch,
                                      uint64_t slice_pitch)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(from);
    return copy_region(__func__, queue, to, region,
                       (other_end){{.buffer = from}, offset, row_pitch, slice_pitch, false});
}

mqy_result mqy_image_copy_to_buffer(mqy_queue *queue, mqy_image *from, const mqy_image_region *region,
                                    mqy_buffer *to, uint64_t offset, uint64_t row_pitch, uint64_t slice_pitch)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(to);
    return copy_region(__func__, queue, from, region,
                       (other_end){{.buffer = to}, offset, row_pitch, slice_pitch, true});
}

mqy_result mqy_image_load(mqy_queue *queue, mqy_image *to, const mqy_image_region *region, mqy_file *from,
                          uint64_t offset, uint64_t row_pitch, uint64_t slice_pitch)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(from);
    TRY(file_check_use(from, queue->owner, MQY_FILE_READ));
    return copy_region(__func__, queue, to, region,
                       (other_end){{.file = from}, offset, row_pitch, slice_pitch, false});
}

static mqy_result check_boxes_match(const image_box *to, const image_box *from)
{
    const mqy_image_info *info = to->buffer->root->image;
    mqy_image_format other = from->buffer->root->image->format;
    if (info->format.type != other.type || info->format.channels != other.channels)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_image_copy: the destination has %u %s channel(s), but the source %u %s; copy "
                    "through a buffer "
                    "to keep the bits",
                    info->format.channels, pixel_channel_name(info->format), other.channels,
                    pixel_channel_name(other));
    if (memcmp(&to->extent, &from->extent, sizeof to->extent) != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_image_copy: the destination is (" TRIPLE ") pixels, but the source (" TRIPLE ")",
                    to->extent.width / info->pixel_size, to->extent.height, to->extent.depth,
                    from->extent.width / info->pixel_size, from->extent.height, from->extent.depth);
    return MQY_OK;
}

mqy_result mqy_image_copy(mqy_queue *queue, mqy_image *to, const mqy_image_region *to_region, mqy_image *from,
                          const mqy_image_region *from_region)
{
    REQUIRE_QUEUE(queue);
    image_box to_box;
    image_box from_box;
    checked_rect rect;
    TRY(find_box("mqy_image_copy's destination", queue, to, to_region, &to_box));
    TRY(find_box("mqy_image_copy's source", queue, from, from_region, &from_box));
    TRY(check_boxes_match(&to_box, &from_box));
    TRY(describe_copy(__func__, to_box.extent, to_box.layout, from_box.layout, &rect));
    return copy_submit(__func__, queue, (copy_side){.buffer = to_box.buffer},
                       (copy_side){.buffer = from_box.buffer}, &rect);
}

mqy_result mqy_image_fill(mqy_queue *queue, mqy_image *to, const mqy_image_region *region,
                          const mqy_color *color)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(color);
    image_box box;
    checked_rect rect;
    TRY(find_box(__func__, queue, to, region, &box));
    TRY(describe_copy(__func__, box.extent, box.layout, (mqy_rect_layout){0}, &rect));
    const mqy_image_info *info = box.buffer->root->image;
    unsigned char pixel[LARGEST_PIXEL];
    pixel_from_color(info->format, color, pixel);
    rect.shape.pattern = pixel;
    rect.shape.pattern_size = info->pixel_size;
    return copy_fill(__func__, queue, box.buffer, &rect);
}

mqy_result mqy_image_prefetch(mqy_queue *queue, mqy_image *image)
{
    REQUIRE_QUEUE(queue);
    image_box box;
    TRY(find_box(__func__, queue, image, NULL, &box));
    return prefetch_submit(__func__, queue, use_of(queue, box.buffer, 0, box.buffer->size));
}

mqy_result mqy_image_map(mqy_queue *queue, mqy_image *image, const mqy_image_region *region,
                         mqy_access access, void **address, uint64_t *row_pitch, uint64_t *slice_pitch)
{
    REQUIRE(address);
    *address = NULL;
    REQUIRE_QUEUE(queue);
    REQUIRE(row_pitch);
    REQUIRE(slice_pitch);
    image_box box;
    checked_rect rect;
    buffer_use use;
    bool is_in_place;
    TRY(find_box(__func__, queue, image, region, &box));
    TRY(describe_copy(__func__, box.extent, (mqy_rect_layout){0}, box.layout, &rect));
    TRY(buffer_check_access(__func__, queue, &(mqy_view_desc){.access = access, .image = image}, &use));
    use.bytes = rect.from;
    TRY(mapping_open(__func__, queue, box.buffer, &use, box.extent, address, &is_in_place));
    mqy_pitches pitches = is_in_place ? rect.shape.from.pitches : rect.shape.to.pitches;
    *row_pitch = pitches.row;
    *slice_pitch = pitches.slice;
    return MQY_OK;
}

mqy_result mqy_image_unmap(mqy_queue *queue, mqy_image *image, void *address)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(image);
    return mapping_close(__func__, queue, image_buffer(image), address);
}
