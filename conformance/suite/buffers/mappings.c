#include "suite/support/fixture.h"
#include "suite/topics.h"

/* Where a buffer's bytes are decides where it is mapped, so most tests take each of these. */
typedef enum origin {
    FROM_DEVICE,
    FROM_PARTNER,
    FROM_INITIAL_DATA,
    FROM_HOST_ALLOCATION,
    ORIGIN_COUNT
} origin;

static mqy_buffer *buffer_from(origin where, const void *data, uint64_t size)
{
    if (where == FROM_DEVICE || where == FROM_PARTNER)
        return new_buffer_on(where == FROM_DEVICE ? the.queue : the.partner_queue, data, size);
    return new_flagged_buffer(where == FROM_HOST_ALLOCATION ? MQY_BUFFER_HOST_ALLOCATED : 0, size, data);
}

TEST(a_mapping_shows_the_contents_and_keeps_what_is_left_alone)
{
    const uint64_t sizes[] = {2, 4099, 64 * KIB + 1, 2 * MIB + 3};
    for (origin where = 0; where < ORIGIN_COUNT; where++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            uint8_t *expected = random_bytes(sizes[i] + 10);
            mqy_buffer *buffer = buffer_from(where, expected, sizes[i] + 10);
            uint8_t *mapped = map_now(the.queue, buffer, 3, sizes[i], MQY_ACCESS_WRITE);
            assert_same_bytes(mapped, expected + 3, sizes[i]);
            mapped[sizes[i] - 1] = ++expected[sizes[i] + 2];
            OK(mqy_buffer_unmap(the.queue, buffer, mapped));
            assert_contents(the.partner_queue, buffer, 0, sizes[i] + 10, expected);
            assert_contents(the.queue, buffer, 0, sizes[i] + 10, expected);
        }
    }
}

TEST(a_discarding_mapping_fetches_nothing_and_its_bytes_land)
{
    for (origin where = 0; where < ORIGIN_COUNT; where++) {
        mqy_buffer *buffer = buffer_from(where, "01234567", 8);
        uint64_t before = stats_now().migrated_bytes;
        uint8_t *mapped = map_now(the.queue, buffer, 2, 4, OVERWRITE);
        assert_int_equal(stats_now().migrated_bytes, before);
        OK(mqy_buffer_unmap(the.queue, buffer, memset(mapped, 'x', 4)));
        assert_contents(the.second_queue, buffer, 0, 8, "01xxxx67");
    }
}

TEST(a_mapping_gathers_its_bytes_from_every_place)
{
    for (origin where = 0; where < ORIGIN_COUNT; where++) {
        mqy_buffer *buffer = buffer_from(where, "01234567", 8);
        OK(mqy_buffer_write(the.second_queue, buffer, 1, 2, "ab"));
        OK(mqy_buffer_write(the.partner_queue, buffer, 4, 1, "c"));
        OK(mqy_buffer_discard(the.queue, buffer, 6, 1));
        assert_same_bytes(map_now(the.queue, buffer, 0, 7, MQY_ACCESS_READ), "0ab3c5\0", 7);
    }
}

TEST(a_mapping_that_reads_invalidates_nothing)
{
    mqy_buffer *buffer = new_buffer_on(the.partner_queue, "data", 4);
    OK(mqy_buffer_unmap(the.queue, buffer, map_now(the.queue, buffer, 0, 4, MQY_ACCESS_READ)));
    assert_contents(the.partner_queue, buffer, 0, 4, "data");
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().migrated_bytes, 4);
}

