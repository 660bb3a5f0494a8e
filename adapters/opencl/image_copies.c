/* Copies with images. An end in memory is packed. */
#include "adapter_support/image_pieces.h"
#include "device.h"

/* OpenCL has a 1D array's layers along y. */
static bool has_layers_along_y(const mqy_image_end *end)
{
    return end->image && end->image->type == MQY_IMAGE_1D_ARRAY;
}

static char *host_address(const mqy_image_end *end)
{
    return (char *)end->at.memory + end->at.offset;
}

/* Pitches of zero mean packed, for every image type. */
static mqy_result enqueue_copy(opencl_stream *stream, const mqy_image_transfer *copy)
{
    const mqy_image_end *to = &copy->to;
    const mqy_image_end *from = &copy->from;
    bool to_turns = has_layers_along_y(to);
    bool from_turns = has_layers_along_y(from);
    bool turns = to_turns || from_turns;
    const size_t region[] = {copy->width, turns ? copy->depth : copy->height, turns ? 1 : copy->depth};
    const size_t to_origin[] = {to->x, to_turns ? to->z : to->y, to_turns ? 0 : to->z};
    const size_t from_origin[] = {from->x, from_turns ? from->z : from->y, from_turns ? 0 : from->z};
    cl_mem written = to->is_host ? NULL : to->at.memory;
    cl_mem read = from->is_host ? NULL : from->at.memory;
    if (to->image && from->image)
        ENQUEUE(clEnqueueCopyImage, stream, written, read, read, written, from_origin, to_origin, region);
    else if (to->image && from->is_host)
        ENQUEUE(clEnqueueWriteImage, stream, written, read, written, CL_FALSE, to_origin, region, 0, 0,
                host_address(from));
    else if (to->image)
        ENQUEUE(clEnqueueCopyBufferToImage, stream, written, read, read, written, from->at.offset, to_origin,
                region);
    else if (to->is_host)
        ENQUEUE(clEnqueueReadImage, stream, written, read, read, CL_FALSE, from_origin, region, 0, 0,
                host_address(to));
    else
        ENQUEUE(clEnqueueCopyImageToBuffer, stream, written, read, read, written, from_origin, region,
                to->at.offset);
    return MQY_OK;
}

/* flat is a 2D image with a row for each layer. The driver copies between the two a layer at a time. */
static mqy_result copy_by_way_of(opencl_stream *stream, const mqy_image_transfer *copy, cl_mem flat)
{
    static const mqy_image_info plain = {.type = MQY_IMAGE_2D};
    bool writes = copy->to.image != NULL;
    mqy_image_end rows = {&plain, .at = {flat, 0}};
    mqy_image_transfer all = {writes ? rows : copy->to, writes ? copy->from : rows, copy->width, copy->depth,
                              .depth = 1};
    mqy_image_end layer = writes ? copy->to : copy->from;
    if (writes)
        TRY(enqueue_copy(stream, &all));
    for (; rows.y < copy->depth; rows.y++, layer.z++)
        TRY(enqueue_copy(stream, &(mqy_image_transfer){writes ? layer : rows, writes ? rows : layer,
                                                       copy->width, 1, .depth = 1}));
    return writes ? MQY_OK : enqueue_copy(stream, &all);
}

static mqy_result copy_through_2d_image(opencl_stream *stream, const mqy_image_transfer *copy)
{
    cl_mem array = (copy->to.image ? copy->to : copy->from).at.memory;
    cl_image_format format;
    cl_context context;
    TRY(OPENCL_INFO(clGetImageInfo, array, CL_IMAGE_FORMAT, &format));
    TRY(OPENCL_INFO(clGetMemObjectInfo, array, CL_MEM_CONTEXT, &context));
    cl_image_desc desc = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = copy->width, .image_height = copy->depth};
    cl_int status;
    cl_mem flat = cl.clCreateImage(context, CL_MEM_READ_ONLY, &format, &desc, NULL, &status);
    TRY(opencl_result("clCreateImage", status));
    mqy_result result = copy_by_way_of(stream, copy, flat);
    cl.clReleaseMemObject(flat); /* the driver keeps it for its commands */
    return result;
}

/* Trying the plain copy first would not do: behind a user event, the refusal comes only when the copy runs.
 */
static mqy_result copy_by_driver(const mqy_port *port, opencl_stream *stream, const mqy_image_transfer *copy)
{
    const opencl_device *device = port->state;
    const mqy_image_end *image = copy->to.image ? &copy->to : &copy->from;
    const mqy_image_end *other = copy->to.image ? &copy->from : &copy->to;
    bool has_detour = has_layers_along_y(image) && !other->image && !other->is_host;
    return device->refuses_1d_arrays && has_detour ? copy_through_2d_image(stream, copy)
                                                   : enqueue_copy(stream, copy);
}

static mqy_result fill_scratch(opencl_stream *stream, const mqy_image_end *from, uint64_t size)
{
    if (from->is_host)
        ENQUEUE(clEnqueueWriteBuffer, stream, stream->scratch, NULL, stream->scratch, CL_FALSE, 0, size,
                host_address(from));
    else
        ENQUEUE(clEnqueueCopyBuffer, stream, stream->scratch, from->at.memory, from->at.memory,
                stream->scratch, from->at.offset, 0, size);
    return MQY_OK;
}

static mqy_result drain_scratch(opencl_stream *stream, const mqy_image_end *to, uint64_t size)
{
    if (to->is_host)
        ENQUEUE(clEnqueueReadBuffer, stream, NULL, stream->scratch, stream->scratch, CL_FALSE, 0, size,
                host_address(to));
    else
        ENQUEUE(clEnqueueCopyBuffer, stream, to->at.memory, stream->scratch, stream->scratch, to->at.memory,
                0, to->at.offset, size);
    return MQY_OK;
}

static mqy_result copy_piece_through_scratch(const mqy_port *port, opencl_stream *stream,
                                             const mqy_image_transfer *piece, uint64_t size)
{
    bool writes = piece->to.image != NULL;
    mqy_image_transfer aligned = *piece;
    *(writes ? &aligned.from : &aligned.to) = (mqy_image_end){.at = {stream->scratch, 0}};
    if (writes)
        TRY(fill_scratch(stream, &piece->from, size));
    TRY(copy_by_driver(port, stream, &aligned));
    return writes ? MQY_OK : drain_scratch(stream, &piece->to, size);
}

static mqy_result copy_through_scratch(const mqy_port *port, opencl_stream *stream,
                                       const mqy_image_transfer *copy)
{
    TRY(opencl_find_scratch(port, stream));
    for (image_cursor at = {0}; image_next_piece(copy, port->slot_size, &at);)
        TRY(copy_piece_through_scratch(port, stream, &at.piece, at.size));
    return MQY_OK;
}

/* OpenCL demands that image data be aligned to a pixel. Plain copies have no such rule. */
mqy_result opencl_copy_image(mqy_port *port, void *stream, const mqy_image_transfer *copy)
{
    if (copy->to.image && copy->from.image)
        return copy_by_driver(port, stream, copy);
    const mqy_image_end *memory = copy->to.image ? &copy->from : &copy->to;
    uint64_t pixel_size = (copy->to.image ? copy->to.image : copy->from.image)->pixel_size;
    uint64_t start = memory->is_host ? (uintptr_t)host_address(memory) : memory->at.offset;
    return start % pixel_size == 0 ? copy_by_driver(port, stream, copy)
                                   : copy_through_scratch(port, stream, copy);
}
