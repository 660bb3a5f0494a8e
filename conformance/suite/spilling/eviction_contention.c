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

int run_eviction_contention(void)
{
    const struct CMUnitTest tests[] = {
        FAULT_CASE(threads_whose_commands_each_fill_the_device_take_turns),
        FAULT_CASE(threads_that_share_an_operand_take_turns_too),
        FAULT_CASE(an_eviction_that_waits_in_the_callers_allocator_holds_up_no_other),
        FAULT_CASE(a_thread_that_keeps_the_only_victim_busy_does_not_starve_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
