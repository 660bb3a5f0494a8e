/* Several views in one call, and waiting for them. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static void end_all(mqy_view **views, size_t count)
{
    for (size_t i = 0; i < count; i++)
        OK(mqy_view_end(views[i]));
}

TEST(each_descriptor_gets_its_view_in_order)
{
    mqy_buffer *first = new_buffer_on(the.partner_queue, "0123", 4);
    mqy_buffer *second = new_flagged_buffer(0, 4, "abcd");
    mqy_view_desc descs[] = {view_of(second, 1, 2, MQY_ACCESS_WRITE), view_of(first, 4, 0, MQY_ACCESS_READ),
                             view_of(first, 2, 2, MQY_ACCESS_READ), view_of(first, 0, 1, OVERWRITE)};
    mqy_view *views[4];
    OK(mqy_queue_acquire(the.queue, descs, 4, 0, views));
    assert_view_holds(views[0], "bc", 2);
    assert_null(mqy_view_address(views[1]));
    assert_view_holds(views[2], "23", 2);
    assert_int_equal(stats_now().migrated_bytes, 4);
    store_in_view(views[0], "X", 1);
    store_in_view(views[3], "Y", 1);
    end_all(views, 4);
    assert_contents(the.partner_queue, first, 0, 4, "Y123");
    assert_contents(the.partner_queue, second, 0, 4, "aXcd");
    OK(mqy_queue_acquire(the.queue, NULL, 0, 0, NULL));
}

TEST(overlapping_descriptors_combine_in_either_order)
{
    for (size_t reader = 0; reader < 2; reader++) {
        mqy_buffer *buffer = new_buffer_on(the.partner_queue, "01234567", 8);
        mqy_view_desc descs[2];
        descs[reader] = view_of(new_sub_buffer(buffer, 3, 4), 0, 4, MQY_ACCESS_READ);
        descs[1 - reader] = view_of(buffer, 1, 4, OVERWRITE);
        mqy_view *views[2];
        uint64_t before = stats_now().migrated_bytes;
        OK(mqy_queue_acquire(the.queue, descs, 2, 0, views));
        assert_view_holds(views[reader], "3456", 4);
        assert_int_equal(stats_now().migrated_bytes - before, 4);
        store_in_view(views[1 - reader], "abcd", 4);
        end_all(views, 2);
        assert_stretch(buffer, 1, 4, ON_DEVICE, 0);
        assert_stretch(buffer, 5, 2, ON_DEVICE | ON_PARTNER, 0);
        assert_contents(the.partner_queue, buffer, 0, 8, "0abcd567");
    }
}

TEST(one_bad_descriptor_leaves_no_view_open)
{
    mqy_buffer *good = new_buffer_on(the.partner_queue, "good", 4);
    mqy_buffer *mapped = new_buffer(4);
    mqy_buffer *lost = new_buffer(4);
    map_now(the.queue, mapped, 1, 1, MQY_ACCESS_WRITE);
    fail_late(the.second_queue, lost, 0, 4);
    const struct {
        mqy_view_desc desc;
        mqy_result result;
        const char *words;
    } cases[] = {
        {view_of(mapped, 0, 4, MQY_ACCESS_READ), MQY_ERROR_BUSY, "[1, 2)"},
        {view_of(good, 1, 4, MQY_ACCESS_READ), MQY_ERROR_OUT_OF_RANGE, "offset 1"},
        {view_of(good, 0, 4, 8), MQY_ERROR_INVALID_ARGUMENT, "0x8"},
        {{sizeof(mqy_view_desc), good, 0, 4, MQY_ACCESS_READ, 2, NULL}, MQY_ERROR_INVALID_ARGUMENT, "0x2"},
        {view_of(NULL, 0, 0, MQY_ACCESS_READ), MQY_ERROR_INVALID_ARGUMENT, "NULL"},
        {view_of(lost, 0, 4, MQY_ACCESS_READ), MQY_ERROR_END_OF_FILE, "lost"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mqy_view_desc descs[] = {view_of(good, 0, 2, OVERWRITE), cases[i].desc,
                                 view_of(good, 2, 2, MQY_ACCESS_WRITE)};
        mqy_view *views[3];
        FAILS(mqy_queue_acquire(the.queue, descs, 3, 0, views), cases[i].result, cases[i].words);
        assert_true(!views[0] && !views[1] && !views[2]);
        assert_contents(the.partner_queue, good, 0, 4, "good");
        assert_ptr_equal(locate(good, 0).last_writer, the.partner);
    }
    OK(mqy_queue_finish(the.queue));
}

/* They are more than a call has room for without allocating. */
TEST(views_of_every_kind_end_together)
{
    enum {
        WRITERS = 20
    };
    mqy_buffer *buffers[] = {new_buffer_on(the.partner_queue, "..........", 10), new_buffer(10)};
    mqy_view_desc descs[WRITERS + 2];
    mqy_view *views[COUNT_OF(descs) + 1];
    for (size_t i = 0; i < WRITERS; i++)
        descs[i] = view_of(buffers[1 - i % 2], 9 - i / 2, 1, MQY_ACCESS_WRITE);
    descs[WRITERS] = view_of(buffers[0], 0, 10, MQY_ACCESS_READ);
    descs[WRITERS + 1] = view_of(buffers[0], 3, 0, MQY_ACCESS_WRITE);
    mqy_stager *stager;
    OK(mqy_stager_create(the.context, the.device, 0, &stager));
    OK(mqy_queue_acquire(the.queue, descs, COUNT_OF(descs), 0, views));
    OK(mqy_stager_acquire(the.queue, stager, "args", 4, &views[COUNT_OF(descs)]));
    for (size_t i = 0; i < WRITERS; i++)
        store_in_view(views[i], &"j9i8h7g6f5e4d3c2b1a0"[i], 1);
    OK(mqy_queue_end_views(the.queue, views, COUNT_OF(views)));
    mqy_stager_release(stager);
    assert_contents(the.partner_queue, buffers[0], 0, 10, "0123456789");
    assert_contents(the.partner_queue, buffers[1], 0, 10, "abcdefghij");
    OK(mqy_queue_end_views(the.queue, NULL, 0));
}

