/* Which buffers are paged, which of their pages have memory, and where they lie. */
#include "support.h"

static mqy_view *acquire(mqy_buffer *buffer, uint64_t offset, uint64_t size, mqy_access access)
{
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, buffer, offset, size, access, &view));
    return view;
}

static char *address_of(mqy_buffer *buffer)
{
    void *address;
    OK(mqy_buffer_address(buffer, the.device, &address));
    return address;
}

/* What a first use of one byte takes on the device. */
static uint64_t cost_of_one_byte(mqy_buffer_desc desc)
{
    uint64_t before = stats_now().device_bytes;
    mqy_buffer *buffer;
    desc.struct_size = sizeof desc;
    OK(mqy_buffer_create(the.context, &desc, &buffer));
    touch(the.queue, buffer);
    uint64_t cost = stats_now().device_bytes - before;
    mqy_buffer_release(buffer);
    return cost;
}

TEST(a_buffer_is_paged_if_it_is_fixed_or_has_several_pages_and_a_quarter_of_the_limit)
{
    use_paging(32 * MIB);
    assert_int_equal(cost_of_one_byte((mqy_buffer_desc){.size = 8 * MIB}), 8 * MIB);
    assert_int_equal(cost_of_one_byte((mqy_buffer_desc){.size = 8 * MIB + 1}), PAGE);
    assert_int_equal(cost_of_one_byte((mqy_buffer_desc){.size = 3 * MIB, .flags = MQY_BUFFER_FIXED_ADDRESS}),
                     PAGE);
    assert_int_equal(cost_of_one_byte((mqy_buffer_desc){.size = 64 * MIB}), 4 * MIB);
    assert_int_equal(cost_of_one_byte((mqy_buffer_desc){.size = 4096 * MIB}), 8 * MIB);
    assert_int_equal(cost_of_one_byte((mqy_buffer_desc){.size = 4096 * MIB, .page_size = 4 * MIB}), 4 * MIB);
    assert_int_equal(cost_of_one_byte((mqy_buffer_desc){.size = 16 * MIB, .page_size = 8 * MIB}), 16 * MIB);
    use_paging(4 * MIB);
    assert_int_equal(cost_of_one_byte((mqy_buffer_desc){.size = 4 * MIB}), 4 * MIB);
}

TEST(a_mebibyte_of_a_buffer_larger_than_the_device_takes_one_page)
{
    use_paging(0);
    uint64_t size = max_u64(200 * (KIB * MIB), 2 * device_info(the.device).memory_size);
    mqy_buffer *huge = new_buffer(size);
    const uint8_t *data = random_bytes(MIB);
    uint64_t offset = size / 2 - size / 2 % (32 * MIB) + 12345;
    OK(mqy_buffer_write(the.queue, huge, offset, MIB, data));
    assert_contents(the.queue, huge, offset, MIB, data);
    assert_in_range(held_on_device(), PAGE, 32 * MIB);

    mqy_view *view;
    FAILS(mqy_buffer_acquire(the.queue, huge, 0, size, MQY_ACCESS_READ, &view), MQY_ERROR_OUT_OF_MEMORY,
          "at once");
    assert_int_equal(stats_now().evicted_bytes, 0);

    OK(mqy_buffer_evict(the.queue, huge, offset, MIB));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(held_on_device(), 0);
    assert_in_range(stats_now().system_bytes + stats_now().pinned_bytes, MIB, MIB + KIB);
    assert_contents(the.queue, huge, offset, MIB, data);
}

TEST(a_fixed_address_needs_no_memory_and_outlasts_evictions_and_limits)
{
    use_paging(4 * PAGE);
    specimen fixed =
        new_unwritten((mqy_buffer_desc){.size = 3 * PAGE + 100, .flags = MQY_BUFFER_FIXED_ADDRESS});
    char *address = address_of(fixed.buffer);
    assert_non_null(address);
    assert_ptr_equal(address_of(new_sub_buffer(fixed.buffer, PAGE + 3, 5)), address + PAGE + 3);
    assert_int_equal(held_on_device(), 0);
    for (int round = 0; round < 3; round++) {
        mqy_view *view = acquire(fixed.buffer, 0, fixed.size, MQY_ACCESS_READ | MQY_ACCESS_WRITE);
        assert_ptr_equal(mqy_view_address(view), address);
        assert_view_holds(view, fixed.bytes, fixed.size);
        fixed.bytes = random_bytes(fixed.size);
        store_in_view(view, fixed.bytes, fixed.size);
        OK(mqy_view_end(view));
        if (round == 0)
            evict(the.queue, fixed.buffer);
        else
            OK(mqy_context_set_limit(the.context, the.device, MQY_POINTER_DEVICE, 1));
        assert_int_equal(stats_now().device_bytes, 0);
        OK(mqy_context_set_limit(the.context, the.device, MQY_POINTER_DEVICE, 0));
    }
    assert_intact(the.queue, &fixed);
}

