/* Memquay's own work, while it waits, holds up nothing unrelated and takes no thread. */
#include "suite/spilling/support.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    MANY = 120,
    SIZE = 4096,
    MOST_NEW_THREADS = 48 /* with those of the streams that a driver in software has */
};

static int count_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    assert_non_null(tasks);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static void assert_few_threads_since(int before)
{
    assert_in_range(count_threads(), 1, before + MOST_NEW_THREADS);
}

static void fill(mqy_queue *queue, mqy_buffer *buffer, int value)
{
    OK(mqy_buffer_fill(queue, buffer, 0, SIZE, &(uint8_t){(uint8_t)value}, 1));
}

static const uint8_t *bytes_of(int value)
{
    return memset(zero_bytes(SIZE), value, SIZE);
}

static void assert_prefetch_arrives(mqy_queue *prefetcher, mqy_queue *reader)
{
    const uint8_t *wanted = random_bytes(SIZE);
    uint8_t *got = zero_bytes(SIZE);
    mqy_buffer *unrelated = new_flagged_buffer(0, SIZE, wanted);
    OK(mqy_buffer_prefetch(prefetcher, unrelated, 0, SIZE));
    OK(mqy_buffer_read(reader, unrelated, 0, SIZE, got));
    assert_completes(record(reader));
    assert_same_bytes(got, wanted, SIZE);
}

TEST(waiting_prefetches_hold_up_no_other_and_finish_waits_for_them)
{
    int before = count_threads();
    mqy_event *go = hold(the.second_queue);
    mqy_buffer *buffers[MANY];
    for (int i = 0; i < MANY; i++) {
        fill(the.second_queue, buffers[i] = new_buffer(SIZE), i);
        OK(mqy_buffer_prefetch(the.partner_queue, buffers[i], 0, SIZE));
    }
    assert_prefetch_arrives(the.partner_queue, the.partner_queue);
    assert_few_threads_since(before);
    uint64_t migrated_bytes = stats_now().migrated_bytes;
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.partner_queue));
    assert_int_equal(stats_now().migrated_bytes - migrated_bytes, MANY * SIZE);
    assert_few_threads_since(before);
    for (int i = 0; i < MANY; i++)
        assert_contents(the.partner_queue, buffers[i], 0, SIZE, bytes_of(i));
}

TEST(waiting_saves_hold_up_no_other)
{
    use_limits(0, 0, 0);
    int before = count_threads();
    mqy_event *go = hold(the.second_queue);
    char names[MANY][16];
    for (int i = 0; i < MANY; i++) {
        snprintf(names[i], sizeof names[i], "waiting %d", i);
        mqy_buffer *buffer;
        OK(mqy_buffer_create(the.context, &(mqy_buffer_desc){sizeof(mqy_buffer_desc), SIZE, .name = names[i]},
                             &buffer));
        fill(the.second_queue, buffer, i);
        OK(mqy_buffer_set_policy(buffer, MQY_POLICY_PERSISTENT));
        mqy_buffer_release(buffer);
    }
    persist("unrelated", bytes_of('u'), SIZE);
    assert_found("unrelated", bytes_of('u'), SIZE);
    assert_few_threads_since(before);
    OK(mqy_event_signal(go));
    OK(mqy_context_sync(the.context));
    assert_few_threads_since(before);
    for (int i = 0; i < MANY; i++)
        assert_found(names[i], bytes_of(i), SIZE);
}

/* ---- Releases ---- */

typedef struct returns {
    atomic_int count, failures;
} returns;

static void count_return(void *user, mqy_result result)
{
    returns *self = user;
    self->failures += result != MQY_OK;
    self->count++;
}

static mqy_buffer *wrap_and_fill(mqy_queue *queue, void *memory, int value, returns *counts)
{
    mqy_buffer *buffer;
    mqy_wrap_desc desc = {sizeof desc, .memory = memory, .size = SIZE, .released = count_return,
                          .user = counts};
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    fill(queue, buffer, value);
    return buffer;
}

