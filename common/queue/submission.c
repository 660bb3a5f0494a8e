/* Submitting commands, directly or from the queue's own thread. A command depends only on commands of
 * earlier calls, so that thread can simply wait for them. */
#include "queue/command_trace.h"
#include "queue/lent_stream.h"

enum {
    POLL_INTERVAL = 128, /* commands between looks for completed ones, for callers that never wait */
    POLL_LAG = 64        /* a look stops that far short of the newest, which are seldom done yet */
};

static bool only_uses_stream(const command *self)
{
    return self->mode == RUN_ON_STREAM || self->mode == RUN_UNLOCKED;
}

/* Whether the device can do the waiting, once the dependency is on its stream. */
static bool waits_on_device(const command *self, const command *earlier)
{
    const mqy_queue *other = earlier->queue;
    if (self->mode == RUN_WHEN_CALM)
        return other == self->queue;
    return only_uses_stream(self) && other->port && (self->queue->reach >> other->device & 1);
}

static bool needs_stream_wait(const command *self, const command *earlier)
{
    return earlier->queue != self->queue && !command_is_complete(earlier);
}

static bool dependencies_allow_launch(const command *self)
{
    for (size_t i = 0; i < self->dependencies.count; i++) {
        command *earlier = self->dependencies.links[i].command;
        if (earlier->state == COMMAND_HELD || (!waits_on_device(self, earlier) && !command_poll(earlier)))
            return false;
        if (needs_stream_wait(self, earlier))
            command_ensure_fence(earlier);
    }
    return true;
}

static void await_dependencies(const command *self)
{
    for (size_t i = 0; i < self->dependencies.count; i++) {
        command *earlier = self->dependencies.links[i].command;
        if (waits_on_device(self, earlier)) {
            command_wait_submitted(earlier);
            command_ensure_fence(earlier);
        } else {
            command_await(earlier);
        }
    }
}

static void order_stream_behind_dependencies(const command *self)
{
    mqy_queue *queue = self->queue;
    for (size_t i = 0; i < self->dependencies.count; i++) {
        const command *earlier = self->dependencies.links[i].command;
        if (!needs_stream_wait(self, earlier))
            continue;
        const fence *done = command_fence(earlier);
        if (done->armed && PORT_CALL(stream_wait, queue->port, queue->stream, done->event) != MQY_OK)
            fence_await(earlier->queue->port, done, (backoff){0});
    }
}

/* A command that is skipped still takes its place in the order, since later ones rely on that. */
static void order_and_run(command *self)
{
    order_stream_behind_dependencies(self);
    if (self->prepare)
        self->prepare(self);
    command_inherit_failure(self);
    if (self->run && !self->failure)
        command_fail(self, self->run(self));
}

static void launch(command *self)
{
    if (!trace_is_on) {
        order_and_run(self);
        return;
    }
    command_trace *outer = launching_trace; /* a launch function may queue commands */
    launching_trace = self->trace;
    if (self->trace)
        self->trace->launched_ns = process_now_ns();
    order_and_run(self);
    launching_trace = outer;
}

/* ---- Shared fences ----
 * Recording and querying an event costs as much as a small copy. So brief commands in a row go without,
 * until somebody asks after one of them, or something follows that could take long. */

void queue_arm_shared_fence(mqy_queue *queue)
{
    command *holder = queue->newest;
    if (!queue->first_without_fence)
        return;
    mqy_result result = fence_arm(queue->port, &holder->done, queue->stream);
    for (command *self = queue->first_without_fence; self; self = self->next) {
        command_fail(self, result);
        self->fence_holder = self == holder ? NULL : command_retain(holder);
        atomic_store_explicit(&self->lacks_fence, false, memory_order_release);
    }
    queue->first_without_fence = NULL;
}

command *queue_open_command(const mqy_queue *queue)
{
    command *newest = queue->newest;
    return queue->first_without_fence && newest->takes_more && !newest->failure ? newest : NULL;
}

void command_ensure_fence(command *self)
{
    if (!self->lacks_fence)
        return;
    pthread_mutex_lock(&self->queue->lock);
    if (self->lacks_fence)
        queue_arm_shared_fence(self->queue);
    pthread_mutex_unlock(&self->queue->lock);
}

static bool waits_for_another_queue(const command *self)
{
    for (size_t i = 0; i < self->dependencies.count; i++) {
        if (needs_stream_wait(self, self->dependencies.links[i].command))
            return true;
    }
    return false;
}

/* ---- Held commands ---- */

static void launch_and_fence(command *self)
{
    mqy_queue *queue = self->queue;
    stream_begin_use(self);
    launch(self);
    command_fail(self, fence_arm(queue->port, &self->done, queue->stream));
    /* The next capture may have begun just before the fence was set, and taken it into its graph. */
    while (self->awaits_capture && queue_capture(queue) != NOT_CAPTURED) {
        stream_end_use(self);
        stream_await_capture_end(self);
        stream_begin_use(self);
        command_fail(self, fence_arm(queue->port, &self->done, queue->stream));
    }
    stream_end_use(self);
    if (self->awaits_capture)
        commands_in_callers_hands--;
}