static mqy_result never_allocate(void *user, mqy_device *device, uint64_t size, void **memory)
{
    (void)user, (void)device, (void)size, (void)memory;
    return MQY_ERROR_OUT_OF_MEMORY;
}

static void never_deallocate(void *user, mqy_device *device, void *memory, uint64_t size)
{
    (void)user, (void)device, (void)memory, (void)size;
    fail();
}

TEST(what_paging_cannot_do_is_refused_in_words)
{
    use_paging(0);
    void *address = &address;
    FAILS(mqy_buffer_address(new_buffer(1), the.device, &address), MQY_ERROR_INVALID_ARGUMENT,
          "FIXED_ADDRESS");
    assert_null(address);
    FAILS(mqy_buffer_address(new_fixed(1).buffer, the.partner, &address), MQY_ERROR_INVALID_ARGUMENT,
          "not in the context");
    assert_null(address_of(new_fixed(0).buffer));
    FAILS(try_buffer((mqy_buffer_desc){.size = 1, .page_size = 3 * MIB}), MQY_ERROR_INVALID_ARGUMENT,
          "power of two");
    FAILS(try_buffer((mqy_buffer_desc){.size = 1, .page_size = 2048 * MIB}), MQY_ERROR_INVALID_ARGUMENT,
          "1 GiB");

    mqy_allocator allocator = {sizeof allocator, .allocate = never_allocate, .deallocate = never_deallocate};
    reopen_context((mqy_context_desc){.device_soft_limit = 4 * PAGE, .allocator = &allocator});
    FAILS(try_buffer((mqy_buffer_desc){.size = 1, .flags = MQY_BUFFER_FIXED_ADDRESS}), MQY_ERROR_UNSUPPORTED,
          "allocator");
    FAILS(mqy_buffer_fill(the.queue, new_buffer(16 * PAGE), 0, 1, "", 1), MQY_ERROR_OUT_OF_MEMORY,
          "allocator");
}

TEST(a_discard_waits_for_no_use_of_the_rest_of_its_page)
{
    use_paging(0);
    specimen fixed = new_fixed(2 * PAGE);
    change(the.queue, &fixed, 0, PAGE / 2);
    mqy_event *gate = hold(the.second_queue);
    OK(mqy_buffer_copy(the.second_queue, new_buffer(1), 0, fixed.buffer, PAGE / 2, 1));
    OK(mqy_buffer_discard(the.queue, fixed.buffer, 0, PAGE / 2));
    alarm(30);
    OK(mqy_queue_finish(the.queue));
    alarm(0);
    OK(mqy_event_signal(gate));
    assert_contents(the.queue, fixed.buffer, 0, PAGE, zero_bytes(PAGE));
}

static void note_return(void *result, mqy_result given)
{
    *(_Atomic mqy_result *)result = given;
}

TEST(wrapped_memory_keeps_its_bytes_where_a_write_of_several_pages_fails_after_the_release)
{
    use_paging(8 * PAGE);
    mqy_buffer *earlier = create_buffer(the.context, 4 * PAGE, NULL);
    OK(mqy_buffer_fill(the.queue, earlier, 0, 4 * PAGE, "s", 1));
    OK(mqy_queue_finish(the.queue));
    mqy_buffer_release(earlier);
    static _Atomic mqy_result returned;
    returned = MQY_NOT_READY;
    const uint8_t *bytes = random_bytes(4 * PAGE);
    mqy_wrap_desc desc = {sizeof desc, .memory = copy_of(bytes, 4 * PAGE), .size = 4 * PAGE,
                          .released = note_return, .user = (void *)&returned};
    mqy_buffer *wrapped;
    OK(mqy_buffer_wrap(the.context, &desc, &wrapped));
    mqy_event *gate = hold(the.queue);
    fail_late(the.queue, wrapped, 0, 2 * PAGE);
    mqy_buffer_release(wrapped);
    usleep(20000); /* for a write-back that wrongly starts now */
    OK(mqy_event_signal(gate));
    ASSERT_SOON(returned == MQY_ERROR_END_OF_FILE);
    assert_same_bytes(desc.memory, bytes, 4 * PAGE);
}