static void assert_written_back(const uint8_t *memory, const returns *counts)
{
    ASSERT_SOON(counts->count == MANY);
    assert_int_equal(counts->failures, 0);
    for (int i = 0; i < MANY; i++)
        assert_same_bytes(memory + (size_t)i * SIZE, bytes_of(i), SIZE);
}

TEST(waiting_releases_hold_up_no_other)
{
    returns *waiting = (returns *)zero_bytes(2 * sizeof *waiting);
    returns *unrelated = waiting + 1;
    uint8_t *memory = zero_bytes((uint64_t)(MANY + 1) * SIZE);
    int before = count_threads();
    mqy_event *go = hold(the.second_queue);
    for (int i = 0; i < MANY; i++) {
        mqy_buffer_release(wrap_and_fill(the.second_queue, memory + (size_t)i * SIZE, i, waiting));
        void *address;
        mqy_buffer *mapped = create_buffer(the.context, SIZE, NULL);
        OK(mqy_buffer_map(the.second_queue, mapped, 0, SIZE, MQY_ACCESS_READ | MQY_ACCESS_WRITE, &address));
        mqy_buffer_release(mapped);
    }
    mqy_buffer_release(wrap_and_fill(the.queue, memory + (size_t)MANY * SIZE, 'u', unrelated));
    ASSERT_SOON(unrelated->count == 1);
    assert_same_bytes(memory + (size_t)MANY * SIZE, bytes_of('u'), SIZE);
    assert_int_equal(waiting->count, 0);
    assert_few_threads_since(before);
    OK(mqy_event_signal(go));
    assert_written_back(memory, waiting);
    assert_few_threads_since(before);
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* No stack of that size can be mapped. Returns whether threads are refused indeed. */
static bool refuse_threads(pthread_attr_t *usual)
{
    pthread_attr_t huge;
    assert_int_equal(pthread_getattr_default_np(usual), 0);
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, (size_t)1 << 60);
    assert_int_equal(pthread_setattr_default_np(&huge), 0);
    pthread_attr_destroy(&huge);
    pthread_t thread;
    return pthread_create(&thread, NULL, do_nothing, NULL) != 0 || pthread_join(thread, NULL) != 0;
}

TEST(write_backs_need_no_new_thread_after_the_wrap)
{
    returns *counts = (returns *)zero_bytes(sizeof *counts);
    uint8_t *memory = zero_bytes((uint64_t)MANY * SIZE);
    mqy_buffer *buffers[MANY];
    for (int i = 0; i < MANY; i++)
        buffers[i] = wrap_and_fill(the.queue, memory + (size_t)i * SIZE, i, counts);
    OK(mqy_queue_finish(the.queue));

    pthread_attr_t usual;
    bool were_refused = refuse_threads(&usual);
    for (int i = 0; i < MANY; i++)
        mqy_buffer_release(buffers[i]);
    WAIT_UNTIL(counts->count == MANY);
    pthread_setattr_default_np(&usual);
    pthread_attr_destroy(&usual);
    assert_true(were_refused);
    assert_written_back(memory, counts);
}

/* ---- Produce functions ---- */

typedef struct producers {
    atomic_int started, returned;
    atomic_bool may_return;
    mqy_event *awaited; /* or NULL */
} producers;

static mqy_result produce_late(void *user, void *to, uint64_t size)
{
    producers *self = user;
    self->started++;
    memset(to, 'p', size);
    if (self->awaited)
        return mqy_event_wait(self->awaited);
    WAIT_UNTIL(self->may_return);
    self->returned++;
    return MQY_OK;
}

static void start_producers(producers *self, mqy_buffer **buffers, int count)
{
    mqy_source source = {sizeof source, .produce = produce_late, .user = self};
    for (int i = 0; i < count; i++) {
        buffers[i] = new_described((mqy_buffer_desc){.size = SIZE, .source = &source});
        OK(mqy_buffer_prefetch(the.queue, buffers[i], 0, SIZE));
    }
}

