/* More open files than the process may have descriptors. */
#include "support.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    ROOM = 64, /* descriptors above those that the process has at a test's start */
    FILE_SIZE = 16
};

static struct rlimit usual;
static int limit;

/* As CASE, under a low limit. */
#define SHORT_CASE(name) cmocka_unit_test_setup_teardown(name, lower_limit, restore_limit)

static int count_free_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < limit; descriptor++)
        count += fcntl(descriptor, F_GETFD) < 0;
    return count;
}

static int lower_limit(void **state)
{
    spied_set_up(state);
    /* A driver may open descriptors at its first transfer. */
    sample_file first = new_sample_file(FILE_SIZE, 0);
    check_plain_read(&first, 0, FILE_SIZE);
    for (limit = ROOM; count_free_descriptors() < ROOM;)
        limit++;
    getrlimit(RLIMIT_NOFILE, &usual);
    return setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)limit, usual.rlim_max});
}

static int restore_limit(void **state)
{
    setrlimit(RLIMIT_NOFILE, &usual);
    return spied_tear_down(state);
}

static sample_file numbered_file(unsigned number, mqy_file_flags flags)
{
    char name[32];
    snprintf(name, sizeof name, "shard-%u", number);
    uint8_t *bytes = random_bytes(FILE_SIZE);
    const char *path = put_file(name, 0, bytes, FILE_SIZE);
    return (sample_file){open_file_with(path, MQY_FILE_READ | flags), path, bytes, FILE_SIZE};
}

/* Afterwards, all earlier files that can have given up their descriptors. */
static void open_many_others(void)
{
    const char *path = put_file("other", 0, "", 1);
    mqy_file *others[2 * ROOM];
    for (size_t i = 0; i < COUNT_OF(others); i++)
        OK(mqy_file_open(the.context, path, MQY_FILE_READ, &others[i]));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        mqy_file_release(others[i]);
}

TEST(more_files_than_descriptors_back_buffers_and_leave_the_program_some)
{
    enum {
        COUNT = ROOM + 16
    };
    specimen backed[COUNT];
    for (unsigned i = 0; i < COUNT; i++) {
        sample_file file = numbered_file(i, i % 2 ? MQY_FILE_ROUTE_DIRECT : MQY_FILE_UNCHANGING);
        mqy_source source = {.struct_size = sizeof source, .file = file.handle};
        backed[i] = (specimen){new_described((mqy_buffer_desc){.size = FILE_SIZE, .source = &source}),
                               file.bytes, FILE_SIZE};
    }
    uint8_t *got = zero_bytes((uint64_t)COUNT * FILE_SIZE);
    for (size_t i = 0; i < COUNT; i++)
        OK(mqy_buffer_read(i % 3 ? the.queue : the.second_queue, backed[i].buffer, 0, FILE_SIZE,
                           got + i * FILE_SIZE));
    OK(mqy_queue_finish(the.queue));
    OK(mqy_queue_finish(the.second_queue));
    for (size_t i = 0; i < COUNT; i++)
        assert_same_bytes(got + i * FILE_SIZE, backed[i].bytes, FILE_SIZE);
    assert_true(count_free_descriptors() >= ROOM / 8);
}

TEST(a_file_opens_when_the_program_has_taken_all_free_descriptors)
{
    sample_file first = numbered_file(0, 0);
    const char *path = put_file("late", 0, "late", 4);
    int taken[ROOM];
    int count = 0;
    while (count < ROOM && (taken[count] = open(path, O_RDONLY)) >= 0)
        count++;
    mqy_file *late = NULL;
    mqy_result result = mqy_file_open(the.context, path, MQY_FILE_READ, &late);
    while (count > 0)
        close(taken[--count]);
    OK(result);
    assert_int_equal(file_info(keep_file(late)).size, 4);
    check_plain_read(&first, 0, FILE_SIZE);
}

static _Atomic(mqy_file *) last_idle;

/* As when another thread closes the last idle file just after the refusal. */
static int refuse_until_closed(int folder, const char *path, int flags, mode_t mode)
{
    mqy_file *idle = atomic_exchange(&last_idle, NULL);
    if (!idle)
        return openat(folder, path, flags, mode);
    mqy_file_release(idle);
    errno = EMFILE;
    return -1;
}

