/* Threads that get in each other's way on a full device, or in the caller's allocator. */
#include "eviction_faults.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

typedef struct copier {
    pthread_t thread;
    mqy_queue *queue;
    specimen from, to;
    mqy_result result;
} copier;

static void *copy_again_and_again(void *argument)
{
    copier *self = argument;
    for (int i = 0; i < 20 && self->result == MQY_OK; i++)
        self->result = mqy_buffer_copy(self->queue, self->to.buffer, 0, self->from.buffer, 0, LARGE);
    return NULL;
}

static void assert_copiers_take_turns(bool share_their_source)
{
    controls()->memory_limit = 2 * LARGE;
    copier all[3];
    for (copier *each = all; each < all + COUNT_OF(all); each++)
        *each = (copier){.to = new_specimen(LARGE)};
    for (copier *each = all; each < all + COUNT_OF(all); each++) {
        each->from = share_their_source && each > all ? all->from : new_specimen(LARGE);
        OK(mqy_queue_create(the.context, the.device, NULL, &each->queue));
    }
    for (copier *each = all; each < all + COUNT_OF(all); each++)
        assert_int_equal(pthread_create(&each->thread, NULL, copy_again_and_again, each), 0);
    for (copier *each = all; each < all + COUNT_OF(all); each++) {
        pthread_join(each->thread, NULL);
        mqy_queue_release(each->queue);
    }
    for (copier *each = all; each < all + COUNT_OF(all); each++) {
        OK(each->result);
        assert_contents(the.queue, each->to.buffer, 0, LARGE, each->from.bytes);
    }
}

TEST(threads_whose_commands_each_fill_the_device_take_turns)
{
    assert_copiers_take_turns(false);
}

TEST(threads_that_share_an_operand_take_turns_too)
{
    assert_copiers_take_turns(true);
}

/* As with an interpreter's lock, which its thread holds around every call. */
static atomic_bool returns_are_held, a_return_has_begun, a_return_gave_up;

static mqy_result allocate_freely(void *user, mqy_device *device, uint64_t size, void **memory)
{
    (void)user;
    (void)device;
    usleep(5000); /* the background must not find the limit kept meanwhile, and stop looking */
    *memory = aligned_alloc(256, size);
    return *memory ? MQY_OK : MQY_ERROR_OUT_OF_MEMORY;
}

static void deallocate_when_let(void *user, mqy_device *device, void *memory, uint64_t size)
{
    (void)user;
    (void)device;
    (void)size;
    if (!atomic_exchange(&a_return_has_begun, true)) {
        WAIT_UNTIL(!returns_are_held);
        a_return_gave_up = returns_are_held;
    }
    free(memory);
}

TEST(an_eviction_that_waits_in_the_callers_allocator_holds_up_no_other)
{
    static const mqy_allocator allocator = {sizeof allocator, NULL, allocate_freely, deallocate_when_let};
    reopen_context((mqy_context_desc){.device_soft_limit = LARGE, .allocator = &allocator});
    returns_are_held = true;
    mqy_event *go = hold(the.queue);
    for (int i = 0; i < 2; i++)
        OK(mqy_buffer_fill(the.queue, new_buffer(LARGE), 0, LARGE, "x", 1));
    OK(mqy_event_signal(go));
    ASSERT_SOON(a_return_has_begun);
    specimen newcomer = new_specimen(LARGE);
    returns_are_held = false;
    assert_false(a_return_gave_up);
    assert_intact(the.queue, &newcomer);
}

typedef struct hog {
    pthread_t thread;
    mqy_buffer *buffer;
    atomic_bool has_begun, must_stop;
    bool gave_up;
    mqy_result result;
} hog;

static void *keep_busy(void *argument)
{
    hog *self = argument;
    for (time_t end = time(NULL) + 20; self->result == MQY_OK && !self->must_stop && !self->gave_up;) {
        self->result = mqy_buffer_fill(the.second_queue, self->buffer, 0, LARGE, "x", 1);
        if (self->result == MQY_OK)
            self->result = mqy_queue_finish(the.second_queue);
        self->has_begun = true;
        self->gave_up = time(NULL) > end;
    }
    return NULL;
}

TEST(a_thread_that_keeps_the_only_victim_busy_does_not_starve_another)
{
    controls()->memory_limit = LARGE;
    hog other = {.buffer = new_buffer(LARGE)};
    assert_int_equal(pthread_create(&other.thread, NULL, keep_busy, &other), 0);
    WAIT_UNTIL(other.has_begun);
    mqy_result result = mqy_buffer_fill(the.queue, new_buffer(LARGE), 0, LARGE, "y", 1);
    other.must_stop = true;
    pthread_join(other.thread, NULL);
    OK(result);
    OK(other.result);
    assert_false(other.gave_up);
}

