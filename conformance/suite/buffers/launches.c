#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <pthread.h>
#include <stdatomic.h>

/* What a launch function saw. It asserts nothing itself, since it may be on any thread. */
typedef struct launch_log {
    mqy_result result; /* to return */
    size_t view_count;
    mqy_result status;
    void *stream, *handles[2], *addresses[2];
    uint64_t offsets[2];
    atomic_int calls;
} launch_log;

/* It outlives a test that fails with its launch still held. */
static launch_log *new_log(size_t view_count, mqy_result result)
{
    launch_log *log = (launch_log *)zero_bytes(sizeof *log);
    log->view_count = view_count;
    log->result = result;
    return log;
}

static mqy_result note_call(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    launch_log *log = user;
    log->status = status;
    log->stream = stream;
    for (size_t i = 0; status == MQY_OK && i < log->view_count; i++) {
        TRY(mqy_view_native(views[i], &log->handles[i], &log->offsets[i]));
        log->addresses[i] = mqy_view_address(views[i]);
    }
    log->calls++;
    return log->result == MQY_OK ? MQY_OK : FAIL(log->result, "the grid is too large");
}

TEST(with_nothing_in_the_way_the_function_runs_before_the_call_returns)
{
    mqy_buffer *buffer = new_buffer_with("01234567", 8);
    mqy_view_desc descs[] = {view_of(buffer, 5, 2, MQY_ACCESS_WRITE), view_of(buffer, 0, 8, MQY_ACCESS_READ)};
    mqy_view *views[2]; /* these keep the buffer where it is, and are on the same queue */
    OK(mqy_queue_acquire(the.queue, descs, 2, 0, views));
    launch_log *log = new_log(2, MQY_OK);
    OK(mqy_queue_launch(the.queue, descs, 2, note_call, log));
    assert_int_equal(log->calls, 1);
    OK(log->status);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        void *handle;
        uint64_t offset;
        OK(mqy_view_native(views[i], &handle, &offset));
        assert_ptr_equal(log->handles[i], handle);
        assert_int_equal(log->offsets[i], offset);
        assert_ptr_equal(log->addresses[i], mqy_view_address(views[i]));
        OK(mqy_view_cancel(views[i]));
    }
    void *stream;
    OK(mqy_queue_native(the.queue, &stream));
    assert_ptr_equal(log->stream, stream);
    OK(mqy_queue_launch(the.queue, NULL, 0, note_call, log = new_log(0, MQY_OK)));
    assert_int_equal(log->calls, 1);
}

TEST(a_launch_behind_a_held_writer_returns_and_is_called_once_later)
{
    mqy_queue *writers[] = {the.queue, the.second_queue, the.partner_queue};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        mqy_buffer *buffer = create_buffer(the.context, 4, NULL);
        mqy_event *go = hold(writers[i]);
        OK(mqy_buffer_write(writers[i], buffer, 0, 4, "late"));
        mqy_view_desc desc = view_of(buffer, 0, 4, MQY_ACCESS_READ);
        launch_log *log = new_log(1, MQY_OK);
        OK(mqy_queue_launch(the.queue, &desc, 1, note_call, log));
        memset(&desc, 0, sizeof desc);
        mqy_buffer_release(buffer);
        assert_stays_pending(record(the.queue));
        assert_int_equal(log->calls, 0);
        OK(mqy_event_signal(go));
        OK(mqy_queue_finish(the.queue));
        assert_int_equal(log->calls, 1);
        OK(log->status);
        assert_non_null(log->handles[0]);
    }
}

TEST(a_launch_fetches_what_it_keeps_and_owns_what_it_writes)
{
    mqy_buffer *buffer = new_buffer_on(the.partner_queue, "0123456789", 10);
    mqy_view_desc descs[] = {view_of(buffer, 0, 4, MQY_ACCESS_READ), view_of(buffer, 2, 4, MQY_ACCESS_WRITE),
                             view_of(buffer, 5, 3, OVERWRITE)};
    mqy_event *go = hold(the.queue);
    OK(mqy_queue_launch(the.queue, descs, 3, note_call, new_log(0, MQY_OK)));
    assert_stretch(buffer, 0, 2, ON_DEVICE | ON_PARTNER, 0);
    assert_stretch(buffer, 2, 6, ON_DEVICE, 0);
    OK(mqy_buffer_write(the.second_queue, buffer, 7, 1, "x")); /* ordered, where a view would be busy */
    assert_stays_pending(record(the.second_queue));
    OK(mqy_event_signal(go));
    assert_contents(the.queue, buffer, 0, 6, "012345");
    assert_int_equal(stats_now().migrated_bytes, 6);
}

