/* A cache folder that may not be written. Permissions do not bind root, so a child process gives that up. */
#include "format_reference.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    NOBODY = 65534
};

static void set_writable(bool is_writable)
{
    assert_int_equal(chmod(cache_folder(), is_writable ? 0700 : 0500), 0);
}

/* Leaves one object, and no work folder. */
static const uint8_t *fill_and_lock_the_folder(void)
{
    const uint8_t *data = random_bytes(THREE_BLOCKS);
    use_limits(0, 0, 0);
    persist("stored", data, THREE_BLOCKS);
    reopen_context((mqy_context_desc){0});
    ASSERT_SOON(count_entries("*") == 1);
    set_writable(false);
    spill_to(TIER_DISK);
    return data;
}

static void assert_folder_is_blamed(mqy_result result)
{
    FAILS(result, MQY_ERROR_IO, cache_folder());
    FAILS(result, MQY_ERROR_IO, "Permission denied");
}

TEST(objects_are_found_in_it_and_keep_their_contents_when_they_are_deleted)
{
    const uint8_t *data = fill_and_lock_the_folder();
    mqy_buffer *stored = find("stored");
    assert_contents(the.queue, stored, 0, THREE_BLOCKS, data);
    evict_all(the.queue);
    assert_only_in(stored, TIER_DISK);
    OK(mqy_context_sync(the.context));
    assert_folder_is_blamed(mqy_catalog_remove(the.context, "stored"));
    set_writable(true);
    assert_int_equal(unlink(reference_path("stored")), 0);
    assert_contents(the.queue, stored, 0, THREE_BLOCKS, data);
}

TEST(what_cannot_spill_stays_usable_and_spills_once_the_folder_allows)
{
    const uint8_t *data = fill_and_lock_the_folder();
    specimen stuck = new_specimen(OBJECT);
    assert_folder_is_blamed(mqy_buffer_write(the.queue, new_buffer(OBJECT), 0, 1, "x"));
    assert_found("stored", data, THREE_BLOCKS);
    change(the.queue, &stuck, 10, 10);
    assert_intact(the.queue, &stuck);
    assert_folder_is_blamed(mqy_context_sync(the.context));
    set_writable(true);
    evict_all(the.queue);
    assert_only_in(stuck.buffer, TIER_DISK);
    assert_intact(the.queue, &stuck);
}

TEST(a_new_persistent_object_stays_readable_and_is_written_once_the_folder_allows)
{
    fill_and_lock_the_folder();
    specimen fresh = new_specimen_of((mqy_buffer_desc){.size = OBJECT, .name = "fresh"});
    OK(mqy_buffer_set_policy(fresh.buffer, MQY_POLICY_PERSISTENT));
    assert_folder_is_blamed(mqy_context_sync(the.context));
    assert_intact(the.queue, &fresh);
    set_writable(true);
    OK(mqy_context_sync(the.context));
    use_limits(0, 0, 0);
    assert_found("fresh", fresh.bytes, OBJECT);
}

int use_read_only_folders(void)
{
    const struct CMUnitTest tests[] = {
        CASE(objects_are_found_in_it_and_keep_their_contents_when_they_are_deleted),
        CASE(what_cannot_spill_stays_usable_and_spills_once_the_folder_allows),
        CASE(a_new_persistent_object_stays_readable_and_is_written_once_the_folder_allows),
    };
    alarm(100);
    mqy_context *keeps_device_open = open_context();
    const char *folder = getenv("TMPDIR");
    bool is_root = geteuid() == 0;
    if (!folder || (is_root && (chown(folder, NOBODY, NOBODY) != 0 || seteuid(NOBODY) != 0)) ||
        eaccess(folder, W_OK) != 0) {
        printf("SKIPPED permissions on %s: root cannot work in the temporary folder as another user\n",
               the.selector);
        return EXIT_SKIPPED;
    }
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    /* LeakSanitizer must be able to inspect the process at its exit. */
    if (is_root)
        assert_int_equal(seteuid(0), 0);
    mqy_context_release(keeps_device_open);
    return failed;
}

TEST(a_read_only_folder_can_be_read_and_loses_nothing)
{
    int status = await_scenario(start_scenario("use-read-only-folders", NULL));
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED)
        MACHINE_LACKS("root cannot work in the temporary folder as another user");
    assert_int_equal(status, 0);
}

int run_read_only_folder(void)
{
    const struct CMUnitTest tests[] = {CASE(a_read_only_folder_can_be_read_and_loses_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
