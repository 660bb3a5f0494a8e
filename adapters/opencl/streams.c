/* Streams and events. OpenCL makes a new cl_event for each command, so an event of ours holds the one that
 * its last record found. */
#include "device.h"

#include <stdlib.h>

typedef struct opencl_event {
    cl_event native;
    cl_event resumption; /* the user event that a paused stream waits for, or NULL */
    event_list commands; /* those whose failure it reports */
    bool is_timed;
    bool may_be_stalled;
} opencl_event;

static void replace_event(cl_event *held, cl_event event)
{
    if (*held)
        cl.clReleaseEvent(*held);
    *held = event;
}

static mqy_result keep_order(const opencl_stream *stream)
{
    return stream->is_out_of_order ? OPENCL(clEnqueueBarrierWithWaitList, stream->queue, 0, NULL, NULL)
                                   : MQY_OK;
}

static mqy_result note_command(opencl_stream *stream, cl_event event)
{
    cl.clRetainEvent(event);
    stream->unrecorded.events[stream->unrecorded.count++] = event;
    replace_event(&stream->newest, event);
    return keep_order(stream);
}

/* Whether work that is put on it now may lie behind work of the caller's. */
static bool may_be_stalled(const opencl_stream *stream)
{
    cl_int state;
    return stream->is_lent || (stream->callers_gate &&
                               (event_state(stream->callers_gate, &state) != MQY_OK || state > CL_COMPLETE));
}

mqy_result opencl_begin_command(opencl_stream *stream, cl_mem written, cl_mem read)
{
    TRY(event_list_reserve(&stream->unrecorded));
    TRY(keep_order(stream));
    return stream->uses ? pending_uses_begin(stream->uses, stream->queue, written, read) : MQY_OK;
}

mqy_result opencl_end_command(opencl_stream *stream, mqy_result outcome, const cl_event *event)
{
    if (stream->uses)
        pending_uses_end(stream->uses, outcome == MQY_OK ? *event : NULL, may_be_stalled(stream));
    return outcome == MQY_OK ? note_command(stream, *event) : outcome;
}

static pending_uses *uses_of(const mqy_port *port)
{
    opencl_device *device = port->state;
    return device->queues_share_memory ? NULL : &device->uses;
}

mqy_result opencl_find_scratch(const mqy_port *port, opencl_stream *stream)
{
    cl_int status = CL_SUCCESS;
    if (!stream->scratch)
        stream->scratch =
            cl.clCreateBuffer(port->native_context, CL_MEM_READ_WRITE, port->slot_size, NULL, &status);
    return opencl_result("clCreateBuffer", status);
}

static mqy_result stream_create(mqy_port *port, const mqy_stream_desc *desc, void **handle)
{
    const opencl_device *device = port->state;
    opencl_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return REFUSE_NO_MEMORY("a stream");
    stream->uses = uses_of(port);
    cl_int status;
    cl_command_queue_properties properties =
        desc->flags & MQY_QUEUE_PROFILING ? CL_QUEUE_PROFILING_ENABLE : 0;
    stream->queue = cl.clCreateCommandQueue(device->context, device->id, properties, &status);
    if (status == CL_SUCCESS)
        *handle = stream;
    else
        free(stream);
    return opencl_result("clCreateCommandQueue", status);
}

mqy_result opencl_adopt_stream(const mqy_port *port, cl_command_queue queue, void **handle)
{
    const opencl_device *device = port->state;
    cl_context context;
    cl_device_id id;
    cl_command_queue_properties properties;
    if (!queue)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT, "opencl:%u has no null stream", port->device_index);
    TRY(OPENCL_INFO(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, &context));
    TRY(OPENCL_INFO(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, &id));
    TRY(OPENCL_INFO(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, &properties));
    if (context != device->context || id != device->id)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT,
                      "the cl_command_queue is of another %s than the one in use on opencl:%u",
                      id != device->id ? "device" : "cl_context", port->device_index);
    opencl_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return REFUSE_NO_MEMORY("a stream");
    *stream = (opencl_stream){queue, uses_of(port), .is_lent = true,
                              .is_out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0};
    *handle = stream;
    return MQY_OK;
}

