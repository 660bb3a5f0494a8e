/* Commands that are accepted, and fail later. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <unistd.h>

TEST(a_failed_write_loses_its_range_until_it_is_written_again)
{
    mqy_buffer *buffer = new_buffer_with("0123456789", 10);
    fail_late(the.queue, buffer, 2, 4);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "empty");
    OK(mqy_queue_finish(the.queue));
    assert_lost(the.queue, buffer, 0, 3, MQY_ERROR_END_OF_FILE);
    assert_lost(the.second_queue, buffer, 5, 1, MQY_ERROR_END_OF_FILE);
    assert_contents(the.queue, buffer, 0, 2, "01");
    assert_contents(the.queue, buffer, 6, 4, "6789");
    OK(mqy_buffer_write(the.queue, buffer, 2, 3, "abc"));
    assert_contents(the.queue, buffer, 0, 5, "01abc");
    assert_lost(the.queue, buffer, 0, 6, MQY_ERROR_END_OF_FILE);
}

TEST(queued_readers_fail_and_other_commands_still_run)
{
    mqy_buffer *source = new_buffer_with("stale", 5);
    mqy_buffer *copy = new_buffer_with("older", 5);
    mqy_buffer *bystander = new_buffer(4);
    uint8_t *untouched = zero_bytes(5);
    stall(the.queue);
    fail_late(the.queue, source, 0, 5);
    OK(mqy_buffer_write(the.queue, bystander, 0, 4, "fine"));
    OK(mqy_buffer_copy(the.second_queue, copy, 0, source, 0, 5));
    OK(mqy_buffer_read(the.second_queue, copy, 0, 5, untouched));
    open_gate();
    FAILS(mqy_queue_finish(the.second_queue), MQY_ERROR_END_OF_FILE, "lost");
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "empty");
    assert_same_bytes(untouched, zero_bytes(5), 5);
    assert_lost(the.queue, copy, 0, 5, MQY_ERROR_END_OF_FILE);
    assert_contents(the.queue, bystander, 0, 4, "fine");
}

TEST(a_range_overwritten_before_the_failure_is_not_lost)
{
    mqy_buffer *buffer = new_buffer(4);
    stall(the.queue);
    fail_late(the.queue, buffer, 0, 4);
    OK(mqy_buffer_write(the.second_queue, buffer, 0, 4, "good"));
    open_gate();
    assert_contents(the.second_queue, buffer, 0, 4, "good");
}

TEST(an_event_keeps_the_first_failure_since_the_last_record)
{
    mqy_buffer *buffer = new_buffer(8);
    mqy_event *before = record(the.queue);
    fail_late(the.queue, buffer, 0, 3);
    fail_late(the.queue, buffer, 0, 5);
    mqy_event *failed = record(the.queue);
    mqy_event *after = record(the.queue);
    OK(mqy_queue_wait(the.second_queue, failed));
    OK(mqy_queue_finish(the.second_queue));
    OK(mqy_event_wait(after));
    OK(mqy_event_query(before));
    FAILS(mqy_event_query(failed), MQY_ERROR_END_OF_FILE, "3 bytes");
    FAILS(mqy_event_wait(failed), MQY_ERROR_END_OF_FILE, "3 bytes");
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "3 bytes");
}

TEST(a_partial_read_repairs_only_what_it_reaches)
{
    mqy_buffer *buffer = new_buffer_with("0123456789", 10);
    uint64_t moved = 0;
    mqy_segment segment = plain_segment(buffer, 0, 0, 10);
    segment.transferred = &moved;
    stall(the.queue);
    fail_late(the.queue, buffer, 0, 8);
    OK(mqy_file_read(the.second_queue, new_file("abcd", 4), &segment, 1));
    open_gate();
    assert_contents(the.second_queue, buffer, 0, 4, "abcd");
    assert_int_equal(moved, 4);
    assert_lost(the.second_queue, buffer, 3, 2, MQY_ERROR_END_OF_FILE);
    assert_contents(the.second_queue, buffer, 8, 2, "89");
}

static ssize_t bad_sector(int descriptor, void *to, size_t size, off_t offset)
{
    errno = EIO;
    return offset >= (off_t)(6 * MIB) ? -1 : pread(descriptor, to, size, offset);
}

static ssize_t shrunken_file(int descriptor, void *to, size_t size, off_t offset)
{
    return offset >= (off_t)(6 * MIB) ? 0 : pread(descriptor, to, size, offset);
}

TEST(a_read_that_fails_part_way_loses_all_and_can_be_repeated)
{
    uint64_t size = 50 * MIB;
    uint8_t *data = random_bytes(size);
    mqy_file *file = open_file(put_file("weights", 0, data, size));
    mqy_buffer *buffer = new_buffer(size);
    set_pread_hook(bad_sector);
    read_file(the.queue, file, buffer, 0, 0, size);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, "weights: cannot read: Input/output error");
    assert_lost(the.queue, buffer, 0, 1, MQY_ERROR_IO);
    set_pread_hook(shrunken_file);
    read_file(the.queue, file, buffer, 0, 0, size);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "weights");
    set_pread_hook(NULL);
    read_file(the.queue, file, buffer, 0, 0, size);
    assert_contents(the.queue, buffer, 0, size, data);
}

int run_failures(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_failed_write_loses_its_range_until_it_is_written_again),
        CASE(queued_readers_fail_and_other_commands_still_run),
        CASE(a_range_overwritten_before_the_failure_is_not_lost),
        CASE(an_event_keeps_the_first_failure_since_the_last_record),
        CASE(a_partial_read_repairs_only_what_it_reaches),
        CASE(a_read_that_fails_part_way_loses_all_and_can_be_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
