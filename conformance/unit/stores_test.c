/* Rects and pieces between memory, devices and stores, against plain arrays. */
#include "base/regular_file.h"
#include "cache/cache_file.h"
#include "plain_device.h"
#include "source/segment_list.h"
#include "transfer/host_move.h"
#include "transfer/staged_copy.h"
#include "transfer/zero_store.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define OK(call) assert_int_equal(call, MQY_OK)
#define SIZE (6 * MIB + 1234)
#define BLOCKS divide_up(SIZE, CHECKED_BLOCK)

/* The first five can be written. */
enum {
    HOST,
    DEVICE,
    OTHER_DEVICE,
    CACHE,
    OTHER_CACHE,
    SOURCE,
    PLAIN_FILE,
    ZEROS,
    KINDS
};

typedef struct system_call_counts {
    atomic_size_t opens, reads, writes, looks;
} system_call_counts;

static char folder_path[] = "stores-test-XXXXXX";
static char file_path[64];
static cache_folder *folder;
static mqy_file *file;
static plain_device devices[2];
static move_end ends[KINDS];
static char *expected[KINDS];
static char seen[SIZE];
static unsigned seed = 1;
static system_call_counts calls;
static atomic_size_t bytes_until_full = SIZE_MAX;

/* In place of the queues': a cache file releases its save, and these have none. */
void command_release(command *self)
{
    assert_null(self);
}

/* ---- System calls ---- */

static int counted_open(int at, const char *path, int flags, mode_t mode)
{
    calls.opens++;
    return openat(at, path, flags, mode);
}

static int counted_look(int descriptor, struct stat *status)
{
    calls.looks++;
    return fstat(descriptor, status);
}

static ssize_t counted_read(int descriptor, void *to, size_t size, off_t offset)
{
    calls.reads++;
    return pread(descriptor, to, size, offset);
}

static ssize_t counted_write(int descriptor, const void *from, size_t size, off_t offset)
{
    calls.writes++;
    size = min_u64(size, bytes_until_full);
    if (bytes_until_full != SIZE_MAX)
        bytes_until_full -= size;
    return pwrite(descriptor, from, size, offset);
}

/* ---- The places ---- */

static uint64_t below(uint64_t bound)
{
    return (uint64_t)rand_r(&seed) % bound;
}

static char *random_bytes(void)
{
    char *bytes = malloc(SIZE);
    assert_non_null(bytes);
    uint64_t state = below(RAND_MAX);
    for (uint64_t i = 0; i < SIZE; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        bytes[i] = (char)(state >> 56);
    }
    return bytes;
}

static move_end store_end(void *bytes)
{
    return (move_end){.at = {bytes, 0}, .is_store = true};
}

static void add_memory(int kind, mqy_port *port)
{
    expected[kind] = random_bytes();
    ends[kind] = (move_end){.port = port, .at = {malloc(SIZE), 0}};
    memcpy(ends[kind].at.memory, expected[kind], SIZE);
}

/* Nothing is written yet. */
static void add_cache_file(int kind)
{
    cache_file *created;
    OK(cache_file_create(folder, SIZE, &created));
    ends[kind] = store_end(created);
    expected[kind] = calloc(1, SIZE);
}

/* A run, a gap, rows, and bytes that are widened from BF16 to F32. */
static void add_source(const char *in_file)
{
    const mqy_source_segment segments[] = {
        {sizeof *segments, file, 0, 77, .file_size = 3 * MIB},
        {sizeof *segments, file, 3 * MIB + 999, 5, 1000000, .row_size = 100, .row_pitch = 300},
        {sizeof *segments, file, 5 * MIB + 1, 10, MIB / 2, MQY_DTYPE_BF16, .buffer_type = MQY_DTYPE_F32}};
    char *bytes = expected[SOURCE] = calloc(1, SIZE);
    memcpy(bytes, in_file + 77, 3 * MIB);
    for (uint64_t i = 0; i < 1000000; i++)
        bytes[3 * MIB + 999 + i] = in_file[5 + i / 100 * 300 + i % 100];
    for (uint64_t i = 0; i < MIB / 4; i++)
        memcpy(bytes + 5 * MIB + 1 + 4 * i + 2, in_file + 10 + 2 * i, 2);
    source *created;
    OK(segment_list_create(&(mqy_source){.segments = segments, .segment_count = COUNT_OF(segments)}, NULL,
                           SIZE, &created));
    ends[SOURCE] = store_end(created);
}

