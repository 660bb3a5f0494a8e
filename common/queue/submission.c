/* Submitting commands: at once where nothing is in their way, and else as held ones. */
#include "queue/command_trace.h"
#include "queue/job.h"
#include "queue/obstacles.h"
#include "queue/waiters.h"

enum {
    POLL_INTERVAL = 128, /* commands between looks for completed ones, for callers that never wait */
    POLL_LAG = 64        /* a look stops that far short of the newest, which are seldom done yet */
};

bool command_waits_on_device(const command *self, const command *earlier)
{
    const mqy_queue *other = earlier->queue;
    if (self->mode == RUN_WHEN_CALM)
        return other == self->queue;
    return command_only_uses_stream(self) && other->port && (self->queue->reach >> other->device & 1);
}

static bool needs_stream_wait(const command *self, const command *earlier)
{
    return earlier->queue != self->queue && !command_is_complete(earlier);
}

static bool dependencies_allow_launch(const command *self)
{
    for (size_t i = 0; i < self->dependencies.count; i++) {
        command *earlier = self->dependencies.links[i].command;
        if (earlier->state == COMMAND_HELD ||
            (!command_waits_on_device(self, earlier) && !command_poll(earlier)))
            return false;
        if (needs_stream_wait(self, earlier))
            command_ensure_fence(earlier);
    }
    return true;
}

void command_order_stream(const command *self, const command *earlier)
{
    const fence *done = command_fence(earlier);
    if (done->armed &&
        PORT_CALL(stream_wait, self->queue->port, queue_of(self)->stream.native, done->event) != MQY_OK)
        fence_await(earlier->queue->port, done, (backoff){0});
}

/* A command that is skipped still takes its place in the order, since later ones rely on that. */
static void order_and_run(command *self)
{
    for (size_t i = 0; i < self->dependencies.count; i++) {
        if (needs_stream_wait(self, self->dependencies.links[i].command))
            command_order_stream(self, self->dependencies.links[i].command);
    }
    if (self->prepare)
        self->prepare(self);
    command_inherit_failure(self);
    if (self->run && !self->failure)
        command_fail(self, self->run(self));
}

void command_launch(command *self)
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

void queue_arm_shared_fence(queue_state *queue)
{
    assert_held(&queue->lock);
    command *holder = queue->order.newest;
    if (!queue->order.first_without_fence)
        return;
    mqy_result result = fence_arm(queue->identity.port, &holder->done, queue->stream.native);
    for (command *self = queue->order.first_without_fence; self; self = self->next) {
        command_fail(self, result);
        self->fence_holder = self == holder ? NULL : command_retain(holder);
        atomic_store_explicit(&self->lacks_fence, false, memory_order_release);
    }
    queue->order.first_without_fence = NULL;
}

command *queue_open_command(const mqy_queue *queue)
{
    queue_state *state = state_of(queue);
    assert_held(&state->lock);
    command *newest = state->order.newest;
    return state->order.first_without_fence && newest->takes_more && !newest->failure ? newest : NULL;
}

void command_ensure_fence(command *self)
{
    if (!self->lacks_fence)
        return;
    latch_lock(&queue_of(self)->lock);
    if (self->lacks_fence)
        queue_arm_shared_fence(queue_of(self));
    latch_unlock(&queue_of(self)->lock);
}

/* On a lent stream, a command that adds nothing can do with the fence of the one before it. Not so where a
 * fence shows a failure only once: its own then keeps the caller's earlier failures from later commands. */
static bool borrow_fence(const queue_state *queue, command *self)
{
    if (!self->skips_callers_work || !queue->stream.is_lent ||
        !(queue->identity.port->flags & MQY_PORT_FAILURES_LAST))
        return false;
    command *before = queue->order.newest;
    if (before)
        self->fence_holder = command_retain(before->fence_holder ? before->fence_holder : before);
    return true;
}

static bool waits_for_another_queue(const command *self)
{
    for (size_t i = 0; i < self->dependencies.count; i++) {
        if (needs_stream_wait(self, self->dependencies.links[i].command))
            return true;
    }
    return false;
}

/* ---- Entering the queue ---- */

static void append(queue_state *queue, command *self)
{
    self->sequence = queue->order.next_sequence++;
    *(queue->order.newest ? &queue->order.newest->next : &queue->order.oldest) = command_retain(self);
    queue->order.newest = self;
}

static bool is_crossing(const command *self)
{
    for (size_t i = 0; i < self->dependencies.count; i++) {
        const command *earlier = self->dependencies.links[i].command;
        if (earlier->queue != self->queue && earlier->state == COMMAND_HELD)
            return true;
    }
    return false;
}

