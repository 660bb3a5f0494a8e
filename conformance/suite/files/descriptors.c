/* Files from the caller's descriptors. */
#include "support.h"

#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>

#define FILE_SIZE (5 * BLOCK + 17)

static const mqy_file_flags routes[] = {0, MQY_FILE_ROUTE_DIRECT};

static mqy_file *wrap(int descriptor, mqy_file_flags flags)
{
    mqy_file *file;
    OK(mqy_file_wrap(the.context, descriptor, flags, &file));
    return keep_file(file);
}

static int open_descriptor(const char *path, int flags)
{
    int descriptor = open(path, flags);
    assert_true(descriptor >= 0);
    return descriptor;
}

static void check_both_ways(sample_file *file)
{
    check_plain_read(file, 3, FILE_SIZE - 3);
    check_plain_write(file, 1001, 3 * BLOCK);
    check_plain_write(file, file->size - 1, 2);
    check_plain_read(file, 0, file->size);
}

/* For a file without a name, which is then compared through its descriptor. */
static void check_nameless(sample_file *file, int descriptor, mqy_file_flags route)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    file->path = (const char *)copy_of(path, strlen(path));
    file->handle = wrap(descriptor, READ_WRITE | route);
    check_both_ways(file);
    OK(mqy_file_sync(the.queue, file->handle));
    OK(mqy_queue_finish(the.queue));
    close(descriptor);
}

/* With the descriptor's position and flags left as they are. */
static void check_opened_with(int flags)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        sample_file file = new_sample_file(FILE_SIZE, 0);
        int descriptor = open_descriptor(file.path, O_RDWR | flags);
        int status = fcntl(descriptor, F_GETFL);
        assert_int_equal(lseek(descriptor, 7, SEEK_SET), 7);
        file.handle = wrap(descriptor, READ_WRITE | routes[i]);
        check_both_ways(&file);
        assert_int_equal(lseek(descriptor, 0, SEEK_CUR), 7);
        assert_int_equal(fcntl(descriptor, F_GETFL), status);
        assert_int_equal(close(descriptor), 0);
    }
}

TEST(a_descriptor_keeps_its_position_and_flags)
{
    check_opened_with(0);
}

TEST(writes_through_an_appending_descriptor_land_at_their_offsets)
{
    check_opened_with(O_APPEND);
}

TEST(a_direct_descriptor_works_at_any_alignment)
{
    need_direct_io();
    check_opened_with(O_DIRECT);
}

TEST(a_descriptor_may_be_closed_at_once_and_its_number_reused)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        sample_file file = new_sample_file(FILE_SIZE, 0);
        sample_file other = new_sample_file(FILE_SIZE, 0);
        int descriptor = open_descriptor(file.path, O_RDWR);
        int stranger = open_descriptor(other.path, O_RDWR);
        file.handle = wrap(descriptor, READ_WRITE | routes[i]);
        assert_int_equal(dup2(stranger, descriptor), descriptor);
        check_both_ways(&file);
        assert_file_intact(&other);
        close(stranger);
        close(descriptor);
    }
}

TEST(an_unlinked_file_works_on_any_route)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        sample_file file = new_sample_file(FILE_SIZE, 0);
        int descriptor = open_descriptor(file.path, O_RDWR);
        assert_int_equal(unlink(file.path), 0);
        check_nameless(&file, descriptor, routes[i]);
    }
}

TEST(a_file_in_memory_works_on_any_route)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        sample_file file = {.bytes = random_bytes(FILE_SIZE), .size = FILE_SIZE};
        int descriptor = memfd_create("sample", 0);
        assert_int_equal(write(descriptor, file.bytes, FILE_SIZE), FILE_SIZE);
        check_nameless(&file, descriptor, routes[i]);
    }
}

TEST(a_direct_read_keeps_to_the_file_whose_name_was_taken)
{
    sample_file file = new_sample_file(FILE_SIZE, MQY_FILE_ROUTE_DIRECT);
    assert_int_equal(rename(new_sample_file(FILE_SIZE, 0).path, file.path), 0);
    check_plain_read(&file, 0, FILE_SIZE);
}

