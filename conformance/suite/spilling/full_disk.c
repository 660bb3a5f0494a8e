/* A disk without room. A limit on file sizes refuses writes, and a replaced fsync refuses flushes. */
#include "format_reference.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define FULL_CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, make_room_and_tear_down)
#define CAUSE "File too large"

static atomic_bool flushes_fail;
static atomic_uint file_flushes, folder_flushes;

static int flush(int descriptor)
{
    struct stat status;
    if (flushes_fail) {
        errno = ENOSPC;
        return -1;
    }
    if (fstat(descriptor, &status) == 0)
        atomic_fetch_add(S_ISDIR(status.st_mode) ? &folder_flushes : &file_flushes, 1);
    return fsync(descriptor);
}

static void limit_files_to(rlim_t size)
{
    struct rlimit limit;
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = min_u64(size, limit.rlim_max);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void make_room(void)
{
    limit_files_to(RLIM_INFINITY);
    flushes_fail = false;
}

static int make_room_and_tear_down(void **state)
{
    make_room();
    return fixture_tear_down(state);
}

static void assert_disk_is_blamed(mqy_result result)
{
    FAILS(result, MQY_ERROR_IO, cache_folder());
    FAILS(result, MQY_ERROR_IO, CAUSE);
}

TEST(what_cannot_spill_stays_usable_and_spills_once_there_is_room)
{
    spill_to(TIER_DISK);
    specimen spilled = new_specimen(THREE_BLOCKS);
    specimen stuck = new_specimen(THREE_BLOCKS);
    mqy_buffer *newcomer = new_buffer(OBJECT);
    limit_files_to(CHECKED_BLOCK + 777);
    assert_disk_is_blamed(mqy_buffer_write(the.queue, newcomer, 0, 1, "x"));
    assert_stretch(newcomer, 0, OBJECT, 0, MQY_RANGE_UNWRITTEN);
    assert_intact(the.queue, &stuck);
    change(the.queue, &stuck, THREE_BLOCKS - 100, 100);
    assert_intact(the.queue, &spilled);
    assert_intact(the.queue, &stuck);
    assert_disk_is_blamed(mqy_context_sync(the.context));
    OK(mqy_context_sync(the.context));

    make_room();
    OK(mqy_buffer_write(the.queue, newcomer, 0, 1, "x"));
    assert_only_in(stuck.buffer, TIER_DISK);
    assert_intact(the.queue, &stuck);
    OK(mqy_context_sync(the.context));
}

TEST(a_full_disk_below_full_tiers_loses_nothing)
{
    use_limits(OBJECT, OBJECT, OBJECT);
    specimen all[3];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i] = new_specimen(OBJECT);
    limit_files_to(CONTENTS_OFFSET + 100);
    assert_disk_is_blamed(try_buffer((mqy_buffer_desc){.size = OBJECT, .initial_data = all[0].bytes}));
    for (size_t i = 0; i < 2 * COUNT_OF(all); i++) {
        assert_intact(the.queue, &all[i % COUNT_OF(all)]);
        change(the.queue, &all[i % COUNT_OF(all)], OBJECT - 1000, 1000);
    }
    assert_disk_is_blamed(mqy_context_sync(the.context));

    make_room();
    for (size_t i = 0; i < COUNT_OF(all); i++)
        new_specimen(OBJECT);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_only_in(all[i].buffer, TIER_DISK);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_intact(the.queue, &all[i]);
}

TEST(a_spill_that_stops_part_way_spares_what_its_block_held_before)
{
    spill_to(TIER_DISK);
    specimen spilled = new_specimen(THREE_BLOCKS);
    evict_all(the.queue);
    change(the.queue, &spilled, CHECKED_BLOCK + 1000, 2000);
    limit_files_to(CONTENTS_OFFSET + CHECKED_BLOCK + 2000);
    assert_disk_is_blamed(mqy_buffer_write(the.queue, new_buffer(OBJECT), 0, 1, "x"));
    assert_intact(the.queue, &spilled);
    make_room();
    evict_all(the.queue);
    assert_intact(the.queue, &spilled);
}

static void assert_old_version_stays_until_there_is_room(const char *cause)
{
    const uint8_t *data = random_bytes(THREE_BLOCKS);
    file_bytes old = read_whole(reference_path("kept"));
    mqy_buffer *buffer = new_described((mqy_buffer_desc){
        .size = THREE_BLOCKS, .initial_data = data, .name = "kept", .policy = MQY_POLICY_PERSISTENT});
    for (int tries = 0; tries < 2; tries++) {
        mqy_result result = mqy_context_sync(the.context);
        FAILS(result, MQY_ERROR_IO, cache_folder());
        FAILS(result, MQY_ERROR_IO, cause);
        assert_contents(the.queue, buffer, 0, THREE_BLOCKS, data);
    }
    assert_file_holds(reference_path("kept"), old.bytes, old.size);
    make_room();
    OK(mqy_context_sync(the.context));
    use_limits(0, 0, 0);
    assert_found("kept", data, THREE_BLOCKS);
}

TEST(a_persistent_object_that_does_not_fit_is_tried_again_by_each_sync)
{
    const rlim_t limits[] = {CHECKED_BLOCK, CONTENTS_OFFSET + THREE_BLOCKS + 10};
    use_limits(0, 0, 0);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        persist("kept", "old", 3);
        limit_files_to(limits[i]);
        assert_old_version_stays_until_there_is_room(CAUSE);
    }
}

TEST(a_file_that_cannot_be_flushed_replaces_nothing)
{
    use_limits(0, 0, 0);
    persist("kept", "old", 3);
    replace_calls((mqy_system_calls){.fsync = flush});
    flushes_fail = true;
    assert_old_version_stays_until_there_is_room("No space left");
}

TEST(the_sync_reports_a_persistent_object_that_was_released_unwritten)
{
    use_limits(0, 0, 0);
    limit_files_to(CHECKED_BLOCK);
    persist("gone", random_bytes(THREE_BLOCKS), THREE_BLOCKS);
    assert_disk_is_blamed(mqy_context_sync(the.context));
    assert_int_equal(count_entries("*.object"), 0);
}

/* No test can cut the power, but both flushes must have happened. */
TEST(a_sync_returns_after_the_file_and_the_folder_were_flushed)
{
    use_limits(0, 0, 0);
    replace_calls((mqy_system_calls){.fsync = flush});
    unsigned files = file_flushes;
    unsigned folders = folder_flushes;
    new_described((mqy_buffer_desc){
        .size = 4, .initial_data = "data", .name = "safe", .policy = MQY_POLICY_PERSISTENT});
    OK(mqy_context_sync(the.context));
    assert_true(file_flushes > files);
    assert_true(folder_flushes > folders);
}

int run_full_disk(void)
{
    const struct CMUnitTest tests[] = {
        FULL_CASE(what_cannot_spill_stays_usable_and_spills_once_there_is_room),
        FULL_CASE(a_full_disk_below_full_tiers_loses_nothing),
        FULL_CASE(a_spill_that_stops_part_way_spares_what_its_block_held_before),
        FULL_CASE(a_persistent_object_that_does_not_fit_is_tried_again_by_each_sync),
        FULL_CASE(a_file_that_cannot_be_flushed_replaces_nothing),
        FULL_CASE(the_sync_reports_a_persistent_object_that_was_released_unwritten),
        CASE(a_sync_returns_after_the_file_and_the_folder_were_flushed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
