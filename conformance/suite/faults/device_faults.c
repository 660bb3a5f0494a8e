/* What only a device can do wrong, on the adapter that does it on request. */
#include "early_release.h"
#include "spill_damage.h"
#include "suite/support/faulty_controls.h"
#include "suite/topics.h"

#include <pthread.h>
#include <unistd.h>

TEST(readers_already_on_the_device_fail_with_their_writer)
{
    mqy_buffer *source = new_buffer_with("stale", 5);
    mqy_buffer *copy = new_buffer(5);
    controls()->paused = true;
    controls()->drop_next_write = true;
    OK(mqy_buffer_write(the.queue, source, 0, 5, "fresh"));
    OK(mqy_buffer_copy(the.second_queue, copy, 0, source, 0, 5));
    OK(mqy_queue_flush(the.second_queue)); /* returns, because the device does the waiting */
    mqy_event *copied = record(the.second_queue);
    assert_stays_pending(copied);
    controls()->paused = false;
    FAILS(mqy_event_wait(copied), MQY_ERROR_DRIVER, "lost");
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DRIVER, "dropped");
    assert_lost(the.partner_queue, copy, 0, 5, MQY_ERROR_DRIVER);
}

TEST(a_dropped_chunk_fails_the_whole_file_read)
{
    uint64_t size = 9 * MIB;
    mqy_buffer *buffer = new_buffer(size);
    controls()->drop_next_write = true;
    read_file(the.queue, new_file(random_bytes(size), size), buffer, 0, 0, size);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DRIVER, "dropped");
    assert_lost(the.queue, buffer, size - 1, 1, MQY_ERROR_DRIVER);
}

TEST(a_failed_migration_loses_nothing)
{
    mqy_buffer *buffer = new_buffer(4);
    OK(mqy_buffer_write(the.partner_queue, buffer, 0, 4, "safe"));
    controls()->drop_next_write = true;
    OK(mqy_buffer_read(the.queue, buffer, 0, 4, zero_bytes(4)));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DRIVER, "dropped");
    assert_contents(the.partner_queue, buffer, 0, 4, "safe");
    assert_contents(the.queue, buffer, 0, 4, "safe");
}

TEST(an_acquire_tries_a_failed_migration_again)
{
    mqy_buffer *buffer = new_buffer(4);
    OK(mqy_buffer_write(the.partner_queue, buffer, 0, 4, "safe"));
    mqy_buffer *initialised = create_buffer(the.context, 4, "safe");
    for (mqy_buffer *tried = buffer; tried; tried = tried == buffer ? initialised : NULL) {
        mqy_view *view;
        controls()->refuse_next_write = true;
        FAILS(mqy_buffer_acquire(the.queue, tried, 0, 4, MQY_ACCESS_READ, &view), MQY_ERROR_DRIVER,
              "refused");
        OK(mqy_buffer_acquire(the.queue, tried, 0, 4, MQY_ACCESS_READ, &view));
        OK(mqy_view_end(view));
        assert_contents(the.queue, tried, 0, 4, "safe");
    }
    mqy_buffer_release(initialised);
}

TEST(a_partial_read_reports_the_bytes_that_its_failed_migration_loses)
{
    mqy_buffer *buffer = create_buffer(the.context, 8, "01234567");
    uint64_t transferred;
    mqy_segment segment = plain_segment(buffer, 0, 0, 8);
    segment.transferred = &transferred;
    controls()->drop_next_write = true;
    OK(mqy_file_read(the.queue, new_file("file", 4), &segment, 1));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DRIVER, "dropped");
    assert_contents(the.queue, buffer, 0, 4, "file");
    mqy_buffer_release(buffer);
}

TEST(bytes_saved_from_a_failed_migration_are_not_fetched_over_a_view)
{
    mqy_buffer *buffer = new_buffer(8);
    uint64_t transferred;
    mqy_segment segment = plain_segment(buffer, 0, 0, 8);
    segment.transferred = &transferred;
    stall(the.partner_queue);
    fail_late(the.partner_queue, buffer, 0, 8);
    OK(mqy_file_read(the.partner_queue, new_file("file", 4), &segment, 1));
    OK(mqy_buffer_read(the.queue, buffer, 0, 8, zero_bytes(8)));
    open_gate();

    mqy_view *first;
    mqy_view *second;
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 4, MQY_ACCESS_WRITE, &first));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "lost");
    memcpy(mqy_view_address(first), "mine", 4);
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 4, MQY_ACCESS_READ, &second));
    OK(mqy_view_end(second));
    OK(mqy_view_end(first));
    assert_contents(the.queue, buffer, 0, 4, "mine");
}

