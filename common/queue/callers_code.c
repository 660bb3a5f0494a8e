#include "queue/callers_code.h"

#include "queue/lent_stream.h"

#define LONG_AGO_NS 1
#define LONGEST_BRIEF_CALL_NS UINT64_C(1000000000)
/* The thread that has ended a view is nearly always the capturing one, but may be a garbage collector's. */
#define CAPTURE_PATIENCE_NS UINT64_C(10000000000)

static _Thread_local const callers_code *innermost;
/* Held during each search, and while a function's wait begins or ends. So just one wait closes a cycle, and
 * no search holds a command of another context after the function has let go of that. */
static pthread_mutex_t waits_lock = PTHREAD_MUTEX_INITIALIZER;

/* With that lock held. awaited may be NULL. */
static void note_wait(command *awaited)
{
    for (const callers_code *frame = innermost; frame; frame = frame->outer) {
        mqy_queue *queue = frame->running->queue;
        command_release(queue->awaited_by_function);
        queue->awaited_by_function = awaited ? command_retain(awaited) : NULL;
    }
}

void end_wait(void)
{
    if (!innermost || !innermost->running->queue->awaited_by_function) /* only this thread changes it */
        return;
    pthread_mutex_lock(&waits_lock);
    note_wait(NULL);
    pthread_mutex_unlock(&waits_lock);
}

static void enter(callers_code *frame, const command *running, uint64_t holds_from_ns)
{
    *frame = (callers_code){running, innermost};
    innermost = frame;
    commands_in_callers_hands++;
    running->queue->held_by_caller_from_ns = holds_from_ns;
}

void callers_code_enter(callers_code *frame, const command *running)
{
    enter(frame, running, LONG_AGO_NS);
}

void callers_code_enter_briefly(callers_code *frame, const command *running)
{
    enter(frame, running, process_now_ns() + LONGEST_BRIEF_CALL_NS);
}

void callers_code_leave(const callers_code *frame)
{
    frame->running->queue->held_by_caller_from_ns = 0;
    commands_in_callers_hands--;
    innermost = frame->outer;
}

bool callers_code_is_running(void)
{
    return innermost != NULL;
}

bool callers_code_runs_in(const object *owner)
{
    return innermost && innermost->running->queue->owner == owner;
}

static bool is_behind_this_thread(const command *held)
{
    for (const callers_code *frame = innermost; frame; frame = frame->outer) {
        if (held->queue == frame->running->queue && held->sequence >= frame->running->sequence)
            return true;
    }
    return false;
}

/* Appends a held command, unless a later one of its queue is there. */
static mqy_result reach(command_list *reached, command *awaited)
{
    if (awaited->state != COMMAND_HELD)
        return MQY_OK;
    for (size_t i = 0; i < reached->count; i++) {
        const command *known = reached->links[i].command;
        if (known->queue == awaited->queue && known->sequence >= awaited->sequence)
            return MQY_OK;
    }
    TRY(command_list_reserve(reached));
    command_list_append(reached, awaited, 0);
    return MQY_OK;
}

/* The latest come last in a queue, so only they are kept for each queue that it waits for. */
static mqy_result list_dependencies(const command *last, command_list *earlier)
{
    if (last->queue->awaited_by_function) {
        TRY(command_list_reserve(earlier));
        command_list_keep_latest(earlier, last->queue->awaited_by_function);
    }
    for (const command *held = last->queue->first_held; held && held->sequence <= last->sequence;
         held = held->next) {
        for (size_t i = 0; i < held->dependencies.count; i++) {
            TRY(command_list_reserve(earlier));
            command_list_keep_latest(earlier, held->dependencies.links[i].command);
        }
    }
    return MQY_OK;
}

static mqy_result reach_dependencies(command_list *reached, const command *last)
{
    command_list earlier = {0};
    pthread_mutex_lock(&last->queue->lock);
    mqy_result result = list_dependencies(last, &earlier);
    pthread_mutex_unlock(&last->queue->lock);
    for (size_t i = 0; i < earlier.count && result == MQY_OK; i++)
        result = reach(reached, earlier.links[i].command);
    command_list_free(&earlier);
    return result;
}

/* MQY_ERROR_BUSY, without words, if the command is held behind one for which that holds. If found is not
 * NULL, it then gets that one's queue, with a reference to its storage. */
