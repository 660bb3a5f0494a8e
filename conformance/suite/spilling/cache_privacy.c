/* Who can read what is stored. */
#include "file_system_faults.h"
#include "format_reference.h"

#include <sys/stat.h>

#define UMASK_CASE(name) \
    cmocka_unit_test_setup_teardown(name, set_up_without_umask, restore_umask_and_tear_down)

static mode_t earlier_umask;

static int set_up_without_umask(void **state)
{
    earlier_umask = umask(0);
    return fixture_set_up(state);
}

static int restore_umask_and_tear_down(void **state)
{
    umask(earlier_umask);
    return end_faults_and_tear_down(state);
}

static unsigned mode_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_mode & 0777;
}

static int lack_rename(int from_folder, const char *from, int to_folder, const char *to)
{
    (void)from_folder, (void)from, (void)to_folder, (void)to;
    return refuse_with(ENOSYS);
}

TEST(the_folders_that_are_created_are_private)
{
    reopen_context((mqy_context_desc){.cache_folder = path_of("outer/inner")});
    assert_int_equal(mode_of(path_of("outer")), 0700);
    assert_int_equal(mode_of(path_of("outer/inner")), 0700);
}

TEST(files_are_private_in_any_folder_that_is_not_shared_on_purpose)
{
    const mode_t modes[] = {0755, 0775, 01777, 02755};
    assert_int_equal(mkdir(cache_folder(), 0700), 0);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        assert_int_equal(chmod(cache_folder(), modes[i]), 0);
        spill_to(TIER_DISK);
        ASSERT_SOON(count_entries("*.work") == 0);
        new_specimen(OBJECT);
        evict_all(the.queue);
        assert_int_equal(mode_of(first_entry("*.work")), 0700);
        assert_int_equal(mode_of(first_entry("*.work/*.spill")), 0600);
        persist("kept", "data", 4);
        assert_int_equal(mode_of(reference_path("kept")), 0600);
        assert_int_equal(mode_of(cache_folder()), modes[i] & 0777);
    }
    file_system.link_error = EPERM;
    replace_calls((mqy_system_calls){.renameat = lack_rename});
    persist("copied", "data", 4);
    assert_int_equal(mode_of(reference_path("copied")), 0600);
}

TEST(objects_in_a_groups_folder_are_the_groups_as_far_as_the_umask_allows)
{
    assert_int_equal(mkdir(cache_folder(), 0700), 0);
    assert_int_equal(chmod(cache_folder(), 02775), 0);
    use_limits(0, 0, 0);
    persist("open", "data", 4);
    assert_int_equal(mode_of(reference_path("open")), 0660);
    assert_int_equal(mode_of(first_entry("*.work")), 0700);
    umask(022);
    persist("usual", "data", 4);
    assert_int_equal(mode_of(reference_path("usual")), 0640);
}

int run_cache_privacy(void)
{
    const struct CMUnitTest tests[] = {
        UMASK_CASE(the_folders_that_are_created_are_private),
        UMASK_CASE(files_are_private_in_any_folder_that_is_not_shared_on_purpose),
        UMASK_CASE(objects_in_a_groups_folder_are_the_groups_as_far_as_the_umask_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
