#include "queue/port.h"

#include <stdlib.h>
#include <unistd.h>

bool port_is_lost(mqy_port *port)
{
    return ((watched_port *)port)->has_reported_loss || PORT_CALL(check, port, NULL) == MQY_ERROR_DEVICE_LOST;
}

/* Only for a stream's or an event's result: a copy may fail for its peer's sake. */
static mqy_result note_loss(mqy_port *port, mqy_result result)
{
    if (result == MQY_ERROR_DEVICE_LOST)
        ((watched_port *)port)->has_reported_loss = true;
    return result;
}

static mqy_result record(mqy_port *port, fence *mark, void *stream)
{
    if (!mark->has_event)
        TRY(PORT_CALL(event_create, port, &mark->event));
    mark->has_event = true;
    return PORT_CALL(event_record, port, mark->event, stream);
}

mqy_result fence_arm(mqy_port *port, fence *mark, void *stream)
{
    mqy_result result = record(port, mark, stream);
    mark->armed = result == MQY_OK;
    mqy_result waited = mark->armed ? MQY_OK : stream_await(port, stream, (backoff){0});
    return waited == MQY_OK || waited == MQY_ERROR_UNSUPPORTED ? result : waited;
}

mqy_result fence_query(mqy_port *port, const fence *mark)
{
    return mark->armed ? note_loss(port, PORT_CALL(event_query, port, mark->event)) : MQY_OK;
}

void fence_destroy(mqy_port *port, fence *mark)
{
    if (mark->has_event)
        (void)PORT_CALL(event_destroy, port, mark->event);
    *mark = (fence){0};
}

mqy_result fence_await(mqy_port *port, const fence *mark, backoff wait)
{
    mqy_result result;
    while ((result = fence_query(port, mark)) == MQY_NOT_READY)
        backoff_pause(&wait);
    return result;
}

mqy_result stream_query(mqy_port *port, void *stream)
{
    return note_loss(port, PORT_CALL(stream_query, port, stream));
}

mqy_result stream_await(mqy_port *port, void *stream, backoff wait)
{
    mqy_result result;
    while ((result = stream_query(port, stream)) == MQY_NOT_READY)
        backoff_pause(&wait);
    return result;
}

mqy_result port_await_device(mqy_port *port)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    void *page = aligned_alloc(page_size, page_size);
    void *pin = NULL;
    mqy_result result = page ? PORT_CALL(pin, port, page, page_size, &pin) : FAIL_NO_MEMORY("a page");
    if (result == MQY_OK && pin)
        result = PORT_CALL(unpin, port, page, pin);
    free(page);
    return result;
}
