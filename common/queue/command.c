#include "queue/command_trace.h"
#include "queue/state.h"

enum {
    LINKS_KEPT = 16 /* by a command on the free list */
};

/* The count is odd while a fetch is getting its failure, under the lock. */
static latch fetch_failures_lock;
static atomic_uint_least64_t fetch_failures;

/* ---- Spares ----
 * One of a queue's own holds that queue's storage, as a command in use does. Those that jobs share hold none.
 */

static command *take_spare(spare_commands *spares)
{
    latch_lock(&spares->lock);
    command *spare = spares->first;
    if (spare) {
        spares->first = spare->next;
        spares->count--;
    }
    latch_unlock(&spares->lock);
    return spare;
}

static bool keep_as_spare(spare_commands *spares, command *self)
{
    latch_lock(&spares->lock);
    bool kept = spares->count < spares->most;
    if (kept) {
        self->next = spares->first;
        spares->first = self;
        spares->count++;
    }
    latch_unlock(&spares->lock);
    return kept;
}

static void command_free(command *self, mqy_port *port)
{
    fence_destroy(port, &self->done);
    free(self->dependencies.links);
    free(self);
}

void spare_commands_close(spare_commands *spares, mqy_port *port, object *storage)
{
    latch_lock(&spares->lock);
    spares->most = 0;
    latch_unlock(&spares->lock);
    for (command *spare; (spare = take_spare(spares)); object_release(storage))
        command_free(spare, port);
}

/* ---- A command's life ---- */

static mqy_result create(mqy_queue *queue, command_role role, command **created)
{
    queue_state *state = state_of(queue);
    command *spare = take_spare(state->spares);
    command *self = spare ? spare : calloc(1, sizeof *self + COMMAND_ARGUMENTS_SIZE);
    if (!self)
        return FAIL_NO_MEMORY("a command");
    if (!spare || state->is_job)
        object_retain(&state->storage);
    /* A spare keeps its native event, and the memory of its list. */
    if (self->done.is_timed)
        fence_destroy(queue->port, &self->done);
    void *event = self->done.event;
    bool has_event = self->done.has_event;
    command_list dependencies = self->dependencies;
    zero_small(self, sizeof *self);
    atomic_init(&self->references, 1);
    atomic_init(&self->role, role);
    self->queue = queue;
    self->dependencies = dependencies;
    self->done.event = event;
    self->done.has_event = has_event;
    if (trace_is_on)
        self->trace = command_trace_create();
    *created = self;
    return MQY_OK;
}

mqy_result command_create(mqy_queue *queue, command_role role, command **created)
{
    TRY(queue_check_stream(queue));
    return create(queue, role, created);
}

mqy_result command_create_even_if_lost(mqy_queue *queue, command_role role, command **created)
{
    mqy_result result = queue_check_stream(queue);
    return result == MQY_OK || result == MQY_ERROR_DEVICE_LOST ? create(queue, role, created) : result;
}

mqy_result command_create_ending(mqy_queue *queue, command_role role, command **created)
{
    mqy_result checked = queue_check_stream(queue);
    if (checked != MQY_ERROR_DEVICE_LOST && checked != MQY_ERROR_UNSUPPORTED)
        TRY(checked);
    TRY(create(queue, role, created));
    (*created)->awaits_capture = checked == MQY_ERROR_UNSUPPORTED;
    (*created)->may_stall = (*created)->awaits_capture;
    return MQY_OK;
}

command *command_retain(command *self)
{
    atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void command_add_hold(command *self, command_hold *hold)
{
    latch_lock(&queue_of(self)->lock);
    if (!command_is_complete(self)) {
        object_retain(hold->held);
        hold->next = self->holds;
        self->holds = hold;
    }
    latch_unlock(&queue_of(self)->lock);
}

void command_drop_resources(command *self)
{
    for (command_hold *hold; (hold = self->holds);) {
        self->holds = hold->next;
        object_release(hold->held);
    }
    if (self->dependencies.capacity > LINKS_KEPT)
        command_list_free(&self->dependencies);
    else
        command_list_empty(&self->dependencies);
    object_release(self->kept);
    self->kept = NULL;
    command_release(self->ahead);
    command_release(self->awaited_previous);
    self->ahead = self->awaited_previous = NULL;
}

void command_release(command *self)
{
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1)
        return;
    command_drop_resources(self);
    failure_release(self->failure);
    if (self->trace)
        free(self->trace);
    command *fence_holder = self->fence_holder;
    queue_state *queue = queue_of(self);
    bool is_job = queue->is_job;
    bool is_kept = keep_as_spare(queue->spares, self);
    if (!is_kept)
        command_free(self, queue->identity.port);
    if (!is_kept || is_job)
        object_release(&queue->storage);
    command_release(fence_holder);
}

/* ---- Failures ---- */

void command_set_failure(command *self, failure *cause)
{
    if (self->role != ROLE_FETCH) {
        self->failure = cause;
        return;
    }
    latch_lock(&fetch_failures_lock);
    fetch_failures++;
    self->failure = cause;
    fetch_failures++;
    latch_unlock(&fetch_failures_lock);
}

uint64_t command_fetch_failures(void)
{
    uint64_t count = fetch_failures;
    if (count % 2 == 0)
        return count;
    latch_lock(&fetch_failures_lock);
    count = fetch_failures;
    latch_unlock(&fetch_failures_lock);
    return count;
}

void command_fail(command *self, mqy_result result)
{
    if (result != MQY_OK && !self->failure)
        command_set_failure(self, failure_capture(result));
}

/* A fetch that carries another's fate fails in the same words, since no bytes were lost before it. */
static void inherit_lost_bytes(command *fetch)
{
    const command *first = NULL;
    for (size_t i = 0; i < fetch->dependencies.count; i++) {
        const command_link *link = &fetch->dependencies.links[i];
        const command *source = link->command;
        if (!command_lost(source, link->read_end))
            continue;
        if ((!first && !fetch->failure) || source->intact_below < fetch->intact_below) {
            fetch->intact_below = source->intact_below;
            first = first ? first : source;
        }
    }
    if (!first)
        return;
    failure *cause = fetch->failure; /* then it has only lost more, which counts too */
    if (!cause)
        cause = first->role == ROLE_FETCH ? failure_retain(first->failure) : failure_inherit(first->failure);
    command_set_failure(fetch, cause);
}

void command_inherit_failure(command *self)
{
    if (self->role == ROLE_FETCH) {
        inherit_lost_bytes(self);
        return;
    }
    for (size_t i = 0; i < self->dependencies.count && !self->failure; i++) {
        const command_link *link = &self->dependencies.links[i];
        if (command_lost(link->command, link->read_end))
            self->failure = failure_inherit(link->command->failure);
    }
}
