/* Fills, conversions and scattering. Where our kernels cannot do them, the table's defaults do. */
#include "device.h"

static mqy_adapter_table defaults;

static mqy_result fill(mqy_port *port, void *handle, const mqy_fill_segment *segment)
{
    opencl_stream *stream = handle;
    if (segment->engine.kind == MQY_ENGINE_COPY) {
        ENQUEUE(clEnqueueFillBuffer, stream, segment->to.memory, NULL, segment->to.memory, segment->pattern,
                segment->pattern_size, segment->to.offset, segment->size);
        return MQY_OK;
    }
    if (segment->pattern_size > LONGEST_JOB_PATTERN ||
        !opencl_kernel_can(port->state, PORTABLE_FILL, segment->to.memory, NULL))
        return defaults.fill(port, stream, segment);
    portable_launch launch = launch_of_fill(segment->to, segment);
    return opencl_launch(port->state, stream, &launch);
}

/* A launch serves one cl_mem, so plain copies to many go faster as writes. */
static bool kernels_pay(const mqy_convert_segment *segments, size_t count)
{
    size_t launches = 0;
    for (size_t i = 0; i < count; i++) {
        if (kernel_for_segment(&segments[i]) == PORTABLE_CONVERT)
            return true;
        launches += i == 0 || !continues_scatter(&segments[i], &segments[i - 1]);
    }
    return launches <= count / 2;
}

static mqy_result convert_on_device(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                                    size_t count)
{
    for (const mqy_convert_segment *segment = segments; segment < segments + count; segment++) {
        if (!opencl_kernel_can(port->state, PORTABLE_CONVERT, segment->to.memory, slot->pin))
            return REFUSE(MQY_ERROR_UNSUPPORTED, "no kernel can convert into that memory");
        mqy_location from = {slot->pin, slot->pin_offset + segment->slot_offset};
        portable_launch launch = launch_of_conversion(segment->to, from, segment);
        TRY(opencl_launch(port->state, slot->stream, &launch));
    }
    return MQY_OK;
}

/* The segments lie in scratch as they do in the slot, so one write brings them all. */
static mqy_result convert(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                          size_t count)
{
    if (!slot->host)
        return convert_on_device(port, slot, segments, count);
    if (!kernels_pay(segments, count))
        return defaults.convert(port, slot, segments, count);
    uint64_t begin = UINT64_MAX;
    uint64_t end = 0;
    for (const mqy_convert_segment *segment = segments; segment < segments + count; segment++) {
        if (!opencl_kernel_can(port->state, kernel_for_segment(segment), segment->to.memory, NULL))
            return defaults.convert(port, slot, segments, count);
        begin = min_u64(begin, segment->slot_offset);
        end = max_u64(end, segment->slot_offset + segment->size);
    }
    opencl_stream *stream = slot->stream;
    TRY(opencl_find_scratch(port, stream));
    ENQUEUE(clEnqueueWriteBuffer, stream, stream->scratch, NULL, stream->scratch, CL_FALSE, begin,
            end - begin, (char *)slot->host + begin);
    for (const mqy_convert_segment *next = segments; next < segments + count;) {
        portable_launch launch =
            launch_of_segments((mqy_location){next->to.memory, 0}, stream->scratch, &next, segments + count);
        TRY(opencl_launch(port->state, stream, &launch));
    }
    return MQY_OK;
}

void opencl_attach_fill_and_convert(mqy_adapter_table *table)
{
    defaults.fill = table->fill;
    defaults.convert = table->convert;
    table->fill = fill;
    table->convert = convert;
}
