/* Files that change under sources, under unchanging handles, and during plain reads. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#define SIZE (6 * BLOCK)
#define CHANGED "has changed"

static specimen backed_by(mqy_file *file, const uint8_t *contents, uint64_t offset, uint64_t size)
{
    mqy_source source = {.struct_size = sizeof source, .file = file, .file_offset = offset};
    return (specimen){new_described((mqy_buffer_desc){.size = size, .source = &source}),
                      copy_of(contents + offset, size), size};
}

static specimen middle_of(const sample_file *file)
{
    return backed_by(file->handle, file->bytes, BLOCK, 2 * BLOCK);
}

/* As another program would. It flips a bit, or appends a byte. */
static void write_from_outside(const char *path, uint64_t offset)
{
    uint8_t byte = 0;
    int descriptor = open(path, O_RDWR);
    bool has_read = pread(descriptor, &byte, 1, (off_t)offset) >= 0;
    byte ^= 0x20;
    if (!has_read || pwrite(descriptor, &byte, 1, (off_t)offset) != 1 || close(descriptor) != 0)
        abort(); /* this may be a worker, which cannot fail a test */
}

static mqy_result try_use(mqy_buffer *buffer, uint64_t offset, uint64_t size)
{
    OK(mqy_buffer_read(the.queue, buffer, offset, size, zero_bytes(size)));
    return mqy_queue_finish(the.queue);
}

static mqy_result try_read(mqy_file *file, mqy_segment segment)
{
    OK(mqy_file_read(the.queue, file, &segment, 1));
    return mqy_queue_finish(the.queue);
}

static void write_ourselves(mqy_file *file, uint64_t offset, uint64_t size)
{
    write_file(the.queue, file, new_specimen(size).buffer, 0, offset, size);
    OK(mqy_queue_finish(the.queue));
}

/* ---- Sources ---- */

TEST(a_source_that_another_program_has_written_gives_an_error_by_every_way)
{
    const mqy_file_flags routes[] = {0, MQY_FILE_ROUTE_DIRECT, MQY_FILE_ROUTE_MAPPED, MQY_FILE_ROUTE_DRIVER};
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        sample_file file = new_sample_file(SIZE, routes[i]);
        specimen plain = middle_of(&file);
        mqy_source widening = {sizeof widening, file.handle, 0, MQY_DTYPE_F16, .buffer_type = MQY_DTYPE_F32};
        mqy_buffer *converted = new_described((mqy_buffer_desc){.size = SIZE, .source = &widening});
        assert_contents(the.queue, plain.buffer, 0, 100, plain.bytes);
        write_from_outside(file.path, BLOCK + 500);

        FAILS(try_use(plain.buffer, 0, plain.size), MQY_ERROR_IO, CHANGED);
        FAILS(try_use(converted, 0, SIZE), MQY_ERROR_IO, file.path);
        FAILS(try_use(converted, 1, 5), MQY_ERROR_IO, CHANGED);
        void *address;
        OK(mqy_buffer_map(the.queue, plain.buffer, 400, 200, MQY_ACCESS_READ, &address));
        FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, CHANGED);
        OK(mqy_buffer_unmap(the.queue, plain.buffer, address));
        (void)mqy_queue_finish(the.queue);
        assert_contents(the.queue, plain.buffer, 0, 100, plain.bytes); /* what had arrived stays */

        specimen later = backed_by(file.handle, read_whole(file.path).bytes, 0, SIZE);
        assert_intact(the.queue, &later);
    }
}

static int stamp_coarsely(int descriptor, struct stat *status)
{
    int result = fstat(descriptor, status);
    status->st_mtim.tv_nsec -= status->st_mtim.tv_nsec % 10000000;
    return result;
}

TEST(a_write_right_after_another_is_seen_where_times_are_coarse)
{
    replace_calls((mqy_system_calls){.fstat = stamp_coarsely});
    for (int round = 0; round < 6; round++) {
        sample_file file = new_sample_file(SIZE, 0);
        specimen backed = middle_of(&file);
        if (round % 2)
            write_ourselves(file.handle, 0, 1);
        write_from_outside(file.path, BLOCK);
        FAILS(try_use(backed.buffer, 0, 1), MQY_ERROR_IO, CHANGED);
    }
}

