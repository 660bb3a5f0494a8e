/* Host callbacks. A callback asserts nothing itself, since it is on another thread. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct counter {
    uint32_t value;
    pthread_t thread;
} counter;

static void increment(void *user, mqy_result status)
{
    counter *self = user;
    self->value += status == MQY_OK;
    self->thread = pthread_self();
}

TEST(callbacks_run_between_their_neighbours_on_another_thread)
{
    counter *count = (counter *)zero_bytes(sizeof *count);
    mqy_buffer *buffer = new_buffer(4);
    for (int i = 0; i < 100; i++) {
        OK(mqy_buffer_read(the.queue, buffer, 0, 4, &count->value));
        OK(mqy_queue_callback(the.queue, increment, count));
        OK(mqy_buffer_write(the.queue, buffer, 0, 4, &count->value));
    }
    assert_contents(the.partner_queue, buffer, 0, 4, &(uint32_t){100});
    assert_false(pthread_equal(count->thread, pthread_self()));
}

typedef struct outcome {
    mqy_result status;
    char words[256];
} outcome;

static void note_status(void *user, mqy_result status)
{
    outcome *self = user;
    self->status = status;
    snprintf(self->words, sizeof self->words, "%s", mqy_last_error());
}

TEST(a_callback_is_told_of_a_failure_once_and_finish_still_has_it)
{
    outcome *seen = (outcome *)zero_bytes(2 * sizeof *seen);
    fail_late(the.queue, new_buffer(4), 0, 4);
    OK(mqy_queue_callback(the.queue, note_status, &seen[0]));
    OK(mqy_queue_callback(the.queue, note_status, &seen[1]));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "empty");
    assert_int_equal(seen[0].status, MQY_ERROR_END_OF_FILE);
    assert_non_null(strstr(seen[0].words, "empty"));
    assert_int_equal(seen[1].status, MQY_OK);
    FAILS(mqy_queue_callback(the.queue, NULL, NULL), MQY_ERROR_INVALID_ARGUMENT, "function is NULL");
}

typedef struct errand {
    mqy_buffer *buffer;
    mqy_queue *own_queue;
    char seen[4];
    mqy_result result;
} errand;

static mqy_result run_errand(errand *self)
{
    TRY(mqy_buffer_write(the.partner_queue, self->buffer, 0, 2, "ab"));
    TRY(mqy_buffer_read(the.second_queue, self->buffer, 0, 4, self->seen));
    TRY(mqy_queue_finish(the.second_queue));
    return mqy_buffer_write(self->own_queue, self->buffer, 3, 1, "z");
}

static void use_the_library(void *user, mqy_result status)
{
    errand *self = user;
    self->result = status == MQY_OK ? run_errand(self) : status;
    mqy_queue_release(self->own_queue);
}

TEST(a_callback_may_queue_wait_elsewhere_and_release_its_queue)
{
    errand *work = (errand *)zero_bytes(sizeof *work);
    work->buffer = new_buffer_with("0123", 4);
    OK(mqy_queue_create(the.context, the.device, NULL, &work->own_queue));
    mqy_event *go = hold(work->own_queue);
    OK(mqy_queue_callback(work->own_queue, use_the_library, work));
    mqy_event *called = record(work->own_queue);
    OK(mqy_event_signal(go));
    OK(mqy_event_wait(called));
    OK(work->result);
    assert_memory_equal(work->seen, "ab23", 4);
    assert_contents(the.queue, work->buffer, 0, 4, "ab2z");
}

typedef struct self_waits {
    mqy_buffer *buffer;
    mqy_result results[7];
} self_waits;

/* The partner's read waits for the second queue's copy, which waits for a write behind this function. */
static void wait_for_itself(void *user, mqy_result status)
{
    (void)status;
    self_waits *self = user;
    mqy_event *later;
    mqy_view *view;
    mqy_buffer_write(the.queue, self->buffer, 0, 1, "x");
    mqy_buffer_copy(the.second_queue, self->buffer, 1, self->buffer, 0, 1);
    mqy_buffer_copy(the.partner_queue, self->buffer, 2, self->buffer, 1, 1);
    mqy_queue_record(the.queue, &later);
    self->results[0] = mqy_queue_finish(the.queue);
    self->results[1] = mqy_queue_flush(the.queue);
    self->results[2] = mqy_event_wait(later);
    self->results[3] = mqy_buffer_acquire(the.queue, self->buffer, 3, 1, MQY_ACCESS_READ, &view);
    self->results[4] = mqy_queue_finish(the.second_queue);
    self->results[5] = mqy_queue_finish(the.partner_queue);
    self->results[6] = mqy_event_native(later, &(void *){NULL});
    mqy_event_release(later);
}

