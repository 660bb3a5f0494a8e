/* Pools and stagers, while a queue stands still. Each adapter's interop topic runs these again, with its
 * native stream stalled. Whatever a driver may do only on an idle device is done before the stall. */
#include "suite/spilling/support.h"
#include "support.h"

#define BLOCK (2 * MIB)
#define STALL_CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, go_and_tear_down)

static const stall_method *the_stall;
static bool is_stopped;

static void stop(mqy_context *context, mqy_queue *queue)
{
    the_stall->stop(context, queue);
    is_stopped = true;
}

static void go(void)
{
    is_stopped = false;
    the_stall->go();
}

/* A test that has failed leaves its queue stopped, which would never finish. */
static int go_and_tear_down(void **state)
{
    if (is_stopped)
        go();
    return fixture_tear_down(state);
}

static mqy_result move_to_engine(mqy_context *context, mqy_queue **queue, uint32_t mask)
{
    mqy_queue_desc desc = {sizeof desc, .device_copy_engine = MQY_ENGINE_COMPUTE,
                           .fill_engine = MQY_ENGINE_COMPUTE, .compute_engine_mask = mask};
    mqy_queue *moved;
    TRY(mqy_queue_create(context, the.device, &desc, &moved));
    mqy_queue_release(*queue);
    *queue = moved;
    return MQY_OK;
}

/* For a test in which the second queue runs while the first is stopped. */
static void keep_apart(mqy_context *context, mqy_queue **first, mqy_queue **second)
{
    if (!the_stall->stops_engine)
        return;
    mqy_result result = move_to_engine(context, second, 2);
    if (result == MQY_ERROR_OUT_OF_RANGE)
        UNSUPPORTED(FEATURE_SECOND_ENGINE);
    OK(result);
    OK(move_to_engine(context, first, 1));
}

/* Loads the kernels, and makes the side queues. */
static void warm_up(mqy_context *context, mqy_queue *queue)
{
    mqy_buffer *buffer = create_buffer(context, BLOCK, NULL);
    OK(mqy_buffer_fill(queue, buffer, 0, BLOCK, "w", 1));
    OK(mqy_queue_finish(queue));
    mqy_buffer_release(buffer);
}

static void assert_all_are(mqy_queue *queue, const void *pointer, char value)
{
    uint8_t *got = zero_bytes(BLOCK);
    OK(mqy_pointer_copy(queue, got, pointer, BLOCK));
    OK(mqy_queue_finish(queue));
    assert_same_bytes(got, memset(zero_bytes(BLOCK), value, BLOCK), BLOCK);
}

static void keep_cached(mqy_pointer_kind kind, size_t blocks)
{
    void *pointers[2];
    for (size_t i = 0; i < blocks; i++)
        OK(mqy_pointer_allocate(the.context, the.device, kind, BLOCK, &pointers[i]));
    for (size_t i = 0; i < blocks; i++)
        OK(mqy_pointer_free(the.context, pointers[i]));
}

TEST(a_block_is_reused_at_once_on_its_queue_and_not_yet_on_another)
{
    keep_apart(the.context, &the.queue, &the.second_queue);
    warm_up(the.context, the.queue);
    for (mqy_pointer_kind kind = MQY_POINTER_PAGEABLE; kind <= MQY_POINTER_PINNED; kind++) {
        if (kind == MQY_POINTER_DEVICE && !device_has_addresses())
            continue;
        void *first;
        void *again;
        void *other;
        keep_cached(kind, 2);
        OK(mqy_queue_allocate(the.queue, kind, BLOCK, &first));
        stop(the.context, the.queue);
        OK(mqy_pointer_fill(the.queue, first, BLOCK, "1", 1));
        OK(mqy_queue_free(the.queue, first));
        OK(mqy_queue_allocate(the.second_queue, kind, BLOCK, &other));
        OK(mqy_queue_allocate(the.queue, kind, BLOCK, &again));
        assert_ptr_not_equal(other, first);
        assert_ptr_equal(again, first);
        OK(mqy_pointer_fill(the.queue, again, BLOCK, "3", 1));
        OK(mqy_pointer_fill(the.second_queue, other, BLOCK, "2", 1));
        assert_completes(record(the.second_queue));
        assert_stays_pending(record(the.queue));
        go();
        assert_all_are(the.queue, again, '3');
        assert_all_are(the.second_queue, other, '2');
        OK(mqy_queue_free(the.queue, again));
        OK(mqy_queue_free(the.second_queue, other));
    }
}

