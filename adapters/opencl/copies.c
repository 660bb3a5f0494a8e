/* Copies. The copy engine is the driver's own command, and the compute engine is our kernel. */
#include "adapter_support/general_copy_slots.h"
#include "device.h"

/* OpenCL sets no limit, but its drivers keep pitches in 32 bits. */
#define DRIVER_LIMITS ((box_limits){.span = INT32_MAX})

static mqy_result copy_row_by_driver(opencl_stream *stream, const general_copy *row)
{
    mqy_location to = row->to.at;
    mqy_location from = row->from.at;
    size_t size = row->extent.width;
    if (row->from.is_host)
        ENQUEUE(clEnqueueWriteBuffer, stream, to.memory, NULL, to.memory, CL_FALSE, to.offset, size,
                copy_end_address(&row->from));
    else if (row->to.is_host)
        ENQUEUE(clEnqueueReadBuffer, stream, NULL, from.memory, from.memory, CL_FALSE, from.offset, size,
                copy_end_address(&row->to));
    else
        ENQUEUE(clEnqueueCopyBuffer, stream, to.memory, from.memory, from.memory, to.memory, from.offset,
                to.offset, size);
    return MQY_OK;
}

static mqy_result copy_box_by_driver(opencl_stream *stream, const general_copy *box)
{
    const copy_end *to = &box->to;
    const copy_end *from = &box->from;
    const size_t region[] = {box->extent.width, box->extent.height, box->extent.depth};
    const size_t to_origin[] = {to->is_host ? 0 : to->at.offset, 0, 0};
    const size_t from_origin[] = {from->is_host ? 0 : from->at.offset, 0, 0};
    if (from->is_host)
        ENQUEUE(clEnqueueWriteBufferRect, stream, to->at.memory, NULL, to->at.memory, CL_FALSE, to_origin,
                from_origin, region, to->pitches.row, to->pitches.slice, from->pitches.row,
                from->pitches.slice, copy_end_address(from));
    else if (to->is_host)
        ENQUEUE(clEnqueueReadBufferRect, stream, NULL, from->at.memory, from->at.memory, CL_FALSE,
                from_origin, to_origin, region, from->pitches.row, from->pitches.slice, to->pitches.row,
                to->pitches.slice, copy_end_address(to));
    else
        ENQUEUE(clEnqueueCopyBufferRect, stream, to->at.memory, from->at.memory, from->at.memory,
                to->at.memory, from_origin, to_origin, region, from->pitches.row, from->pitches.slice,
                to->pitches.row, to->pitches.slice);
    return MQY_OK;
}

/* Within one cl_mem, the driver refuses rects whose pitches differ, or that only might overlap. */
static mqy_result copy_by_driver(opencl_stream *stream, const general_copy *copy)
{
    box_limits limits = copy->to.at.memory == copy->from.at.memory ? (box_limits){0} : DRIVER_LIMITS;
    for (box_cursor at = {0}; copy_next_box(copy, limits, &at);)
        TRY(copy_is_linear(&at.box) ? copy_row_by_driver(stream, &at.box)
                                    : copy_box_by_driver(stream, &at.box));
    return MQY_OK;
}

static mqy_result copy_by_kernel(opencl_device *device, opencl_stream *stream, const general_copy *copy)
{
    for (box_cursor at = {0}; copy_next_box(copy, PORTABLE_RECT_LIMITS, &at);) {
        portable_launch launch = launch_of_rect(at.box.to.at, at.box.from.at, &at.box);
        TRY(opencl_launch(device, stream, &launch));
    }
    return MQY_OK;
}

/* The box is packed on the host, and crosses the link in one piece. */
static mqy_result copy_box_through_scratch(opencl_device *device, opencl_stream *stream,
                                           const general_copy *box)
{
    bool writes = box->from.is_host;
    const copy_end *host = writes ? &box->from : &box->to;
    copy_end scratch = {{stream->scratch, 0}, host->pitches, false};
    general_copy on_link = *box;
    general_copy on_device = *box;
    *(writes ? &on_link.to : &on_link.from) = scratch;
    *(writes ? &on_device.from : &on_device.to) = scratch;
    on_link.extent = (mqy_extent){copy_end_span(host, box->extent), 1, 1};
    if (!writes)
        TRY(copy_by_kernel(device, stream, &on_device));
    TRY(copy_row_by_driver(stream, &on_link));
    return writes ? copy_by_kernel(device, stream, &on_device) : MQY_OK;
}

static mqy_result copy_through_scratch(const mqy_port *port, opencl_stream *stream, const general_copy *copy)
{
    TRY(opencl_find_scratch(port, stream));
    /* Only the host's side has to fit, so the boxes are cut from a copy that has that side twice. */
    general_copy by_host = *copy;
    copy_end *device_end = copy->from.is_host ? &by_host.to : &by_host.from;
    const copy_end device = *device_end;
    *device_end = copy->from.is_host ? copy->from : copy->to;
    for (box_cursor at = {0}, start = {0};
         copy_next_box(&by_host, (box_limits){port->slot_size, .has_any_slice = true}, &at); start = at) {
        general_copy box = at.box;
        copy_end *end = copy->from.is_host ? &box.to : &box.from;
        *end = device;
        end->at.offset += start.z * device.pitches.slice + start.y * device.pitches.row;
        TRY(copy_box_through_scratch(port->state, stream, &box));
    }
    return MQY_OK;
}

/* Rows with gaps on the host would cross the link no faster for going to scratch. */
static bool suits_scratch(const mqy_port *port, const general_copy *copy)
{
    const copy_end *host = copy->from.is_host ? &copy->from : &copy->to;
    mqy_extent extent = copy->extent;
    return extent.width <= port->slot_size &&
           copy_end_span(host, extent) == extent.width * extent.height * extent.depth;
}

static mqy_result put_copy(mqy_port *port, void *stream, const general_copy *copy)
{
    if (copy_is_linear(copy))
        return copy_row_by_driver(stream, copy);
    bool is_on_link = copy->to.is_host || copy->from.is_host;
    cl_mem to = copy->to.is_host ? NULL : copy->to.at.memory;
    cl_mem from = copy->from.is_host ? NULL : copy->from.at.memory;
    if (copy->engine.kind != MQY_ENGINE_COMPUTE || (is_on_link && !suits_scratch(port, copy)) ||
        !opencl_kernel_can(port->state, PORTABLE_RECT, to, from))
        return copy_by_driver(stream, copy);
    return is_on_link ? copy_through_scratch(port, stream, copy) : copy_by_kernel(port->state, stream, copy);
}

void opencl_attach_copies(mqy_adapter_table *table)
{
    attach_copy_slots(table);
}
