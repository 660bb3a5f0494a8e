/* Submitting commands, directly or from the queue's own thread. A command depends only on commands of
 * earlier calls, so that thread can simply wait for them. */
#include "queue/queue.h"

enum {
    MOST_SPARES = 256,
    POLL_INTERVAL = 32 /* commands between looks for completed ones, for callers that never wait */
};

/* Whether the device can do the waiting, once the dependency is on its stream. */
static bool waits_on_device(const command *self, const command *earlier)
{
    return self->mode == RUN_ON_STREAM && earlier->queue->port == self->queue->port;
}

static bool dependencies_allow_launch(const command *self)
{
    for (size_t i = 0; i < self->dependencies.count; i++) {
        command *earlier = self->dependencies.links[i].command;
        if (earlier->state == COMMAND_HELD || (!waits_on_device(self, earlier) && !command_poll(earlier)))
            return false;
    }
    return true;
}

static void await_dependencies(const command *self)
{
    for (size_t i = 0; i < self->dependencies.count; i++) {
        command *earlier = self->dependencies.links[i].command;
        if (waits_on_device(self, earlier))
            command_wait_submitted(earlier);
        else
            command_await(earlier);
    }
}

static void order_stream_behind_dependencies(const command *self)
{
    mqy_queue *queue = self->queue;
    for (size_t i = 0; i < self->dependencies.count; i++) {
        const command *earlier = self->dependencies.links[i].command;
        if (earlier->queue == queue || command_is_complete(earlier) || !earlier->done.armed)
            continue;
        if (PORT_CALL(stream_wait, queue->port, queue->stream, earlier->done.event) != MQY_OK)
            fence_await(queue->port, &earlier->done);
    }
}

/* A command that is skipped still takes its place in the order, since later ones rely on that. */
static void launch(command *self)
{
    order_stream_behind_dependencies(self);
    if (self->prepare)
        self->prepare(self);
    command_inherit_failure(self);
    if (self->run && !self->failure)
        command_fail(self, self->run(self));
    if (self->mode != RUN_ON_HOST)
        command_fail(self, fence_arm(self->queue->port, &self->done, self->queue->stream));
}

/* Called, and returns, with the lock held. */
static void launch_first_held(mqy_queue *queue)
{
    command *self = command_retain(queue->first_held);
    pthread_mutex_unlock(&queue->lock);
    await_dependencies(self);
    if (self->mode != RUN_ON_STREAM)
        command_fail(self, stream_await(queue->port, queue->stream));
    launch(self);

    pthread_mutex_lock(&queue->lock);
    queue->first_held = self->next;
    self->state = COMMAND_SUBMITTED;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->thread_progressed);

    if (self->mode == RUN_ON_HOST)
        command_poll(self); /* lets go of its file or memory now */
    command_release(self);
    pthread_mutex_lock(&queue->lock);
}

/* Whether all commands are complete; with wait, makes it so. */
static bool drain(mqy_queue *queue, bool wait)
{
    pthread_mutex_lock(&queue->lock);
    command *newest = queue->newest ? command_retain(queue->newest) : NULL;
    pthread_mutex_unlock(&queue->lock);
    if (newest && wait)
        command_await(newest);
    bool drained = !newest || command_poll(newest);
    command_release(newest);
    return drained;
}

static void close_drained(mqy_queue *queue)
{
    /* The thread may still hold a command, whose event must go before the context does. */
    pthread_mutex_lock(&queue->lock);
    while (queue->thread_is_busy)
        pthread_cond_wait(&queue->thread_progressed, &queue->lock);
    queue->closed = true;
    pthread_cond_signal(&queue->thread_has_work);
    pthread_mutex_unlock(&queue->lock);

    command_free_spares(queue);
    (void)PORT_CALL(stream_destroy, queue->port, queue->stream);
    object_release(queue->owner);
    object_release(&queue->storage);
}

static void thread_main(void *argument)
{
    mqy_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    for (;;) {
        queue->thread_is_busy = true;
        while (queue->first_held)
            launch_first_held(queue);
        queue->thread_is_busy = false;
        pthread_cond_broadcast(&queue->thread_progressed);
        if (queue->closed || queue->thread_must_close)
            break;
        pthread_cond_wait(&queue->thread_has_work, &queue->lock);
    }
    bool must_close = queue->thread_must_close;
    pthread_mutex_unlock(&queue->lock);
    if (must_close) {
        drain(queue, true);
        close_drained(queue);
    }
    object_release(&queue->storage);
}