TEST(a_bad_list_ends_no_view)
{
    mqy_buffer *buffer = new_buffer(2);
    mqy_view *ours;
    mqy_view *foreign;
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 1, MQY_ACCESS_WRITE, &ours));
    OK(mqy_buffer_acquire(the.second_queue, buffer, 1, 1, MQY_ACCESS_READ, &foreign));
    mqy_view *lists[][2] = {{ours, NULL}, {ours, ours}, {ours, foreign}};
    const char *words[] = {"views[1] is NULL", "twice", "this queue"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        FAILS(mqy_queue_end_views(the.queue, lists[i], 2), MQY_ERROR_INVALID_ARGUMENT, words[i]);
    FAILS(mqy_queue_end_views(the.queue, NULL, 1), MQY_ERROR_INVALID_ARGUMENT, "views");
    FAILS(mqy_buffer_write(the.partner_queue, buffer, 0, 1, "w"), MQY_ERROR_BUSY, "view");
    OK(mqy_queue_end_views(the.queue, &ours, 1));
    OK(mqy_view_end(foreign));
    OK(mqy_buffer_write(the.partner_queue, buffer, 0, 2, "ww"));
}

static mqy_result refuse_to_launch(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)user, (void)status, (void)stream, (void)views;
    return FAIL(MQY_ERROR_DRIVER, "the grid is too large");
}

TEST(views_that_end_together_fail_together)
{
    mqy_buffer *buffers[] = {new_buffer_with("read", 4), new_buffer(4), new_buffer(4)};
    mqy_view_desc descs[] = {view_of(buffers[0], 0, 4, MQY_ACCESS_READ), view_of(buffers[1], 0, 4, OVERWRITE),
                             view_of(buffers[2], 0, 4, MQY_ACCESS_WRITE)};
    mqy_view *views[3];
    OK(mqy_queue_acquire(the.queue, descs, 3, 0, views));
    OK(mqy_queue_launch(the.queue, &descs[2], 1, refuse_to_launch, NULL));
    OK(mqy_queue_end_views(the.queue, views, 3));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DRIVER, "grid");
    assert_contents(the.queue, buffers[0], 0, 4, "read");
    assert_lost(the.queue, buffers[1], 0, 4, MQY_ERROR_DRIVER);
    assert_lost(the.queue, buffers[2], 0, 4, MQY_ERROR_DRIVER);
}

TEST(a_wait_that_runs_out_gives_busy)
{
    mqy_view_desc desc = view_of(new_buffer(8), 2, 4, MQY_ACCESS_WRITE);
    mqy_view *open;
    mqy_view *refused;
    OK(mqy_queue_acquire(the.second_queue, &desc, 1, MQY_WAIT_FOREVER, &open));
    FAILS(mqy_queue_acquire(the.queue, &desc, 1, 20, &refused), MQY_ERROR_BUSY, "[2, 6)");
    OK(mqy_view_cancel(open));
}

typedef struct waiter {
    mqy_view_desc descs[2];
    mqy_view *views[2];
    _Atomic mqy_result result;
} waiter;

static void *acquire_patiently(void *argument)
{
    waiter *self = argument;
    self->result = mqy_queue_acquire(the.queue, self->descs, 2, MQY_WAIT_FOREVER, self->views);
    return NULL;
}