/* As a kernel before 6.13 does for every write. */
static void stamp_by_tick(int descriptor)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    clock_gettime(CLOCK_REALTIME_COARSE, &times[1]);
    futimens(descriptor, times);
}

static ssize_t write_by_tick(int descriptor, const void *from, size_t size, off_t offset)
{
    ssize_t put = pwrite(descriptor, from, size, offset);
    stamp_by_tick(descriptor);
    return put;
}

static void write_in_passing(void *path, mqy_result status)
{
    int descriptor = open(path, O_WRONLY);
    if (status != MQY_OK || write_by_tick(descriptor, "new", 3, BLOCK) != 3 || close(descriptor) != 0)
        abort();
}

TEST(a_write_between_two_of_ours_is_seen_though_all_fall_in_one_tick)
{
    sample_file file = new_sample_file(SIZE, 0);
    struct stat status;
    assert_int_equal(stat(file.path, &status), 0);
    if (status.st_mtim.tv_nsec % 1000000 == 0)
        MACHINE_LACKS("the file system rounds times");
    specimen backed = middle_of(&file);
    mqy_buffer *from = new_specimen(1).buffer;
    replace_calls((mqy_system_calls){.pwrite = write_by_tick});
    mqy_event *go = hold(the.queue);
    write_file(the.queue, file.handle, from, 0, 0, 1);
    OK(mqy_queue_callback(the.queue, write_in_passing, (void *)file.path));
    write_file(the.queue, file.handle, from, 0, 1, 1);
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    FAILS(try_use(backed.buffer, 0, 3), MQY_ERROR_IO, CHANGED);
}

TEST(a_source_outlasts_changes_of_its_name_and_mode)
{
    sample_file file = new_sample_file(SIZE, 0);
    specimen backed = middle_of(&file);
    assert_int_equal(chmod(file.path, 0400), 0);
    assert_int_equal(link(file.path, path_of("second")), 0);
    assert_int_equal(rename(new_sample_file(SIZE, 0).path, file.path), 0);
    assert_contents(the.queue, backed.buffer, 0, 10, backed.bytes);
    assert_int_equal(unlink(path_of("second")), 0);
    assert_intact(the.queue, &backed);
}

static void write_in_another_context(const char *path, uint64_t offset)
{
    mqy_context *context = open_context();
    mqy_queue *queue;
    mqy_file *file;
    mqy_segment segment = {sizeof segment, .file_offset = offset, .file_size = 1, .pointer = random_bytes(1)};
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    OK(mqy_file_open(context, path, MQY_FILE_WRITE, &file));
    OK(mqy_file_write(queue, file, &segment, 1));
    OK(mqy_file_sync(queue, file));
    OK(mqy_queue_finish(queue));
    mqy_file_release(file);
    mqy_queue_release(queue);
    mqy_context_release(context);
}

TEST(our_writes_through_any_handle_spoil_only_the_bytes_that_they_overwrite)
{
    sample_file file = new_sample_file(SIZE, 0);
    specimen backed = middle_of(&file);
    mqy_file *wrapped;
    int descriptor = open(file.path, O_WRONLY | O_APPEND);
    OK(mqy_file_wrap(the.context, descriptor, MQY_FILE_WRITE, &wrapped));
    close(descriptor);
    assert_int_equal(link(file.path, path_of("second")), 0);

    write_ourselves(file.handle, 0, BLOCK);
    write_ourselves(keep_file(wrapped), 3 * BLOCK, 2 * SIZE);
    write_in_another_context(path_of("second"), 4 * SIZE);
    assert_contents(the.queue, backed.buffer, 0, 10, backed.bytes);

    write_in_another_context(path_of("second"), BLOCK + 1000);
    write_ourselves(wrapped, 3 * BLOCK - 1, 5);
    FAILS(try_use(backed.buffer, 1000, 1), MQY_ERROR_IO, "[5096, 5097)");
    FAILS(try_use(backed.buffer, backed.size - 2, 2), MQY_ERROR_IO, CHANGED);
    assert_contents(the.queue, backed.buffer, 0, 1000, backed.bytes);
    assert_contents(the.queue, backed.buffer, 1001, backed.size - 1002, backed.bytes + 1001);
}