/* Its new owner never used it, but its old one still does. */
TEST(a_reused_block_that_is_freed_untouched_stays_busy)
{
    void *first;
    void *other;
    keep_cached(MQY_POINTER_PINNED, 2);
    OK(mqy_queue_allocate(the.queue, MQY_POINTER_PINNED, BLOCK, &first));
    stop(the.context, the.queue);
    OK(mqy_queue_free(the.queue, first));
    OK(mqy_queue_allocate(the.queue, MQY_POINTER_PINNED, BLOCK, &other));
    assert_ptr_equal(other, first);
    OK(mqy_pointer_free(the.context, other));
    OK(mqy_pointer_allocate(the.context, NULL, MQY_POINTER_PINNED, BLOCK, &other));
    assert_ptr_not_equal(other, first);
    go();
}

TEST(a_full_pool_gives_another_queue_the_block_behind_its_last_use)
{
    if (!device_has_addresses())
        UNSUPPORTED(FEATURE_ADDRESSES);
    framework *source = framework_open(BLOCK);
    OK(mqy_pool_set_max_cached(source->context, the.device, MQY_POINTER_DEVICE, BLOCK));
    warm_up(source->context, source->queue);
    void *first;
    void *again;
    mqy_event *written;
    OK(mqy_queue_allocate(source->queue, MQY_POINTER_DEVICE, BLOCK, &first));
    stop(source->context, source->queue);
    OK(mqy_pointer_fill(source->queue, first, BLOCK, "1", 1));
    OK(mqy_queue_free(source->queue, first));
    OK(mqy_queue_allocate(source->second_queue, MQY_POINTER_DEVICE, BLOCK, &again));
    assert_ptr_equal(again, first);
    OK(mqy_pointer_fill(source->second_queue, again, BLOCK, "2", 1));
    OK(mqy_queue_record(source->second_queue, &written));
    assert_stays_pending(written);
    go();
    OK(mqy_queue_finish(source->queue));
    assert_all_are(source->second_queue, again, '2');
    mqy_event_release(written);
    framework_close(source);
}

TEST(a_released_buffers_memory_goes_to_its_queues_next_whole_write)
{
    keep_apart(the.context, &the.queue, &the.second_queue);
    warm_up(the.context, the.queue);
    mqy_buffer *kept = new_buffer_with("....", 4);
    uint64_t before = pool_info(the.context, MQY_POINTER_DEVICE).driver_allocations;
    stop(the.context, the.queue);
    for (uint64_t i = 0; i < 4; i++) {
        mqy_buffer *buffer = create_buffer(the.context, BLOCK, NULL);
        OK(mqy_buffer_fill(the.queue, buffer, 0, BLOCK, &"abcd"[i], 1));
        OK(mqy_buffer_copy(the.queue, kept, i, buffer, BLOCK - 1, 1));
        mqy_buffer_release(buffer);
    }
    assert_in_range(pool_info(the.context, MQY_POINTER_DEVICE).driver_allocations, before, before + 1);
    mqy_buffer *other = new_buffer(BLOCK);
    OK(mqy_buffer_fill(the.second_queue, other, 0, BLOCK, "2", 1));
    assert_completes(record(the.second_queue));
    go();
    assert_contents(the.queue, kept, 0, 4, "abcd");
    assert_contents(the.second_queue, other, 0, BLOCK, memset(zero_bytes(BLOCK), '2', BLOCK));
}

/* Had it got the stalled queue's block, the other queue would wait for a queue that it has nothing to do
 * with. */
TEST(reuse_never_holds_up_another_queues_part_of_a_buffer)
{
    keep_apart(the.context, &the.queue, &the.second_queue);
    warm_up(the.context, the.queue);
    mqy_buffer *released = create_buffer(the.context, BLOCK, NULL);
    mqy_buffer *shared = new_buffer(BLOCK);
    stop(the.context, the.queue);
    OK(mqy_buffer_fill(the.queue, released, 0, BLOCK, "1", 1));
    mqy_buffer_release(released);
    OK(mqy_buffer_fill(the.queue, shared, 0, 2, "a", 1));
    OK(mqy_buffer_fill(the.second_queue, shared, 2, 2, "b", 1));
    assert_completes(record(the.second_queue));
    go();
    assert_contents(the.queue, shared, 0, 5, "aabb");
}

