/* Copies with images. An end in memory is packed. */
#include "adapter_support/image_pieces.h"
#include "reach.h"
#include "streams.h"

enum {
    WIDEST_PIXEL = 16
};

static char *address_of(const mqy_image_end *end)
{
    return (char *)end->at.memory + end->at.offset;
}

/* Level Zero has the layers of a 1D array along y. */
static ze_image_region_t region_of(const mqy_image_transfer *copy, const mqy_image_end *end)
{
    bool turns = end->image->type == MQY_IMAGE_1D_ARRAY;
    return (ze_image_region_t){.originX = (uint32_t)end->x,
                               .originY = (uint32_t)(turns ? end->z : end->y),
                               .originZ = turns ? 0 : (uint32_t)end->z,
                               .width = (uint32_t)copy->width,
                               .height = (uint32_t)(turns ? copy->depth : copy->height),
                               .depth = turns ? 1 : (uint32_t)copy->depth};
}

static mqy_result append_copy(append_point *point, const void *work)
{
    const mqy_image_transfer *copy = work;
    ze_image_region_t region = region_of(copy, copy->to.image ? &copy->to : &copy->from);
    if (!copy->to.image)
        return APPEND(zeCommandListAppendImageCopyToMemory, point, address_of(&copy->to),
                      copy->from.at.memory, &region);
    if (!copy->from.image)
        return APPEND(zeCommandListAppendImageCopyFromMemory, point, copy->to.at.memory,
                      address_of(&copy->from), &region);
    ze_image_region_t from_region = region_of(copy, &copy->from);
    return APPEND(zeCommandListAppendImageCopyRegion, point, copy->to.at.memory, copy->from.at.memory,
                  &region, &from_region);
}

/* The driver checks none of this. Some copy engines cannot take the tiling of 3D images, a 1D array's layers
 * may be moved to z at both ends, and only the driver's kernels provide for unaligned pixels. An image of the
 * caller's may have 0 in a dimension that its type lacks, on which a blit aborts. */
static bool suits_copy_engine(const level_zero_device *device, const mqy_image_end *end,
                              const mqy_image_end *other)
{
    if (!end->image)
        return (uintptr_t)address_of(end) % other->image->pixel_size == 0;
    if (!holdings_have(device->holdings, end->at.memory))
        return false;
    if (end->image->type == MQY_IMAGE_1D_ARRAY)
        return !other->image || other->image->type == MQY_IMAGE_1D_ARRAY;
    return end->image->type != MQY_IMAGE_3D;
}

static mqy_engine engine_for(const level_zero_device *device, const mqy_image_transfer *copy)
{
    bool is_able = copy->engine.kind == MQY_ENGINE_COMPUTE ||
                   (!device->faults.misblits_images && suits_copy_engine(device, &copy->to, &copy->from) &&
                    suits_copy_engine(device, &copy->from, &copy->to));
    return is_able ? copy->engine : FIRST_COMPUTE_ENGINE;
}

/* The driver's kernel for the widest pixels aborts on a pointer that does not start its allocation. */
static bool suits_driver_kernel(mqy_port *port, const mqy_image_transfer *copy)
{
    if (copy->to.image && copy->from.image)
        return true;
    uint64_t pixel_size = (copy->to.image ? copy->to.image : copy->from.image)->pixel_size;
    char *memory = address_of(copy->to.image ? &copy->from : &copy->to);
    return pixel_size < WIDEST_PIXEL && driver_kernels_reach(port, memory) &&
           offsets_reach(port, memory, copy->width * copy->height * copy->depth * pixel_size);
}

static mqy_result copy_plainly(mqy_port *port, void *stream, mqy_engine engine, const mqy_image_end *to,
                               const mqy_image_end *from, uint64_t size)
{
    if (from->is_host)
        return port->table->write(port, stream, &(mqy_host_segment){to->at, address_of(from), size, engine},
                                  1);
    if (to->is_host)
        return port->table->read(port, stream, &(mqy_host_segment){from->at, address_of(to), size, engine},
                                 1);
    return port->table->copy(port, stream, &(mqy_copy_segment){to->at, from->at, size, engine}, 1);
}

static mqy_result copy_piece(mqy_port *port, void *stream, const mqy_image_transfer *piece, uint64_t size,
                             void *scratch)
{
    bool writes = piece->to.image != NULL;
    mqy_image_end stop = {.at = {scratch, 0}};
    mqy_image_transfer hop = *piece;
    *(writes ? &hop.from : &hop.to) = stop;
    if (writes)
        TRY(copy_plainly(port, stream, piece->engine, &stop, &piece->from, size));
    TRY(stream_put(port, stream, piece->engine, append_copy, &hop));
    return writes ? MQY_OK : copy_plainly(port, stream, piece->engine, &piece->to, &stop, size);
}

static mqy_result copy_through_scratch(mqy_port *port, void *stream, const mqy_image_transfer *copy)
{
    void *scratch;
    TRY(stream_find_scratch(port, stream, &scratch));
    for (image_cursor at = {0}; image_next_piece(copy, SCRATCH_SIZE, &at);)
        TRY(copy_piece(port, stream, &at.piece, at.size, scratch));
    return MQY_OK;
}

mqy_result level_zero_copy_image(mqy_port *port, void *stream, const mqy_image_transfer *given)
{
    mqy_image_transfer copy = *given;
    copy.engine = engine_for(port->state, given);
    if (copy.engine.kind == MQY_ENGINE_COPY || suits_driver_kernel(port, &copy))
        return stream_put(port, stream, copy.engine, append_copy, &copy);
    return copy_through_scratch(port, stream, &copy);
}
