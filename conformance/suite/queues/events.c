/* Events that the host signals, and timestamps. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

TEST(a_host_event_holds_every_queue_that_waits_until_it_is_signalled)
{
    mqy_buffer *buffer = new_buffer(2);
    uint8_t *data = zero_bytes(2);
    mqy_event *event = hold(the.queue);
    OK(mqy_queue_wait(the.partner_queue, event));
    OK(mqy_buffer_write(the.queue, buffer, 0, 1, data));
    OK(mqy_buffer_write(the.partner_queue, buffer, 1, 1, data + 1));
    mqy_event *behind = record(the.queue);
    assert_stays_pending(record(the.partner_queue));
    assert_int_equal(mqy_event_query(behind), MQY_NOT_READY);
    assert_int_equal(mqy_event_query(event), MQY_NOT_READY);
    memset(data, 'x', 2); /* the writes must not have taken their bytes yet */
    OK(mqy_event_signal(event));
    OK(mqy_event_query(event));
    OK(mqy_event_wait(event));
    OK(mqy_queue_wait(the.second_queue, event));
    assert_contents(the.second_queue, buffer, 0, 2, "xx");
}

TEST(holds_on_one_queue_may_be_signalled_in_any_order)
{
    mqy_event *first = hold(the.queue);
    mqy_event *between = record(the.queue);
    mqy_event *second = hold(the.queue);
    mqy_event *third = hold(the.queue);
    mqy_event *last = record(the.queue);
    OK(mqy_event_signal(third));
    assert_stays_pending(between);
    OK(mqy_event_signal(first));
    OK(mqy_event_wait(between));
    assert_stays_pending(last);
    OK(mqy_event_signal(second));
    OK(mqy_event_wait(last));
}

TEST(only_the_last_release_of_a_host_event_signals_it)
{
    mqy_event *event;
    OK(mqy_event_create(the.context, &event));
    OK(mqy_queue_wait(the.queue, event));
    mqy_event_retain(event);
    mqy_event_release(event);
    assert_stays_pending(record(the.queue));
    mqy_event_release(event);
    OK(mqy_queue_finish(the.queue));
}

TEST(a_host_event_is_signalled_once_and_has_no_native_event_or_time)
{
    mqy_event *event = hold(the.queue);
    void *native;
    uint64_t time;
    FAILS(mqy_event_native(event, &native), MQY_ERROR_UNSUPPORTED, "host signals");
    FAILS(mqy_event_timestamp(event, &time), MQY_ERROR_INVALID_ARGUMENT, "profiling");
    FAILS(mqy_event_timestamp(record(the.second_queue), &time), MQY_ERROR_INVALID_ARGUMENT, "profiling");
    FAILS(mqy_event_signal(record(the.queue)), MQY_ERROR_INVALID_ARGUMENT, "mqy_event_create");
    OK(mqy_event_signal(event));
    FAILS(mqy_event_signal(event), MQY_ERROR_INVALID_ARGUMENT, "already");
}

static mqy_queue *create_profiling_queue(void)
{
    mqy_queue_desc desc = {sizeof desc, .flags = MQY_QUEUE_PROFILING};
    mqy_queue *queue;
    mqy_result result = mqy_queue_create(the.context, the.device, &desc, &queue);
    if (result != MQY_OK) {
        FAILS(result, MQY_ERROR_UNSUPPORTED, "timestamps");
        UNSUPPORTED(FEATURE_TIMESTAMPS);
    }
    return queue;
}

static uint64_t time_of(mqy_event *event)
{
    uint64_t nanoseconds;
    OK(mqy_event_wait(event));
    OK(mqy_event_timestamp(event, &nanoseconds));
    return nanoseconds;
}

TEST(a_timestamp_is_taken_when_the_device_gets_there_and_then_stays)
{
    mqy_queue *queue = create_profiling_queue();
    mqy_queue *other = create_profiling_queue();
    mqy_event *start = record(queue);
    uint64_t started = time_of(start);
    mqy_event *go = hold(queue);
    mqy_event *end = record(queue);
    uint64_t unknown;
    assert_int_equal(mqy_event_timestamp(end, &unknown), MQY_NOT_READY);
    assert_stays_pending(end);
    uint64_t meanwhile = time_of(record(other)); /* recorded later, but reached sooner */
    assert_stays_pending(end);
    OK(mqy_event_signal(go));
    mqy_queue_release(queue);
    mqy_queue_release(other);
    assert_true(started < meanwhile && meanwhile < time_of(end));
    assert_int_equal(time_of(start), started);
}

TEST(timestamps_never_go_back_and_a_failure_does_not_take_them_away)
{
    mqy_queue *queue = create_profiling_queue();
    mqy_buffer *buffer = new_buffer(64 * KIB);
    mqy_event *events[100];
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        OK(mqy_buffer_fill(queue, buffer, 0, 64 * KIB, "x", 1));
        events[i] = record(queue);
    }
    for (size_t i = 1; i < COUNT_OF(events); i++)
        assert_true(time_of(events[i - 1]) <= time_of(events[i]));
    fail_late(queue, buffer, 0, 1);
    mqy_event *failed = record(queue);
    uint64_t time;
    FAILS(mqy_event_wait(failed), MQY_ERROR_END_OF_FILE, "");
    OK(mqy_event_timestamp(failed, &time));
    assert_true(time > time_of(events[0]));
    mqy_queue_release(queue);
}

int run_events(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_host_event_holds_every_queue_that_waits_until_it_is_signalled),
        CASE(holds_on_one_queue_may_be_signalled_in_any_order),
        CASE(only_the_last_release_of_a_host_event_signals_it),
        CASE(a_host_event_is_signalled_once_and_has_no_native_event_or_time),
        CASE(a_timestamp_is_taken_when_the_device_gets_there_and_then_stays),
        CASE(timestamps_never_go_back_and_a_failure_does_not_take_them_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