TEST(what_was_busy_goes_back_without_a_further_call)
{
    warm_up(the.context, the.queue);
    mqy_buffer *buffer = create_buffer(the.context, BLOCK, NULL);
    stop(the.context, the.queue);
    OK(mqy_buffer_fill(the.queue, buffer, 0, BLOCK, "1", 1));
    OK(mqy_pool_set_max_cached(the.context, the.device, MQY_POINTER_DEVICE, 0));
    mqy_buffer_release(buffer);
    OK(mqy_pool_trim(the.context, the.device, MQY_POINTER_DEVICE, 0));
    assert_int_equal(pool_info(the.context, MQY_POINTER_DEVICE).held_bytes, BLOCK);
    go();
    assert_pool_falls_to(the.context, MQY_POINTER_DEVICE, 0);
}

/* The pool stops counting a slab when the reaper takes it, which is before the allocator has it. */
TEST(a_trim_waits_for_what_another_thread_is_giving_back)
{
    framework *source = framework_open(2 * BLOCK);
    source->return_delay_us = 20000;
    warm_up(source->context, source->queue);
    mqy_buffer *buffer = create_buffer(source->context, BLOCK, NULL);
    OK(mqy_buffer_fill(source->queue, buffer, 0, BLOCK, "0", 1)); /* the allocator waits for the device */
    stop(source->context, source->queue);
    OK(mqy_buffer_fill(source->queue, buffer, 0, BLOCK, "1", 1));
    mqy_buffer_release(buffer);
    go();
    assert_pool_falls_to(source->context, MQY_POINTER_DEVICE, 0);
    OK(mqy_pool_trim(source->context, the.device, MQY_POINTER_DEVICE, 0));
    assert_int_equal(framework_lent_bytes(source), 0);
    framework_close(source);
}

static mqy_result note_place(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    void *handle = NULL;
    TRY(status);
    return mqy_view_native(views[0], &handle, user);
}

TEST(a_full_ring_waits_for_the_device_but_grows_past_held_commands)
{
    mqy_stager *stager;
    uint64_t *offsets = (uint64_t *)zero_bytes(5 * sizeof *offsets);
    OK(mqy_stager_create(the.context, the.device, 1024, &stager));
    OK(mqy_stager_launch(the.queue, stager, "warm", 4, NULL, 0, note_place, &offsets[0]));
    OK(mqy_queue_finish(the.queue));
    stop(the.context, the.queue);
    for (int i = 0; i < 4; i++) {
        OK(mqy_stager_query(stager, 256));
        OK(mqy_stager_launch(the.queue, stager, "full", 4, NULL, 0, note_place, &offsets[i]));
    }
    assert_int_equal(mqy_stager_query(stager, 256), the_stall->is_native ? MQY_NOT_READY : MQY_OK);
    if (the_stall->is_native)
        go();
    OK(mqy_stager_launch(the.second_queue, stager, "more", 4, NULL, 0, note_place, &offsets[4]));
    assert_int_equal(mqy_stager_size(stager), the_stall->is_native ? 1024 : 2048);
    mqy_stager_release(stager);
    if (!the_stall->is_native)
        go();
    OK(mqy_queue_finish(the.queue));
    for (uint64_t i = 0; i < 4; i++)
        assert_int_equal(offsets[i], offsets[0] + 256 * i);
}

static void note_call(void *user, mqy_result status)
{
    (void)status;
    mqy_event_signal(user);
}

TEST(a_callback_waits_for_all_that_is_before_it)
{
    mqy_event *called;
    OK(mqy_event_create(the.context, &called));
    stop(the.context, the.queue);
    OK(mqy_queue_callback(the.queue, note_call, called));
    assert_stays_pending(called);
    go();
    OK(mqy_queue_finish(the.queue));
    OK(mqy_event_query(called));
    mqy_event_release(called);
}

TEST(a_cancelled_view_does_not_tie_its_buffer_to_the_stalled_queue)
{
    keep_apart(the.context, &the.queue, &the.second_queue);
    warm_up(the.context, the.queue);
    mqy_buffer *released = create_buffer(the.context, BLOCK, NULL);
    mqy_view_desc descs[] = {view_of(new_buffer(BLOCK), 0, BLOCK, OVERWRITE)};
    mqy_view *view;
    stop(the.context, the.queue);
    OK(mqy_buffer_fill(the.queue, released, 0, BLOCK, "1", 1));
    mqy_buffer_release(released);
    if (the_stall->is_native) { /* else the acquire would wait */
        OK(mqy_queue_acquire(the.queue, descs, 1, 0, &view));
        OK(mqy_view_cancel(view));
    }
    OK(mqy_buffer_fill(the.second_queue, descs->buffer, 0, 2, "b", 1));
    assert_completes(record(the.second_queue));
    go();
    assert_contents(the.queue, descs->buffer, 0, 3, "bb");
}

