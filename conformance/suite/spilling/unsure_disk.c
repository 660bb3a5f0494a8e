/* Memory is not freed on the word of a file whose flush, close or read has failed, or may yet. */
#include "file_system_faults.h"
#include "format_reference.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

static atomic_int failures_left;
static atomic_bool has_evicted, is_stalled;

/* As the kernel does with pages that it could not write. */
static bool loses_contents(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || failures_left <= 0)
        return false;
    failures_left--;
    return ftruncate(descriptor, 0) == 0 && ftruncate(descriptor, status.st_size) == 0;
}

static int flush_or_lose(int descriptor)
{
    return loses_contents(descriptor) ? refuse_with(EIO) : 0;
}

static int close_or_lose(int descriptor)
{
    bool has_lost = loses_contents(descriptor);
    close(descriptor);
    return has_lost ? refuse_with(EDQUOT) : 0;
}

/* An object that has contents is never refused. */
static void try_to_evict_all(void)
{
    mqy_buffer *intruder = create_buffer(the.context, 2, "in");
    touch(the.queue, intruder);
    mqy_buffer_release(intruder);
}

static void assert_leaves_and_returns(const specimen *object)
{
    failures_left = 0;
    (void)mqy_context_sync(the.context);
    evict_all(the.queue);
    OK(mqy_context_sync(the.context));
    assert_false(is_on_device(object->buffer));
    assert_intact(the.queue, object);
}

static specimen new_victim(uint64_t size)
{
    return new_specimen_of((mqy_buffer_desc){.size = size, .name = "victim"});
}

TEST(an_object_outlives_any_number_of_failed_flushes_and_evictions_between_them)
{
    const int counts[] = {1, 2, 3, INT_MAX};
    for (size_t i = 0; i < TIERS * COUNT_OF(counts); i++) {
        spill_to((tier)(i % TIERS));
        specimen object = new_victim(THREE_BLOCKS);
        failures_left = counts[i / TIERS];
        replace_calls((mqy_system_calls){.fsync = flush_or_lose});
        OK(mqy_buffer_set_policy(object.buffer, MQY_POLICY_PERSISTENT));
        ASSERT_SOON(failures_left < counts[i / TIERS]);
        for (int round = 0; round < 3; round++) {
            try_to_evict_all();
            assert_intact(the.queue, &object);
            (void)mqy_context_sync(the.context);
        }
        assert_leaves_and_returns(&object);
        use_limits(0, 0, 0);
        assert_found("victim", object.bytes, object.size);
    }
}

/* It gives an eviction that wrongly could end before it the time to do so. */
static int flush_slowly_or_lose(int descriptor)
{
    is_stalled = true;
    for (int polls = 0; polls < 100 && failures_left > 0 && !has_evicted; polls++)
        usleep(200);
    return flush_or_lose(descriptor);
}

TEST(an_eviction_waits_to_see_how_a_flush_ends)
{
    for (int has_spilled = 0; has_spilled <= 1; has_spilled++) {
        spill_to(TIER_DISK);
        specimen object = new_victim(THREE_BLOCKS);
        if (has_spilled)
            assert_leaves_and_returns(&object);
        failures_left = 1;
        has_evicted = is_stalled = false;
        replace_calls((mqy_system_calls){.fsync = flush_slowly_or_lose});
        OK(mqy_buffer_set_policy(object.buffer, MQY_POLICY_PERSISTENT));
        ASSERT_SOON(is_stalled);
        try_to_evict_all();
        has_evicted = true;
        ASSERT_SOON(failures_left == 0);
        assert_intact(the.queue, &object);
        assert_leaves_and_returns(&object);
    }
}

TEST(a_release_saves_what_one_failed_flush_has_lost)
{
    use_limits(0, 0, 0);
    const uint8_t *data = random_bytes(THREE_BLOCKS);
    failures_left = 1;
    replace_calls((mqy_system_calls){.fsync = flush_or_lose});
    persist("victim", data, THREE_BLOCKS);
    assert_int_equal(failures_left, 0);
    assert_found("victim", data, THREE_BLOCKS);
}

static void assert_spill_is_refused(const specimen *object, int cause)
{
    failures_left = INT_MAX;
    for (int tries = 0; tries < 2; tries++) {
        FAILS(mqy_buffer_write(the.queue, new_buffer(OBJECT), 0, 1, "x"), MQY_ERROR_IO, strerror(cause));
        assert_intact(the.queue, object);
    }
    assert_leaves_and_returns(object);
    evict_all(the.queue);
    assert_only_in(object->buffer, TIER_DISK);
}

TEST(a_spill_that_the_disk_refuses_only_at_write_back_frees_nothing)
{
    spill_to(TIER_DISK);
    specimen object = new_specimen(MIB);
    file_system.write_back = flush_or_lose;
    replace_calls((mqy_system_calls){.fsync = flush_or_lose});
    assert_spill_is_refused(&object, EIO);
}

