#include "events.h"

#include "streams.h"

#include <stdlib.h>

/* The first timestamp that is asked for. Events may lie before it too. */
#define CLOCK_START (UINT64_C(1) << 60)

static mqy_result create(level_zero_event value, void **handle)
{
    level_zero_event *event = malloc(sizeof *event);
    if (!event)
        return REFUSE_NO_MEMORY("an event");
    *event = value;
    *handle = event;
    return MQY_OK;
}

mqy_result event_adopt(ze_event_handle_t native, void **handle)
{
    return create((level_zero_event){.native = native}, handle);
}

static mqy_result event_create(mqy_port *port, void **handle)
{
    (void)port;
    return create((level_zero_event){0}, handle);
}

static mqy_result event_create_timed(mqy_port *port, void **handle)
{
    (void)port;
    return create((level_zero_event){.is_timed = true}, handle);
}

static mqy_result event_destroy(mqy_port *port, void *handle)
{
    (void)port;
    level_zero_event event = *(level_zero_event *)handle;
    free(handle);
    mark_release(event.held);
    return event.native && !event.held ? ZE(zeEventDestroy, event.native) : MQY_OK;
}

static mqy_result event_record(mqy_port *port, void *handle, void *stream)
{
    level_zero_event *event = handle;
    mark *reached;
    TRY(stream_mark(port, stream, event->is_timed, &reached));
    mark_release(event->held);
    event->held = reached;
    event->native = reached->event;
    event->recorded_at = event->is_timed ? host_time() : 0;
    return MQY_OK;
}

static mqy_result stream_wait(mqy_port *port, void *stream, void *event)
{
    return stream_wait_for(port, stream, ((level_zero_event *)event)->native);
}

static mqy_result event_query(mqy_port *port, void *handle)
{
    const level_zero_event *event = handle;
    return event->held ? level_zero_query(port->state, event->held) : ZE(zeEventQueryStatus, event->native);
}

static mqy_result event_wait(mqy_port *port, void *event)
{
    return level_zero_wait(port->state, ((level_zero_event *)event)->native);
}

static mqy_result check(mqy_port *port, void *stream)
{
    (void)stream;
    return level_zero_check(port->state);
}

/* The device's counter wraps, on some within an hour. The host's clock tells how often it has. */
static int64_t ticks_since_first(const level_zero_device *device, const level_zero_event *event)
{
    double seconds = (double)(int64_t)(event->recorded_at - device->first_host_time) / SECOND_NS;
    uint64_t expected = (uint64_t)(int64_t)(seconds * (double)device->ticks_per_second);
    uint64_t late = (*event->held->ticks - device->first_ticks - expected) & device->tick_mask;
    return (int64_t)(expected + (late > device->tick_mask / 2 ? late | ~device->tick_mask : late));
}

static mqy_result event_time(mqy_port *port, void *handle, uint64_t *nanoseconds)
{
    level_zero_device *device = port->state;
    const level_zero_event *event = handle;
    pthread_mutex_lock(&device->clock_lock);
    if (!device->clock_is_set) {
        device->first_ticks = *event->held->ticks;
        device->first_host_time = event->recorded_at;
        device->clock_is_set = true;
    }
    int64_t ticks = ticks_since_first(device, event);
    pthread_mutex_unlock(&device->clock_lock);
    int64_t rate = (int64_t)device->ticks_per_second;
    *nanoseconds = CLOCK_START + (uint64_t)(ticks / rate * SECOND_NS + ticks % rate * SECOND_NS / rate);
    return MQY_OK;
}

void level_zero_attach_events(mqy_adapter_table *table)
{
    table->check = check;
    table->stream_wait = stream_wait;
    table->event_create = event_create;
    table->event_destroy = event_destroy;
    table->event_record = event_record;
    table->event_query = event_query;
    table->event_wait = event_wait;
    table->event_create_timed = event_create_timed;
    table->event_time = event_time;
}
