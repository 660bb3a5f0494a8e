/* Routes that the caller asks for, and what happens where they are refused. */
#include "support.h"

#include <sys/mman.h>

#define FILE_SIZE (20 * BLOCK + 123)

typedef struct extent {
    uint64_t offset, size;
} extent;

static const extent awkward[] = {
    {0, 1},         {BLOCK - 1, 2},     {BLOCK, BLOCK},         {BLOCK, BLOCK + 1}, {1, BLOCK - 1},
    {512, 3 * 512}, {BLOCK + 1, 70001}, {FILE_SIZE - 200, 200}, {0, FILE_SIZE},     {FILE_SIZE - 1, 1}};

static void check_awkward_reads(mqy_file_flags route, const char *name)
{
    sample_file file = new_sample_file(FILE_SIZE, route);
    for (size_t i = 0; i < COUNT_OF(awkward); i++) {
        check_plain_read(&file, awkward[i].offset, awkward[i].size);
        if (name)
            assert_route(file.handle, name);
    }
}

/* The last two extend the file: from inside its last block, and past a hole. */
static sample_file check_awkward_writes(mqy_file_flags route)
{
    sample_file file = new_sample_file(FILE_SIZE, route);
    for (size_t i = 0; i < COUNT_OF(awkward); i++)
        check_plain_write(&file, awkward[i].offset, awkward[i].size);
    check_plain_write(&file, file.size - 5, 2 * BLOCK + 1);
    check_plain_write(&file, file.size + 3 * BLOCK, 2 * BLOCK + 1);
    return file;
}

/* More than a slot, unaligned at both ends, and up to the file's last byte. */
static sample_file check_long_read(mqy_file_flags route)
{
    sample_file file = new_sample_file(slot_size() + 3 * BLOCK + 7, route);
    check_plain_read(&file, 4001, file.size - 4001);
    return file;
}

static sample_file check_long_write(mqy_file_flags route)
{
    sample_file file = new_sample_file(2 * BLOCK, route);
    check_plain_write(&file, 4001, slot_size() + 3 * BLOCK);
    return file;
}

TEST(the_buffered_route_is_exact_and_never_direct)
{
    spy.pages = EVIDENCE_COLD;
    check_awkward_reads(MQY_FILE_ROUTE_BUFFERED, "buffered");
    assert_route(check_long_read(MQY_FILE_ROUTE_BUFFERED).handle, "buffered");
    assert_route(check_awkward_writes(MQY_FILE_ROUTE_BUFFERED).handle, "buffered");
    assert_route(check_long_write(MQY_FILE_ROUTE_BUFFERED).handle, "buffered");
    assert_int_equal(spy.direct_opens, 0);
}

TEST(direct_reads_are_exact_at_any_alignment)
{
    need_direct_io();
    check_awkward_reads(MQY_FILE_ROUTE_DIRECT, "direct");
    assert_int_equal(spy.direct_opens, 1);
    assert_route(check_long_read(MQY_FILE_ROUTE_DIRECT).handle, "direct");
    assert_int_equal(spy.direct_calls, spy.reads);
}

TEST(direct_writes_leave_their_neighbours_and_the_files_size_right)
{
    need_direct_io();
    check_awkward_writes(MQY_FILE_ROUTE_DIRECT);
    uint64_t before = spy.direct_bytes;
    sample_file file = check_long_write(MQY_FILE_ROUTE_DIRECT);
    assert_int_equal(spy.direct_bytes - before, slot_size() + 2 * BLOCK); /* all of its whole blocks */
    check_plain_write(&file, BLOCK, 2 * BLOCK);
    assert_route(file.handle, "direct");
}

