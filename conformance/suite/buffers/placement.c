/* Where the bytes are: locate, prefetch, discard, and what moves. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

TEST(locate_walks_the_stretches_and_names_their_writers)
{
    mqy_buffer *buffer = new_flagged_buffer(0, 100, random_bytes(100));
    fail_late(the.queue, buffer, 70, 10);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "");
    hold(the.queue); /* it tells how things will be, and does not wait */
    OK(mqy_buffer_fill(the.queue, buffer, 10, 10, "a", 1));
    OK(mqy_buffer_fill(the.queue, buffer, 20, 10, "b", 1));
    OK(mqy_buffer_fill(the.partner_queue, buffer, 30, 20, "c", 1));
    OK(mqy_buffer_read(the.queue, buffer, 40, 20, zero_bytes(20)));
    OK(mqy_buffer_discard(the.queue, buffer, 60, 10));
    const mqy_range_info stretches[] = {
        {0, 10, NULL, 0, MQY_RANGE_ON_HOST},         {0, 20, the.device, ON_DEVICE, 0},
        {0, 10, the.partner, ON_PARTNER, 0},         {0, 10, the.partner, ON_DEVICE | ON_PARTNER, 0},
        {0, 10, NULL, ON_DEVICE, MQY_RANGE_ON_HOST}, {0, 10, NULL, 0, MQY_RANGE_UNWRITTEN},
        {0, 10, the.device, 0, MQY_RANGE_LOST},      {0, 20, NULL, 0, MQY_RANGE_ON_HOST},
    };
    uint64_t at = 0;
    for (size_t i = 0; i < COUNT_OF(stretches); at += stretches[i++].size) {
        assert_stretch(buffer, at, stretches[i].size, stretches[i].devices, stretches[i].flags);
        assert_ptr_equal(locate(buffer, at).last_writer, stretches[i].last_writer);
    }
    assert_stretch(buffer, 100, 0, 0, 0);
    assert_stretch(new_sub_buffer(buffer, 12, 5), 1, 4, ON_DEVICE, 0);
}

TEST(locate_finds_a_host_allocated_buffer_on_the_host)
{
    mqy_buffer *buffer = new_flagged_buffer(MQY_BUFFER_HOST_ALLOCATED, 4, "home");
    assert_int_equal(locate(buffer, 0).flags, MQY_RANGE_ON_HOST);
    OK(mqy_buffer_fill(the.partner_queue, buffer, 0, 4, "x", 1));
    assert_int_equal(locate(buffer, 0).flags, 0);
    map_now(the.queue, buffer, 0, 4, MQY_ACCESS_READ);
    assert_int_equal(locate(buffer, 0).flags, MQY_RANGE_ON_HOST);
}

TEST(a_device_gets_memory_only_when_it_uses_the_buffer)
{
    mqy_buffer *buffer = new_buffer(1000);
    OK(mqy_buffer_discard(the.queue, buffer, 0, 10));
    assert_stretch(buffer, 0, 1000, 0, MQY_RANGE_UNWRITTEN);
    assert_int_equal(stats_now().device_bytes, 0);
    OK(mqy_buffer_write(the.queue, new_sub_buffer(buffer, 5, 1), 0, 1, "x"));
    assert_int_equal(stats_now().device_bytes, 1000);
    OK(mqy_buffer_prefetch(the.partner_queue, buffer, 5, 1));
    assert_int_equal(stats_now().device_bytes, 2000);
}

TEST(a_prefetch_runs_beside_a_held_queue_and_saves_the_later_fetch)
{
    uint64_t size = 3 * MIB;
    uint8_t *data = random_bytes(size);
    mqy_buffer *buffer = new_buffer_on(the.partner_queue, data, size);
    mqy_event *go = hold(the.queue);
    OK(mqy_buffer_prefetch(the.queue, buffer, 1, size - 2));
    assert_contents(the.second_queue, buffer, 1, size - 2, data + 1);
    assert_int_equal(stats_now().migrated_bytes, size - 2);
    OK(mqy_event_signal(go));
    OK(mqy_buffer_prefetch(the.queue, buffer, 0, size));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().migrated_bytes, size);
    assert_stretch(buffer, 0, size, ON_DEVICE | ON_PARTNER, 0);
}

TEST(only_the_users_of_its_range_wait_for_a_prefetch)
{
    mqy_buffer *buffer = new_buffer_with("01234567", 8);
    mqy_event *go = hold(the.partner_queue);
    OK(mqy_buffer_write(the.partner_queue, buffer, 0, 4, "late"));
    OK(mqy_buffer_prefetch(the.queue, buffer, 0, 4));
    OK(mqy_buffer_write(the.queue, buffer, 4, 1, "x"));
    OK(mqy_event_wait(record(the.queue)));
    OK(mqy_buffer_write(the.queue, buffer, 0, 1, "L"));
    assert_stays_pending(record(the.queue));
    OK(mqy_event_signal(go));
    assert_contents(the.queue, buffer, 0, 8, "Latex567");
}

