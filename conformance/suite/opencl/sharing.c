/* Several queues, and one cl_mem. */
#include "support.h"

#include <unistd.h>

static bool driver_lets_queues_share(void)
{
    cl_platform_id platform;
    char vendor[256] = "";
    OPENCL(clGetDeviceInfo, device_info(the.device).native, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
           &platform, NULL);
    OPENCL(clGetPlatformInfo, platform, CL_PLATFORM_VENDOR, sizeof vendor - 1, vendor, NULL);
    return strstr(vendor, "NVIDIA") != NULL;
}

TEST(small_buffers_have_a_cl_mem_each)
{
    if (driver_lets_queues_share())
        UNSUPPORTED(FEATURE_WHOLE_ALLOCATIONS);
    mqy_view_desc descs[6];
    mqy_view *views[COUNT_OF(descs)];
    void *handles[COUNT_OF(descs)];
    for (size_t i = 0; i < COUNT_OF(descs); i++)
        descs[i] = view_of(new_buffer(UINT64_C(100) << i), 0, UINT64_C(100) << i, MQY_ACCESS_WRITE);
    OK(mqy_queue_acquire(the.queue, descs, COUNT_OF(descs), 0, views));
    for (size_t i = 0; i < COUNT_OF(descs); i++) {
        uint64_t offset;
        OK(mqy_view_native(views[i], &handles[i], &offset));
        OK(mqy_view_end(views[i]));
        assert_int_equal(offset, 0);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_ptr_not_equal(handles[i], handles[earlier]);
    }
}

/* The first queue has a backlog of other work, which the second would overtake. */
TEST(a_queue_uses_a_cl_mem_only_after_another_queues_write_to_other_bytes)
{
    if (driver_lets_queues_share())
        UNSUPPORTED(FEATURE_WHOLE_ALLOCATIONS);
    uint64_t size = 4 * MIB;
    mqy_buffer *busy = new_buffer_with(zero_bytes(2 * size), 2 * size);
    cl_mem memory = cl.clCreateBuffer(the_cl_context(), CL_MEM_COPY_HOST_PTR, 8, "........", NULL);
    cl_command_queue onlooker =
        cl.clCreateCommandQueue(the_cl_context(), device_info(the.device).native, 0, NULL);
    mqy_wrap_desc desc = {sizeof desc, the.device, memory, .size = 8, .flags = MQY_NATIVE_OWNED};
    mqy_buffer *shared;
    OK(mqy_buffer_wrap(the.context, &desc, &shared));
    keep_buffer(shared);
    for (int i = 0; i < 40; i++)
        OK(mqy_buffer_copy(the.queue, busy, 0, busy, size, size));
    OK(mqy_buffer_fill(the.queue, shared, 0, 4, "a", 1));
    OK(mqy_queue_flush(the.queue));
    OK(mqy_buffer_fill(the.second_queue, shared, 4, 4, "b", 1));
    OK(mqy_queue_finish(the.second_queue));
    char seen[8];
    OPENCL(clEnqueueReadBuffer, onlooker, memory, CL_TRUE, 0, sizeof seen, seen, 0, NULL, NULL);
    OPENCL(clReleaseCommandQueue, onlooker);
    assert_same_bytes(seen, "aaaabbbb", 8);
}

/* The first queue waits for the caller's event only by way of a third. */
TEST(a_queue_that_waits_for_the_caller_holds_up_no_other_bytes_of_a_cl_mem)
{
    mqy_buffer *shared = new_buffer_with("........", 8);
    OK(mqy_buffer_fill(the.queue, shared, 0, 8, "-", 1));
    OK(mqy_queue_finish(the.queue));
    cl_event gate = create_cl_gate();
    mqy_event *wrapped;
    mqy_queue *third;
    OK(mqy_queue_create(the.context, the.device, NULL, &third));
    OK(mqy_event_wrap(the.context, the.device, gate, 0, &wrapped));
    OK(mqy_queue_wait(third, wrapped));
    OK(mqy_queue_wait(the.queue, record(third)));
    OK(mqy_buffer_fill(the.queue, shared, 0, 4, "a", 1));
    OK(mqy_buffer_fill(the.second_queue, shared, 4, 4, "b", 1));
    mqy_event *done = record(the.second_queue);
    for (int tries = 0; tries < 20000 && mqy_event_query(done) == MQY_NOT_READY; tries++)
        usleep(500);
    mqy_result early = mqy_event_query(done);
    OPENCL(clSetUserEventStatus, gate, CL_COMPLETE);
    assert_contents(the.second_queue, shared, 0, 8, "aaaabbbb");
    mqy_event_release(wrapped);
    mqy_queue_release(third);
    OPENCL(clReleaseEvent, gate);
    OK(early);
}

/* What is left to the driver: the stripes share cache lines, and both queues are the caller's. */
TEST(two_queues_write_neighbouring_bytes_of_one_cl_mem_and_none_is_lost)
{
    enum {
        STRIPE = 4099,
        STRIPES = 600
    };
    uint64_t size = (uint64_t)STRIPE * STRIPES;
    mqy_queue *queues[] = {the.queue, the.second_queue};
    uint8_t *data = memcpy(pinned_bytes(size), random_bytes(size), size);
    mqy_buffer *buffer = new_buffer_with(zero_bytes(size), size);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        cl_queue_of(queues[i]);
    for (uint64_t i = 0; i < STRIPES; i++) {
        uint8_t *stripe = data + i * STRIPE;
        if (i % 3 == 0)
            OK(mqy_buffer_fill(queues[i % 2], buffer, i * STRIPE, STRIPE, memset(stripe, (int)i | 1, STRIPE),
                               1));
        else
            OK(mqy_buffer_write(queues[i % 2], buffer, i * STRIPE, STRIPE, stripe));
    }
    assert_contents(the.queue, buffer, 0, size, data);
}

int run_opencl_sharing(void)
{
    const struct CMUnitTest tests[] = {
        CASE(small_buffers_have_a_cl_mem_each),
        CASE(a_queue_uses_a_cl_mem_only_after_another_queues_write_to_other_bytes),
        CASE(a_queue_that_waits_for_the_caller_holds_up_no_other_bytes_of_a_cl_mem),
        CASE(two_queues_write_neighbouring_bytes_of_one_cl_mem_and_none_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
