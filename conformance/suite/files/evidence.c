/* The route that a transfer takes when nobody asks for one. */
#include "support.h"

#include <sys/mman.h>

#define LONG_READ (MIB + 4097)
#define LONG_WRITE (8 * MIB + 4097)

static sample_file new_unforced_sample(uint64_t size)
{
    need_free_choice();
    need_direct_io();
    return new_sample_file(size, 0);
}

TEST(cached_pages_are_not_read_from_the_disk)
{
    sample_file file = new_unforced_sample(LONG_READ);
    check_plain_read(&file, 1, file.size - 1);
    assert_route(file.handle, "buffered");
    assert_int_equal(spy.direct_calls, 0);
}

TEST(cold_pages_are_read_direct_whatever_mincore_claims)
{
    sample_file file = new_unforced_sample(LONG_READ);
    for (evidence pages = EVIDENCE_COLD; pages <= EVIDENCE_FLATTERING; pages++) {
        spy.pages = pages;
        check_plain_read(&file, 1, file.size - 1);
        assert_route(file.handle, "direct");
    }
    assert_int_equal(spy.direct_calls, spy.reads);
}

static size_t count_cached_pages(int descriptor, uint64_t size)
{
    uint64_t count = divide_up(size, (uint64_t)getpagesize());
    uint8_t *pages = zero_bytes(count);
    void *mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    assert_int_equal(mincore(mapping, size, pages), 0);
    assert_int_equal(munmap(mapping, size), 0);
    size_t cached = 0;
    for (uint64_t i = 0; i < count; i++)
        cached += pages[i] & 1U;
    return cached;
}

/* Skips the test where the pages stay. */
static void drop_first_pages(const sample_file *file, uint64_t size)
{
    int descriptor = open(file->path, O_RDWR);
    assert_true(descriptor >= 0);
    assert_int_equal(fdatasync(descriptor), 0);
    assert_int_equal(posix_fadvise(descriptor, 0, (off_t)size, POSIX_FADV_DONTNEED), 0);
    size_t cached = count_cached_pages(descriptor, size);
    close(descriptor);
    if (cached == 0)
        return;
    MACHINE_LACKS("the file system cannot drop pages");
}

/* The cold part comes first, where no read-ahead reaches it. */
TEST(a_half_cached_file_goes_both_ways_in_one_read)
{
    uint64_t cold = round_up(slot_size(), 2 * MIB); /* the page cache drops only whole huge pages */
    sample_file file = new_unforced_sample(2 * cold);
    specimen to = new_specimen(file.size);
    size_t count = file.size / MIB; /* each is too short to be mapped, or given to the driver */
    mqy_segment *segments = (mqy_segment *)zero_bytes(count * sizeof *segments);
    for (size_t i = 0; i < count; i++)
        segments[i] = plain_segment(to.buffer, i * MIB, i * MIB, MIB);
    drop_first_pages(&file, cold);
    check_read(&file, &to, segments, count);
    assert_route(file.handle, "buffered and direct");
    assert_in_range(spy.direct_bytes, 1, file.size - 1);
}

TEST(short_and_strided_reads_and_sources_stay_buffered_when_cold)
{
    uint64_t row = max_u64(slot_size(), LONG_READ) / 2 + 1001;
    sample_file file = new_unforced_sample(2 * row + BLOCK);
    spy.pages = EVIDENCE_COLD;
    check_plain_read(&file, 0, 256 * KIB);
    assert_route(file.handle, "buffered");

    /* The second row does not fit the first one's slot. */
    specimen to = new_specimen(2 * row);
    mqy_segment rows = in_rows(plain_segment(to.buffer, 0, 0, to.size), row, row + BLOCK);
    check_read(&file, &to, &rows, 1);
    assert_route(file.handle, "buffered");

    mqy_source source = {.struct_size = sizeof source, .file = file.handle};
    mqy_buffer *backed = new_described((mqy_buffer_desc){.size = LONG_READ, .source = &source});
    assert_contents(the.queue, backed, 0, LONG_READ, file.bytes);
    assert_int_equal(spy.direct_calls, 0);
}

TEST(a_cold_file_that_refuses_direct_io_is_read_buffered)
{
    sample_file file = new_unforced_sample(LONG_READ);
    spy.pages = EVIDENCE_COLD;
    spy.direct_call_error = EINVAL;
    check_plain_read(&file, 1, file.size - 1);
    assert_route(file.handle, "buffered");
}

TEST(a_long_write_goes_direct_only_with_a_sync_behind_it)
{
    sample_file file = new_unforced_sample(0);
    specimen from = new_specimen(LONG_WRITE);
    write_file(the.queue, file.handle, from.buffer, 1, 0, LONG_WRITE - 1);
    OK(mqy_queue_finish(the.queue));
    assert_route(file.handle, "buffered");
    assert_int_equal(spy.direct_calls, 0);

    mqy_file *synced = open_file_with(path_of("synced"), MQY_FILE_WRITE | MQY_FILE_CREATE);
    mqy_event *go = hold(the.queue);
    write_file(the.queue, synced, from.buffer, 0, 0, LONG_WRITE);
    OK(mqy_file_sync(the.queue, synced));
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(spy.direct_bytes, LONG_WRITE - LONG_WRITE % BLOCK);
    assert_file_holds(path_of("synced"), from.bytes, LONG_WRITE);
}

int run_file_evidence(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(cached_pages_are_not_read_from_the_disk),
        SPIED_CASE(cold_pages_are_read_direct_whatever_mincore_claims),
        SPIED_CASE(a_half_cached_file_goes_both_ways_in_one_read),
        SPIED_CASE(short_and_strided_reads_and_sources_stay_buffered_when_cold),
        SPIED_CASE(a_cold_file_that_refuses_direct_io_is_read_buffered),
        SPIED_CASE(a_long_write_goes_direct_only_with_a_sync_behind_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
