/* The caller's own OpenCL contexts, queues, events and buffers. */
#include "support.h"

#include "suite/spilling/support.h"

#include <unistd.h>

static cl_mem create_native_buffer(cl_context context, cl_mem_flags flags, const void *data, size_t size)
{
    cl_mem buffer = cl.clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, size, (void *)data, NULL);
    assert_non_null(buffer);
    return buffer;
}

static void use_every_kind_of_object(mqy_context *context)
{
    uint64_t size = 6 * MIB;
    uint8_t *data = random_bytes(size);
    mqy_buffer *buffer = create_buffer(context, size, NULL);
    mqy_queue *queue;
    void *mapped;
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    OK(mqy_buffer_write(queue, buffer, 0, size, copy_of(data, size)));
    OK(mqy_buffer_fill(queue, buffer, 1, 6, "abc", 3));
    memcpy(data + 1, (char[]){'a', 'b', 'c', 'a', 'b', 'c'}, 6);
    OK(mqy_buffer_read_rect(queue, buffer, zero_bytes(size),
                            &(mqy_rect){sizeof(mqy_rect), 2, MIB, 1, .from.row_pitch = 4}));
    OK(mqy_buffer_map(queue, buffer, 0, size, MQY_ACCESS_READ, &mapped));
    OK(mqy_queue_finish(queue));
    assert_same_bytes(mapped, data, size);
    OK(mqy_buffer_unmap(queue, buffer, mapped));
    OK(mqy_queue_finish(queue));
    mqy_buffer_release(buffer);
    mqy_queue_release(queue);
}

TEST(a_context_of_the_callers_is_used_and_left_as_it_was)
{
    cl_context own = create_cl_context();
    mqy_context_desc desc = {sizeof desc, &the.device, 1, .native_contexts = (void *[]){own}};
    mqy_context *context;
    OK(mqy_context_create(&desc, &context));
    use_every_kind_of_object(context);
    mqy_context_release(context);
    release_last_reference(own);
}

TEST(objects_of_another_context_are_refused)
{
    cl_context own = create_cl_context();
    cl_command_queue their_queue = cl.clCreateCommandQueue(own, device_info(the.device).native, 0, NULL);
    cl_event their_event = cl.clCreateUserEvent(own, NULL);
    mqy_queue_desc adopting = {sizeof adopting, their_queue, .flags = MQY_QUEUE_ADOPT_STREAM};
    mqy_wrap_desc wrapping = {sizeof wrapping, the.device, create_native_buffer(own, 0, "abc", 3), .size = 3};
    mqy_queue *queue;
    mqy_event *event;
    mqy_buffer *buffer;
    FAILS(mqy_queue_create(the.context, the.device, &adopting, &queue), MQY_ERROR_INVALID_ARGUMENT,
          "another cl_context");
    FAILS(mqy_event_wrap(the.context, the.device, their_event, 0, &event), MQY_ERROR_INVALID_ARGUMENT,
          "another cl_context");
    FAILS(mqy_buffer_wrap(the.context, &wrapping, &buffer), MQY_ERROR_INVALID_ARGUMENT, "cl_context");
    adopting.native_stream = NULL;
    FAILS(mqy_queue_create(the.context, the.device, &adopting, &queue), MQY_ERROR_INVALID_ARGUMENT,
          "null stream");
    open_native_gate(their_event);
    OPENCL(clReleaseMemObject, wrapping.memory);
    OPENCL(clReleaseCommandQueue, their_queue);
    OPENCL(clReleaseContext, own);
}

/* The caller's fill is stalled, and its read has no event to wait for. */
static void check_order_with_native_work(mqy_queue *queue)
{
    mqy_buffer *buffer = new_buffer_on(queue, "01234567", 8);
    cl_command_queue native = cl_queue_of(queue);
    cl_event gate = create_cl_gate();
    mqy_view *view;
    void *memory;
    uint64_t offset;
    OK(mqy_buffer_acquire(queue, buffer, 2, 4, MQY_ACCESS_WRITE, &view));
    OK(mqy_view_native(view, &memory, &offset));
    OPENCL(clEnqueueFillBuffer, native, memory, "-", 1, offset, 3, 1, &gate, NULL);
    OK(mqy_view_end(view));
    OK(mqy_buffer_write(queue, buffer, 4, 1, "!"));
    OK(mqy_queue_flush(queue));
    uint8_t *theirs = zero_bytes(4);
    OPENCL(clEnqueueReadBuffer, native, memory, CL_FALSE, offset, 4, theirs, 0, NULL, NULL);
    uint8_t *ours = zero_bytes(8);
    OK(mqy_buffer_read(queue, buffer, 0, 8, ours));
    mqy_event *done = record(queue);
    usleep(30000);
    mqy_result early = mqy_event_query(done);
    open_native_gate(gate);
    assert_int_equal(early, MQY_NOT_READY);
    OK(mqy_queue_finish(queue));
    assert_same_bytes(theirs, "--!5", 4);
    assert_same_bytes(ours, "01--!567", 8);
}

