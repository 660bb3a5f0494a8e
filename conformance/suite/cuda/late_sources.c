/* Pageable sources that the caller's own work has yet to fill. The driver would take their bytes at the call.
 */
#include "support.h"

#include <pthread.h>
#include <unistd.h>

typedef struct filling {
    uint8_t *memory;
    uint64_t size;
} filling;

static void CUDA_CB fill_memory(void *argument)
{
    const filling *work = argument;
    memset(work->memory, 'n', work->size);
}

/* The memory is 'o' until let_streams_go, and then 'n'. */
static void fill_later(mqy_queue *queue, uint8_t *memory, uint64_t size)
{
    filling *work = (filling *)zero_bytes(sizeof *work);
    *work = (filling){memset(memory, 'o', size), size};
    CUcontext primary = enter_primary_context();
    CUstream stream = native_stream(queue);
    hold_stream(stream);
    CUDA(cuLaunchHostFunc, stream, fill_memory, work);
    leave_primary_context(primary);
}

static void assert_filled(mqy_buffer *buffer, uint64_t size)
{
    assert_contents(the.queue, buffer, 0, size, memset(zero_bytes(size), 'n', size));
}

TEST(a_write_of_any_size_follows_the_work_on_its_stream)
{
    for (uint64_t size = 1; size <= 8 * MIB; size = size * 16 + 1) {
        mqy_buffer *buffer = new_buffer_with(zero_bytes(size), size);
        uint8_t *source = zero_bytes(size);
        fill_later(the.queue, source, size);
        OK(mqy_buffer_write(the.queue, buffer, 0, size, source));
        let_streams_go();
        assert_filled(buffer, size);
    }
}

static void *let_streams_go_soon(void *unused)
{
    usleep(10000);
    let_streams_go();
    return unused;
}

TEST(only_a_blocking_view_waits_for_it)
{
    mqy_buffer *buffer = new_buffer_with("0123", 4);
    uint8_t *memory = zero_bytes(1);
    mqy_view *views[2];
    pthread_t thread;
    fill_later(the.queue, memory, 1);
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 4, MQY_ACCESS_READ, &views[0]));
    assert_int_equal(*memory, 'o');
    assert_int_equal(pthread_create(&thread, NULL, let_streams_go_soon, NULL), 0);
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 4, MQY_ACCESS_READ | MQY_ACCESS_BLOCKING, &views[1]));
    uint8_t seen = *memory;
    pthread_join(thread, NULL);
    assert_int_equal(seen, 'n');
    OK(mqy_queue_end_views(the.queue, views, 2));
}

TEST(small_writes_follow_it_and_hold_up_no_flush)
{
    mqy_buffer *buffer = new_buffer_with(zero_bytes(16), 16);
    mqy_rect columns = {sizeof columns, 2, 4, 1, .to = {.row_pitch = 4}, .from = {.x = 1, .row_pitch = 3}};
    uint8_t *source = zero_bytes(16);
    void *device;
    OK(mqy_pointer_allocate(the.context, the.device, MQY_POINTER_DEVICE, 4, &device));
    fill_later(the.queue, source, 16);
    OK(mqy_buffer_write_rect(the.queue, buffer, source, &columns));
    for (uint64_t offset = 2; offset < 16; offset += 4)
        OK(mqy_buffer_write(the.queue, buffer, offset, 2, source));
    OK(mqy_pointer_copy(the.queue, device, source, 4));
    OK(mqy_queue_flush(the.queue));
    mqy_result early = mqy_event_query(record(the.queue));
    let_streams_go();
    assert_int_equal(early, MQY_NOT_READY);
    assert_filled(buffer, 16);
    uint8_t *got = zero_bytes(4);
    OK(mqy_pointer_copy(the.queue, got, device, 4));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, "nnnn", 4);
}

TEST(a_small_write_follows_the_work_before_an_event_that_it_waits_for)
{
    mqy_buffer *buffer = new_buffer_with(zero_bytes(8), 8);
    uint8_t *source = zero_bytes(8);
    fill_later(the.second_queue, source, 8);
    OK(mqy_buffer_write(the.queue, buffer, 0, 1, "x"));
    OK(mqy_queue_wait(the.queue, record(the.second_queue)));
    OK(mqy_buffer_write(the.queue, buffer, 0, 4, source));
    OK(mqy_buffer_write(the.queue, buffer, 4, 4, source));
    let_streams_go();
    assert_filled(buffer, 8);
}

TEST(a_small_write_behind_a_pinned_one_follows_that_work_too)
{
    mqy_buffer *buffer = new_buffer_with(zero_bytes(8), 8);
    uint8_t *source = zero_bytes(8);
    void *pinned;
    OK(mqy_pointer_allocate(the.context, the.device, MQY_POINTER_PINNED, 4, &pinned));
    memset(pinned, 'n', 4);
    fill_later(the.second_queue, source, 8);
    OK(mqy_queue_wait(the.queue, record(the.second_queue)));
    OK(mqy_buffer_write(the.queue, buffer, 0, 4, pinned));
    OK(mqy_buffer_write(the.queue, buffer, 4, 4, source));
    let_streams_go();
    assert_filled(buffer, 8);
}

TEST(a_fetch_follows_the_work_that_fills_a_mapping)
{
    mqy_wrap_desc desc = {sizeof desc, .memory = zero_bytes(8), .size = 8};
    mqy_buffer *wrapped;
    mqy_buffer *copy = new_buffer(8);
    OK(mqy_buffer_wrap(the.context, &desc, &wrapped));
    uint8_t *address = map_now(the.second_queue, wrapped, 0, 8, MQY_ACCESS_WRITE);
    fill_later(the.second_queue, address, 8);
    OK(mqy_buffer_unmap(the.second_queue, wrapped, address));
    OK(mqy_buffer_copy(the.queue, copy, 0, wrapped, 0, 8));
    let_streams_go();
    assert_filled(copy, 8);
    mqy_buffer_release(wrapped);
}

/* The driver's early copy is what makes such a queue fast, and all that tells it from another. */
TEST(a_queue_whose_sources_are_ready_leaves_them_to_the_driver)
{
    mqy_queue_desc desc = {sizeof desc, .flags = MQY_QUEUE_SOURCES_READY};
    mqy_buffer *buffer = new_buffer_with("----", 4);
    uint8_t *source = zero_bytes(4);
    mqy_queue *queue;
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    fill_later(queue, source, 4);
    OK(mqy_buffer_write(queue, buffer, 0, 4, source));
    let_streams_go();
    assert_contents(queue, buffer, 0, 4, "oooo");
    mqy_queue_release(queue);
}

int run_cuda_late_sources(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_write_of_any_size_follows_the_work_on_its_stream),
        CASE(only_a_blocking_view_waits_for_it),
        CASE(small_writes_follow_it_and_hold_up_no_flush),
        CASE(a_small_write_follows_the_work_before_an_event_that_it_waits_for),
        CASE(a_small_write_behind_a_pinned_one_follows_that_work_too),
        CASE(a_fetch_follows_the_work_that_fills_a_mapping),
        CASE(a_queue_whose_sources_are_ready_leaves_them_to_the_driver),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
