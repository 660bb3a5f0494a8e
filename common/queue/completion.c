/* Noticing that commands have finished. Whoever asks does the work; an idle queue costs nothing. */
#include "base/log.h"
#include "queue/callers_code.h"
#include "queue/command_trace.h"
#include "queue/job.h"
#include "queue/waiters.h"

enum {
    STRIDE_GROWTH = 8,
    LONGEST_STRIDE = 512
};

static _Thread_local bool is_completing_job;

static void keep_first(failure **first, failure *latest)
{
    if (!*first)
        *first = failure_retain(latest);
}

static void collect(command *marker, failure **first)
{
    if (*first) {
        failure_release(atomic_exchange(&marker->failure, *first));
        *first = NULL;
    }
}

static void blame_queue(queue_state *queue, failure *cause)
{
    if (process_is_usable()) /* at exit, all that is pending fails */
        log_line(MQY_LOG_ERROR, "a command failed: %s", cause->message);
    keep_first(&queue->failures.since_finish, cause);
    keep_first(&queue->failures.since_record, cause);
    keep_first(&queue->failures.since_callback, cause);
}

/* A fence shows a failure once, and on a lent stream the cause may be any kernel since the fence before. */
static void note_fence(queue_state *queue, command *self, mqy_result result)
{
    command_fail(self, result);
    if (result != MQY_OK) {
        failure_release(queue->failures.of_stream);
        queue->failures.of_stream = failure_capture(result);
        queue->failures.stream_sequence = self->sequence;
        if (queue->stream.is_lent && self->role != ROLE_WORK)
            blame_queue(queue, queue->failures.of_stream);
    }
    if (self->answers_from && queue->failures.stream_sequence >= self->answers_from && !self->failure)
        command_set_failure(self, failure_retain(queue->failures.of_stream));
}

void queue_forget_failures(queue_state *queue)
{
    failure **kept[] = {&queue->failures.since_finish, &queue->failures.since_record,
                        &queue->failures.since_callback};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        failure_release(*kept[i]);
        *kept[i] = NULL;
    }
}

static void report(queue_state *queue, command *self)
{
    if (self->role == ROLE_HANDOVER) {
        queue_forget_failures(queue);
    } else if (self->role == ROLE_FINISH) {
        collect(self, &queue->failures.since_finish);
    } else if (self->role == ROLE_RECORD) {
        collect(self, &queue->failures.since_record);
    } else if (self->role == ROLE_WORK && self->failure) {
        blame_queue(queue, self->failure);
    }
}

command *command_incomplete_dependency(command *self)
{
    for (; self->complete_dependencies < self->dependencies.count; self->complete_dependencies++) {
        command *earlier = self->dependencies.links[self->complete_dependencies].command;
        if (!command_is_complete(earlier))
            return earlier;
    }
    return NULL;
}

/* A query costs about as much as a small copy. So where the driver lets a fence vouch for those before it, a
 * poll asks first after its goal. If that is too far, it starts again from the oldest, in growing strides. */
typedef struct lookahead {
    const command *goal; /* until it has been asked after */
    uint64_t end;        /* no command from this one on is worth asking after */
    uint64_t stride;     /* 0: ask after the oldest */
} lookahead;

static bool may_look_ahead(const queue_state *queue)
{
    return queue->identity.port && (queue->identity.port->flags & MQY_PORT_FAILURES_LAST);
}

static mqy_result ask_fence_of(queue_state *queue, const command *self)
{
    TRY(fence_query(queue->identity.port, command_fence(self)));
    queue->order.reached_below = (self->fence_holder ? self->fence_holder : self)->sequence + 1;
    return MQY_OK;
}

static bool is_fenced(const command *self)
{
    return self->state != COMMAND_HELD && !self->lacks_fence && command_fence(self)->armed;
}

/* NULL if there is none to ask but the oldest. */
static const command *choose_later(const command *oldest, lookahead *ahead)
{
    const command *chosen = ahead->goal;
    ahead->goal = NULL;
    if (chosen && chosen != oldest && is_fenced(chosen))
        return chosen;
    chosen = NULL;
    uint64_t end = min_u64(ahead->end, oldest->sequence + 1 + ahead->stride);
    for (const command *later = oldest->next; later && later->sequence < end; later = later->next) {
        if (is_fenced(later))
            chosen = later;
    }
    return chosen;
}

