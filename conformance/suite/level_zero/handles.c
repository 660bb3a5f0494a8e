/* The caller's own Level Zero contexts, command lists and events. */
#include "support.h"

#include "suite/topics.h"

#include <stdlib.h>

#define SIZE (256 * KIB)

/* The software driver refuses to destroy a context that still has anything in it. */
TEST(a_context_of_the_callers_is_used_and_left_empty)
{
    ze_context_handle_t own = create_ze_context();
    mqy_context_desc desc = {sizeof desc, &the.device, 1, .native_contexts = (void *[]){own}};
    mqy_context *context;
    mqy_queue *queue;
    mqy_view *view;
    uint64_t size = 6 * MIB;
    uint8_t *data = random_bytes(size);
    OK(mqy_context_create(&desc, &context));
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    mqy_buffer *buffer = create_buffer(context, size, data);
    OK(mqy_buffer_fill(queue, buffer, 1, 6, "abc", 3));
    memcpy(data + 1, (char[]){'a', 'b', 'c', 'a', 'b', 'c'}, 6);
    OK(mqy_buffer_acquire(queue, buffer, 0, size, MQY_ACCESS_READ, &view));
    ze_memory_allocation_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    ZE(zeMemGetAllocProperties, own, mqy_view_address(view), &properties, NULL);
    assert_int_equal(properties.type, device_is_integrated() ? ZE_MEMORY_TYPE_HOST : ZE_MEMORY_TYPE_DEVICE);
    OK(mqy_view_end(view));
    assert_contents(queue, buffer, 0, size, data);
    mqy_buffer_release(buffer);
    mqy_queue_release(queue);
    mqy_context_release(context);
    ZE(zeContextDestroy, own);
}

/* The caller's commands have no barriers or events of their own, while ours go to other engines. */
static void check_order_with_native_work(mqy_queue *queue)
{
    uint8_t *expected = random_bytes(SIZE);
    uint8_t *pinned = memcpy(pinned_bytes(SIZE), expected, SIZE);
    uint8_t *theirs = pinned_bytes(SIZE);
    mqy_buffer *buffer = new_buffer(SIZE);
    native_gate gate = create_gate();
    mqy_view *view;
    OK(mqy_buffer_write(queue, buffer, 0, SIZE, pinned));
    OK(mqy_buffer_acquire(queue, buffer, 0, SIZE, MQY_ACCESS_WRITE, &view));
    char *address = mqy_view_address(view);
    ze_command_list_handle_t list = native_list(queue);
    ZE(zeCommandListAppendMemoryFill, list, address + SIZE - 8, "-", 1, 8, NULL, 0, NULL);
    ZE(zeCommandListAppendMemoryFill, list, address, "-", 1, 8, NULL, 1, &gate.event);
    OK(mqy_view_end(view));
    OK(mqy_buffer_write(queue, buffer, 7, 1, memset(pinned_bytes(1), '!', 1)));
    OK(mqy_queue_flush(queue));
    ZE(zeCommandListAppendMemoryCopy, list, theirs, address, SIZE, NULL, 0, NULL);
    uint8_t *ours = zero_bytes(8);
    OK(mqy_buffer_read(queue, buffer, 0, 8, ours));
    mqy_event *done = record(queue);
    usleep(30000);
    mqy_result early = mqy_event_query(done);
    ZE(zeEventHostSignal, gate.event);
    assert_int_equal(early, MQY_NOT_READY);
    OK(mqy_queue_finish(queue));
    memset(expected, '-', 7);
    expected[7] = '!';
    memset(expected + SIZE - 8, '-', 8);
    assert_same_bytes(theirs, expected, SIZE);
    assert_same_bytes(ours, expected, 8);
    destroy_gate(gate);
}

TEST(native_work_on_a_lent_list_is_in_order_with_commands)
{
    check_order_with_native_work(the.queue); /* it is lent only behind the first write */
    check_order_with_native_work(the.queue);
}

TEST(a_list_of_the_callers_on_any_engine_is_borrowed_or_owned)
{
    uint32_t groups = 0;
    ZE(zeDeviceGetCommandQueueGroupProperties, device_info(the.device).native, &groups, NULL);
    for (uint32_t i = 0; i < 2 * groups; i++) {
        bool owned = i % 2 == 1;
        ze_command_list_handle_t list = create_list(i / 2);
        mqy_queue_desc desc = {sizeof desc, list,
                               .flags = MQY_QUEUE_ADOPT_STREAM | (owned ? MQY_NATIVE_OWNED : 0)};
        mqy_queue *queue;
        OK(mqy_queue_create(the.context, the.device, &desc, &queue));
        assert_ptr_equal(native_list(queue), list);
        check_order_with_native_work(queue);
        mqy_buffer *buffer = new_buffer(6);
        OK(mqy_buffer_fill(queue, buffer, 0, 6, "abc", 3)); /* a kernel, which the list may not take */
        assert_contents(queue, buffer, 0, 6, "abcabc");
        mqy_queue_release(queue);
        if (!owned)
            ZE(zeCommandListDestroy, list);
    }
    mqy_queue *refused;
    mqy_queue_desc null = {sizeof null, .flags = MQY_QUEUE_ADOPT_STREAM};
    FAILS(mqy_queue_create(the.context, the.device, &null, &refused), MQY_ERROR_INVALID_ARGUMENT,
          "null stream");
}