static mqy_result launch_and_wait(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    (void)views;
    wait_for_itself(user, status);
    return MQY_OK;
}

TEST(a_wait_for_the_calling_function_itself_is_refused)
{
    for (int is_launch = 0; is_launch < 2; is_launch++) {
        self_waits *waits = (self_waits *)zero_bytes(sizeof *waits);
        waits->buffer = new_buffer_with("0123", 4);
        OK(is_launch ? mqy_queue_launch(the.queue, NULL, 0, launch_and_wait, waits)
                     : mqy_queue_callback(the.queue, wait_for_itself, waits));
        OK(mqy_queue_finish(the.queue));
        for (size_t i = 0; i < COUNT_OF(waits->results); i++)
            assert_int_equal(waits->results[i], MQY_ERROR_BUSY);
        assert_contents(the.queue, waits->buffer, 0, 4, "xxx3");
    }
}

/* The nanoseconds that the thread has run, if it is one of Memquay's. */
static uint64_t run_time_of(const char *task)
{
    char path[320];
    char text[64] = "";
    for (int is_time = 0; is_time < 2; is_time++) {
        snprintf(path, sizeof path, "/proc/self/task/%s/%s", task, is_time ? "schedstat" : "comm");
        FILE *file = fopen(path, "r");
        bool is_read = file && fgets(text, sizeof text, file);
        if (file)
            fclose(file);
        if (!is_read || (!is_time && strncmp(text, "memquay-", 8) != 0) ||
            strncmp(text, "memquay-conf", 12) == 0)
            return 0;
    }
    return strtoull(text, NULL, 10);
}

static uint64_t run_time_of_our_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    uint64_t total = 0;
    for (struct dirent *task; tasks && (task = readdir(tasks));)
        total += run_time_of(task->d_name);
    if (tasks)
        closedir(tasks);
    return total;
}

/* A thread that polled would run at least once in each pause. */
TEST(no_thread_runs_while_the_queues_are_idle_or_wait_for_the_host)
{
    counter *count = (counter *)zero_bytes(sizeof *count);
    OK(mqy_queue_callback(the.queue, increment, count));
    OK(mqy_queue_finish(the.queue));
    hold(the.second_queue);
    OK(mqy_queue_callback(the.second_queue, increment, count));
    uint64_t before = run_time_of_our_threads();
    if (before == 0)
        MACHINE_LACKS("the kernel does not give the run times of threads");
    for (int tries = 0;; tries++) {
        usleep(20000);
        uint64_t after = run_time_of_our_threads();
        if (after == before)
            break;
        assert_true(tries < 50);
        before = after;
    }
    assert_int_equal(count->value, 1);
}

static void finish_own_queue(void *user, mqy_result status)
{
    (void)status;
    *(mqy_result *)user = mqy_queue_finish(the.queue);
}

TEST(a_refused_finish_leaves_the_failure_for_the_next)
{
    mqy_result *refusal = (mqy_result *)zero_bytes(sizeof *refusal);
    fail_late(the.queue, new_buffer(4), 0, 4);
    OK(mqy_queue_callback(the.queue, finish_own_queue, refusal));
    FAILS(mqy_event_wait(record(the.queue)), MQY_ERROR_END_OF_FILE, "empty");
    assert_int_equal(*refusal, MQY_ERROR_BUSY);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "empty");
}

int run_callbacks(void)
{
    const struct CMUnitTest tests[] = {
        CASE(callbacks_run_between_their_neighbours_on_another_thread),
        CASE(a_callback_is_told_of_a_failure_once_and_finish_still_has_it),
        CASE(a_callback_may_queue_wait_elsewhere_and_release_its_queue),
        CASE(a_wait_for_the_calling_function_itself_is_refused),
        CASE(no_thread_runs_while_the_queues_are_idle_or_wait_for_the_host),
        CASE(a_refused_finish_leaves_the_failure_for_the_next),
    };
    return run_releases() + run_background() + run_event_reuse() + run_queue_pools() +
           cmocka_run_group_tests(tests, NULL, NULL);
}
