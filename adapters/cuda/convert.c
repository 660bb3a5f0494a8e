/* Conversion and scattering by our kernels, or without them by the table's default. */
#include "device.h"
#include "kernels.h"
#include "kernels/convert_kernel.h"

_Static_assert(sizeof(scatter_job) <= MOST_PARAMETER_BYTES, "the table travels in the kernel's parameters");
_Static_assert((MOST_SCATTERED_PIECES & (MOST_SCATTERED_PIECES - 1)) == 0, "the kernel searches by halves");

static mqy_adapter_table defaults;

static convert_job job_of(const mqy_slot *slot, const mqy_convert_segment *segment)
{
    mqy_location from = {slot->pin, slot->pin_offset + segment->slot_offset};
    bool converts = segment->from_type != segment->to_type;
    return (convert_job){cuda_pointer(segment->to), cuda_pointer(from), (uint32_t)segment->size,
                         converts ? CONVERSION_KEY(segment->from_type, segment->to_type) : NO_CONVERSION};
}

/* A launch sends all of its parameters to the device, so one segment goes without the table. */
static mqy_result launch_one(const mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segment)
{
    convert_job job = job_of(slot, segment);
    return cuda_launch(port, KERNEL_CONVERT, divide_up(job.size, CONVERT_TILE_SIZE), slot->stream,
                       (void *[]){&job});
}

static mqy_result launch_table(const mqy_port *port, const mqy_slot *slot,
                               const mqy_convert_segment *segments, size_t count)
{
    scatter_job job = {.count = (uint32_t)count};
    uint64_t blocks = 0;
    for (size_t i = 0; i < count; i++) {
        job.first_blocks[i] = (uint32_t)blocks;
        job.pieces[i] = job_of(slot, &segments[i]);
        blocks += divide_up(segments[i].size, CONVERT_TILE_SIZE);
    }
    return cuda_launch(port, KERNEL_SCATTER, blocks, slot->stream, (void *[]){&job});
}

static mqy_result launch_all(const mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                             size_t count)
{
    if (count == 1)
        return launch_one(port, slot, segments);
    for (size_t done = 0; done < count; done += MOST_SCATTERED_PIECES)
        TRY(launch_table(port, slot, segments + done, min_u64(count - done, MOST_SCATTERED_PIECES)));
    return MQY_OK;
}

static mqy_result convert(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                          size_t count)
{
    if (!cuda_has_kernels(port))
        return defaults.convert(port, slot, segments, count);
    return IN_CONTEXT(port, launch_all(port, slot, segments, count));
}

void cuda_attach_conversion(mqy_adapter_table *table)
{
    defaults.convert = table->convert;
    table->convert = convert;
}
