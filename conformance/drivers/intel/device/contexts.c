#include "intel/device/contexts.h"

#include "intel/device/commands.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define HANG_CHECK_INTERVAL (NANOSECONDS_PER_SECOND / 10)

/* The driver makes one for each engine and keeps it, so none is ever freed. */
typedef struct context {
    batch *first, *last; /* the first is running */
    pthread_cond_t has_work;
    bool has_thread, has_hung;
} context;

static context **contexts; /* id N is at N - 1 */
static uint32_t context_count;
static pthread_cond_t batch_ended = PTHREAD_COND_INITIALIZER;

static context *context_of(uint32_t id)
{
    return id >= 1 && id <= context_count ? contexts[id - 1] : NULL;
}

uint32_t context_create(void)
{
    context *self = engine_new(sizeof *self);
    pthread_cond_init(&self->has_work, NULL);
    contexts = engine_resize(contexts, (context_count + 1) * sizeof(context *));
    contexts[context_count] = self;
    return ++context_count;
}

static _Noreturn void *run_context(void *argument)
{
    context *self = argument;
    engine_lock();
    for (;;) {
        while (!self->first)
            engine_sleep(&self->has_work, FOREVER);
        batch *running = self->first;
        engine_unlock();
        run_batch(running);
        engine_lock();
        self->first = running->next;
        batch_destroy(running);
        pthread_cond_broadcast(&batch_ended);
    }
}

/* A GPU runs none of the program's signal handlers, so a fault on this thread ends the process. */
static void start_thread(context *self)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if ((errno = pthread_create(&thread, NULL, run_context, self)) != 0)
        engine_give_up("start an engine's thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setname_np(thread, "i915-engine");
    pthread_detach(thread);
    self->has_thread = true;
}

int context_submit(const struct drm_i915_gem_execbuffer2 *request)
{
    context *self = context_of((uint32_t)i915_execbuffer2_get_context_id(*request));
    if (!self)
        return ENOENT;
    if (self->has_hung)
        return EIO;
    batch *created;
    int error = batch_create(request, &created);
    if (error)
        return error;
    *(self->first ? &self->last->next : &self->first) = created;
    self->last = created;
    if (!self->has_thread)
        start_thread(self);
    pthread_cond_signal(&self->has_work);
    return 0;
}

/* i915 drops the batches of a context that hangs, and bans it. Their events stay unsignalled. */
static void reset_if_told_to_hang(void)
{
    const char *path = getenv("MEMQUAY_ZE_HANG_FILE");
    if (!path || access(path, F_OK) != 0)
        return;
    for (uint32_t i = 0; i < context_count; i++) {
        for (batch *each = contexts[i]->first; each; each = each->next) {
            each->is_cancelled = true;
            contexts[i]->has_hung = true;
        }
    }
}

int context_report_resets(struct drm_i915_reset_stats *report)
{
    const context *self = context_of(report->ctx_id);
    if (!self)
        return ENOENT;
    reset_if_told_to_hang();
    report->reset_count = 0; /* only an administrator is told */
    report->batch_active = self->has_hung;
    report->batch_pending = 0;
    return 0;
}

int await_object(struct drm_i915_gem_wait *request)
{
    if (!object_of(request->bo_handle))
        return ENOENT;
    uint64_t deadline = request->timeout_ns < 0 ? FOREVER : engine_now() + (uint64_t)request->timeout_ns;
    uint64_t next_check = engine_now() + HANG_CHECK_INTERVAL;
    /* Another thread may close it meanwhile. */
    for (const object *awaited; (awaited = object_of(request->bo_handle)) && awaited->batches > 0;) {
        uint64_t now = engine_now();
        if (now >= deadline)
            return ETIME;
        if (now >= next_check) {
            reset_if_told_to_hang();
            next_check = now + HANG_CHECK_INTERVAL;
        }
        engine_sleep(&batch_ended, min_u64(deadline, next_check));
    }
    return 0;
}
