/* First use, fork and exit. Outside a test, a failed assertion ends the process with a failure. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define READ_SIZE (24 * MIB)

enum {
    READERS = 16,
    HANG_SECONDS = 100
};

static mqy_buffer *busy_buffer;

static void start_long_work(void)
{
    alarm(HANG_SECONDS);
    fixture_set_up(NULL);
    mqy_file *file = new_file(random_bytes(READ_SIZE), READ_SIZE);
    busy_buffer = create_buffer(the.context, READ_SIZE, NULL);
    read_file(the.queue, file, busy_buffer, 0, 0, READ_SIZE);
    OK(mqy_queue_flush(the.queue));
    for (int i = 0; i < 200; i++)
        read_file(i % 2 ? the.queue : the.second_queue, file, busy_buffer, 0, 0, READ_SIZE);
}

int exit_with_work_pending(void)
{
    start_long_work();
    return 0;
}

static void release_at_exit(void)
{
    mqy_buffer_release(busy_buffer);
    mqy_queue_release(the.second_queue);
}

/* A destructor runs after the library's own exit hook. */
__attribute__((destructor)) static void release_after_the_library(void)
{
    if (!busy_buffer)
        return;
    mqy_queue_finish(the.queue);
    mqy_queue_release(the.queue);
    mqy_context_release(the.context);
}

int release_in_exit_handlers(void)
{
    start_long_work();
    return atexit(release_at_exit);
}

typedef struct reader {
    pthread_t thread;
    pthread_barrier_t *start;
    const char *path;
    uint8_t *got;
    mqy_result result;
} reader;

static void *read_in_own_context(void *argument)
{
    reader *self = argument;
    mqy_queue *queue;
    mqy_file *file;
    pthread_barrier_wait(self->start);
    mqy_context *context = open_context();
    mqy_buffer *buffer = create_buffer(context, 3 * MIB, NULL);
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    OK(mqy_file_open(context, self->path, MQY_FILE_READ, &file));
    read_file(queue, file, buffer, 0, 0, 3 * MIB);
    OK(mqy_buffer_read(queue, buffer, 0, 3 * MIB, self->got));
    self->result = mqy_queue_finish(queue);
    mqy_file_release(file);
    mqy_buffer_release(buffer);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return NULL;
}

int first_reads_at_once(void)
{
    alarm(HANG_SECONDS);
    fixture_set_up(NULL);
    uint8_t *data = random_bytes(3 * MIB);
    const char *path = put_file("shared", 0, data, 3 * MIB);
    reader readers[READERS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, READERS);
    for (size_t i = 0; i < READERS; i++) {
        readers[i] = (reader){.start = &start, .path = path, .got = zero_bytes(3 * MIB)};
        assert_int_equal(pthread_create(&readers[i].thread, NULL, read_in_own_context, &readers[i]), 0);
    }
    for (size_t i = 0; i < READERS; i++) {
        pthread_join(readers[i].thread, NULL);
        assert_int_equal(readers[i].result, MQY_OK);
        assert_same_bytes(readers[i].got, data, 3 * MIB);
    }
    return fixture_tear_down(NULL);
}

TEST(exit_with_work_pending_gives_status_zero)
{
    assert_scenario_succeeds("exit-with-work-pending");
}

TEST(releases_in_exit_handlers_give_status_zero)
{
    assert_scenario_succeeds("release-in-exit-handlers");
}

TEST(sixteen_threads_make_their_first_read_at_once)
{
    assert_scenario_succeeds("first-reads-at-once");
}

TEST(a_forked_child_gets_errors_and_the_parent_goes_on)
{
    uint8_t *data = random_bytes(READ_SIZE);
    mqy_buffer *buffer = new_buffer_with(data, READ_SIZE);
    stall(the.queue);
    pid_t child = fork();
    if (child == 0) {
        alarm(HANG_SECONDS);
        size_t count;
        bool refused = mqy_buffer_write(the.queue, buffer, 0, 1, "x") == MQY_ERROR_UNSUPPORTED &&
                       mqy_queue_finish(the.queue) == MQY_ERROR_UNSUPPORTED &&
                       mqy_device_list(NULL, NULL, 0, &count) == MQY_ERROR_UNSUPPORTED &&
                       strstr(mqy_last_error(), "fork");
        mqy_buffer_release(buffer);
        mqy_queue_release(the.queue);
        _exit(!refused);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    open_gate();
    assert_contents(the.queue, buffer, 0, READ_SIZE, data);
}

int run_process(void)
{
    const struct CMUnitTest tests[] = {
        CASE(exit_with_work_pending_gives_status_zero),
        CASE(releases_in_exit_handlers_give_status_zero),
        CASE(sixteen_threads_make_their_first_read_at_once),
        CASE(a_forked_child_gets_errors_and_the_parent_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
