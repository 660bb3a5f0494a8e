/* Copies, by the driver on any engine. On a compute engine, rects go to our kernel: the driver's own moves a
 * byte a work-item. */
#include "adapter_support/general_copy_slots.h"
#include "streams.h"

/* A region's fields are 32-bit, and so is the driver's arithmetic on them. */
#define DRIVER_LIMITS ((box_limits){UINT32_MAX, false})
#define ROW_BY_ROW ((box_limits){0, false})

static mqy_result append_row(append_point *point, const void *work)
{
    const general_copy *row = work;
    return APPEND(zeCommandListAppendMemoryCopy, point, copy_end_address(&row->to),
                  copy_end_address(&row->from), row->extent.width);
}

/* Origins are folded into the pointers. A depth of 0 makes it 2D. */
static mqy_result append_box(append_point *point, const void *work)
{
    const general_copy *box = work;
    bool is_flat = box->extent.depth == 1;
    ze_copy_region_t region = {.width = (uint32_t)box->extent.width,
                               .height = (uint32_t)box->extent.height,
                               .depth = is_flat ? 0 : (uint32_t)box->extent.depth};
    return APPEND(zeCommandListAppendMemoryCopyRegion, point, copy_end_address(&box->to), &region,
                  (uint32_t)box->to.pitches.row, is_flat ? 0 : (uint32_t)box->to.pitches.slice,
                  copy_end_address(&box->from), &region, (uint32_t)box->from.pitches.row,
                  is_flat ? 0 : (uint32_t)box->from.pitches.slice);
}

static mqy_result copy_by_driver(mqy_port *port, void *stream, const general_copy *copy, box_limits limits)
{
    for (box_cursor at = {0}; copy_next_box(copy, limits, &at);)
        TRY(stream_put(port, stream, copy->engine, copy_is_linear(&at.box) ? append_row : append_box,
                       &at.box));
    return MQY_OK;
}

static mqy_result copy_by_kernel(mqy_port *port, void *stream, mqy_engine engine, const general_copy *copy)
{
    for (box_cursor at = {0}; copy_next_box(copy, PORTABLE_RECT_LIMITS, &at);) {
        portable_launch launch =
            launch_of_rect(kernel_location(at.box.to.at), kernel_location(at.box.from.at), &at.box);
        TRY(level_zero_launch(port, stream, engine, &launch));
    }
    return MQY_OK;
}

static bool kernels_reach(mqy_port *port, const copy_end *end, mqy_extent extent)
{
    mqy_pointer_traits traits = {0};
    return !end->is_host ||
           (level_zero_identify(port, copy_end_address(end), &traits) == MQY_OK &&
            traits.kind == MQY_POINTER_PINNED &&
            copy_end_address(end) + copy_end_span(end, extent) <= (char *)traits.start + traits.size);
}

/* The driver counts a region's origin from the start of its allocation, in 32 bits, whatever the pointer. */
static bool regions_reach(mqy_port *port, const copy_end *end, mqy_extent extent)
{
    char *address = copy_end_address(end);
    mqy_pointer_traits traits = {0};
    if (level_zero_identify(port, address, &traits) != MQY_OK || !traits.start)
        traits.start = imports_start_of(&level_zero_entry(port->device_index)->platform->imports, address);
    return !traits.start ||
           (uint64_t)(address - (char *)traits.start) + copy_end_span(end, extent) <= UINT32_MAX;
}

static mqy_result put_copy(mqy_port *port, void *stream, const general_copy *copy)
{
    if (copy_is_linear(copy))
        return stream_put(port, stream, copy->engine, append_row, copy);
    bool computes = copy->engine.kind == MQY_ENGINE_COMPUTE;
    bool regions_can =
        regions_reach(port, &copy->to, copy->extent) && regions_reach(port, &copy->from, copy->extent);
    if ((computes || !regions_can) && kernels_reach(port, &copy->to, copy->extent) &&
        kernels_reach(port, &copy->from, copy->extent) && level_zero_has_kernels(port->state))
        return copy_by_kernel(port, stream, computes ? copy->engine : (mqy_engine){MQY_ENGINE_COMPUTE, 0},
                              copy);
    return copy_by_driver(port, stream, copy, regions_can ? DRIVER_LIMITS : ROW_BY_ROW);
}

void level_zero_attach_copies(mqy_adapter_table *table)
{
    attach_copy_slots(table);
}
