/* Commands on more of a paged buffer than the device may hold. */
#include "support.h"

#include <pthread.h>

#define LIMIT (4 * PAGE)
#define SIZE (9 * PAGE + 1001)

static specimen new_large(void)
{
    return new_unwritten((mqy_buffer_desc){.size = SIZE});
}

static void assert_intact_within_limit(const specimen *self)
{
    assert_intact(the.queue, self);
    assert_true(stats_now().peak_device_bytes <= LIMIT);
}

TEST(writes_reads_copies_and_fills_go_page_by_page)
{
    use_paging(LIMIT);
    specimen from = new_large();
    specimen to = new_large();
    change(the.queue, &from, 0, SIZE);
    OK(mqy_buffer_copy(the.queue, to.buffer, 777, from.buffer, 5, SIZE - 777));
    memcpy(to.bytes + 777, from.bytes + 5, SIZE - 777);
    assert_intact(the.second_queue, &to);

    const uint64_t pattern_sizes[] = {3, PAGE / 2 + 1};
    for (size_t i = 0; i < COUNT_OF(pattern_sizes); i++) {
        uint64_t size = 7 * PAGE / pattern_sizes[i] * pattern_sizes[i];
        const uint8_t *pattern = random_bytes(pattern_sizes[i]);
        OK(mqy_buffer_fill(the.queue, to.buffer, 9, size, pattern, pattern_sizes[i]));
        for (uint64_t at = 0; at < size; at += pattern_sizes[i])
            memcpy(to.bytes + 9 + at, pattern, pattern_sizes[i]);
        assert_intact_within_limit(&to);
    }
}

static void write_rect(const specimen *to, mqy_rect rect)
{
    rect.struct_size = sizeof rect;
    uint64_t size = rect.width * rect.height * rect.depth;
    const uint8_t *data = random_bytes(size);
    OK(mqy_buffer_write_rect(the.queue, to->buffer, data, &rect));
    for (uint64_t row = 0; row < rect.height * rect.depth; row++)
        memcpy(to->bytes + rect.to.x + row % rect.height * rect.to.row_pitch +
                   row / rect.height * rect.to.slice_pitch,
               data + row * rect.width, rect.width);
    uint8_t *got = zero_bytes(size);
    rect.from = rect.to;
    rect.to = (mqy_rect_layout){0};
    OK(mqy_buffer_read_rect(the.queue, to->buffer, got, &rect));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, data, size);
}

TEST(rects_go_page_by_page)
{
    use_paging(LIMIT);
    specimen to = new_large();
    write_rect(&to, (mqy_rect){0, 5000, 2500, 1, .to = {.x = 3, .row_pitch = 7001}});
    write_rect(&to, (mqy_rect){0, 100, 7, 40, .to = {.x = 11, .row_pitch = 300, .slice_pitch = 450001}});
    write_rect(&to, (mqy_rect){0, 300, 90, 3, .to = {.x = 1, .row_pitch = 60000, .slice_pitch = 3 * PAGE}});
    write_rect(&to, (mqy_rect){0, PAGE + 5, 4, 1, .to = {.x = 9, .row_pitch = 2 * PAGE + 1}});
    assert_intact_within_limit(&to);
}

TEST(a_rect_takes_no_page_between_its_rows)
{
    use_paging(0);
    specimen to = new_fixed(SIZE);
    write_rect(&to, (mqy_rect){0, 8, 2, 2, .to = {.x = 1, .row_pitch = 2 * PAGE, .slice_pitch = 6 * PAGE}});
    assert_int_equal(stats_now().peak_device_bytes, 4 * PAGE);
}

TEST(a_mapping_may_be_larger_than_the_limit)
{
    use_paging(LIMIT);
    specimen large = new_large();
    change(the.queue, &large, 0, SIZE);
    uint8_t *mapped = map_now(the.queue, large.buffer, 3, SIZE - 3, MQY_ACCESS_READ | MQY_ACCESS_WRITE);
    assert_same_bytes(mapped, large.bytes + 3, SIZE - 3);
    memcpy(large.bytes + 3, memcpy(mapped, random_bytes(SIZE - 3), SIZE - 3), SIZE - 3);
    OK(mqy_buffer_unmap(the.queue, large.buffer, mapped));
    assert_intact_within_limit(&large);
}