TEST(disjoint_mappings_land_and_conflicting_uses_are_busy)
{
    for (origin where = 0; where < ORIGIN_COUNT; where++) {
        mqy_buffer *buffer = buffer_from(where, "0123456789", 10);
        uint8_t *first = memset(map_now(the.queue, buffer, 0, 4, MQY_ACCESS_WRITE), 'a', 4);
        uint8_t *second = memset(map_now(the.queue, buffer, 4, 4, MQY_ACCESS_WRITE), 'b', 4);
        uint8_t *reading = map_now(the.queue, buffer, 8, 2, MQY_ACCESS_READ);
        void *address;
        mqy_view *view;
        FAILS(mqy_buffer_map(the.queue, buffer, 2, 2, MQY_ACCESS_WRITE, &address), MQY_ERROR_BUSY, "[0, 4)");
        FAILS(mqy_buffer_map(the.queue, buffer, 7, 1, MQY_ACCESS_READ, &address), MQY_ERROR_BUSY, "[4, 8)");
        FAILS(mqy_buffer_acquire(the.queue, buffer, 0, 1, MQY_ACCESS_READ, &view), MQY_ERROR_BUSY, "unmap");
        FAILS(mqy_buffer_fill(the.partner_queue, buffer, 9, 1, "x", 1), MQY_ERROR_BUSY, "[8, 10)");
        FAILS(mqy_buffer_discard(the.queue, buffer, 9, 1), MQY_ERROR_BUSY, "[8, 10)");
        assert_contents(the.partner_queue, buffer, 8, 2, "89");
        OK(mqy_buffer_unmap(the.queue, buffer, first));
        OK(mqy_buffer_unmap(the.queue, buffer, reading));
        OK(mqy_buffer_unmap(the.queue, buffer, second));
        assert_contents(the.partner_queue, buffer, 0, 10, "aaaabbbb89");
    }
}