TEST(a_file_opens_when_another_thread_has_made_the_room)
{
    const char *path = put_file("late", 0, "late", 4);
    open_many_others();
    mqy_file *idle;
    OK(mqy_file_open(the.context, path, MQY_FILE_READ, &idle));
    last_idle = idle;
    replace_calls((mqy_system_calls){.openat = refuse_until_closed});
    assert_int_equal(file_info(open_file(path)).size, 4);
    assert_null(last_idle);
}

TEST(a_file_is_found_again_from_another_folder_and_after_it_has_grown)
{
    sample_file file = {.bytes = random_bytes(2 * BLOCK), .size = 2 * BLOCK};
    file.path = put_file("growing", 0, file.bytes, BLOCK);
    int home = open(".", O_PATH);
    assert_int_equal(chdir(path_of("")), 0);
    file.handle = open_file("growing");
    assert_int_equal(fchdir(home), 0);
    close(home);
    open_many_others();
    put_file("growing", BLOCK, file.bytes + BLOCK, BLOCK);
    check_plain_read(&file, 0, file.size);
}

TEST(an_image_is_loaded_from_a_file_that_has_given_up_its_descriptor)
{
    sample picture = new_sample(object_image());
    mqy_image_region all = whole_region(&picture);
    picture.pixels = random_bytes(OBJECT);
    mqy_file *file = open_file(put_file("pixels", 0, picture.pixels, OBJECT));
    open_many_others();
    OK(mqy_image_load(the.queue, picture.image, &all, file, 0, 0, 0));
    assert_sample(the.queue, &picture);
}

static void assert_gone(mqy_file *file)
{
    read_file(the.queue, file, new_buffer(FILE_SIZE), 0, 0, FILE_SIZE);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, "ulimit -n");
}

TEST(a_file_that_is_replaced_while_its_descriptor_is_closed_gives_an_error)
{
    for (unsigned round = 0; round < 2; round++) {
        spy.map_error = round ? ENODEV : 0;
        sample_file renamed_over = numbered_file(2 * round, 0);
        sample_file made_anew = numbered_file(2 * round + 1, 0);
        open_many_others();
        assert_int_equal(unlink(made_anew.path), 0);
        assert_gone(made_anew.handle);
        /* It may get the number of the inode that has gone. */
        put_file(strrchr(made_anew.path, '/') + 1, 0, random_bytes(FILE_SIZE), FILE_SIZE);
        assert_gone(made_anew.handle);
        assert_int_equal(rename(put_file("new", 0, random_bytes(FILE_SIZE), FILE_SIZE), renamed_over.path),
                         0);
        assert_gone(renamed_over.handle);
    }
}

TEST(a_file_that_has_lost_its_name_keeps_its_descriptor)
{
    sample_file renamed_over = numbered_file(0, 0);
    sample_file moved = numbered_file(1, 0);
    sample_file unlinked = numbered_file(2, 0);
    assert_int_equal(rename(moved.path, renamed_over.path), 0);
    assert_int_equal(unlink(unlinked.path), 0);
    open_many_others();
    check_plain_read(&renamed_over, 0, FILE_SIZE);
    check_plain_read(&moved, 0, FILE_SIZE);
    check_plain_read(&unlinked, 0, FILE_SIZE);
}

int run_file_shortage(void)
{
    const struct CMUnitTest tests[] = {
        SHORT_CASE(more_files_than_descriptors_back_buffers_and_leave_the_program_some),
        SHORT_CASE(a_file_opens_when_the_program_has_taken_all_free_descriptors),
        SHORT_CASE(a_file_opens_when_another_thread_has_made_the_room),
        SHORT_CASE(a_file_is_found_again_from_another_folder_and_after_it_has_grown),
        SHORT_CASE(an_image_is_loaded_from_a_file_that_has_given_up_its_descriptor),
        SHORT_CASE(a_file_that_is_replaced_while_its_descriptor_is_closed_gives_an_error),
        SHORT_CASE(a_file_that_has_lost_its_name_keeps_its_descriptor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