static void add_file(void)
{
    char *bytes = expected[PLAIN_FILE] = random_bytes();
    for (uint64_t i = 11; i < 10 + MIB / 2; i += 2)
        bytes[i] &= ~0x40; /* a conversion may change a NaN */
    int descriptor = open(file_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    OK(regular_file_write(descriptor, file_path, 0, SIZE, bytes));
    close(descriptor);
    OK(file_open(NULL, file_path, MQY_FILE_READ | MQY_FILE_UNCHANGING, &file));
    ends[PLAIN_FILE] = store_end(object_retain(&file->store.object));
}

static int set_up(void **state)
{
    (void)state;
    OK(folder_open(folder_path, false, &folder));
    add_memory(HOST, NULL);
    for (int i = 0; i < 2; i++) {
        OK(plain_device_open(&devices[i], MOST_IO_THREADS));
        add_memory(DEVICE + i, plain_device_port(&devices[i]));
        add_cache_file(CACHE + i);
    }
    add_file();
    add_source(expected[PLAIN_FILE]);
    ends[ZEROS] = store_end(zero_store());
    expected[ZEROS] = calloc(1, SIZE);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    for (int kind = 0; kind < KINDS; kind++) {
        if (ends[kind].is_store)
            object_release(ends[kind].at.memory);
        else
            free(ends[kind].at.memory);
        free(expected[kind]);
    }
    for (int i = 0; i < 2; i++)
        staged_port_close(&devices[i].staged);
    object_release(&file->object);
    object_release(&folder->object);
    return unlink(file_path);
}

/* ---- Moves ---- */

static move rect(int to, int from, uint64_t offset, uint64_t width, uint64_t rows, uint64_t pitch)
{
    move work = {ends[to], ends[from], .extent = {width, rows, 1}};
    work.to.at.offset = work.from.at.offset = offset;
    work.to.pitches = work.from.pitches = (mqy_pitches){pitch, pitch * rows};
    return work;
}

static move run_of(int to, int from, uint64_t offset, uint64_t size)
{
    return rect(to, from, offset, size, 1, size);
}

static mqy_result run(move work)
{
    return move_port(&work) ? staged_copy_run(&work, (staged_route){0}) : host_move_run(&work);
}

static void note(int to, int from, const move *work)
{
    char *target = expected[to] + work->to.at.offset;
    const char *origin = expected[from] + work->from.at.offset;
    for (uint64_t row = 0; !work->pieces && row < work->extent.height; row++)
        memcpy(target + row * work->to.pitches.row, origin + row * work->from.pitches.row,
               work->extent.width);
    for (uint64_t i = 0, done = 0; i < work->piece_count; done = work->pieces[i++].packed_end)
        memcpy(target + work->pieces[i].to, origin + work->pieces[i].from, work->pieces[i].packed_end - done);
}

static void apply(int to, int from, move work)
{
    calls = (system_call_counts){0};
    OK(run(work));
    note(to, from, &work);
}

static void assert_as_expected(int kind)
{
    if (ends[kind].is_store)
        OK(run((move){host_end(seen), ends[kind], .extent = linear_extent(SIZE)}));
    assert_true(memcmp(ends[kind].is_store ? seen : ends[kind].at.memory, expected[kind], SIZE) == 0);
}

static move random_rect(int to, int from)
{
    static const uint64_t scales[] = {4, 40, 6000, 3 * CHECKED_BLOCK};
    uint64_t width = 1 + below(scales[below(4)]);
    uint64_t pitches[2];
    for (int i = 0; i < 2; i++)
        pitches[i] = width + (below(5) ? below(scales[below(4)]) : 0);
    uint64_t rows = 1 + below(SIZE / max_u64(pitches[0], pitches[1]));
    move work = rect(to, from, below(SIZE - (rows - 1) * pitches[0] - width + 1), width, rows, pitches[0]);
    work.from.at.offset = below(SIZE - (rows - 1) * pitches[1] - width + 1);
    work.from.pitches = (mqy_pitches){pitches[1], rows * pitches[1]};
    return work;
}

static move random_pieces(int to, int from)
{
    static move_piece pieces[2000];
    move work = run_of(to, from, 0, 0);
    uint64_t scale = below(2) ? 100 : 5000;
    for (uint64_t at = below(CHECKED_BLOCK); work.piece_count < COUNT_OF(pieces); at += below(scale)) {
        uint64_t size = 1 + below(below(100) ? scale : 3 * CHECKED_BLOCK);
        if (at + size > SIZE)
            break;
        pieces[work.piece_count++] = (move_piece){at, at, work.extent.width += size};
        at += size;
    }
    work.pieces = pieces;
    return work;
}

/* ---- Tests ---- */

static void rects_and_pieces_arrive_between_any_two_places(void **state)
{
    (void)state;
    apply(CACHE, HOST, run_of(CACHE, HOST, 0, SIZE));
    apply(OTHER_CACHE, ZEROS, run_of(OTHER_CACHE, ZEROS, 0, SIZE));
    for (int round = 0; round < 5; round++) {
        for (int to = 0; to <= OTHER_CACHE; to++) {
            for (int from = KINDS - 1; from >= 0; from--) {
                if (from == to)
                    continue;
                apply(to, from, round == 2 ? random_pieces(to, from) : random_rect(to, from));
                assert_as_expected(to);
            }
        }
    }
}

static void a_cache_file_touches_each_block_once(void **state)
{
    (void)state;
    uint64_t rows = SIZE / 16;
    apply(CACHE, SOURCE, rect(CACHE, SOURCE, 0, 2, rows, 16));
    assert_int_equal(calls.writes, BLOCKS);
    apply(CACHE, DEVICE, rect(CACHE, DEVICE, 7, 2, rows, 16));
    assert_true(calls.opens == 1 && calls.reads == BLOCKS && calls.writes == BLOCKS);
    apply(HOST, CACHE, rect(HOST, CACHE, 7, 2, rows, 16));
    assert_true(calls.opens == 1 && calls.reads == BLOCKS && calls.writes == 0);
    apply(HOST, CACHE, rect(HOST, CACHE, 7, 2, 5, MIB));
    assert_int_equal(calls.reads, 5);
    apply(CACHE, HOST, run_of(CACHE, HOST, 0, 2 * MIB));
    assert_true(calls.opens == 1 && calls.reads == 0 && calls.writes == 1);

    move_piece pieces[512];
    for (uint64_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = (move_piece){i * 8 * KIB, i * 8 * KIB, (i + 1) * 4 * KIB};
    apply(CACHE, HOST,
          (move){ends[CACHE], ends[HOST], linear_extent(2 * MIB), pieces, .piece_count = COUNT_OF(pieces)});
    assert_true(calls.opens == 2 && calls.reads == 64 && calls.writes == 64);
    assert_as_expected(CACHE);
    assert_as_expected(HOST);
}

static void near_rows_of_a_file_share_reads_and_all_share_one_check(void **state)
{
    (void)state;
    for (int from = SOURCE; from <= PLAIN_FILE; from++) {
        apply(HOST, from, rect(HOST, from, 3, 8, 2 * MIB / 32, 32));
        assert_true(calls.reads == 2 * MIB / (32 * KIB) && calls.looks == 1);
        apply(HOST, from, rect(HOST, from, 3, 8, 300, 10000));
        assert_true(calls.reads == 300 && calls.looks == 1);
        assert_as_expected(HOST);
    }
}

static void only_an_overwritten_row_of_a_file_fails_its_read(void **state)
{
    (void)state;
    written_range range = {77 + 20000, .end = 77 + 20004};
    written_ranges_sort(&range, 1);
    own_write write = {.ranges = &range, .count = 1};
    OK(file_hold(file));
    OK(own_write_begin(&write, file));
    own_write_end(&write, file);
    file_let_go(file);
    for (int from = SOURCE; from <= PLAIN_FILE; from++) {
        uint64_t start = from == SOURCE ? 0 : 77;
        apply(HOST, from, rect(HOST, from, start + 4, 6, 5000, 10));
        assert_as_expected(HOST);
        assert_int_equal(run(rect(OTHER_CACHE, from, start + 4, 7, 5000, 10)), MQY_ERROR_IO);
    }
}

static void damage_second_block(void)
{
    cache_file *damaged = ends[CACHE].at.memory;
    file_use use;
    OK(cache_file_open_for_use(damaged, true, &use));
    char changed = (char)~expected[CACHE][CHECKED_BLOCK];
    OK(regular_file_write(use.descriptor, "", CONTENTS_OFFSET + CHECKED_BLOCK, 1, &changed));
    OK(cache_file_end_write(damaged, &use, cache_file_review(damaged, &use, false)));
}

static void damage_is_exact_and_takes_no_memory_for_each_row(void **state)
{
    (void)state;
    apply(CACHE, HOST, run_of(CACHE, HOST, 0, SIZE));
    damage_second_block();
    apply(HOST, CACHE, rect(HOST, CACHE, 5, 8, 10, 2 * CHECKED_BLOCK));
    uint64_t rows = 3 * CHECKED_BLOCK / 4;
    assert_int_equal(run(rect(OTHER_CACHE, CACHE, 0, 3, rows, 4)), MQY_ERROR_FORMAT);

    apply(CACHE, SOURCE, rect(CACHE, SOURCE, 0, 3, rows, 4));
    assert_int_equal(((cache_file *)ends[CACHE].at.memory)->damage.blocks.count, 1);
    apply(HOST, CACHE, rect(HOST, CACHE, 1, 2, rows, 4));
    assert_as_expected(HOST);
    assert_int_equal(run(rect(OTHER_CACHE, CACHE, 1, 3, rows, 4)), MQY_ERROR_FORMAT);
    range_entry gone = {0};
    for (uint64_t at = CHECKED_BLOCK + 3; at < 2 * CHECKED_BLOCK; at += 4)
        assert_true(cache_file_find_damage(ends[CACHE].at.memory, gone.end, &gone) && gone.begin == at &&
                    gone.end == at + 1);
    assert_false(cache_file_find_damage(ends[CACHE].at.memory, gone.end, &gone));

    apply(CACHE, ZEROS, rect(CACHE, ZEROS, 3, 1, rows, 4));
    assert_as_expected(CACHE);
    damage_second_block();
    apply(CACHE, ZEROS, run_of(CACHE, ZEROS, CHECKED_BLOCK + 10, 100));
    apply(CACHE, HOST, run_of(CACHE, HOST, 0, 3 * CHECKED_BLOCK));
    assert_as_expected(CACHE);
}

static void a_write_that_stops_short_leaves_the_other_bytes_readable(void **state)
{
    (void)state;
    apply(CACHE, HOST, run_of(CACHE, HOST, 0, SIZE));
    bytes_until_full = 1000;
    assert_int_not_equal(run(rect(CACHE, ZEROS, 50, 4, 1000, 10)), MQY_OK);
    bytes_until_full = SIZE_MAX;
    move arrived = rect(CACHE, ZEROS, 50, 4, 100, 10);
    note(CACHE, ZEROS, &arrived);
    assert_as_expected(CACHE);
}

static void *run_often(void *work)
{
    for (int i = 0; i < 5; i++) {
        if (run(*(move *)work) != MQY_OK)
            return work;
    }
    return NULL;
}

static void run_together(move first, move second)
{
    pthread_t thread;
    void *failed;
    assert_int_equal(pthread_create(&thread, NULL, run_often, &first), 0);
    void *also_failed = run_often(&second);
    assert_int_equal(pthread_join(thread, &failed), 0);
    assert_true(!failed && !also_failed);
}

static void threads_write_between_each_others_rows(void **state)
{
    (void)state;
    apply(CACHE, ZEROS, run_of(CACHE, ZEROS, 0, SIZE));
    move first = rect(CACHE, HOST, 0, 8, SIZE / 17, 17);
    move second = rect(CACHE, DEVICE, 8, 8, SIZE / 17, 17);
    run_together(first, second);
    note(CACHE, HOST, &first);
    note(CACHE, DEVICE, &second);
    assert_as_expected(CACHE);
}

static void one_prepared_lane_serves_all_copies_once_memory_is_short(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++) {
        devices[i].lanes_left = 0;
        assert_int_equal(run(run_of(CACHE, DEVICE + i, 0, SIZE)), MQY_ERROR_OUT_OF_MEMORY);
        assert_int_equal(staging_prepare(plain_device_port(&devices[i])), MQY_ERROR_OUT_OF_MEMORY);
        devices[i].lanes_left = 2;
        OK(staging_prepare(plain_device_port(&devices[i])));
        OK(staging_prepare(plain_device_port(&devices[i])));
        assert_int_equal(devices[i].lanes_left, 1);
        devices[i].lanes_left = 0;
    }
    apply(CACHE, DEVICE, run_of(CACHE, DEVICE, 0, SIZE));
    assert_as_expected(CACHE);
    move there = run_of(DEVICE, OTHER_DEVICE, 0, SIZE / 2);
    move back = run_of(OTHER_DEVICE, DEVICE, SIZE / 2, SIZE / 2);
    run_together(there, back);
    note(DEVICE, OTHER_DEVICE, &there);
    note(OTHER_DEVICE, DEVICE, &back);
    assert_as_expected(DEVICE);
    assert_as_expected(OTHER_DEVICE);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(rects_and_pieces_arrive_between_any_two_places),
        CASE(a_cache_file_touches_each_block_once),
        CASE(near_rows_of_a_file_share_reads_and_all_share_one_check),
        CASE(only_an_overwritten_row_of_a_file_fails_its_read),
        CASE(damage_is_exact_and_takes_no_memory_for_each_row),
        CASE(a_write_that_stops_short_leaves_the_other_bytes_readable),
        CASE(threads_write_between_each_others_rows),
        CASE(one_prepared_lane_serves_all_copies_once_memory_is_short),
    };
    setenv("MQY_IO_THREADS", "4", 1);
    mqy_system_calls counted = {sizeof counted, counted_open, counted_look, counted_read,
                                .pwrite = counted_write};
    if (!mkdtemp(folder_path) || mqy_system_calls_set(&counted) != MQY_OK)
        return 1;
    snprintf(file_path, sizeof file_path, "%s/source", folder_path);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return rmdir(folder_path) == 0 ? failures : 1;
}
