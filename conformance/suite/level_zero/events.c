/* When the caller may destroy its own events and lists. The software driver aborts if that was too soon. */
#include "support.h"

/* Some of these race with the device or with Memquay's threads. */
enum {
    ROUNDS = 8
};

static mqy_event *wrap(ze_event_handle_t native)
{
    mqy_event *wrapped;
    OK(mqy_event_wrap(the.context, the.device, native, 0, &wrapped));
    return wrapped;
}

static void check_destruction_after_release(bool completes_first, bool is_awaited)
{
    native_gate gate = create_gate();
    mqy_buffer *buffer = new_buffer_with("o", 1);
    if (completes_first)
        ZE(zeEventHostSignal, gate.event);
    mqy_event *wrapped = wrap(gate.event);
    if (is_awaited)
        OK(mqy_queue_wait(the.queue, wrapped));
    OK(mqy_buffer_fill(the.queue, buffer, 0, 1, "n", 1));
    if (!completes_first)
        ZE(zeEventHostSignal, gate.event);
    mqy_event_release(wrapped);
    destroy_gate(gate);
    assert_contents(the.queue, buffer, 0, 1, "n");
}

TEST(a_completed_event_may_be_destroyed_right_after_its_wrappers_release)
{
    for (unsigned i = 0; i < 4 * ROUNDS; i++)
        check_destruction_after_release(i & 1, i & 2);
}

TEST(the_wrapper_of_a_pending_event_is_released_at_once)
{
    native_gate gate = create_gate();
    mqy_event *wrapped = wrap(gate.event);
    OK(mqy_queue_wait(the.queue, wrapped));
    mqy_event *after = record(the.queue);
    alarm(BLOCKED_SECONDS);
    mqy_event_release(wrapped);
    alarm(0);
    mqy_result early = mqy_event_query(after);
    ZE(zeEventHostSignal, gate.event);
    assert_int_equal(early, MQY_NOT_READY);
    OK(mqy_event_wait(after));
    destroy_gate(gate);
}

TEST(an_event_that_the_host_cannot_see_may_be_wrapped)
{
    native_gate gate = create_gate();
    native_gate hidden = create_event_with(0, ZE_EVENT_SCOPE_FLAG_DEVICE);
    ZE(zeCommandListAppendBarrier, native_list(the.queue), hidden.event, 1, &gate.event);
    mqy_event *wrapped = wrap(hidden.event);
    mqy_result early = mqy_event_query(wrapped);
    ZE(zeEventHostSignal, gate.event);
    assert_int_equal(early, MQY_NOT_READY);
    assert_completes(wrapped);
    mqy_event_release(wrapped);
    OK(mqy_event_wait(record(the.queue)));
    destroy_gate(hidden);
    destroy_gate(gate);
}

static mqy_queue *borrow(ze_command_list_handle_t list)
{
    mqy_queue_desc desc = {sizeof desc, list, .flags = MQY_QUEUE_ADOPT_STREAM};
    mqy_queue *queue;
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    return queue;
}

static void finish_and_destroy(ze_command_list_handle_t list)
{
    native_gate idle = create_gate();
    ZE(zeCommandListAppendBarrier, list, idle.event, 0, NULL);
    ZE(zeEventHostSynchronize, idle.event, UINT64_MAX);
    ZE(zeCommandListDestroy, list);
    destroy_gate(idle);
}

TEST(a_borrowed_list_may_go_before_the_events_of_its_queue)
{
    for (unsigned i = 0; i < ROUNDS; i++) {
        ze_command_list_handle_t list = create_list(0);
        native_gate gate = create_gate();
        mqy_queue *queue = borrow(list);
        mqy_buffer *buffer = new_buffer_with("o", 1);
        ZE(zeCommandListAppendBarrier, list, NULL, 1, &gate.event);
        OK(mqy_buffer_fill(queue, buffer, 0, 1, "n", 1));
        mqy_event *done = record(queue);
        OK(mqy_queue_flush(queue));
        mqy_queue_release(queue);
        ZE(zeEventHostSignal, gate.event);
        finish_and_destroy(list);
        OK(mqy_event_wait(done));
        assert_contents(the.queue, buffer, 0, 1, "n");
        destroy_gate(gate);
    }
}

/* Destroying a list waits for all work on its engine. */
TEST(an_idle_queue_is_released_at_once_while_its_engine_is_stalled)
{
    native_gate gate = create_gate();
    ze_command_list_handle_t list = create_list(0);
    mqy_queue *queues[2] = {borrow(list)};
    OK(mqy_queue_create(the.context, the.device, NULL, &queues[1]));
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        OK(mqy_buffer_fill(queues[i], new_buffer(3), 0, 3, "abc", 3));
        OK(mqy_queue_finish(queues[i]));
    }
    ZE(zeCommandListAppendBarrier, native_list(the.queue), NULL, 1, &gate.event);
    alarm(BLOCKED_SECONDS);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        mqy_queue_release(queues[i]);
    alarm(0);
    ZE(zeEventHostSignal, gate.event);
    OK(mqy_event_wait(record(the.queue)));
    finish_and_destroy(list);
    destroy_gate(gate);
}

int run_level_zero_events(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_completed_event_may_be_destroyed_right_after_its_wrappers_release),
        CASE(the_wrapper_of_a_pending_event_is_released_at_once),
        CASE(an_event_that_the_host_cannot_see_may_be_wrapped),
        CASE(a_borrowed_list_may_go_before_the_events_of_its_queue),
        CASE(an_idle_queue_is_released_at_once_while_its_engine_is_stalled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
