/* What is never evicted, and what has memory of its own to go back to. */
#include "support.h"

TEST(an_acquired_object_stays_and_a_younger_one_leaves)
{
    use_limits(2 * OBJECT, 0, 0);
    specimen acquired = new_specimen(OBJECT);
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, new_sub_buffer(acquired.buffer, 0, 16), 0, 16, MQY_ACCESS_READ, &view));
    specimen younger = new_specimen(OBJECT);
    new_specimen(OBJECT);
    assert_stretch(acquired.buffer, 0, OBJECT, ON_DEVICE, 0);
    assert_only_in(younger.buffer, TIER_PINNED);
    new_specimen(2 * OBJECT);
    assert_int_equal(stats_now().device_bytes, 3 * OBJECT);
    assert_view_holds(view, acquired.bytes, 16);
    OK(mqy_view_end(view));
    OK(mqy_queue_finish(the.queue));
    new_specimen(2 * OBJECT);
    assert_only_in(acquired.buffer, TIER_PINNED);
}

TEST(a_mapped_object_stays_in_its_tier)
{
    use_limits(1, OBJECT, 1);
    specimen mapped = new_specimen(OBJECT);
    evict_all(the.queue);
    uint8_t *address = map_now(the.queue, mapped.buffer, 0, OBJECT, MQY_ACCESS_READ | MQY_ACCESS_WRITE);
    specimen others[] = {new_specimen(OBJECT), new_specimen(OBJECT), new_specimen(OBJECT)};
    assert_false(locate(mapped.buffer, 0).flags & MQY_RANGE_IN_CACHE);
    assert_same_bytes(address, mapped.bytes, OBJECT);
    memcpy(address + 7, "changed", sizeof "changed");
    memcpy(mapped.bytes + 7, "changed", sizeof "changed");
    OK(mqy_buffer_unmap(the.queue, mapped.buffer, address));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_intact(the.queue, &others[i]);
    assert_intact(the.queue, &mapped);
}

TEST(borrowed_device_memory_stays_and_counts_in_no_limit)
{
    spill_to(TIER_DISK);
    mqy_context *lender = open_context();
    mqy_buffer *memory = create_buffer(lender, OBJECT, NULL);
    mqy_queue *queue;
    mqy_view *view;
    OK(mqy_queue_create(lender, the.device, NULL, &queue));
    OK(mqy_buffer_acquire(queue, memory, 0, OBJECT, OVERWRITE | MQY_ACCESS_BLOCKING, &view));
    mqy_wrap_desc desc = {.struct_size = sizeof desc, .device = the.device, .size = OBJECT};
    OK(mqy_view_native(view, &desc.memory, &desc.offset));
    specimen borrowed = {NULL, zero_bytes(OBJECT), OBJECT};
    OK(mqy_buffer_wrap(the.context, &desc, &borrowed.buffer));
    change(the.queue, &borrowed, 0, OBJECT);
    evict_all(the.queue);
    assert_true(is_on_device(borrowed.buffer));
    assert_int_equal(stats_now().evicted_bytes, 0);
    assert_int_equal(stats_now().device_bytes, 0);
    mqy_buffer_release(borrowed.buffer);
    assert_view_holds(view, borrowed.bytes, OBJECT);
    OK(mqy_view_cancel(view));
    mqy_buffer_release(memory);
    mqy_queue_release(queue);
    mqy_context_release(lender);
}

TEST(wrapped_and_host_allocated_buffers_go_back_to_their_own_memory)
{
    spill_to(TIER_DISK);
    uint8_t *memory = zero_bytes(OBJECT + 1) + 1; /* no device can use it in place */
    mqy_wrap_desc desc = {.struct_size = sizeof desc, .memory = memory, .size = OBJECT};
    specimen wrapped = {NULL, zero_bytes(OBJECT), OBJECT};
    OK(mqy_buffer_wrap(the.context, &desc, &wrapped.buffer));
    keep_buffer(wrapped.buffer);
    change(the.queue, &wrapped, 0, OBJECT);
    specimen allocated =
        new_specimen_of((mqy_buffer_desc){.size = OBJECT, .flags = MQY_BUFFER_HOST_ALLOCATED});
    evict_all(the.queue);
    assert_stretch(wrapped.buffer, 0, OBJECT, 0, MQY_RANGE_ON_HOST);
    assert_same_bytes(memory, wrapped.bytes, OBJECT);
    assert_int_equal(locate(allocated.buffer, 0).flags, MQY_RANGE_ON_HOST);
    assert_intact(the.queue, &allocated);
    assert_int_equal(stats_now().spilled_bytes, 0);
}

TEST(what_another_device_wrote_goes_back_to_a_host_allocated_buffers_memory)
{
    spill_to(TIER_DISK);
    specimen allocated =
        new_specimen_of((mqy_buffer_desc){.size = OBJECT, .flags = MQY_BUFFER_HOST_ALLOCATED});
    change(the.partner_queue, &allocated, 100, 1000);
    evict_all(the.partner_queue);
    assert_int_equal(locate(allocated.buffer, 100).flags, MQY_RANGE_ON_HOST);
    assert_int_equal(stats_now().spilled_bytes, 0);
    assert_intact(the.queue, &allocated);
}

TEST(any_number_of_open_views_hide_no_idle_object_and_can_leave_once_they_end)
{
    mqy_view *views[200];
    use_limits((COUNT_OF(views) + 1) * OBJECT, 0, 0);
    for (size_t i = 0; i < COUNT_OF(views); i++)
        OK(mqy_buffer_acquire(the.queue, new_buffer(OBJECT), 0, OBJECT, MQY_ACCESS_READ, &views[i]));
    specimen idle = new_specimen(OBJECT);
    new_specimen(OBJECT);
    assert_only_in(idle.buffer, TIER_PINNED);
    for (size_t i = 0; i < COUNT_OF(views); i++)
        OK(mqy_view_cancel(views[i]));
    new_specimen((COUNT_OF(views) + 1) * OBJECT);
    assert_int_equal(stats_now().peak_device_bytes, (COUNT_OF(views) + 1) * OBJECT);
}

int run_eviction_residents(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_acquired_object_stays_and_a_younger_one_leaves),
        CASE(a_mapped_object_stays_in_its_tier),
        CASE(borrowed_device_memory_stays_and_counts_in_no_limit),
        CASE(wrapped_and_host_allocated_buffers_go_back_to_their_own_memory),
        CASE(what_another_device_wrote_goes_back_to_a_host_allocated_buffers_memory),
        CASE(any_number_of_open_views_hide_no_idle_object_and_can_leave_once_they_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
