#include "suite/topics.h"
#include "support.h"

#include <stdatomic.h>

enum {
    THREADS = 3,
    LAUNCHES = 300,
    LONGEST = 700
};

static mqy_stager *stager;

static int set_up_with_stager(void **state)
{
    fixture_set_up(state);
    OK(mqy_stager_create(the.context, the.device, 4096, &stager));
    return 0;
}

static int tear_down_with_stager(void **state)
{
    mqy_stager_release(stager);
    return fixture_tear_down(state);
}

#define STAGER_CASE(name) cmocka_unit_test_setup_teardown(name, set_up_with_stager, tear_down_with_stager)

TEST(the_bytes_are_on_the_device_and_the_callers_copy_is_free_at_once)
{
    uint64_t sizes[] = {1, 256, 257, 4096, 70000, 3 * MIB + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const uint8_t *wanted = random_bytes(sizes[i]);
        uint8_t *data = copy_of(wanted, sizes[i]);
        mqy_view *view;
        OK(mqy_stager_acquire(the.queue, stager, data, sizes[i], &view));
        memset(data, 0, sizes[i]);
        assert_int_equal((uintptr_t)mqy_view_address(view) % 256, 0);
        assert_view_holds(view, wanted, sizes[i]);
        OK(mqy_view_end(view));
        assert_true(mqy_stager_size(stager) >= sizes[i]);
        assert_true(sizes[i] > 4096 || mqy_stager_size(stager) == 4096);
    }
}

static void ignore_release(void *user, mqy_result result)
{
    (void)user;
    (void)result;
}

/* Stands in for a kernel: a copy on the queue, from the view's memory. Nothing waits for it. */
static mqy_result queue_read_of(mqy_queue *queue, const mqy_view *view, uint64_t size, void *to)
{
    mqy_wrap_desc desc = {sizeof desc, the.device, .size = size, .released = ignore_release};
    mqy_buffer *buffer;
    TRY(mqy_view_native(view, &desc.memory, &desc.offset));
    TRY(mqy_buffer_wrap(the.context, &desc, &buffer));
    mqy_result result = mqy_buffer_read(queue, buffer, 0, size, to);
    mqy_buffer_release(buffer);
    return result;
}

typedef struct launcher {
    pthread_t thread;
    mqy_queue *queue;
    uint64_t seed;
    const uint8_t *data;
    uint8_t *seen;
    uint64_t total;
    mqy_result result;
} launcher;

static mqy_result launch_many(launcher *self)
{
    for (int i = 0; i < LAUNCHES; i++) {
        uint64_t size = 1 + next_random(&self->seed) % LONGEST;
        mqy_view *view;
        TRY(mqy_stager_acquire(self->queue, stager, self->data + self->total, size, &view));
        mqy_result result = queue_read_of(self->queue, view, size, self->seen + self->total);
        TRY(mqy_view_end(view));
        TRY(result);
        self->total += size;
        if (i % 100 == 50)
            TRY(mqy_stager_resize(stager, 2048 + 256 * (next_random(&self->seed) % 8)));
    }
    return mqy_queue_finish(self->queue);
}

static void *run_launcher(void *argument)
{
    launcher *self = argument;
    self->result = launch_many(self);
    return NULL;
}

