#include "queue/callers_code.h"

#include "queue/job.h"
#include "queue/lent_stream.h"
#include "queue/obstacles.h"

#define LONG_AGO_NS 1
#define LONGEST_BRIEF_CALL_NS UINT64_C(1000000000)
/* The thread that has ended a view is nearly always the capturing one, but may be a garbage collector's. */
#define CAPTURE_PATIENCE_NS UINT64_C(10000000000)

static _Thread_local const callers_code *innermost;

/* awaited may be NULL. */
static void note_wait(command *awaited)
{
    assert_held(&waits_lock);
    for (const callers_code *frame = innermost; frame; frame = frame->outer) {
        search_marks *marks = &queue_of(frame->running)->marks;
        if (!marks->awaited_by_function != !awaited)
            job_threads_note_wait(frame->running, awaited != NULL);
        command_release(marks->awaited_by_function);
        marks->awaited_by_function = awaited ? command_retain(awaited) : NULL;
    }
    if (innermost && awaited)
        obstacles_forget();
}

void end_wait(void)
{
    /* Only this thread changes it. */
    if (!innermost || !queue_of(innermost->running)->marks.awaited_by_function)
        return;
    latch_lock(&waits_lock);
    note_wait(NULL);
    latch_unlock(&waits_lock);
}

static void enter(callers_code *frame, const command *running, uint64_t holds_from_ns)
{
    *frame = (callers_code){running, innermost};
    innermost = frame;
    atomic_store_explicit(&queue_of(running)->held_by_caller_from_ns, holds_from_ns, memory_order_release);
    obstacles_forget();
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
    atomic_store_explicit(&queue_of(frame->running)->held_by_caller_from_ns, 0, memory_order_release);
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

/* ---- Obstacles ---- */

static bool is_behind_this_thread(const queue_state *queue, uint64_t end)
{
    for (const callers_code *frame = innermost; frame; frame = frame->outer) {
        if (queue == queue_of(frame->running) && end > frame->running->sequence)
            return true;
    }
    return false;
}

static verdict needs_this_thread(queue_state *queue, uint64_t end)
{
    return is_behind_this_thread(queue, end) || queue_capture(queue) == CAPTURED_HERE ? OBSTACLE : CLEAR;
}

static verdict may_need_this_thread(queue_state *queue, uint64_t end)
{
    return is_behind_this_thread(queue, end) || queue_capture(queue) != NOT_CAPTURED ? OBSTACLE : CLEAR;
}

static verdict is_in_callers_hands(queue_state *queue, uint64_t end)
{
    return queue->identity.port ? may_need_this_thread(queue, end) : OBSTACLE;
}

/* A job's function counts before it has begun, since it may be in line behind others that never return. */
static verdict is_in_any_callers_hands(queue_state *queue, uint64_t end)
{
    if (queue->is_job && ((const job *)queue)->quota)
        return OBSTACLE;
    uint64_t from_ns = queue->held_by_caller_from_ns;
    if (is_in_callers_hands(queue, end) == OBSTACLE || (from_ns > 0 && from_ns <= process_now_ns()))
        return OBSTACLE;
    return from_ns > 0 ? CLEAR_FOR_NOW : CLEAR;
}

/* If it is, and obstacle is not NULL, that gets the queue, with a reference to its storage. */
static bool is_behind(command *awaited, obstacle_test *test, memo_choice memo, mqy_queue **obstacle)
{
    queue_state *found = obstacles_find(awaited, test, memo);
    if (found && obstacle)
        *obstacle = &found->identity;
    else if (found)
        object_release(&found->storage);
    return found != NULL;
}

static bool ask(command *awaited, obstacle_test *test, memo_choice memo)
{
    if (awaited->state != COMMAND_HELD)
        return false;
    latch_lock(&waits_lock);
    bool is = is_behind(awaited, test, innermost ? NO_MEMO : memo, NULL);
    latch_unlock(&waits_lock);
    return is;
}

bool command_awaits_caller(command *awaited)
{
    return ask(awaited, is_in_callers_hands, MEMO_OF_AWAITS);
}

bool command_may_await_caller(command *awaited)
{
    return ask(awaited, is_in_any_callers_hands, MEMO_OF_MAY_AWAIT);
}

/* ---- Waits ---- */

/* MQY_NOT_READY while it is behind another thread's capture. The answers are this thread's, so no memo will
 * do. */
static mqy_result try_to_begin_wait(command *awaited, bool is_patient, mqy_queue **obstacle)
{
    mqy_result result = MQY_OK;
    latch_lock(&waits_lock);
    if (is_behind(awaited, may_need_this_thread, NO_MEMO, is_patient ? NULL : obstacle))
        result = !is_patient || is_behind(awaited, needs_this_thread, NO_MEMO, obstacle) ? MQY_ERROR_BUSY
                                                                                         : MQY_NOT_READY;
    note_wait(result == MQY_OK ? awaited : NULL);
    latch_unlock(&waits_lock);
    return result;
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