TEST(our_write_does_not_hide_an_earlier_one_from_outside)
{
    sample_file file = new_sample_file(SIZE, 0);
    specimen backed = middle_of(&file);
    write_from_outside(file.path, BLOCK);
    write_ourselves(file.handle, SIZE, 10);
    FAILS(try_use(backed.buffer, 0, 1), MQY_ERROR_IO, CHANGED);
}

TEST(a_source_is_read_while_our_appends_run)
{
    sample_file file = new_sample_file(SIZE, 0);
    specimen backed = backed_by(file.handle, file.bytes, 0, SIZE);
    specimen added = new_specimen(BLOCK);
    for (uint64_t at = 0; at < SIZE; at += BLOCK / 8) {
        write_file(the.second_queue, file.handle, added.buffer, 0, SIZE + 8 * at, BLOCK);
        assert_contents(the.queue, backed.buffer, at, BLOCK / 8, backed.bytes + at);
    }
    OK(mqy_queue_finish(the.second_queue));
}

static ssize_t write_at_gate(int descriptor, const void *from, size_t size, off_t offset)
{
    spy.writes++;
    wait_at_gate();
    return pwrite(descriptor, from, size, offset);
}

TEST(a_source_that_is_made_during_our_write_of_it_gives_an_error)
{
    sample_file file = new_sample_file(SIZE, 0);
    mqy_buffer *from = new_specimen(10).buffer;
    replace_calls((mqy_system_calls){.pwrite = write_at_gate});
    close_gate();
    write_file(the.second_queue, file.handle, from, 0, BLOCK, 10);
    ASSERT_SOON(spy.writes > 0);
    specimen backed = middle_of(&file);
    open_gate();
    OK(mqy_queue_finish(the.second_queue));
    FAILS(try_use(backed.buffer, 0, 10), MQY_ERROR_IO, CHANGED);
    assert_contents(the.queue, backed.buffer, 10, 100, backed.bytes + 10);
}

TEST(a_buffer_that_is_written_back_to_its_source_stays_usable)
{
    spill_to(TIER_PINNED);
    sample_file file = new_sample_file(SIZE, 0);
    specimen backed = middle_of(&file);
    specimen twin = middle_of(&file);
    change(the.queue, &backed, 100, 50);
    write_file(the.queue, file.handle, new_sub_buffer(backed.buffer, 7, backed.size - 7), 3, BLOCK + 10,
               backed.size - 10);
    evict_all(the.queue);
    assert_intact(the.queue, &backed);
    memcpy(file.bytes + BLOCK, backed.bytes, backed.size);
    assert_file_intact(&file);
    FAILS(try_use(twin.buffer, 0, twin.size), MQY_ERROR_IO, CHANGED);

    write_file(the.queue, file.handle, backed.buffer, 0, BLOCK + 1, 20); /* one byte off */
    evict_all(the.queue);
    FAILS(try_use(backed.buffer, 0, 20), MQY_ERROR_IO, CHANGED);
}

#define CELL UINT64_C(8)

enum {
    CELLS = 24,
    SOURCES = 10
};

typedef struct modelled_source {
    specimen backed;
    uint64_t first;
    uint32_t cells, overwritten; /* a bit for each cell of the file */
} modelled_source;

static uint32_t cells_of(uint64_t first, uint64_t count)
{
    return ((UINT32_C(1) << count) - 1) << first;
}