TEST(a_failed_kernel_loses_every_view_that_it_was_writing)
{
    mqy_buffer *buffer = new_buffer_with("01234567", 8);
    mqy_view *views[3];
    void *stream;
    OK(mqy_queue_native(the.queue, &stream));
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 2, MQY_ACCESS_WRITE, &views[0]));
    OK(mqy_buffer_acquire(the.queue, buffer, 2, 2, MQY_ACCESS_WRITE, &views[1]));
    controls()->doomed_stream = stream;
    OK(mqy_buffer_acquire(the.queue, buffer, 4, 4, MQY_ACCESS_READ, &views[2]));
    OK(mqy_view_cancel(views[2]));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DRIVER, "dropped");
    OK(mqy_view_end(views[0]));
    OK(mqy_view_end(views[1]));
    assert_lost(the.second_queue, buffer, 0, 2, MQY_ERROR_DRIVER);
    assert_lost(the.second_queue, buffer, 2, 2, MQY_ERROR_DRIVER);
    assert_contents(the.second_queue, buffer, 4, 4, "4567");
}

TEST(another_adapter_waits_for_unfinished_work)
{
    mqy_buffer *buffer = new_buffer(4);
    controls()->paused = true;
    OK(mqy_buffer_write(the.queue, buffer, 0, 4, "1111"));
    OK(mqy_buffer_write(the.partner_queue, buffer, 0, 2, "22"));
    assert_stays_pending(record(the.partner_queue));
    controls()->paused = false;
    assert_contents(the.partner_queue, buffer, 0, 4, "2211");
}

TEST(a_full_device_gives_back_cached_and_deferred_memory_before_it_fails)
{
    controls()->memory_limit = 16 * MIB;
    mqy_buffer *cached = create_buffer(the.context, 6 * MIB, NULL);
    mqy_buffer *deferred = create_buffer(the.context, 8 * MIB, NULL);
    OK(mqy_buffer_write(the.queue, cached, 0, 1, "x"));
    OK(mqy_queue_finish(the.queue));
    controls()->paused = true;
    OK(mqy_buffer_write(the.queue, deferred, 0, 1, "x"));
    mqy_buffer_release(cached);
    mqy_buffer_release(deferred);

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, resume_soon, NULL), 0);
    mqy_buffer *large = new_buffer(12 * MIB);
    OK(mqy_buffer_write(the.second_queue, large, 0, 4, "fits"));
    pthread_join(thread, NULL);
    assert_int_equal(stats_now().evicted_bytes, 0);
    FAILS(mqy_buffer_write(the.queue, new_buffer(17 * MIB), 0, 1, "x"), MQY_ERROR_OUT_OF_MEMORY, "limit");
    assert_contents(the.queue, large, 0, 4, "fits");
    controls()->memory_limit = 0;
}

static void *write_one_byte(void *buffer)
{
    return (void *)(intptr_t)mqy_buffer_write(the.second_queue, buffer, 0, 1, "x");
}

TEST(two_threads_can_wait_for_the_same_deferred_memory)
{
    controls()->memory_limit = 8 * MIB;
    mqy_buffer *deferred = create_buffer(the.context, 8 * MIB, NULL);
    controls()->paused = true;
    OK(mqy_buffer_write(the.queue, deferred, 0, 1, "x"));
    mqy_buffer_release(deferred);

    pthread_t threads[2];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_one_byte, new_buffer(4 * MIB)), 0);
    resume_soon(NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_int_equal((intptr_t)result, MQY_OK);
    }
    controls()->memory_limit = 0;
}