static mqy_result search_locked(command *awaited, bool (*is_obstacle)(const command *held), mqy_queue **found)
{
    command_list reached = {0};
    mqy_result result = reach(&reached, awaited);
    for (size_t i = 0; i < reached.count && result == MQY_OK; i++) {
        const command *held = reached.links[i].command;
        result = is_obstacle(held) ? MQY_ERROR_BUSY : reach_dependencies(&reached, held);
        if (result == MQY_ERROR_BUSY && found) {
            object_retain(&held->queue->storage);
            *found = held->queue;
        }
    }
    command_list_free(&reached);
    return result;
}

static mqy_result search(command *awaited, bool (*is_obstacle)(const command *held))
{
    if (awaited->state != COMMAND_HELD)
        return MQY_OK;
    pthread_mutex_lock(&waits_lock);
    mqy_result result = search_locked(awaited, is_obstacle, NULL);
    pthread_mutex_unlock(&waits_lock);
    return result;
}

static bool needs_this_thread(const command *held)
{
    return is_behind_this_thread(held) || queue_capture(held->queue) == CAPTURED_HERE;
}

static bool may_need_this_thread(const command *held)
{
    return is_behind_this_thread(held) || queue_capture(held->queue) != NOT_CAPTURED;
}

/* MQY_NOT_READY while it is behind another thread's capture. */
static mqy_result try_to_begin_wait(command *awaited, bool is_patient, mqy_queue **obstacle)
{
    pthread_mutex_lock(&waits_lock);
    mqy_result result = search_locked(awaited, may_need_this_thread, is_patient ? NULL : obstacle);
    if (result == MQY_ERROR_BUSY && is_patient &&
        search_locked(awaited, needs_this_thread, obstacle) != MQY_ERROR_BUSY)
        result = MQY_NOT_READY;
    note_wait(result == MQY_OK ? awaited : NULL);
    pthread_mutex_unlock(&waits_lock);
    return result == MQY_ERROR_OUT_OF_MEMORY && !innermost ? MQY_OK : result;
}

static mqy_result begin_wait(command *awaited, mqy_queue **obstacle)
{
    if (awaited->state != COMMAND_HELD || (!innermost && queues_with_lent_streams == 0))
        return MQY_OK;
    backoff wait = {0};
    mqy_result result;
    for (bool is_patient = true;
         (result = try_to_begin_wait(awaited, is_patient, obstacle)) == MQY_NOT_READY;)
        is_patient = backoff_pause(&wait) < CAPTURE_PATIENCE_NS;
    return result;
}

mqy_result check_may_wait(const char *what, command *awaited)
{
    mqy_result result = begin_wait(awaited, NULL);
    if (result != MQY_ERROR_BUSY)
        return result;
    return FAIL(result, "%s: it would wait for %sa graph capture to end", what,
                innermost ? "the callback or launch function that calls it, or for " : "");
}

mqy_queue *obstacle_to_wait(command *awaited)
{
    mqy_queue *obstacle = NULL;
    (void)begin_wait(awaited, &obstacle);
    return obstacle;
}

static bool is_in_callers_hands(const command *held)
{
    return !held->queue->port || may_need_this_thread(held);
}

bool command_awaits_caller(command *awaited)
{
    return commands_in_callers_hands > 0 && search(awaited, is_in_callers_hands) != MQY_OK;
}

/* It polls, since a function that it waits for may begin to wait for an event at any time. */
bool command_wait_unless_behind_caller(command *awaited)
{
    backoff wait = {0};
    while (awaited->state == COMMAND_HELD && !command_awaits_caller(awaited) &&
           begin_wait(awaited, NULL) == MQY_OK)
        backoff_pause(&wait);
    end_wait();
    return awaited->state != COMMAND_HELD;
}

static bool is_in_any_callers_hands(const command *held)
{
    uint64_t from_ns = held->queue->held_by_caller_from_ns;
    return is_in_callers_hands(held) || (from_ns > 0 && from_ns <= process_now_ns());
}

bool command_may_await_caller(command *awaited)
{
    return commands_in_callers_hands > 0 && search(awaited, is_in_any_callers_hands) != MQY_OK;
}
