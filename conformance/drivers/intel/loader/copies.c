/* Copies and fills, which a compute engine does with the driver's own kernels. */
#include "intel/loader/loader.h"

typedef struct copy {
    effect base;
    copy_side to, from;
} copy;

typedef struct fill {
    effect base;
    copy_side to;
    size_t pattern_size;
    unsigned char pattern[];
} fill;

/* The driver gives pageable memory another address on the GPU, or stages it, so a host pointer that the batch
 * lacks is used as it is. */
static operand locate(const batch *within, copy_side side)
{
    if (!side.bytes &&
        (side.area.address >= HOST_ADDRESS_LIMIT || batch_has_page_at(within, side.area.address)))
        return batch_reach(within, side.area, "a kernel of the driver's");
    if (!side.bytes)
        side.bytes = batch_find(within, side.area.address, extent_span(&side.area));
    if (!side.bytes)
        side.bytes = (unsigned char *)side.area.address;
    return side;
}

static void run_copy(const effect *base, const batch *within)
{
    const copy *self = (const copy *)base;
    operand to = locate(within, self->to);
    operand from = locate(within, self->from);
    operand_copy(&to, &from);
}

effect *copy_effect(copy_side to, copy_side from)
{
    copy *self = engine_new(sizeof *self);
    self->base.run = run_copy;
    self->to = to;
    self->from = from;
    return &self->base;
}

static void run_fill(const effect *base, const batch *within)
{
    const fill *self = (const fill *)base;
    operand to = locate(within, self->to);
    operand_fill(&to, self->pattern, self->pattern_size);
}

static copy_side range_at(const void *pointer, uint64_t size)
{
    return (copy_side){.area = extent_of_range((uintptr_t)pointer, size)};
}

/* A depth of zero means two dimensions. */
static copy_side region_at(const void *pointer, const ze_copy_region_t *region, uint64_t row_pitch,
                           uint64_t slice_pitch)
{
    uint64_t offset = region->originX + region->originY * row_pitch + region->originZ * slice_pitch;
    return (copy_side){.area = {(uintptr_t)pointer + offset, region->width, region->height,
                                max_u64(region->depth, 1), row_pitch, slice_pitch}};
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t list, void *to, const void *from,
                                          size_t size, ze_event_handle_t signal, uint32_t wait_count,
                                          ze_event_handle_t *waits)
{
    effect *work = copy_effect(range_at(to, size), range_at(from, size));
    return APPEND_WITH(work, zeCommandListAppendMemoryCopy, list, to, from, size, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendMemoryCopyRegion(ze_command_list_handle_t list, void *to,
                                                const ze_copy_region_t *to_region, uint32_t to_row_pitch,
                                                uint32_t to_slice_pitch, const void *from,
                                                const ze_copy_region_t *from_region, uint32_t from_row_pitch,
                                                uint32_t from_slice_pitch, ze_event_handle_t signal,
                                                uint32_t wait_count, ze_event_handle_t *waits)
{
    effect *work = copy_effect(region_at(to, to_region, to_row_pitch, to_slice_pitch),
                               region_at(from, from_region, from_row_pitch, from_slice_pitch));
    return APPEND_WITH(work, zeCommandListAppendMemoryCopyRegion, list, to, to_region, to_row_pitch,
                       to_slice_pitch, from, from_region, from_row_pitch, from_slice_pitch, signal,
                       wait_count, waits);
}

ze_result_t zeCommandListAppendMemoryFill(ze_command_list_handle_t list, void *to, const void *pattern,
                                          size_t pattern_size, size_t size, ze_event_handle_t signal,
                                          uint32_t wait_count, ze_event_handle_t *waits)
{
    fill *work = engine_new(sizeof *work + pattern_size);
    work->base.run = run_fill;
    work->to = range_at(to, size);
    work->pattern_size = pattern_size;
    memcpy(work->pattern, pattern, pattern_size);
    return APPEND_WITH(&work->base, zeCommandListAppendMemoryFill, list, to, pattern, pattern_size, size,
                       signal, wait_count, waits);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