/* It writes a source's own bytes back where that still has them, and otherwise new ones. */
static void write_cells(mqy_file *file, modelled_source *sources, size_t count, uint64_t *seed)
{
    uint64_t first = next_random(seed) % (CELLS - 2);
    uint64_t length = 1 + next_random(seed) % 3;
    uint32_t cells = cells_of(first, length);
    const modelled_source *from = &sources[next_random(seed) % count];
    bool goes_back = (cells & from->cells & ~from->overwritten) == cells;
    if (goes_back)
        write_file(the.queue, file, from->backed.buffer, (first - from->first) * CELL, first * CELL,
                   length * CELL);
    else
        write_ourselves(file, first * CELL, length * CELL);
    OK(mqy_queue_finish(the.queue));
    for (modelled_source *each = sources; each < sources + count; each++)
        each->overwritten |= goes_back && each == from ? 0 : cells;
}

TEST(sources_of_any_age_lose_just_the_bytes_that_we_have_overwritten_since)
{
    spill_to(TIER_PINNED);
    sample_file file = new_sample_file(CELLS * CELL, 0);
    modelled_source sources[SOURCES];
    uint64_t seed = 1;
    for (size_t made = 0; made < SOURCES; made++) {
        uint64_t first = next_random(&seed) % (CELLS / 2);
        uint64_t length = CELLS / 2 - next_random(&seed) % 4;
        sources[made] = (modelled_source){
            backed_by(file.handle, read_whole(file.path).bytes, first * CELL, length * CELL), first,
            cells_of(first, length), 0};
        for (int i = 0; i < 3; i++)
            write_cells(file.handle, sources, made + 1, &seed);
    }
    evict_all(the.queue);
    for (const modelled_source *each = sources; each < sources + SOURCES; each++) {
        for (uint64_t at = 0; at < each->backed.size; at += CELL) {
            if (each->overwritten & cells_of(each->first + at / CELL, 1))
                FAILS(try_use(each->backed.buffer, at, CELL), MQY_ERROR_IO, CHANGED);
            else
                assert_contents(the.queue, each->backed.buffer, at, CELL, each->backed.bytes + at);
        }
    }
}

/* ---- MQY_FILE_UNCHANGING ---- */

TEST(an_unchanging_file_fails_its_reads_and_later_sources_once_it_has_changed)
{
    sample_file file = new_sample_file(SIZE, MQY_FILE_UNCHANGING);
    check_plain_read(&file, 0, SIZE);
    write_from_outside(file.path, 0);
    mqy_segment segment = plain_segment(new_buffer(10), 0, 0, 10);
    FAILS(try_read(file.handle, segment), MQY_ERROR_IO, CHANGED);
    FAILS(try_use(middle_of(&file).buffer, 0, 1), MQY_ERROR_IO, CHANGED);

    uint64_t moved;
    segment.transferred = &moved;
    assert_int_equal(truncate(file.path, 0), 0);
    FAILS(try_read(file.handle, segment), MQY_ERROR_IO, CHANGED);
}

TEST(an_unchanging_file_is_read_between_the_bytes_that_we_have_written)
{
    sample_file file = new_sample_file(SIZE, MQY_FILE_UNCHANGING);
    check_plain_write(&file, BLOCK + 16, BLOCK - 16);
    specimen to = new_specimen(SIZE);
    mqy_segment rows = in_rows(plain_segment(to.buffer, 0, 0, 4 * 16), 16, BLOCK);
    check_read(&file, &to, &rows, 1);
    rows.file_offset = 1;
    FAILS(try_read(file.handle, rows), MQY_ERROR_IO, CHANGED);
    specimen backed = middle_of(&file);
    assert_contents(the.queue, backed.buffer, 0, 16, backed.bytes);
    FAILS(try_use(backed.buffer, 16, 1), MQY_ERROR_IO, CHANGED);
}

/* ---- Plain reads ---- */

static struct {
    const char *path;
    uint64_t offset;
    atomic_bool is_due;
} intruder;

/* The first read is followed by a write, which has a time of its own however coarse the clock is. */
static ssize_t read_and_intrude(int descriptor, void *to, size_t size, off_t offset)
{
    ssize_t got = pread(descriptor, to, size, offset);
    if (offset == 0 && atomic_exchange(&intruder.is_due, false)) {
        write_from_outside(intruder.path, intruder.offset);
        utimensat(AT_FDCWD, intruder.path, (struct timespec[]){{1, 1}, {1, 1}}, 0);
    }
    return got;
}

