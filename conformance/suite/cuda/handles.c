/* The caller's own CUDA contexts, streams, events and memory. */
#include "support.h"

#include "drivers/cuda/controls.h"
#include "suite/spilling/support.h"

#include <semaphore.h>
#include <unistd.h>

static void post(void *semaphore, mqy_result result)
{
    (void)result;
    sem_post(semaphore);
}

static mqy_pointer_info describe(const void *pointer)
{
    mqy_pointer_info info = {.struct_size = sizeof info};
    OK(mqy_pointer_describe(the.context, pointer, &info));
    return info;
}

static char *allocate_natively(uint64_t size)
{
    CUdeviceptr pointer;
    CUDA(cuMemAlloc, &pointer, size);
    return (char *)(uintptr_t)pointer;
}

TEST(a_context_of_the_callers_is_used_and_left_alive)
{
    CUcontext own = create_own_context();
    mqy_device *device;
    OK(mqy_device_find_native("cuda", (void *)(intptr_t)ordinal, &device));
    assert_ptr_equal(device, the.device);
    mqy_context_desc desc = {sizeof desc, &device, 1, .native_contexts = (void *[]){own}};
    mqy_context *context;
    mqy_queue *queue;
    void *native;
    OK(mqy_context_create(&desc, &context));
    OK(mqy_context_native(context, device, &native));
    assert_ptr_equal(native, own);
    mqy_queue_desc foreign = {sizeof foreign, .native_stream = native_stream(the.queue),
                              .flags = MQY_QUEUE_ADOPT_STREAM};
    FAILS(mqy_queue_create(context, device, &foreign, &queue), MQY_ERROR_INVALID_ARGUMENT,
          "another CUDA context");

    OK(mqy_queue_create(context, device, NULL, &queue));
    CUcontext of_stream;
    CUDA(cuStreamGetCtx, native_stream(queue), &of_stream);
    assert_ptr_equal(of_stream, own);
    uint8_t *data = random_bytes(3 * MIB);
    mqy_buffer *buffer = create_buffer(context, 3 * MIB, data);
    OK(mqy_buffer_fill(queue, buffer, 1, 6, "abc", 3));
    memcpy(data + 1, (char[]){'a', 'b', 'c', 'a', 'b', 'c'}, 6);
    assert_contents(queue, buffer, 0, 3 * MIB, data);
    mqy_buffer_release(buffer);
    mqy_queue_release(queue);
    mqy_context_release(context);
    destroy_own_context(own);
}

TEST(commands_follow_the_callers_work_on_an_adopted_stream)
{
    CUcontext primary = enter_primary_context();
    char *memory = allocate_natively(8);
    CUstream streams[] = {NULL, NULL, NULL}; /* the null stream, a borrowed one and an owned one */
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        if (i > 0)
            CUDA(cuStreamCreate, &streams[i], CU_STREAM_NON_BLOCKING);
        mqy_queue_desc desc = {sizeof desc, .native_stream = streams[i],
                               .flags = MQY_QUEUE_ADOPT_STREAM | (i == 2 ? MQY_NATIVE_OWNED : 0)};
        mqy_queue *queue;
        uint8_t *got = zero_bytes(8);
        OK(mqy_queue_create(the.context, the.device, &desc, &queue));
        assert_ptr_equal(native_stream(queue), streams[i]);
        hold_stream(streams[i]);
        CUDA(cuMemsetD8Async, (uintptr_t)memory, (unsigned char)('0' + i), 8, streams[i]);
        OK(mqy_pointer_copy(queue, got, memory, 8));
        let_streams_go();
        OK(mqy_queue_finish(queue));
        assert_int_equal(got[7], '0' + i);
        mqy_queue_release(queue);
    }
    CUDA(cuStreamDestroy, streams[1]);
    CUDA(cuMemFree, (uintptr_t)memory);
    mqy_queue *refused;
    mqy_queue_desc per_thread = {sizeof per_thread, .native_stream = CU_STREAM_PER_THREAD,
                                 .flags = MQY_QUEUE_ADOPT_STREAM};
    FAILS(mqy_queue_create(the.context, the.device, &per_thread, &refused), MQY_ERROR_UNSUPPORTED,
          "PER_THREAD");
    leave_primary_context(primary);
}

