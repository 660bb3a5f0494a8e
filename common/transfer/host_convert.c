#include "transfer/host_convert.h"

#include "kernels/convert_host.h"
#include "transfer/copy_path.h"
#include "transfer/staging.h"

#include <stdlib.h>

#define CONVERT_SCRATCH_SIZE (512 * KIB)

static mqy_result convert_through(void *scratch, mqy_port *port, const mqy_slot *slot,
                                  const mqy_convert_segment *segment)
{
    char *from = (char *)slot->host + segment->slot_offset;
    if (segment->from_type == segment->to_type) {
        mqy_host_segment copy = {segment->to, from, segment->size, segment->engine};
        return PORT_CALL(write, port, slot->stream, &copy, 1);
    }
    uint64_t to_size = mqy_dtype_size(segment->to_type);
    uint64_t from_size = mqy_dtype_size(segment->from_type);
    uint64_t total = segment->size / from_size;
    for (uint64_t done = 0; done < total;) {
        uint64_t count = min_u64(total - done, CONVERT_SCRATCH_SIZE / to_size);
        convert_on_host(scratch, segment->to_type, from + done * from_size, segment->from_type,
                        count * from_size);
        mqy_host_segment piece = {{segment->to.memory, segment->to.offset + done * to_size},
                                  scratch,
                                  count * to_size,
                                  segment->engine};
        mqy_result written = PORT_CALL(write, port, slot->stream, &piece, 1);
        TRY(stream_await(port, slot->stream, (backoff){0}));
        TRY(written);
        done += count;
    }
    return MQY_OK;
}

static mqy_result convert_all_through(void *scratch, mqy_port *port, const mqy_slot *slot,
                                      const mqy_convert_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(convert_through(scratch, port, slot, &segments[i]));
    return MQY_OK;
}

/* Pinning costs more than it saves here, so this is only for a port that takes nothing else. */
static mqy_result convert_through_pinned(mqy_port *port, const mqy_slot *slot,
                                         const mqy_convert_segment *segments, size_t count)
{
    staging_memory scratch;
    TRY(staging_memory_allocate(port, CONVERT_SCRATCH_SIZE, &scratch));
    mqy_result result = convert_all_through(scratch.host, port, slot, segments, count);
    if (process_is_usable()) /* else the device may still be reading it */
        staging_memory_free(port, &scratch);
    return result;
}

mqy_result host_convert(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                        size_t count)
{
    if (!slot->host)
        return FAIL(MQY_ERROR_UNSUPPORTED, "the host cannot convert a device's memory");
    if (!copy_path_allows_pageable(port))
        return convert_through_pinned(port, slot, segments, count);
    void *scratch = malloc(CONVERT_SCRATCH_SIZE);
    if (!scratch)
        return FAIL_NO_MEMORY("conversion");
    mqy_result result = convert_all_through(scratch, port, slot, segments, count);
    if (process_is_usable())
        free(scratch);
    else
        process_abandon(scratch); /* the device may still be reading it */
    return result;
}