typedef struct rival {
    pthread_t thread;
    mqy_queue *queue;
    mqy_buffer *buffer;
    mqy_result (*use)(const struct rival *self);
    mqy_result result;
} rival;

static void *use_again_and_again(void *argument)
{
    rival *self = argument;
    for (int i = 0; i < 1000 && self->result == MQY_OK; i++)
        self->result = self->use(self);
    return NULL;
}

/* Each has a buffer of its own, and only one fits. */
static void assert_rivals_succeed(mqy_result (*use)(const rival *self))
{
    rival all[3];
    for (rival *each = all; each < all + COUNT_OF(all); each++) {
        *each = (rival){.buffer = new_buffer(LARGE), .use = use};
        OK(mqy_queue_create(the.context, the.device, NULL, &each->queue));
    }
    for (rival *each = all; each < all + COUNT_OF(all); each++)
        assert_int_equal(pthread_create(&each->thread, NULL, use_again_and_again, each), 0);
    for (rival *each = all; each < all + COUNT_OF(all); each++) {
        pthread_join(each->thread, NULL);
        mqy_queue_release(each->queue);
    }
    for (rival *each = all; each < all + COUNT_OF(all); each++)
        OK(each->result);
}

static mqy_result fill_and_finish(const rival *self)
{
    mqy_result result = mqy_buffer_fill(self->queue, self->buffer, 0, 1, "x", 1);
    return result == MQY_OK ? mqy_queue_finish(self->queue) : result;
}

TEST(a_victim_that_another_thread_uses_at_that_moment_does_not_make_the_device_full)
{
    controls()->memory_limit = LARGE;
    assert_rivals_succeed(fill_and_finish);
}

static mqy_result prefetch(const rival *self)
{
    return mqy_buffer_prefetch(self->queue, self->buffer, 0, 1);
}

TEST(threads_that_regain_a_limit_do_not_evict_each_others_operands)
{
    reopen_context((mqy_context_desc){.device_soft_limit = LARGE / 2});
    assert_rivals_succeed(prefetch);
}

static void *allocate_again_and_again(void *argument)
{
    hog *self = argument;
    for (time_t end = time(NULL) + 20; self->result == MQY_OK && !self->must_stop && !self->gave_up;) {
        void *pointer;
        self->result = mqy_pointer_allocate(the.context, the.device, MQY_POINTER_DEVICE, 256, &pointer);
        if (self->result == MQY_OK)
            self->result = mqy_pointer_free(the.context, pointer);
        self->has_begun = true;
        self->gave_up = time(NULL) > end;
    }
    return NULL;
}

TEST(another_threads_allocations_do_not_prolong_a_wait_behind_the_caller)
{
    controls()->memory_limit = 2 * LARGE;
    mqy_event *go = hold(the.queue);
    for (uint64_t i = 0; i < (2 * LARGE - OBJECT) / OBJECT; i++)
        OK(mqy_buffer_fill(the.queue, new_buffer(OBJECT), 0, 1, "x", 1));
    hog other = {0};
    assert_int_equal(pthread_create(&other.thread, NULL, allocate_again_and_again, &other), 0);
    WAIT_UNTIL(other.has_begun);
    mqy_result result = mqy_buffer_fill(the.second_queue, new_buffer(LARGE), 0, 1, "y", 1);
    other.must_stop = true;
    pthread_join(other.thread, NULL);
    OK(mqy_event_signal(go));
    assert_int_equal(result, MQY_ERROR_OUT_OF_MEMORY);
    OK(other.result);
    assert_false(other.gave_up);
}

int run_eviction_contention(void)
{
    const struct CMUnitTest tests[] = {
        FAULT_CASE(threads_whose_commands_each_fill_the_device_take_turns),
        FAULT_CASE(threads_that_share_an_operand_take_turns_too),
        FAULT_CASE(an_eviction_that_waits_in_the_callers_allocator_holds_up_no_other),
        FAULT_CASE(a_thread_that_keeps_the_only_victim_busy_does_not_starve_another),
        FAULT_CASE(a_victim_that_another_thread_uses_at_that_moment_does_not_make_the_device_full),
        FAULT_CASE(threads_that_regain_a_limit_do_not_evict_each_others_operands),
        FAULT_CASE(another_threads_allocations_do_not_prolong_a_wait_behind_the_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