TEST(events_go_in_and_out)
{
    CUcontext primary = enter_primary_context();
    CUstream stream = native_stream(the.second_queue);
    for (uint32_t flags = 0; flags <= MQY_NATIVE_OWNED; flags += MQY_NATIVE_OWNED) {
        CUevent theirs;
        mqy_event *wrapped;
        void *ours;
        CUDA(cuEventCreate, &theirs, CU_EVENT_DISABLE_TIMING);
        hold_stream(stream);
        CUDA(cuEventRecord, theirs, stream);
        OK(mqy_event_wrap(the.context, the.device, theirs, flags, &wrapped));
        OK(mqy_queue_wait(the.queue, wrapped));
        OK(mqy_event_native(record(the.queue), &ours));
        assert_stays_pending(wrapped);
        assert_int_equal(cuda.cuEventQuery(ours), CUDA_ERROR_NOT_READY);
        let_streams_go();
        CUDA(cuEventSynchronize, ours);
        OK(mqy_event_query(wrapped));
        mqy_event_release(wrapped);
        if (flags == 0)
            CUDA(cuEventDestroy, theirs);
    }
    leave_primary_context(primary);
}

TEST(borrowed_memory_is_brought_up_to_date_and_owned_memory_is_freed)
{
    CUcontext primary = enter_primary_context();
    char *memory = allocate_natively(4 * MIB);
    OK(mqy_pointer_copy(the.queue, memory, "0123456789", 10));
    OK(mqy_queue_finish(the.queue));
    mqy_buffer *buffer;
    mqy_wrap_desc desc = {sizeof desc, the.device, memory, .offset = 1, .size = 4 * MIB};
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_OUT_OF_RANGE, "4194305");
    desc.size = 8;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    OK(mqy_buffer_discard(the.queue, buffer, 0, 2));
    OK(mqy_buffer_write(the.queue, buffer, 4, 2, "xy"));
    mqy_buffer_release(buffer);
    uint8_t *got = zero_bytes(10);
    CUDA(cuMemcpyDtoHAsync, got, (uintptr_t)memory, 10, NULL);
    CUDA(cuStreamSynchronize, NULL);
    assert_same_bytes(got, ((char[]){'0', 0, 0, '3', '4', 'x', 'y', '7', '8', '9'}), 10);

    sem_t released;
    sem_init(&released, 0, 0);
    desc = (mqy_wrap_desc){sizeof desc, the.device, got, 0, 8, NULL, post, &released, MQY_NATIVE_OWNED};
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT, "not memory of cuda");
    desc.memory = memory + 256;
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT, "cannot be freed");
    desc.memory = memory;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    mqy_buffer_release(buffer);
    sem_wait(&released);
    assert_int_equal(describe(memory).kind, MQY_POINTER_PAGEABLE);
    leave_primary_context(primary);
}

TEST(owned_memory_is_evicted_as_memquays_own_is)
{
    spill_to(TIER_PINNED);
    CUcontext primary = enter_primary_context();
    char *memory = allocate_natively(4 * MIB);
    assert_native_memory_is_adopted_and_evicted(memory);
    leave_primary_context(primary);
}

TEST(the_drivers_own_pointers_are_recognised)
{
    CUcontext primary = enter_primary_context();
    uint64_t size = 2 * MIB;
    char *device = allocate_natively(size);
    void *pinned;
    CUdeviceptr managed;
    CUDA(cuMemHostAlloc, &pinned, size, 0);
    CUDA(cuMemAllocManaged, &managed, size, CU_MEM_ATTACH_GLOBAL);
    char *shared = (char *)(uintptr_t)managed;
    assert_int_equal(describe(device + 5).kind, MQY_POINTER_DEVICE);
    assert_ptr_equal(describe(device + 5).start, device);
    assert_ptr_equal(describe(device).device, the.device);
    assert_int_equal(describe(pinned).kind, MQY_POINTER_PINNED);
    assert_int_equal(describe(shared).kind, MQY_POINTER_SHARED);

    OK(mqy_pointer_fill(the.queue, device, size, "0123456789abcdef", 16));
    OK(mqy_pointer_copy(the.queue, shared, device, size));
    OK(mqy_pointer_copy(the.queue, pinned, shared + 1, size - 1));
    FAILS(mqy_pointer_fill(the.queue, device + 1, size, "", 1), MQY_ERROR_OUT_OF_RANGE, "offset 1");
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes((char *)pinned + size - 4, "def", 3);
    CUDA(cuMemFree, managed);
    CUDA(cuMemFreeHost, pinned);
    CUDA(cuMemFree, (uintptr_t)device);
    leave_primary_context(primary);
}

