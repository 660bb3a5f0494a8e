/* Evictions and changes of limits that the caller asks for, with or without paging. */
#include "support.h"

#define SIZE (2 * PAGE)

/* It has pages where the device can have them. */
static specimen new_written(mqy_policy policy)
{
    uint32_t flags = has_paging(the.device) && has_paging(the.partner) ? MQY_BUFFER_FIXED_ADDRESS : 0;
    return new_specimen_of((mqy_buffer_desc){.size = SIZE, .policy = policy, .flags = flags});
}

static void set_limit(mqy_pointer_kind kind, uint64_t bytes)
{
    OK(mqy_context_set_limit(the.context, kind == MQY_POINTER_DEVICE ? the.device : NULL, kind, bytes));
}

TEST(an_eviction_keeps_the_contents_pins_nothing_and_frees_the_drivers_memory)
{
    specimen specimens[] = {new_written(MQY_POLICY_NORMAL), new_specimen(SIZE)};
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT_OF(specimens); i++)
            evict(the.queue, specimens[i].buffer);
        assert_int_equal(held_on_device(), 0);
        assert_int_equal(stats_now().written_back_bytes, 2 * SIZE); /* unchanged bytes leave for free */
        assert_int_equal(stats_now().pinned_bytes, 0);
        for (size_t i = 0; i < COUNT_OF(specimens); i++) {
            assert_only_in(specimens[i].buffer, TIER_SYSTEM);
            OK(mqy_buffer_prefetch(the.queue, specimens[i].buffer, 0, SIZE));
            assert_true(is_on_device(specimens[i].buffer));
            assert_intact(the.queue, &specimens[i]);
        }
    }
}

TEST(it_comes_behind_the_uses_of_other_queues_and_does_not_block_its_caller)
{
    specimen self = new_written(MQY_POLICY_NORMAL);
    mqy_event *gate = hold(the.second_queue);
    OK(mqy_buffer_fill(the.second_queue, self.buffer, 1, SIZE - 2, "x", 1));
    memset(self.bytes + 1, 'x', SIZE - 2);
    OK(mqy_buffer_evict(the.queue, self.buffer, 0, SIZE));
    assert_stays_pending(record(the.queue));
    assert_int_equal(stats_now().device_bytes, SIZE);
    OK(mqy_event_signal(gate));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().device_bytes, 0);
    assert_intact(the.queue, &self);
}

TEST(the_last_of_several_calls_in_a_row_decides)
{
    specimen self = new_written(MQY_POLICY_NORMAL);
    for (int ends_on_device = 0; ends_on_device < 2; ends_on_device++) {
        mqy_event *gate = hold(the.queue);
        OK(mqy_buffer_fill(the.queue, self.buffer, 0, SIZE, "a", 1));
        OK(mqy_buffer_evict(the.queue, self.buffer, 0, SIZE));
        OK(mqy_buffer_fill(the.queue, self.buffer, 0, SIZE, "b", 1));
        OK(mqy_buffer_evict(the.queue, self.buffer, 0, SIZE));
        if (ends_on_device)
            OK(mqy_buffer_prefetch(the.queue, self.buffer, 0, SIZE));
        OK(mqy_event_signal(gate));
        OK(mqy_queue_finish(the.queue));
        assert_int_equal(stats_now().device_bytes, ends_on_device ? SIZE : 0);
    }
    memset(self.bytes, 'b', SIZE);
    assert_intact(the.queue, &self);
}

TEST(memory_with_other_bytes_stays_and_so_does_another_devices)
{
    specimen self = new_specimen(SIZE);
    assert_intact(the.partner_queue, &self);
    OK(mqy_buffer_evict(the.queue, self.buffer, 0, SIZE - 1));
    OK(mqy_queue_finish(the.queue));
    assert_stretch(self.buffer, 0, SIZE, ON_DEVICE | ON_PARTNER, 0);
    evict(the.queue, self.buffer);
    assert_stretch(self.buffer, 0, SIZE, ON_PARTNER, 0);
    assert_intact(the.queue, &self);
}

TEST(an_open_view_or_a_bad_range_refuses_it)
{
    specimen self = new_written(MQY_POLICY_NORMAL);
    mqy_view *view;
    OK(mqy_buffer_acquire(the.second_queue, self.buffer, SIZE - 1, 1, MQY_ACCESS_READ, &view));
    FAILS(mqy_buffer_evict(the.queue, self.buffer, 0, SIZE), MQY_ERROR_BUSY, "view");
    FAILS(mqy_buffer_evict(the.queue, self.buffer, 1, SIZE), MQY_ERROR_OUT_OF_RANGE, "");
    OK(mqy_buffer_evict(the.queue, self.buffer, SIZE, 0));
    OK(mqy_view_end(view));
    OK(mqy_buffer_set_policy(self.buffer, MQY_POLICY_IMMUTABLE));
    evict(the.queue, self.buffer);
    assert_int_equal(stats_now().device_bytes, 0);
}

TEST(all_of_a_scratch_buffer_is_discarded_but_a_part_is_kept)
{
    specimen self = new_written(MQY_POLICY_SCRATCH);
    OK(mqy_buffer_evict(the.queue, self.buffer, 0, PAGE));
    OK(mqy_queue_finish(the.queue));
    assert_intact(the.queue, &self);
    evict(the.queue, self.buffer);
    assert_stretch(self.buffer, 0, SIZE, 0, MQY_RANGE_UNWRITTEN);
    assert_int_equal(held_on_device(), 0);
}

