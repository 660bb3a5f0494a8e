/* No test can cut the power, so these watch the calls that flush. */
#include "support.h"

#include <sys/stat.h>

static mqy_result sync_now(mqy_file *file)
{
    OK(mqy_file_sync(the.queue, file));
    return mqy_queue_finish(the.queue);
}

static mqy_file *create_file(void)
{
    return open_file_with(path_of("created"), MQY_FILE_WRITE | MQY_FILE_CREATE);
}

TEST(a_sync_follows_all_the_writes_before_it)
{
    sample_file file = new_sample_file(0, 0);
    specimen from = new_specimen(slot_size() + 1001);
    mqy_event *go = hold(the.queue);
    write_file(the.queue, file.handle, from.buffer, 0, 0, 1000);
    write_file(the.queue, file.handle, from.buffer, 1000, 1000, from.size - 1000);
    OK(mqy_file_sync(the.queue, file.handle));
    assert_int_equal(spy.file_syncs, 0);
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(spy.bytes_written_at_sync, from.size);
    assert_int_equal(spy.folder_syncs, 0);
    assert_file_holds(file.path, from.bytes, from.size);
}

TEST(a_created_file_has_its_folder_synced_too)
{
    mqy_file *file = create_file();
    spy.really_syncs = true;
    write_file(the.queue, file, new_buffer_with("safe", 4), 0, 0, 4);
    OK(sync_now(file));
    assert_int_equal(spy.file_syncs, 1);
    assert_int_equal(spy.folder_syncs, 1);
    assert_file_holds(path_of("created"), "safe", 4);
}

static atomic_ulong synced_folder;

static int note_folder(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode))
        synced_folder = status.st_ino;
    return 0;
}

/* The name is in the folder that the link leads to, wherever the process has gone since. */
TEST(the_folder_that_is_synced_is_the_one_that_holds_the_file)
{
    struct stat folder;
    assert_int_equal(mkdir(path_of("inner"), 0700), 0);
    assert_int_equal(stat(path_of("inner"), &folder), 0);
    assert_int_equal(symlink("inner/target", path_of("link")), 0);
    int home = open(".", O_PATH);
    assert_int_equal(chdir(path_of("")), 0);
    mqy_file *file = open_file_with("link", MQY_FILE_WRITE | MQY_FILE_CREATE);
    assert_int_equal(fchdir(home), 0);
    close(home);
    replace_calls((mqy_system_calls){.fsync = note_folder});
    OK(sync_now(file));
    assert_int_equal(synced_folder, folder.st_ino);
}

TEST(a_sync_that_has_failed_always_fails)
{
    mqy_file *file = create_file();
    spy.file_sync_error = EIO;
    FAILS(sync_now(file), MQY_ERROR_IO, "created");
    spy.file_sync_error = 0;
    FAILS(sync_now(file), MQY_ERROR_IO, "created");
    OK(sync_now(new_sample_file(1, 0).handle));
}

TEST(a_folder_that_cannot_be_flushed_fails_the_sync)
{
    spy.folder_sync_error = EIO;
    FAILS(sync_now(create_file()), MQY_ERROR_IO, "created");
}

TEST(a_file_system_without_folder_flushes_is_no_failure)
{
    const int errors[] = {EINVAL, EROFS, 524 /* Linux's ENOTSUPP */};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        spy.folder_sync_error = errors[i];
        OK(sync_now(create_file()));
        assert_int_equal(spy.folder_syncs, i + 1);
    }
}

int run_file_sync(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(a_sync_follows_all_the_writes_before_it),
        SPIED_CASE(a_created_file_has_its_folder_synced_too),
        SPIED_CASE(the_folder_that_is_synced_is_the_one_that_holds_the_file),
        SPIED_CASE(a_sync_that_has_failed_always_fails),
        SPIED_CASE(a_folder_that_cannot_be_flushed_fails_the_sync),
        SPIED_CASE(a_file_system_without_folder_flushes_is_no_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
