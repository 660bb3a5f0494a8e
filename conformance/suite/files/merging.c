/* Small segments that lie close in the file share system calls. */
#include "support.h"

enum {
    COUNT = 200,
    FEW = COUNT / 8 /* there is room for a call on each of many workers */
};

/* Shuffled, and never adjacent in the buffer. */
static mqy_segment *evenly_spaced(const specimen *memory, uint64_t size, uint64_t pitch)
{
    mqy_segment *segments = (mqy_segment *)zero_bytes(COUNT * sizeof *segments);
    for (uint64_t i = 0; i < COUNT; i++)
        segments[i] = plain_segment(memory->buffer, i * (size + 1), 3 + i * 77 % COUNT * pitch, size);
    return segments;
}

static unsigned count_reads(uint64_t size, uint64_t pitch)
{
    sample_file file = new_sample_file(3 + COUNT * max_u64(size, pitch), MQY_FILE_ROUTE_BUFFERED);
    specimen to = new_specimen(COUNT * (size + 1));
    spy.reads = 0;
    check_read(&file, &to, evenly_spaced(&to, size, pitch), COUNT);
    return spy.reads;
}

TEST(adjacent_close_and_overlapping_segments_take_few_reads)
{
    assert_in_range(count_reads(512, 512), 1, FEW);
    assert_in_range(count_reads(101, 101), 1, FEW);
    assert_in_range(count_reads(101, 1500), 1, FEW);
    assert_in_range(count_reads(101, 7), 1, FEW);
    assert_in_range(count_reads(101, 0), 1, FEW);
}

TEST(the_gaps_between_distant_segments_are_not_read)
{
    assert_int_equal(count_reads(10, 2 * BLOCK), COUNT);
}

/* These stay in the caller's order, so the first is not the lowest, and some overlap or touch by chance. */
TEST(long_distant_segments_arrive_in_any_order)
{
    uint64_t size = 17 * KIB;
    sample_file file = new_sample_file(3 * COUNT * size, 0);
    specimen to = new_specimen(COUNT * size);
    mqy_segment *segments = (mqy_segment *)zero_bytes(COUNT * sizeof *segments);
    uint64_t seed = 1;
    for (uint64_t i = 0; i < COUNT; i++)
        segments[i] =
            plain_segment(to.buffer, i * size, next_random(&seed) % (3 * COUNT - 1) * size + i % 2, size);
    segments[0].file_offset = (3 * COUNT - 1) * size;
    check_read(&file, &to, segments, COUNT);
}

TEST(narrow_rows_take_few_reads)
{
    sample_file file = new_sample_file(COUNT * KIB, MQY_FILE_ROUTE_BUFFERED);
    specimen to = new_specimen(COUNT * 100);
    mqy_segment rows = in_rows(plain_segment(to.buffer, 0, 1, to.size), 100, KIB);
    check_read(&file, &to, &rows, 1);
    assert_in_range(spy.reads, 1, FEW);
}

TEST(adjacent_segments_take_few_writes)
{
    sample_file file = new_sample_file(10, MQY_FILE_ROUTE_BUFFERED);
    specimen from = new_specimen(COUNT * 102);
    check_write(&file, &from, evenly_spaced(&from, 101, 101), COUNT);
    assert_in_range(spy.writes, 1, FEW);
}

TEST(the_bytes_between_close_writes_are_left_alone)
{
    sample_file file = new_sample_file(COUNT * 102, MQY_FILE_ROUTE_BUFFERED);
    specimen from = new_specimen(COUNT * 102);
    check_write(&file, &from, evenly_spaced(&from, 101, 102), COUNT);
    assert_int_equal(spy.bytes_written, COUNT * 101);
}

int run_file_merging(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(adjacent_close_and_overlapping_segments_take_few_reads),
        SPIED_CASE(the_gaps_between_distant_segments_are_not_read),
        SPIED_CASE(long_distant_segments_arrive_in_any_order),
        SPIED_CASE(narrow_rows_take_few_reads),
        SPIED_CASE(adjacent_segments_take_few_writes),
        SPIED_CASE(the_bytes_between_close_writes_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