TEST(direct_transfers_convert_elements_that_straddle_blocks_and_slots)
{
    need_direct_io();
    uint64_t count = slot_size() / 8 + 1000;
    sample_file file = new_sample_file(8 * count + BLOCK, MQY_FILE_ROUTE_DIRECT);
    specimen memory = new_finite_specimen(2 * count + 10);
    mqy_segment segment =
        converting(plain_segment(memory.buffer, 1, 3, 8 * count), MQY_DTYPE_F64, MQY_DTYPE_BF16);
    check_write(&file, &memory, &segment, 1);
    segment.buffer_offset = 6;
    check_read(&file, &memory, &segment, 1);
    assert_route(file.handle, "direct");
}

TEST(a_direct_read_in_partial_mode_stops_inside_the_last_block)
{
    need_direct_io();
    sample_file file = new_sample_file(3 * BLOCK + 5, MQY_FILE_ROUTE_DIRECT);
    specimen to = new_specimen(5 * BLOCK);
    uint64_t moved;
    mqy_segment segment = plain_segment(to.buffer, 0, 100, to.size);
    segment.transferred = &moved;
    check_read(&file, &to, &segment, 1);
}

static ssize_t interrupt_then_give_one_block(int descriptor, void *to, size_t size, off_t offset)
{
    if (spy.reads++ % 2 == 0) {
        errno = EINTR;
        return -1;
    }
    return pread(descriptor, to, min_u64(size, BLOCK), offset);
}

TEST(interrupted_and_short_direct_reads_give_exact_data)
{
    need_direct_io();
    sample_file file = new_sample_file(FILE_SIZE, MQY_FILE_ROUTE_DIRECT);
    set_pread_hook(interrupt_then_give_one_block);
    check_plain_read(&file, 77, FILE_SIZE - 77);
    assert_route(file.handle, "direct");
}

static ssize_t give_one_byte_first(int descriptor, void *to, size_t size, off_t offset)
{
    ssize_t got = pread(descriptor, to, size, offset);
    return spy.reads++ == 0 && got > 0 ? 1 : got;
}

TEST(a_direct_read_that_stops_inside_a_block_is_not_taken_for_the_end)
{
    need_direct_io();
    sample_file file = new_sample_file(FILE_SIZE, MQY_FILE_ROUTE_DIRECT);
    set_pread_hook(give_one_byte_first);
    check_plain_read(&file, 77, FILE_SIZE - 77);
}

static ssize_t end_inside_the_third_block(int descriptor, void *to, size_t size, off_t offset)
{
    const off_t end = 2 * BLOCK + 9;
    ssize_t got = offset < end ? pread(descriptor, to, size, offset) : 0;
    return got > 0 && offset + got > end ? end - offset : got;
}

TEST(a_file_that_shrinks_under_a_direct_read_fails_it)
{
    need_direct_io();
    sample_file file = new_sample_file(FILE_SIZE, MQY_FILE_ROUTE_DIRECT);
    set_pread_hook(end_inside_the_third_block);
    read_file(the.queue, file.handle, new_buffer(FILE_SIZE), 0, 5, 2 * BLOCK + 5);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, file.path);
}

TEST(a_refused_direct_open_falls_back_to_buffered)
{
    spy.direct_open_error = EINVAL;
    check_awkward_reads(MQY_FILE_ROUTE_DIRECT, "buffered");
    assert_int_equal(spy.direct_opens, 1);
    assert_route(check_awkward_writes(MQY_FILE_ROUTE_DIRECT).handle, "buffered");
    assert_int_equal(spy.direct_calls, 0);
}

TEST(a_refusal_after_the_direct_open_falls_back_to_buffered)
{
    need_direct_io();
    const int refusals[] = {EINVAL, EFAULT, ENOSYS, EPERM};
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        spy.direct_call_error = refusals[i];
        spy.direct_calls = 0;
        assert_route(check_long_read(MQY_FILE_ROUTE_DIRECT).handle, "buffered");
        unsigned tried = spy.direct_calls;
        assert_true(tried > 0);
        assert_route(check_long_write(MQY_FILE_ROUTE_DIRECT).handle, "buffered");
        assert_true(spy.direct_calls > tried);
    }
}

