#include "transfer/staged_copy.h"

#include "transfer/pipeline.h"
#include "transfer/staging.h"

typedef struct staged_copy {
    mqy_port *port; /* whose slots it uses */
    mqy_location device;
    uint64_t size;
    char *host;
    mqy_port *source_port; /* for a relay */
    mqy_location source;
} staged_copy;

static uint64_t chunk_offset(const staged_copy *copy, uint64_t chunk)
{
    return chunk * copy->port->slot_size;
}

static uint64_t chunk_size(const staged_copy *copy, uint64_t chunk)
{
    return min_u64(copy->port->slot_size, copy->size - chunk_offset(copy, chunk));
}

static mqy_host_segment chunk_segment(const staged_copy *copy, mqy_location whole, uint64_t chunk,
                                      const mqy_slot *slot)
{
    return (mqy_host_segment){
        {whole.memory, whole.offset + chunk_offset(copy, chunk)}, slot->host, chunk_size(copy, chunk)};
}

static mqy_result host_to_slot(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_copy *copy = argument;
    memcpy(slot->host, copy->host + chunk_offset(copy, chunk), chunk_size(copy, chunk));
    return MQY_OK;
}

static mqy_result slot_to_host(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_copy *copy = argument;
    memcpy(copy->host + chunk_offset(copy, chunk), slot->host, chunk_size(copy, chunk));
    return MQY_OK;
}

static mqy_result slot_to_device(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_copy *copy = argument;
    mqy_host_segment segment = chunk_segment(copy, copy->device, chunk, slot);
    return PORT_CALL(write, copy->port, slot->stream, &segment, 1);
}

static mqy_result device_to_slot(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_copy *copy = argument;
    mqy_host_segment segment = chunk_segment(copy, copy->device, chunk, slot);
    return PORT_CALL(read, copy->port, slot->stream, &segment, 1);
}

/* It borrows the stream and a fence of this worker's lane on the source, which is idle meanwhile. */
static mqy_result source_to_slot(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_copy *copy = argument;
    mqy_port *port = copy->source_port;
    staging_lane *lane;
    TRY(staging_lane_of(port, false, &lane));
    mqy_host_segment segment = chunk_segment(copy, copy->source, chunk, slot);
    pthread_mutex_lock(&lane->stream->lock);
    mqy_result read = PORT_CALL(read, port, lane->stream->native, &segment, 1);
    mqy_result armed = fence_arm(port, &lane->fences[0], lane->stream->native);
    pthread_mutex_unlock(&lane->stream->lock);
    TRY(armed);
    TRY(fence_await(port, &lane->fences[0]));
    return read;
}

static mqy_result run(staged_copy *copy, mqy_pipeline steps)
{
    steps.struct_size = sizeof steps;
    steps.argument = copy;
    steps.chunk_count = divide_up(copy->size, copy->port->slot_size);
    return pipeline_run(copy->port, &steps);
}

mqy_result staged_write(mqy_port *port, mqy_location to, const void *from, uint64_t size)
{
    staged_copy copy = {.port = port, .device = to, .size = size, .host = (char *)from};
    return run(&copy, (mqy_pipeline){.fill = host_to_slot, .submit = slot_to_device});
}

mqy_result staged_read(mqy_port *port, void *to, mqy_location from, uint64_t size)
{
    staged_copy copy = {.port = port, .device = from, .size = size, .host = to};
    return run(&copy, (mqy_pipeline){.submit = device_to_slot, .drain = slot_to_host});
}

mqy_result staged_relay(mqy_port *to_port, mqy_location to, mqy_port *from_port, mqy_location from,
                        uint64_t size)
{
    staged_copy copy = {
        .port = to_port, .device = to, .size = size, .source_port = from_port, .source = from};
    return run(&copy, (mqy_pipeline){.fill = source_to_slot, .submit = slot_to_device});
}