TEST(a_prefetch_brings_no_more_than_the_device_may_hold)
{
    use_paging(LIMIT);
    mqy_buffer *large = new_flagged_buffer(0, SIZE, random_bytes(SIZE));
    OK(mqy_buffer_prefetch(the.queue, large, PAGE + 1, SIZE - PAGE - 1));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().evicted_bytes, 0);
    assert_int_equal(locate(large, PAGE + 1).devices, ON_DEVICE);
    assert_int_equal(locate(large, PAGE + 1).size, LIMIT - 1);
}

/* ---- Files ---- */

static int add_progress(void *total, uint64_t bytes)
{
    *(uint64_t *)total += bytes;
    return 0;
}

TEST(file_commands_go_page_by_page)
{
    use_paging(LIMIT);
    specimen large = new_large();
    const uint64_t row = 3000;
    const uint64_t rows = 2000;
    const uint64_t rest = row * rows + 1;
    const uint64_t file_size = SIZE - rest - 5;
    const uint8_t *data = random_bytes(file_size);
    uint64_t transferred = 1;
    uint64_t progress = 0;
    mqy_segment segments[] = {plain_segment(large.buffer, rest, 0, SIZE - rest),
                              plain_segment(large.buffer, 0, 0, 0),
                              plain_segment(large.buffer, 1, 9, row * rows)};
    segments[0].transferred = &transferred;
    segments[2].row_size = row;
    segments[2].row_pitch = row + 100;
    mqy_file_transfer_desc read = {sizeof read,  segments,  3,
                                   add_progress, &progress, .direction = MQY_FILE_READ};
    OK(mqy_file_transfer(the.queue, new_file(data, file_size), &read));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(transferred, file_size);
    assert_int_equal(progress, file_size + row * rows);
    memcpy(large.bytes + rest, data, file_size);
    for (uint64_t i = 0; i < rows; i++)
        memcpy(large.bytes + 1 + i * row, data + 9 + i * (row + 100), row);
    assert_intact(the.queue, &large);

    mqy_segment all = plain_segment(large.buffer, 0, 0, SIZE);
    all.transferred = &transferred;
    OK(mqy_file_write(the.queue, open_file_with(path_of("out"), MQY_FILE_WRITE | MQY_FILE_CREATE), &all, 1));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(transferred, SIZE);
    assert_file_holds(path_of("out"), large.bytes, SIZE);

    uint8_t *wanted = copy_of(large.bytes, SIZE);
    for (uint64_t i = 0; i < rows; i++)
        memcpy(wanted + 9 + i * (row + 100), large.bytes + 1 + i * row, row);
    OK(mqy_file_write(the.queue, open_file_with(path_of("out"), MQY_FILE_WRITE), &segments[2], 1));
    OK(mqy_queue_finish(the.queue));
    assert_file_holds(path_of("out"), wanted, SIZE);
    assert_true(stats_now().peak_device_bytes <= LIMIT);
}

TEST(elements_that_lie_across_pages_are_converted_whole)
{
    use_paging(LIMIT);
    specimen large = new_large();
    const uint64_t count = 6 * PAGE / 4;
    uint8_t *halves = random_bytes(2 * count);
    for (uint64_t i = 0; i < count; i++) {
        halves[2 * i + 1] &= 0x3f;
        memcpy(large.bytes + 1 + 4 * i + 2, halves + 2 * i, 2);
    }
    mqy_segment segment = plain_segment(large.buffer, 1, 0, 2 * count);
    segment.file_type = MQY_DTYPE_BF16;
    segment.buffer_type = MQY_DTYPE_F32;
    OK(mqy_file_read(the.queue, new_file(halves, 2 * count), &segment, 1));
    assert_intact_within_limit(&large);
}

typedef struct meddler {
    uint64_t total;
    bool has_meddled;
    const char *file; /* that it changes; without one, it cancels */
} meddler;

/* Once, when a whole piece has arrived. */
static int meddle(void *argument, uint64_t bytes)
{
    meddler *self = argument;
    self->total += bytes;
    if (self->total < PAGE || self->has_meddled)
        return 0;
    self->has_meddled = true;
    if (self->file)
        put_file(self->file, SIZE, "more", 4);
    return !self->file;
}

