/* The route through cuFile, on the stand-in library. The twin adapter takes a folder of ours for /proc. */
#include "drivers/cuda/libraries/cufile_controls.h"
#include "suite/topics.h"
#include "support.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIZE (17 * MIB + 3) /* two parts */
#define STORAGE_CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static cufile_controls *controls;

static const char *in_proc(const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("MEMQUAY_CUDA_PROC"), name);
    return path;
}

static void put_in_proc(const char *name)
{
    assert_int_equal(close(open(in_proc(name), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)), 0);
}

static int set_up(void **state)
{
    controls = dlsym(dlopen(CUFILE_LIBRARY, RTLD_NOW), CUFILE_CONTROLS_SYMBOL);
    assert_non_null(controls);
    *controls = (cufile_controls){0};
    mkdir(in_proc(""), 0700);
    mkdir(in_proc("driver"), 0700);
    mkdir(in_proc("driver/nvidia-fs"), 0700);
    unlink(in_proc("driver/nvidia-fs/version"));
    put_in_proc("modules");
    return fixture_set_up(state);
}

/* The port may close on a thread of the library's. */
static void assert_driver_closes(void)
{
    for (int tries = 0; controls->users > 0 && tries < 10000; tries++)
        usleep(1000);
    assert_int_equal(controls->users, 0);
    assert_int_equal(controls->handles, 0);
}

static int tear_down(void **state)
{
    int result = fixture_tear_down(state);
    assert_driver_closes();
    return result;
}

/* Returns whether cuFile had a part in it. */
static bool read_and_compare(const char *path, mqy_file_flags route, const uint8_t *data, uint64_t size)
{
    mqy_file *file;
    mqy_buffer *buffer = new_buffer(size + 5);
    OK(mqy_file_open(the.context, path, MQY_FILE_READ | route, &file));
    read_file(the.queue, file, buffer, 5, 1, size - 1);
    assert_contents(the.queue, buffer, 5, size - 1, data + 1);
    mqy_file_info info = {.struct_size = sizeof info};
    OK(mqy_file_describe(file, &info));
    mqy_file_release(file);
    assert_int_equal(info.bytes_read, size - 1);
    return strncmp(info.route, "driver", strlen("driver")) == 0;
}

static bool read_by_driver(uint64_t size)
{
    uint8_t *data = random_bytes(size);
    return read_and_compare(put_file("read", 0, data, size), MQY_FILE_ROUTE_DRIVER, data, size);
}

static bool write_by_driver(uint64_t size)
{
    uint8_t *data = random_bytes(size);
    uint8_t *got = zero_bytes(size);
    mqy_file *file;
    OK(mqy_file_open(the.context, put_file("written", 0, data, 1), MQY_FILE_WRITE | MQY_FILE_ROUTE_DRIVER,
                     &file));
    mqy_segment segment = plain_segment(new_buffer_with(data, size), 1, 1, size - 1);
    OK(mqy_file_write(the.queue, file, &segment, 1));
    OK(mqy_queue_finish(the.queue));
    mqy_file_info info = {.struct_size = sizeof info};
    OK(mqy_file_describe(file, &info));
    mqy_file_release(file);

    FILE *written = fopen(path_of("written"), "re");
    assert_int_equal(fread(got, 1, size, written), size);
    fclose(written);
    assert_same_bytes(got, data, size);
    assert_int_equal(info.bytes_written, size - 1);
    return strncmp(info.route, "driver", strlen("driver")) == 0;
}

/* That write starts within the first page. */
static uint64_t whole_pages_written(uint64_t size)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    return size - size % page - page;
}

TEST(without_a_list_of_modules_cufile_is_not_opened)
{
    unlink(in_proc("modules"));
    assert_false(read_by_driver(MIB));
    assert_int_equal(controls->open_calls, 0);
}

TEST(reads_and_writes_go_through_cufile_which_opens_once)
{
    assert_true(read_by_driver(SIZE));
    assert_true(write_by_driver(SIZE));
    assert_int_equal(controls->bytes_read, SIZE - 1);
    assert_int_equal(controls->bytes_written, whole_pages_written(SIZE));
    assert_int_equal(controls->open_calls, 1);
    assert_string_equal(getenv(CUFILE_LOG_VARIABLE), "/dev/null");
}

TEST(short_counts_are_continued)
{
    controls->longest_move = 100001;
    assert_true(read_by_driver(MIB));
    assert_true(write_by_driver(MIB));
    assert_int_equal(controls->bytes_read, MIB - 1);
    assert_int_equal(controls->bytes_written, whole_pages_written(MIB));
}

TEST(a_file_that_cannot_be_registered_takes_another_route)
{
    controls->register_code = CUFILE_NOT_REGISTERED;
    assert_false(read_by_driver(MIB));
    assert_false(write_by_driver(MIB));
    assert_int_equal(controls->registrations, 2);
    controls->register_code = CUFILE_OK;
    assert_true(read_by_driver(MIB));
}

