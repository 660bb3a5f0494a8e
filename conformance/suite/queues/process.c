/* First use, fork and exit. Outside a test, a failed assertion ends the process with a failure. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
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

/* ---- A thread that waits, and is joined after the library's own exit hook ---- */

static pthread_t finisher;
static bool has_finisher;
static mqy_queue *writers[16];

static void *finish_queue(void *queue)
{
    mqy_queue_finish(queue);
    return NULL;
}

__attribute__((destructor)) static void join_finisher(void)
{
    if (has_finisher)
        pthread_join(finisher, NULL);
}

/* The fetches follow more queues than there are streams to wait for them, so some wait on the host. */
int join_a_waiting_thread_at_exit(void)
{
    alarm(HANG_SECONDS);
    list_partners(&the.partner, 1);
    fixture_set_up(NULL);
    mqy_queue *reader = the.partner ? the.partner_queue : the.queue;
    mqy_buffer *ballast = new_buffer(READ_SIZE);
    for (int i = 0; i < (is_host_device(the.device) ? 300 : 10); i++)
        OK(mqy_buffer_fill(the.second_queue, ballast, 0, READ_SIZE, "b", 1));
    mqy_event *filled = record(the.second_queue);
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        mqy_buffer *buffer = new_buffer(1);
        OK(mqy_queue_create(the.context, the.device, NULL, &writers[i]));
        OK(mqy_queue_wait(writers[i], filled));
        OK(mqy_buffer_fill(writers[i], buffer, 0, 1, "x", 1));
        OK(mqy_buffer_prefetch(reader, buffer, 0, 1));
    }
    has_finisher = pthread_create(&finisher, NULL, finish_queue, reader) == 0;
    usleep(50000);
    return !has_finisher;
}

/* ---- Borrowed memory that is released after the library's own exit hook ---- */

static struct {
    mqy_buffer *finished, *pending, *window, *told;
    mqy_view *view; /* it holds the last reference */
    char memory[4][8];
    int result_of_told;
} late;

static void note_result(void *user, mqy_result result)
{
    (void)user;
    late.result_of_told = result;
}

__attribute__((destructor)) static void release_wrapped_and_look(void)
{
    if (!late.finished)
        return;
    memcpy(late.memory[0] + 6, "mm", 2); /* through a mapping that is still open */
    mqy_buffer_release(late.finished);
    mqy_buffer_release(late.pending);
    mqy_buffer_release(late.told);
    bool is_told_early = late.result_of_told != MQY_NOT_READY;
    mqy_buffer_release(late.window);
    if (mqy_view_end(late.view) != MQY_OK)
        _exit(1);
    if (memcmp(late.memory,
               ".fffffmm"
               ".pp\0\0..."
               ".tttttt."
               "vvwwwww.",
               sizeof late.memory) != 0 ||
        is_told_early || late.result_of_told != MQY_OK)
        _exit(1);
}

static mqy_buffer *wrap_and_fill(void *memory, mqy_release_function *released, const char *pattern)
{
    mqy_wrap_desc desc = {sizeof desc, .memory = memset(memory, '.', 8), .size = 8, .released = released};
    mqy_buffer *buffer;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    OK(mqy_buffer_fill(the.queue, buffer, 1, pattern[0] == 'p' ? 2 : 6, pattern, 1));
    return buffer;
}

static void linger(void *user, mqy_result status)
{
    (void)user, (void)status;
    usleep(50000);
}

int release_wrapped_memory_late(void)
{
    alarm(HANG_SECONDS);
    fixture_set_up(NULL);
    late.result_of_told = MQY_NOT_READY;
    late.finished = wrap_and_fill(late.memory[0], NULL, "f");
    map_now(the.queue, late.finished, 6, 2, OVERWRITE);
    late.told = wrap_and_fill(late.memory[2], note_result, "t");
    OK(mqy_sub_buffer_create(late.told, 1, 1, &late.window));

    mqy_buffer *viewed = wrap_and_fill(late.memory[3], NULL, "w");
    OK(mqy_buffer_acquire(the.queue, viewed, 0, 2, MQY_ACCESS_WRITE, &late.view));
    store_in_view(late.view, "vv", 2);
    mqy_buffer_release(viewed);

    /* Memory that is never released may be gone by now, and work behind an event is never done. */
    char *gone = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mqy_buffer *leaked = keep_buffer(wrap_and_fill(gone + 1, NULL, "g"));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(mprotect(gone, 8, PROT_NONE), 0);
    hold(the.second_queue);
    OK(mqy_buffer_fill(the.second_queue, leaked, 0, 1, "x", 1));

    OK(mqy_queue_callback(the.queue, linger, NULL));
    late.pending = wrap_and_fill(late.memory[1], NULL, "p");
    OK(mqy_buffer_discard(the.queue, late.pending, 3, 2));
    return 0;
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

TEST(a_wait_for_fetches_ends_when_the_process_exits)
{
    assert_scenario_succeeds("join-a-waiting-thread-at-exit");
}

TEST(borrowed_memory_is_up_to_date_after_a_release_in_the_last_exit_handler)
{
    assert_scenario_succeeds("release-wrapped-memory-late");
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
        CASE(a_wait_for_fetches_ends_when_the_process_exits),
        CASE(borrowed_memory_is_up_to_date_after_a_release_in_the_last_exit_handler),
        CASE(sixteen_threads_make_their_first_read_at_once),
        CASE(a_forked_child_gets_errors_and_the_parent_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