TEST(on_a_full_device_a_part_write_reuses_its_own_queues_block)
{
    framework *source = framework_open(BLOCK);
    OK(mqy_pool_set_max_cached(source->context, the.device, MQY_POINTER_DEVICE, BLOCK));
    warm_up(source->context, source->queue);
    mqy_buffer *released = create_buffer(source->context, BLOCK, NULL);
    mqy_buffer *next = create_buffer(source->context, BLOCK, NULL);
    stop(source->context, source->queue);
    OK(mqy_buffer_fill(source->queue, released, 0, BLOCK, "1", 1));
    mqy_buffer_release(released);
    OK(mqy_buffer_fill(source->queue, next, 0, 2, "a", 1));
    go();
    assert_contents(source->second_queue, next, 0, 3, "aa");
    mqy_buffer_release(next);
    framework_close(source);
}

TEST(a_small_busy_block_does_not_tie_up_its_idle_neighbours)
{
    if (!device_has_addresses())
        UNSUPPORTED(FEATURE_ADDRESSES);
    keep_apart(the.context, &the.queue, &the.second_queue); /* a skip comes before there is more to close */
    framework *source = framework_open(BLOCK);
    keep_apart(source->context, &source->queue, &source->second_queue);
    OK(mqy_pool_set_max_cached(source->context, the.device, MQY_POINTER_DEVICE, BLOCK));
    void *pointer;
    mqy_event *done;
    OK(mqy_queue_allocate(source->queue, MQY_POINTER_DEVICE, BLOCK, &pointer));
    OK(mqy_pointer_fill(source->queue, pointer, BLOCK, "1", 1));
    OK(mqy_queue_free(source->queue, pointer));
    OK(mqy_queue_finish(source->queue));
    stop(source->context, source->queue);
    OK(mqy_queue_allocate(source->queue, MQY_POINTER_DEVICE, 256, &pointer));
    OK(mqy_queue_free(source->queue, pointer));
    OK(mqy_queue_allocate(source->second_queue, MQY_POINTER_DEVICE, BLOCK / 2, &pointer));
    OK(mqy_queue_record(source->second_queue, &done));
    assert_completes(done);
    mqy_event_release(done);
    go();
    framework_close(source);
}

static void *go_soon(void *unused)
{
    usleep(30000);
    go();
    return unused;
}

TEST(an_eviction_writes_down_only_behind_the_work_that_is_stalled)
{
    spill_to(TIER_PINNED);
    warm_up(the.context, the.queue);
    mqy_buffer *victim = new_buffer_with(zero_bytes(BLOCK), BLOCK);
    mqy_buffer *newcomer = new_buffer(BLOCK);
    pthread_t thread;
    stop(the.context, the.queue);
    OK(mqy_buffer_fill(the.queue, victim, 0, BLOCK, "1", 1));
    assert_int_equal(pthread_create(&thread, NULL, go_soon, NULL), 0);
    mqy_result result = mqy_buffer_fill(the.second_queue, newcomer, 0, BLOCK, "2", 1);
    pthread_join(thread, NULL);
    OK(result);
    ASSERT_SOON(!is_on_device(victim));
    assert_contents(the.second_queue, victim, 0, BLOCK, memset(zero_bytes(BLOCK), '1', BLOCK));
    assert_contents(the.queue, newcomer, 0, BLOCK, memset(zero_bytes(BLOCK), '2', BLOCK));
}

int run_with_stalls(const stall_method *method)
{
    const struct CMUnitTest tests[] = {
        STALL_CASE(a_block_is_reused_at_once_on_its_queue_and_not_yet_on_another),
        STALL_CASE(a_reused_block_that_is_freed_untouched_stays_busy),
        STALL_CASE(a_full_pool_gives_another_queue_the_block_behind_its_last_use),
        STALL_CASE(a_released_buffers_memory_goes_to_its_queues_next_whole_write),
        STALL_CASE(reuse_never_holds_up_another_queues_part_of_a_buffer),
        STALL_CASE(what_was_busy_goes_back_without_a_further_call),
        STALL_CASE(a_trim_waits_for_what_another_thread_is_giving_back),
        STALL_CASE(a_full_ring_waits_for_the_device_but_grows_past_held_commands),
        STALL_CASE(a_callback_waits_for_all_that_is_before_it),
        STALL_CASE(a_cancelled_view_does_not_tie_its_buffer_to_the_stalled_queue),
        STALL_CASE(on_a_full_device_a_part_write_reuses_its_own_queues_block),
        STALL_CASE(a_small_busy_block_does_not_tie_up_its_idle_neighbours),
        STALL_CASE(an_eviction_writes_down_only_behind_the_work_that_is_stalled),
    };
    the_stall = method;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