TEST(a_waiter_holds_nothing_until_all_in_its_way_have_closed)
{
    mqy_buffer *first = new_buffer(2);
    mqy_buffer *second = new_buffer(2);
    mqy_view *view;
    OK(mqy_buffer_acquire(the.partner_queue, first, 0, 2, MQY_ACCESS_WRITE, &view));
    uint8_t *mapped = map_now(the.second_queue, second, 0, 2, MQY_ACCESS_WRITE);
    static waiter other;
    other = (waiter){{view_of(first, 0, 2, MQY_ACCESS_READ), view_of(second, 0, 2, MQY_ACCESS_READ)},
                     .result = MQY_NOT_READY};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, acquire_patiently, &other), 0);
    usleep(30000);
    OK(mqy_view_end(view));
    usleep(30000);
    assert_int_equal(other.result, MQY_NOT_READY);
    OK(mqy_buffer_write(the.partner_queue, first, 0, 2, "ww"));
    OK(mqy_buffer_unmap(the.second_queue, second, memset(mapped, 'm', 2)));
    pthread_join(thread, NULL);
    OK(other.result);
    assert_view_holds(other.views[0], "ww", 2);
    assert_view_holds(other.views[1], "mm", 2);
    end_all(other.views, 2);
}

typedef struct rival {
    mqy_queue *queue;
    mqy_view_desc descs[2];
    atomic_int *inside;
    int faults;
} rival;

static void *compete(void *argument)
{
    rival *self = argument;
    for (int round = 0; round < 100 && !self->faults; round++) {
        mqy_view *views[2];
        self->faults += mqy_queue_acquire(self->queue, self->descs, 2, MQY_WAIT_FOREVER, views) != MQY_OK;
        self->faults += ++*self->inside != 1;
        usleep(20);
        --*self->inside;
        for (size_t i = 0; i < COUNT_OF(views); i++)
            self->faults += mqy_view_end(views[i]) != MQY_OK;
    }
    return NULL;
}

TEST(threads_that_name_buffers_in_opposite_orders_take_turns)
{
    mqy_view_desc a = view_of(new_buffer(8), 0, 8, MQY_ACCESS_WRITE);
    mqy_view_desc b = view_of(new_buffer(8), 0, 8, MQY_ACCESS_WRITE);
    atomic_int inside = 0;
    rival rivals[] = {{the.queue, {a, b}, &inside, 0},
                      {the.second_queue, {b, a}, &inside, 0},
                      {the.partner_queue, {b, a}, &inside, 0}};
    pthread_t threads[COUNT_OF(rivals)];
    for (size_t i = 0; i < COUNT_OF(rivals); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, compete, &rivals[i]), 0);
    for (size_t i = 0; i < COUNT_OF(rivals); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(rivals[0].faults + rivals[1].faults + rivals[2].faults, 0);
}

TEST(only_kernels_are_kept_from_writing_a_kernel_read_only_buffer)
{
    mqy_buffer *buffer = new_flagged_buffer(MQY_BUFFER_KERNEL_READ_ONLY, 4, "0123");
    mqy_view_desc desc = view_of(new_sub_buffer(buffer, 1, 2), 0, 2, OVERWRITE);
    mqy_view *view;
    FAILS(mqy_buffer_acquire(the.queue, buffer, 0, 4, MQY_ACCESS_WRITE, &view), MQY_ERROR_READ_ONLY,
          "only read");
    FAILS(mqy_queue_acquire(the.queue, &desc, 1, 0, &view), MQY_ERROR_READ_ONLY, "only read");
    OK(mqy_buffer_write(the.queue, buffer, 0, 1, "w"));
    OK(mqy_buffer_fill(the.partner_queue, buffer, 1, 1, "f", 1));
    OK(mqy_buffer_unmap(the.queue, buffer,
                        memset(map_now(the.queue, buffer, 2, 1, MQY_ACCESS_WRITE), 'm', 1)));
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 4, MQY_ACCESS_READ, &view));
    assert_view_holds(view, "wfm3", 4);
    OK(mqy_view_end(view));
}

int run_acquiring(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_descriptor_gets_its_view_in_order),
        CASE(overlapping_descriptors_combine_in_either_order),
        CASE(one_bad_descriptor_leaves_no_view_open),
        CASE(views_of_every_kind_end_together),
        CASE(a_bad_list_ends_no_view),
        CASE(views_that_end_together_fail_together),
        CASE(a_wait_that_runs_out_gives_busy),
        CASE(a_waiter_holds_nothing_until_all_in_its_way_have_closed),
        CASE(threads_that_name_buffers_in_opposite_orders_take_turns),
        CASE(only_kernels_are_kept_from_writing_a_kernel_read_only_buffer),
    };
    return run_fresh_memory() + cmocka_run_group_tests(tests, NULL, NULL);
}
