#include "streams.h"

#include <stdlib.h>

typedef struct host_call {
    command base;
    CUhostFn function;
    void *argument;
} host_call;

command *commands_on_reservations;

mark *mark_hold(mark *held)
{
    if (held)
        held->holders++;
    return held;
}

void mark_drop(mark *held)
{
    if (held && --held->holders == 0)
        free(held);
}

CUresult mark_wait(mark *awaited, uint64_t timeout)
{
    if (!awaited)
        return CUDA_SUCCESS;
    bool has_passed = milestone_wait(&mark_hold(awaited)->passed, timeout);
    mark_drop(awaited);
    return has_passed ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

/* Its pending commands go on without it. */
static void clean_up_stream(resource *self)
{
    stream *ended = (stream *)self;
    capture_forget(ended);
    mark_drop(ended->last);
}

static const resource_type stream_type = {{"stream"}, .clean_up = clean_up_stream};

static bool is_null_stream(CUstream handle)
{
    return !handle || handle == CU_STREAM_LEGACY;
}

CUresult find_stream(CUstream handle, stream **found)
{
    if (handle == CU_STREAM_PER_THREAD)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!is_null_stream(handle)) {
        *found = resource_of(&stream_type, handle);
        return check_current((*found)->base.owner, "stream");
    }
    context *owner;
    CHECK(find_current_context(&owner));
    if (!owner->null_stream)
        owner->null_stream = resource_create(&stream_type, sizeof(stream), owner);
    *found = owner->null_stream;
    return CUDA_SUCCESS;
}

static void follow(command *added, const stream *earlier)
{
    if (earlier && earlier->last)
        operation_await(&added->work, &earlier->last->passed);
}

static void order_command(const stream *queue, command *added)
{
    follow(added, queue);
    if (queue->is_blocking)
        follow(added, added->owner->null_stream);
    if (queue != added->owner->null_stream)
        return;
    for (const resource *each = added->owner->resources; each; each = each->next) {
        if (each->type == &stream_type && ((const stream *)each)->is_blocking)
            follow(added, (const stream *)each);
    }
}

static void list_if_on_reservations(command *added)
{
    const operand *to = &added->work.to;
    if (!is_reservation(to->memory) && !is_reservation(added->work.from.memory))
        return;
    if (access_to(to->memory, added->owner->device, to->area) != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
        violation("read-only", "the destination at %#" PRIxPTR " is mapped for reading, or has been exported",
                  to->area.address);
    added->next_on_reservations = commands_on_reservations;
    added->link_on_reservations = &commands_on_reservations;
    if (commands_on_reservations)
        commands_on_reservations->link_on_reservations = &added->next_on_reservations;
    commands_on_reservations = added;
}

static void unlist(const command *done)
{
    if (done->link_on_reservations)
        *done->link_on_reservations = done->next_on_reservations;
    if (done->next_on_reservations)
        done->next_on_reservations->link_on_reservations = done->link_on_reservations;
}

static void retire_command(operation *work)
{
    command *done = (command *)work;
    unlist(done);
    if (done->finish)
        done->finish(done);
    if (done->module_launches)
        --*done->module_launches;
    if (--done->owner->pending_commands == 0)
        milestone_reach(&done->owner->idle);
    done->end->time = engine_now();
    milestone_reach(&done->end->passed);
    mark_drop(done->end);
}

void stream_append(stream *queue, command *added, const char *engine)
{
    if (queue->capture_status != CU_STREAM_CAPTURE_STATUS_NONE)
        violation("captured-work", "a %s goes on a stream under capture, where it would not run",
                  added->work.name ? added->work.name : "command");
    context *owner = queue->base.owner;
    owner->pending_commands++;
    owner->idle.is_reached = false;
    if (added->module_launches)
        ++*added->module_launches;
    added->owner = owner;
    added->end = mark_hold(engine_new(sizeof(mark)));
    added->work.retire = retire_command;
    added->work.place = (placement){owner->device->name, engine, 0};

    list_if_on_reservations(added);
    order_command(queue, added);
    mark_drop(queue->last);
    queue->last = mark_hold(added->end);
    operation_submit(&added->work);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned flags)
{
    ENTER_DRIVER();
    context *owner;
    CHECK(find_current_context(&owner));
    if (flags != CU_STREAM_DEFAULT && flags != CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    stream *made = resource_create(&stream_type, sizeof *made, owner);
    made->is_blocking = flags == CU_STREAM_DEFAULT;
    *phStream = made->base.handle;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    ENTER_DRIVER();
    return resource_destroy_in_context(&stream_type, hStream);
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    ENTER_DRIVER();
    context *owner;
    if (is_null_stream(hStream) || hStream == CU_STREAM_PER_THREAD)
        CHECK(find_current_context(&owner));
    else
        owner = ((resource *)resource_of(&stream_type, hStream))->owner;
    *pctx = (CUcontext)owner;
    return CUDA_SUCCESS;
}

static CUresult wait_for_stream(CUstream handle, uint64_t timeout)
{
    stream *queue;
    CHECK(find_stream(handle, &queue));
    if (queue->capture_status != CU_STREAM_CAPTURE_STATUS_NONE) {
        queue->capture_status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    CHECK(check_no_capture());
    return mark_wait(queue->last, timeout);
}

CUresult cuStreamQuery(CUstream hStream)
{
    ENTER_DRIVER();
    return wait_for_stream(hStream, 0);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    ENTER_DRIVER();
    return wait_for_stream(hStream, FOREVER);
}

static void run_host_call(operation *work)
{
    const host_call *call = (host_call *)work;
    is_in_host_function = true;
    call->function(call->argument);
    is_in_host_function = false;
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    ENTER_DRIVER();
    stream *queue;
    CHECK(find_stream(hStream, &queue));
    host_call *call = engine_new(sizeof *call);
    *call = (host_call){{.work = {.run = run_host_call, .may_block = true}}, fn, userData};
    stream_append(queue, &call->base, NULL);
    return CUDA_SUCCESS;
}