TEST(hundreds_of_mappings_may_be_open_and_close_in_any_order)
{
    enum {
        COUNT = 300,
        EACH = 7
    };
    mqy_queue *queues[] = {the.queue, the.second_queue, the.partner_queue};
    for (origin where = 0; where < ORIGIN_COUNT; where++) {
        uint8_t *old = random_bytes(COUNT * EACH);
        uint8_t *fresh = random_bytes(COUNT * EACH);
        mqy_buffer *buffer = buffer_from(where, old, COUNT * EACH);
        void *mapped[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            OK(mqy_buffer_map(queues[i % 3], buffer, i * EACH, EACH, MQY_ACCESS_WRITE, &mapped[i]));
        for (size_t i = 0; i < COUNT_OF(queues); i++)
            OK(mqy_queue_finish(queues[i]));
        for (size_t step = 0; step < COUNT; step++) {
            size_t i = step * 77 % COUNT;
            assert_same_bytes(mapped[i], old + i * EACH, EACH);
            OK(mqy_buffer_unmap(queues[step / 2 % 3], buffer, memcpy(mapped[i], fresh + i * EACH, EACH)));
        }
        assert_contents(the.queue, buffer, 0, COUNT * EACH, fresh);
    }
}

TEST(mappings_that_share_an_address_close_last_in_first_out)
{
    mqy_buffer *buffer = buffer_from(FROM_HOST_ALLOCATION, "01234567", 8);
    uint8_t *address = map_now(the.queue, buffer, 0, 2, MQY_ACCESS_READ);
    assert_ptr_equal(map_now(the.queue, buffer, 0, 8, MQY_ACCESS_READ), address);
    OK(mqy_buffer_unmap(the.queue, buffer, address));
    OK(mqy_buffer_write(the.queue, buffer, 2, 1, "x"));
    FAILS(mqy_buffer_write(the.queue, buffer, 1, 1, "x"), MQY_ERROR_BUSY, "[0, 2)");
    OK(mqy_buffer_unmap(the.queue, buffer, address));
    FAILS(mqy_buffer_unmap(the.queue, buffer, address), MQY_ERROR_INVALID_ARGUMENT, "not mapped");
}

TEST(a_mapping_waits_for_a_pending_write)
{
    for (origin where = 0; where < ORIGIN_COUNT; where++) {
        mqy_buffer *buffer = buffer_from(where, "old", 3);
        mqy_queue *writer = where % 2 ? the.second_queue : the.partner_queue;
        mqy_event *go = hold(writer);
        void *address;
        OK(mqy_buffer_write(writer, buffer, 0, 3, "new"));
        OK(mqy_buffer_map(the.queue, buffer, 0, 3, MQY_ACCESS_READ, &address));
        assert_stays_pending(record(the.queue));
        OK(mqy_event_signal(go));
        OK(mqy_queue_finish(the.queue));
        assert_same_bytes(address, "new", 3);
    }
}

TEST(a_mapping_that_writes_cannot_spoil_a_pending_read)
{
    for (origin where = 0; where < ORIGIN_COUNT; where++) {
        mqy_buffer *buffer = buffer_from(where, "old", 3);
        uint8_t *got = zero_bytes(3);
        mqy_event *go = hold(the.second_queue);
        void *address;
        OK(mqy_buffer_read(the.second_queue, buffer, 0, 3, got));
        OK(mqy_buffer_map(the.queue, buffer, 0, 3, OVERWRITE, &address));
        assert_stays_pending(record(the.queue));
        OK(mqy_event_signal(go));
        OK(mqy_queue_finish(the.queue));
        OK(mqy_buffer_unmap(the.queue, buffer, memset(address, 'x', 3)));
        assert_contents(the.second_queue, buffer, 0, 3, "xxx");
        assert_same_bytes(got, "old", 3);
    }
}

TEST(an_unmap_may_be_queued_before_the_map_has_completed)
{
    mqy_queue *queues[] = {the.queue, the.second_queue, the.partner_queue};
    for (origin where = 0; where < ORIGIN_COUNT; where++) {
        for (size_t i = 0; i < COUNT_OF(queues); i++) {
            uint8_t *data = random_bytes(100);
            mqy_buffer *buffer = buffer_from(where, data, 100);
            mqy_event *go = hold(the.queue);
            void *address;
            OK(mqy_buffer_map(the.queue, buffer, 10, 80, MQY_ACCESS_WRITE, &address));
            OK(mqy_buffer_unmap(queues[i], buffer, address));
            OK(mqy_buffer_write(the.partner_queue, buffer, 20, 1, memset(data + 20, ~data[20], 1)));
            OK(mqy_event_signal(go));
            assert_contents(the.second_queue, buffer, 0, 100, data);
        }
    }
}

/* As callers of OpenCL do: all is queued at once, and an event holds the unmap while the host writes. */
TEST(the_host_may_write_until_a_held_unmap_runs)
{
    for (origin where = 0; where < ORIGIN_COUNT; where++) {
        mqy_buffer *buffer = buffer_from(where, "0123", 4);
        void *address;
        OK(mqy_buffer_map(the.queue, buffer, 0, 4, MQY_ACCESS_WRITE, &address));
        mqy_event *mapped = record(the.queue);
        mqy_event *go = hold(the.queue);
        OK(mqy_buffer_unmap(the.queue, buffer, address));
        OK(mqy_event_wait(mapped));
        memset(address, 'x', 2);
        OK(mqy_event_signal(go));
        assert_contents(the.partner_queue, buffer, 0, 4, "xx23");
    }
}

TEST(a_mapping_that_failed_writes_nothing_back)
{
    for (unsigned i = 0; i < 2 * ORIGIN_COUNT; i++) {
        bool unmaps_early = i >= ORIGIN_COUNT;
        mqy_buffer *buffer = buffer_from(i % ORIGIN_COUNT, "01234567", 8);
        mqy_event *go = hold(the.second_queue);
        void *address;
        fail_late(the.second_queue, buffer, 3, 2);
        OK(mqy_buffer_map(the.queue, buffer, 0, 8, MQY_ACCESS_WRITE, &address));
        if (unmaps_early)
            OK(mqy_buffer_unmap(the.queue, buffer, address));
        OK(mqy_event_signal(go));
        FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "lost");
        if (!unmaps_early)
            OK(mqy_buffer_unmap(the.queue, buffer, address));
        assert_contents(the.queue, buffer, 0, 3, "012");
        assert_contents(the.partner_queue, buffer, 5, 3, "567");
        assert_lost(the.queue, buffer, 3, 1, MQY_ERROR_END_OF_FILE);

        OK(mqy_buffer_unmap(the.queue, buffer, memset(map_now(the.queue, buffer, 3, 2, OVERWRITE), 'x', 2)));
        assert_contents(the.partner_queue, buffer, 0, 8, "012xx567");
    }
}