/* With the lock held. */
static mqy_result wake_thread(mqy_queue *queue)
{
    if (!queue->has_thread) {
        TRY(process_start_thread("memquay-queue", thread_main, queue));
        object_retain(&queue->storage);
        queue->has_thread = true;
    }
    pthread_cond_signal(&queue->thread_has_work);
    return MQY_OK;
}

static mqy_result enter_locked(mqy_queue *queue, command *self, bool unobstructed)
{
    bool direct =
        unobstructed && !queue->first_held &&
        (self->mode == RUN_ON_STREAM || PORT_CALL(stream_query, queue->port, queue->stream) == MQY_OK);
    if (direct) {
        launch(self);
        self->state = COMMAND_SUBMITTED;
    } else if (!queue->first_held) {
        TRY(wake_thread(queue));
        queue->first_held = self;
    }
    self->sequence = queue->next_sequence++;
    *(queue->newest ? &queue->newest->next : &queue->oldest) = command_retain(self);
    queue->newest = self;
    return MQY_OK;
}

mqy_result queue_submit(command *submitted)
{
    mqy_queue *queue = submitted->queue;
    bool unobstructed = submitted->mode != RUN_ON_HOST && dependencies_allow_launch(submitted);

    pthread_mutex_lock(&queue->lock);
    mqy_result result = enter_locked(queue, submitted, unobstructed);
    pthread_mutex_unlock(&queue->lock);
    if (result == MQY_OK && submitted->sequence % POLL_INTERVAL == POLL_INTERVAL - 1)
        command_poll(submitted);
    return result;
}

static void close_when_drained(object *self)
{
    mqy_queue *queue = (mqy_queue *)self;
    if (!drain(queue, false)) {
        object_retain(&queue->storage); /* the thread may free it while the lock is being released */
        pthread_mutex_lock(&queue->lock);
        bool handed_over = wake_thread(queue) == MQY_OK;
        queue->thread_must_close = handed_over;
        pthread_mutex_unlock(&queue->lock);
        object_release(&queue->storage);
        if (handed_over)
            return;
        drain(queue, true);
    }
    close_drained(queue);
}

static void free_storage(object *storage)
{
    mqy_queue *queue = (mqy_queue *)((char *)storage - offsetof(mqy_queue, storage));
    failure_release(queue->since_finish);
    failure_release(queue->since_record);
    failure_release(queue->stream_failure);
    pthread_cond_destroy(&queue->thread_progressed);
    pthread_cond_destroy(&queue->thread_has_work);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

mqy_result queue_create(object *owner, mqy_port *port, unsigned device, mqy_queue **created)
{
    mqy_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return FAIL_NO_MEMORY("a queue");
    mqy_result result = PORT_CALL(stream_create, port, &queue->stream);
    if (result != MQY_OK) {
        free(queue);
        return result;
    }
    object_init(&queue->object, close_when_drained);
    object_init(&queue->storage, free_storage);
    queue->owner = object_retain(owner);
    queue->port = port;
    queue->device = device;
    queue->most_spares = MOST_SPARES;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->thread_has_work, NULL);
    pthread_cond_init(&queue->thread_progressed, NULL);
    *created = queue;
    return MQY_OK;
}

void mqy_queue_retain(mqy_queue *queue)
{
    object_retain((object *)queue);
}

void mqy_queue_release(mqy_queue *queue)
{
    object_release((object *)queue);
}

mqy_result mqy_queue_flush(mqy_queue *queue)
{
    REQUIRE_QUEUE(queue);
    pthread_mutex_lock(&queue->lock);
    uint64_t later = queue->next_sequence;
    while (queue->first_held && queue->first_held->sequence < later)
        pthread_cond_wait(&queue->thread_progressed, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
    return MQY_OK;
}

mqy_result mqy_queue_native(mqy_queue *queue, void **stream)
{
    REQUIRE(stream);
    TRY(mqy_queue_flush(queue));
    queue->stream_is_lent = true;
    *stream = queue->stream;
    return MQY_OK;
}
