/* Copies, region copies, fills and timestamps. */
#include "level_zero/faults.h"
#include "level_zero/pages.h"

typedef struct fill_command {
    command base;
    size_t pattern_size;
    unsigned char pattern[LONGEST_PATTERN];
} fill_command;

static void run_copy(operation *work)
{
    operand_copy(&work->to, &work->from);
}

static command *new_copy(const command_list *list, const char *name, void *to, extent to_area,
                         const void *from, extent from_area)
{
    walk_reservation(to);
    walk_reservation(from);
    command *copy = engine_new(sizeof *copy);
    copy->work.run = run_copy;
    copy->work.name = name;
    copy->work.to = reach_memory(list->owner, list->device, to, to_area);
    copy->work.from = reach_memory(list->owner, list->device, from, from_area);
    check_transfer_end(list, &copy->work.to);
    check_transfer_end(list, &copy->work.from);
    check_copy_source(&copy->work.from);
    return copy;
}

static ze_result_t append_copy(ze_command_list_handle_t handle, void *to, const void *from, size_t size,
                               ze_event_handle_t signal, uint32_t wait_count, ze_event_handle_t *waits)
{
    LOCK_ENGINE_UNTIL_RETURN();
    command_list *list = list_claim(handle);
    command *copy = new_copy(list, "copy", to, extent_of_range((uintptr_t)to, size), from,
                             extent_of_range((uintptr_t)from, size));
    return list_append(list, copy, (command_events){signal, wait_count, waits});
}

static void check_pitches(const ze_copy_region_t *region, uint32_t row_pitch, uint32_t slice_pitch)
{
    uint64_t rows = (uint64_t)region->originY + region->height;
    bool has_slices = region->depth > 1 || region->originZ > 0;
    if (slice_pitch != 0 && (row_pitch == 0 || slice_pitch % row_pitch != 0))
        violation("region-pitch", "slice pitch %" PRIu32 " is no multiple of row pitch %" PRIu32, slice_pitch,
                  row_pitch);
    if ((rows > 1 || row_pitch != 0) && region->width > row_pitch)
        violation("region-pitch", "width %" PRIu32 " exceeds row pitch %" PRIu32, region->width, row_pitch);
    if (has_slices && (slice_pitch == 0 || region->height > slice_pitch / row_pitch))
        violation("region-pitch", "%" PRIu32 " rows of pitch %" PRIu32 " exceed slice pitch %" PRIu32,
                  region->height, row_pitch, slice_pitch);
}

/* A depth of zero means two dimensions. */
static extent extent_of_region(const void *pointer, const ze_copy_region_t *region, uint32_t row_pitch,
                               uint32_t slice_pitch)
{
    if (region->width == 0 || region->height == 0 || (region->depth == 0 && region->originZ != 0))
        violation("region-shape", "a region has no width, no height, or a z origin without a depth");
    check_pitches(region, row_pitch, slice_pitch);
    uint64_t depth = max_u64(region->depth, 1);
    extent with_origin = {.width = (uint64_t)region->originX + region->width,
                          .height = (uint64_t)region->originY + region->height,
                          .depth = region->originZ + depth,
                          .row_pitch = row_pitch,
                          .slice_pitch = slice_pitch};
    if (extent_span(&with_origin) > UINT32_MAX)
        violation("region-overflow", "a region ends %" PRIu64 " bytes from its pointer, beyond 32 bits",
                  extent_span(&with_origin));
    uint32_t offset = region->originX + region->originY * row_pitch + region->originZ * slice_pitch;
    return (extent){
        (uintptr_t)pointer + offset, region->width, region->height, depth, row_pitch, slice_pitch};
}

