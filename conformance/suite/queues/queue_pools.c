/* Pools of queues. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

/* Only to be compared. */
static mqy_queue *any_of(mqy_queue_pool *queues)
{
    mqy_queue *queue;
    OK(mqy_queue_pool_get(queues, &queue));
    mqy_queue_release(queue);
    return queue;
}

TEST(a_pool_hands_out_its_idle_queues_in_turn_and_then_its_busy_ones)
{
    mqy_queue_pool *queues;
    OK(mqy_queue_pool_create(the.context, the.device, NULL, 3, &queues));
    mqy_queue *all[3];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        OK(mqy_queue_pool_get(queues, &all[i]));
    assert_true(all[0] != all[1] && all[1] != all[2] && all[2] != all[0]);
    hold(all[0]);
    for (int i = 0; i < 4; i++)
        assert_ptr_equal(any_of(queues), all[1 + i % 2]);
    hold(all[1]);
    mqy_event *go = hold(all[2]);
    for (int i = 0; i < 5; i++)
        assert_ptr_equal(any_of(queues), all[i % 3]);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        mqy_queue_release(all[i]);

    mqy_queue *kept;
    OK(mqy_queue_pool_get(queues, &kept));
    mqy_queue_pool_release(queues);
    OK(mqy_event_signal(go));
    assert_contents(kept, new_buffer_with("kept", 4), 0, 4, "kept");
    mqy_queue_release(kept);
}

TEST(a_bad_pool_of_queues_is_refused)
{
    mqy_queue_pool *queues;
    mqy_queue_desc desc = {sizeof desc, .flags = MQY_QUEUE_ADOPT_STREAM};
    FAILS(mqy_queue_pool_create(the.context, the.device, NULL, 0, &queues), MQY_ERROR_INVALID_ARGUMENT,
          "not 0");
    FAILS(mqy_queue_pool_create(the.context, the.device, NULL, SIZE_MAX, &queues), MQY_ERROR_INVALID_ARGUMENT,
          "1024");
    FAILS(mqy_queue_pool_create(the.context, the.device, &desc, 2, &queues), MQY_ERROR_INVALID_ARGUMENT,
          "adopt");
    assert_null(queues);
}

TEST(a_queue_that_a_caller_holds_goes_to_no_other_while_one_is_free)
{
    mqy_queue_pool *queues;
    mqy_queue *failing;
    mqy_queue *busy;
    OK(mqy_queue_pool_create(the.context, the.device, NULL, 2, &queues));
    OK(mqy_queue_pool_get(queues, &failing));
    fail_late(failing, new_buffer(4), 0, 4);
    FAILS(mqy_event_wait(record(failing)), MQY_ERROR_END_OF_FILE, "empty");
    OK(mqy_queue_pool_get(queues, &busy));
    hold(busy);
    mqy_queue_release(busy);
    for (int i = 0; i < 4; i++)
        assert_ptr_not_equal(any_of(queues), failing);
    FAILS(mqy_queue_finish(failing), MQY_ERROR_END_OF_FILE, "empty");
    mqy_queue_release(failing);
    mqy_queue_pool_release(queues);
}

static void note_status(void *user, mqy_result status)
{
    *(mqy_result *)user = status;
}

TEST(a_caller_inherits_no_failure_whether_it_is_past_or_still_to_come)
{
    mqy_queue_pool *queues;
    OK(mqy_queue_pool_create(the.context, the.device, NULL, 1, &queues));
    for (int is_past = 0; is_past < 2; is_past++) {
        mqy_queue *queue;
        mqy_result *status = (mqy_result *)zero_bytes(sizeof *status);
        mqy_buffer *lost = new_buffer(4);
        OK(mqy_queue_pool_get(queues, &queue));
        mqy_event *go = hold(queue);
        fail_late(queue, lost, 0, 4);
        mqy_event *kept = record(queue);
        fail_late(queue, lost, 0, 4);
        mqy_queue_release(queue);
        if (is_past) {
            OK(mqy_event_signal(go));
            assert_lost(the.queue, lost, 0, 4, MQY_ERROR_END_OF_FILE);
        }

        OK(mqy_queue_pool_get(queues, &queue));
        OK(mqy_queue_callback(queue, note_status, status));
        mqy_event *own = record(queue);
        if (!is_past)
            OK(mqy_event_signal(go));
        OK(mqy_queue_finish(queue));
        OK(mqy_event_wait(own));
        OK(*status);
        FAILS(mqy_event_wait(kept), MQY_ERROR_END_OF_FILE, "empty");
        mqy_queue_release(queue);
    }
    mqy_queue_pool_release(queues);
}

int run_queue_pools(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_pool_hands_out_its_idle_queues_in_turn_and_then_its_busy_ones),
        CASE(a_bad_pool_of_queues_is_refused),
        CASE(a_queue_that_a_caller_holds_goes_to_no_other_while_one_is_free),
        CASE(a_caller_inherits_no_failure_whether_it_is_past_or_still_to_come),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