/* ---- Limits ---- */

TEST(a_lower_limit_evicts_before_it_returns_in_every_tier)
{
    use_limits(0, 0, 0);
    specimen specimens[] = {new_written(MQY_POLICY_NORMAL), new_specimen(SIZE), new_specimen(SIZE)};
    OK(mqy_buffer_fill(the.queue, specimens[0].buffer, 0, SIZE, "x", 1));
    memset(specimens[0].bytes, 'x', SIZE);
    set_limit(MQY_POINTER_DEVICE, SIZE);
    assert_int_equal(pool_of_tier(the.context, the.device, MQY_POINTER_DEVICE).limit_bytes, SIZE);
    assert_true(stats_now().device_bytes <= SIZE && held_on_device() <= SIZE + 2 * MIB);
    set_limit(MQY_POINTER_DEVICE, 1);
    assert_int_equal(stats_now().pinned_bytes, 3 * SIZE);
    set_limit(MQY_POINTER_PINNED, SIZE);
    assert_true(stats_now().pinned_bytes <= SIZE);
    assert_true(pool_of_tier(the.context, NULL, MQY_POINTER_PINNED).held_bytes <= SIZE + 2 * MIB);
    set_limit(MQY_POINTER_PAGEABLE, 1);
    assert_int_equal(stats_now().system_bytes, 0);
    assert_true(stats_now().spilled_bytes >= 2 * SIZE);

    set_limit(MQY_POINTER_DEVICE, 0);
    for (size_t i = 0; i < COUNT_OF(specimens); i++)
        assert_intact(the.queue, &specimens[i]);
    assert_int_equal(stats_now().device_bytes, 3 * SIZE);
}

TEST(what_must_stay_passes_a_new_limit_until_it_can_leave)
{
    specimen self = new_specimen(SIZE);
    mqy_event *gate = hold(the.queue);
    OK(mqy_buffer_fill(the.queue, self.buffer, 0, 1, self.bytes, 1));
    set_limit(MQY_POINTER_DEVICE, 1);
    assert_int_equal(stats_now().device_bytes, SIZE);
    OK(mqy_event_signal(gate));
    ASSERT_SOON(stats_now().device_bytes == 0);
    assert_intact(the.queue, &self);
}

TEST(zero_is_the_default_and_an_unset_pinned_limit_follows_the_system_limit)
{
    uint64_t system = pool_of_tier(the.context, NULL, MQY_POINTER_PAGEABLE).limit_bytes;
    uint64_t pinned = pool_of_tier(the.context, NULL, MQY_POINTER_PINNED).limit_bytes;
    set_limit(MQY_POINTER_PAGEABLE, MIB);
    assert_int_equal(pool_of_tier(the.context, NULL, MQY_POINTER_PINNED).limit_bytes, MIB);
    set_limit(MQY_POINTER_PINNED, SIZE);
    set_limit(MQY_POINTER_PAGEABLE, 0);
    assert_int_equal(pool_of_tier(the.context, NULL, MQY_POINTER_PINNED).limit_bytes, SIZE);
    set_limit(MQY_POINTER_PINNED, 0);
    assert_int_equal(pool_of_tier(the.context, NULL, MQY_POINTER_PAGEABLE).limit_bytes, system);
    assert_int_equal(pool_of_tier(the.context, NULL, MQY_POINTER_PINNED).limit_bytes, pinned);
    FAILS(mqy_context_set_limit(the.context, NULL, MQY_POINTER_DEVICE, 1), MQY_ERROR_INVALID_ARGUMENT,
          "device");
    FAILS(mqy_context_set_limit(the.context, the.device, MQY_POINTER_SHARED, 1), MQY_ERROR_INVALID_ARGUMENT,
          "");
}

TEST(a_fixed_address_is_refused_just_where_a_device_has_no_paging)
{
    mqy_result result = try_buffer((mqy_buffer_desc){.size = 1, .flags = MQY_BUFFER_FIXED_ADDRESS});
    if (has_paging(the.device) && has_paging(the.partner))
        OK(result);
    else
        FAILS(result, MQY_ERROR_UNSUPPORTED, "needs paging");
}

int run_eviction_on_request(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_eviction_keeps_the_contents_pins_nothing_and_frees_the_drivers_memory),
        CASE(it_comes_behind_the_uses_of_other_queues_and_does_not_block_its_caller),
        CASE(the_last_of_several_calls_in_a_row_decides),
        CASE(memory_with_other_bytes_stays_and_so_does_another_devices),
        CASE(an_open_view_or_a_bad_range_refuses_it),
        CASE(all_of_a_scratch_buffer_is_discarded_but_a_part_is_kept),
        CASE(a_lower_limit_evicts_before_it_returns_in_every_tier),
        CASE(what_must_stay_passes_a_new_limit_until_it_can_leave),
        CASE(zero_is_the_default_and_an_unset_pinned_limit_follows_the_system_limit),
        CASE(a_fixed_address_is_refused_just_where_a_device_has_no_paging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
