#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <pthread.h>

TEST(a_queue_tells_its_device)
{
    assert_ptr_equal(mqy_queue_device(the.queue), the.device);
    assert_null(mqy_queue_device(NULL));
}

TEST(a_held_command_holds_the_later_ones_in_order)
{
    mqy_buffer *buffer = new_buffer(4);
    uint8_t *between = zero_bytes(4);
    stall(the.queue);
    OK(mqy_buffer_write(the.queue, buffer, 0, 4, "abcd"));
    OK(mqy_buffer_read(the.queue, buffer, 0, 4, between));
    OK(mqy_buffer_write(the.queue, buffer, 1, 2, "XY"));
    mqy_event *done = record(the.queue);
    assert_stays_pending(done);
    open_gate();
    OK(mqy_event_wait(done));
    OK(mqy_event_query(done));
    assert_same_bytes(between, "abcd", 4);
    assert_contents(the.queue, buffer, 0, 4, "aXYd");
}

TEST(a_write_sees_what_an_earlier_read_put_in_its_host_memory)
{
    const uint64_t sizes[] = {16, 3 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint8_t *data = random_bytes(sizes[i]);
        uint8_t *relay = zero_bytes(sizes[i]);
        mqy_buffer *from = new_buffer(sizes[i]);
        mqy_buffer *to = new_buffer(16);
        OK(mqy_buffer_write(the.queue, from, 0, sizes[i], data));
        OK(mqy_buffer_read(the.queue, from, 0, sizes[i], relay));
        OK(mqy_buffer_write(the.queue, to, 0, 16, relay + sizes[i] - 16));
        assert_contents(the.queue, to, 0, 16, data + sizes[i] - 16);
    }
}

TEST(a_read_waits_for_another_queues_write)
{
    mqy_buffer *buffer = new_buffer_with("old!", 4);
    uint8_t *got = zero_bytes(4);
    stall(the.queue);
    OK(mqy_buffer_write(the.queue, buffer, 0, 3, "new"));
    OK(mqy_buffer_read(the.second_queue, buffer, 0, 4, got));
    assert_stays_pending(record(the.second_queue));
    open_gate();
    OK(mqy_queue_finish(the.second_queue));
    assert_same_bytes(got, "new!", 4);
}

TEST(a_write_waits_for_another_queues_read_and_write)
{
    mqy_buffer *buffer = new_buffer_with("old old ", 8);
    uint8_t *got = zero_bytes(4);
    stall(the.queue);
    OK(mqy_buffer_read(the.queue, buffer, 0, 4, got));
    OK(mqy_buffer_write(the.queue, buffer, 4, 4, "mid "));
    OK(mqy_buffer_write(the.second_queue, buffer, 0, 4, "new "));
    assert_stays_pending(record(the.second_queue));
    OK(mqy_buffer_write(the.second_queue, buffer, 4, 4, "last"));
    open_gate();
    assert_contents(the.second_queue, buffer, 0, 8, "new last");
    assert_same_bytes(got, "old ", 4);
}

TEST(queues_wait_for_each_others_work_on_the_device)
{
    uint64_t size = 32 * MIB;
    uint8_t *data = random_bytes(size);
    mqy_buffer *previous = new_buffer_with(data, size);
    for (int hop = 0; hop < 6; hop++) {
        mqy_buffer *next = new_buffer(size);
        /* Each hop starts with the end, which the hop before writes last. */
        mqy_queue *queue = hop % 2 ? the.queue : the.second_queue;
        OK(mqy_buffer_copy(queue, next, size - 64, previous, size - 64, 64));
        OK(mqy_buffer_copy(queue, next, 0, previous, 0, size - 64));
        OK(mqy_buffer_copy(queue, previous, 0, next, 0, size));
        previous = next;
    }
    assert_contents(the.queue, previous, 0, size, data);
}

TEST(disjoint_ranges_and_shared_reads_do_not_wait)
{
    mqy_buffer *buffer = new_buffer_with("aaaabbbbcccc", 12);
    stall(the.queue);
    OK(mqy_buffer_write(the.queue, buffer, 0, 4, "AAAA"));
    OK(mqy_buffer_read(the.queue, buffer, 8, 4, zero_bytes(4)));
    OK(mqy_buffer_write(the.second_queue, buffer, 4, 4, "BBBB"));
    assert_contents(the.second_queue, buffer, 4, 8, "BBBBcccc");
}

TEST(an_event_orders_host_memory_across_queues)
{
    mqy_buffer *from = new_buffer_with("data", 4);
    mqy_buffer *to = new_buffer(4);
    uint8_t *relay = zero_bytes(4);
    stall(the.queue);
    OK(mqy_buffer_read(the.queue, from, 0, 4, relay));
    OK(mqy_queue_wait(the.second_queue, record(the.queue)));
    OK(mqy_buffer_write(the.second_queue, to, 0, 4, relay));
    assert_stays_pending(record(the.second_queue));
    open_gate();
    assert_contents(the.second_queue, to, 0, 4, "data");
}

TEST(an_event_of_another_context_is_refused)
{
    mqy_context *other = open_context();
    mqy_queue *queue;
    OK(mqy_queue_create(other, the.device, NULL, &queue));
    FAILS(mqy_queue_wait(queue, record(the.queue)), MQY_ERROR_INVALID_ARGUMENT, "another context");
    mqy_queue_release(queue);
    mqy_context_release(other);
}

