/* Streams and events. Their handles are the driver's own. */
#include "device.h"

static mqy_result stream_create(mqy_port *port, void **stream)
{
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
    return IN_CONTEXT(port, stream ? refuse_capture(stream) : MQY_OK);
}

static mqy_result event_create(mqy_port *port, void **event)
{
    return IN_CONTEXT(port, CUDA(cuEventCreate, (CUevent *)event, CU_EVENT_DISABLE_TIMING));
}

static mqy_result event_destroy(mqy_port *port, void *event)
{
    return IN_CONTEXT(port, CUDA(cuEventDestroy, event));
}

static mqy_result event_record(mqy_port *port, void *event, void *stream)
{
    return IN_CONTEXT(port, CUDA(cuEventRecord, event, stream));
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
    table->event_create = event_create;
    table->event_destroy = event_destroy;
    table->event_record = event_record;
    table->event_query = event_query;
    table->event_wait = event_wait;
}
