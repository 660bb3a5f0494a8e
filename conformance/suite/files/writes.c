/* Writes from buffers: where their bytes come from, their order, and their failures. */
#include "support.h"

#define SIZE (100 * KIB + 3)

static void check_whole_write(const specimen *from)
{
    sample_file file = new_sample_file(10, 0);
    mqy_segment segment = plain_segment(from->buffer, 0, 5, from->size);
    check_write(&file, from, &segment, 1);
}

TEST(segments_in_any_order_extend_the_file_and_leave_holes_of_zeros)
{
    sample_file file = new_sample_file(100, 0);
    specimen from = new_specimen(SIZE);
    uint64_t moved[] = {99, 99};
    mqy_segment segments[] = {plain_segment(from.buffer, 0, 2 * SIZE, SIZE),
                              plain_segment(from.buffer, 7, 9 * SIZE, 0), /* it extends nothing */
                              plain_segment(from.buffer, 7, 90, 20), plain_segment(from.buffer, 9, 1, 1)};
    segments[0].transferred = &moved[0];
    segments[1].transferred = &moved[1];
    check_write(&file, &from, segments, COUNT_OF(segments));
    assert_int_equal(file_info(file.handle).size, 3 * SIZE);
    assert_intact(the.queue, &from);
}

TEST(a_sub_buffer_is_written_from_its_own_start)
{
    specimen parent = new_specimen(SIZE);
    mqy_buffer *inner = new_sub_buffer(new_sub_buffer(parent.buffer, 1001, 5000), 13, 4000);
    check_whole_write(&(specimen){inner, parent.bytes + 1014, 4000});
}

TEST(bytes_never_written_reach_the_file_as_zeros)
{
    mqy_buffer *used_before = create_buffer(the.context, SIZE, NULL);
    OK(mqy_buffer_fill(the.queue, used_before, 0, SIZE, "x", 1));
    OK(mqy_queue_finish(the.queue));
    mqy_buffer_release(used_before);
    specimen from = {new_buffer(SIZE), zero_bytes(SIZE), SIZE};
    change(the.queue, &from, 5000, 100);
    check_whole_write(&from);
}

TEST(bytes_on_the_host_and_on_two_devices_are_gathered)
{
    uint8_t *bytes = random_bytes(SIZE);
    specimen from = {keep_buffer(create_buffer(the.context, SIZE, bytes)), bytes, SIZE};
    change(the.partner_queue, &from, 1001, 70001);
    change(the.queue, &from, 30000, 5);
    sample_file file = new_sample_file(0, 0);
    mqy_segment overlapping[] = {plain_segment(from.buffer, 20000, 0, SIZE - 20000),
                                 plain_segment(from.buffer, 0, SIZE, 40000),
                                 plain_segment(from.buffer, 500, 2 * SIZE, 1000)};
    check_write(&file, &from, overlapping, COUNT_OF(overlapping));
}

TEST(spilled_bytes_are_written_from_every_tier)
{
    for (tier where = TIER_PINNED; where < TIERS; where++) {
        spill_to(where);
        specimen from = new_specimen(SIZE);
        evict_all(the.queue);
        assert_only_in(from.buffer, where);
        check_whole_write(&from);
    }
}

TEST(an_immutable_file_backed_buffer_is_written_to_another_file)
{
    sample_file origin = new_sample_file(SIZE, 0);
    mqy_source source = {.struct_size = sizeof source, .file = origin.handle};
    mqy_buffer_desc desc = {.size = SIZE, .policy = MQY_POLICY_IMMUTABLE, .source = &source};
    check_whole_write(&(specimen){new_described(desc), origin.bytes, SIZE});
}

TEST(a_write_waits_for_a_slow_fill_on_any_queue)
{
    mqy_queue *fillers[] = {the.queue, the.second_queue, the.partner_queue};
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        sample_file file = new_sample_file(SIZE, 0);
        mqy_buffer *buffer = new_specimen(SIZE).buffer;
        mqy_event *go = hold(fillers[i]);
        OK(mqy_buffer_fill(fillers[i], buffer, 0, SIZE, "f", 1));
        write_file(the.queue, file.handle, buffer, 0, 0, SIZE);
        if (fillers[i] == the.second_queue)
            assert_stays_pending(record(the.queue));
        OK(mqy_event_signal(go));
        OK(mqy_queue_finish(the.queue));
        assert_file_holds(file.path, memset(file.bytes, 'f', SIZE), SIZE);
    }
}

TEST(a_later_change_of_the_buffer_does_not_overtake_the_write)
{
    sample_file file = new_sample_file(0, 0);
    specimen from = new_specimen(SIZE);
    mqy_event *go = hold(the.queue);
    write_file(the.queue, file.handle, from.buffer, 0, 0, SIZE);
    OK(mqy_buffer_fill(the.second_queue, from.buffer, 0, SIZE, "x", 1));
    assert_stays_pending(record(the.second_queue));
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.second_queue));
    assert_file_holds(file.path, from.bytes, SIZE);
}

TEST(a_read_behind_a_write_sees_it_after_buffer_and_file_are_released)
{
    uint8_t *bytes = random_bytes(SIZE);
    mqy_buffer *from = create_buffer(the.context, SIZE, bytes);
    mqy_buffer *to = new_buffer(SIZE);
    mqy_file *file;
    OK(mqy_file_open(the.context, path_of("new"), READ_WRITE | MQY_FILE_CREATE, &file));
    mqy_event *go = hold(the.queue);
    write_file(the.queue, file, from, 0, 9, SIZE);
    read_file(the.queue, file, to, 0, 9, SIZE);
    mqy_buffer_release(from);
    mqy_file_release(file);
    OK(mqy_event_signal(go));
    assert_contents(the.queue, to, 0, SIZE, bytes);
}

