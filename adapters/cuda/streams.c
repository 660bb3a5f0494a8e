/* Streams and events. Their handles are the driver's own. */
#include "device.h"

/* A float holds milliseconds up to this to a tenth of a microsecond. */
#define LONGEST_PRECISE_MS 1000.0f
/* The first anchor's time. Events may lie before it too. */
#define CLOCK_START (UINT64_C(1) << 60)

static mqy_result stream_create(mqy_port *port, const mqy_stream_desc *desc, void **stream)
{
    (void)desc;
    return IN_CONTEXT(port, CUDA(cuStreamCreate, (CUstream *)stream, CU_STREAM_NON_BLOCKING));
}

static mqy_result stream_destroy(mqy_port *port, void *stream)
{
    return IN_CONTEXT(port, CUDA(cuStreamDestroy, stream));
}

static mqy_result stream_query(mqy_port *port, void *stream)
{
    return IN_CONTEXT(port, CUDA(cuStreamQuery, stream));
}

static mqy_result stream_wait(mqy_port *port, void *stream, void *event)
{
    return IN_CONTEXT(port, CUDA(cuStreamWaitEvent, stream, event, 0));
}

static mqy_result stream_call(mqy_port *port, void *stream, void (*function)(void *), void *argument)
{
    return IN_CONTEXT(port, CUDA(cuLaunchHostFunc, stream, function, argument));
}

static mqy_result refuse_capture(CUstream stream)
{
    CUstreamCaptureStatus status;
    TRY(CUDA(cuStreamIsCapturing, stream, &status));
    if (status == CU_STREAM_CAPTURE_STATUS_NONE)
        return MQY_OK;
    services->set_error(
        "the queue's stream is under graph capture, and Memquay's commands cannot be captured");
    return MQY_ERROR_UNSUPPORTED;
}

static mqy_result check(mqy_port *port, void *stream)
{
    return ENQUEUE_IN_CONTEXT(port, stream ? refuse_capture(stream) : MQY_OK);
}

static mqy_result event_create(mqy_port *port, void **event)
{
    return IN_CONTEXT(port, CUDA(cuEventCreate, (CUevent *)event, CU_EVENT_DISABLE_TIMING));
}

static mqy_result event_create_timed(mqy_port *port, void **event)
{
    return IN_CONTEXT(port, CUDA(cuEventCreate, (CUevent *)event, CU_EVENT_DEFAULT));
}

static mqy_result time_from_anchor(cuda_device *device, CUevent event, uint64_t *nanoseconds)
{
    float elapsed = 0;
    if (device->anchor)
        TRY(CUDA(cuEventElapsedTime, &elapsed, device->anchor, event));
    *nanoseconds = device->anchor ? device->anchor_time + (uint64_t)(int64_t)(elapsed * 1e6) : CLOCK_START;
    if (device->anchor && elapsed < LONGEST_PRECISE_MS && elapsed > -LONGEST_PRECISE_MS)
        return MQY_OK;
    if (device->anchor_is_orphan)
        cuda.cuEventDestroy(device->anchor);
    device->anchor = event;
    device->anchor_time = *nanoseconds;
    device->anchor_is_orphan = false;
    return MQY_OK;
}

static mqy_result event_time(mqy_port *port, void *event, uint64_t *nanoseconds)
{
    cuda_device *device = port->state;
    pthread_mutex_lock(&device->clock_lock);
    mqy_result result = IN_CONTEXT(port, time_from_anchor(device, event, nanoseconds));
    pthread_mutex_unlock(&device->clock_lock);
    return result;
}

static bool keep_if_anchor(cuda_device *device, CUevent event)
{
    if (device->anchor != event)
        return false;
    pthread_mutex_lock(&device->clock_lock);
    bool is_anchor = device->anchor == event;
    device->anchor_is_orphan |= is_anchor;
    pthread_mutex_unlock(&device->clock_lock);
    return is_anchor;
}

static mqy_result event_destroy(mqy_port *port, void *event)
{
    return keep_if_anchor(port->state, event) ? MQY_OK : IN_CONTEXT(port, CUDA(cuEventDestroy, event));
}

static mqy_result event_record(mqy_port *port, void *event, void *stream)
{
    return ENQUEUE_IN_CONTEXT(port, CUDA(cuEventRecord, event, stream));
}

static mqy_result event_query(mqy_port *port, void *event)
{
    return IN_CONTEXT(port, CUDA(cuEventQuery, event));
}

static mqy_result event_wait(mqy_port *port, void *event)
{
    return IN_CONTEXT(port, CUDA(cuEventSynchronize, event));
}

void cuda_attach_streams(mqy_adapter_table *table)
{
    table->stream_create = stream_create;
    table->stream_destroy = stream_destroy;
    table->stream_query = stream_query;
    table->stream_wait = stream_wait;
    table->check = check;
    if (MQY_HAS_MEMBER(mqy_adapter_table, table, stream_call))
        table->stream_call = stream_call;
    table->event_create = event_create;
    table->event_destroy = event_destroy;
    table->event_record = event_record;
    table->event_query = event_query;
    table->event_wait = event_wait;
    table->event_create_timed = event_create_timed;
    table->event_time = event_time;
}
