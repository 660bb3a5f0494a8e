#include "suite/support/fixture.h"
#include "suite/topics.h"

static mqy_view *acquire(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                         mqy_access access)
{
    mqy_view *view;
    OK(mqy_buffer_acquire(queue, buffer, offset, size, access, &view));
    return view;
}

TEST(buffers_are_aligned_to_256_bytes)
{
    for (uint64_t size = 4; size < 5 * MIB; size = size * 5 + 1) {
        mqy_view *view = acquire(the.queue, new_buffer(size), 3, 1, MQY_ACCESS_READ);
        void *handle;
        uint64_t offset;
        OK(mqy_view_native(view, &handle, &offset));
        assert_int_equal(offset % 256, 3);
        assert_true(!mqy_view_address(view) || (uintptr_t)mqy_view_address(view) % 256 == 3);
        OK(mqy_view_end(view));
    }
}

TEST(an_open_view_makes_conflicting_uses_busy)
{
    mqy_buffer *buffer = new_buffer_with("0123456789ab", 12);
    mqy_view *reading = acquire(the.queue, buffer, 0, 4, MQY_ACCESS_READ);
    mqy_view *writing = acquire(the.queue, buffer, 4, 4, MQY_ACCESS_WRITE);
    mqy_view *refused;
    FAILS(mqy_buffer_write(the.queue, buffer, 3, 1, "x"), MQY_ERROR_BUSY, "[0, 4)");
    FAILS(mqy_buffer_read(the.second_queue, buffer, 7, 2, zero_bytes(2)), MQY_ERROR_BUSY, "[4, 8)");
    FAILS(mqy_buffer_acquire(the.second_queue, buffer, 4, 1, MQY_ACCESS_READ, &refused), MQY_ERROR_BUSY,
          "writes");
    OK(mqy_view_cancel(acquire(the.queue, buffer, 0, 12, MQY_ACCESS_READ | MQY_ACCESS_WRITE)));
    assert_contents(the.second_queue, buffer, 0, 4, "0123");
    OK(mqy_buffer_write(the.second_queue, buffer, 8, 1, "!"));
    OK(mqy_view_end(reading));
    OK(mqy_view_end(writing));
    assert_contents(the.second_queue, buffer, 0, 12, "01234567!9ab");
}

TEST(a_cancelled_discard_keeps_the_contents)
{
    mqy_buffer *buffer = create_buffer(the.context, 4, "keep");
    OK(mqy_view_cancel(acquire(the.queue, buffer, 0, 4, MQY_ACCESS_WRITE | MQY_ACCESS_DISCARD)));
    assert_int_equal(stats_now().migrated_bytes, 0);
    assert_contents(the.queue, buffer, 0, 4, "keep");
    mqy_buffer_release(buffer);
}

TEST(acquiring_waits_for_a_file_read)
{
    uint64_t size = 9 * MIB;
    mqy_file *file = new_file(random_bytes(size), size);
    mqy_buffer *buffer = new_buffer(size);
    read_file(the.second_queue, file, buffer, 0, 0, size);
    mqy_view *view = acquire(the.queue, buffer, 0, size, MQY_ACCESS_READ);
    mqy_file_info info = {.struct_size = sizeof info};
    OK(mqy_file_describe(file, &info));
    assert_int_equal(info.bytes_read, size);
    OK(mqy_view_end(view));
}

TEST(a_lost_range_can_be_acquired_only_to_be_discarded)
{
    mqy_buffer *buffer = new_buffer(8);
    mqy_view *view;
    fail_late(the.second_queue, buffer, 0, 8);
    FAILS(mqy_buffer_acquire(the.queue, buffer, 0, 8, MQY_ACCESS_WRITE, &view), MQY_ERROR_END_OF_FILE,
          "lost");
    OK(mqy_view_end(acquire(the.queue, buffer, 0, 8, MQY_ACCESS_WRITE | MQY_ACCESS_DISCARD)));
    OK(mqy_view_end(acquire(the.queue, buffer, 0, 8, MQY_ACCESS_READ)));
    OK(mqy_queue_finish(the.queue));
}

TEST(an_empty_view_has_no_address_and_bad_access_is_refused)
{
    mqy_buffer *buffer = new_buffer(8);
    mqy_view *view = acquire(the.queue, buffer, 8, 0, MQY_ACCESS_WRITE);
    assert_null(mqy_view_address(view));
    OK(mqy_view_end(view));
    FAILS(mqy_buffer_acquire(the.queue, buffer, 0, 8, 0, &view), MQY_ERROR_INVALID_ARGUMENT, "0x0");
    FAILS(mqy_buffer_acquire(the.queue, buffer, 0, 8, MQY_ACCESS_DISCARD, &view), MQY_ERROR_INVALID_ARGUMENT,
          "0x4");
    FAILS(mqy_buffer_acquire(the.queue, buffer, 1, 8, MQY_ACCESS_READ, &view), MQY_ERROR_OUT_OF_RANGE,
          "offset 1");
}

int run_views(void)
{
    const struct CMUnitTest tests[] = {
        CASE(buffers_are_aligned_to_256_bytes),
        CASE(an_open_view_makes_conflicting_uses_busy),
        CASE(a_cancelled_discard_keeps_the_contents),
        CASE(acquiring_waits_for_a_file_read),
        CASE(a_lost_range_can_be_acquired_only_to_be_discarded),
        CASE(an_empty_view_has_no_address_and_bad_access_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
