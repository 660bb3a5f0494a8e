/* Events. Each holds the mark of its latest record, and a wait takes the one that is there at the call. */
#include "streams.h"

typedef struct event {
    resource base;
    mark *recorded;
    bool is_timed;
} event;

static void clean_up_event(resource *self)
{
    mark_drop(((event *)self)->recorded);
}

static const resource_type event_type = {{"event"}, .clean_up = clean_up_event};

CUresult cuEventCreate(CUevent *phEvent, unsigned flags)
{
    ENTER_DRIVER();
    context *owner;
    CHECK(find_current_context(&owner));
    if (flags > (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING))
        return CUDA_ERROR_INVALID_VALUE;
    event *made = resource_create(&event_type, sizeof *made, owner);
    made->is_timed = !(flags & CU_EVENT_DISABLE_TIMING);
    *phEvent = made->base.handle;
    return CUDA_SUCCESS;
}

/* Any context will do, since Memquay can own an event of another. */
CUresult cuEventDestroy(CUevent hEvent)
{
    ENTER_DRIVER();
    context *current;
    CHECK(find_current_context(&current));
    resource_destroy(resource_of(&event_type, hEvent));
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    ENTER_DRIVER();
    stream *queue;
    CHECK(find_stream(hStream, &queue));
    event *marker = resource_of(&event_type, hEvent);
    if (marker->base.owner != queue->base.owner)
        return CUDA_ERROR_INVALID_HANDLE;
    stream_append(queue, engine_new(sizeof(command)), NULL);
    mark_drop(marker->recorded);
    marker->recorded = mark_hold(queue->last);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned flags)
{
    ENTER_DRIVER();
    stream *queue;
    CHECK(find_stream(hStream, &queue));
    const event *awaited = resource_of(&event_type, hEvent);
    if (flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    command *wait = engine_new(sizeof *wait);
    if (awaited->recorded)
        operation_await(&wait->work, &awaited->recorded->passed);
    stream_append(queue, wait, NULL);
    return CUDA_SUCCESS;
}

static CUresult wait_for_event(CUevent handle, uint64_t timeout)
{
    const event *awaited = resource_of(&event_type, handle);
    CHECK(check_no_capture());
    return mark_wait(awaited->recorded, timeout);
}

CUresult cuEventQuery(CUevent hEvent)
{
    ENTER_DRIVER();
    return wait_for_event(hEvent, 0);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    ENTER_DRIVER();
    return wait_for_event(hEvent, FOREVER);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent hStart, CUevent hEnd)
{
    ENTER_DRIVER();
    const event *start = resource_of(&event_type, hStart);
    const event *end = resource_of(&event_type, hEnd);
    if (!start->is_timed || !end->is_timed || !start->recorded || !end->recorded ||
        start->base.owner != end->base.owner)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!start->recorded->passed.is_reached || !end->recorded->passed.is_reached)
        return CUDA_ERROR_NOT_READY;
    int64_t nanoseconds = (int64_t)(end->recorded->time - start->recorded->time);
    *milliseconds = (float)((double)nanoseconds / 1e6);
    return CUDA_SUCCESS;
}