TEST(a_cancellation_or_a_change_of_the_file_between_two_pieces_ends_the_command)
{
    use_paging(LIMIT);
    mqy_buffer *large = new_buffer(SIZE);
    mqy_file *file = open_file(put_file("source", 0, random_bytes(SIZE), SIZE));
    mqy_segment all = plain_segment(large, 0, 0, SIZE);
    for (int changes = 0; changes < 2; changes++) {
        meddler state = {.file = changes ? "source" : NULL};
        mqy_result wanted = changes ? MQY_ERROR_IO : MQY_ERROR_CANCELLED;
        mqy_file_transfer_desc read = {sizeof read, &all, 1, meddle, &state, .direction = MQY_FILE_READ};
        OK(mqy_file_transfer(the.queue, file, &read));
        FAILS(mqy_queue_finish(the.queue), wanted, "");
        assert_true(state.total <= 2 * PAGE);
        assert_lost(the.queue, large, SIZE - 1, 1, wanted);
    }
}

TEST(a_write_of_bytes_that_turn_out_lost_leaves_the_file_alone)
{
    use_paging(LIMIT);
    specimen large = new_large();
    change(the.queue, &large, 0, SIZE);
    const uint8_t *old = random_bytes(SIZE);
    const char *path = put_file("out", 0, old, SIZE);
    uint64_t transferred[] = {1, 1};
    mqy_segment halves[] = {plain_segment(large.buffer, 0, 0, PAGE),
                            plain_segment(large.buffer, PAGE, PAGE, SIZE - PAGE)};
    for (size_t i = 0; i < COUNT_OF(halves); i++)
        halves[i].transferred = &transferred[i];
    fail_late(the.second_queue, large.buffer, SIZE - 10, 10);
    OK(mqy_file_write(the.queue, open_file_with(path, MQY_FILE_WRITE), halves, 2));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "lost");
    assert_file_holds(path, old, SIZE);
    assert_int_equal(transferred[0] + transferred[1], 0);
}

TEST(a_late_failure_leaves_no_segment_transferred)
{
    use_paging(LIMIT);
    mqy_buffer *large = new_buffer(SIZE);
    uint64_t transferred = 1;
    mqy_segment segments[] = {plain_segment(large, 0, 0, PAGE), plain_segment(large, PAGE, 0, SIZE - PAGE)};
    segments[0].transferred = &transferred;
    OK(mqy_file_read(the.queue, new_file(random_bytes(3 * PAGE), 3 * PAGE), segments, 2));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "");
    assert_int_equal(transferred, 0);
}

TEST(a_write_over_its_own_source_reads_all_of_that_first)
{
    use_paging(LIMIT);
    uint8_t *bytes = random_bytes(SIZE + 100);
    const char *path = put_file("source", 0, bytes, SIZE);
    mqy_source source = {sizeof source, open_file_with(path, MQY_FILE_READ | MQY_FILE_WRITE),
                         .file_offset = 0};
    mqy_segment all =
        plain_segment(new_described((mqy_buffer_desc){.size = SIZE, .source = &source}), 0, 0, SIZE);
    OK(mqy_file_write(the.queue, source.file, &all, 1));
    OK(mqy_queue_finish(the.queue));
    assert_true(stats_now().peak_device_bytes <= LIMIT);
    all.file_offset = 100;
    OK(mqy_file_write(the.queue, source.file, &all, 1));
    OK(mqy_queue_finish(the.queue));
    memmove(bytes + 100, bytes, SIZE);
    assert_file_holds(path, bytes, SIZE + 100);
}

static int release_buffer(void *argument, uint64_t bytes)
{
    mqy_segment *segment = argument;
    if (bytes > 0) {
        mqy_buffer_release(segment->buffer);
        segment->buffer = NULL;
    }
    return 0;
}

TEST(a_progress_function_may_release_the_buffer_between_two_pieces)
{
    use_paging(LIMIT);
    uint64_t transferred = 0;
    mqy_segment all = plain_segment(create_buffer(the.context, SIZE, NULL), 0, 0, SIZE);
    all.transferred = &transferred;
    mqy_file_transfer_desc read = {sizeof read, &all, 1, release_buffer, &all, .direction = MQY_FILE_READ};
    OK(mqy_file_transfer(the.queue, new_file(random_bytes(SIZE), SIZE), &read));
    OK(mqy_queue_finish(the.queue));
    assert_null(all.buffer);
    assert_int_equal(transferred, SIZE);
}