TEST(the_last_release_unmaps_what_is_mapped_through_that_buffer)
{
    for (origin where = 0; where < ORIGIN_COUNT; where++) {
        mqy_buffer *parent = buffer_from(where, "01234567", 8);
        mqy_buffer *window;
        OK(mqy_sub_buffer_create(parent, 2, 4, &window));
        memset(map_now(the.queue, window, 0, 1, MQY_ACCESS_WRITE), 'a', 1);
        memset(map_now(the.partner_queue, window, 2, 2, OVERWRITE), 'b', 2);
        map_now(the.queue, parent, 7, 1, MQY_ACCESS_WRITE);
        mqy_buffer_release(window);
        assert_contents(the.second_queue, parent, 0, 7, "01a3bb6");
        FAILS(mqy_buffer_write(the.queue, parent, 7, 1, "x"), MQY_ERROR_BUSY, "[7, 8)");
    }
}

TEST(a_buffer_may_be_released_before_its_map_has_completed)
{
    mqy_buffer *buffer = create_buffer(the.context, MIB, NULL);
    mqy_event *go = hold(the.queue);
    void *address;
    OK(mqy_buffer_fill(the.queue, buffer, 0, MIB, "x", 1));
    OK(mqy_buffer_map(the.queue, buffer, 0, MIB, MQY_ACCESS_WRITE, &address));
    mqy_buffer_release(buffer);
    uint8_t *next = memset(pinned_bytes(MIB), 0, MIB); /* must not be the block that the map will fill */
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(next, zero_bytes(MIB), MIB);
}

TEST(an_empty_mapping_has_no_address_and_is_in_nobodys_way)
{
    mqy_buffer *buffers[] = {new_buffer(0), new_buffer(8),
                             new_flagged_buffer(MQY_BUFFER_HOST_ALLOCATED, 0, NULL)};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        uint64_t size = mqy_buffer_size(buffers[i]);
        assert_null(map_now(the.queue, buffers[i], size / 2, 0, MQY_ACCESS_WRITE));
        OK(mqy_buffer_fill(the.queue, buffers[i], 0, size, "x", 1));
        OK(mqy_buffer_unmap(the.queue, buffers[i], NULL));
        FAILS(mqy_buffer_unmap(the.queue, buffers[i], NULL), MQY_ERROR_INVALID_ARGUMENT, "not mapped");
    }
}

TEST(a_host_allocated_buffer_stays_put_and_fetches_only_what_the_host_lacks)
{
    uint64_t size = 2 * MIB;
    uint8_t *expected = zero_bytes(size);
    mqy_buffer *buffer = new_flagged_buffer(MQY_BUFFER_HOST_ALLOCATED, size, NULL);
    uint8_t *home = map_now(the.queue, buffer, 0, size, MQY_ACCESS_READ);
    assert_same_bytes(home, expected, size);
    OK(mqy_buffer_unmap(the.queue, buffer, home));
    OK(mqy_buffer_write(the.partner_queue, buffer, 1000, 16, memset(expected + 1000, 1, 16)));
    for (int round = 0; round < 2; round++) {
        assert_ptr_equal(map_now(round ? the.partner_queue : the.queue, buffer, 5, size - 5, MQY_ACCESS_READ),
                         home + 5);
        assert_same_bytes(home + 5, expected + 5, size - 5);
        OK(mqy_buffer_unmap(the.queue, buffer, home + 5));
        assert_int_equal(stats_now().migrated_bytes, 16);
    }
    OK(mqy_buffer_fill(the.partner_queue, buffer, 0, size, "x", 1));
    assert_ptr_equal(map_now(the.queue, buffer, 0, size, MQY_ACCESS_READ), home);
    assert_same_bytes(home, memset(expected, 'x', size), size);
}

TEST(an_integrated_device_is_mapped_without_a_copy)
{
    if (!device_is_integrated())
        UNSUPPORTED(FEATURE_INTEGRATED);
    for (uint32_t flags = 0; flags <= MQY_BUFFER_HOST_ALLOCATED; flags += MQY_BUFFER_HOST_ALLOCATED) {
        mqy_buffer *buffer = new_flagged_buffer(flags, 4, NULL);
        OK(mqy_buffer_write(the.queue, buffer, 0, 4, "0123"));
        uint8_t *mapped = map_now(the.queue, buffer, 1, 2, MQY_ACCESS_WRITE);
        OK(mqy_buffer_unmap(the.second_queue, buffer, memset(mapped, 'x', 1)));
        assert_contents(the.queue, buffer, 0, 4, "0x23");
    }
    assert_int_equal(stats_now().migrated_bytes, 0);
}

