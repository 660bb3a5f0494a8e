/* Copies. The copy engine is the driver's own copy, and the compute engine is our kernels. */
#include "adapter_support/general_copy_slots.h"
#include "device.h"
#include "kernels.h"

#define DRIVER_LIMITS ((box_limits){.span = INT32_MAX})

enum {
    MOST_TILED_UNITS = 128 /* in a row on the device; wider ones go faster a warp to a row */
};

static mqy_result copy_row_by_driver(const mqy_port *port, CUstream stream, const general_copy *row)
{
    CUdeviceptr to = cuda_pointer(row->to.at);
    CUdeviceptr from = cuda_pointer(row->from.at);
    uint64_t size = row->extent.width;
    if (row->from.is_host)
        return CUDA(cuMemcpyHtoDAsync, to, copy_end_address(&row->from), size, stream);
    if (row->to.is_host)
        return CUDA(cuMemcpyDtoHAsync, copy_end_address(&row->to), from, size, stream);
    if (row->peer)
        return CUDA(cuMemcpyPeerAsync, to, port->native_context, from, row->peer->native_context, size,
                    stream);
    return CUDA(cuMemcpyDtoDAsync, to, from, size, stream);
}

/* Moves one side of a box to one of its rows. The driver reads only the address that suits the side's type.
 */
#define GO_TO_ROW(row, side, y, z)                                            \
    do {                                                                      \
        size_t offset = ((z) * (row).side##Height + (y)) * (row).side##Pitch; \
        bool is_array = (row).side##MemoryType == CU_MEMORYTYPE_ARRAY;        \
        (row).side##Y += is_array ? (y) : 0;                                  \
        (row).side##Z += is_array ? (z) : 0;                                  \
        (row).side##Device += offset;                                         \
        (row).side##Host = (void *)((uintptr_t)(row).side##Host + offset);    \
    } while (0)

/* Pages between a box's rows need not be mapped, and nothing promises that the driver takes such a box. */
mqy_result cuda_copy_box(const CUDA_MEMCPY3D *box, CUstream stream)
{
    CUresult result = cuda.cuMemcpy3DAsync(box, stream);
    if (result != CUDA_ERROR_INVALID_VALUE)
        return cuda_result("cuMemcpy3DAsync", result);
    for (size_t i = 0; i < box->Height * box->Depth; i++) {
        CUDA_MEMCPY3D row = *box;
        GO_TO_ROW(row, dst, i % box->Height, i / box->Height);
        GO_TO_ROW(row, src, i % box->Height, i / box->Height);
        row.Height = 1;
        row.Depth = 1;
        TRY(CUDA(cuMemcpy3DAsync, &row, stream));
    }
    return MQY_OK;
}

static mqy_result copy_box_by_driver(CUstream stream, const general_copy *box)
{
    CUDA_MEMCPY3D call = {
        .dstMemoryType = box->to.is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .dstHost = copy_end_address(&box->to),
        .dstDevice = cuda_pointer(box->to.at),
        .dstPitch = box->to.pitches.row,
        .dstHeight = box->to.pitches.slice / box->to.pitches.row,
        .srcMemoryType = box->from.is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = copy_end_address(&box->from),
        .srcDevice = cuda_pointer(box->from.at),
        .srcPitch = box->from.pitches.row,
        .srcHeight = box->from.pitches.slice / box->from.pitches.row,
        .WidthInBytes = box->extent.width,
        .Height = box->extent.height,
        .Depth = box->extent.depth,
    };
    return cuda_copy_box(&call, stream);
}

static mqy_result copy_by_driver(const mqy_port *port, CUstream stream, const general_copy *copy)
{
    if (copy_is_linear(copy))
        return copy_row_by_driver(port, stream, copy);
    for (box_cursor at = {0}; copy_next_box(copy, DRIVER_LIMITS, &at);)
        TRY(copy_is_linear(&at.box) ? copy_row_by_driver(port, stream, &at.box)
                                    : copy_box_by_driver(stream, &at.box));
    return MQY_OK;
}

/* Host memory is in reach if it is pinned, which a staging slot may have failed to be. */
static bool find_side(const copy_end *end, rect_side *side)
{
    CUdeviceptr start = cuda_pointer(end->at);
    if (end->is_host && cuda.cuMemHostGetDevicePointer(&start, copy_end_address(end), 0) != CUDA_SUCCESS)
        return false;
    *side = (rect_side){start, end->pitches.row, end->pitches.slice};
    return true;
}

static mqy_result copy_by_kernel(const mqy_port *port, CUstream stream, const general_copy *copy,
                                 rect_side to, rect_side from)
{
    mqy_extent extent = copy->extent;
    uint64_t rows = extent.height * extent.depth;
    uint32_t unit = copy_unit(copy, to.start, from.start, VECTOR_SIZE);
    bool is_on_link = copy->to.is_host || copy->from.is_host;
    if (rows > 1 && extent.width <= WIDEST_TILED_ROW &&
        (is_on_link || extent.width / unit <= MOST_TILED_UNITS)) {
        rect_job job = {to, from, extent.width * rows, extent.height, (uint32_t)extent.width, unit};
        return cuda_launch(port, KERNEL_RECT, divide_up(job.size, RECT_TILE_SIZE), stream, (void *[]){&job});
    }
    uint64_t slack = unit == VECTOR_SIZE ? 0 : VECTOR_SIZE - 1;
    rows_job job = {
        to, from, extent.width, extent.height, rows, divide_up(extent.width + slack, ROW_PIECE_SIZE)};
    return cuda_launch(port, KERNEL_ROWS, divide_up(rows * job.pieces_per_row, BLOCK_WARPS), stream,
                       (void *[]){&job});
}

static mqy_result put_in_context(const mqy_port *port, CUstream stream, const general_copy *copy)
{
    rect_side to;
    rect_side from;
    if (copy->engine.kind == MQY_ENGINE_COMPUTE && cuda_has_kernels(port) && find_side(&copy->to, &to) &&
        find_side(&copy->from, &from))
        return copy_by_kernel(port, stream, copy, to, from);
    return copy_by_driver(port, stream, copy);
}

static mqy_result put_copy(mqy_port *port, void *stream, const general_copy *copy)
{
    if (copy->peer && !cuda_is_alive(copy->peer))
        return MQY_ERROR_DEVICE_LOST;
    if (copy->from.is_host && copy_is_linear(copy) && copy->extent.width <= MQY_SMALL_TRANSFER &&
        copy->engine.kind == MQY_ENGINE_COPY)
        return ENQUEUE_IN_CONTEXT(port, copy_row_by_driver(port, stream, copy));
    return IN_CONTEXT(port, put_in_context(port, stream, copy));
}

void cuda_attach_copies(mqy_adapter_table *table)
{
    attach_copy_slots(table);
}
