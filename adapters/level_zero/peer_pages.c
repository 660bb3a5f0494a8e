/* Copies from another device's pages. Intel's driver would give this device only the first page of the range,
 * and would go on using that after it has been unmapped. So the peer's own engine reads them, into host
 * memory. */
#include "streams.h"

typedef struct run {
    void *to;
    const void *from;
    uint64_t size;
} run;

static mqy_result append_run(append_point *point, const void *work)
{
    const run *bytes = work;
    return APPEND(zeCommandListAppendMemoryCopy, point, bytes->to, bytes->from, bytes->size);
}

bool level_zero_reads_peer_pages(const mqy_port *port, const general_copy *copy)
{
    address_space *source = level_zero_entry((copy->peer ? copy->peer : port)->device_index)->space;
    return source != level_zero_entry(port->device_index)->space &&
           address_space_find(source, copy_end_address(&copy->from)).end != 0;
}

mqy_result level_zero_copy_peer_pages(mqy_port *port, void *stream, const general_copy *copy)
{
    void *stop;
    TRY(stream_find_host_scratch(port, stream, &stop));
    for (uint64_t done = 0; done < copy->extent.width; done += SCRATCH_SIZE) {
        uint64_t size = min_u64(copy->extent.width - done, SCRATCH_SIZE);
        TRY(stream_put_on_peer(port, stream, copy->peer, append_run,
                               &(run){stop, copy_end_address(&copy->from) + done, size}));
        mqy_host_segment arrival = {
            {copy->to.at.memory, copy->to.at.offset + done}, stop, size, copy->engine};
        TRY(port->table->write(port, stream, &arrival, 1));
    }
    return MQY_OK;
}