TEST(a_sub_buffer_does_not_keep_its_released_parent_mapped)
{
    mqy_buffer *parent = create_buffer(the.context, 4, NULL);
    mqy_buffer *child = new_sub_buffer(parent, 1, 2);
    mqy_queue *queue;
    OK(mqy_queue_create(the.context, the.device, NULL, &queue));
    memcpy(map_now(queue, parent, 0, 4, MQY_ACCESS_WRITE), "abcd", 4);
    mqy_queue_release(queue);
    mqy_buffer_release(parent);
    assert_contents(the.queue, child, 0, 2, "bc");
}

TEST(at_a_release_a_held_mapping_holds_up_no_earlier_one)
{
    for (uint64_t early = 0; early < 2; early++) {
        mqy_buffer *parent = create_buffer(the.context, 2, NULL);
        mqy_buffer *child = new_sub_buffer(parent, early, 1);
        void *address;
        *map_now(the.queue, parent, early, 1, OVERWRITE) = 'e';
        mqy_event *go = hold(the.queue);
        OK(mqy_buffer_map(the.queue, parent, 1 - early, 1, OVERWRITE, &address));
        mqy_buffer_release(parent);
        uint8_t *got = pinned_bytes(1);
        OK(mqy_buffer_read(the.second_queue, child, 0, 1, got));
        assert_completes(record(the.second_queue));
        assert_int_equal(*got, 'e');
        OK(mqy_event_signal(go));
        OK(mqy_queue_finish(the.queue));
    }
}

/* What closing them adds to the heap. */
static uint64_t close_held_mappings(size_t count, bool by_release)
{
    mqy_buffer *parent = new_buffer_with(zero_bytes(count), count);
    mqy_buffer *window;
    void **addresses = (void **)zero_bytes(count * sizeof(void *));
    OK(mqy_sub_buffer_create(parent, 0, count, &window));
    hold(the.queue);
    for (size_t i = 0; i < count; i++)
        OK(mqy_buffer_map(the.queue, window, i, 1, MQY_ACCESS_READ, &addresses[i]));
    uint64_t before = heap_in_use();
    for (size_t i = 0; i < count && !by_release; i++)
        OK(mqy_buffer_unmap(the.queue, window, addresses[i]));
    mqy_buffer_release(window);
    return max_u64(heap_in_use(), before) - before;
}

TEST(a_release_of_many_held_mappings_takes_no_more_memory_than_their_unmaps)
{
    const size_t count = 2000;
    uint64_t for_unmaps = close_held_mappings(count, false);
    reopen_context((mqy_context_desc){0});
    assert_in_range(close_held_mappings(count, true), 0, for_unmaps + count * 384);
}

int run_mappings(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_mapping_shows_the_contents_and_keeps_what_is_left_alone),
        CASE(a_discarding_mapping_fetches_nothing_and_its_bytes_land),
        CASE(a_mapping_gathers_its_bytes_from_every_place),
        CASE(a_mapping_that_reads_invalidates_nothing),
        CASE(disjoint_mappings_land_and_conflicting_uses_are_busy),
        CASE(hundreds_of_mappings_may_be_open_and_close_in_any_order),
        CASE(mappings_that_share_an_address_close_last_in_first_out),
        CASE(a_mapping_waits_for_a_pending_write),
        CASE(a_mapping_that_writes_cannot_spoil_a_pending_read),
        CASE(an_unmap_may_be_queued_before_the_map_has_completed),
        CASE(the_host_may_write_until_a_held_unmap_runs),
        CASE(a_mapping_that_failed_writes_nothing_back),
        CASE(the_last_release_unmaps_what_is_mapped_through_that_buffer),
        CASE(a_buffer_may_be_released_before_its_map_has_completed),
        CASE(an_empty_mapping_has_no_address_and_is_in_nobodys_way),
        CASE(a_host_allocated_buffer_stays_put_and_fetches_only_what_the_host_lacks),
        CASE(an_integrated_device_is_mapped_without_a_copy),
        CASE(a_sub_buffer_does_not_keep_its_released_parent_mapped),
        CASE(at_a_release_a_held_mapping_holds_up_no_earlier_one),
        CASE(a_release_of_many_held_mappings_takes_no_more_memory_than_their_unmaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
