#include "suite/support/fixture.h"
#include "suite/support/shape_reference.h"
#include "suite/topics.h"

TEST(a_write_shows_in_the_parent_and_a_sibling_on_another_device)
{
    mqy_buffer *parent = new_buffer_on(the.partner_queue, "0123456789", 10);
    mqy_buffer *sibling = new_sub_buffer(parent, 4, 5);
    OK(mqy_buffer_write(the.queue, new_sub_buffer(parent, 1, 6), 1, 4, "abcd"));
    assert_contents(the.partner_queue, sibling, 0, 5, "cd678");
    assert_contents(the.partner_queue, parent, 0, 10, "01abcd6789");
    assert_int_equal(stats_now().migrated_bytes, 4);
}

TEST(a_sub_buffer_has_its_own_size_and_bounds)
{
    uint8_t *data = random_bytes(4096);
    mqy_buffer *parent = new_buffer_with(data, 4096);
    mqy_buffer *window = new_sub_buffer(parent, 1024, 1024);
    assert_int_equal(mqy_buffer_size(window), 1024);
    FAILS(mqy_buffer_write(the.queue, window, 0, 2048, zero_bytes(2048)), MQY_ERROR_OUT_OF_RANGE,
          "of 1024 bytes");
    mqy_buffer *refused;
    FAILS(mqy_sub_buffer_create(window, 1000, 25, &refused), MQY_ERROR_OUT_OF_RANGE,
          "25 bytes at offset 1000");
    assert_contents(the.queue, parent, 0, 4096, data);
}

TEST(a_sub_buffer_outlives_its_ancestors_at_any_depth)
{
    uint64_t size = 2004;
    uint8_t *data = random_bytes(size);
    mqy_buffer *buffer = create_buffer(the.context, size, data);
    for (int depth = 0; depth < 1000; depth++) {
        mqy_buffer *parent = buffer;
        OK(mqy_sub_buffer_create(parent, 1, mqy_buffer_size(parent) - 2, &buffer));
        mqy_buffer_release(parent);
    }
    assert_contents(the.queue, buffer, 0, 4, data + 1000);
    OK(mqy_buffer_write(the.partner_queue, buffer, 0, 4, "deep"));
    assert_contents(the.queue, buffer, 0, 4, "deep");
    mqy_buffer_release(buffer);
}

TEST(every_command_counts_from_the_sub_buffers_start)
{
    mqy_buffer *parent = new_buffer_on(the.partner_queue, "........................", 24);
    mqy_buffer *window = new_sub_buffer(new_sub_buffer(parent, 1, 22), 2, 20);
    OK(mqy_buffer_fill(the.queue, window, 0, 4, "ab", 2));
    OK(mqy_buffer_copy(the.queue, window, 4, window, 1, 2));
    mqy_rect rect = columns(1, 2, 2, 6, 0);
    OK(mqy_buffer_write_rect(the.queue, window, "R-S", &rect));
    rect = columns(1, 2, 2, 7, 6);
    OK(mqy_buffer_copy_rect(the.queue, window, window, &rect));
    OK(mqy_buffer_discard(the.queue, window, 10, 1));
    read_file(the.queue, new_file("file", 4), window, 11, 0, 4);
    OK(mqy_buffer_unmap(the.queue, window,
                        memset(map_now(the.queue, window, 15, 1, MQY_ACCESS_WRITE), 'M', 1)));
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, window, 16, 1, MQY_ACCESS_WRITE, &view));
    store_in_view(view, "V", 1);
    OK(mqy_view_end(view));
    OK(mqy_buffer_prefetch(the.queue, window, 18, 2));
    assert_stretch(window, 18, 2, ON_DEVICE | ON_PARTNER, 0);
    assert_stretch(parent, 23, 1, ON_PARTNER, 0);
    assert_contents(the.partner_queue, parent, 0, 24, "...ababbaRRSS\0fileMV....");
}

TEST(siblings_are_ordered_where_they_overlap_and_only_there)
{
    mqy_buffer *parent = new_buffer_with("01234567", 8);
    mqy_event *go = hold(the.second_queue);
    OK(mqy_buffer_write(the.second_queue, new_sub_buffer(parent, 2, 3), 0, 3, "abc"));
    assert_contents(the.queue, new_sub_buffer(parent, 5, 3), 0, 3, "567");
    OK(mqy_buffer_write(the.queue, new_sub_buffer(parent, 4, 2), 0, 2, "XY"));
    assert_stays_pending(record(the.queue));
    OK(mqy_event_signal(go));
    assert_contents(the.queue, parent, 0, 8, "01abXY67");
}

TEST(an_empty_sub_buffer_is_real)
{
    mqy_buffer *empty = new_sub_buffer(new_buffer(8), 8, 0);
    assert_int_equal(mqy_buffer_size(new_sub_buffer(empty, 0, 0)), 0);
    OK(mqy_buffer_write(the.queue, empty, 0, 0, ""));
    FAILS(mqy_buffer_write(the.queue, empty, 0, 1, "x"), MQY_ERROR_OUT_OF_RANGE, "of 0 bytes");
}

int run_sub_buffers(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_write_shows_in_the_parent_and_a_sibling_on_another_device),
        CASE(a_sub_buffer_has_its_own_size_and_bounds),
        CASE(a_sub_buffer_outlives_its_ancestors_at_any_depth),
        CASE(every_command_counts_from_the_sub_buffers_start),
        CASE(siblings_are_ordered_where_they_overlap_and_only_there),
        CASE(an_empty_sub_buffer_is_real),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