TEST(native_work_on_a_lent_queue_is_in_order_with_commands)
{
    check_order_with_native_work(the.queue);
}

static void check_adopted_queue(cl_command_queue_properties properties, uint64_t flags)
{
    cl_command_queue native =
        cl.clCreateCommandQueue(the_cl_context(), device_info(the.device).native, properties, NULL);
    if (!native && (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        UNSUPPORTED(FEATURE_OUT_OF_ORDER_QUEUES);
    assert_non_null(native);
    mqy_queue_desc desc = {sizeof desc, native,
                           .flags = MQY_QUEUE_ADOPT_STREAM | MQY_QUEUE_PROFILING | flags};
    mqy_queue *queue;
    uint64_t time;
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    assert_ptr_equal(cl_queue_of(queue), native);
    check_order_with_native_work(queue);
    mqy_event *event = record(queue);
    OK(mqy_event_wait(event));
    if (properties & CL_QUEUE_PROFILING_ENABLE)
        OK(mqy_event_timestamp(event, &time));
    else
        FAILS(mqy_event_timestamp(event, &time), MQY_ERROR_UNSUPPORTED, "CL_QUEUE_PROFILING_ENABLE");
    mqy_queue_release(queue);
    if (!flags)
        OPENCL(clReleaseCommandQueue, native);
}

TEST(a_queue_of_the_callers_is_borrowed_or_owned)
{
    check_adopted_queue(0, 0);
    check_adopted_queue(CL_QUEUE_PROFILING_ENABLE, MQY_NATIVE_OWNED);
}

TEST(an_out_of_order_queue_is_kept_in_order)
{
    check_adopted_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0);
}

TEST(a_small_write_from_pinned_memory_waits_for_the_read_that_fills_it)
{
    uint64_t size = 128 * KIB;
    uint8_t *data = random_bytes(size);
    uint8_t *pinned = memset(pinned_bytes(size), 0, size);
    mqy_buffer *from = new_buffer_with(data, size);
    mqy_buffer *to = new_buffer_with(data + 1, 16);
    cl_event gate = create_cl_gate();
    OPENCL(clEnqueueBarrierWithWaitList, cl_queue_of(the.queue), 1, &gate, NULL);
    OK(mqy_buffer_read(the.queue, from, 0, size, pinned));
    OK(mqy_buffer_write(the.queue, to, 0, 16, pinned));
    OK(mqy_queue_flush(the.queue));
    open_native_gate(gate);
    assert_contents(the.queue, to, 0, 16, data);
}

/* Each write's source is filled only after the write before it, by a read of the caller's. */
TEST(small_writes_from_pageable_memory_follow_the_work_that_fills_it)
{
    uint64_t size = 64;
    uint8_t *data = random_bytes(size);
    uint8_t *source = zero_bytes(8);
    cl_mem from = create_native_buffer(the_cl_context(), 0, data, size);
    mqy_buffer *to = new_buffer_with(zero_bytes(size), size);
    cl_command_queue native = cl_queue_of(the.queue);
    cl_event gate = create_cl_gate();
    OPENCL(clEnqueueBarrierWithWaitList, native, 1, &gate, NULL);
    for (uint64_t offset = 0; offset < size; offset += 8) {
        OPENCL(clEnqueueReadBuffer, native, from, CL_FALSE, offset, 8, source, 0, NULL, NULL);
        OK(mqy_buffer_write(the.queue, to, offset, 8, source));
        OK(mqy_queue_flush(the.queue));
    }
    open_native_gate(gate);
    assert_contents(the.queue, to, 0, size, data);
    OPENCL(clReleaseMemObject, from);
}

TEST(events_go_in_and_out)
{
    for (uint32_t flags = 0; flags <= MQY_NATIVE_OWNED; flags += MQY_NATIVE_OWNED) {
        cl_event gate = create_cl_gate();
        mqy_event *wrapped;
        void *ours;
        cl_int progress;
        if (flags)
            OPENCL(clRetainEvent, gate);
        OK(mqy_event_wrap(the.context, the.device, gate, flags, &wrapped));
        OK(mqy_queue_wait(the.queue, wrapped));
        OK(mqy_event_native(record(the.queue), &ours));
        assert_stays_pending(wrapped);
        OPENCL(clGetEventInfo, ours, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, NULL);
        OPENCL(clSetUserEventStatus, gate, CL_COMPLETE);
        assert_true(progress > CL_COMPLETE);
        OPENCL(clWaitForEvents, 1, (cl_event *)&ours);
        OK(mqy_event_wait(wrapped));
        mqy_event_release(wrapped);
        OPENCL(clReleaseEvent, gate);
    }
}

/* Our kernels may not write the first kind, nor read the second. */
TEST(a_borrowed_buffer_works_whatever_kernels_may_do_with_it)
{
    const cl_mem_flags kinds[] = {CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        cl_mem native = create_native_buffer(the_cl_context(), kinds[i], "0123456789ABCDEFG", 17);
        mqy_wrap_desc desc = {sizeof desc, the.device, native, .offset = 1, .size = 17};
        mqy_buffer *buffer;
        FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_OUT_OF_RANGE, "18 bytes");
        desc.size = 16;
        OK(mqy_buffer_wrap(the.context, &desc, &buffer));
        mqy_rect columns = {sizeof columns,          1, 3, 1, .to = {.x = 7, .row_pitch = 2},
                            .from = {.row_pitch = 1}};
        mqy_segment one = plain_segment(buffer, 12, 0, 2);
        one.file_type = MQY_DTYPE_BF16;
        one.buffer_type = MQY_DTYPE_F32;
        OK(mqy_buffer_fill(the.queue, buffer, 0, 6, "xyz", 3));
        OK(mqy_buffer_copy_rect(the.queue, buffer, buffer, &columns));
        OK(mqy_file_read(the.queue, new_file("\x80\x3f", 2), &one, 1));
        mqy_buffer_release(buffer);
        uint8_t *got = zero_bytes(17);
        OPENCL(clEnqueueReadBuffer, cl_queue_of(the.second_queue), native, CL_TRUE, 0, 17, got, 0, NULL,
               NULL);
        assert_same_bytes(got, "0xyzxyz7x9yBz\0\0\x80\x3f", 17);
        OPENCL(clReleaseMemObject, native);
    }
}

