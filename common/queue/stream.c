/* A queue's native stream, and its engines. */
#include "queue/callers_code.h"
#include "queue/state.h"

void *queue_stream(const mqy_queue *queue)
{
    return state_of(queue)->stream.native;
}

bool queue_stream_is_lent(const mqy_queue *queue)
{
    return state_of(queue)->stream.is_lent;
}

mqy_result queue_check_stream(const mqy_queue *queue)
{
    return queue_stream_is_lent(queue) ? PORT_CALL(check, queue->port, queue_stream(queue)) : MQY_OK;
}

bool queue_try_lock_stream(mqy_queue *queue)
{
    latch_lock(&state_of(queue)->lock);
    if (!state_of(queue)->order.first_held)
        return true;
    latch_unlock(&state_of(queue)->lock);
    return false;
}

void queue_unlock_stream(mqy_queue *queue)
{
    latch_unlock(&state_of(queue)->lock);
}

engine_choice queue_choose_engine(mqy_queue *queue, const engine_task *task, const mqy_engines *engines)
{
    atomic_uint *copy_count = &state_of(queue)->stream.copy_count;
    unsigned rotation = atomic_load_explicit(copy_count, memory_order_relaxed);
    engine_choice choice = engine_choose(task, engines, &queue->engines, rotation);
    atomic_store_explicit(copy_count, rotation + (choice.engine.kind == MQY_ENGINE_COPY),
                          memory_order_relaxed);
    return choice;
}

mqy_engine *queue_small_write_engine(mqy_queue *queue)
{
    assert_held(&state_of(queue)->lock);
    return &state_of(queue)->stream.small_write_engine;
}

/* Native work need not follow the ends that wait for a capture, and cannot. */
static bool needs_flush(const queue_state *queue)
{
    assert_held(&queue->lock);
    for (const command *held = queue->order.first_held; held; held = held->next) {
        if (!held->awaits_capture)
            return true;
    }
    return queue->order.first_held && !queue_stream_is_captured(queue);
}

mqy_result mqy_queue_flush(mqy_queue *queue)
{
    queue_state *state = state_of(queue);
    REQUIRE_QUEUE(queue);
    latch_lock(&state->lock);
    command *last = needs_flush(state) ? command_retain(state->order.newest) : NULL;
    latch_unlock(&state->lock);
    mqy_result result = last ? check_may_wait(__func__, last) : MQY_OK;
    if (last && result == MQY_OK)
        command_wait_submitted(last);
    command_release(last);
    return result;
}
