/* What is cleared from a cache folder, and what is never touched. */
#include "format_reference.h"

#include <sys/stat.h>

#define DEAD "cache/memquay-0123456789abcdef.work"

static void make_folder(const char *name)
{
    assert_int_equal(mkdir(path_of(name), 0700), 0);
}

/* Both ways of clearing leftovers. */
static void clean_and_open(void)
{
    OK(mqy_cache_clean(cache_folder(), NULL));
    use_limits(0, 0, 0);
}

TEST(leftovers_go_when_a_context_opens_or_the_folder_is_cleaned)
{
    for (int by_cleaning = 0; by_cleaning <= 1; by_cleaning++) {
        assert_scenario_succeeds("persist-and-leave");
        const char *work = first_entry("*.work");
        assert_true(count_entries("*.work/*.spill") > 0);
        uint64_t freed = 0;
        if (by_cleaning)
            OK(mqy_cache_clean(cache_folder(), &freed));
        else
            mqy_context_release(open_context_with((mqy_context_desc){.cache_folder = cache_folder()}));
        assert_int_not_equal(access(work, F_OK), 0);
        /* Its links to persistent objects free nothing. */
        assert_in_range(freed, by_cleaning ? OBJECT : 0, 2 * OBJECT);
        assert_int_equal(count_entries("*.object"), 2);
    }
}

TEST(other_files_stay_however_much_they_look_like_ours)
{
    static const char *const strangers[] = {"cache/notes.txt",
                                            "cache/0.spill",
                                            "cache/lock",
                                            "cache/memquay-notes.object",
                                            "cache/memquay-4123456789abcdef.object.bak",
                                            "cache/memquay-fedcba9876543210.work",
                                            "cache/memquay-mine.work/lock",
                                            "cache/memquay-mine.work/0.spill",
                                            DEAD "/notes.txt",
                                            DEAD "/mine.spill",
                                            DEAD "/7.spill/0.spill"};
    make_folder("cache");
    make_folder("cache/memquay-mine.work");
    make_folder(DEAD);
    make_folder(DEAD "/7.spill");
    put_file(DEAD "/lock", 0, "", 0);
    const char *leftover = put_file(DEAD "/0.spill", 0, "ours", 4);
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        put_file(strangers[i], 0, "keep", 4);
    clean_and_open();
    reopen_context((mqy_context_desc){0});
    assert_int_not_equal(access(leftover, F_OK), 0);
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        assert_file_holds(path_of(strangers[i]), "keep", 4);
}

static void assert_is_link(const char *path)
{
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    assert_true(S_ISLNK(status.st_mode));
}

TEST(cleaning_follows_no_symbolic_link)
{
    make_folder("cache");
    make_folder("outside");
    make_folder(DEAD);
    const char *outside[] = {put_file("outside/lock", 0, "keep", 4),
                             put_file("outside/0.spill", 0, "keep", 4)};
    const char *linked_folder = in_cache("memquay-fedcba9876543210.work");
    assert_int_equal(symlink(path_of("outside"), linked_folder), 0);
    put_file(DEAD "/lock", 0, "", 0);
    assert_int_equal(symlink(outside[1], path_of(DEAD "/0.spill")), 0);
    make_folder("cache/memquay-1111111111111111.work");
    assert_int_equal(symlink(path_of("outside/absent"), in_cache("memquay-1111111111111111.work/lock")), 0);
    clean_and_open();
    assert_is_link(linked_folder);
    assert_int_equal(count_entries("../outside/*"), COUNT_OF(outside));
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        assert_file_holds(outside[i], "keep", 4);
}

TEST(removing_or_replacing_an_object_follows_no_symbolic_link)
{
    use_limits(0, 0, 0);
    file_bytes file = reference_file("linked", "data", 4, NULL);
    const char *outside = put_file("outside", 0, file.bytes, file.size);
    assert_int_equal(symlink(outside, reference_path("linked")), 0);
    clean_and_open();
    assert_is_link(reference_path("linked"));
    persist("linked", "mine", 4);
    assert_file_holds(outside, file.bytes, file.size);

    assert_int_equal(symlink(outside, reference_path("removed")), 0);
    (void)mqy_catalog_remove(the.context, "removed"); /* the link itself may go or stay */
    assert_file_holds(outside, file.bytes, file.size);
}

static mqy_result count_good(void *user, mqy_result status, const mqy_cache_entry *entry)
{
    (void)entry;
    *(unsigned *)user += status == MQY_OK;
    return MQY_OK;
}

TEST(a_pipe_or_folder_with_an_objects_name_is_an_error_and_no_hang)
{
    use_limits(0, 0, 0);
    assert_int_equal(mkfifo(reference_path("pipe"), 0600), 0);
    assert_int_equal(mkdir(reference_path("folder"), 0700), 0);
    persist("good", "data", 4);
    assert_true(try_find("pipe") < MQY_OK);
    assert_true(try_find("folder") < MQY_OK);
    unsigned good = 0;
    OK(mqy_cache_list(cache_folder(), MQY_CACHE_VERIFY, count_good, &good));
    assert_int_equal(good, 1);
}

int run_cache_leftovers(void)
{
    const struct CMUnitTest tests[] = {
        CASE(leftovers_go_when_a_context_opens_or_the_folder_is_cleaned),
        CASE(other_files_stay_however_much_they_look_like_ours),
        CASE(cleaning_follows_no_symbolic_link),
        CASE(removing_or_replacing_an_object_follows_no_symbolic_link),
        CASE(a_pipe_or_folder_with_an_objects_name_is_an_error_and_no_hang),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
