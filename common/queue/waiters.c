/* Completion is noticed by whoever asks, so the poller asks on the waiters' behalf. It polls a queue, not a
 * waiter, and only while that queue's oldest command waits for nothing but the device. */
#include "queue/waiters.h"

#include "base/trace.h"

static bool add(command *awaited, command_waiter *waiter)
{
    queue_state *queue = queue_of(awaited);
    latch_lock(&queue->lock);
    bool waits = awaited->state < waiter->awaited_state;
    if (waits) {
        waiter->job.next = awaited->waiters;
        awaited->waiters = &waiter->job;
        queue->watch.waiter_count += waiter->awaited_state == COMMAND_COMPLETE;
        queue_consider_watch(queue);
    }
    latch_unlock(&queue->lock);
    return waits;
}

bool command_add_waiter(command *awaited, command_waiter *waiter, command_state state)
{
    waiter->post = poller_add;
    waiter->awaited_state = state;
    return add(awaited, waiter);
}

static command_waiter *waiter_of(reaper_job *job)
{
    return CONTAINER_OF(job, command_waiter, job);
}

static bool call_notify(reaper_job *job)
{
    waiter_of(job)->notify(waiter_of(job));
    return true;
}

void command_notify(command *awaited, command_waiter *waiter)
{
    waiter->job.step = call_notify;
    waiter->post = reaper_add;
    waiter->awaited_state = COMMAND_COMPLETE;
    if (!awaited || !add(awaited, waiter))
        reaper_add(&waiter->job);
}

/* The list has the newest first, and they are woken in the order in which they came. */
void command_wake_waiters(command *self)
{
    queue_state *queue = queue_of(self);
    assert_held(&queue->lock);
    reaper_job *due = NULL;
    for (reaper_job **link = &self->waiters, *job; (job = *link);) {
        if (waiter_of(job)->awaited_state > self->state) {
            link = &job->next;
            continue;
        }
        *link = job->next;
        job->next = due;
        due = job;
    }
    for (reaper_job *job; (job = due);) {
        due = job->next;
        queue->watch.waiter_count -= waiter_of(job)->awaited_state == COMMAND_COMPLETE;
        waiter_of(job)->post(job);
    }
}

/* ---- The watch ---- */

/* A held command may stay so for any time, and its launch starts the watch again. The trace layer wants to
 * see every completion soon after it happens. */
static bool needs_watch(const queue_state *queue)
{
    const command *oldest = queue->order.oldest;
    return (queue->watch.waiter_count > 0 || trace_is_on) && oldest && oldest->state != COMMAND_HELD;
}

/* What it cannot finish before, with a reference; or NULL. */
static command *blocker_of(command *oldest)
{
    command *blocker = command_incomplete_dependency(oldest);
    if (!blocker && oldest->ahead && !command_is_complete(oldest->ahead))
        blocker = oldest->ahead;
    return blocker ? command_retain(blocker) : NULL;
}

static bool poll_or_park(queue_state *queue)
{
    queue_drain(&queue->identity, false);
    latch_lock(&queue->lock);
    bool is_over = !needs_watch(queue);
    command *blocker = is_over ? NULL : blocker_of(queue->order.oldest);
    queue->watch.is_on = !is_over;
    latch_unlock(&queue->lock);
    bool is_parked = blocker && command_add_waiter(blocker, &queue->watch.waiter, COMMAND_COMPLETE);
    command_release(blocker);
    if (is_over)
        object_release(&queue->storage);
    return is_over || is_parked;
}

/* Once exit has closed the devices, a poll fails what is pending. An exit handler may be waiting for that. */
static bool step_watch(reaper_job *job)
{
    bool delays_exit = process_begin_teardown();
    bool leaves = poll_or_park(CONTAINER_OF(job, queue_state, watch.waiter.job));
    if (delays_exit)
        process_end_teardown();
    return leaves;
}

void queue_consider_watch(queue_state *queue)
{
    assert_held(&queue->lock);
    if (queue->watch.is_on || !needs_watch(queue) || reaper_start() != MQY_OK)
        return;
    queue->watch.is_on = true;
    queue->watch.waiter.job.step = step_watch;
    object_retain(&queue->storage);
    poller_add(&queue->watch.waiter.job);
}