TEST(a_prefetch_does_not_wait_for_an_earlier_one)
{
    mqy_buffer *late = new_buffer(4);
    mqy_buffer *ready = new_buffer_on(the.partner_queue, "here", 4);
    mqy_event *go = hold(the.partner_queue);
    OK(mqy_buffer_write(the.partner_queue, late, 0, 4, "late"));
    OK(mqy_buffer_prefetch(the.queue, late, 0, 4));
    OK(mqy_buffer_prefetch(the.queue, ready, 0, 4));
    uint8_t *got = zero_bytes(4);
    OK(mqy_buffer_read(the.second_queue, ready, 0, 4, got));
    assert_completes(record(the.second_queue));
    assert_same_bytes(got, "here", 4);
    OK(mqy_event_signal(go));
    assert_contents(the.queue, late, 0, 4, "late");
}

TEST(a_failed_prefetch_is_not_reported_and_spoils_nothing)
{
    mqy_buffer *buffer = new_buffer_on(the.partner_queue, "012345", 6);
    fail_late(the.partner_queue, buffer, 2, 2);
    OK(mqy_buffer_prefetch(the.queue, buffer, 0, 6));
    OK(mqy_queue_finish(the.queue));
    assert_contents(the.queue, buffer, 0, 2, "01");
    assert_contents(the.queue, buffer, 4, 2, "45");
    assert_lost(the.queue, buffer, 2, 2, MQY_ERROR_END_OF_FILE);
}

TEST(discarded_bytes_read_as_zeros_everywhere_and_are_not_fetched)
{
    mqy_buffer *buffer = new_buffer_with("abcdefgh", 8);
    assert_contents(the.partner_queue, buffer, 0, 4, "abcd");
    fail_late(the.second_queue, buffer, 4, 1);
    OK(mqy_buffer_discard(the.queue, buffer, 2, 4));
    assert_contents(the.partner_queue, buffer, 0, 8, "ab\0\0\0\0gh");
    assert_contents(the.queue, buffer, 0, 8, "ab\0\0\0\0gh");
    assert_int_equal(stats_now().migrated_bytes, 6);
}

TEST(a_discard_is_ordered_like_a_write)
{
    mqy_buffer *buffer = new_buffer_with("old", 3);
    uint8_t *before = zero_bytes(3);
    uint8_t *after = random_bytes(3);
    mqy_event *go = hold(the.second_queue);
    OK(mqy_buffer_read(the.second_queue, buffer, 0, 3, before));
    OK(mqy_buffer_write(the.second_queue, buffer, 0, 1, "x"));
    OK(mqy_buffer_discard(the.partner_queue, buffer, 0, 3));
    OK(mqy_buffer_read(the.queue, buffer, 0, 3, after));
    assert_stays_pending(record(the.queue));
    OK(mqy_event_signal(go));
    assert_contents(the.queue, buffer, 0, 3, "\0\0");
    assert_same_bytes(before, "old", 3);
    assert_same_bytes(after, "\0\0", 3);
}

static void dirty_the_pools(uint64_t size)
{
    mqy_queue *queues[] = {the.queue, the.partner_queue};
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        mqy_buffer *buffer = create_buffer(the.context, size, NULL);
        OK(mqy_buffer_fill(queues[i], buffer, 0, size, "\xff", 1));
        OK(mqy_queue_finish(queues[i]));
        mqy_buffer_release(buffer);
    }
    OK(mqy_pointer_free(the.context, memset(pinned_bytes(size), 0xff, size)));
}

TEST(unwritten_bytes_are_zero_by_every_route_out_of_a_dirty_pool)
{
    for (uint64_t size = 100; size < 3 * MIB; size *= 150) {
        uint8_t *zeros = zero_bytes(size);
        for (uint32_t flags = 0; flags <= MQY_BUFFER_HOST_ALLOCATED; flags += MQY_BUFFER_HOST_ALLOCATED) {
            dirty_the_pools(size);
            mqy_buffer *mapped = new_flagged_buffer(flags, size, NULL);
            assert_same_bytes(map_now(the.queue, mapped, 0, size, MQY_ACCESS_WRITE), zeros, size);
        }
        dirty_the_pools(size);
        mqy_view *view;
        OK(mqy_buffer_acquire(the.queue, new_buffer(size), 0, size, MQY_ACCESS_WRITE, &view));
        assert_view_holds(view, zeros, size);
        OK(mqy_view_end(view));

        mqy_buffer *copy = new_buffer_with(random_bytes(size), size);
        dirty_the_pools(size);
        OK(mqy_buffer_copy(the.queue, copy, 0, new_buffer(size), 0, size));
        assert_contents(the.queue, copy, 0, size, zeros);
    }
    assert_int_equal(stats_now().migrated_bytes, 0);
}

