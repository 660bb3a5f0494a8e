/* Rect copies. The copy engine takes a fixed time for each row, so narrow rows go to our kernel. */
#include "device.h"
#include "kernels.h"

#define LARGEST_PITCH INT32_MAX

/* Up to these widths the kernel is faster. The engine is also slow on rows that are not aligned. */
enum {
    MOST_KERNEL_UNITS = 128,
    WIDEST_KERNEL_ROW = 512,
    WIDEST_ALIGNED_KERNEL_ROW_ON_LINK = 255
};

typedef struct rect_end {
    rect_side side; /* start is 0 for host memory that kernels are not known to reach */
    char *host;     /* NULL for device memory */
} rect_end;

typedef struct rect_copy {
    rect_end to, from;
    mqy_extent extent;
} rect_copy;

static rect_end device_end(mqy_location location, mqy_pitches pitches)
{
    return (rect_end){{cuda_pointer(location), pitches.row, pitches.slice}, NULL};
}

static rect_end host_end(const mqy_host_rect *rect)
{
    rect_end end = device_end(rect->pinned, rect->host_pitches);
    end.host = rect->host;
    return end;
}

static uint32_t unit_of(const rect_copy *copy)
{
    const rect_side *to = &copy->to.side;
    const rect_side *from = &copy->from.side;
    uint64_t bits = VECTOR_SIZE | copy->extent.width | to->start | to->row_pitch | to->slice_pitch |
                    from->start | from->row_pitch | from->slice_pitch;
    return UINT32_C(1) << __builtin_ctzll(bits);
}

static bool driver_takes_slices(const rect_side *side)
{
    return side->slice_pitch % side->row_pitch == 0 && side->slice_pitch / side->row_pitch <= LARGEST_PITCH;
}

static bool driver_takes_rows(const rect_copy *copy)
{
    return copy->to.side.row_pitch <= LARGEST_PITCH && copy->from.side.row_pitch <= LARGEST_PITCH &&
           copy->extent.height <= LARGEST_PITCH;
}

static bool driver_takes_whole(const rect_copy *copy)
{
    return driver_takes_rows(copy) && driver_takes_slices(&copy->to.side) &&
           driver_takes_slices(&copy->from.side);
}

static bool suits_kernel(const cuda_device *device, const rect_copy *copy)
{
    uint64_t width = copy->extent.width;
    if (device->module_result != CUDA_SUCCESS || width > INT32_MAX)
        return false;
    if (copy->extent.depth > 1 && !driver_takes_whole(copy))
        return true;
    if (!copy->to.host && !copy->from.host)
        return width <= WIDEST_KERNEL_ROW && width / unit_of(copy) <= MOST_KERNEL_UNITS;
    return width <= (unit_of(copy) == VECTOR_SIZE ? WIDEST_ALIGNED_KERNEL_ROW_ON_LINK : WIDEST_KERNEL_ROW);
}

/* Host memory that the caller has pinned is in reach too. */
static bool kernel_can_reach(rect_end *end, mqy_extent extent)
{
    if (end->side.start)
        return true;
    mqy_pointer_traits traits = {0};
    uint64_t span =
        (extent.depth - 1) * end->side.slice_pitch + (extent.height - 1) * end->side.row_pitch + extent.width;
    if (cuda_identify(end->host, &traits) != MQY_OK || traits.kind != MQY_POINTER_PINNED ||
        end->host + span > (char *)traits.start + traits.size)
        return false;
    CUdeviceptr mapped = 0;
    end->side.start = cuda.cuMemHostGetDevicePointer(&mapped, end->host, 0) == CUDA_SUCCESS ? mapped : 0;
    return end->side.start != 0;
}

static mqy_result copy_by_kernel(const mqy_port *port, CUstream stream, const rect_copy *copy)
{
    mqy_extent extent = copy->extent;
    rect_job job = {copy->to.side, copy->from.side,        extent.width * extent.height * extent.depth,
                    extent.height, (uint32_t)extent.width, unit_of(copy)};
    return cuda_launch(port, KERNEL_RECT, divide_up(job.size, RECT_TILE_SIZE), stream, (void *[]){&job});
}