TEST(small_buffers_with_fixed_addresses_count_as_whole_pages)
{
    use_paging(2 * PAGE);
    specimen small[6];
    for (size_t i = 0; i < COUNT_OF(small); i++) {
        small[i] = new_fixed(1000);
        change(the.queue, &small[i], 0, 1000);
    }
    for (size_t i = 0; i < COUNT_OF(small); i++)
        assert_intact(the.queue, &small[i]);
    assert_limit_held(the.context, the.device, MQY_POINTER_DEVICE, 0);
}

TEST(a_view_keeps_only_its_own_pages)
{
    use_paging(4 * PAGE);
    specimen large = new_unwritten((mqy_buffer_desc){.size = 10 * PAGE});
    change(the.queue, &large, 0, large.size);
    mqy_view *view = acquire(large.buffer, PAGE - 1, 2, MQY_ACCESS_READ);
    for (uint64_t page = 2; page < 10; page++)
        change(the.second_queue, &large, page * PAGE, PAGE);
    assert_view_holds(view, large.bytes + PAGE - 1, 2);
    OK(mqy_view_end(view));
    assert_limit_held(the.context, the.device, MQY_POINTER_DEVICE, 0);
    OK(mqy_context_set_limit(the.context, the.device, MQY_POINTER_DEVICE, 1));
    assert_int_equal(stats_now().device_bytes, 0);
    assert_intact(the.queue, &large);
}

TEST(pages_stay_behind_a_use_of_many_that_is_still_waiting)
{
    use_paging(4 * PAGE);
    specimen fixed = new_fixed(4 * PAGE);
    change(the.queue, &fixed, 0, fixed.size);
    uint8_t *got = zero_bytes(fixed.size);
    mqy_event *gate = hold(the.second_queue);
    OK(mqy_buffer_read(the.second_queue, fixed.buffer, 0, fixed.size, got));
    specimen other = new_fixed(2 * PAGE);
    change(the.queue, &other, 0, other.size);
    assert_int_equal(locate(fixed.buffer, 0).size, fixed.size);
    assert_true(is_on_device(fixed.buffer));
    OK(mqy_event_signal(gate));
    OK(mqy_queue_finish(the.second_queue));
    assert_same_bytes(got, fixed.bytes, fixed.size);
}

TEST(a_released_buffers_pages_stay_mapped_for_its_commands)
{
    use_paging(0);
    mqy_buffer *buffer;
    const uint8_t *data = random_bytes(3 * PAGE);
    OK(mqy_buffer_create(
        the.context,
        &(mqy_buffer_desc){sizeof(mqy_buffer_desc), 3 * PAGE, data, .flags = MQY_BUFFER_FIXED_ADDRESS},
        &buffer));
    assert_contents(the.queue, buffer, 0, 3 * PAGE, data);
    uint8_t *got = zero_bytes(3 * PAGE);
    mqy_event *gate = hold(the.queue);
    OK(mqy_buffer_read(the.queue, buffer, 0, 3 * PAGE, got));
    OK(mqy_buffer_evict(the.queue, buffer, 0, 3 * PAGE));
    mqy_buffer_release(buffer);
    OK(mqy_pool_trim(the.context, the.device, MQY_POINTER_DEVICE, 0));
    OK(mqy_event_signal(gate));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, data, 3 * PAGE);
    OK(mqy_pool_trim(the.context, the.device, MQY_POINTER_DEVICE, 0));
    assert_int_equal(held_on_device(), 0);
}

TEST(a_discard_frees_the_pages_that_it_leaves_empty_in_every_tier)
{
    use_paging(0);
    specimen fixed = new_fixed(4 * PAGE);
    change(the.queue, &fixed, 0, fixed.size);
    evict(the.queue, fixed.buffer);
    assert_intact(the.queue, &fixed);
    assert_int_equal(stats_now().system_bytes, 4 * PAGE);
    const uint64_t cuts[] = {100, PAGE + 7, 3 * PAGE};
    for (size_t i = 0; i < 2; i++) {
        OK(mqy_buffer_discard(the.queue, fixed.buffer, cuts[i], cuts[i + 1] - cuts[i]));
        OK(mqy_queue_finish(the.queue));
        assert_int_equal(stats_now().device_bytes, i == 0 ? 4 * PAGE : 2 * PAGE);
        assert_int_equal(stats_now().system_bytes, i == 0 ? 4 * PAGE : 2 * PAGE);
    }
    memset(fixed.bytes + 100, 0, 3 * PAGE - 100);
    assert_intact(the.queue, &fixed);

    mqy_event *gate = hold(the.queue);
    OK(mqy_buffer_discard(the.queue, fixed.buffer, 0, fixed.size));
    OK(mqy_buffer_write(the.queue, fixed.buffer, PAGE, 3, "abc"));
    OK(mqy_event_signal(gate));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().device_bytes, PAGE);
    assert_contents(the.queue, fixed.buffer, PAGE - 1, 5, "\0abc");
}

