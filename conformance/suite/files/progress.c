/* The progress function. It only takes notes, since assertions belong on the test's thread. */
#include "support.h"

#include <pthread.h>

typedef struct notes {
    unsigned calls;
    uint64_t first_bytes, total;
    unsigned system_calls_at_first;
    pthread_t thread;
    bool changed_thread;
} notes;

static int take_notes(void *user, uint64_t bytes)
{
    notes *seen = user;
    if (seen->calls++ == 0) {
        seen->first_bytes = bytes;
        seen->system_calls_at_first = spy.reads + spy.writes;
        seen->thread = pthread_self();
    }
    seen->changed_thread |= !pthread_equal(seen->thread, pthread_self());
    seen->total += bytes;
    return 0;
}

static void assert_reports(mqy_file *file, mqy_file_flags direction, mqy_segment segment, uint64_t total)
{
    notes seen = {0};
    unsigned before = spy.reads + spy.writes;
    transfer_watched(file, direction, segment, take_notes, &seen);
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(seen.total, total);
    assert_int_equal(seen.first_bytes, 0);
    assert_int_equal(seen.system_calls_at_first, before);
    assert_false(seen.changed_thread);
    assert_false(pthread_equal(seen.thread, pthread_self()));
}

TEST(progress_starts_at_zero_and_adds_up_on_every_route)
{
    const mqy_file_flags routes[] = {MQY_FILE_ROUTE_BUFFERED, MQY_FILE_ROUTE_DIRECT, MQY_FILE_ROUTE_MAPPED,
                                     MQY_FILE_ROUTE_DRIVER};
    uint64_t size = slot_size() + 5001;
    const char *path = new_sample_file(size + 1, 0).path;
    mqy_segment segment = plain_segment(new_buffer(size), 0, 1, size);
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        mqy_file *file = open_file_with(path, READ_WRITE | routes[i]);
        assert_reports(file, MQY_FILE_READ, segment, size);
        assert_reports(file, MQY_FILE_WRITE, segment, size);
    }
}

TEST(progress_counts_the_file_bytes_that_move)
{
    mqy_file *file = new_sample_file(1000, 0).handle;
    mqy_segment segment = plain_segment(new_buffer(2000), 0, 0, 400);
    assert_reports(file, MQY_FILE_READ, converting(segment, MQY_DTYPE_F16, MQY_DTYPE_F64), 400);
    assert_reports(file, MQY_FILE_WRITE, converting(segment, MQY_DTYPE_F64, MQY_DTYPE_F16), 400);
    assert_reports(file, MQY_FILE_READ, in_rows(segment, 10, 20), 400);
    uint64_t moved;
    segment.file_offset = 900;
    segment.transferred = &moved;
    assert_reports(file, MQY_FILE_READ, segment, 100);
}

TEST(bytes_that_fall_back_to_another_route_count_once)
{
    sample_file file = new_sample_file(slot_size() + 5001, MQY_FILE_ROUTE_DIRECT);
    mqy_segment segment = plain_segment(new_buffer(file.size), 0, 0, file.size);
    spy.direct_call_error = EINVAL;
    assert_reports(file.handle, MQY_FILE_READ, segment, file.size);
    mqy_file *fresh = open_file_with(file.path, READ_WRITE | MQY_FILE_ROUTE_DIRECT);
    assert_reports(fresh, MQY_FILE_WRITE, segment, file.size);
}

static int open_gate_at_third_call(void *user, uint64_t bytes)
{
    take_notes(user, bytes);
    if (((notes *)user)->calls == 3)
        open_gate();
    return 0;
}

TEST(progress_goes_on_while_the_disk_stalls)
{
    sample_file file = new_sample_file(100, MQY_FILE_ROUTE_BUFFERED);
    mqy_segment segment = plain_segment(new_buffer(100), 0, 0, 100);
    static notes seen; /* after a failure, the function outlives the test */
    spy.uses_gate = true;
    close_gate();
    transfer_watched(file.handle, MQY_FILE_READ, segment, open_gate_at_third_call, &seen);
    assert_completes(record(the.queue));
    assert_int_equal(seen.total, 100);
    assert_contents(the.queue, segment.buffer, 0, 100, file.bytes);
}

typedef struct errand {
    mqy_file *file;
    mqy_buffer *other;
    unsigned calls, surprises;
} errand;

static int run_errand(void *user, uint64_t bytes)
{
    (void)bytes;
    errand *self = user;
    mqy_file_info info = {.struct_size = sizeof info};
    mqy_segment segment = plain_segment(self->other, 0, 0, 100);
    self->calls++;
    self->surprises += mqy_file_describe(self->file, &info) != MQY_OK;
    self->surprises += mqy_file_read(the.second_queue, self->file, &segment, 1) != MQY_OK;
    self->surprises += mqy_queue_finish(the.second_queue) != MQY_OK;
    self->surprises += mqy_queue_finish(the.queue) != MQY_ERROR_BUSY;
    self->surprises += mqy_queue_flush(the.queue) != MQY_ERROR_BUSY;
    return 0;
}

TEST(progress_may_make_calls_but_not_wait_for_itself)
{
    sample_file file = new_sample_file(100, 0);
    static errand job;
    job = (errand){.file = file.handle, .other = new_buffer(100)};
    mqy_segment segment = plain_segment(new_buffer(100), 0, 0, 100);
    transfer_watched(file.handle, MQY_FILE_READ, segment, run_errand, &job);
    assert_completes(record(the.queue));
    assert_true(job.calls >= 2);
    assert_int_equal(job.surprises, 0);
    assert_contents(the.queue, job.other, 0, 100, file.bytes);
    assert_contents(the.queue, segment.buffer, 0, 100, file.bytes);
}

TEST(a_failed_transfer_never_reports_all_of_its_bytes)
{
    sample_file file = new_sample_file(0, 0);
    notes seen = {0};
    spy.write_error = ENOSPC;
    spy.write_error_offset = 50;
    transfer_watched(file.handle, MQY_FILE_WRITE, plain_segment(new_buffer(100), 0, 0, 100), take_notes,
                     &seen);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, file.path);
    assert_in_range(seen.total, 0, 50);
}

int run_file_progress(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(progress_starts_at_zero_and_adds_up_on_every_route),
        SPIED_CASE(progress_counts_the_file_bytes_that_move),
        SPIED_CASE(bytes_that_fall_back_to_another_route_count_once),
        SPIED_CASE(progress_goes_on_while_the_disk_stalls),
        SPIED_CASE(progress_may_make_calls_but_not_wait_for_itself),
        SPIED_CASE(a_failed_transfer_never_reports_all_of_its_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_file_cancellation();
}