TEST(an_owned_buffer_is_released_but_not_by_a_refusal)
{
    static atomic_bool is_gone;
    cl_mem closed = create_native_buffer(the_cl_context(), CL_MEM_HOST_NO_ACCESS, "mine", 4);
    mqy_wrap_desc desc = {sizeof desc, the.device, closed, .size = 4, .flags = MQY_NATIVE_OWNED};
    mqy_buffer *buffer;
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_UNSUPPORTED, "CL_MEM_HOST_");
    OPENCL(clReleaseMemObject, closed);
    desc.memory = create_native_buffer(the_cl_context(), 0, "mine", 4);
    watch_for_destruction(desc.memory, &is_gone);
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    assert_contents(the.queue, buffer, 0, 4, "mine");
    assert_false(is_gone);
    mqy_buffer_release(buffer);
    assert_goes(&is_gone);
}

TEST(owned_memory_is_evicted_as_memquays_own_is)
{
    static atomic_bool is_gone;
    spill_to(TIER_PINNED);
    cl_mem memory = create_native_buffer(the_cl_context(), 0, zero_bytes(OBJECT), OBJECT);
    watch_for_destruction(memory, &is_gone);
    assert_native_memory_is_adopted_and_evicted(memory);
    assert_goes(&is_gone);
}

/* A runtime may fail the commands behind a failed event, or run them. Either way no stale bytes come. */
TEST(a_failed_command_is_not_hidden_by_a_later_one)
{
    mqy_buffer *buffer = new_buffer_with("zzzz", 4);
    cl_event gate = create_cl_gate();
    mqy_event *wrapped;
    if (device_info(the.device).kind != MQY_DEVICE_CPU)
        UNSUPPORTED(FEATURE_ERROR_RECOVERY);
    OK(mqy_event_wrap(the.context, the.device, gate, MQY_NATIVE_OWNED, &wrapped));
    OK(mqy_queue_wait(the.queue, wrapped));
    OK(mqy_buffer_fill(the.queue, buffer, 0, 2, "a", 1));
    OPENCL(clSetUserEventStatus, gate, CL_OUT_OF_RESOURCES);
    OK(mqy_buffer_fill(the.queue, buffer, 2, 2, "b", 1));
    if (mqy_queue_finish(the.queue) == MQY_OK)
        assert_contents(the.queue, buffer, 0, 2, "aa");
    else
        assert_lost(the.queue, buffer, 0, 2, MQY_ERROR_DRIVER);
    OK(mqy_queue_finish(the.queue));
    mqy_event_release(wrapped);
}

int run_opencl_handles(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_context_of_the_callers_is_used_and_left_as_it_was),
        CASE(objects_of_another_context_are_refused),
        CASE(native_work_on_a_lent_queue_is_in_order_with_commands),
        CASE(a_queue_of_the_callers_is_borrowed_or_owned),
        CASE(an_out_of_order_queue_is_kept_in_order),
        CASE(a_small_write_from_pinned_memory_waits_for_the_read_that_fills_it),
        CASE(small_writes_from_pageable_memory_follow_the_work_that_fills_it),
        CASE(events_go_in_and_out),
        CASE(a_borrowed_buffer_works_whatever_kernels_may_do_with_it),
        CASE(an_owned_buffer_is_released_but_not_by_a_refusal),
        CASE(a_failed_command_is_not_hidden_by_a_later_one),
        CASE(owned_memory_is_evicted_as_memquays_own_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
