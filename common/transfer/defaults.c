#include "transfer/defaults.h"

#include "queue/port.h"
#include "transfer/convert_host.h"

#include <stdlib.h>

#define CONVERT_SCRATCH_SIZE (512 * KIB)

static mqy_result default_check(mqy_port *port, void *stream)
{
    (void)port;
    (void)stream;
    return MQY_OK;
}

static mqy_result default_address(mqy_port *port, void *memory, void **address)
{
    (void)port;
    (void)memory;
    *address = NULL;
    return MQY_OK;
}

static mqy_result default_pin(mqy_port *port, void *host, uint64_t size, void **pin)
{
    (void)size;
    return default_address(port, host, pin);
}

static mqy_result default_unpin(mqy_port *port, void *host, void *pin)
{
    (void)host;
    return default_check(port, pin);
}

static mqy_result default_zero(mqy_port *port, void *stream, const mqy_zero_segment *segments, size_t count)
{
    static char zeros[MQY_SMALL_TRANSFER];
    for (const mqy_zero_segment *segment = segments; segment < segments + count; segment++) {
        for (uint64_t done = 0; done < segment->size; done += sizeof zeros) {
            mqy_location to = {segment->to.memory, segment->to.offset + done};
            mqy_host_segment piece = {to, zeros, min_u64(sizeof zeros, segment->size - done)};
            TRY(PORT_CALL(write, port, stream, &piece, 1));
        }
    }
    return MQY_OK;
}

static mqy_result convert_through(void *scratch, mqy_port *port, const mqy_slot *slot,
                                  const mqy_convert_segment *segment)
{
    uint64_t to_size = mqy_dtype_size(segment->to_type);
    uint64_t from_size = mqy_dtype_size(segment->from_type);
    const char *from = (const char *)slot->host + segment->slot_offset;
    uint64_t total = segment->size / from_size;
    for (uint64_t done = 0; done < total;) {
        uint64_t count = min_u64(total - done, CONVERT_SCRATCH_SIZE / to_size);
        convert_on_host(scratch, segment->to_type, from + done * from_size, segment->from_type,
                        count * from_size);
        mqy_host_segment piece = {
            {segment->to.memory, segment->to.offset + done * to_size}, scratch, count * to_size};
        mqy_result written = PORT_CALL(write, port, slot->stream, &piece, 1);
        TRY(stream_await(port, slot->stream));
        TRY(written);
        done += count;
    }
    return MQY_OK;
}

mqy_result default_convert(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                           size_t count)
{
    void *scratch = malloc(CONVERT_SCRATCH_SIZE);
    if (!scratch)
        return FAIL_NO_MEMORY("conversion");
    mqy_result result = MQY_OK;
    for (size_t i = 0; i < count && result == MQY_OK; i++)
        result = convert_through(scratch, port, slot, &segments[i]);
    if (process_is_usable())
        free(scratch);
    else
        process_abandon(scratch); /* the device may still be reading it */
    return result;
}

const mqy_adapter_table default_table = {
    .struct_size = sizeof(mqy_adapter_table),
    .check = default_check,
    .address = default_address,
    .pin = default_pin,
    .unpin = default_unpin,
    .zero = default_zero,
    .convert = default_convert,
    .file_read = default_file_read,
};
