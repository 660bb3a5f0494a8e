/* Copies, by the driver on any engine. On a compute engine, rects go to our kernel: the driver's own moves a
 * byte a work-item. */
#include "adapter_support/general_copy_slots.h"
#include "reach.h"
#include "streams.h"

/* A region's fields are 32-bit, and so is the driver's arithmetic on them. */
#define REGION_LIMITS ((box_limits){.span = UINT32_MAX})
#define ROW_BY_ROW ((box_limits){0})

/* What a copy engine gets right of a region. The driver loses bytes of wider rows, cuts a pitch to 18 bits,
 * and aborts if one call makes more blits than its command buffer has room for. */
enum {
    WIDEST_BLIT = 16384,
    LARGEST_BLIT_PITCH = 0x3FFFF,
    MOST_BLIT_ROWS = 16384,
    MOST_BLIT_SLICES = 1024,
    MOST_ROWS_IN_SLICES = 512
};

static mqy_result append_run(append_point *point, const void *work)
{
    const general_copy *run = work;
    return APPEND(zeCommandListAppendMemoryCopy, point, copy_end_address(&run->to),
                  copy_end_address(&run->from), run->extent.width);
}

/* With a depth of 0 for 2D, the driver would make a blit of each row. */
static ze_copy_region_t region_at(const copy_end *end, mqy_extent extent)
{
    return (ze_copy_region_t){.originX = (uint32_t)end->at.offset,
                              .width = (uint32_t)extent.width,
                              .height = (uint32_t)extent.height,
                              .depth = (uint32_t)extent.depth};
}

static mqy_result append_region(append_point *point, const void *work)
{
    const general_copy *box = work;
    ze_copy_region_t to = region_at(&box->to, box->extent);
    ze_copy_region_t from = region_at(&box->from, box->extent);
    return APPEND(zeCommandListAppendMemoryCopyRegion, point, box->to.at.memory, &to,
                  (uint32_t)box->to.pitches.row, (uint32_t)box->to.pitches.slice, box->from.at.memory, &from,
                  (uint32_t)box->from.pitches.row, (uint32_t)box->from.pitches.slice);
}

static mqy_result put_region(mqy_port *port, void *stream, general_copy box)
{
    const level_zero_device *device = port->state;
    bool needs_origins = box.engine.kind == MQY_ENGINE_COPY && device->faults.drops_region_offsets;
    copy_end *ends[] = {&box.to, &box.from};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        char *address = copy_end_address(ends[i]);
        ends[i]->at = needs_origins ? location_in_allocation(port, address) : (mqy_location){address, 0};
    }
    return stream_put(port, stream, box.engine, append_region, &box);
}

/* The copy's columns from x on, at most that many. */
static general_copy columns_of(const general_copy *copy, uint64_t x, uint64_t most)
{
    general_copy part = *copy;
    part.to.at.offset += x;
    part.from.at.offset += x;
    part.extent.width = min_u64(copy->extent.width - x, most);
    return part;
}

static mqy_result put_box(mqy_port *port, void *stream, const general_copy *box)
{
    if (!copy_is_linear(box))
        return put_region(port, stream, *box);
    for (uint64_t x = 0; x < box->extent.width; x += LONGEST_RUN) {
        general_copy run = columns_of(box, x, LONGEST_RUN);
        TRY(stream_put(port, stream, run.engine, append_run, &run));
    }
    return MQY_OK;
}

static mqy_result copy_by_driver(mqy_port *port, void *stream, const general_copy *copy, box_limits limits)
{
    for (box_cursor at = {0}; copy_next_box(copy, limits, &at);)
        TRY(put_box(port, stream, &at.box));
    return MQY_OK;
}

static mqy_result copy_by_blits(mqy_port *port, void *stream, const general_copy *copy)
{
    const level_zero_device *device = port->state;
    /* A list that would replay counts on short commands. */
    bool takes_slices = copy->extent.height <= MOST_ROWS_IN_SLICES && !device->faults.replays_copy_lists;
    box_limits limits = REGION_LIMITS;
    limits.most_rows = MOST_BLIT_ROWS;
    limits.most_slices = takes_slices ? MOST_BLIT_SLICES : 1;
    for (uint64_t x = 0; x < copy->extent.width; x += WIDEST_BLIT) {
        general_copy strip = columns_of(copy, x, WIDEST_BLIT);
        TRY(copy_by_driver(port, stream, &strip, limits));
    }
    return MQY_OK;
}

static mqy_result copy_by_kernel(mqy_port *port, void *stream, const general_copy *copy)
{
    for (box_cursor at = {0}; copy_next_box(copy, PORTABLE_RECT_LIMITS, &at);) {
        portable_launch launch =
            launch_of_rect(kernel_location(at.box.to.at), kernel_location(at.box.from.at), &at.box);
        TRY(level_zero_launch(port, stream, copy->engine, &launch));
    }
    return MQY_OK;
}

static bool regions_can(mqy_port *port, const general_copy *copy)
{
    return offsets_reach(port, copy_end_address(&copy->to), copy_end_span(&copy->to, copy->extent)) &&
           offsets_reach(port, copy_end_address(&copy->from), copy_end_span(&copy->from, copy->extent));
}

static bool blits_can(mqy_port *port, const general_copy *copy)
{
    return max_u64(copy->to.pitches.row, copy->from.pitches.row) <= LARGEST_BLIT_PITCH &&
           regions_can(port, copy);
}

static bool our_kernel_can(mqy_port *port, const general_copy *copy)
{
    const copy_end *host = copy->to.is_host ? &copy->to : &copy->from;
    return (!host->is_host ||
            our_kernels_reach(port, copy_end_address(host), copy_end_span(host, copy->extent))) &&
           level_zero_has_kernels(port->state);
}

static mqy_result copy_on_compute(mqy_port *port, void *stream, general_copy copy)
{
    bool driver_can = driver_kernels_reach(port, copy_end_address(&copy.to)) &&
                      driver_kernels_reach(port, copy_end_address(&copy.from));
    if (driver_can && copy_is_linear(&copy))
        return put_box(port, stream, &copy);
    if (our_kernel_can(port, &copy))
        return copy_by_kernel(port, stream, &copy);
    if (driver_can)
        return copy_by_driver(port, stream, &copy, regions_can(port, &copy) ? REGION_LIMITS : ROW_BY_ROW);
    copy.engine = MAIN_COPY_ENGINE;
    return port->engines.copy_count > 0 ? copy_by_driver(port, stream, &copy, ROW_BY_ROW)
                                        : REFUSE_OUT_OF_REACH();
}

static mqy_result put_copy(mqy_port *port, void *stream, const general_copy *copy)
{
    if (level_zero_reads_peer_pages(port, copy))
        return level_zero_copy_peer_pages(port, stream, copy);
    if (copy->engine.kind == MQY_ENGINE_COMPUTE)
        return copy_on_compute(port, stream, *copy);
    if (copy_is_linear(copy) || copy->extent.width > LARGEST_BLIT_PITCH)
        return copy_by_driver(port, stream, copy, ROW_BY_ROW);
    if (blits_can(port, copy))
        return copy_by_blits(port, stream, copy);
    general_copy moved = *copy;
    moved.engine = FIRST_COMPUTE_ENGINE;
    return copy_on_compute(port, stream, moved);
}

void level_zero_attach_copies(mqy_adapter_table *table)
{
    attach_copy_slots(table);
}