/* From a slice and a row on. */
static mqy_result copy_box(CUstream stream, const rect_copy *copy, uint64_t z, uint64_t y, mqy_extent box)
{
    const rect_side *to = &copy->to.side;
    const rect_side *from = &copy->from.side;
    uint64_t to_offset = z * to->slice_pitch + y * to->row_pitch;
    uint64_t from_offset = z * from->slice_pitch + y * from->row_pitch;
    CUDA_MEMCPY3D call = {
        .dstMemoryType = copy->to.host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .dstHost = copy->to.host ? copy->to.host + to_offset : NULL,
        .dstDevice = to->start + to_offset,
        .dstPitch = box.height > 1 ? to->row_pitch : box.width,
        .dstHeight = box.depth > 1 ? to->slice_pitch / to->row_pitch : box.height,
        .srcMemoryType = copy->from.host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = copy->from.host ? copy->from.host + from_offset : NULL,
        .srcDevice = from->start + from_offset,
        .srcPitch = box.height > 1 ? from->row_pitch : box.width,
        .srcHeight = box.depth > 1 ? from->slice_pitch / from->row_pitch : box.height,
        .WidthInBytes = box.width,
        .Height = box.height,
        .Depth = box.depth,
    };
    if (box.height > 1)
        return CUDA(cuMemcpy3DAsync, &call, stream);
    if (call.dstHost)
        return CUDA(cuMemcpyDtoHAsync, call.dstHost, call.srcDevice, box.width, stream);
    if (call.srcHost)
        return CUDA(cuMemcpyHtoDAsync, call.dstDevice, call.srcHost, box.width, stream);
    return CUDA(cuMemcpyDtoDAsync, call.dstDevice, call.srcDevice, box.width, stream);
}

/* Whole, else a slice at a time, else a row at a time. */
static mqy_result copy_by_driver(CUstream stream, const rect_copy *copy)
{
    mqy_extent extent = copy->extent;
    mqy_extent box = {extent.width, driver_takes_rows(copy) ? extent.height : 1,
                      driver_takes_whole(copy) ? extent.depth : 1};
    for (uint64_t z = 0; z < extent.depth; z += box.depth) {
        for (uint64_t y = 0; y < extent.height; y += box.height)
            TRY(copy_box(stream, copy, z, y, box));
    }
    return MQY_OK;
}

static mqy_result choose_and_copy(const mqy_port *port, CUstream stream, rect_copy *copy)
{
    if (suits_kernel(port->state, copy) && kernel_can_reach(&copy->to, copy->extent) &&
        kernel_can_reach(&copy->from, copy->extent))
        return copy_by_kernel(port, stream, copy);
    return copy_by_driver(stream, copy);
}

static mqy_result put_on_stream(mqy_port *port, void *stream, rect_copy copy)
{
    return IN_CONTEXT(port, choose_and_copy(port, stream, &copy));
}

static mqy_result write_rect(mqy_port *port, void *stream, const mqy_host_rect *rect)
{
    return put_on_stream(
        port, stream,
        (rect_copy){device_end(rect->device, rect->device_pitches), host_end(rect), rect->extent});
}

static mqy_result read_rect(mqy_port *port, void *stream, const mqy_host_rect *rect)
{
    return put_on_stream(
        port, stream,
        (rect_copy){host_end(rect), device_end(rect->device, rect->device_pitches), rect->extent});
}

static mqy_result copy_rect(mqy_port *port, void *stream, const mqy_copy_rect *rect)
{
    return put_on_stream(port, stream,
                         (rect_copy){device_end(rect->to, rect->to_pitches),
                                     device_end(rect->from, rect->from_pitches), rect->extent});
}

void cuda_attach_rects(mqy_adapter_table *table)
{
    table->write_rect = write_rect;
    table->read_rect = read_rect;
    table->copy_rect = copy_rect;
}
