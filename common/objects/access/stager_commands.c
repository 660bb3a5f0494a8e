/* Putting bytes in a stager, for the work that follows on a queue. */
#include "migration/engines.h"
#include "migration/transfers.h"
#include "objects/access/launch.h"
#include "objects/access/stager.h"
#include "pool/host_memory.h"

typedef struct staged_view {
    mqy_view view;
    ring_span *span; /* NULL if it is empty */
    command *copy;   /* NULL where the bytes went on the stream without one */
} staged_view;

/* A command of its own would have a fence, which costs as much as the copy. The command that ends the view
 * has the next one, and so shows a failure. Returns false if the copy must wait behind held commands. */
static bool put_on_stream(mqy_queue *queue, const move *work)
{
    if (move_size(work) > MQY_SMALL_TRANSFER || !move_is_pinned(work))
        return false;
    if (!queue_try_lock_stream(queue))
        return false;
    bool is_put =
        move_on_stream(queue->port, queue_stream(queue), engine_for_move(queue, work, true), work) == MQY_OK;
    queue_unlock_stream(queue);
    return is_put;
}

static mqy_result send_to_device(staged_view *self, const void *data, uint64_t size)
{
    mqy_queue *queue = self->view.queue;
    const ring *memory = self->span->ring;
    move work = {end_on_device(space_of(queue), queue->device, memory->on_device->location),
                 end_of_host_block(memory->on_host), .extent = linear_extent(size)};
    work.to.at.offset += self->span->offset;
    work.from.at.offset += self->span->offset;
    self->view.location = work.to.at;
    TRY(end_address(&work.to, &self->view.address));
    memcpy(move_address(&work.from), data, size);
    if (put_on_stream(queue, &work))
        return MQY_OK;
    TRY(transfer_create(queue, ROLE_WORK, &work, &self->copy));
    return queue_submit(self->copy);
}

/* The view is empty. After a failure, nothing is left to undo. */
static mqy_result stage(const char *what, mqy_queue *queue, mqy_stager *stager, const void *data,
                        uint64_t size, staged_view *self)
{
    if (!stager || (!data && size > 0))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %s is NULL", what, stager ? "data" : "stager");
    if (stager->space != space_of(queue) || stager->device != queue->device)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the stager belongs to another %s than the queue", what,
                    stager->space == space_of(queue) ? "device" : "context");
    TRY(queue_check_stream(queue));
    self->view.queue = queue;
    if (size == 0)
        return MQY_OK;
    TRY(stager_take(what, stager, size, &self->span));
    mqy_result result = send_to_device(self, data, size);
    if (result != MQY_OK) {
        command_release(self->copy);
        ring_close(self->span, NULL);
    }
    return result;
}

static void close_behind(const staged_view *self, command *last)
{
    if (self->span)
        ring_close(self->span, last);
    command_release(self->copy);
}

static mqy_result close_behind_stream(const staged_view *self)
{
    command *closing;
    TRY(queue_submit_ending(self->view.queue, ROLE_WORK, &closing));
    close_behind(self, closing);
    command_release(closing);
    return MQY_OK;
}

/* For bytes that no work will use. Their copy is under way all the same. Returns the refusal. */
static mqy_result withdraw(const staged_view *self, mqy_result refusal)
{
    failure *cause = failure_capture(refusal);
    if (self->copy || !self->span) {
        close_behind(self, self->copy);
    } else if (close_behind_stream(self) != MQY_OK) {
        (void)stream_await(self->view.queue->port, queue_stream(self->view.queue), (backoff){0});
        close_behind(self, NULL);
    }
    return failure_raise_and_release(cause);
}

static void close_view_behind(mqy_view *view, command *closing)
{
    close_behind((staged_view *)view, closing);
}

static mqy_result await_stream(const staged_view *self)
{
    if (self->span && !self->copy)
        return MQY_OK;
    TRY(mqy_queue_flush(self->view.queue));
    return self->copy ? failure_raise(self->copy->failure) : MQY_OK;
}

static mqy_result acquire(mqy_queue *queue, mqy_stager *stager, const void *data, uint64_t size,
                          staged_view *self)
{
    TRY(stage("mqy_stager_acquire", queue, stager, data, size, self));
    mqy_result result = await_stream(self);
    return result == MQY_OK ? MQY_OK : withdraw(self, result);
}

mqy_result mqy_stager_acquire(mqy_queue *queue, mqy_stager *stager, const void *data, uint64_t size,
                              mqy_view **view)
{
    REQUIRE(view);
    *view = NULL;
    REQUIRE_QUEUE(queue);
    staged_view *self = malloc(sizeof *self); /* calloc passes the thread's cache by */
    if (!self)
        return FAIL_NO_MEMORY("a view");
    *self = (staged_view){.view.close_behind = close_view_behind};
    mqy_result result = acquire(queue, stager, data, size, self);
    if (result != MQY_OK) {
        free(self);
        return result;
    }
    mqy_queue_retain(queue);
    *view = &self->view;
    return MQY_OK;
}

mqy_result mqy_stager_launch(mqy_queue *queue, mqy_stager *stager, const void *data, uint64_t size,
                             const mqy_view_desc *descs, size_t count, mqy_launch_function *launch,
                             void *user)
{
    REQUIRE_QUEUE(queue);
    staged_view staged = {0};
    TRY(stage(__func__, queue, stager, data, size, &staged));
    launch_request request = {descs, count, launch, user, &staged.view, staged.copy};
    command *submitted;
    mqy_result result = launch_submit(__func__, queue, &request, &submitted);
    if (result != MQY_OK)
        return withdraw(&staged, result);
    close_behind(&staged, submitted);
    launch_run_if_left(submitted);
    return MQY_OK;
}