TEST(buffers_of_one_read_share_a_slab_and_a_freed_one_is_reused)
{
    enum {
        COUNT = 50
    };
    mqy_file *file = new_file("x", 1);
    unsigned before = controls()->allocations;
    for (int round = 0; round < 2; round++) {
        mqy_segment segments[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            segments[i] = plain_segment(create_buffer(the.context, MIB + i, NULL), 0, 0, 1);
        OK(mqy_file_read(the.queue, file, segments, COUNT));
        OK(mqy_queue_finish(the.queue));
        for (size_t i = 0; i < COUNT; i++)
            mqy_buffer_release(segments[i].buffer);
    }
    assert_int_equal(controls()->allocations - before, 1);
}

TEST(an_adapter_can_bring_its_own_file_route)
{
    mqy_file *file = new_file("0123456789", 10);
    mqy_buffer *buffer = new_buffer(8);
    controls()->own_file_route = true;
    mqy_segment segments[] = {plain_segment(buffer, 0, 6, 4), plain_segment(buffer, 4, 0, 4)};
    OK(mqy_file_read(the.queue, file, segments, 2));
    assert_contents(the.queue, buffer, 0, 8, "67890123");
    controls()->own_file_route = false;
    mqy_file_info info = {.struct_size = sizeof info};
    OK(mqy_file_describe(file, &info));
    assert_string_equal(info.route, "a segment a slot");
    assert_int_equal(info.bytes_read, 8);
}

TEST(bytes_that_the_host_has_are_not_fetched_from_their_writer)
{
    mqy_buffer *buffer = new_flagged_buffer(MQY_BUFFER_HOST_ALLOCATED, 4, NULL);
    OK(mqy_buffer_write(the.queue, buffer, 0, 4, "near"));
    OK(mqy_buffer_unmap(the.queue, buffer, map_now(the.queue, buffer, 0, 4, MQY_ACCESS_READ)));
    unsigned before = controls()->reads;
    assert_contents(the.partner_queue, buffer, 0, 4, "near");
    assert_int_equal(controls()->reads, before);
}

TEST(a_peer_is_a_cheaper_source_than_the_host)
{
    mqy_device *peers[2];
    size_t count;
    OK(mqy_device_list("faulty:*", peers, 2, &count));
    mqy_context_desc desc = {.struct_size = sizeof desc, .devices = peers, .device_count = 2};
    mqy_context *context;
    OK(mqy_context_create(&desc, &context));
    mqy_buffer *buffer = create_buffer(context, 4, "peer");
    unsigned before = controls()->writes;
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        mqy_queue *queue;
        OK(mqy_queue_create(context, peers[i], NULL, &queue));
        assert_contents(queue, buffer, 0, 4, "peer");
        mqy_queue_release(queue);
    }
    assert_int_equal(controls()->writes - before, 1);
    mqy_buffer_release(buffer);
    mqy_context_release(context);
}

TEST(a_mapping_whose_migration_failed_writes_nothing_back)
{
    mqy_buffer *buffer = new_buffer_with("safe", 4);
    void *address;
    mqy_event *go = hold(the.second_queue);
    OK(mqy_buffer_map(the.second_queue, buffer, 0, 4, MQY_ACCESS_WRITE, &address));
    OK(mqy_buffer_unmap(the.second_queue, buffer, address));
    controls()->refuse_next_read = true;
    OK(mqy_event_signal(go));
    FAILS(mqy_queue_finish(the.second_queue), MQY_ERROR_DRIVER, "refused");
    assert_contents(the.partner_queue, buffer, 0, 4, "safe");
}

static void await_destruction(void)
{
    while (controls()->watched)
        usleep(200);
}

TEST(an_owned_stream_and_event_are_destroyed_but_not_by_a_refusal)
{
    const mqy_adapter_table *driver = controls()->driver;
    mqy_queue_desc desc = {sizeof desc, .flags = MQY_NATIVE_OWNED};
    void *native;
    OK(driver->stream_create(NULL, &(mqy_stream_desc){.struct_size = sizeof(mqy_stream_desc)},
                             &desc.native_stream));
    OK(driver->event_create(NULL, &native));
    OK(driver->event_record(NULL, native, desc.native_stream));

    mqy_event *event;
    controls()->watched = native;
    FAILS(mqy_event_wrap(the.context, the.device, native, MQY_NATIVE_OWNED | 1, &event),
          MQY_ERROR_INVALID_ARGUMENT, "0x101");
    OK(mqy_event_wrap(the.context, the.device, native, MQY_NATIVE_OWNED, &event));
    assert_non_null(controls()->watched);
    OK(mqy_event_wait(event));
    mqy_event_release(event);
    await_destruction();

    mqy_queue *queue;
    controls()->watched = desc.native_stream;
    FAILS(mqy_queue_create(the.context, the.device, &desc, &queue), MQY_ERROR_INVALID_ARGUMENT,
          "ADOPT_STREAM");
    desc.flags |= MQY_QUEUE_ADOPT_STREAM;
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    assert_contents(queue, new_buffer_with("mine", 4), 0, 4, "mine");
    assert_non_null(controls()->watched);
    mqy_queue_release(queue);
    await_destruction();
}

