/* Ends and releases while a queue's stream is under graph capture. */
#include "suite/pools/support.h"
#include "support.h"

#include <memquay/dlpack.h>

#include <dlpack/dlpack.h>
#include <pthread.h>
#include <unistd.h>

#define SIZE (4 * MIB)

static void begin_capture(CUstream stream)
{
    CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

/* Memquay's threads get the time to spoil it. */
static void end_capture(CUstream stream)
{
    CUgraph graph;
    usleep(20000);
    CUDA(cuStreamEndCapture, stream, &graph);
    CUDA(cuGraphDestroy, graph);
}

static void assert_all_memory_comes_back(void)
{
    OK(mqy_pool_set_max_cached(the.context, the.device, MQY_POINTER_DEVICE, 0));
    assert_pool_falls_to(the.context, MQY_POINTER_DEVICE, 0);
}

static mqy_view *fill_in_view(mqy_queue *queue, mqy_buffer *buffer)
{
    mqy_view *view;
    OK(mqy_buffer_acquire(queue, buffer, 0, 4, MQY_ACCESS_WRITE, &view));
    CUDA(cuMemsetD8Async, (uintptr_t)mqy_view_address(view), 'v', 4, native_stream(queue));
    return view;
}

TEST(a_view_ends_once_the_capture_has_and_nothing_waits_for_it_meanwhile)
{
    CUcontext primary = enter_primary_context();
    CUstream stream = native_stream(the.queue);
    mqy_buffer *buffer = new_buffer(4);
    uint8_t *got = zero_bytes(4);
    mqy_view *view = fill_in_view(the.queue, buffer);
    begin_capture(stream);
    OK(mqy_view_end(view));
    OK(mqy_queue_flush(the.queue));
    OK(mqy_buffer_read(the.second_queue, buffer, 0, 4, got));
    FAILS(mqy_queue_finish(the.second_queue), MQY_ERROR_BUSY, "capture");
    end_capture(stream);
    OK(mqy_queue_finish(the.second_queue));
    assert_same_bytes(got, "vvvv", 4);
    leave_primary_context(primary);
}

TEST(memory_that_is_let_go_under_capture_comes_back_without_a_further_command)
{
    CUcontext primary = enter_primary_context();
    CUstream stream = native_stream(the.queue);
    mqy_buffer *buffers[] = {create_buffer(the.context, SIZE, NULL), create_buffer(the.context, SIZE, NULL)};
    mqy_tensor_info info = {sizeof info, .type_name = "U8", .shape = &(uint64_t){SIZE}, .rank = 1};
    DLManagedTensor *tensor;
    mqy_stager *stager;
    mqy_view *views[] = {fill_in_view(the.queue, buffers[0]), NULL};
    void *pointer;
    OK(mqy_dlpack_export(the.queue, buffers[1], &info, MQY_ACCESS_READ, &tensor));
    OK(mqy_stager_create(the.context, the.device, 0, &stager));
    OK(mqy_stager_acquire(the.queue, stager, "args", 4, &views[1]));
    OK(mqy_queue_allocate(the.queue, MQY_POINTER_DEVICE, SIZE, &pointer));

    begin_capture(stream);
    OK(mqy_queue_end_views(the.queue, views, 2));
    for (size_t i = 0; i < 2; i++)
        mqy_buffer_release(buffers[i]);
    tensor->deleter(tensor);
    mqy_stager_release(stager);
    OK(mqy_queue_free(the.queue, pointer));
    OK(mqy_pool_trim(the.context, the.device, MQY_POINTER_DEVICE, 0));
    assert_true(pool_info(the.context, MQY_POINTER_DEVICE).held_bytes >= 3 * SIZE);
    end_capture(stream);
    assert_all_memory_comes_back();
    leave_primary_context(primary);
}

TEST(wrapped_memory_that_is_released_under_capture_is_up_to_date_at_the_next_finish)
{
    CUcontext primary = enter_primary_context();
    CUstream stream = native_stream(the.queue);
    mqy_wrap_desc desc = {sizeof desc, .memory = zero_bytes(4), .size = 4};
    mqy_buffer *buffer;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    mqy_view *view = fill_in_view(the.queue, buffer);
    begin_capture(stream);
    OK(mqy_view_end(view));
    mqy_buffer_release(buffer);
    end_capture(stream);
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(desc.memory, "vvvv", 4);
    leave_primary_context(primary);
}

TEST(a_queue_that_is_released_under_capture_keeps_its_own_stream_until_the_end)
{
    CUcontext primary = enter_primary_context();
    mqy_queue *queue;
    OK(mqy_queue_create(the.context, the.device, NULL, &queue));
    CUstream stream = native_stream(queue);
    begin_capture(stream);
    mqy_queue_release(queue);
    end_capture(stream);
    leave_primary_context(primary);
}

/* Only the real driver's unpinning waits for the device, so the stand-in has no work pending. */
TEST(a_queue_that_is_released_under_capture_leaves_a_borrowed_stream_at_once)
{
    CUcontext primary = enter_primary_context();
    CUstream stream;
    mqy_queue *queue;
    CUDA(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    mqy_queue_desc desc = {sizeof desc, stream, .flags = MQY_QUEUE_ADOPT_STREAM};
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    mqy_buffer *buffer = create_buffer(the.context, SIZE, NULL);
    mqy_view *view = fill_in_view(queue, buffer);
    CUDA(cuStreamSynchronize, stream);
    bool is_real = !is_standin();
    CUdeviceptr address = (uintptr_t)mqy_view_address(view);
    for (int i = 0; is_real && i < 5000; i++)
        CUDA(cuMemsetD8Async, address, i < 4999 ? 'x' : 'v', SIZE, stream);

    CUgraph graph;
    begin_capture(stream);
    OK(mqy_view_end(view));
    mqy_queue_release(queue);
    CUDA(cuStreamEndCapture, stream, &graph);
    CUDA(cuGraphDestroy, graph);
    CUDA(cuStreamDestroy, stream);
    assert_contents(the.queue, buffer, 0, 4, "vvvv");
    mqy_buffer_release(buffer);
    assert_all_memory_comes_back();
    leave_primary_context(primary);
}

static void *release_and_look(void *argument)
{
    mqy_wrap_desc *wrapped = argument;
    mqy_buffer_release(wrapped->user);
    return memcmp(wrapped->memory, "vvvv", 4) == 0 ? wrapped : NULL;
}

TEST(another_threads_release_of_wrapped_memory_waits_for_the_capture)
{
    CUcontext primary = enter_primary_context();
    CUstream stream = native_stream(the.queue);
    mqy_wrap_desc desc = {sizeof desc, .memory = zero_bytes(4), .size = 4};
    mqy_buffer *buffer;
    pthread_t thread;
    void *was_up_to_date;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    mqy_view *view = fill_in_view(the.queue, buffer);
    begin_capture(stream);
    OK(mqy_view_end(view));
    desc.user = buffer;
    assert_int_equal(pthread_create(&thread, NULL, release_and_look, &desc), 0);
    end_capture(stream);
    pthread_join(thread, &was_up_to_date);
    assert_non_null(was_up_to_date);
    leave_primary_context(primary);
}

int run_cuda_capture(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_view_ends_once_the_capture_has_and_nothing_waits_for_it_meanwhile),
        CASE(memory_that_is_let_go_under_capture_comes_back_without_a_further_command),
        CASE(wrapped_memory_that_is_released_under_capture_is_up_to_date_at_the_next_finish),
        CASE(a_queue_that_is_released_under_capture_keeps_its_own_stream_until_the_end),
        CASE(a_queue_that_is_released_under_capture_leaves_a_borrowed_stream_at_once),
        CASE(another_threads_release_of_wrapped_memory_waits_for_the_capture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
