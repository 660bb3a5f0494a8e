/* Several threads over shared buffers, under limits that keep them evicting each other's operands. */
#include "support.h"

#include <pthread.h>
#include <stdio.h>

enum {
    THREADS = 4,
    BUFFERS = 6,
    ROUNDS = 60,
    STRIPE = OBJECT / THREADS /* of each buffer, which is one thread's alone */
};

typedef struct worker {
    pthread_t thread;
    mqy_queue *queue;
    mqy_buffer *const *buffers;
    uint64_t offset, seed;
    uint8_t wanted[BUFFERS][STRIPE];
    char complaint[256];
} worker;

static mqy_result compare(const void *got, const void *wanted)
{
    return memcmp(got, wanted, STRIPE) == 0 ? MQY_OK : FAIL(MQY_ERROR_FORMAT, "a stripe has other bytes");
}

static mqy_result change_by_mapping(worker *self, size_t index)
{
    void *address;
    TRY(mqy_buffer_map(self->queue, self->buffers[index], self->offset, STRIPE,
                       MQY_ACCESS_READ | MQY_ACCESS_WRITE, &address));
    TRY(mqy_queue_finish(self->queue));
    TRY(compare(address, self->wanted[index]));
    self->wanted[index][next_random(&self->seed) % STRIPE]++;
    memcpy(address, self->wanted[index], STRIPE);
    return mqy_buffer_unmap(self->queue, self->buffers[index], address);
}

static mqy_result change_by_command(worker *self, size_t to, size_t from)
{
    if (to != from) {
        memcpy(self->wanted[to], self->wanted[from], STRIPE);
        TRY(mqy_buffer_copy(self->queue, self->buffers[to], self->offset, self->buffers[from], self->offset,
                            STRIPE));
    }
    uint64_t pattern = next_random(&self->seed);
    uint64_t at = pattern % (STRIPE - sizeof pattern);
    memcpy(self->wanted[to] + at, &pattern, sizeof pattern);
    return mqy_buffer_fill(self->queue, self->buffers[to], self->offset + at, sizeof pattern, &pattern,
                           sizeof pattern);
}

/* Objects come and go while others look for one to evict. */
static mqy_result check_through_a_temporary(worker *self, size_t index)
{
    uint8_t got[STRIPE];
    mqy_buffer *temporary;
    TRY(mqy_buffer_create(the.context, &(mqy_buffer_desc){sizeof(mqy_buffer_desc), .size = OBJECT},
                          &temporary));
    mqy_result result =
        mqy_buffer_copy(self->queue, temporary, 0, self->buffers[index], self->offset, STRIPE);
    if (result == MQY_OK)
        result = mqy_buffer_read(self->queue, temporary, 0, STRIPE, got);
    mqy_buffer_release(temporary);
    TRY(result);
    TRY(mqy_queue_finish(self->queue));
    return compare(got, self->wanted[index]);
}

static mqy_result take_a_turn(worker *self)
{
    size_t index = next_random(&self->seed) % BUFFERS;
    size_t other = next_random(&self->seed) % BUFFERS;
    uint64_t choice = next_random(&self->seed) % 6;
    if (choice == 0)
        return change_by_mapping(self, index);
    if (choice == 1)
        return check_through_a_temporary(self, index);
    if (choice == 2)
        return mqy_buffer_prefetch(self->queue, self->buffers[index], self->offset, STRIPE);
    return change_by_command(self, index, other);
}

static void *work(void *argument)
{
    worker *self = argument;
    mqy_result result = MQY_OK;
    for (int round = 0; round < ROUNDS && result == MQY_OK; round++)
        result = take_a_turn(self);
    if (result != MQY_OK || mqy_queue_finish(self->queue) != MQY_OK)
        snprintf(self->complaint, sizeof self->complaint, "%s", mqy_last_error());
    return NULL;
}

TEST(threads_that_share_buffers_under_tight_limits_keep_their_bytes)
{
    use_limits(2 * OBJECT, OBJECT, OBJECT);
    mqy_buffer *buffers[BUFFERS];
    for (size_t i = 0; i < BUFFERS; i++)
        buffers[i] = new_buffer_with(zero_bytes(OBJECT), OBJECT);
    mqy_stats before = stats_now();
    worker *workers = (worker *)zero_bytes(THREADS * sizeof *workers);
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){.buffers = buffers, .offset = i * STRIPE, .seed = i};
        OK(mqy_queue_create(the.context, i == 0 ? the.partner : the.device, NULL, &workers[i].queue));
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        mqy_queue_release(workers[i].queue);
    }
    for (const worker *each = workers; each < workers + THREADS; each++) {
        assert_string_equal(each->complaint, "");
        for (size_t i = 0; i < BUFFERS; i++)
            assert_contents(the.queue, buffers[i], each->offset, STRIPE, each->wanted[i]);
    }
    assert_true(stats_now().evicted_bytes - before.evicted_bytes > ROUNDS * OBJECT);
    assert_true(stats_now().spilled_bytes > before.spilled_bytes);
    OK(mqy_context_sync(the.context));
}

int run_eviction_threads(void)
{
    const struct CMUnitTest tests[] = {CASE(threads_that_share_buffers_under_tight_limits_keep_their_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
