/* Conversion by our kernel. */
#include "device.h"
#include "kernels.h"
#include "transfer/convert_kernel.h"

static mqy_result launch_each(const mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                              size_t count)
{
    for (const mqy_convert_segment *segment = segments; segment < segments + count; segment++) {
        CUdeviceptr to = cuda_pointer(segment->to);
        CUdeviceptr from = cuda_pointer((mqy_location){slot->pin, slot->pin_offset + segment->slot_offset});
        uint64_t size = segment->size;
        int conversion = CONVERSION_KEY(segment->from_type, segment->to_type);
        void *arguments[] = {&to, &from, &size, &conversion};
        TRY(cuda_launch(port, KERNEL_CONVERT, divide_up(size, CONVERT_TILE_SIZE), slot->stream, arguments));
    }
    return MQY_OK;
}

static mqy_result convert(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                          size_t count)
{
    return IN_CONTEXT(port, launch_each(port, slot, segments, count));
}

void cuda_attach_conversion(mqy_adapter_table *table)
{
    table->convert = convert;
}
