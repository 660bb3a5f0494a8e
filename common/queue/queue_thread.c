/* A queue's own thread, which launches its held commands. A command depends only on commands of earlier
 * calls, so that thread can simply wait for them. */
#include "queue/lent_stream.h"
#include "queue/state.h"

static void await_dependencies(const command *self)
{
    for (size_t i = 0; i < self->dependencies.count; i++) {
        command *earlier = self->dependencies.links[i].command;
        if (command_waits_on_device(self, earlier)) {
            command_wait_submitted(earlier);
            command_ensure_fence(earlier);
        } else {
            command_await(earlier);
        }
    }
}

static void launch_and_fence(command *self)
{
    queue_state *queue = queue_of(self);
    stream_begin_use(self);
    command_launch(self);
    command_fail(self, fence_arm(queue->identity.port, &self->done, queue->stream.native));
    /* The next capture may have begun just before the fence was set, and taken it into its graph. */
    while (self->awaits_capture && queue_capture(queue) != NOT_CAPTURED) {
        stream_end_use(self);
        stream_await_capture_end(self);
        stream_begin_use(self);
        command_fail(self, fence_arm(queue->identity.port, &self->done, queue->stream.native));
    }
    stream_end_use(self);
}

/* For the first held command. It returns with the lock. */
static void launch_held(queue_state *queue, command *self)
{
    await_dependencies(self);
    if (!self->left_to_caller)
        stream_await_capture_end(self);
    if (!command_only_uses_stream(self))
        command_fail(self, stream_await_idle(self));
    if (self->mode == RUN_ON_HOST)
        command_launch(self);
    else
        launch_and_fence(self);
    latch_lock(&queue->lock);
    command_mark_submitted(self);
}

/* It lets go of the lock meanwhile. */
static void launch_first_held(queue_state *queue)
{
    command *self = command_retain(queue->order.first_held);
    latch_unlock(&queue->lock);
    launch_held(queue, self);
    latch_unlock(&queue->lock);
    condition_broadcast(&queue->progressed);

    if (self->mode == RUN_ON_HOST)
        command_poll(self); /* lets go of its file or memory now */
    command_release(self);
    latch_lock(&queue->lock);
}

static void thread_main(void *argument)
{
    queue_state *queue = argument;
    latch_lock(&queue->lock);
    for (;;) {
        queue->thread.is_busy = true;
        while (queue->order.first_held && !queue->order.first_held->left_to_caller)
            launch_first_held(queue);
        queue->thread.is_busy = false;
        condition_broadcast(&queue->progressed);
        if (queue->thread.must_end || queue->thread.must_close)
            break;
        condition_wait(&queue->thread.has_work, &queue->lock, NO_DEADLINE);
    }
    bool must_close = queue->thread.must_close;
    latch_unlock(&queue->lock);
    if (must_close)
        queue_drain_and_close(queue);
    object_release(&queue->storage);
}

mqy_result queue_start_thread(queue_state *queue)
{
    assert_held(&queue->lock);
    if (queue->thread.exists)
        return MQY_OK;
    TRY(process_start_thread("memquay-queue", thread_main, queue));
    object_retain(&queue->storage);
    queue->thread.exists = true;
    return MQY_OK;
}

mqy_result queue_wake_thread(queue_state *queue)
{
    TRY(queue_start_thread(queue));
    condition_signal(&queue->thread.has_work);
    return MQY_OK;
}

void queue_run_if_left(command *submitted)
{
    queue_state *queue = queue_of(submitted);
    if (!submitted->left_to_caller)
        return;
    launch_held(queue, submitted);
    if (queue->order.first_held)
        condition_signal(&queue->thread.has_work);
    latch_unlock(&queue->lock);
    condition_broadcast(&queue->progressed);
}