TEST(slow_produce_functions_hold_up_no_fetch)
{
    producers *self = (producers *)zero_bytes(sizeof *self);
    mqy_buffer *buffers[MANY];
    int before = count_threads();
    start_producers(self, buffers, MANY);
    assert_prefetch_arrives(the.queue, the.second_queue);
    assert_few_threads_since(before);
    self->may_return = true;
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(self->started, MANY);
    assert_contents(the.queue, buffers[MANY - 1], 0, SIZE, bytes_of('p'));
}

static mqy_result produce_at_once(void *user, void *to, uint64_t size)
{
    (void)user;
    memset(to, 'q', size);
    return MQY_OK;
}

static mqy_buffer *new_produced(mqy_produce_function *produce, void *user)
{
    mqy_source source = {sizeof source, .produce = produce, .user = user};
    return new_described((mqy_buffer_desc){.size = SIZE, .source = &source});
}

TEST(slow_produce_functions_hold_up_none_of_another_queue)
{
    producers *self = (producers *)zero_bytes(sizeof *self);
    mqy_buffer *buffers[MANY];
    start_producers(self, buffers, MANY);
    assert_contents(the.second_queue, new_produced(produce_at_once, NULL), 0, SIZE, bytes_of('q'));
    int returned = self->returned;
    self->may_return = true;
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(returned, 0);
}

/* Each that is accepted keeps its thread, until the next is refused. */
TEST(a_produce_function_without_a_thread_is_refused_and_loses_nothing)
{
    producers *self = (producers *)zero_bytes(sizeof *self);
    returns *counts = (returns *)zero_bytes(sizeof *counts);
    uint8_t *memory = zero_bytes(SIZE);
    mqy_buffer *wrapped = wrap_and_fill(the.queue, memory, 'w', counts);
    mqy_buffer *buffers[8];
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = new_produced(produce_late, self);
    OK(mqy_buffer_prefetch(the.queue, buffers[0], 0, SIZE));

    pthread_attr_t usual;
    bool were_refused = refuse_threads(&usual);
    mqy_result result = MQY_OK;
    size_t last = 0;
    while (result == MQY_OK && last + 1 < COUNT_OF(buffers))
        result = mqy_buffer_prefetch(the.queue, buffers[++last], 0, SIZE);
    mqy_buffer_release(wrapped);
    WAIT_UNTIL(counts->count == 1);
    int returned = counts->count;
    pthread_setattr_default_np(&usual);
    pthread_attr_destroy(&usual);
    self->may_return = true;
    OK(mqy_queue_finish(the.queue));

    assert_true(were_refused);
    assert_int_equal(result, MQY_ERROR_OUT_OF_MEMORY);
    assert_int_equal(returned, 1);
    assert_same_bytes(memory, bytes_of('w'), SIZE);
    assert_contents(the.queue, buffers[last], 0, SIZE, bytes_of('p'));
}

/* What they wait for may need the next one. */
TEST(produce_functions_that_wait_in_memquay_make_room_for_others)
{
    producers *self = (producers *)zero_bytes(sizeof *self);
    mqy_buffer *buffers[MANY / 3];
    self->awaited = hold(the.second_queue);
    start_producers(self, buffers, COUNT_OF(buffers));
    ASSERT_SOON(self->started == COUNT_OF(buffers));
    OK(mqy_event_signal(self->awaited));
    OK(mqy_queue_finish(the.queue));
    assert_contents(the.queue, buffers[0], 0, SIZE, bytes_of('p'));
}

int run_background(void)
{
    const struct CMUnitTest tests[] = {
        CASE(waiting_prefetches_hold_up_no_other_and_finish_waits_for_them),
        CASE(waiting_saves_hold_up_no_other),
        CASE(waiting_releases_hold_up_no_other),
        CASE(write_backs_need_no_new_thread_after_the_wrap),
        CASE(slow_produce_functions_hold_up_no_fetch),
        CASE(slow_produce_functions_hold_up_none_of_another_queue),
        CASE(a_produce_function_without_a_thread_is_refused_and_loses_nothing),
        CASE(produce_functions_that_wait_in_memquay_make_room_for_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