TEST(a_lost_input_is_reported_to_the_function_and_loses_the_output)
{
    mqy_buffer *input = new_buffer(4);
    mqy_buffer *output = new_buffer_with("0123", 4);
    fail_late(the.partner_queue, input, 3, 1);
    mqy_view_desc descs[] = {view_of(input, 0, 4, MQY_ACCESS_READ), view_of(output, 0, 2, MQY_ACCESS_WRITE)};
    launch_log *log = new_log(2, MQY_OK);
    OK(mqy_queue_launch(the.queue, descs, 2, note_call, log));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "lost");
    assert_int_equal(log->calls, 1);
    assert_int_equal(log->status, MQY_ERROR_END_OF_FILE);
    assert_lost(the.queue, output, 1, 1, MQY_ERROR_END_OF_FILE);
    assert_contents(the.queue, output, 2, 2, "23");
}

TEST(a_function_that_fails_loses_only_what_it_was_to_write)
{
    mqy_buffer *buffer = new_buffer_with("012345", 6);
    mqy_view_desc descs[] = {view_of(buffer, 0, 4, MQY_ACCESS_READ), view_of(buffer, 2, 3, MQY_ACCESS_WRITE)};
    launch_log *log = new_log(2, MQY_ERROR_DRIVER);
    OK(mqy_queue_launch(the.queue, descs, 2, note_call, log));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DRIVER, "the grid is too large");
    assert_int_equal(log->calls, 1);
    assert_stretch(buffer, 2, 3, 0, MQY_RANGE_LOST);
    assert_lost(the.partner_queue, buffer, 2, 1, MQY_ERROR_DRIVER);
    assert_contents(the.partner_queue, buffer, 0, 2, "01");
    assert_contents(the.queue, buffer, 5, 1, "5");
}

TEST(a_refused_launch_never_calls_the_function)
{
    mqy_buffer *buffer = new_flagged_buffer(MQY_BUFFER_KERNEL_READ_ONLY, 4, NULL);
    map_now(the.queue, buffer, 0, 1, MQY_ACCESS_WRITE);
    mqy_view_desc descs[] = {view_of(buffer, 0, 4, MQY_ACCESS_READ), view_of(buffer, 1, 1, MQY_ACCESS_WRITE),
                             view_of(buffer, 1, 4, MQY_ACCESS_READ)};
    launch_log *log = new_log(0, MQY_OK);
    FAILS(mqy_queue_launch(the.queue, &descs[0], 1, note_call, log), MQY_ERROR_BUSY, "[0, 1)");
    FAILS(mqy_queue_launch(the.queue, &descs[1], 1, note_call, log), MQY_ERROR_READ_ONLY, "only read");
    FAILS(mqy_queue_launch(the.queue, &descs[2], 1, note_call, log), MQY_ERROR_OUT_OF_RANGE, "offset 1");
    FAILS(mqy_queue_launch(the.queue, NULL, 0, NULL, log), MQY_ERROR_INVALID_ARGUMENT, "launch is NULL");
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(log->calls, 0);
}

typedef struct follow_up {
    mqy_buffer *buffer;
    launch_log *inner;
} follow_up;

static mqy_result queue_more(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    (void)views;
    const follow_up *next = user;
    mqy_view_desc desc = view_of(next->buffer, 0, 4, MQY_ACCESS_READ);
    TRY(status);
    TRY(mqy_buffer_write(the.queue, next->buffer, 0, 2, "ab"));
    TRY(mqy_buffer_copy(the.partner_queue, next->buffer, 3, next->buffer, 1, 1));
    return mqy_queue_launch(the.queue, &desc, 1, note_call, next->inner);
}

TEST(the_function_may_queue_commands_on_its_own_queue_and_buffers)
{
    for (int is_held = 0; is_held < 2; is_held++) {
        follow_up next = {new_buffer_with("0123", 4), new_log(1, MQY_OK)};
        mqy_view_desc desc = view_of(next.buffer, 0, 4, MQY_ACCESS_WRITE);
        mqy_event *go = is_held ? hold(the.queue) : NULL;
        OK(mqy_queue_launch(the.queue, &desc, 1, queue_more, &next));
        if (go)
            OK(mqy_event_signal(go));
        OK(mqy_queue_finish(the.queue)); /* the inner commands may be behind this one */
        assert_contents(the.queue, next.buffer, 0, 4, "ab2b");
        assert_int_equal(next.inner->calls, 1);
    }
}

static mqy_result release_buffer(void *buffer, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    (void)views;
    mqy_buffer_release(buffer);
    return status;
}

