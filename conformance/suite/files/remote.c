/* What network, FUSE and shared file systems do that local ones do not. */
#include "support.h"

#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>

#define SIZE (3 * BLOCK)

static atomic_uint calls;

static int fail_with(int error)
{
    errno = error;
    return -1;
}

/* As a file server does, once the system has told it that somebody waits. */
static void *give_lease_up_when_asked(void *argument)
{
    int descriptor = *(int *)argument;
    WAIT_UNTIL(fcntl(descriptor, F_GETLEASE) != F_WRLCK);
    fcntl(descriptor, F_SETLEASE, F_UNLCK);
    return NULL;
}

TEST(a_leased_file_opens_once_its_holder_lets_go)
{
    sample_file file = {.bytes = random_bytes(SIZE), .size = SIZE};
    file.path = put_file("leased", 0, file.bytes, SIZE);
    int descriptor = open(file.path, O_RDWR);
    /* SIGURG is ignored by default. */
    if (fcntl(descriptor, F_SETSIG, SIGURG) != 0 || fcntl(descriptor, F_SETLEASE, F_WRLCK) != 0) {
        close(descriptor);
        MACHINE_LACKS("the file system has no leases");
    }
    pthread_t holder;
    assert_int_equal(pthread_create(&holder, NULL, give_lease_up_when_asked, &descriptor), 0);
    mqy_result result = mqy_file_open(the.context, file.path, MQY_FILE_READ, &file.handle);
    pthread_join(holder, NULL);
    close(descriptor);
    OK(result);
    keep_file(file.handle);
    check_plain_read(&file, 0, SIZE);
}

static ssize_t read_only_if_blocking(int descriptor, void *to, size_t size, off_t offset)
{
    return fcntl(descriptor, F_GETFL) & O_NONBLOCK ? fail_with(EAGAIN) : pread(descriptor, to, size, offset);
}

static int interrupt_every_other(int descriptor, struct stat *status)
{
    return calls++ % 2 == 0 ? fail_with(EINTR) : fstat(descriptor, status);
}

TEST(a_file_system_that_heeds_o_nonblock_and_is_interrupted_is_read)
{
    replace_calls((mqy_system_calls){.pread = read_only_if_blocking, .fstat = interrupt_every_other});
    sample_file file = new_sample_file(SIZE, MQY_FILE_ROUTE_BUFFERED);
    check_plain_read(&file, 1, SIZE - 1);
}

static ssize_t read_stale(int descriptor, void *to, size_t size, off_t offset)
{
    (void)descriptor, (void)to, (void)size, (void)offset;
    return fail_with(ESTALE);
}

TEST(a_file_that_has_gone_from_its_server_says_so)
{
    sample_file file = new_sample_file(SIZE, MQY_FILE_ROUTE_DIRECT);
    set_pread_hook(read_stale);
    read_file(the.queue, file.handle, new_buffer(SIZE), 0, 0, SIZE);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, "on its server");
}

static int lack_sync(int descriptor)
{
    (void)descriptor;
    return fail_with(calls++ % 2 ? ENOSYS : EOPNOTSUPP);
}

static int lack_fallocate(int descriptor, int mode, off_t offset, off_t size)
{
    (void)descriptor, (void)mode, (void)offset, (void)size;
    return fail_with(EOPNOTSUPP);
}

TEST(a_file_system_without_sync_and_fallocate_is_written)
{
    replace_calls((mqy_system_calls){.fsync = lack_sync, .fallocate = lack_fallocate});
    specimen from = new_specimen(MIB + 1);
    mqy_file *file = open_file_with(path_of("new"), MQY_FILE_WRITE | MQY_FILE_CREATE | MQY_FILE_ROUTE_DIRECT);
    write_file(the.queue, file, from.buffer, 0, 0, from.size);
    OK(mqy_file_sync(the.queue, file));
    OK(mqy_queue_finish(the.queue));
    assert_file_holds(path_of("new"), from.bytes, from.size);
}

static int close_over_quota(int descriptor)
{
    calls++;
    close(descriptor);
    return fail_with(EDQUOT);
}

TEST(an_error_that_only_close_reports_fails_the_write_and_later_syncs)
{
    sample_file file = new_sample_file(0, 0);
    uint64_t moved = 99;
    mqy_segment segment = plain_segment(new_specimen(SIZE).buffer, 0, 0, SIZE);
    segment.transferred = &moved;
    replace_calls((mqy_system_calls){.close = close_over_quota});
    OK(mqy_file_write(the.queue, file.handle, &segment, 1));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, strerror(EDQUOT));
    assert_int_equal(moved, 0);
    start_spy();
    OK(mqy_file_sync(the.queue, file.handle));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, strerror(EDQUOT));
}

TEST(a_run_of_writes_is_flushed_once_by_its_last_command)
{
    mqy_buffer *from = new_specimen(SIZE).buffer;
    replace_calls((mqy_system_calls){.close = close_over_quota});
    for (int ends_in_sync = 0; ends_in_sync < 2; ends_in_sync++) {
        sample_file file = new_sample_file(0, MQY_FILE_ROUTE_BUFFERED);
        mqy_event *go = hold(the.queue);
        for (uint64_t at = 0; at < SIZE; at += BLOCK)
            write_file(the.queue, file.handle, from, at, at, BLOCK);
        if (ends_in_sync)
            OK(mqy_file_sync(the.queue, file.handle));
        calls = 0;
        OK(mqy_event_signal(go));
        FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, file.path);
        assert_int_equal(calls, 1);
    }
}

TEST(a_write_leaves_the_programs_lock_on_the_file)
{
    sample_file file = new_sample_file(SIZE, MQY_FILE_ROUTE_BUFFERED);
    int descriptor = open(file.path, O_RDWR);
    struct flock lock = {.l_type = F_WRLCK};
    struct flock found = lock;
    if (fcntl(descriptor, F_SETLK, &lock) != 0 || fcntl(descriptor, F_OFD_GETLK, &found) != 0) {
        close(descriptor);
        MACHINE_LACKS("the file system does not tell of locks");
    }
    write_file(the.queue, file.handle, new_specimen(SIZE).buffer, 0, 0, SIZE);
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(fcntl(descriptor, F_OFD_GETLK, &lock), 0);
    close(descriptor);
    assert_int_equal(lock.l_type, F_WRLCK);
}

int run_file_remote(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(a_leased_file_opens_once_its_holder_lets_go),
        SPIED_CASE(a_file_system_that_heeds_o_nonblock_and_is_interrupted_is_read),
        SPIED_CASE(a_file_that_has_gone_from_its_server_says_so),
        SPIED_CASE(a_file_system_without_sync_and_fallocate_is_written),
        SPIED_CASE(an_error_that_only_close_reports_fails_the_write_and_later_syncs),
        SPIED_CASE(a_run_of_writes_is_flushed_once_by_its_last_command),
        SPIED_CASE(a_write_leaves_the_programs_lock_on_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