TEST(a_copy_that_has_not_arrived_is_no_source)
{
    mqy_buffer *buffer = new_flagged_buffer(0, 4, "data");
    hold(the.partner_queue);
    OK(mqy_buffer_read(the.partner_queue, buffer, 0, 4, zero_bytes(4)));
    assert_contents(the.queue, buffer, 0, 4, "data");
}

TEST(thousands_of_scattered_fragments_move_exactly_and_merge_again)
{
    enum {
        COUNT = 5000,
        STRIDE = 701
    };
    uint64_t size = COUNT * STRIDE;
    uint8_t *expected = random_bytes(size);
    mqy_buffer *buffer = new_buffer_with(expected, size);
    assert_contents(the.partner_queue, buffer, 0, size, expected);
    uint64_t moved = size;
    mqy_queue *queues[] = {the.queue, the.partner_queue};
    for (size_t side = 0; side < COUNT_OF(queues); side++) {
        for (uint64_t i = 0; i < COUNT; i++) {
            uint64_t offset = i * 1237 % COUNT * STRIDE + i % 7;
            uint64_t length = 1 + i % 600;
            OK(mqy_buffer_write(queues[side], buffer, offset, length,
                                memset(expected + offset, (int)(i + side), length)));
            moved += length;
        }
        assert_contents(queues[1 - side], buffer, 0, size, expected);
        assert_int_equal(stats_now().migrated_bytes, moved);
    }
    OK(mqy_buffer_fill(the.queue, buffer, 0, size, "x", 1));
    assert_stretch(buffer, 0, size, ON_DEVICE, 0);
}

TEST(disjoint_ranges_run_and_migrate_while_another_device_is_held)
{
    mqy_buffer *buffer = new_buffer_on(the.partner_queue, "01234567", 8);
    mqy_event *go = hold(the.partner_queue);
    OK(mqy_buffer_fill(the.partner_queue, buffer, 3, 2, "p", 1));
    OK(mqy_buffer_copy(the.queue, buffer, 5, buffer, 1, 2));
    assert_contents(the.queue, buffer, 5, 3, "127");
    assert_same_bytes(map_now(the.queue, buffer, 0, 3, MQY_ACCESS_READ), "012", 3);
    OK(mqy_event_signal(go));
    assert_contents(the.queue, buffer, 0, 8, "012pp127");
}

TEST(a_reader_does_not_wait_for_another_readers_queue)
{
    mqy_buffer *buffer = new_flagged_buffer(0, 4, "both");
    uint8_t *got = zero_bytes(8);
    mqy_event *gate = hold(the.queue);
    OK(mqy_buffer_read(the.queue, buffer, 0, 4, got));
    OK(mqy_buffer_read(the.second_queue, buffer, 0, 4, got + 4));
    assert_completes(record(the.second_queue));
    OK(mqy_event_signal(gate));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, "bothboth", 8);
}

TEST(small_writes_in_a_row_keep_their_order_with_other_queues)
{
    mqy_buffer *buffer = new_buffer_with("....", 4);
    uint8_t *got = zero_bytes(4);
    mqy_event *gate = hold(the.partner_queue);
    OK(mqy_buffer_write(the.queue, buffer, 0, 1, "a"));
    OK(mqy_buffer_write(the.queue, buffer, 1, 1, "b"));
    OK(mqy_buffer_read(the.partner_queue, buffer, 0, 3, got));
    OK(mqy_buffer_write(the.queue, buffer, 3, 1, "c"));
    OK(mqy_buffer_write(the.queue, buffer, 1, 2, "de"));
    OK(mqy_event_signal(gate));
    assert_contents(the.partner_queue, buffer, 0, 4, "adec");
    assert_same_bytes(got, "ab.", 3);
}

int run_placement(void)
{
    const struct CMUnitTest tests[] = {
        CASE(locate_walks_the_stretches_and_names_their_writers),
        CASE(locate_finds_a_host_allocated_buffer_on_the_host),
        CASE(a_device_gets_memory_only_when_it_uses_the_buffer),
        CASE(a_prefetch_runs_beside_a_held_queue_and_saves_the_later_fetch),
        CASE(only_the_users_of_its_range_wait_for_a_prefetch),
        CASE(a_prefetch_does_not_wait_for_an_earlier_one),
        CASE(a_failed_prefetch_is_not_reported_and_spoils_nothing),
        CASE(discarded_bytes_read_as_zeros_everywhere_and_are_not_fetched),
        CASE(a_discard_is_ordered_like_a_write),
        CASE(unwritten_bytes_are_zero_by_every_route_out_of_a_dirty_pool),
        CASE(a_copy_that_has_not_arrived_is_no_source),
        CASE(thousands_of_scattered_fragments_move_exactly_and_merge_again),
        CASE(disjoint_ranges_run_and_migrate_while_another_device_is_held),
        CASE(a_reader_does_not_wait_for_another_readers_queue),
        CASE(small_writes_in_a_row_keep_their_order_with_other_queues),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