TEST(pending_work_outlives_everything_that_it_uses)
{
    uint64_t size = 5 * MIB;
    uint8_t *data = random_bytes(size);
    uint8_t *got = zero_bytes(size);
    mqy_context *context = open_context();
    mqy_buffer *buffer = create_buffer(context, size, NULL);
    mqy_queue *queue;
    mqy_file *file;
    mqy_event *done;
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    OK(mqy_file_open(context, put_file("late", GATE_OFFSET, data, size), MQY_FILE_READ, &file));
    close_gate();
    read_file(queue, file, buffer, 0, GATE_OFFSET, size);
    OK(mqy_buffer_read(queue, buffer, 0, size, got));
    OK(mqy_queue_record(queue, &done));
    mqy_context_release(context);
    mqy_queue_release(queue);
    mqy_file_release(file);
    mqy_buffer_release(buffer);
    mqy_event_retain(done);
    mqy_event_release(done);
    open_gate();
    OK(mqy_event_wait(done));
    mqy_event_release(done);
    assert_same_bytes(got, data, size);
}

TEST(buffers_outlive_the_queues_that_used_them)
{
    uint8_t *data = random_bytes(100);
    mqy_buffer *buffer = new_buffer(100);
    for (uint64_t i = 0; i < 100; i++) {
        mqy_queue *queue;
        OK(mqy_queue_create(the.context, the.device, NULL, &queue));
        OK(mqy_buffer_write(queue, buffer, i, 1, data + i));
        mqy_queue_release(queue);
    }
    assert_contents(the.queue, buffer, 0, 100, data);
}

TEST(thousands_of_commands_need_no_wait_between_them)
{
    uint64_t count = 5000;
    uint8_t *data = random_bytes(count);
    mqy_buffer *buffer = new_buffer(count);
    for (uint64_t i = 0; i < count; i++)
        OK(mqy_buffer_write(the.queue, buffer, i * 7 % count, 1, data + i * 7 % count));
    assert_contents(the.second_queue, buffer, 0, count, data);
}

enum {
    THREADS = 8,
    CELL = 256
};

typedef struct tenant {
    pthread_t thread;
    mqy_queue *queue;
    mqy_buffer *shared;
    uint64_t number;
    bool succeeded;
} tenant;

/* Passes values through its own cell, while all threads also fight over the last one. */
static void *use_own_cell(void *argument)
{
    tenant *self = argument;
    uint64_t mine = self->number * 2 * CELL;
    uint64_t contested = (uint64_t)THREADS * 2 * CELL;
    self->succeeded = true;
    for (int round = 0; round < 100 && self->succeeded; round++) {
        uint8_t sent[CELL];
        uint8_t got[CELL];
        uint8_t any[CELL];
        memset(sent, round * THREADS + (int)self->number, CELL);
        self->succeeded =
            mqy_buffer_write(self->queue, self->shared, mine, CELL, sent) == MQY_OK &&
            mqy_buffer_copy(self->queue, self->shared, contested, self->shared, mine, CELL) == MQY_OK &&
            mqy_buffer_copy(the.queue, self->shared, mine + CELL, self->shared, mine, CELL) == MQY_OK &&
            mqy_buffer_read(self->queue, self->shared, mine + CELL, CELL, got) == MQY_OK &&
            mqy_buffer_read(self->queue, self->shared, contested, CELL, any) == MQY_OK &&
            mqy_queue_finish(self->queue) == MQY_OK && memcmp(got, sent, CELL) == 0 &&
            memcmp(any, any + 1, CELL - 1) == 0;
    }
    return NULL;
}

TEST(threads_share_a_buffer_and_a_queue)
{
    tenant tenants[THREADS];
    mqy_buffer *shared = new_buffer((uint64_t)(2 * THREADS + 1) * CELL);
    for (size_t i = 0; i < THREADS; i++) {
        tenants[i] = (tenant){.shared = shared, .number = i};
        OK(mqy_queue_create(the.context, the.device, NULL, &tenants[i].queue));
        assert_int_equal(pthread_create(&tenants[i].thread, NULL, use_own_cell, &tenants[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(tenants[i].thread, NULL);
        mqy_queue_release(tenants[i].queue);
    }
    for (size_t i = 0; i < THREADS; i++)
        assert_true(tenants[i].succeeded);
}

int run_queues(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_queue_tells_its_device),
        CASE(a_held_command_holds_the_later_ones_in_order),
        CASE(a_write_sees_what_an_earlier_read_put_in_its_host_memory),
        CASE(a_read_waits_for_another_queues_write),
        CASE(a_write_waits_for_another_queues_read_and_write),
        CASE(queues_wait_for_each_others_work_on_the_device),
        CASE(disjoint_ranges_and_shared_reads_do_not_wait),
        CASE(an_event_orders_host_memory_across_queues),
        CASE(an_event_of_another_context_is_refused),
        CASE(pending_work_outlives_everything_that_it_uses),
        CASE(buffers_outlive_the_queues_that_used_them),
        CASE(thousands_of_commands_need_no_wait_between_them),
        CASE(threads_share_a_buffer_and_a_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
