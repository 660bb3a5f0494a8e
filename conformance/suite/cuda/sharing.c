/* Sharing a process with other users of the CUDA driver. */
#include "suite/pools/support.h"
#include "suite/topics.h"
#include "support.h"

#include <unistd.h>

TEST(the_threads_current_context_is_left_as_it_was)
{
    CUcontext current;
    open_driver();
    assert_contents(the.queue, new_buffer_with("abc", 3), 0, 3, "abc");
    CUDA(cuCtxGetCurrent, &current);
    assert_null(current);
}

TEST(native_work_on_a_view_is_ordered_with_commands)
{
    CUcontext primary = enter_primary_context();
    CUstream stream = native_stream(the.queue);
    mqy_buffer *buffer = new_buffer(8);
    mqy_buffer *copy = new_buffer(8);
    uint8_t *got = zero_bytes(8);
    mqy_view *view;
    OK(mqy_buffer_write(the.second_queue, copy, 0, 1, "x"));
    read_file(the.second_queue, new_file("01234567", 8), buffer, 0, 0, 8);
    OK(mqy_buffer_acquire(the.queue, buffer, 2, 4, MQY_ACCESS_WRITE, &view));
    hold_stream(stream);
    CUDA(cuMemsetD8Async, (uintptr_t)mqy_view_address(view), '-', 3, stream);
    OK(mqy_view_end(view));

    /* None of these may wait for the stalled stream. */
    OK(mqy_buffer_write(the.queue, buffer, 7, 1, "!"));
    OK(mqy_buffer_copy(the.second_queue, copy, 0, buffer, 0, 8));
    OK(mqy_queue_flush(the.second_queue));
    OK(mqy_buffer_read(the.second_queue, copy, 0, 8, got));
    mqy_result early = mqy_event_query(record(the.second_queue));
    let_streams_go();
    assert_int_equal(early, MQY_NOT_READY);
    OK(mqy_queue_finish(the.second_queue));
    assert_same_bytes(got, "01---56!", 8);
    leave_primary_context(primary);
}

TEST(no_transfer_waits_for_a_stalled_stream_or_overtakes_it)
{
    CUcontext primary = enter_primary_context();
    uint64_t size = 3 * MIB;
    uint8_t *data = random_bytes(size);
    mqy_buffer *buffer = new_buffer_with(data, size);
    hold_stream(native_stream(the.queue));
    for (uint64_t part = 1; part <= 2 * MIB; part *= 2)
        OK(mqy_buffer_write(the.queue, buffer, 0, part, data));
    read_file(the.queue, open_file(put_file("later", 0, "early", 5)), buffer, 0, 0, 5);
    usleep(30000);
    put_file("later", 0, "later", 5);
    let_streams_go();
    assert_contents(the.queue, buffer, 0, 5, "later");
    leave_primary_context(primary);
}

TEST(kernels_and_pinned_copies_go_on_a_stalled_stream_without_waiting)
{
    CUcontext primary = enter_primary_context();
    uint64_t size = 4 * MIB;
    mqy_buffer *buffer = new_buffer_with(random_bytes(size), size);
    mqy_rect columns = {sizeof columns, 3, 8, 1, .to = {.x = 3, .row_pitch = 6}, .from = {.row_pitch = 6}};
    void *address;
    hold_stream(native_stream(the.queue));
    OK(mqy_buffer_fill(the.queue, buffer, 0, 48, "abcdef", 6));
    OK(mqy_buffer_copy_rect(the.queue, buffer, buffer, &columns));
    OK(mqy_buffer_map(the.queue, buffer, 0, size, MQY_ACCESS_READ, &address));
    OK(mqy_queue_flush(the.queue));
    mqy_result early = mqy_event_query(record(the.queue));
    let_streams_go();
    assert_int_equal(early, MQY_NOT_READY);
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(address, "abcabcabcabc", 12);
    OK(mqy_buffer_unmap(the.queue, buffer, address));
    leave_primary_context(primary);
}

TEST(a_stream_under_capture_is_refused_and_other_queues_spoil_no_capture)
{
    CUcontext primary = enter_primary_context();
    CUstream stream = native_stream(the.queue);
    uint64_t size = 5 * MIB;
    uint8_t *data = random_bytes(size);
    mqy_buffer *buffer = new_buffer(size);
    CUgraph graph;
    CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    FAILS(mqy_buffer_write(the.queue, buffer, 0, 1, "x"), MQY_ERROR_UNSUPPORTED, "capture");
    OK(mqy_buffer_write(the.second_queue, buffer, 0, size, data));
    OK(mqy_buffer_write(the.second_queue, buffer, 0, 64, data));
    OK(mqy_queue_finish(the.second_queue));
    CUDA(cuStreamEndCapture, stream, &graph);
    CUDA(cuGraphDestroy, graph);
    assert_contents(the.queue, buffer, 0, size, data);
    leave_primary_context(primary);
}

int reset_primary_context(void)
{
    alarm(100);
    fixture_set_up(NULL);
    uint64_t size = 9 * MIB;
    uint8_t *data = random_bytes(size);
    mqy_file *file = new_file(data, size);
    mqy_buffer *buffer = new_buffer(size);
    read_file(the.queue, file, buffer, 0, 0, size);
    assert_contents(the.queue, buffer, 0, size, data);
    open_driver();
    CUDA(cuDevicePrimaryCtxReset, ordinal);

    /* A new context works while the lost one is still around, and after it has gone. */
    mqy_context *context = open_context();
    mqy_buffer *fresh = create_buffer(context, size, data);
    mqy_queue *queue;
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    assert_contents(queue, fresh, 0, MIB, data);
    read_file(the.queue, file, buffer, 0, 0, size);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DEVICE_LOST, "reset");
    OK(mqy_buffer_write(queue, fresh, 0, 4, "live"));
    fixture_tear_down(NULL);
    assert_contents(queue, fresh, 0, 4, "live");
    mqy_buffer_release(fresh);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}

TEST(a_reset_of_the_primary_context_is_device_loss)
{
    assert_scenario_succeeds("reset-primary-context");
}

static void stop_stream(mqy_context *context, mqy_queue *queue)
{
    (void)context;
    CUcontext primary = enter_primary_context();
    hold_stream(native_stream(queue));
    leave_primary_context(primary);
}

int run_cuda(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_threads_current_context_is_left_as_it_was),
        CASE(native_work_on_a_view_is_ordered_with_commands),
        CASE(no_transfer_waits_for_a_stalled_stream_or_overtakes_it),
        CASE(kernels_and_pinned_copies_go_on_a_stalled_stream_without_waiting),
        CASE(a_stream_under_capture_is_refused_and_other_queues_spoil_no_capture),
        CASE(a_reset_of_the_primary_context_is_device_loss),
    };
    return run_cuda_capture() + run_cuda_beside_capture() + run_cuda_late_sources() + run_cuda_handles() +
           run_cuda_peers() + run_cuda_arrays() + run_cuda_textures() + run_cuda_files() + run_cuda_blocks() +
           run_with_stalls(&(stall_method){stop_stream, let_streams_go, .is_native = true}) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