static sample_file file_with_intruder(uint64_t size, uint64_t offset)
{
    sample_file file = new_sample_file(size, MQY_FILE_ROUTE_BUFFERED);
    intruder.path = file.path;
    intruder.offset = offset;
    intruder.is_due = true;
    set_pread_hook(read_and_intrude);
    return file;
}

static mqy_segment shaped(int shape, mqy_buffer *to, uint64_t size)
{
    mqy_segment segment = plain_segment(to, 3, 0, size);
    if (shape == 1)
        return converting(segment, MQY_DTYPE_F16, MQY_DTYPE_F32);
    return shape == 2 ? in_rows(plain_segment(to, 3, 0, size / 10 * 6), 6, 10) : segment;
}

TEST(a_read_whose_bytes_change_meanwhile_fails)
{
    for (int shape = 0; shape < 3; shape++) {
        sample_file file = file_with_intruder(SIZE, 1);
        FAILS(try_read(file.handle, shaped(shape, new_buffer(3 * SIZE), SIZE)), MQY_ERROR_IO, CHANGED);
    }
    mqy_segment on_host = {sizeof on_host, .file_size = SIZE, .pointer = zero_bytes(SIZE)};
    FAILS(try_read(file_with_intruder(SIZE, 1).handle, on_host), MQY_ERROR_IO, CHANGED);
}

TEST(a_read_succeeds_while_the_file_grows_or_is_written_elsewhere)
{
    uint64_t size = slot_size() + 10;
    specimen to = new_specimen(2 * size + 3);
    for (int shape = 0; shape < 3; shape++) {
        const uint64_t elsewhere[] = {size + 1, size,
                                      7}; /* its end; the byte behind the read; between rows */
        sample_file file = file_with_intruder(size + 1, elsewhere[shape]);
        mqy_segment segment = shaped(shape, to.buffer, size);
        check_read(&file, &to, &segment, 1);
        assert_false(intruder.is_due);
    }
}

TEST(an_image_whose_file_changes_during_its_load_gets_one_state_of_it)
{
    sample picture = new_sample(object_image());
    mqy_image_region all = whole_region(&picture);
    sample_file file = file_with_intruder(OBJECT, 1);
    OK(mqy_image_load(the.queue, picture.image, &all, file.handle, 0, 0, 0));
    OK(mqy_queue_finish(the.queue));
    assert_false(intruder.is_due);
    picture.pixels = read_whole(file.path).bytes;
    assert_sample(the.queue, &picture);
}

int run_file_changes(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(a_source_that_another_program_has_written_gives_an_error_by_every_way),
        SPIED_CASE(a_write_right_after_another_is_seen_where_times_are_coarse),
        SPIED_CASE(a_write_between_two_of_ours_is_seen_though_all_fall_in_one_tick),
        SPIED_CASE(a_source_outlasts_changes_of_its_name_and_mode),
        SPIED_CASE(our_writes_through_any_handle_spoil_only_the_bytes_that_they_overwrite),
        SPIED_CASE(our_write_does_not_hide_an_earlier_one_from_outside),
        SPIED_CASE(a_source_is_read_while_our_appends_run),
        SPIED_CASE(a_source_that_is_made_during_our_write_of_it_gives_an_error),
        SPIED_CASE(a_buffer_that_is_written_back_to_its_source_stays_usable),
        SPIED_CASE(sources_of_any_age_lose_just_the_bytes_that_we_have_overwritten_since),
        SPIED_CASE(an_unchanging_file_fails_its_reads_and_later_sources_once_it_has_changed),
        SPIED_CASE(an_unchanging_file_is_read_between_the_bytes_that_we_have_written),
        SPIED_CASE(a_read_whose_bytes_change_meanwhile_fails),
        SPIED_CASE(a_read_succeeds_while_the_file_grows_or_is_written_elsewhere),
        SPIED_CASE(an_image_whose_file_changes_during_its_load_gets_one_state_of_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
