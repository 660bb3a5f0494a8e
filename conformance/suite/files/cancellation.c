/* Transfers that are cancelled, by their progress function or by mqy_file_cancel. */
#include "support.h"

#define SIZE (10 * KIB)

static int cancel_at_once(void *user, uint64_t bytes)
{
    (void)user;
    (void)bytes;
    return 1;
}

static int cancel_at_second_call(void *user, uint64_t bytes)
{
    (void)bytes;
    if (++*(unsigned *)user < 2)
        return 0;
    open_gate();
    return -1;
}

/* Every read and write of it waits at the gate, which is closed. */
static sample_file new_stalling_sample(uint64_t size)
{
    spy.uses_gate = true;
    close_gate();
    return new_sample_file(size, MQY_FILE_ROUTE_BUFFERED);
}

static void assert_read_was_cancelled(mqy_queue *queue, const sample_file *file, mqy_buffer *buffer)
{
    FAILS(mqy_queue_finish(queue), MQY_ERROR_CANCELLED, file->path);
    assert_lost(queue, buffer, 0, 1, MQY_ERROR_CANCELLED);
    read_file(queue, file->handle, buffer, 0, 0, file->size);
    assert_contents(queue, buffer, 0, file->size, file->bytes);
}

TEST(a_first_call_that_cancels_lets_nothing_move)
{
    sample_file file = new_sample_file(SIZE, 0);
    uint64_t moved = 99;
    mqy_segment segment = plain_segment(new_specimen(SIZE).buffer, 0, 0, SIZE);
    segment.transferred = &moved;
    transfer_watched(file.handle, MQY_FILE_WRITE, segment, cancel_at_once, NULL);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_CANCELLED, file.path);
    assert_int_equal(moved, 0);
    assert_file_intact(&file);

    moved = 99;
    transfer_watched(file.handle, MQY_FILE_READ, segment, cancel_at_once, NULL);
    FAILS(mqy_event_wait(record(the.queue)), MQY_ERROR_CANCELLED, file.path);
    assert_int_equal(spy.reads + spy.writes, 0);
    assert_int_equal(moved, 0);
    assert_read_was_cancelled(the.queue, &file, segment.buffer);
}

TEST(a_later_call_cancels_a_read_that_is_under_way)
{
    sample_file file = new_stalling_sample(SIZE);
    mqy_segment segment = plain_segment(new_buffer(SIZE), 0, 0, SIZE);
    unsigned calls = 0;
    transfer_watched(file.handle, MQY_FILE_READ, segment, cancel_at_second_call, &calls);
    assert_read_was_cancelled(the.queue, &file, segment.buffer);
    assert_int_equal(calls, 2);
}

TEST(a_running_read_is_cancelled_without_waiting_for_it)
{
    sample_file file = new_stalling_sample(2 * slot_size() + 1);
    mqy_buffer *buffer = new_buffer(file.size);
    read_file(the.queue, file.handle, buffer, 0, 0, file.size);
    ASSERT_SOON(spy.reads > 0);
    OK(mqy_file_cancel(file.handle));
    open_gate();
    assert_read_was_cancelled(the.queue, &file, buffer);
}

TEST(a_running_write_is_cancelled_and_its_source_kept)
{
    sample_file file = new_stalling_sample(0);
    specimen from = new_specimen(2 * slot_size() + 1);
    mqy_segment segment = plain_segment(from.buffer, 0, 0, from.size);
    OK(mqy_file_write(the.queue, file.handle, &segment, 1));
    ASSERT_SOON(spy.writes > 0);
    OK(mqy_file_cancel(file.handle));
    open_gate();
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_CANCELLED, file.path);
    check_write(&file, &from, &segment, 1);
}

TEST(held_transfers_are_cancelled_on_every_queue_and_no_others)
{
    sample_file file = new_sample_file(SIZE, 0);
    sample_file other = new_sample_file(SIZE, 0);
    mqy_buffer *cancelled = new_buffer(SIZE);
    mqy_buffer *later = new_buffer(SIZE);
    mqy_buffer *bystander = new_buffer(SIZE);
    mqy_event *go = hold(the.queue);
    OK(mqy_queue_wait(the.second_queue, go));
    read_file(the.queue, file.handle, cancelled, 0, 0, SIZE);
    read_file(the.queue, other.handle, bystander, 0, 0, SIZE);
    write_file(the.second_queue, file.handle, new_buffer(SIZE), 0, 1, SIZE);
    OK(mqy_file_cancel(file.handle));
    read_file(the.queue, file.handle, later, 0, 0, SIZE);
    OK(mqy_event_signal(go));
    FAILS(mqy_queue_finish(the.second_queue), MQY_ERROR_CANCELLED, file.path);
    assert_read_was_cancelled(the.queue, &file, cancelled);
    assert_contents(the.queue, later, 0, SIZE, file.bytes);
    assert_contents(the.queue, bystander, 0, SIZE, other.bytes);
    assert_file_intact(&file);
}

TEST(reads_for_a_file_backed_buffer_are_not_cancelled)
{
    sample_file file = new_stalling_sample(SIZE);
    mqy_source source = {.struct_size = sizeof source, .file = file.handle};
    mqy_buffer *backed = new_described((mqy_buffer_desc){.size = SIZE, .source = &source});
    mqy_buffer *copy = new_buffer(SIZE);
    OK(mqy_buffer_copy(the.queue, copy, 0, backed, 0, SIZE));
    ASSERT_SOON(spy.reads > 0);
    OK(mqy_file_cancel(file.handle));
    open_gate();
    assert_contents(the.queue, copy, 0, SIZE, file.bytes);
}

int run_file_cancellation(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(a_first_call_that_cancels_lets_nothing_move),
        SPIED_CASE(a_later_call_cancels_a_read_that_is_under_way),
        SPIED_CASE(a_running_read_is_cancelled_without_waiting_for_it),
        SPIED_CASE(a_running_write_is_cancelled_and_its_source_kept),
        SPIED_CASE(held_transfers_are_cancelled_on_every_queue_and_no_others),
        SPIED_CASE(reads_for_a_file_backed_buffer_are_not_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
