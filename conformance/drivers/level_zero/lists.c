/* Immediate command lists. Their commands start in order, and only barriers make one wait for another. */
#include "level_zero/faults.h"
#include "level_zero/pages.h"

static const handle_type list_type = {"command list"};
static command_list *all_lists;
static uint64_t submissions;

/* What the host waits for until an engine has done the work that it has now. */
typedef struct drain {
    operation work;
    milestone *done;
} drain;

static ze_result_t create_list(ze_context_handle_t owner, ze_device_handle_t device_handle,
                               const ze_command_queue_desc_t *description, ze_command_list_handle_t *handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    check_structure(description->stype, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
    if (description->ordinal >= profile_group_count(the_driver.profile))
        violation("ordinal", "there is no queue group with ordinal %" PRIu32, description->ordinal);
    const queue_group *group = &the_driver.profile->groups[description->ordinal];
    if (description->index >= group->queues)
        violation("queue-index", "index %" PRIu32 ", but the %s group has %" PRIu32 " queues",
                  description->index, group->engine, group->queues);
    if (description->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS ||
        description->flags > ZE_COMMAND_QUEUE_FLAG_EXPLICIT_ONLY)
        return ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION;
    command_list *list = engine_new(sizeof *list);
    list->handle = handle_create(&list_type, list);
    list->owner = context_of(owner);
    list->device = device_of(device_handle);
    list->group = group;
    list->index = description->index;
    list->next = all_lists;
    all_lists = list;
    list->owner->lists++;
    *handle = list->handle;
    return ZE_RESULT_SUCCESS;
}

static void retire_drain(operation *work)
{
    milestone_reach(((drain *)work)->done);
}

static void await_engine(const command_list *of)
{
    milestone done = {0};
    drain *waiter = engine_new(sizeof *waiter);
    *waiter = (drain){.work.retire = retire_drain, .done = &done};
    for (const command_list *list = all_lists; list; list = list->next) {
        bool shares = list->device == of->device && list->group == of->group && list->index == of->index;
        for (command *each = shares ? list->newest : NULL; each; each = each->older)
            operation_await(&waiter->work, &each->work.finished);
    }
    operation_submit(&waiter->work);
    milestone_wait(&done, FOREVER);
}

static ze_result_t destroy_list(ze_command_list_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    command_list *list = handle_object(&list_type, handle);
    if (list->newest)
        violation("list-in-use", "a list on the %s engine of device %s is destroyed with work pending",
                  list->group->engine, list->device->name);
    if (list->group->computes || the_driver.release >= RELEASE_22_49)
        await_engine(list);
    command_list **link = &all_lists;
    while (*link != list)
        link = &(*link)->next;
    *link = list->next;
    list->owner->lists--;
    handle_destroy(&list_type, handle);
    return ZE_RESULT_SUCCESS;
}

command_list *list_claim(ze_command_list_handle_t handle)
{
    return handle_claim(&list_type, handle);
}

bool list_is_live(ze_command_list_handle_t handle)
{
    return handle_is_live(&list_type, handle);
}

bool work_is_pending_on(extent area)
{
    for (const command_list *list = all_lists; list; list = list->next) {
        for (const command *each = list->newest; each; each = each->older) {
            if (extents_overlap(&area, &each->work.to.area) || extents_overlap(&area, &each->work.from.area))
                return true;
        }
    }
    return false;
}

uint64_t submission_count(void)
{
    return submissions;
}

bool may_be_submitting(const device *target, uint64_t first, uint64_t last)
{
    for (size_t i = 0; i < (size_t)MOST_GROUPS * MOST_QUEUES; i++) {
        const submission *newest = &target->newest[i / MOST_QUEUES][i % MOST_QUEUES];
        if (newest->number > 0 && newest->number >= first && newest->number <= last &&
            !pthread_equal(newest->thread, pthread_self()))
            return true;
    }
    return false;
}

operand reach_known_memory(const command_list *list, const void *pointer, extent area, const char *user)
{
    operand reached = reach_memory(list->owner, list->device, pointer, area);
    if (reached.kind == MEMORY_PAGEABLE)
        violation("pageable-memory",
                  "a %s uses %" PRIu64 " bytes from %p, which no allocation or import holds", user,
                  extent_span(&area), pointer);
    return reached;
}

static void retire_command(operation *work)
{
    command *done = (command *)work;
    if (done->older)
        done->older->newer = done->newer;
    if (done->newer)
        done->newer->older = done->older;
    else
        done->list->newest = done->older;
    if (done->kernel_launches)
        --*done->kernel_launches;
    events_detach(done);
}

static void order_in_list(command_list *list, command *added)
{
    command *previous = list->newest;
    if (added->barrier == BARRIER_FOR_LIST) {
        /* The last such barrier stands for everything before it. */
        for (command *earlier = previous; earlier; earlier = earlier->older) {
            operation_await(&added->work, &earlier->work.finished);
            if (earlier->barrier == BARRIER_FOR_LIST)
                break;
        }
    } else if (previous) {
        bool blocks = previous->barrier != NO_BARRIER;
        operation_await(&added->work, blocks ? &previous->work.finished : &previous->work.started);
    }
    added->older = previous;
    if (previous)
        previous->newer = added;
    list->newest = added;
}

static bool host_can_read(memory_kind kind)
{
    return kind != MEMORY_NONE && kind != MEMORY_DEVICE && kind != MEMORY_PEER;
}

ze_result_t list_append(command_list *list, command *added, command_events events)
{
    check_list_length(list, added);
    commit_memory(added->work.to.memory);
    commit_memory(added->work.from.memory);
    check_pages_are_writable(&added->work.to);
    list->device->newest[list->group - the_driver.profile->groups][list->index] =
        (submission){++submissions, pthread_self()};
    uint64_t number = ++list->owner->commands;
    added->list = list;
    added->work.retire = retire_command;
    added->work.place = (placement){list->device->name, list->group->engine, list->index};
    if (added->barrier == BARRIER_FOR_LIST)
        list->last_fenced_host_write = list->last_host_write;
    added->last_host_write = host_can_read(added->work.to.kind) ? number : list->last_fenced_host_write;
    events_attach(added, events);
    list->last_host_write = max_u64(list->last_host_write, added->last_host_write);
    if (added->barrier != NO_BARRIER)
        list->last_fenced_host_write = added->last_host_write;

    order_in_list(list, added);
    operation_submit(&added->work);
    handle_unclaim(&list_type, list->handle);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t append_marker(ze_command_list_handle_t handle, barrier_kind barrier, command_events events)
{
    LOCK_ENGINE_UNTIL_RETURN();
    command_list *list = list_claim(handle);
    command *marker = engine_new(sizeof *marker);
    marker->barrier = barrier;
    return list_append(list, marker, events);
}

static ze_result_t append_barrier(ze_command_list_handle_t handle, ze_event_handle_t signal,
                                  uint32_t wait_count, ze_event_handle_t *waits)
{
    return append_marker(handle, wait_count > 0 ? BARRIER_FOR_EVENTS : BARRIER_FOR_LIST,
                         (command_events){signal, wait_count, waits});
}

static ze_result_t append_wait(ze_command_list_handle_t handle, uint32_t wait_count, ze_event_handle_t *waits)
{
    return append_marker(handle, BARRIER_FOR_EVENTS, (command_events){NULL, wait_count, waits});
}

/* The specification does not make a signal wait for earlier commands to finish. */
static ze_result_t append_signal(ze_command_list_handle_t handle, ze_event_handle_t signal)
{
    return append_marker(handle, NO_BARRIER, (command_events){.signal = signal});
}

void enter_list_functions(ze_command_list_dditable_t *table)
{
    table->pfnCreateImmediate = create_list;
    table->pfnDestroy = destroy_list;
    table->pfnAppendBarrier = append_barrier;
    table->pfnAppendWaitOnEvents = append_wait;
    table->pfnAppendSignalEvent = append_signal;
    enter_transfer_functions(table);
    enter_image_copy_functions(table);
    enter_launch_function(table);
}