TEST(direct_writes_on_two_queues_may_share_a_block)
{
    sample_file file = new_sample_file(0, MQY_FILE_ROUTE_DIRECT);
    specimen from = new_specimen(16 * 5001);
    for (uint64_t at = 0; at < from.size; at += 5001)
        write_file(at % 2 ? the.queue : the.second_queue, file.handle, from.buffer, at, at, 5001);
    OK(mqy_queue_finish(the.queue));
    OK(mqy_queue_finish(the.second_queue));
    assert_file_holds(file.path, from.bytes, from.size);
}

TEST(a_lost_source_writes_nothing)
{
    sample_file file = new_sample_file(100, 0);
    mqy_buffer *good = new_specimen(SIZE).buffer;
    mqy_buffer *bad = new_specimen(SIZE).buffer;
    mqy_segment segments[] = {plain_segment(good, 0, 0, SIZE), plain_segment(bad, 0, SIZE, SIZE)};
    uint64_t moved;
    segments[0].transferred = &moved;
    mqy_event *go = hold(the.second_queue);
    fail_late(the.second_queue, bad, SIZE - 1, 1);
    /* First while the failure is still to come, and then once it is known. */
    for (int turn = 0; turn < 2; turn++) {
        moved = 99;
        OK(mqy_file_write(the.queue, file.handle, segments, COUNT_OF(segments)));
        if (turn == 0)
            OK(mqy_event_signal(go));
        FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "lost");
        assert_file_intact(&file);
        assert_int_equal(moved, 0);
    }
}

TEST(interrupted_and_short_writes_give_an_exact_file)
{
    sample_file file = new_sample_file(100, 0);
    spy.stutters = true;
    check_plain_write(&file, 7, 4 * SIZE);
    assert_true(spy.writes > 15);
}

TEST(a_direct_write_that_is_cut_short_goes_on)
{
    need_direct_io();
    sample_file file = new_sample_file(100, MQY_FILE_ROUTE_DIRECT);
    spy.stutters = true;
    check_plain_write(&file, 7, 4 * SIZE);
}

TEST(a_failed_write_names_the_file_and_loses_nothing)
{
    const int errors[] = {ENOSPC, EIO, EDQUOT};
    specimen from = new_specimen(SIZE);
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        sample_file file = new_sample_file(100, i == 1 ? MQY_FILE_ROUTE_DIRECT : 0);
        uint64_t moved = 99;
        mqy_segment segment = plain_segment(from.buffer, 0, 0, SIZE);
        segment.transferred = &moved;
        spy.write_error = errors[i];
        spy.write_error_offset = 3 * BLOCK;
        OK(mqy_file_write(the.queue, file.handle, &segment, 1));
        mqy_result result = mqy_queue_finish(the.queue);
        FAILS(result, MQY_ERROR_IO, file.path);
        FAILS(result, MQY_ERROR_IO, strerror(errors[i]));
        assert_int_equal(moved, 0);
        spy.write_error = 0;
        check_write(&file, &from, &segment, 1);
    }
}

TEST(writes_reach_across_4_gib_in_a_sparse_file)
{
    const mqy_file_flags routes[] = {MQY_FILE_ROUTE_BUFFERED, MQY_FILE_ROUTE_DIRECT};
    const uint64_t start = 4 * GIB - 5001;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        sample_file file = new_sample_file(0, routes[i]);
        specimen from = new_specimen(SIZE);
        write_file(the.queue, file.handle, from.buffer, 0, start, SIZE);
        OK(mqy_queue_finish(the.queue));
        uint8_t *got = zero_bytes(SIZE + 1);
        int descriptor = open(file.path, O_RDONLY);
        assert_int_equal(pread(descriptor, got, SIZE + 1, start), SIZE);
        close(descriptor);
        assert_same_bytes(got, from.bytes, SIZE);
    }
}

int run_file_writes(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(segments_in_any_order_extend_the_file_and_leave_holes_of_zeros),
        SPIED_CASE(a_sub_buffer_is_written_from_its_own_start),
        SPIED_CASE(bytes_never_written_reach_the_file_as_zeros),
        SPIED_CASE(bytes_on_the_host_and_on_two_devices_are_gathered),
        SPIED_CASE(spilled_bytes_are_written_from_every_tier),
        SPIED_CASE(an_immutable_file_backed_buffer_is_written_to_another_file),
        SPIED_CASE(a_write_waits_for_a_slow_fill_on_any_queue),
        SPIED_CASE(a_later_change_of_the_buffer_does_not_overtake_the_write),
        SPIED_CASE(a_read_behind_a_write_sees_it_after_buffer_and_file_are_released),
        SPIED_CASE(direct_writes_on_two_queues_may_share_a_block),
        SPIED_CASE(a_lost_source_writes_nothing),
        SPIED_CASE(interrupted_and_short_writes_give_an_exact_file),
        SPIED_CASE(a_direct_write_that_is_cut_short_goes_on),
        SPIED_CASE(a_failed_write_names_the_file_and_loses_nothing),
        SPIED_CASE(writes_reach_across_4_gib_in_a_sparse_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_file_sync() + run_file_changes() +
           run_file_remote();
}