static void free_stream(opencl_stream *stream)
{
    if (stream->uses)
        pending_uses_forget_queue(stream->uses, stream->queue);
    replace_event(&stream->newest, NULL);
    replace_event(&stream->callers_gate, NULL);
    event_list_free(&stream->unrecorded);
    if (stream->scratch)
        cl.clReleaseMemObject(stream->scratch);
    free(stream);
}

static mqy_result stream_destroy(mqy_port *port, void *handle)
{
    (void)port;
    cl_command_queue queue = ((opencl_stream *)handle)->queue;
    free_stream(handle);
    return OPENCL(clReleaseCommandQueue, queue);
}

/* A failure is for the events to show. */
static mqy_result stream_query(mqy_port *port, void *handle)
{
    (void)port;
    const opencl_stream *stream = handle;
    cl_int failure;
    mqy_result result = event_list_query(stream->newest, &stream->unrecorded, &failure);
    if (result == MQY_NOT_READY)
        TRY(OPENCL(clFlush, stream->queue));
    TRY(result);
    return stream->is_lent ? MQY_ERROR_UNSUPPORTED : MQY_OK;
}

static mqy_result stream_wait(mqy_port *port, void *handle, void *event)
{
    (void)port;
    opencl_stream *stream = handle;
    cl_event barrier;
    TRY(OPENCL(clEnqueueBarrierWithWaitList, stream->queue, 1, &((opencl_event *)event)->native, &barrier));
    replace_event(&stream->newest, barrier);
    if (stream->uses && ((opencl_event *)event)->may_be_stalled) {
        cl.clRetainEvent(barrier);
        replace_event(&stream->callers_gate, barrier);
    }
    return MQY_OK;
}

static mqy_result create_event(cl_event native, bool is_timed, void **handle)
{
    opencl_event *event = malloc(sizeof *event);
    if (!event)
        return REFUSE_NO_MEMORY("an event");
    *event = (opencl_event){native, .is_timed = is_timed, .may_be_stalled = native != NULL};
    *handle = event;
    return MQY_OK;
}

static mqy_result event_create(mqy_port *port, void **handle)
{
    (void)port;
    return create_event(NULL, false, handle);
}

static mqy_result event_create_timed(mqy_port *port, void **handle)
{
    (void)port;
    return create_event(NULL, true, handle);
}

/* One queue may wait for another's event only after that one has been flushed. */
mqy_result opencl_adopt_event(const mqy_port *port, cl_event event, void **handle)
{
    cl_context context;
    cl_command_queue queue;
    cl_int state;
    TRY(OPENCL_INFO(clGetEventInfo, event, CL_EVENT_CONTEXT, &context));
    if (context != port->native_context)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT,
                      "the cl_event is of another cl_context than the one in use on opencl:%u",
                      port->device_index);
    TRY(OPENCL_INFO(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE, &queue));
    TRY(event_state(event, &state));
    if (queue && state == CL_QUEUED)
        TRY(OPENCL(clFlush, queue));
    return create_event(event, false, handle);
}

static mqy_result event_destroy(mqy_port *port, void *event)
{
    (void)port;
    replace_event(&((opencl_event *)event)->native, NULL);
    replace_event(&((opencl_event *)event)->resumption, NULL);
    event_list_free(&((opencl_event *)event)->commands);
    free(event);
    return MQY_OK;
}

static mqy_result enqueue_pause(const mqy_port *port, opencl_stream *stream, opencl_event *pause)
{
    cl_int status;
    cl_event barrier;
    pause->resumption = cl.clCreateUserEvent(port->native_context, &status);
    TRY(opencl_result("clCreateUserEvent", status));
    TRY(OPENCL(clEnqueueMarkerWithWaitList, stream->queue, 0, NULL, &pause->native));
    TRY(OPENCL(clFlush, stream->queue));
    TRY(OPENCL(clEnqueueBarrierWithWaitList, stream->queue, 1, &pause->resumption, &barrier));
    replace_event(&stream->newest, barrier);
    return MQY_OK;
}

