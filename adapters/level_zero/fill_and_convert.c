/* Fills, conversions and scattering. Where our kernels cannot convert, the table's default does. */
#include "adapter_support/doubling.h"
#include "reach.h"
#include "streams.h"

static mqy_adapter_table defaults;

static char *start_of(const mqy_fill_segment *segment)
{
    return (char *)segment->to.memory + segment->to.offset;
}

static mqy_result append_fill(append_point *point, const void *work)
{
    const mqy_fill_segment *segment = work;
    return APPEND(zeCommandListAppendMemoryFill, point, start_of(segment), segment->pattern,
                  segment->pattern_size, segment->size);
}

/* The pattern's size is a power of two. */
static mqy_result fill_by_driver(mqy_port *port, void *stream, const mqy_fill_segment *segment)
{
    mqy_fill_segment run = *segment;
    if (run.engine.kind == MQY_ENGINE_COMPUTE && !driver_kernels_reach(port, start_of(segment))) {
        if (port->engines.copy_count == 0)
            return REFUSE_OUT_OF_REACH();
        run.engine = MAIN_COPY_ENGINE;
    }
    for (uint64_t done = 0; done < segment->size; done += run.size) {
        run.to.offset = segment->to.offset + done;
        run.size = min_u64(segment->size - done, LONGEST_RUN);
        TRY(stream_put(port, stream, run.engine, append_fill, &run));
    }
    return MQY_OK;
}

/* The default would write the pattern from pageable memory. */
static mqy_result fill_without_kernel(mqy_port *port, void *stream, const mqy_fill_segment *segment)
{
    for (uint64_t i = 0; i < segment->pattern_size; i++) {
        mqy_fill_segment byte = {{segment->to.memory, segment->to.offset + i},
                                 1,
                                 (const char *)segment->pattern + i,
                                 1,
                                 segment->engine};
        TRY(fill_by_driver(port, stream, &byte));
    }
    return fill_by_doubling(port, stream, segment);
}

/* For a longer pattern than a byte on a compute engine, the driver keeps memory until the list is destroyed.
 */
static mqy_result fill(mqy_port *port, void *stream, const mqy_fill_segment *segment)
{
    if (segment->engine.kind == MQY_ENGINE_COPY ||
        (segment->pattern_size == 1 && driver_kernels_reach(port, start_of(segment))))
        return fill_by_driver(port, stream, segment);
    if (segment->pattern_size > LONGEST_JOB_PATTERN || !level_zero_has_kernels(port->state))
        return fill_without_kernel(port, stream, segment);
    portable_launch launch = launch_of_fill(kernel_location(segment->to), segment);
    return level_zero_launch(port, stream, segment->engine, &launch);
}

/* The kernel's pointer is at the lowest byte that it writes, since the start of a reservation may have no
 * page. Offsets count from the memory's start, so the one that is added to them wraps around. */
static portable_launch next_launch(void *slot, const mqy_convert_segment **next,
                                   const mqy_convert_segment *end)
{
    const mqy_convert_segment *beyond = *next;
    (void)launch_of_segments((mqy_location){0}, slot, &beyond, end);
    mqy_location lowest = (*next)->to;
    for (const mqy_convert_segment *each = *next; each < beyond; each++)
        lowest.offset = min_u64(lowest.offset, each->to.offset);
    mqy_location at = kernel_location(lowest);
    return launch_of_segments((mqy_location){at.memory, at.offset - lowest.offset}, slot, next, end);
}

static mqy_result convert_on_device(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                                    size_t count)
{
    if (!level_zero_has_kernels(port->state))
        return REFUSE(MQY_ERROR_UNSUPPORTED, "there are no kernels to convert with");
    for (const mqy_convert_segment *segment = segments; segment < segments + count; segment++) {
        mqy_location from = {slot->pin, slot->pin_offset + segment->slot_offset};
        portable_launch launch =
            launch_of_conversion(kernel_location(segment->to), kernel_location(from), segment);
        TRY(level_zero_launch(port, slot->stream, segment->engine, &launch));
    }
    return MQY_OK;
}

/* The kernel reads a pinned slot across the link, so nothing is staged on the device. */
static mqy_result convert(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                          size_t count)
{
    if (!slot->host)
        return convert_on_device(port, slot, segments, count);
    if (!our_kernels_reach(port, slot->host, 1) || !level_zero_has_kernels(port->state))
        return defaults.convert(port, slot, segments, count);
    for (const mqy_convert_segment *next = segments; next < segments + count;) {
        mqy_engine engine = next->engine;
        portable_launch launch = next_launch(slot->host, &next, segments + count);
        TRY(level_zero_launch(port, slot->stream, engine, &launch));
    }
    return MQY_OK;
}

void level_zero_attach_fill_and_convert(mqy_adapter_table *table)
{
    defaults.convert = table->convert;
    table->fill = fill;
    table->convert = convert;
}
