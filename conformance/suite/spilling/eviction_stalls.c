/* Eviction while queues stand still. */
#include "support.h"

/* Queues a write of random bytes, and does not wait. */
static void start_change(mqy_queue *queue, const specimen *self, uint64_t offset, uint64_t size)
{
    const uint8_t *data = random_bytes(size);
    OK(mqy_buffer_write(queue, self->buffer, offset, size, data));
    memcpy(self->bytes + offset, data, size);
}

static specimen written_on_second_queue(void)
{
    specimen made = {new_buffer(OBJECT), zero_bytes(OBJECT), OBJECT};
    change(the.second_queue, &made, 0, OBJECT);
    return made;
}

/* The.queue has been stopped, with work on the victim. */
static void assert_limit_is_exceeded_until_it_goes_on(const specimen *victim, mqy_event *go)
{
    uint8_t *old = copy_of(victim->bytes, OBJECT);
    uint8_t *got = zero_bytes(OBJECT);
    OK(mqy_buffer_read(the.queue, victim->buffer, 0, OBJECT, got));
    start_change(the.queue, victim, 100, 1000);
    specimen newcomer = written_on_second_queue();
    /* The newcomer is idle, and so may have left again by now. */
    assert_true(stats_now().peak_device_bytes >= 2 * OBJECT);
    assert_true(locate(victim->buffer, 0).devices & ON_DEVICE);
    if (go)
        OK(mqy_event_signal(go));
    open_gate();
    /* No call needs room from here on. */
    ASSERT_SOON(stats_now().device_bytes < 2 * OBJECT);
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, old, OBJECT);
    assert_intact(the.queue, victim);
    assert_intact(the.queue, &newcomer);
}

TEST(an_object_behind_a_held_queue_leaves_once_that_goes_on)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen victim = new_specimen(OBJECT);
        assert_limit_is_exceeded_until_it_goes_on(&victim, hold(the.queue));
    }
}

TEST(an_object_can_be_used_again_while_it_waits_to_leave)
{
    spill_to(TIER_DISK);
    specimen victim = new_specimen(OBJECT);
    mqy_event *go = hold(the.queue);
    start_change(the.queue, &victim, 0, 1000);
    written_on_second_queue();
    start_change(the.second_queue, &victim, 500, 1000);
    start_change(the.partner_queue, &victim, 1400, 1000);
    OK(mqy_event_signal(go));
    assert_intact(the.queue, &victim);
    evict_all(the.queue);
    assert_intact(the.queue, &victim);
}

TEST(an_object_can_be_released_while_it_waits_to_leave)
{
    spill_to(TIER_DISK);
    mqy_buffer *victim = create_buffer(the.context, OBJECT, NULL);
    uint8_t *got = zero_bytes(4);
    mqy_event *go = hold(the.queue);
    OK(mqy_buffer_write(the.queue, victim, 0, 4, "last"));
    OK(mqy_buffer_read(the.queue, victim, 0, 4, got));
    specimen newcomer = written_on_second_queue();
    mqy_buffer_release(victim);
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, "last", 4);
    assert_intact(the.queue, &newcomer);
}

TEST(a_prefetch_and_its_write_back_complete_while_their_queue_is_held)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        specimen next = new_specimen(OBJECT);
        specimen dirty = new_specimen(OBJECT);
        hold(the.queue);
        OK(mqy_buffer_prefetch(the.queue, next.buffer, 0, OBJECT));
        assert_only_in(dirty.buffer, where);
        uint8_t *got = zero_bytes(2 * OBJECT);
        OK(mqy_buffer_read(the.second_queue, next.buffer, 0, OBJECT, got));
        OK(mqy_buffer_read(the.partner_queue, dirty.buffer, 0, OBJECT, got + OBJECT));
        assert_completes(record(the.second_queue));
        assert_completes(record(the.partner_queue));
        assert_same_bytes(got, next.bytes, OBJECT);
        assert_same_bytes(got + OBJECT, dirty.bytes, OBJECT);
    }
}

typedef struct errand {
    mqy_buffer *buffer;
    mqy_event *start;
    mqy_result result;
} errand;

static void write_from_callback(void *user, mqy_result status)
{
    errand *self = user;
    self->result = status == MQY_OK ? mqy_buffer_write(the.second_queue, self->buffer, 0, 4, "from") : status;
}

TEST(a_callback_that_needs_room_does_not_wait_for_the_work_behind_it)
{
    spill_to(TIER_PINNED);
    specimen victim = new_specimen(OBJECT);
    errand call = {new_buffer(OBJECT), hold(the.queue), MQY_NOT_READY};
    OK(mqy_queue_callback(the.queue, write_from_callback, &call));
    start_change(the.queue, &victim, 0, 1000);
    OK(mqy_event_signal(call.start));
    assert_completes(record(the.queue));
    OK(call.result);
    assert_contents(the.queue, call.buffer, 0, 4, "from");
    assert_intact(the.queue, &victim);
}

TEST(an_object_behind_stalled_work_leaves_once_that_is_done)
{
    spill_to(TIER_DISK);
    specimen victim = new_specimen(OBJECT);
    stall(the.queue);
    assert_limit_is_exceeded_until_it_goes_on(&victim, NULL);
}

TEST(a_younger_idle_object_leaves_in_place_of_a_stalled_one)
{
    use_limits(2 * OBJECT + 256, 0, 0);
    specimen stalled = new_specimen(OBJECT);
    stall(the.queue);
    start_change(the.queue, &stalled, 0, 1000);
    specimen idle = written_on_second_queue();
    written_on_second_queue();
    assert_only_in(idle.buffer, TIER_PINNED);
    assert_in_range(stats_now().peak_device_bytes, 2 * OBJECT, 2 * OBJECT + 256);
    open_gate();
    assert_intact(the.queue, &stalled);
}

int evict_behind_stalls(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_object_behind_stalled_work_leaves_once_that_is_done),
        CASE(a_younger_idle_object_leaves_in_place_of_a_stalled_one),
    };
    alarm(100);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* In a process of its own, since each stall would cost a second with the usual patience. */
TEST(stalled_work_is_waited_for_only_so_long)
{
    const char *settings[] = {"MQY_EVICTION_PATIENCE_MS=10", NULL};
    assert_int_equal(await_scenario(start_scenario("evict-behind-stalls", settings)), 0);
}

int run_eviction_stalls(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_object_behind_a_held_queue_leaves_once_that_goes_on),
        CASE(an_object_can_be_used_again_while_it_waits_to_leave),
        CASE(an_object_can_be_released_while_it_waits_to_leave),
        CASE(a_prefetch_and_its_write_back_complete_while_their_queue_is_held),
        CASE(a_callback_that_needs_room_does_not_wait_for_the_work_behind_it),
        CASE(stalled_work_is_waited_for_only_so_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