TEST(a_bad_sector_under_a_direct_transfer_is_reported)
{
    need_direct_io();
    sample_file file = new_sample_file(FILE_SIZE, MQY_FILE_ROUTE_DIRECT);
    specimen memory = new_specimen(4 * BLOCK);
    spy.direct_call_error = EIO;
    write_file(the.queue, file.handle, memory.buffer, 0, 0, memory.size);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, file.path);
    read_file(the.queue, file.handle, memory.buffer, 0, 0, memory.size);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, file.path);
    assert_lost(the.queue, memory.buffer, 0, 1, MQY_ERROR_IO);
}

TEST(the_mapped_route_is_exact_or_gives_way)
{
    check_awkward_reads(MQY_FILE_ROUTE_MAPPED, NULL);
    assert_route(check_awkward_writes(MQY_FILE_ROUTE_MAPPED).handle, "buffered");
    spy.reads = 0;
    sample_file file = check_long_read(MQY_FILE_ROUTE_MAPPED);
    assert_route(file.handle, spy.reads == 0 ? "mapped" : "buffered");
}

TEST(a_file_that_cannot_be_mapped_is_read_buffered)
{
    spy.map_error = ENODEV;
    assert_route(check_long_read(MQY_FILE_ROUTE_MAPPED).handle, "buffered");
}

static const char *doomed_path;

static int populate_and_cut(void *start, size_t size, int advice)
{
    int result = madvise(start, size, advice);
    return advice == MADV_POPULATE_READ && truncate(doomed_path, BLOCK) != 0 ? -1 : result;
}

static ssize_t cut_and_read(int descriptor, void *to, size_t size, off_t offset)
{
    return truncate(doomed_path, BLOCK) != 0 ? -1 : pread(descriptor, to, size, offset);
}

TEST(a_file_that_is_cut_short_under_a_mapped_read_fails_it)
{
    sample_file file = new_sample_file(FILE_SIZE, MQY_FILE_ROUTE_MAPPED);
    doomed_path = file.path;
    replace_calls((mqy_system_calls){.madvise = populate_and_cut, .pread = cut_and_read});
    read_file(the.queue, file.handle, new_buffer(FILE_SIZE), 0, 0, FILE_SIZE);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, file.path);
}

TEST(the_driver_route_is_exact_or_gives_way)
{
    check_awkward_reads(MQY_FILE_ROUTE_DRIVER, NULL);
    check_awkward_writes(MQY_FILE_ROUTE_DRIVER);
    spy.reads = 0;
    sample_file file = check_long_read(MQY_FILE_ROUTE_DRIVER);
    assert_int_equal(route_is(file.handle, "driver"), spy.reads == 0);
}

int run_file_routes(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(the_buffered_route_is_exact_and_never_direct),
        SPIED_CASE(direct_reads_are_exact_at_any_alignment),
        SPIED_CASE(direct_writes_leave_their_neighbours_and_the_files_size_right),
        SPIED_CASE(direct_transfers_convert_elements_that_straddle_blocks_and_slots),
        SPIED_CASE(a_direct_read_in_partial_mode_stops_inside_the_last_block),
        SPIED_CASE(interrupted_and_short_direct_reads_give_exact_data),
        SPIED_CASE(a_direct_read_that_stops_inside_a_block_is_not_taken_for_the_end),
        SPIED_CASE(a_file_that_shrinks_under_a_direct_read_fails_it),
        SPIED_CASE(a_refused_direct_open_falls_back_to_buffered),
        SPIED_CASE(a_refusal_after_the_direct_open_falls_back_to_buffered),
        SPIED_CASE(a_bad_sector_under_a_direct_transfer_is_reported),
        SPIED_CASE(the_mapped_route_is_exact_or_gives_way),
        SPIED_CASE(a_file_that_cannot_be_mapped_is_read_buffered),
        SPIED_CASE(a_file_that_is_cut_short_under_a_mapped_read_fails_it),
        SPIED_CASE(the_driver_route_is_exact_or_gives_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_file_evidence() + run_file_descriptors() +
           run_file_shortage();
}
