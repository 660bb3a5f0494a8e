#include "queue/command_trace.h"
#include "queue/queue.h"

enum {
    LINKS_SEARCHED = 8, /* a repeated link is harmless, so looking for one stays cheap */
    LINKS_KEPT = 16     /* by a command on the free list */
};

atomic_size_t commands_in_callers_hands;

mqy_result command_list_reserve(command_list *list)
{
    if (list->count < list->capacity)
        return MQY_OK;
    size_t capacity = list->capacity ? 2 * list->capacity : 2;
    command_link *links = realloc(list->links, capacity * sizeof *links);
    if (!links)
        return FAIL_NO_MEMORY("a list of commands");
    list->links = links;
    list->capacity = capacity;
    return MQY_OK;
}

void command_list_append(command_list *list, command *added, uint64_t read_end)
{
    list->links[list->count++] = (command_link){command_retain(added), read_end};
}

void command_list_keep_latest(command_list *list, command *added)
{
    for (size_t i = 0; i < list->count; i++) {
        const command *listed = list->links[i].command;
        if (listed->queue == added->queue && listed->sequence >= added->sequence)
            return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        command *listed = list->links[i].command;
        if (listed->queue == added->queue || command_is_complete(listed))
            command_release(listed);
        else
            list->links[kept++] = list->links[i];
    }
    list->count = kept;
    command_list_append(list, added, 0);
}

static void command_list_empty(command_list *list)
{
    while (list->count > 0)
        command_release(list->links[--list->count].command);
}

void command_list_free(command_list *list)
{
    command_list_empty(list);
    free(list->links);
    *list = (command_list){0};
}

static command *take_spare(mqy_queue *queue)
{
    latch_lock(&queue->spares_lock);
    command *spare = queue->spares;
    if (spare) {
        queue->spares = spare->next;
        queue->spare_count--;
    }
    latch_unlock(&queue->spares_lock);
    return spare;
}

static bool keep_as_spare(command *self)
{
    mqy_queue *queue = self->queue;
    latch_lock(&queue->spares_lock);
    bool kept = queue->spare_count < queue->most_spares;
    if (kept) {
        self->next = queue->spares;
        queue->spares = self;
        queue->spare_count++;
    }
    latch_unlock(&queue->spares_lock);
    return kept;
}

static void command_free(command *self)
{
    mqy_queue *queue = self->queue;
    fence_destroy(queue->port, &self->done);
    free(self->dependencies.links);
    free(self);
    object_release(&queue->storage);
}

void command_free_spares(mqy_queue *queue)
{
    latch_lock(&queue->spares_lock);
    queue->most_spares = 0;
    latch_unlock(&queue->spares_lock);
    for (command *spare; (spare = take_spare(queue));)
        command_free(spare);
}

static mqy_result create(mqy_queue *queue, command_role role, command **created)
{
    command *self = take_spare(queue);
    if (!self) {
        self = calloc(1, sizeof *self + COMMAND_ARGUMENTS_SIZE);
        if (!self)
            return FAIL_NO_MEMORY("a command");
        object_retain(&queue->storage);
    }
    /* A spare keeps its native event, and the memory of its list. */
    if (self->done.is_timed)
        fence_destroy(queue->port, &self->done);
    fence done = {.event = self->done.event, .has_event = self->done.has_event};
    command_list dependencies = self->dependencies;
    *self =
        (command){.references = 1, .queue = queue, .role = role, .dependencies = dependencies, .done = done};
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
    pthread_mutex_lock(&self->queue->lock);
    if (!command_is_complete(self)) {
        object_retain(hold->held);
        hold->next = self->holds;
        self->holds = hold;
    }
    pthread_mutex_unlock(&self->queue->lock);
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
    if (!keep_as_spare(self))
        command_free(self);
    command_release(fence_holder);
}

mqy_result command_depend(command *self, command *earlier, uint64_t read_end)
{
    bool ordered_by_queue = earlier->queue == self->queue && read_end == 0;
    if (ordered_by_queue || command_is_settled(earlier, read_end))
        return MQY_OK;
    command_list *list = &self->dependencies;
    for (size_t back = 1; back <= min_u64(list->count, LINKS_SEARCHED); back++) {
        command_link *link = &list->links[list->count - back];
        if (link->command == earlier) {
            link->read_end = max_u64(link->read_end, read_end);
            return MQY_OK;
        }
        /* Of two on one queue that matter only for order, the later will do. */
        if (read_end == 0 && link->read_end == 0 && link->command->queue == earlier->queue) {
            if (link->command->sequence < earlier->sequence) {
                command_release(link->command);
                link->command = command_retain(earlier);
            }
            return MQY_OK;
        }
    }
    TRY(command_list_reserve(list));
    command_list_append(list, earlier, read_end);
    return MQY_OK;
}

void command_fail(command *self, mqy_result result)
{
    if (result != MQY_OK && !self->failure)
        self->failure = failure_capture(result);
}

/* A fetch that carries another's fate fails in the same words, since no bytes were lost before it. */
static void inherit_lost_bytes(command *fetch)
{
    for (size_t i = 0; i < fetch->dependencies.count; i++) {
        const command_link *link = &fetch->dependencies.links[i];
        const command *source = link->command;
        if (!command_lost(source, link->read_end))
            continue;
        if (!fetch->failure || source->intact_below < fetch->intact_below)
            fetch->intact_below = source->intact_below;
        if (!fetch->failure)
            fetch->failure = source->role == ROLE_FETCH ? failure_retain(source->failure)
                                                        : failure_inherit(source->failure);
    }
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
