#include "queue/callers_code.h"

#define LONG_AGO_NS 1
#define LONGEST_BRIEF_CALL_NS UINT64_C(1000000000)

static _Thread_local const callers_code *innermost;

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

/* MQY_ERROR_BUSY, without words, if the command is held behind one for which that holds. */
static mqy_result search(command *awaited, bool (*is_obstacle)(const command *held))
{
    command_list reached = {0};
    mqy_result result = reach(&reached, awaited);
    for (size_t i = 0; i < reached.count && result == MQY_OK; i++) {
        const command *held = reached.links[i].command;
        result = is_obstacle(held) ? MQY_ERROR_BUSY : reach_dependencies(&reached, held);
    }
    command_list_free(&reached);
    return result;
}

mqy_result check_may_wait(const char *what, command *awaited)
{
    mqy_result result = innermost ? search(awaited, is_behind_this_thread) : MQY_OK;
    if (result != MQY_ERROR_BUSY)
        return result;
    return FAIL(result, "%s: it would wait for the callback or launch function that calls it", what);
}

static bool is_in_callers_hands(const command *held)
{
    return !held->queue->port || is_behind_this_thread(held);
}

bool command_awaits_caller(command *awaited)
{
    return commands_in_callers_hands > 0 && search(awaited, is_in_callers_hands) != MQY_OK;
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
