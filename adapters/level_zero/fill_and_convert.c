/* Fills, conversions and scattering. Where our kernels cannot do them, the table's defaults do. */
#include "streams.h"

static mqy_adapter_table defaults;

static mqy_result append_fill(append_point *point, const void *work)
{
    const mqy_fill_segment *segment = work;
    return APPEND(zeCommandListAppendMemoryFill, point, (char *)segment->to.memory + segment->to.offset,
                  segment->pattern, segment->pattern_size, segment->size);
}

/* The default would write the pattern from pageable memory, which blocks the caller behind the stream's work.
 */
static mqy_result fill_without_kernel(mqy_port *port, void *stream, const mqy_fill_segment *segment)
{
    for (uint64_t i = 0; i < segment->pattern_size; i++) {
        mqy_fill_segment byte = {{segment->to.memory, segment->to.offset + i},
                                 1,
                                 (const char *)segment->pattern + i,
                                 1,
                                 segment->engine};
        TRY(stream_put(port, stream, segment->engine, append_fill, &byte));
    }
    for (uint64_t done = segment->pattern_size; done < segment->size; done *= 2) {
        mqy_copy_segment doubling = {{segment->to.memory, segment->to.offset + done},
                                     segment->to,
                                     min_u64(done, segment->size - done),
                                     segment->engine};
        TRY(port->table->copy(port, stream, &doubling, 1));
    }
    return MQY_OK;
}

/* For a longer pattern on a compute engine, the driver keeps memory until the list is destroyed. */
static mqy_result fill(mqy_port *port, void *stream, const mqy_fill_segment *segment)
{
    if (segment->engine.kind == MQY_ENGINE_COPY || segment->pattern_size == 1)
        return stream_put(port, stream, segment->engine, append_fill, segment);
    if (segment->pattern_size > LONGEST_JOB_PATTERN)
        return defaults.fill(port, stream, segment);
    if (!level_zero_has_kernels(port->state))
        return fill_without_kernel(port, stream, segment);
    portable_launch launch = launch_of_fill(kernel_location(segment->to), segment);
    return level_zero_launch(port, stream, segment->engine, &launch);
}

/* The kernel reads the slot across the link, so nothing is staged on the device. */
static mqy_result convert(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                          size_t count)
{
    if (!level_zero_has_kernels(port->state))
        return defaults.convert(port, slot, segments, count);
    for (const mqy_convert_segment *next = segments; next < segments + count;) {
        mqy_engine engine = next->engine;
        mqy_location memory = kernel_location((mqy_location){next->to.memory, 0});
        portable_launch launch = launch_of_segments(memory, slot->host, &next, segments + count);
        TRY(level_zero_launch(port, slot->stream, engine, &launch));
    }
    return MQY_OK;
}

void level_zero_attach_fill_and_convert(mqy_adapter_table *table)
{
    defaults.fill = table->fill;
    defaults.convert = table->convert;
    table->fill = fill;
    table->convert = convert;
}