TEST(a_pages_new_owner_never_sees_old_bytes)
{
    use_paging(3 * PAGE);
    specimen secret = new_fixed(3 * PAGE);
    specimen next = new_fixed(3 * PAGE);
    for (int round = 0; round < 2; round++) {
        change(the.queue, &secret, 0, secret.size);
        uint64_t allocations = pool_of_tier(the.context, the.device, MQY_POINTER_DEVICE).driver_allocations;
        mqy_view *view = acquire(next.buffer, 1, next.size - 2, OVERWRITE);
        assert_view_holds(view, next.bytes, next.size - 2);
        OK(mqy_view_cancel(view));
        assert_int_equal(pool_of_tier(the.context, the.device, MQY_POINTER_DEVICE).driver_allocations,
                         allocations);
    }
}

TEST(pages_go_between_devices)
{
    if (!has_paging(the.device))
        UNSUPPORTED(FEATURE_PAGING);
    reopen_context((mqy_context_desc){.device_soft_limit = 4 * PAGE});
    specimen large = new_unwritten((mqy_buffer_desc){.size = 6 * PAGE + 1});
    change(the.queue, &large, 0, large.size);
    change(the.partner_queue, &large, PAGE / 2, 3 * PAGE);
    assert_intact(the.partner_queue, &large);
    change(the.queue, &large, 4 * PAGE - 1, 2);
    assert_intact(the.queue, &large);
    assert_intact(the.partner_queue, &large);
}

TEST(pages_spill_through_every_tier_within_its_limit)
{
    if (!has_paging(the.device))
        UNSUPPORTED(FEATURE_PAGING);
    use_limits(4 * PAGE, 2 * PAGE, 2 * PAGE);
    specimen large = new_unwritten((mqy_buffer_desc){.size = 12 * PAGE});
    for (int round = 0; round < 2; round++) {
        change(the.queue, &large, 0, large.size);
        assert_intact(the.queue, &large);
    }
    assert_true(stats_now().spilled_bytes >= 4 * PAGE);
    assert_all_limits_held();
}

TEST(an_eviction_discards_all_of_a_paged_scratch_buffer)
{
    use_paging(4 * PAGE);
    specimen scratch = new_unwritten((mqy_buffer_desc){.size = 4 * PAGE, .policy = MQY_POLICY_SCRATCH});
    change(the.queue, &scratch, 0, scratch.size);
    touch(the.queue, new_fixed(PAGE).buffer);
    assert_stretch(scratch.buffer, 0, scratch.size, 0, MQY_RANGE_UNWRITTEN);
    assert_int_equal(stats_now().written_back_bytes, 0);
}

int run_paging(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_buffer_is_paged_if_it_is_fixed_or_has_several_pages_and_a_quarter_of_the_limit),
        CASE(a_mebibyte_of_a_buffer_larger_than_the_device_takes_one_page),
        CASE(a_fixed_address_needs_no_memory_and_outlasts_evictions_and_limits),
        CASE(what_paging_cannot_do_is_refused_in_words),
        CASE(a_discard_waits_for_no_use_of_the_rest_of_its_page),
        CASE(wrapped_memory_keeps_its_bytes_where_a_write_of_several_pages_fails_after_the_release),
        CASE(small_buffers_with_fixed_addresses_count_as_whole_pages),
        CASE(a_view_keeps_only_its_own_pages),
        CASE(pages_stay_behind_a_use_of_many_that_is_still_waiting),
        CASE(a_released_buffers_pages_stay_mapped_for_its_commands),
        CASE(a_discard_frees_the_pages_that_it_leaves_empty_in_every_tier),
        CASE(a_pages_new_owner_never_sees_old_bytes),
        CASE(pages_go_between_devices),
        CASE(pages_spill_through_every_tier_within_its_limit),
        CASE(an_eviction_discards_all_of_a_paged_scratch_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_long_commands() + run_paged_blocks() +
           run_fixed_checkpoints();
}
