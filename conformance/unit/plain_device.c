#include "plain_device.h"

#include "kernels/host_bytes.h"
#include "pool/host_memory.h"
#include "transfer/defaults/shapes.h"

/* In place of the pool's: staging falls back on it when the driver has no memory. */
mqy_result host_pages_map(uint64_t size, const numa_node *node, char **pages)
{
    (void)node;
    *pages = NULL;
    return FAIL(MQY_ERROR_OUT_OF_MEMORY, "no room for %" PRIu64 " bytes", size);
}

static mqy_result allocate_pinned(mqy_port *port, uint64_t size, void **host, void **pin)
{
    if (((plain_device *)port)->lanes_left-- <= 0)
        return MQY_ERROR_OUT_OF_MEMORY;
    *pin = *host = malloc(size);
    return *host ? MQY_OK : MQY_ERROR_OUT_OF_MEMORY;
}

static mqy_result deallocate_pinned(mqy_port *port, void *host, void *pin)
{
    (void)port, (void)pin;
    free(host);
    return MQY_OK;
}

static mqy_result open_or_close(mqy_port *port)
{
    (void)port;
    return MQY_OK;
}

static mqy_result create_event(mqy_port *port, void **event)
{
    *event = port;
    return MQY_OK;
}

static mqy_result create_stream(mqy_port *port, const mqy_stream_desc *desc, void **stream)
{
    (void)desc;
    return create_event(port, stream);
}

static mqy_result use_handle(mqy_port *port, void *handle)
{
    return handle == port ? MQY_OK : MQY_ERROR_INVALID_ARGUMENT;
}

static mqy_result record_event(mqy_port *port, void *event, void *stream)
{
    TRY(use_handle(port, event));
    return use_handle(port, stream);
}

static char *address_of(mqy_location at)
{
    return (char *)at.memory + at.offset;
}

static mqy_result write_runs(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(address_of(segments[i].device), segments[i].host, segments[i].size);
    return use_handle(port, stream);
}

static mqy_result read_runs(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(segments[i].host, address_of(segments[i].device), segments[i].size);
    return use_handle(port, stream);
}

static mqy_result write_rect(mqy_port *port, void *stream, const mqy_host_rect *rect)
{
    copy_rect_on_host(address_of(rect->device), rect->device_pitches, rect->host, rect->host_pitches,
                      rect->extent);
    return use_handle(port, stream);
}

static mqy_result read_rect(mqy_port *port, void *stream, const mqy_host_rect *rect)
{
    copy_rect_on_host(rect->host, rect->host_pitches, address_of(rect->device), rect->device_pitches,
                      rect->extent);
    return use_handle(port, stream);
}

mqy_result plain_device_open(plain_device *self, int lanes)
{
    static const mqy_adapter_table table = {
        .open = open_or_close,
        .close = open_or_close,
        .stream_create = create_stream,
        .stream_destroy = use_handle,
        .event_create = create_event,
        .event_destroy = use_handle,
        .event_record = record_event,
        .event_query = use_handle,
        .write = write_runs,
        .read = read_runs,
        .write_rect = write_rect,
        .read_rect = read_rect,
        .copy_blocks = default_copy_blocks,
        .allocate_pinned = allocate_pinned,
        .deallocate_pinned = deallocate_pinned,
    };
    memset(self, 0, sizeof *self);
    self->lanes_left = lanes;
    return staged_port_open(&self->staged, &table, 0, &(mqy_device_traits){0}, NULL);
}
