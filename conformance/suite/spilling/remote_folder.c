/* A cache folder on a network or FUSE file system, which may lack links, renames and flushes, and has leases.
 */
#include "file_system_faults.h"
#include "format_reference.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

/* With EEXIST, only a rename over a file fails. */
static const int rename_errors[] = {0,     EEXIST, ENOSYS,  EOPNOTSUPP,
                                    EXDEV, EPERM,  ETXTBSY, 524 /* Linux's ENOTSUPP */};
static const int link_errors[] = {0, EPERM};
static atomic_int rename_error;

static int rename_if_possible(int from_folder, const char *from, int to_folder, const char *to)
{
    if (rename_error == 0 || (rename_error == EEXIST && faccessat(to_folder, to, F_OK, 0) != 0))
        return renameat(from_folder, from, to_folder, to);
    return refuse_with(rename_error);
}

static int lack_flush(int descriptor)
{
    struct stat status;
    return refuse_with(fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode) ? EROFS : ENOSYS);
}

static int skip_flush(int descriptor)
{
    (void)descriptor;
    return 0;
}

static void close_and_assert_only_objects_are_left(size_t count)
{
    reopen_context((mqy_context_desc){0});
    ASSERT_SOON(count_entries("*") == count);
    assert_int_equal(count_entries("*.object"), count);
}

TEST(objects_are_saved_and_replaced_without_links_or_renames)
{
    for (size_t i = 0; i < COUNT_OF(rename_errors) * COUNT_OF(link_errors); i++) {
        rename_error = rename_errors[i / COUNT_OF(link_errors)];
        file_system.link_error = link_errors[i % COUNT_OF(link_errors)];
        spill_to(TIER_DISK);
        replace_calls((mqy_system_calls){.renameat = rename_if_possible, .fsync = skip_flush});
        const uint8_t *old_bytes = random_bytes(OBJECT);
        persist("kept", old_bytes, OBJECT);
        mqy_context *other = open_context_with((mqy_context_desc){.cache_folder = cache_folder()});
        mqy_buffer *old;
        OK(mqy_buffer_find(other, "kept", &old));

        specimen fresh = new_specimen_of((mqy_buffer_desc){.size = MIB + 1, .name = "kept"});
        OK(mqy_buffer_set_policy(fresh.buffer, MQY_POLICY_PERSISTENT));
        OK(mqy_context_sync(the.context));
        file_bytes wanted = reference_file("kept", fresh.bytes, fresh.size, NULL);
        assert_file_holds(reference_path("kept"), wanted.bytes, wanted.size);
        evict_all(the.queue);
        OK(mqy_catalog_remove(the.context, "kept"));
        assert_intact(the.queue, &fresh);

        mqy_queue *queue;
        OK(mqy_queue_create(other, the.device, NULL, &queue));
        assert_contents(queue, old, 0, OBJECT, old_bytes);
        mqy_buffer_release(old);
        mqy_queue_release(queue);
        mqy_context_release(other);
        close_and_assert_only_objects_are_left(0);
    }
}

static const char *watched_folder, *watched_path;
static atomic_uint half_objects, failed_copies;

static mqy_result count_damaged(void *user, mqy_result status, const mqy_cache_entry *entry)
{
    (void)user;
    (void)entry;
    half_objects += status != MQY_OK;
    return MQY_OK;
}

/* The disk is full once the new object is half copied. That is also what a crash would leave. */
static ssize_t fill_disk_during_copy(int descriptor, const void *from, size_t size, off_t offset)
{
    struct stat written;
    struct stat watched;
    if (size <= OBJECT || fstat(descriptor, &written) != 0 || stat(watched_path, &watched) != 0 ||
        written.st_ino != watched.st_ino)
        return pwrite(descriptor, from, size, offset);
    half_objects += pwrite(descriptor, from, size / 2, offset) < 0;
    half_objects += mqy_cache_list(watched_folder, MQY_CACHE_VERIFY, count_damaged, NULL) != MQY_OK;
    failed_copies++;
    return refuse_with(ENOSPC);
}

TEST(a_copy_into_place_is_no_object_until_it_is_whole_and_its_failure_restores_the_old_one)
{
    use_limits(0, 0, 0);
    persist("kept", "old", 3);
    watched_folder = cache_folder();
    watched_path = reference_path("kept");
    rename_error = ENOSYS;
    file_system.link_error = EPERM;
    replace_calls((mqy_system_calls){.renameat = rename_if_possible, .pwrite = fill_disk_during_copy});
    specimen fresh = new_specimen_of((mqy_buffer_desc){.size = THREE_BLOCKS, .name = "kept"});
    OK(mqy_buffer_set_policy(fresh.buffer, MQY_POLICY_PERSISTENT));
    FAILS(mqy_context_sync(the.context), MQY_ERROR_IO, strerror(ENOSPC));
    assert_true(failed_copies > 0);
    assert_int_equal(half_objects, 0);
    file_bytes old = reference_file("kept", "old", 3, NULL);
    assert_file_holds(watched_path, old.bytes, old.size);

    replace_calls((mqy_system_calls){.renameat = rename_if_possible});
    OK(mqy_context_sync(the.context));
    close_and_assert_only_objects_are_left(1);
    use_limits(0, 0, 0);
    assert_found("kept", fresh.bytes, fresh.size);
}

TEST(a_file_system_without_flushes_takes_spills_and_objects)
{
    spill_to(TIER_DISK);
    file_system.write_back = lack_flush;
    replace_calls((mqy_system_calls){.fsync = lack_flush});
    specimen object = new_specimen_of((mqy_buffer_desc){.size = MIB, .name = "kept"});
    evict_all(the.queue);
    assert_only_in(object.buffer, TIER_DISK);
    OK(mqy_buffer_set_policy(object.buffer, MQY_POLICY_PERSISTENT));
    OK(mqy_context_sync(the.context));
    use_limits(0, 0, 0);
    assert_found("kept", object.bytes, object.size);
}

/* As a file server does, once the system has told it that somebody waits. */
static void *yield_lease(void *argument)
{
    int descriptor = *(int *)argument;
    WAIT_UNTIL(fcntl(descriptor, F_GETLEASE) != F_WRLCK);
    fcntl(descriptor, F_SETLEASE, F_UNLCK);
    return NULL;
}

TEST(a_leased_object_is_found_once_its_holder_lets_go)
{
    use_limits(0, 0, 0);
    file_bytes file = reference_file("leased", "data", 4, NULL);
    write_whole(reference_path("leased"), file.bytes, file.size);
    int descriptor = open(reference_path("leased"), O_RDWR);
    /* SIGURG is ignored by default. */
    if (fcntl(descriptor, F_SETSIG, SIGURG) != 0 || fcntl(descriptor, F_SETLEASE, F_WRLCK) != 0) {
        close(descriptor);
        MACHINE_LACKS("the file system has no leases");
    }
    pthread_t holder;
    assert_int_equal(pthread_create(&holder, NULL, yield_lease, &descriptor), 0);
    mqy_result result = try_find("leased");
    pthread_join(holder, NULL);
    close(descriptor);
    OK(result);
}

int run_remote_folder(void)
{
    const struct CMUnitTest tests[] = {
        FAULTY_CASE(objects_are_saved_and_replaced_without_links_or_renames),
        FAULTY_CASE(a_copy_into_place_is_no_object_until_it_is_whole_and_its_failure_restores_the_old_one),
        FAULTY_CASE(a_file_system_without_flushes_takes_spills_and_objects),
        CASE(a_leased_object_is_found_once_its_holder_lets_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