TEST(neither_a_small_write_nor_the_last_release_waits_for_the_callers_work)
{
    native_gate gate = create_gate();
    mqy_buffer *buffer = new_buffer_with("old", 3);
    mqy_queue *queues[2];
    alarm(100);
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        OK(mqy_queue_create(the.context, the.device, NULL, &queues[i]));
        ZE(zeCommandListAppendBarrier, native_list(queues[i]), NULL, 1, &gate.event);
    }
    OK(mqy_buffer_write(queues[0], buffer, 0, 3, "new"));
    mqy_event *passed = record(queues[1]);
    ZE(zeCommandListAppendBarrier, native_list(queues[1]), NULL, 0, NULL);
    mqy_queue_release(queues[0]);
    mqy_queue_release(queues[1]);
    ZE(zeEventHostSignal, gate.event);
    alarm(0);
    assert_contents(the.queue, buffer, 0, 3, "new");
    OK(mqy_event_wait(passed));
    destroy_gate(gate);
}

TEST(a_hang_of_the_device_is_device_loss)
{
    if (!is_software_driver() && !getenv("MEMQUAY_I915_PROFILE"))
        UNSUPPORTED(FEATURE_SOFTWARE_DRIVER); /* only a simulated device can be told to hang */
    assert_scenario_succeeds("hang-the-device");
}

TEST(events_go_in_and_out)
{
    native_gate gate = create_gate();
    mqy_event *wrapped;
    void *ours;
    OK(mqy_event_wrap(the.context, the.device, gate.event, 0, &wrapped));
    OK(mqy_queue_wait(the.queue, wrapped));
    OK(mqy_event_native(record(the.queue), &ours));
    assert_stays_pending(wrapped);
    ze_result_t early = ze.zeEventQueryStatus(ours);
    ZE(zeEventHostSignal, gate.event);
    assert_int_equal(early, ZE_RESULT_NOT_READY);
    ZE(zeEventHostSynchronize, ours, UINT64_MAX);
    OK(mqy_event_query(wrapped));
    mqy_event_release(wrapped);

    /* The software driver refuses to destroy a pool that still has an event. */
    OK(mqy_event_wrap(the.context, the.device, gate.event, MQY_NATIVE_OWNED, &wrapped));
    OK(mqy_event_wait(wrapped));
    mqy_event_release(wrapped);
    ZE(zeEventPoolDestroy, gate.pool);
}

/* More than one event pool holds, and all in use at once. */
TEST(a_long_backlog_on_a_stalled_list_runs_in_order)
{
    native_gate gate = create_gate();
    mqy_event *wrapped;
    mqy_buffer *buffer = new_buffer_with("0123", 4);
    OK(mqy_event_wrap(the.context, the.device, gate.event, 0, &wrapped));
    OK(mqy_queue_wait(the.queue, wrapped));
    for (uint32_t i = 1; i <= 1000; i++) {
        OK(mqy_buffer_copy(the.queue, buffer, 2, buffer, 0, 2));
        OK(mqy_buffer_fill(the.queue, buffer, 0, 2, &(uint16_t){(uint16_t)i}, 2));
    }
    ZE(zeEventHostSignal, gate.event);
    assert_contents(the.queue, buffer, 0, 4, (uint16_t[]){1000, 999});
    mqy_event_release(wrapped);
    destroy_gate(gate);
}

/* An old release of Intel's driver runs a copy list's commands again, once it has had some thousands. */
TEST(thousands_of_commands_on_a_copy_engine_run_once_each)
{
    use_engines(MQY_ENGINE_COPY);
    mqy_buffer *buffer = new_buffer(2);
    for (uint32_t i = 1; i <= 3000; i++) {
        OK(mqy_buffer_copy(the.queue, buffer, 1, buffer, 0, 1));
        OK(mqy_buffer_fill(the.queue, buffer, 0, 1, &(uint8_t){(uint8_t)i}, 1));
    }
    assert_contents(the.queue, buffer, 0, 2, (uint8_t[]){3000 % 256, 2999 % 256});
}

/* It is the topic's first test, since the software driver's counter wraps soon after its start. */
TEST(timestamps_go_on_where_the_counter_wraps)
{
    mqy_queue_desc desc = {sizeof desc, .flags = MQY_QUEUE_PROFILING};
    mqy_queue *queue;
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    mqy_event *first = record(queue);
    OK(mqy_event_wait(first));
    usleep(300000);
    mqy_event *second = record(queue);
    OK(mqy_event_wait(second));
    uint64_t times[2];
    OK(mqy_event_timestamp(second, &times[1]));
    OK(mqy_event_timestamp(first, &times[0]));
    assert_in_range(times[1] - times[0], UINT64_C(290000000), UINT64_C(100000000000));
    mqy_queue_release(queue);
}

int run_level_zero_handles(void)
{
    const struct CMUnitTest tests[] = {
        CASE(timestamps_go_on_where_the_counter_wraps),
        CASE(a_context_of_the_callers_is_used_and_left_empty),
        CASE(native_work_on_a_lent_list_is_in_order_with_commands),
        CASE(a_list_of_the_callers_on_any_engine_is_borrowed_or_owned),
        CASE(neither_a_small_write_nor_the_last_release_waits_for_the_callers_work),
        CASE(a_hang_of_the_device_is_device_loss),
        CASE(events_go_in_and_out),
        CASE(a_long_backlog_on_a_stalled_list_runs_in_order),
        CASE(thousands_of_commands_on_a_copy_engine_run_once_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
