/* The least that an adapter is: the required slots, each a call into the driver. Fills, rects, conversions,
 * file I/O and moves between devices come from the table's defaults. */
#include "toy_driver.h"

#include <memquay/adapter.h>

#include <inttypes.h>
#include <stdio.h>

static const mqy_services *services;

static mqy_result no_room_for(const mqy_port *port, const char *what)
{
    services->set_error("toy:%u has no room for %s", port->device_index, what);
    return MQY_ERROR_OUT_OF_MEMORY;
}

static mqy_result device_count(uint32_t *count)
{
    *count = 1;
    return MQY_OK;
}

static mqy_result device_describe(uint32_t index, mqy_device_traits *traits)
{
    snprintf(traits->name, sizeof traits->name, "Toy device %u", index);
    traits->memory_size = TOY_MEMORY_SIZE;
    traits->kind = MQY_DEVICE_CPU;
    return MQY_OK;
}

/* A driver that has contexts would keep one in port->state. */
static mqy_result open_or_close(mqy_port *port)
{
    (void)port;
    return MQY_OK;
}

static mqy_result allocate(mqy_port *port, uint64_t size, void **memory)
{
    *memory = toy_allocate(size);
    if (*memory)
        return MQY_OK;
    services->set_error("toy:%u has no room for %" PRIu64 " bytes", port->device_index, size);
    return MQY_ERROR_OUT_OF_MEMORY;
}

static mqy_result deallocate(mqy_port *port, void *memory, uint64_t size)
{
    (void)port;
    (void)size;
    toy_free(memory);
    return MQY_OK;
}

static mqy_result stream_create(mqy_port *port, const mqy_stream_desc *desc, void **stream)
{
    (void)desc;
    *stream = toy_stream_create();
    return *stream ? MQY_OK : no_room_for(port, "a stream");
}

static mqy_result stream_destroy(mqy_port *port, void *stream)
{
    (void)port;
    toy_stream_destroy(stream);
    return MQY_OK;
}

static mqy_result stream_query(mqy_port *port, void *stream)
{
    (void)port;
    return toy_stream_is_idle(stream) ? MQY_OK : MQY_NOT_READY;
}

static mqy_result stream_wait(mqy_port *port, void *stream, void *event)
{
    return toy_await(stream, event) ? MQY_OK : no_room_for(port, "a wait");
}

static mqy_result event_create(mqy_port *port, void **event)
{
    *event = toy_event_create();
    return *event ? MQY_OK : no_room_for(port, "an event");
}

static mqy_result event_destroy(mqy_port *port, void *event)
{
    (void)port;
    toy_event_destroy(event);
    return MQY_OK;
}

static mqy_result event_record(mqy_port *port, void *event, void *stream)
{
    return toy_signal(stream, event) ? MQY_OK : no_room_for(port, "a signal");
}

/* Work that can fail after it has been accepted would be reported here. */
static mqy_result event_query(mqy_port *port, void *event)
{
    (void)port;
    return toy_event_is_pending(event) ? MQY_NOT_READY : MQY_OK;
}

static mqy_result event_wait(mqy_port *port, void *event)
{
    (void)port;
    toy_event_wait(event);
    return MQY_OK;
}

static mqy_result write_segments(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    for (const mqy_host_segment *each = segments; each < segments + count; each++) {
        if (!toy_upload(stream, each->device.memory, each->device.offset, each->host, each->size))
            return no_room_for(port, "a write");
    }
    return MQY_OK;
}

static mqy_result read_segments(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    for (const mqy_host_segment *each = segments; each < segments + count; each++) {
        if (!toy_download(stream, each->host, each->device.memory, each->device.offset, each->size))
            return no_room_for(port, "a read");
    }
    return MQY_OK;
}

static mqy_result copy_segments(mqy_port *port, void *stream, const mqy_copy_segment *segments, size_t count)
{
    for (const mqy_copy_segment *each = segments; each < segments + count; each++) {
        if (!toy_copy(stream, each->to.memory, each->to.offset, each->from.memory, each->from.offset,
                      each->size))
            return no_room_for(port, "a copy");
    }
    return MQY_OK;
}

static mqy_result attach(mqy_adapter_table *table, const mqy_services *offered)
{
    services = offered;
    table->device_count = device_count;
    table->device_describe = device_describe;
    table->open = open_or_close;
    table->close = open_or_close;
    table->allocate = allocate;
    table->deallocate = deallocate;
    table->stream_create = stream_create;
    table->stream_destroy = stream_destroy;
    table->stream_query = stream_query;
    table->stream_wait = stream_wait;
    table->event_create = event_create;
    table->event_destroy = event_destroy;
    table->event_record = event_record;
    table->event_query = event_query;
    table->event_wait = event_wait;
    table->write = write_segments;
    table->read = read_segments;
    table->copy = copy_segments;
    return MQY_OK;
}

MQY_DEFINE_ADAPTER("toy", attach)
