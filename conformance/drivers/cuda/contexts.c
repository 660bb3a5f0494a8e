/* Contexts, primary and other, and each thread's stack of them. */
#include "streams.h"

#include <stdlib.h>

enum {
    DEEPEST_STACK = 16
};

static context *all_contexts;
static uint64_t last_id;

static _Thread_local context *stack[DEEPEST_STACK];
static _Thread_local size_t stack_depth;

static context *add_context(device *holder, bool is_primary)
{
    context *added = engine_new(sizeof *added);
    *added = (context){.device = holder, .is_primary = is_primary, .next = all_contexts};
    all_contexts = added;
    return added;
}

context *context_of(CUcontext handle)
{
    for (context *each = all_contexts; each; each = each->next) {
        if (each == (context *)handle && (each->is_primary || each->id != 0))
            return each;
    }
    violation("stale-handle", "%p is no live context", (void *)handle);
}

static context *top_of_stack(void)
{
    return stack_depth > 0 ? stack[stack_depth - 1] : NULL;
}

static void push(context *pushed)
{
    if (stack_depth == DEEPEST_STACK)
        violation("context-stack", "a thread has pushed %d contexts without popping them", DEEPEST_STACK);
    stack[stack_depth++] = pushed;
}

CUresult find_current_context(context **current)
{
    *current = top_of_stack();
    if (!*current)
        return CUDA_ERROR_INVALID_CONTEXT;
    return (*current)->id != 0 ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult check_current(const context *owner, const char *what)
{
    context *current;
    CHECK(find_current_context(&current));
    if (current != owner)
        violation("other-context", "the %s is of a context on device %s, but another on device %s is current",
                  what, owner->device->name, current->device->name);
    return CUDA_SUCCESS;
}

/* Drops the lock meanwhile. */
static void drain(context *busy)
{
    while (busy->pending_commands > 0)
        milestone_wait(&busy->idle, FOREVER);
}

/* The context is idle. Only a reset may take resources with it, so that leaks show. */
static void deactivate(context *ended, bool is_reset)
{
    if (ended->null_stream)
        resource_destroy(&ended->null_stream->base);
    if (ended->resources && !is_reset)
        violation("live-children", "a context on device %s ends before its %s", ended->device->name,
                  ended->resources->type->handle.name);
    for (resource **link = &ended->resources; *link;) {
        if ((*link)->type->outlives_reset)
            link = &(*link)->next;
        else
            resource_destroy(*link);
    }
    free(ended->peer_ids);
    ended->peer_ids = NULL;
    ended->peer_count = 0;
    ended->null_stream = NULL;
    ended->id = 0;
}

static CUresult find_primary(CUdevice ordinal, context **primary)
{
    static context *primaries[DEVICE_COUNT];
    device *holder;
    CHECK(find_device(ordinal, &holder));
    if (!primaries[ordinal])
        primaries[ordinal] = add_context(holder, true);
    *primary = primaries[ordinal];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    ENTER_DRIVER();
    context *primary;
    CHECK(find_primary(dev, &primary));
    primary->retains++;
    if (primary->id == 0)
        primary->id = ++last_id;
    *pctx = (CUcontext)primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    ENTER_DRIVER();
    context *primary;
    CHECK(find_primary(dev, &primary));
    if (primary->retains == 1)
        drain(primary);
    if (primary->retains == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--primary->retains == 0)
        deactivate(primary, false);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    ENTER_DRIVER();
    context *primary;
    CHECK(find_primary(dev, &primary));
    drain(primary);
    deactivate(primary, true);
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice ordinal)
{
    ENTER_DRIVER();
    (void)flags;
    device *holder;
    CHECK(find_device(ordinal, &holder));
    context *made = add_context(holder, false);
    made->id = ++last_id;
    push(made);
    *handle = (CUcontext)made;
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext ctx)
{
    ENTER_DRIVER();
    context *ended = context_of(ctx);
    if (ended->is_primary)
        return CUDA_ERROR_INVALID_CONTEXT;
    drain(ended);
    deactivate(ended, false);
    if (top_of_stack() == ended)
        stack_depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    ENTER_DRIVER();
    if (!ctx)
        return CUDA_ERROR_INVALID_VALUE;
    push(context_of(ctx));
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    ENTER_DRIVER();
    if (stack_depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (pctx)
        *pctx = (CUcontext)top_of_stack();
    stack_depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    ENTER_DRIVER();
    *pctx = (CUcontext)top_of_stack();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device_handle)
{
    ENTER_DRIVER();
    context *current;
    CHECK(find_current_context(&current));
    *device_handle = current->device->ordinal;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *id)
{
    ENTER_DRIVER();
    const context *asked = ctx ? context_of(ctx) : top_of_stack();
    if (!asked)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (asked->id == 0)
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    *id = asked->id;
    return CUDA_SUCCESS;
}