static bool later_fence_is_reached(queue_state *queue, const command *self, lookahead *ahead)
{
    const command *later = choose_later(self, ahead);
    if (!later)
        return false;
    if (ask_fence_of(queue, later) == MQY_OK)
        return true;
    *ahead = (lookahead){.end = later->sequence};
    return false;
}

/* A shared fence is asked only until it has been reached. A job's fences may be of several streams, and so
 * vouch for nothing else. Its markers borrow theirs, and are complete when their dependencies are. */
static mqy_result query_fence(queue_state *queue, const command *self, lookahead *ahead)
{
    if (queue->is_job)
        return self->fence_holder ? MQY_OK : fence_query(queue->identity.port, &self->done);
    if (self->lacks_fence)
        queue_arm_shared_fence(queue);
    if (self->sequence < queue->order.reached_below)
        return MQY_OK;
    if (!later_fence_is_reached(queue, self, ahead))
        TRY(ask_fence_of(queue, self));
    if (may_look_ahead(queue))
        ahead->stride = min_u64(STRIDE_GROWTH * (ahead->stride + 1), LONGEST_STRIDE);
    return MQY_OK;
}

bool background_is_completing_here(void)
{
    return is_completing_job;
}

static void retire_oldest(queue_state *queue)
{
    command *self = queue->order.oldest;
    if (queue->is_job) {
        job_note_completion(self);
        is_completing_job = true;
    }
    command_drop_resources(self);
    if (queue->is_job)
        is_completing_job = false;
    if (queue->order.next_to_poll == self)
        queue->order.next_to_poll = NULL;
    queue->order.oldest = self->next;
    if (!queue->order.oldest)
        queue->order.newest = NULL;
    atomic_store_explicit(&self->state, COMMAND_COMPLETE, memory_order_release);
    if (self->waiters)
        command_wake_waiters(self);
    command_release(self);
}

/* Completes the oldest command if it can. Its result depends on those of its dependencies, so one of
 * them may have to complete first: that one is then left in *blocker. */
static bool complete_oldest(queue_state *queue, lookahead *ahead, command **blocker)
{
    command *self = queue->order.oldest;
    if (self->state == COMMAND_HELD)
        return false;
    mqy_result result = query_fence(queue, self, ahead);
    if (result == MQY_NOT_READY)
        return false;
    *blocker = command_incomplete_dependency(self);
    if (*blocker)
        return false;

    note_fence(queue, self, result);
    command_inherit_failure(self);
    report(queue, self);
    if (self->trace)
        command_trace_complete(self);
    retire_oldest(queue);
    return true;
}

/* The recursion visits a queue at most once, since each step goes to an earlier command. */
bool command_poll(command *self)
{
    queue_state *queue = queue_of(self);
    while (!command_is_complete(self)) {
        command *blocker = NULL;
        lookahead ahead = {may_look_ahead(queue) ? self : NULL, self->sequence + 1, 0};
        latch_lock(&queue->lock);
        while (!command_is_complete(self) && complete_oldest(queue, &ahead, &blocker))
            continue;
        if (blocker)
            command_retain(blocker);
        latch_unlock(&queue->lock);

        bool unblocked = blocker && command_poll(blocker);
        command_release(blocker);
        if (!unblocked)
            break;
    }
    return command_is_complete(self);
}

bool command_list_poll(const command_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!command_poll(list->links[i].command))
            return false;
    }
    return true;
}

void command_wait_submitted(command *self)
{
    queue_state *queue = queue_of(self);
    if (self->state == COMMAND_HELD) {
        latch_lock(&queue->lock);
        while (self->state == COMMAND_HELD)
            condition_wait(&queue->progressed, &queue->lock, NO_DEADLINE);
        latch_unlock(&queue->lock);
    }
    end_wait();
}

void command_await(command *self)
{
    command_wait_submitted(self);
    backoff wait = {0};
    while (!command_poll(self))
        backoff_pause(&wait);
}

mqy_result command_wait(command *self)
{
    command_wait_submitted(self);
    command_ensure_fence(self);
    const fence *done = command_fence(self);
    if (!command_is_complete(self) && done->armed)
        (void)PORT_CALL(event_wait, self->queue->port, done->event); /* the poll reads the result */
    command_await(self);
    return failure_raise(self->failure);
}