static ze_result_t append_region(ze_command_list_handle_t handle, void *to, const ze_copy_region_t *to_region,
                                 uint32_t to_row_pitch, uint32_t to_slice_pitch, const void *from,
                                 const ze_copy_region_t *from_region, uint32_t from_row_pitch,
                                 uint32_t from_slice_pitch, ze_event_handle_t signal, uint32_t wait_count,
                                 ze_event_handle_t *waits)
{
    if (to_region->width != from_region->width || to_region->height != from_region->height ||
        to_region->depth != from_region->depth)
        violation("region-shape", "the source and the destination differ in width, height or depth");
    LOCK_ENGINE_UNTIL_RETURN();
    command_list *list = list_claim(handle);
    command *copy =
        new_copy(list, "region", to, extent_of_region(to, to_region, to_row_pitch, to_slice_pitch), from,
                 extent_of_region(from, from_region, from_row_pitch, from_slice_pitch));
    check_32_bit_offset(&copy->work.to);
    check_32_bit_offset(&copy->work.from);
    if (!list->group->computes) {
        check_blit_pointer(&copy->work.to, to);
        check_blit_pointer(&copy->work.from, from);
        copy->blits = check_blits(&copy->work.to, &copy->work.from, to_region->depth == 0);
    }
    return list_append(list, copy, (command_events){signal, wait_count, waits});
}

static void run_fill(operation *work)
{
    const fill_command *fill = (fill_command *)work;
    operand_fill(&work->to, fill->pattern, fill->pattern_size);
}

static void check_fill(const queue_group *group, const void *to, size_t pattern_size, size_t size)
{
    if (pattern_size == 0 || (pattern_size & (pattern_size - 1)))
        violation("fill-pattern", "a pattern of %zu bytes is no power of two", pattern_size);
    if (pattern_size > group->longest_pattern)
        violation("fill-pattern", "a pattern of %zu bytes, but the %s engine takes at most %zu", pattern_size,
                  group->engine, group->longest_pattern);
    if (size % pattern_size != 0)
        violation("fill-size", "a pattern of %zu bytes does not divide %zu", pattern_size, size);
    if (the_driver.release >= RELEASE_26_18 && group->computes && pattern_size == 1 && size >= 4 * GIB)
        violation("fill-tail", "a compute engine would miss the last of %zu bytes", size);
    if ((uintptr_t)to % pattern_size != 0)
        violation("alignment", "%p is not aligned to its pattern of %zu bytes", to, pattern_size);
}

static ze_result_t append_fill(ze_command_list_handle_t handle, void *to, const void *pattern,
                               size_t pattern_size, size_t size, ze_event_handle_t signal,
                               uint32_t wait_count, ze_event_handle_t *waits)
{
    LOCK_ENGINE_UNTIL_RETURN();
    command_list *list = list_claim(handle);
    check_fill(list->group, to, pattern_size, size);
    walk_reservation(to);
    fill_command *fill = engine_new(sizeof *fill);
    fill->base.work.run = run_fill;
    fill->base.work.name = "fill";
    fill->base.work.to = reach_known_memory(list, to, extent_of_range((uintptr_t)to, size), "fill");
    check_transfer_end(list, &fill->base.work.to);
    fill->pattern_size = pattern_size;
    memcpy(fill->pattern, pattern, pattern_size);
    return list_append(list, &fill->base, (command_events){signal, wait_count, waits});
}

static void run_timestamp(operation *work)
{
    uint64_t ticks = device_timestamp();
    memcpy(work->to.bytes, &ticks, sizeof ticks);
}

static ze_result_t append_timestamp(ze_command_list_handle_t handle, uint64_t *to, ze_event_handle_t signal,
                                    uint32_t wait_count, ze_event_handle_t *waits)
{
    LOCK_ENGINE_UNTIL_RETURN();
    command_list *list = list_claim(handle);
    if ((uintptr_t)to % sizeof *to != 0)
        violation("alignment", "a timestamp at %p is not aligned to 8 bytes", (void *)to);
    command *stamp = engine_new(sizeof *stamp);
    stamp->work.run = run_timestamp;
    stamp->work.to = reach_known_memory(list, to, extent_of_range((uintptr_t)to, sizeof *to), "timestamp");
    return list_append(list, stamp, (command_events){signal, wait_count, waits});
}

void enter_transfer_functions(ze_command_list_dditable_t *table)
{
    table->pfnAppendMemoryCopy = append_copy;
    table->pfnAppendMemoryCopyRegion = append_region;
    table->pfnAppendMemoryFill = append_fill;
    table->pfnAppendWriteGlobalTimestamp = append_timestamp;
}