TEST(a_full_device_does_not_wait_for_work_that_waits_for_the_caller)
{
    controls()->memory_limit = 8 * MIB;
    mqy_buffer *deferred = create_buffer(the.context, 8 * MIB, NULL);
    mqy_buffer *next = new_buffer(8 * MIB);
    mqy_event *gate = hold(the.queue);
    OK(mqy_buffer_write(the.queue, deferred, 0, 1, "x"));
    mqy_buffer_release(deferred);
    FAILS(mqy_buffer_write(the.second_queue, next, 0, 1, "y"), MQY_ERROR_OUT_OF_MEMORY, "limit");
    OK(mqy_event_signal(gate));
    OK(mqy_buffer_write(the.second_queue, next, 0, 1, "y"));
    controls()->memory_limit = 0;
}

TEST(a_released_mapping_that_cannot_be_written_back_is_lost)
{
    controls()->memory_limit = 1;
    mqy_buffer *parent = new_buffer(4);
    mqy_buffer *child;
    OK(mqy_sub_buffer_create(parent, 0, 2, &child));
    memset(map_now(the.queue, child, 0, 2, MQY_ACCESS_WRITE), 7, 2);
    mqy_buffer_release(child);
    controls()->memory_limit = 0;
    assert_lost(the.queue, parent, 0, 2, MQY_ERROR_OUT_OF_MEMORY);
}

TEST(a_failed_migration_spares_the_small_write_before_it)
{
    mqy_buffer *written = new_buffer_with("....", 4);
    mqy_buffer *fetched = new_flagged_buffer(0, 4, "data");
    OK(mqy_buffer_write(the.queue, written, 0, 4, "good"));
    controls()->drop_next_write = true;
    OK(mqy_buffer_read(the.queue, fetched, 0, 4, zero_bytes(4)));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DRIVER, "dropped");
    assert_contents(the.queue, written, 0, 4, "good");
}

TEST(a_dropped_write_among_small_ones_is_never_read_as_good)
{
    mqy_buffer *buffer = new_buffer_with("....", 4);
    OK(mqy_buffer_write(the.queue, buffer, 0, 1, "a"));
    controls()->drop_next_write = true;
    OK(mqy_buffer_write(the.queue, buffer, 1, 1, "b"));
    OK(mqy_buffer_write(the.queue, buffer, 2, 1, "c"));
    assert_lost(the.second_queue, buffer, 1, 1, MQY_ERROR_DRIVER);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DRIVER, "dropped");
    assert_contents(the.queue, buffer, 3, 1, ".");
}

TEST(native_events_are_reused)
{
    unsigned before = controls()->events;
    for (int i = 0; i < 2000; i++) {
        mqy_event *event;
        OK(mqy_queue_record(the.queue, &event));
        OK(mqy_event_wait(event));
        mqy_event_release(event);
    }
    assert_in_range(controls()->events - before, 1, 2);
}

int run_device_faults(void)
{
    const struct CMUnitTest tests[] = {
        CASE(readers_already_on_the_device_fail_with_their_writer),
        CASE(a_dropped_chunk_fails_the_whole_file_read),
        CASE(a_failed_migration_loses_nothing),
        CASE(an_acquire_tries_a_failed_migration_again),
        CASE(a_partial_read_reports_the_bytes_that_its_failed_migration_loses),
        CASE(bytes_saved_from_a_failed_migration_are_not_fetched_over_a_view),
        CASE(a_failed_kernel_loses_every_view_that_it_was_writing),
        CASE(another_adapter_waits_for_unfinished_work),
        CASE(a_full_device_gives_back_cached_and_deferred_memory_before_it_fails),
        CASE(two_threads_can_wait_for_the_same_deferred_memory),
        CASE(buffers_of_one_read_share_a_slab_and_a_freed_one_is_reused),
        CASE(an_adapter_can_bring_its_own_file_route),
        CASE(bytes_that_the_host_has_are_not_fetched_from_their_writer),
        CASE(a_peer_is_a_cheaper_source_than_the_host),
        CASE(a_mapping_whose_migration_failed_writes_nothing_back),
        CASE(an_owned_stream_and_event_are_destroyed_but_not_by_a_refusal),
        CASE(a_full_device_does_not_wait_for_work_that_waits_for_the_caller),
        CASE(a_released_mapping_that_cannot_be_written_back_is_lost),
        CASE(a_failed_migration_spares_the_small_write_before_it),
        CASE(a_dropped_write_among_small_ones_is_never_read_as_good),
        CASE(native_events_are_reused),
    };
    return run_spill_damage() + run_early_release() + cmocka_run_group_tests(tests, NULL, NULL);
}