TEST(the_function_may_release_the_buffer_that_it_was_given)
{
    for (int is_held = 0; is_held < 2; is_held++) {
        mqy_view_desc desc = view_of(create_buffer(the.context, 4, NULL), 0, 4, MQY_ACCESS_WRITE);
        mqy_event *go = is_held ? hold(the.queue) : NULL;
        OK(mqy_queue_launch(the.queue, &desc, 1, release_buffer, desc.buffer));
        if (go)
            OK(mqy_event_signal(go));
        OK(mqy_queue_finish(the.queue));
        assert_int_equal(stats_now().device_bytes, 0);
    }
}

static mqy_result give_up(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)user;
    (void)status;
    (void)stream;
    (void)views;
    return MQY_ERROR_DRIVER;
}

TEST(ending_a_view_does_not_repair_what_a_launch_lost_under_it)
{
    mqy_buffer *buffer = new_buffer_with("0123", 4);
    mqy_view_desc desc = view_of(buffer, 1, 2, MQY_ACCESS_WRITE);
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 4, MQY_ACCESS_WRITE, &view));
    OK(mqy_queue_launch(the.queue, &desc, 1, give_up, NULL));
    OK(mqy_view_end(view));
    assert_lost(the.second_queue, buffer, 1, 2, MQY_ERROR_DRIVER);
}

typedef struct last_use {
    mqy_queue *queue;
    mqy_buffer *buffer;
} last_use;

static mqy_result write_and_release_queue(void *user, mqy_result status, void *stream,
                                          const mqy_view *const *views)
{
    (void)stream;
    (void)views;
    const last_use *use = user;
    TRY(status);
    mqy_result result = mqy_buffer_write(use->queue, use->buffer, 0, 4, "last");
    mqy_queue_release(use->queue);
    return result;
}

TEST(the_function_may_release_its_queue_whose_commands_still_run)
{
    last_use use = {.buffer = new_buffer(4)};
    OK(mqy_queue_create(the.context, the.device, NULL, &use.queue));
    OK(mqy_queue_launch(use.queue, NULL, 0, write_and_release_queue, &use));
    OK(mqy_buffer_copy(the.queue, new_buffer(4), 0, use.buffer, 0, 4));
    assert_completes(record(the.queue));
    assert_contents(the.queue, use.buffer, 0, 4, "last");
}

static void do_nothing(void *user, mqy_result status)
{
    (void)user;
    (void)status;
}

typedef struct finisher {
    pthread_t thread;
    atomic_bool must_stop;
} finisher;

static void *finish_until_told(void *argument)
{
    finisher *self = argument;
    while (!self->must_stop)
        mqy_queue_finish(the.queue);
    return NULL;
}

/* Another thread completes the launch while this one still has many uses to record. */
TEST(a_launch_may_complete_before_its_call_has_returned)
{
    mqy_view_desc descs[256];
    mqy_buffer *buffer = new_buffer(2 * COUNT_OF(descs));
    for (size_t i = 0; i < COUNT_OF(descs); i++)
        descs[i] = view_of(buffer, 2 * i, 1, OVERWRITE);
    launch_log *log = new_log(0, MQY_OK);
    finisher other = {0};
    assert_int_equal(pthread_create(&other.thread, NULL, finish_until_told, &other), 0);
    for (int round = 0; round < 200; round++) {
        OK(mqy_queue_callback(the.queue, do_nothing, NULL));
        OK(mqy_queue_launch(the.queue, descs, COUNT_OF(descs), note_call, log));
    }
    other.must_stop = true;
    pthread_join(other.thread, NULL);
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(log->calls, 200);
}

int run_launches(void)
{
    const struct CMUnitTest tests[] = {
        CASE(with_nothing_in_the_way_the_function_runs_before_the_call_returns),
        CASE(a_launch_behind_a_held_writer_returns_and_is_called_once_later),
        CASE(a_launch_fetches_what_it_keeps_and_owns_what_it_writes),
        CASE(a_lost_input_is_reported_to_the_function_and_loses_the_output),
        CASE(a_function_that_fails_loses_only_what_it_was_to_write),
        CASE(a_refused_launch_never_calls_the_function),
        CASE(the_function_may_queue_commands_on_its_own_queue_and_buffers),
        CASE(the_function_may_release_the_buffer_that_it_was_given),
        CASE(ending_a_view_does_not_repair_what_a_launch_lost_under_it),
        CASE(the_function_may_release_its_queue_whose_commands_still_run),
        CASE(a_launch_may_complete_before_its_call_has_returned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