TEST(a_failure_part_way_is_made_good_by_another_route)
{
    const ssize_t failures[] = {-1, 0, -CUFILE_CUDA_FAILED, -CUFILE_OTHER_CONTEXT};
    controls->longest_move = 256 * KIB;
    controls->failing_byte = 600 * KIB;
    controls->failure_errno = EIO;
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        controls->failure = failures[i];
        assert_false(read_by_driver(MIB));
        assert_false(write_by_driver(MIB));
        assert_int_equal(controls->bytes_read, (i + 1) * 512 * KIB);
        assert_int_equal(controls->bytes_written, (i + 1) * 512 * KIB);
    }
}

TEST(a_failure_in_one_part_spoils_no_other)
{
    controls->failing_byte = SIZE - 1;
    controls->failure = -CUFILE_OTHER_CONTEXT;
    read_by_driver(SIZE);
    write_by_driver(SIZE);
    assert_int_equal(controls->registrations, 2);
    assert_in_range(controls->bytes_read, 0, SIZE - 2);
}

TEST(the_end_of_the_file_is_still_an_error)
{
    mqy_file *file;
    OK(mqy_file_open(the.context, put_file("short", 0, "abc", 3), MQY_FILE_READ | MQY_FILE_ROUTE_DRIVER,
                     &file));
    read_file(the.queue, file, new_buffer(8), 0, 0, 8);
    mqy_file_release(file);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "short");
}

/* Returns whether the file system has let go of the pages. */
static bool drop_from_cache(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    fdatasync(descriptor);
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
    void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, descriptor, 0);
    unsigned char is_cached = 1;
    mincore(page, 1, &is_cached);
    munmap(page, 1);
    close(descriptor);
    return (is_cached & 1) == 0;
}

TEST(unasked_it_is_used_only_for_cold_pages_and_with_nvidia_fs)
{
    uint64_t size = 5 * MIB;
    uint8_t *data = random_bytes(size);
    const char *path = put_file("cold", 0, data, size);
    if (!drop_from_cache(path))
        MACHINE_LACKS("the file system cannot drop pages");
    assert_false(read_and_compare(path, 0, data, size));
    assert_int_equal(controls->open_calls, 0);

    /* A port looks for nvidia-fs as it opens. cuFile's closing shows that the old one has gone. */
    assert_true(read_by_driver(KIB));
    assert_int_equal(tear_down(NULL), 0);
    put_in_proc("driver/nvidia-fs/version");
    fixture_set_up(NULL);
    data = random_bytes(size);
    path = put_file("warm", 0, data, size);
    assert_false(read_and_compare(path, 0, data, size));
    assert_true(drop_from_cache(path));
    assert_true(read_and_compare(path, 0, data, size));
}

/* It comes last, since the adapter remembers. */
TEST(a_driver_that_does_not_open_is_tried_once)
{
    controls->open_code = CUFILE_NO_DRIVER;
    assert_false(read_by_driver(MIB));
    assert_false(read_by_driver(MIB));
    assert_int_equal(controls->open_calls, 1);
}

int reset_under_cufile(void)
{
    alarm(100);
    set_up(NULL);
    assert_true(read_by_driver(MIB));
    open_driver();
    CUDA(cuDevicePrimaryCtxReset, ordinal);
    reopen_context((mqy_context_desc){0});
    assert_false(read_by_driver(MIB));
    assert_int_equal(controls->registrations, 1);
    assert_string_equal(getenv(CUFILE_LOG_VARIABLE), "chosen.log");
    return fixture_tear_down(NULL);
}

TEST(cufile_is_not_used_after_a_reset_and_the_users_log_is_kept)
{
    const char *settings[] = {CUFILE_LOG_VARIABLE "=chosen.log", NULL};
    assert_int_equal(await_scenario(start_scenario("reset-under-cufile", settings)), 0);
}

int run_cuda_storage(void)
{
    const struct CMUnitTest tests[] = {
        STORAGE_CASE(without_a_list_of_modules_cufile_is_not_opened),
        STORAGE_CASE(reads_and_writes_go_through_cufile_which_opens_once),
        STORAGE_CASE(short_counts_are_continued),
        STORAGE_CASE(a_file_that_cannot_be_registered_takes_another_route),
        STORAGE_CASE(a_failure_part_way_is_made_good_by_another_route),
        STORAGE_CASE(a_failure_in_one_part_spoils_no_other),
        STORAGE_CASE(the_end_of_the_file_is_still_an_error),
        STORAGE_CASE(unasked_it_is_used_only_for_cold_pages_and_with_nvidia_fs),
        STORAGE_CASE(cufile_is_not_used_after_a_reset_and_the_users_log_is_kept),
        STORAGE_CASE(a_driver_that_does_not_open_is_tried_once),
    };
    /* The suite keeps the first device open, and each test should see its port open and close. */
    size_t count;
    OK(mqy_device_list("twin:1", &the.device, 1, &count));
    unsetenv(CUFILE_LOG_VARIABLE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