/* ---- As one command ---- */

TEST(a_view_of_its_last_byte_refuses_all_of_it)
{
    use_paging(LIMIT);
    specimen large = new_large();
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, large.buffer, SIZE - 1, 1, MQY_ACCESS_READ, &view));
    FAILS(mqy_buffer_fill(the.queue, large.buffer, 0, SIZE, "x", 1), MQY_ERROR_BUSY, "view");
    OK(mqy_view_end(view));
    assert_intact(the.queue, &large);
}

static mqy_result refuse_to_produce(void *user, void *to, uint64_t size)
{
    (void)to, (void)size;
    *(bool *)user = true;
    return MQY_ERROR_IO;
}

TEST(one_that_overwrites_everything_calls_no_producer)
{
    use_paging(LIMIT);
    bool was_called = false;
    mqy_source source = {sizeof source, .produce = refuse_to_produce, .user = &was_called};
    specimen large = new_unwritten((mqy_buffer_desc){.size = SIZE, .source = &source});
    change(the.queue, &large, 0, SIZE);
    assert_intact(the.queue, &large);

    large.buffer = new_described((mqy_buffer_desc){.size = SIZE, .source = &source});
    uint8_t *mapped = map_now(the.queue, large.buffer, 0, SIZE, OVERWRITE);
    OK(mqy_buffer_unmap(the.queue, large.buffer, memcpy(mapped, large.bytes, SIZE)));
    assert_intact(the.queue, &large);
    assert_false(was_called);
}

static void *fill_with_ones(void *buffer)
{
    mqy_result result = MQY_OK;
    for (int i = 0; i < 2 && result == MQY_OK; i++)
        result = mqy_buffer_fill(the.second_queue, buffer, 0, SIZE, "\1", 1);
    return result == MQY_OK ? buffer : NULL;
}

TEST(another_threads_command_comes_wholly_before_it_or_after)
{
    use_paging(LIMIT);
    mqy_buffer *large = new_buffer(SIZE);
    uint8_t *got[] = {zero_bytes(SIZE), zero_bytes(SIZE)};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, fill_with_ones, large), 0);
    mqy_result result = MQY_OK;
    for (size_t i = 0; i < COUNT_OF(got) && result == MQY_OK; i++) {
        result = mqy_buffer_fill(the.queue, large, 0, SIZE, "\2", 1);
        if (result == MQY_OK)
            result = mqy_buffer_read(the.queue, large, 0, SIZE, got[i]);
    }
    void *outcome;
    pthread_join(thread, &outcome);
    OK(result);
    assert_non_null(outcome);
    OK(mqy_queue_finish(the.queue));
    for (size_t i = 0; i < COUNT_OF(got); i++)
        assert_same_bytes(got[i], got[i] + 1, SIZE - 1);
}

int run_long_commands(void)
{
    const struct CMUnitTest tests[] = {
        CASE(writes_reads_copies_and_fills_go_page_by_page),
        CASE(rects_go_page_by_page),
        CASE(a_rect_takes_no_page_between_its_rows),
        CASE(a_mapping_may_be_larger_than_the_limit),
        CASE(a_prefetch_brings_no_more_than_the_device_may_hold),
        CASE(file_commands_go_page_by_page),
        CASE(elements_that_lie_across_pages_are_converted_whole),
        CASE(a_cancellation_or_a_change_of_the_file_between_two_pieces_ends_the_command),
        CASE(a_write_of_bytes_that_turn_out_lost_leaves_the_file_alone),
        CASE(a_late_failure_leaves_no_segment_transferred),
        CASE(a_write_over_its_own_source_reads_all_of_that_first),
        CASE(a_progress_function_may_release_the_buffer_between_two_pieces),
        CASE(a_view_of_its_last_byte_refuses_all_of_it),
        CASE(one_that_overwrites_everything_calls_no_producer),
        CASE(another_threads_command_comes_wholly_before_it_or_after),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