bool queue_append_held(queue_state *queue, command *self)
{
    assert_held(&queue->lock);
    command_order *order = &queue->order;
    append(queue, self);
    if (self->may_stall || waits_for_another_queue(self))
        order->waiting_below = order->next_sequence;
    if (is_crossing(self)) {
        *(order->first_crossing ? &order->last_crossing->next_crossing : &order->first_crossing) = self;
        order->last_crossing = self;
    }
    if (!order->first_held)
        order->first_held = self;
    return order->first_held == self;
}

bool command_mark_submitted(command *self)
{
    queue_state *queue = queue_of(self);
    assert_held(&queue->lock);
    queue->order.first_held = self->next;
    if (queue->order.first_crossing == self)
        queue->order.first_crossing = self->next_crossing;
    atomic_store_explicit(&self->state, COMMAND_SUBMITTED, memory_order_release);
    command_wake_waiters(self);
    queue_consider_watch(queue);
    return self->next != NULL;
}

static mqy_result enter_held(queue_state *queue, command *self, bool unobstructed)
{
    if (!queue->order.first_held) {
        bool is_left = unobstructed && self->mode == RUN_UNLOCKED;
        TRY(is_left ? queue_start_thread(queue) : queue_wake_thread(queue));
        self->left_to_caller = is_left;
    }
    if (self->awaits_capture) {
        queue->stream.capturing_thread = pthread_self();
        obstacles_forget();
    }
    queue_append_held(queue, self);
    return MQY_OK;
}

static bool can_launch_under_lock(queue_state *queue, const command *self)
{
    if (self->mode != RUN_WHEN_CALM && self->mode != RUN_WHEN_IDLE)
        return self->mode == RUN_ON_STREAM;
    bool is_calm = !queue->stream.is_lent &&
                   (!queue->order.oldest || queue->order.oldest->sequence >= queue->order.long_below);
    if (!(is_calm && self->mode == RUN_WHEN_CALM) &&
        PORT_CALL(stream_query, queue->identity.port, queue->stream.native) != MQY_OK)
        return false;
    queue->order.long_below = 0;
    return true;
}

static mqy_result enter_locked(queue_state *queue, command *self, bool unobstructed)
{
    bool direct = unobstructed && !queue->order.first_held && can_launch_under_lock(queue, self);
    bool waits = self->may_stall || waits_for_another_queue(self);
    if (waits)
        queue->order.waiting_below = queue->order.next_sequence + 1;
    if (!direct || waits || (self->run && !self->is_brief)) {
        queue_arm_shared_fence(queue);
        queue->order.long_below = queue->order.next_sequence + 1;
    }
    if (!direct)
        return enter_held(queue, self, unobstructed);

    command_launch(self);
    bool needs_fence = waits || !borrow_fence(queue, self);
    atomic_store_explicit(&self->lacks_fence, needs_fence, memory_order_relaxed);
    atomic_store_explicit(&self->state, COMMAND_SUBMITTED, memory_order_release);
    append(queue, self);
    if (needs_fence && !queue->order.first_without_fence)
        queue->order.first_without_fence = self;
    if (!self->is_brief || queue->stream.is_lent)
        queue_arm_shared_fence(queue);
    if (trace_is_on)
        queue_consider_watch(queue);
    return MQY_OK;
}

/* With a reference, or NULL. */
static command *due_for_poll(queue_state *queue, command *submitted)
{
    uint64_t phase = submitted->sequence % POLL_INTERVAL;
    if (phase == POLL_INTERVAL - 1 - POLL_LAG)
        queue->order.next_to_poll = submitted;
    return phase == POLL_INTERVAL - 1 && queue->order.next_to_poll ? command_retain(queue->order.next_to_poll)
                                                                   : NULL;
}

mqy_result queue_submit(command *submitted)
{
    queue_state *queue = queue_of(submitted);
    if (queue->is_job) {
        job_submit(submitted);
        return MQY_OK;
    }
    bool unobstructed =
        submitted->mode != RUN_ON_HOST && !submitted->awaits_capture && dependencies_allow_launch(submitted);

    latch_lock(&queue->lock);
    mqy_result result = enter_locked(queue, submitted, unobstructed);
    command *due = result == MQY_OK ? due_for_poll(queue, submitted) : NULL;
    latch_unlock(&queue->lock);
    if (due)
        command_poll(due);
    command_release(due);
    return result;
}
