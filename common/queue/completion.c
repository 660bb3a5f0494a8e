/* Noticing that commands have finished. Whoever asks does the work; an idle queue costs nothing. */
#include "base/log.h"
#include "queue/callers_code.h"
#include "queue/command_trace.h"

enum {
    STRIDE_GROWTH = 8,
    LONGEST_STRIDE = 512
};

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

static void blame_queue(mqy_queue *queue, failure *cause)
{
    if (process_is_usable()) /* at exit, all that is pending fails */
        log_line(MQY_LOG_ERROR, "a command failed: %s", cause->message);
    keep_first(&queue->since_finish, cause);
    keep_first(&queue->since_record, cause);
    keep_first(&queue->since_callback, cause);
}

/* A fence shows a failure once, and on a lent stream the cause may be any kernel since the fence before. */
static void note_fence(mqy_queue *queue, command *self, mqy_result result)
{
    command_fail(self, result);
    if (result != MQY_OK) {
        failure_release(queue->stream_failure);
        queue->stream_failure = failure_capture(result);
        queue->stream_failure_sequence = self->sequence;
        if (queue->stream_is_lent && self->role != ROLE_WORK)
            blame_queue(queue, queue->stream_failure);
    }
    if (self->answers_from && queue->stream_failure_sequence >= self->answers_from && !self->failure)
        self->failure = failure_retain(queue->stream_failure);
}

void queue_forget_failures(mqy_queue *queue)
{
    failure **kept[] = {&queue->since_finish, &queue->since_record, &queue->since_callback};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        failure_release(*kept[i]);
        *kept[i] = NULL;
    }
}

static void report(mqy_queue *queue, command *self)
{
    if (self->role == ROLE_HANDOVER) {
        queue_forget_failures(queue);
    } else if (self->role == ROLE_FINISH) {
        collect(self, &queue->since_finish);
    } else if (self->role == ROLE_RECORD) {
        collect(self, &queue->since_record);
    } else if (self->role == ROLE_WORK && self->failure) {
        blame_queue(queue, self->failure);
    }
}

static command *incomplete_dependency(command *self)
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

static bool may_look_ahead(const mqy_queue *queue)
{
    return queue->port && (queue->port->flags & MQY_PORT_FAILURES_LAST);
}

static mqy_result ask_fence_of(mqy_queue *queue, const command *self)
{
    TRY(fence_query(queue->port, command_fence(self)));
    queue->reached_below = (self->fence_holder ? self->fence_holder : self)->sequence + 1;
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

static bool later_fence_is_reached(mqy_queue *queue, const command *self, lookahead *ahead)
{
    const command *later = choose_later(self, ahead);
    if (!later)
        return false;
    if (ask_fence_of(queue, later) == MQY_OK)
        return true;
    *ahead = (lookahead){.end = later->sequence};
    return false;
}

/* A shared fence is asked only until it has been reached. */
static mqy_result query_fence(mqy_queue *queue, const command *self, lookahead *ahead)
{
    if (self->lacks_fence)
        queue_arm_shared_fence(queue);
    if (self->sequence < queue->reached_below)
        return MQY_OK;
    if (!later_fence_is_reached(queue, self, ahead))
        TRY(ask_fence_of(queue, self));
    if (may_look_ahead(queue))
        ahead->stride = min_u64(STRIDE_GROWTH * (ahead->stride + 1), LONGEST_STRIDE);
    return MQY_OK;
}

/* Completes the oldest command if it can. Its result depends on those of its dependencies, so one of
 * them may have to complete first: that one is then left in *blocker. */
static bool complete_oldest(mqy_queue *queue, lookahead *ahead, command **blocker)
{
    command *self = queue->oldest;
    if (self->state == COMMAND_HELD)
        return false;
    mqy_result result = query_fence(queue, self, ahead);
    if (result == MQY_NOT_READY)
        return false;
    *blocker = incomplete_dependency(self);
    if (*blocker)
        return false;

    note_fence(queue, self, result);
    command_inherit_failure(self);
    report(queue, self);
    if (self->trace)
        command_trace_complete(self);
    command_drop_resources(self);
    if (queue->next_to_poll == self)
        queue->next_to_poll = NULL;
    queue->oldest = self->next;
    if (!queue->oldest)
        queue->newest = NULL;
    atomic_store_explicit(&self->state, COMMAND_COMPLETE, memory_order_release);
    command_release(self);
    return true;
}

/* The recursion visits a queue at most once, since each step goes to an earlier command. */
bool command_poll(command *self)
{
    mqy_queue *queue = self->queue;
    while (!command_is_complete(self)) {
        command *blocker = NULL;
        lookahead ahead = {may_look_ahead(queue) ? self : NULL, self->sequence + 1, 0};
        pthread_mutex_lock(&queue->lock);
        while (!command_is_complete(self) && complete_oldest(queue, &ahead, &blocker))
            continue;
        if (blocker)
            command_retain(blocker);
        pthread_mutex_unlock(&queue->lock);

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
    mqy_queue *queue = self->queue;
    if (self->state == COMMAND_HELD) {
        pthread_mutex_lock(&queue->lock);
        while (self->state == COMMAND_HELD)
            pthread_cond_wait(&queue->thread_progressed, &queue->lock);
        pthread_mutex_unlock(&queue->lock);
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