/* The driver refuses a copy that is only partly in a pinned range. */
TEST(pinning_wrapped_memory_spoils_no_copy_of_its_neighbours)
{
    uint64_t size = 2 * MIB + 100;
    uint8_t *data = random_bytes(4 * size);
    mqy_buffer *wrapped[2];
    for (size_t i = 0; i < 2; i++) {
        mqy_wrap_desc desc = {sizeof desc, NULL, data, .offset = (i + 1) * size, .size = size};
        OK(mqy_buffer_wrap(the.context, &desc, &wrapped[i]));
        assert_contents(the.queue, wrapped[i], 0, size, data + desc.offset);
    }
    assert_int_equal(describe(data + size + size / 2).kind, MQY_POINTER_PINNED);
    for (uint64_t part = 8 * KIB; part < size; part *= 4) {
        assert_contents(the.queue, new_buffer_with(data + 3 * size, part), 0, part, data + 3 * size);
        assert_contents(the.queue, new_buffer_with(data + size - part, part), 0, part, data + size - part);
    }
    mqy_buffer_release(wrapped[0]);
    mqy_buffer_release(wrapped[1]);
}

/* Whether our kernels reach it is up to the driver, which is asked. */
TEST(memory_of_another_context_on_the_device_works_or_is_refused)
{
    CUcontext own = create_own_context();
    CUDA(cuCtxPushCurrent, own);
    char *memory = allocate_natively(MIB);
    CUDA(cuCtxPopCurrent, &own);
    mqy_result result = mqy_pointer_fill(the.queue, memory, 6, "abc", 3);
    if (result == MQY_OK) {
        uint8_t *got = zero_bytes(6);
        OK(mqy_pointer_copy(the.queue, memory + 6, memory + 1, 3));
        OK(mqy_pointer_copy(the.queue, got, memory + 3, 6));
        OK(mqy_queue_finish(the.queue));
        assert_same_bytes(got, "abcbca", 6);
    } else {
        FAILS(result, MQY_ERROR_INVALID_ARGUMENT, "another native context");
    }
    CUDA(cuCtxPushCurrent, own);
    CUDA(cuMemFree, (uintptr_t)memory);
    CUDA(cuCtxPopCurrent, &own);
    destroy_own_context(own);
}

/* More than a second apart, so that the adapter moves its clock's anchor, whose event is gone by then. */
TEST(timestamps_keep_their_order_across_long_gaps)
{
    mqy_queue_desc desc = {sizeof desc, .flags = MQY_QUEUE_PROFILING};
    mqy_queue *queue;
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    mqy_event *events[4];
    uint64_t times[4];
    for (size_t i = 0; i < 4; i++) {
        usleep(i == 2 ? 1100000 : 1000);
        OK(mqy_queue_record(queue, &events[i]));
        OK(mqy_event_wait(events[i]));
    }
    const size_t asked[] = {1, 3, 0, 2};
    for (size_t i = 0; i < 4; i++) {
        OK(mqy_event_timestamp(events[asked[i]], &times[asked[i]]));
        mqy_event_release(events[asked[i]]);
        OK(mqy_queue_finish(queue));
    }
    assert_true(times[0] < times[1] && times[1] + 1000000000 < times[2] && times[2] < times[3]);
    mqy_queue_release(queue);
}

/* They are those after which cuda.h says that the context, or the process, cannot go on. */
TEST(an_error_that_ends_the_context_is_device_loss)
{
    const int sticky[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    __typeof__(cuda_standin_fail) *fail_from_now_on = NULL;
    if (symbol_table_load(CUDA_DRIVER_FILE, (const char *[]){"cuda_standin_fail", NULL}, &fail_from_now_on) ||
        !fail_from_now_on)
        UNSUPPORTED(FEATURE_SOFTWARE_DRIVER);
    for (size_t i = 0; i <= COUNT_OF(sticky); i++) {
        void *memory;
        fail_from_now_on("cuMemAlloc", i < COUNT_OF(sticky) ? sticky[i] : CUDA_ERROR_NOT_PERMITTED);
        mqy_result result = mqy_pointer_allocate(the.context, the.device, MQY_POINTER_DEVICE, MIB, &memory);
        fail_from_now_on(NULL, CUDA_SUCCESS);
        FAILS(result, i < COUNT_OF(sticky) ? MQY_ERROR_DEVICE_LOST : MQY_ERROR_DRIVER, "cuMemAlloc");
    }
}

int run_cuda_handles(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_context_of_the_callers_is_used_and_left_alive),
        CASE(commands_follow_the_callers_work_on_an_adopted_stream),
        CASE(events_go_in_and_out),
        CASE(borrowed_memory_is_brought_up_to_date_and_owned_memory_is_freed),
        CASE(the_drivers_own_pointers_are_recognised),
        CASE(pinning_wrapped_memory_spoils_no_copy_of_its_neighbours),
        CASE(memory_of_another_context_on_the_device_works_or_is_refused),
        CASE(timestamps_keep_their_order_across_long_gaps),
        CASE(owned_memory_is_evicted_as_memquays_own_is),
        CASE(an_error_that_ends_the_context_is_device_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_cuda_reservations();
}