static mqy_result stream_pause(mqy_port *port, void *stream, void **event)
{
    TRY(event_create(port, event));
    mqy_result result = enqueue_pause(port, stream, *event);
    if (result != MQY_OK)
        event_destroy(port, *event);
    return result;
}

static mqy_result stream_resume(mqy_port *port, void *event)
{
    (void)port;
    return OPENCL(clSetUserEventStatus, ((opencl_event *)event)->resumption, CL_COMPLETE);
}

/* The newest command's own event will do, unless the caller may have put work behind it. */
static mqy_result event_record(mqy_port *port, void *handle, void *stream_handle)
{
    (void)port;
    opencl_event *event = handle;
    opencl_stream *stream = stream_handle;
    if (!stream->newest || stream->is_lent || event->is_timed) {
        cl_event marker;
        TRY(event_list_reserve(&stream->unrecorded));
        TRY(OPENCL(clEnqueueMarkerWithWaitList, stream->queue, 0, NULL, &marker));
        TRY(note_command(stream, marker)); /* it shows the failures of the caller's work */
    }
    TRY(OPENCL(clRetainEvent, stream->newest));
    replace_event(&event->native, stream->newest);
    event->may_be_stalled = may_be_stalled(stream);
    event_list_empty(&event->commands);
    event_list emptied = event->commands;
    event->commands = stream->unrecorded;
    stream->unrecorded = emptied;
    return OPENCL(clFlush, stream->queue);
}

static mqy_result event_query(mqy_port *port, void *handle)
{
    (void)port;
    const opencl_event *event = handle;
    cl_int failure;
    TRY(event_list_query(event->native, &event->commands, &failure));
    return opencl_result("a command on the device", failure);
}

static mqy_result event_wait(mqy_port *port, void *event)
{
    (void)port;
    return OPENCL(clWaitForEvents, 1, &((opencl_event *)event)->native);
}

static mqy_result event_time(mqy_port *port, void *event, uint64_t *nanoseconds)
{
    (void)port;
    mqy_result result = OPENCL_INFO(clGetEventProfilingInfo, ((opencl_event *)event)->native,
                                    CL_PROFILING_COMMAND_END, nanoseconds);
    if (result == MQY_ERROR_UNSUPPORTED)
        services->set_error("there are no timestamps: the cl_command_queue lacks CL_QUEUE_PROFILING_ENABLE");
    return result;
}

static mqy_result disown(mqy_port *port, mqy_native_kind kind, void *handle)
{
    (void)port;
    if (kind == MQY_NATIVE_STREAM)
        free_stream(handle);
    else
        free(handle);
    return MQY_OK;
}

static mqy_result lend(mqy_port *port, mqy_native_kind kind, void *handle, void **native)
{
    (void)port;
    if (kind == MQY_NATIVE_EVENT) {
        *native = ((opencl_event *)handle)->native;
    } else {
        opencl_stream *stream = handle;
        stream->is_lent = true;
        *native = stream->queue;
    }
    return MQY_OK;
}

void opencl_attach_streams(mqy_adapter_table *table)
{
    table->stream_create = stream_create;
    table->stream_destroy = stream_destroy;
    table->stream_query = stream_query;
    table->stream_wait = stream_wait;
    table->event_create = event_create;
    table->event_destroy = event_destroy;
    table->event_record = event_record;
    table->event_query = event_query;
    table->event_wait = event_wait;
    table->event_create_timed = event_create_timed;
    table->event_time = event_time;
    table->disown = disown;
    table->lend = lend;
    if (MQY_HAS_MEMBER(mqy_adapter_table, table, stream_resume)) {
        table->stream_pause = stream_pause;
        table->stream_resume = stream_resume;
    }
}
