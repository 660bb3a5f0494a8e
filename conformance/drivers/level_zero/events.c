/* Event pools and events, with the rules on who may see a signal. */
#include "level_zero/faults.h"

#include <stdlib.h>
#include <unistd.h>

#define HANG_CHECK_NANOSECONDS (NANOSECONDS_PER_SECOND / 2)

typedef struct event_pool {
    context *owner;
    device_set devices;
    bool is_host_visible;
    uint32_t capacity;
    size_t events;
    bool is_taken[];
} event_pool;

struct event {
    event_pool *pool;
    uint32_t index;
    ze_event_scope_flags_t signal_scope;
    size_t
        pending_waits; /* a command counts until it retires: the host cannot know sooner that it has passed */
    size_t blocked_hosts; /* those that wait without a timeout */
    struct event_state {  /* what a reset clears */
        milestone signalled;
        const device *signaller;       /* set when the signal is appended */
        ze_command_list_handle_t list; /* the signaller's, until the host has seen the signal */
        device_set waiters;
        uint64_t last_host_write; /* that of the command that signals */
    } state;
};

static const handle_type pool_type = {"event pool"};
static const handle_type event_type = {"event"};

static ze_result_t create_pool(ze_context_handle_t owner, const ze_event_pool_desc_t *description,
                               uint32_t device_count, ze_device_handle_t *devices,
                               ze_event_pool_handle_t *handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    check_structure(description->stype, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
    event_pool *pool = engine_new(sizeof *pool + description->count * sizeof(bool));
    pool->owner = context_of(owner);
    pool->devices = device_count == 0 ? ~(device_set)0 : 0;
    for (uint32_t i = 0; i < device_count; i++)
        pool->devices |= device_of(devices[i])->family;
    pool->is_host_visible = description->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE;
    pool->capacity = description->count;
    pool->owner->pools++;
    *handle = handle_create(&pool_type, pool);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_pool(ze_event_pool_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    event_pool *pool = handle_object(&pool_type, handle);
    check_no_children("pool", pool->events, "events");
    pool->owner->pools--;
    handle_destroy(&pool_type, handle);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t create_event(ze_event_pool_handle_t pool_handle, const ze_event_desc_t *description,
                                ze_event_handle_t *handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    check_structure(description->stype, ZE_STRUCTURE_TYPE_EVENT_DESC);
    event_pool *pool = handle_claim(&pool_type, pool_handle);
    uint32_t index = description->index;
    if (index >= pool->capacity)
        violation("event-index", "index %" PRIu32 " in a pool of %" PRIu32, index, pool->capacity);
    if (pool->is_taken[index])
        violation("event-index", "another event of the pool has index %" PRIu32, index);
    pool->is_taken[index] = true;
    pool->events++;
    event *created = engine_new(sizeof *created);
    *created = (event){.pool = pool, .index = index, .signal_scope = description->signal};
    *handle = handle_create(&event_type, created);
    handle_unclaim(&pool_type, pool_handle);
    return ZE_RESULT_SUCCESS;
}

static void check_unused(const event *self, size_t hosts, const char *action)
{
    if (self->state.signaller && !self->state.signalled.is_reached)
        violation("event-in-use", "event %" PRIu32 " is %s while pending work signals it", self->index,
                  action);
    if (self->pending_waits > 0 || hosts > 0)
        violation("event-in-use", "event %" PRIu32 " is %s while %s waits for it", self->index, action,
                  hosts > 0 ? "another thread" : "pending work");
}

static ze_result_t destroy_event(ze_event_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    event *self = handle_object(&event_type, handle);
    check_unused(self, self->state.signalled.watchers, "destroyed");
    self->pool->is_taken[self->index] = false;
    self->pool->events--;
    handle_destroy(&event_type, handle);
    return ZE_RESULT_SUCCESS;
}

static void leave_list(event *self, const char *action)
{
    if (the_driver.release >= RELEASE_26_18 && self->state.list && !list_is_live(self->state.list))
        violation("event-list", "event %" PRIu32 " is %s, which writes to its destroyed list", self->index,
                  action);
    self->state.list = NULL;
}

static ze_result_t reset_event(ze_event_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    event *self = handle_object(&event_type, handle);
    check_unused(self, self->blocked_hosts, "reset");
    leave_list(self, "reset");
    self->state = (struct event_state){.signalled.watchers = self->state.signalled.watchers};
    return ZE_RESULT_SUCCESS;
}

static event *event_for_host(ze_event_handle_t handle)
{
    event *self = handle_object(&event_type, handle);
    if (!self->pool->is_host_visible)
        violation("host-visible", "the host uses event %" PRIu32 " of a pool that is not host-visible",
                  self->index);
    return self;
}

static void check_unsignalled(const event *self)
{
    if (self->state.signaller || self->state.signalled.is_reached)
        violation("signalled-twice", "event %" PRIu32 " is signalled again without a reset", self->index);
}

static ze_result_t signal_from_host(ze_event_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    event *self = event_for_host(handle);
    check_unsignalled(self);
    milestone_reach(&self->state.signalled);
    return ZE_RESULT_SUCCESS;
}

/* Intel's driver looks for a hang each time that one call has waited for long enough. */
static ze_result_t await_signal(event *self, uint64_t timeout)
{
    for (; timeout > HANG_CHECK_NANOSECONDS; timeout -= HANG_CHECK_NANOSECONDS) {
        if (milestone_wait(&self->state.signalled, HANG_CHECK_NANOSECONDS))
            return ZE_RESULT_SUCCESS;
        if (device_has_hung())
            return ZE_RESULT_ERROR_DEVICE_LOST;
    }
    return milestone_wait(&self->state.signalled, timeout) ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

static ze_result_t synchronize(ze_event_handle_t handle, uint64_t timeout)
{
    LOCK_ENGINE_UNTIL_RETURN();
    event *self = event_for_host(handle);
    note_querier(self->pool->owner);
    self->blocked_hosts += timeout == FOREVER;
    ze_result_t result = await_signal(self, timeout);
    self->blocked_hosts -= timeout == FOREVER;
    if (result != ZE_RESULT_SUCCESS)
        return result;
    leave_list(self, "first seen signalled");
    /* Any later signal with host scope excuses this one, since the host may mean to wait for that too. */
    if (self->state.last_host_write > self->pool->owner->last_host_flush)
        violation("host-scope",
                  "the host learns of a write to its memory from event %" PRIu32
                  ", which has no host signal scope",
                  self->index);
    return ZE_RESULT_SUCCESS;
}

static bool is_host_visible(ze_event_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    return ((const event *)handle_object(&event_type, handle))->pool->is_host_visible;
}

static ze_result_t query_status(ze_event_handle_t handle)
{
    return is_host_visible(handle) ? synchronize(handle, 0) : ZE_RESULT_NOT_READY;
}

static event *event_for_list(const command_list *list, ze_event_handle_t handle)
{
    event *self = handle_object(&event_type, handle);
    check_same_context(list->owner, self->pool->owner, "event");
    if (!(self->pool->devices & list->device->self))
        violation("pool-devices", "the pool of event %" PRIu32 " does not cover device %s", self->index,
                  list->device->name);
    return self;
}

/* The wait or the signal may be appended first. */
static void check_device_scope(const event *self)
{
    const device *signaller = self->state.signaller;
    if (signaller && (self->state.waiters & ~signaller->self) &&
        !(self->signal_scope & (ZE_EVENT_SCOPE_FLAG_DEVICE | ZE_EVENT_SCOPE_FLAG_HOST)))
        violation("device-scope",
                  "device %s signals event %" PRIu32 " for another device without device scope",
                  signaller->name, self->index);
}

static void linger(operation *work)
{
    (void)work;
    usleep(1000);
}

/* Otherwise a poll or two would run it, and a program would get away with not waiting for it to pass. */
static void pass_late(command *barrier)
{
    barrier->work.run = linger;
    barrier->work.may_block = true;
}

static void attach_wait(command *added, event *awaited)
{
    if (awaited == added->signal)
        violation("event-in-use", "a command waits for event %" PRIu32 ", which it signals", awaited->index);
    if (added->barrier != NO_BARRIER && !awaited->state.signaller)
        pass_late(added);
    awaited->pending_waits++;
    awaited->state.waiters |= added->list->device->self;
    check_device_scope(awaited);
    added->last_host_write = max_u64(added->last_host_write, awaited->state.last_host_write);
    added->waits[added->wait_count++] = awaited;
    operation_await(&added->work, &awaited->state.signalled);
}

static void attach_signal(const command *added, event *signal)
{
    check_unsignalled(signal);
    signal->state.signaller = added->list->device;
    signal->state.list = added->list->handle;
    signal->state.last_host_write = added->last_host_write;
    check_device_scope(signal);
    if (signal->signal_scope & ZE_EVENT_SCOPE_FLAG_HOST)
        added->list->owner->last_host_flush = added->list->owner->commands;
}

void events_attach(command *added, command_events events)
{
    if (events.signal)
        added->signal = event_for_list(added->list, events.signal);
    if (events.wait_count > 0)
        added->waits = engine_new(events.wait_count * sizeof(event *));
    for (uint32_t i = 0; i < events.wait_count; i++)
        attach_wait(added, event_for_list(added->list, events.waits[i]));
    if (added->signal)
        attach_signal(added, added->signal);
}

void events_detach(command *done)
{
    for (uint32_t i = 0; i < done->wait_count; i++)
        done->waits[i]->pending_waits--;
    free(done->waits);
    if (done->signal)
        milestone_reach(&done->signal->state.signalled);
}

void enter_pool_functions(ze_event_pool_dditable_t *table)
{
    table->pfnCreate = create_pool;
    table->pfnDestroy = destroy_pool;
}

void enter_event_functions(ze_event_dditable_t *table)
{
    table->pfnCreate = create_event;
    table->pfnDestroy = destroy_event;
    table->pfnHostSignal = signal_from_host;
    table->pfnHostSynchronize = synchronize;
    table->pfnQueryStatus = query_status;
    table->pfnHostReset = reset_event;
}