TEST(every_launch_sees_its_own_values_as_the_ring_wraps_and_is_resized)
{
    launcher all[THREADS];
    uint64_t most = (uint64_t)LAUNCHES * LONGEST;
    for (uint64_t i = 0; i < THREADS; i++) {
        all[i] = (launcher){.queue = i == 0 ? the.queue : the.second_queue,
                            .seed = i + 1,
                            .data = random_bytes(most),
                            .seen = pinned_bytes(most)};
        assert_int_equal(pthread_create(&all[i].thread, NULL, run_launcher, &all[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(all[i].thread, NULL);
    for (size_t i = 0; i < THREADS; i++) {
        OK(all[i].result);
        assert_same_bytes(all[i].seen, all[i].data, all[i].total);
    }
}

TEST(space_returns_so_the_ring_does_not_grow)
{
    for (int i = 0; i < 1000; i++) {
        mqy_view *view;
        OK(mqy_stager_acquire(i % 3 ? the.queue : the.second_queue, stager, random_bytes(700), 700, &view));
        OK(i % 2 ? mqy_view_end(view) : mqy_view_cancel(view));
    }
    assert_int_equal(mqy_stager_size(stager), 4096);
}

TEST(open_views_make_it_grow_and_outlive_it)
{
    mqy_view *views[40];
    const uint8_t *data = random_bytes(COUNT_OF(views) * 256);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        OK(mqy_stager_query(stager, 256));
        OK(mqy_stager_acquire(the.queue, stager, data + i * 256, 256, &views[i]));
    }
    assert_int_equal(mqy_stager_size(stager), 8192);
    OK(mqy_stager_resize(stager, 1));
    assert_int_equal(mqy_stager_size(stager), 256);
    mqy_stager_release(stager);
    stager = NULL;
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        assert_view_holds(views[i], data + i * 256, 256);
        OK(mqy_view_end(views[i]));
    }
    assert_int_equal(pool_info(the.context, MQY_POINTER_DEVICE).live_bytes, 0);
}

typedef struct launch_log {
    mqy_wrap_desc staged;
    atomic_int calls;
} launch_log;

static mqy_result note_second_view(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    launch_log *log = user;
    log->calls++;
    TRY(status);
    return mqy_view_native(views[1], &log->staged.memory, &log->staged.offset);
}

TEST(the_one_call_form_takes_views_too_and_never_waits_for_a_held_queue)
{
    for (int is_held = 0; is_held < 2; is_held++) {
        launch_log *log = (launch_log *)zero_bytes(sizeof *log);
        log->staged = (mqy_wrap_desc){sizeof log->staged, the.device, .size = 9};
        mqy_view_desc desc = view_of(new_buffer(4), 0, 4, OVERWRITE);
        char data[] = "arguments";
        mqy_event *go = is_held ? hold(the.queue) : NULL;
        OK(mqy_stager_launch(the.queue, stager, data, 9, &desc, 1, note_second_view, log));
        memset(data, 0, sizeof data);
        assert_int_equal(log->calls, !is_held);
        if (go)
            OK(mqy_event_signal(go));
        OK(mqy_queue_finish(the.queue));
        assert_int_equal(log->calls, 1);
        assert_stretch(desc.buffer, 0, 4, ON_DEVICE, 0);
        mqy_buffer *staged;
        OK(mqy_buffer_wrap(the.context, &log->staged, &staged));
        assert_contents(the.queue, staged, 0, 9, "arguments");
        mqy_buffer_release(staged);
    }
}

TEST(mistakes_are_refused_and_take_no_space)
{
    launch_log *log = (launch_log *)zero_bytes(sizeof *log);
    mqy_view_desc desc = view_of(new_buffer(4), 0, 5, MQY_ACCESS_READ);
    mqy_view *view;
    for (int i = 0; i < 40; i++)
        FAILS(mqy_stager_launch(the.queue, stager, "x", 1, &desc, 1, note_second_view, log),
              MQY_ERROR_OUT_OF_RANGE, "5 bytes");
    FAILS(mqy_stager_launch(the.queue, stager, "x", 1, NULL, 0, NULL, NULL), MQY_ERROR_INVALID_ARGUMENT,
          "launch is NULL");
    FAILS(mqy_stager_acquire(the.partner_queue, stager, "x", 1, &view), MQY_ERROR_INVALID_ARGUMENT,
          "another device");
    FAILS(mqy_stager_acquire(the.queue, stager, NULL, 1, &view), MQY_ERROR_INVALID_ARGUMENT, "data is NULL");
    FAILS(mqy_stager_acquire(the.queue, stager, "x", UINT64_MAX, &view), MQY_ERROR_OUT_OF_MEMORY, "2^56");
    FAILS(mqy_stager_resize(stager, UINT64_C(1) << 50), MQY_ERROR_OUT_OF_MEMORY, "");
    assert_int_equal(log->calls, 0);
    assert_int_equal(mqy_stager_size(stager), 4096);
    OK(mqy_stager_acquire(the.queue, stager, NULL, 0, &view));
    assert_null(mqy_view_address(view));
    OK(mqy_view_end(view));
    OK(mqy_queue_finish(the.queue));
}

int run_stagers(void)
{
    const struct CMUnitTest tests[] = {
        STAGER_CASE(the_bytes_are_on_the_device_and_the_callers_copy_is_free_at_once),
        STAGER_CASE(every_launch_sees_its_own_values_as_the_ring_wraps_and_is_resized),
        STAGER_CASE(space_returns_so_the_ring_does_not_grow),
        STAGER_CASE(open_views_make_it_grow_and_outlive_it),
        STAGER_CASE(the_one_call_form_takes_views_too_and_never_waits_for_a_held_queue),
        STAGER_CASE(mistakes_are_refused_and_take_no_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