TEST(a_spill_that_the_disk_refuses_only_at_close_frees_nothing)
{
    spill_to(TIER_DISK);
    specimen object = new_specimen(THREE_BLOCKS);
    evict_all(the.queue);
    assert_intact(the.queue, &object);
    change(the.queue, &object, 10, 10); /* the failure takes more than these along */
    replace_calls((mqy_system_calls){.close = close_or_lose});
    assert_spill_is_refused(&object, EDQUOT);
}

static int refuse_finished_files(int descriptor)
{
    char start = 0;
    bool is_finished = pread(descriptor, &start, 1, 0) == 1 && start != 0;
    close(descriptor);
    return is_finished ? refuse_with(EDQUOT) : 0;
}

TEST(a_file_that_cannot_be_closed_replaces_nothing)
{
    use_limits(0, 0, 0);
    persist("victim", "old", 3);
    replace_calls((mqy_system_calls){.close = refuse_finished_files});
    OK(mqy_buffer_set_policy(new_victim(OBJECT).buffer, MQY_POLICY_PERSISTENT));
    FAILS(mqy_context_sync(the.context), MQY_ERROR_IO, strerror(EDQUOT));
    file_bytes old = reference_file("victim", "old", 3, NULL);
    assert_file_holds(reference_path("victim"), old.bytes, old.size);
}

/* The file is gone, and only its first block is on the device too. */
static specimen meet_damage_in_a_read(void)
{
    spill_to(TIER_DISK);
    specimen object = new_specimen(THREE_BLOCKS);
    evict_all(the.queue);
    assert_contents(the.queue, object.buffer, 0, CHECKED_BLOCK, object.bytes);
    write_whole(first_entry("*/*.spill"), "", 0);
    assert_lost(the.queue, object.buffer, CHECKED_BLOCK, 1, MQY_ERROR_FORMAT);
    return object;
}

TEST(a_read_that_meets_damage_saves_what_is_still_in_memory)
{
    specimen object = meet_damage_in_a_read();
    evict_all(the.queue);
    assert_false(is_on_device(object.buffer));
    assert_contents(the.queue, object.buffer, 0, CHECKED_BLOCK, object.bytes);
    assert_lost(the.queue, object.buffer, 2 * CHECKED_BLOCK, 1, MQY_ERROR_FORMAT);
}

static ssize_t read_after_the_eviction(int descriptor, void *to, size_t size, off_t offset)
{
    is_stalled = true;
    WAIT_UNTIL(has_evicted);
    is_stalled = false;
    return pread(descriptor, to, size, offset);
}

TEST(a_stalled_read_of_a_file_that_has_had_damage_holds_up_no_eviction)
{
    specimen object = meet_damage_in_a_read();
    evict_all(the.queue);
    touch(the.queue, object.buffer);
    has_evicted = is_stalled = false;
    set_pread_hook(read_after_the_eviction);
    void *address;
    OK(mqy_buffer_map(the.second_queue, object.buffer, 100, 1, MQY_ACCESS_READ, &address));
    OK(mqy_buffer_unmap(the.second_queue, object.buffer, address));
    ASSERT_SOON(is_stalled);
    evict_all(the.queue);
    bool was_still_stalled = is_stalled;
    has_evicted = true;
    assert_true(was_still_stalled);
    OK(mqy_queue_finish(the.second_queue));
}

TEST(an_object_that_is_released_unsaved_is_named_on_stderr)
{
    use_limits(0, 0, 0);
    failures_left = INT_MAX;
    replace_calls((mqy_system_calls){.fsync = flush_or_lose});
    mqy_buffer_desc desc = {sizeof desc, 4, "data", "victim", .policy = MQY_POLICY_PERSISTENT};
    mqy_buffer *buffer;
    OK(mqy_buffer_create(the.context, &desc, &buffer));
    int errors = open(put_file("errors", 0, "", 0), O_WRONLY);
    int own = dup(STDERR_FILENO);
    dup2(errors, STDERR_FILENO);
    mqy_buffer_release(buffer);
    dup2(own, STDERR_FILENO);
    close(own);
    close(errors);
    assert_non_null(strstr((const char *)read_whole(path_of("errors")).bytes, "\"victim\" was released"));
    FAILS(mqy_context_sync(the.context), MQY_ERROR_IO, strerror(EIO));
}

int run_unsure_disk(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_object_outlives_any_number_of_failed_flushes_and_evictions_between_them),
        CASE(an_eviction_waits_to_see_how_a_flush_ends),
        CASE(a_release_saves_what_one_failed_flush_has_lost),
        FAULTY_CASE(a_spill_that_the_disk_refuses_only_at_write_back_frees_nothing),
        CASE(a_spill_that_the_disk_refuses_only_at_close_frees_nothing),
        CASE(a_file_that_cannot_be_closed_replaces_nothing),
        CASE(a_read_that_meets_damage_saves_what_is_still_in_memory),
        CASE(a_stalled_read_of_a_file_that_has_had_damage_holds_up_no_eviction),
        CASE(an_object_that_is_released_unsaved_is_named_on_stderr),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
