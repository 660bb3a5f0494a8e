/* Lists of blocks. Kernels reach no host memory, so the list goes to the stream's scratch memory first, and
 * so do blocks that lie packed on the host. */
#include "device.h"

static mqy_adapter_table defaults;

static mqy_result write_scratch(opencl_stream *stream, uint64_t offset, uint64_t size, const void *from)
{
    ENQUEUE(clEnqueueWriteBuffer, stream, stream->scratch, NULL, stream->scratch, CL_FALSE, offset, size,
            from);
    return MQY_OK;
}

/* A long list takes a launch for each part that fits. */
static mqy_result copy_on_device(const mqy_port *port, opencl_stream *stream, const mqy_block_copy *copy)
{
    size_t most = port->slot_size / sizeof *copy->blocks;
    for (size_t done = 0; done < copy->count; done += most) {
        mqy_block_copy part = *copy;
        part.blocks += done;
        part.count = min_u64(copy->count - done, most);
        TRY(write_scratch(stream, 0, part.count * sizeof *part.blocks, part.blocks));
        portable_launch launch = launch_of_list(copy->to, copy->from, (mqy_location){stream->scratch, 0},
                                                &part, listed_block_start(copy->blocks, done));
        TRY(opencl_launch(port->state, stream, &launch));
    }
    return MQY_OK;
}

/* In scratch, the list follows the blocks. */
static mqy_result copy_through_scratch(const mqy_port *port, opencl_stream *stream,
                                       const mqy_block_copy *copy, uint64_t list_offset, list_span on_host)
{
    bool writes = (copy->flags & MQY_BLOCKS_FROM_HOST) != 0;
    mqy_location host = writes ? copy->from : copy->to;
    mqy_location scratch = {stream->scratch, host.offset - on_host.begin};
    char *packed = location_address((mqy_location){host.memory, on_host.begin});
    uint64_t list_size = copy->count * sizeof *copy->blocks;
    bool is_one_write =
        writes && packed + list_offset == (const char *)copy->blocks; /* as in a staging slot */
    if (writes)
        TRY(write_scratch(stream, 0, is_one_write ? list_offset + list_size : blocks_size(copy), packed));
    if (!is_one_write)
        TRY(write_scratch(stream, list_offset, list_size, copy->blocks));
    portable_launch launch = launch_of_list(writes ? copy->to : scratch, writes ? scratch : copy->from,
                                            (mqy_location){stream->scratch, list_offset}, copy, 0);
    TRY(opencl_launch(port->state, stream, &launch));
    if (!writes)
        ENQUEUE(clEnqueueReadBuffer, stream, NULL, stream->scratch, stream->scratch, CL_FALSE, 0,
                blocks_size(copy), packed);
    return MQY_OK;
}

static mqy_result copy_blocks(mqy_port *port, void *stream, const mqy_block_copy *copy)
{
    bool is_to_host = (copy->flags & MQY_BLOCKS_TO_HOST) != 0;
    cl_mem from = copy->flags & MQY_BLOCKS_FROM_HOST ? NULL : copy->from.memory;
    if (!blocks_suit_kernel(copy) ||
        !opencl_kernel_can(port->state, PORTABLE_LIST, is_to_host ? NULL : copy->to.memory, from) ||
        opencl_find_scratch(port, stream) != MQY_OK)
        return defaults.copy_blocks(port, stream, copy);
    if (!blocks_cross_link(copy))
        return copy_on_device(port, stream, copy);
    list_span on_host = span_of_blocks(copy, is_to_host);
    uint64_t list_offset = round_up(blocks_size(copy), sizeof(uint64_t));
    if (on_host.end - on_host.begin != blocks_size(copy) ||
        list_offset + copy->count * sizeof *copy->blocks > port->slot_size)
        return defaults.copy_blocks(port, stream, copy);
    return copy_through_scratch(port, stream, copy, list_offset, on_host);
}

void opencl_attach_blocks(mqy_adapter_table *table)
{
    if (!MQY_HAS_MEMBER(mqy_adapter_table, table, copy_blocks))
        return;
    defaults.copy_blocks = table->copy_blocks;
    table->copy_blocks = copy_blocks;
}
