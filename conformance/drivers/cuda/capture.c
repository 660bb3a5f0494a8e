/* Graph capture: its status, and the calls that spoil it. Graphs stay empty. */
#include "streams.h"

static const resource_type graph_type = {{"graph"}, .clean_up = NULL};

static stream *capturing;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static bool forbids_unsafe_calls(const stream *captured)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
        captured->capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    return pthread_equal(captured->capturing_thread, pthread_self()) ||
           (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
            captured->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult check_no_capture(void)
{
    CUresult result = CUDA_SUCCESS;
    for (stream *each = capturing; each; each = each->next_capturing) {
        if (forbids_unsafe_calls(each)) {
            each->capture_status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
            result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        }
    }
    return result;
}

void capture_forget(stream *queue)
{
    stream **link = &capturing;
    while (*link && *link != queue)
        link = &(*link)->next_capturing;
    if (*link)
        *link = queue->next_capturing;
    queue->capture_status = CU_STREAM_CAPTURE_STATUS_NONE;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER_DRIVER();
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *status)
{
    ENTER_DRIVER();
    stream *queue;
    CHECK(find_stream(hStream, &queue));
    *status = queue->capture_status;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    ENTER_DRIVER();
    stream *queue;
    CHECK(find_stream(hStream, &queue));
    if (queue == queue->base.owner->null_stream)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (queue->capture_status != CU_STREAM_CAPTURE_STATUS_NONE)
        return CUDA_ERROR_ILLEGAL_STATE;
    queue->capture_status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    queue->capture_mode = mode;
    queue->capturing_thread = pthread_self();
    queue->next_capturing = capturing;
    capturing = queue;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *graph)
{
    ENTER_DRIVER();
    stream *queue;
    CHECK(find_stream(hStream, &queue));
    CUstreamCaptureStatus status = queue->capture_status;
    *graph = NULL;
    if (status == CU_STREAM_CAPTURE_STATUS_NONE)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (queue->capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(queue->capturing_thread, pthread_self()))
        return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    capture_forget(queue);
    if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    const resource *made = resource_create(&graph_type, sizeof *made, queue->base.owner);
    *graph = made->handle;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER_DRIVER();
    resource_destroy(resource_of(&graph_type, graph));
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    (void)nodes;
    ENTER_DRIVER();
    resource_of(&graph_type, hGraph);
    *numNodes = 0;
    return CUDA_SUCCESS;
}