/* It closes the descriptor, which must still be open. */
static void assert_wrap_refused(int descriptor, mqy_file_flags flags, mqy_result result)
{
    mqy_file *file;
    FAILS(mqy_file_wrap(the.context, descriptor, flags, &file), result, "");
    assert_int_equal(close(descriptor), 0);
}

TEST(descriptors_that_cannot_serve_are_refused_and_left_open)
{
    const char *path = new_sample_file(1, 0).path;
    assert_wrap_refused(open_descriptor(path, O_RDONLY), MQY_FILE_WRITE, MQY_ERROR_INVALID_ARGUMENT);
    assert_wrap_refused(open_descriptor(path, O_RDONLY), READ_WRITE, MQY_ERROR_INVALID_ARGUMENT);
    assert_wrap_refused(open_descriptor(path, O_WRONLY), MQY_FILE_READ, MQY_ERROR_INVALID_ARGUMENT);
    assert_wrap_refused(open_descriptor(path, O_PATH), MQY_FILE_READ, MQY_ERROR_INVALID_ARGUMENT);
    assert_wrap_refused(open_descriptor(path, O_RDWR), 0, MQY_ERROR_INVALID_ARGUMENT);
    assert_wrap_refused(open_descriptor(path, O_RDWR), READ_WRITE | MQY_FILE_CREATE,
                        MQY_ERROR_INVALID_ARGUMENT);
    assert_wrap_refused(open_descriptor(path_of(""), O_RDONLY), MQY_FILE_READ, MQY_ERROR_IO);

    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_wrap_refused(ends[0], MQY_FILE_READ, MQY_ERROR_IO);
    assert_wrap_refused(ends[1], MQY_FILE_WRITE, MQY_ERROR_IO);

    mqy_file *file;
    FAILS(mqy_file_wrap(the.context, -1, MQY_FILE_READ, &file), MQY_ERROR_INVALID_ARGUMENT, "-1");
    FAILS(mqy_file_wrap(the.context, INT32_MAX, MQY_FILE_READ, &file), MQY_ERROR_INVALID_ARGUMENT,
          "2147483647");
}

/* Those that are open on the file. */
static size_t count_descriptors(const char *path)
{
    glob_t links = {0};
    size_t count = 0;
    glob("/proc/self/fd/*", 0, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc; i++) {
        char target[BLOCK] = "";
        if (readlink(links.gl_pathv[i], target, sizeof target - 1) > 0 &&
            strcmp(strrchr(path, '/'), strrchr(target, '/') ? strrchr(target, '/') : "") == 0)
            count++;
    }
    globfree(&links);
    return count;
}

TEST(the_last_release_closes_every_descriptor)
{
    const char *path = put_file("released", 0, "bytes", 5);
    int descriptor = open_descriptor(path, O_RDWR | O_APPEND);
    mqy_file *file;
    OK(mqy_file_wrap(the.context, descriptor, READ_WRITE | MQY_FILE_ROUTE_DIRECT, &file));
    close(descriptor);
    read_file(the.queue, file, new_buffer(5), 0, 0, 5);
    OK(mqy_queue_finish(the.queue));
    assert_true(count_descriptors(path) > 0);
    mqy_file_release(file);
    ASSERT_SOON(count_descriptors(path) == 0);
}

int run_file_descriptors(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(a_descriptor_keeps_its_position_and_flags),
        SPIED_CASE(writes_through_an_appending_descriptor_land_at_their_offsets),
        SPIED_CASE(a_direct_descriptor_works_at_any_alignment),
        SPIED_CASE(a_descriptor_may_be_closed_at_once_and_its_number_reused),
        SPIED_CASE(an_unlinked_file_works_on_any_route),
        SPIED_CASE(a_file_in_memory_works_on_any_route),
        SPIED_CASE(a_direct_read_keeps_to_the_file_whose_name_was_taken),
        SPIED_CASE(descriptors_that_cannot_serve_are_refused_and_left_open),
        SPIED_CASE(the_last_release_closes_every_descriptor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