/* Called, and returns, with the lock held. */
static void launch_first_held(mqy_queue *queue)
{
    command *self = command_retain(queue->first_held);
    pthread_mutex_unlock(&queue->lock);
    await_dependencies(self);
    if (!self->left_to_caller)
        stream_await_capture_end(self);
    if (!only_uses_stream(self))
        command_fail(self, stream_await_idle(self));
    if (self->mode == RUN_ON_HOST)
        launch(self);
    else
        launch_and_fence(self);

    pthread_mutex_lock(&queue->lock);
    queue->first_held = self->next;
    self->state = COMMAND_SUBMITTED;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->thread_progressed);

    if (self->mode == RUN_ON_HOST)
        command_poll(self); /* lets go of its file or memory now */
    else if (trace_is_on)
        command_trace_watch(queue);
    command_release(self);
    pthread_mutex_lock(&queue->lock);
}

static void thread_main(void *argument)
{
    mqy_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    for (;;) {
        queue->thread_is_busy = true;
        while (queue->first_held && !queue->first_held->left_to_caller)
            launch_first_held(queue);
        queue->thread_is_busy = false;
        pthread_cond_broadcast(&queue->thread_progressed);
        if (queue->closed || queue->thread_must_close)
            break;
        pthread_cond_wait(&queue->thread_has_work, &queue->lock);
    }
    bool must_close = queue->thread_must_close;
    pthread_mutex_unlock(&queue->lock);
    if (must_close)
        queue_drain_and_close(queue);
    object_release(&queue->storage);
}

static mqy_result start_thread(mqy_queue *queue)
{
    if (queue->has_thread)
        return MQY_OK;
    TRY(process_start_thread("memquay-queue", thread_main, queue));
    object_retain(&queue->storage);
    queue->has_thread = true;
    return MQY_OK;
}

mqy_result queue_wake_thread(mqy_queue *queue)
{
    TRY(start_thread(queue));
    pthread_cond_signal(&queue->thread_has_work);
    return MQY_OK;
}

void queue_run_if_left(command *submitted)
{
    mqy_queue *queue = submitted->queue;
    if (!submitted->left_to_caller)
        return;
    pthread_mutex_lock(&queue->lock);
    launch_first_held(queue);
    if (queue->first_held)
        pthread_cond_signal(&queue->thread_has_work);
    pthread_mutex_unlock(&queue->lock);
}

/* ---- Entering the queue ---- */

static void append(mqy_queue *queue, command *self)
{
    self->sequence = queue->next_sequence++;
    *(queue->newest ? &queue->newest->next : &queue->oldest) = command_retain(self);
    queue->newest = self;
}

static mqy_result enter_held(mqy_queue *queue, command *self, bool unobstructed)
{
    if (!queue->first_held) {
        bool is_left = unobstructed && self->mode == RUN_UNLOCKED;
        TRY(is_left ? start_thread(queue) : queue_wake_thread(queue));
        self->left_to_caller = is_left;
        queue->first_held = self;
    }
    if (self->awaits_capture) {
        commands_in_callers_hands++;
        queue->capturing_thread = pthread_self();
    }
    append(queue, self);
    return MQY_OK;
}

static bool can_launch_under_lock(mqy_queue *queue, const command *self)
{
    if (self->mode != RUN_WHEN_CALM && self->mode != RUN_WHEN_IDLE)
        return self->mode == RUN_ON_STREAM;
    bool is_calm = !queue->stream_is_lent && (!queue->oldest || queue->oldest->sequence >= queue->long_below);
    if (!(is_calm && self->mode == RUN_WHEN_CALM) &&
        PORT_CALL(stream_query, queue->port, queue->stream) != MQY_OK)
        return false;
    queue->long_below = 0;
    return true;
}

static mqy_result enter_locked(mqy_queue *queue, command *self, bool unobstructed)
{
    bool direct = unobstructed && !queue->first_held && can_launch_under_lock(queue, self);
    bool waits = self->may_stall || waits_for_another_queue(self);
    if (waits)
        queue->waiting_below = queue->next_sequence + 1;
    if (!direct || waits || (self->run && !self->is_brief)) {
        queue_arm_shared_fence(queue);
        queue->long_below = queue->next_sequence + 1;
    }
    if (!direct)
        return enter_held(queue, self, unobstructed);

    launch(self);
    atomic_store_explicit(&self->lacks_fence, true, memory_order_relaxed);
    atomic_store_explicit(&self->state, COMMAND_SUBMITTED, memory_order_release);
    append(queue, self);
    if (!queue->first_without_fence)
        queue->first_without_fence = self;
    if (!self->is_brief || queue->stream_is_lent)
        queue_arm_shared_fence(queue);
    return MQY_OK;
}

/* With a reference, or NULL. */
static command *due_for_poll(mqy_queue *queue, command *submitted)
{
    uint64_t turn = submitted->sequence % POLL_INTERVAL;
    if (turn == POLL_INTERVAL - 1 - POLL_LAG)
        queue->next_to_poll = submitted;
    return turn == POLL_INTERVAL - 1 && queue->next_to_poll ? command_retain(queue->next_to_poll) : NULL;
}

mqy_result queue_submit(command *submitted)
{
    mqy_queue *queue = submitted->queue;
    bool unobstructed =
        submitted->mode != RUN_ON_HOST && !submitted->awaits_capture && dependencies_allow_launch(submitted);

    pthread_mutex_lock(&queue->lock);
    mqy_result result = enter_locked(queue, submitted, unobstructed);
    command *due = result == MQY_OK ? due_for_poll(queue, submitted) : NULL;
    pthread_mutex_unlock(&queue->lock);
    if (due)
        command_poll(due);
    command_release(due);
    if (trace_is_on)
        command_trace_watch(queue);
    return result;
}
