/* One buffer on two devices, which for a GPU are of two adapters. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

TEST(only_the_missing_bytes_move)
{
    uint64_t size = 7 * MIB + 5;
    uint8_t *expected = random_bytes(size);
    mqy_buffer *buffer = new_buffer_with(expected, size);
    memset(expected + 1000, 1, 16);
    OK(mqy_buffer_write(the.partner_queue, buffer, 1000, 16, expected + 1000));
    assert_contents(the.queue, buffer, 0, size, expected);
    assert_int_equal(stats_now().migrated_bytes, 16);
    assert_contents(the.partner_queue, buffer, 0, size, expected);
    assert_contents(the.queue, buffer, 0, size, expected);
    assert_int_equal(stats_now().migrated_bytes, size);
}

TEST(a_copy_on_the_other_device_waits_for_the_write)
{
    uint64_t size = 5 * MIB;
    uint8_t *data = random_bytes(size);
    mqy_buffer *from = new_buffer(size);
    mqy_buffer *to = new_buffer(size);
    stall(the.partner_queue);
    OK(mqy_buffer_write(the.partner_queue, from, 0, size, data));
    OK(mqy_buffer_copy(the.queue, to, 0, from, 0, size));
    assert_stays_pending(record(the.queue));
    open_gate();
    assert_contents(the.queue, to, 0, size, data);
}

TEST(a_write_waits_for_a_migration_that_reads_its_bytes)
{
    mqy_buffer *buffer = new_buffer_with("old", 3);
    uint8_t *got = zero_bytes(3);
    stall(the.partner_queue);
    OK(mqy_buffer_read(the.partner_queue, buffer, 0, 3, got));
    OK(mqy_buffer_write(the.queue, buffer, 0, 3, "new"));
    assert_stays_pending(record(the.queue));
    open_gate();
    assert_contents(the.partner_queue, buffer, 0, 3, "new");
    assert_same_bytes(got, "old", 3);
}

TEST(a_lost_range_is_lost_on_both_and_its_neighbours_on_neither)
{
    mqy_buffer *buffer = new_buffer_with("012345", 6);
    assert_contents(the.partner_queue, buffer, 0, 3, "012");
    fail_late(the.second_queue, buffer, 2, 2);
    assert_lost(the.partner_queue, buffer, 0, 6, MQY_ERROR_END_OF_FILE);
    assert_lost(the.partner_queue, buffer, 2, 1, MQY_ERROR_END_OF_FILE);
    assert_contents(the.partner_queue, buffer, 0, 2, "01");
    assert_contents(the.partner_queue, buffer, 4, 2, "45");
}

TEST(contexts_refuse_devices_that_they_cannot_have)
{
    mqy_device *twice[] = {the.device, the.device};
    mqy_context_desc desc = {.struct_size = sizeof desc, .devices = twice};
    mqy_context *context;
    mqy_queue *queue;
    FAILS(mqy_context_create(&desc, &context), MQY_ERROR_INVALID_ARGUMENT, "not 0");
    desc.device_count = 2;
    FAILS(mqy_context_create(&desc, &context), MQY_ERROR_INVALID_ARGUMENT, "twice");
    desc.device_count = 1;
    OK(mqy_context_create(&desc, &context));
    FAILS(mqy_queue_create(context, the.partner, NULL, &queue), MQY_ERROR_INVALID_ARGUMENT,
          "not in the context");
    mqy_context_release(context);
}

/* So long that it takes the route for long moves, and no multiple of anything. */
TEST(a_long_buffer_migrates_whole_both_ways)
{
    uint64_t size = 33 * MIB + 5;
    uint8_t *data = random_bytes(size);
    assert_contents(the.partner_queue, new_buffer_on(the.queue, data, size), 0, size, data);
    assert_contents(the.queue, new_buffer_on(the.partner_queue, data + 1, size - 1), 0, size - 1, data + 1);
    assert_int_equal(stats_now().migrated_bytes, 2 * size - 1);
}

int run_devices(void)
{
    const struct CMUnitTest tests[] = {
        CASE(only_the_missing_bytes_move),
        CASE(a_copy_on_the_other_device_waits_for_the_write),
        CASE(a_write_waits_for_a_migration_that_reads_its_bytes),
        CASE(a_lost_range_is_lost_on_both_and_its_neighbours_on_neither),
        CASE(contexts_refuse_devices_that_they_cannot_have),
        CASE(a_long_buffer_migrates_whole_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
