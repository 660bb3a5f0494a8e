#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <pthread.h>
#include <sys/mman.h>

TEST(writes_of_any_size_and_alignment_leave_their_neighbours)
{
    const uint64_t sizes[] = {1, 3, 255, 4096, 65535, 65536, 65537, 2 * MIB - 1, 2 * MIB + 1, 13 * MIB + 7};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint64_t total = sizes[i] + 64;
        uint8_t *expected = random_bytes(total);
        uint8_t *data = random_bytes(total);
        mqy_buffer *buffer = new_buffer_with(expected, total);
        OK(mqy_buffer_write(the.queue, buffer, 2 * i + 1, sizes[i], data + 3));
        memcpy(expected + 2 * i + 1, data + 3, sizes[i]);
        assert_contents(the.queue, buffer, 0, total, expected);
        assert_contents(the.queue, buffer, 5, sizes[i], expected + 5);
    }
}

/* A driver cannot pin such pages, and so may take another path. */
TEST(writes_come_from_read_only_pages_at_each_alignment)
{
    const uint64_t sizes[] = {5, 100000};
    uint64_t total = 128 * KIB;
    uint8_t *pages = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    assert_int_equal(mprotect(memcpy(pages, random_bytes(total), total), total, PROT_READ), 0);
    mqy_buffer *buffer = new_buffer(total);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t offset = 0; offset <= 4; offset++) {
            OK(mqy_buffer_write(the.queue, buffer, 0, sizes[i], pages + offset));
            assert_contents(the.queue, buffer, 0, sizes[i], pages + offset);
        }
    }
    munmap(pages, total);
}

typedef struct copier {
    pthread_t thread;
    mqy_queue *queue;
    mqy_buffer *buffer;
    const uint8_t *data;
    uint8_t *got;
    mqy_result result;
} copier;

/* Word by word, there and back. */
static void *copy_words(void *argument)
{
    copier *self = argument;
    for (uint64_t at = 0; at < mqy_buffer_size(self->buffer) && self->result == MQY_OK; at += 8) {
        self->result = mqy_buffer_write(self->queue, self->buffer, at, 8, self->data + at);
        if (self->result == MQY_OK)
            self->result = mqy_buffer_read(self->queue, self->buffer, at, 8, self->got + at);
    }
    return NULL;
}

TEST(threads_copy_from_and_to_pageable_memory_at_once)
{
    uint64_t size = 400;
    copier copiers[4];
    for (copier *each = copiers; each < copiers + COUNT_OF(copiers); each++) {
        *each = (copier){.buffer = new_buffer(size), .data = random_bytes(size), .got = zero_bytes(size)};
        OK(mqy_queue_create(the.context, the.device, NULL, &each->queue));
        assert_int_equal(pthread_create(&each->thread, NULL, copy_words, each), 0);
    }
    for (size_t i = 0; i < COUNT_OF(copiers); i++)
        pthread_join(copiers[i].thread, NULL);
    for (const copier *each = copiers; each < copiers + COUNT_OF(copiers); each++) {
        OK(each->result);
        OK(mqy_queue_finish(each->queue));
        mqy_queue_release(each->queue);
        assert_same_bytes(each->got, each->data, size);
    }
}

TEST(unwritten_bytes_are_zero_whatever_the_pool_held)
{
    uint64_t size = 3 * MIB;
    mqy_buffer *earlier = create_buffer(the.context, size, NULL);
    OK(mqy_buffer_write(the.queue, earlier, 0, size, random_bytes(size)));
    OK(mqy_queue_finish(the.queue));
    mqy_buffer_release(earlier);

    mqy_buffer *buffer = new_buffer(size);
    uint8_t *expected = zero_bytes(size);
    memset(expected + 1001, 7, 5);
    OK(mqy_buffer_write(the.queue, buffer, 1001, 5, expected + 1001));
    assert_contents(the.queue, buffer, 0, size, expected);
    assert_int_equal(stats_now().migrated_bytes, 0);
}

TEST(initial_data_is_copied_before_the_call_returns)
{
    const uint64_t sizes[] = {100, 5 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint8_t *expected = random_bytes(sizes[i]);
        uint8_t *lent = memcpy(zero_bytes(sizes[i]), expected, sizes[i]);
        mqy_buffer *buffer = create_buffer(the.context, sizes[i], lent);
        memset(lent, 0, sizes[i]);
        memset(expected + 10, 9, 4);
        OK(mqy_buffer_write(the.queue, buffer, 10, 4, expected + 10));
        assert_contents(the.queue, buffer, 0, sizes[i], expected);
        mqy_buffer_release(buffer);
    }
}

TEST(copies_go_between_buffers_and_within_one)
{
    uint64_t size = 3 * MIB;
    uint8_t *data = random_bytes(size);
    uint8_t *expected = zero_bytes(size);
    mqy_buffer *from = new_buffer_with(data, size);
    mqy_buffer *to = new_buffer(size);
    OK(mqy_buffer_copy(the.queue, to, 7, from, 3, MIB + 1));
    memcpy(expected + 7, data + 3, MIB + 1);
    OK(mqy_buffer_copy(the.queue, to, MIB + 9, to, 0, MIB + 9));
    memcpy(expected + MIB + 9, expected, MIB + 9);
    assert_contents(the.queue, to, 0, size, expected);
    assert_contents(the.queue, from, 0, size, data);
}

TEST(an_empty_buffer_is_real_and_empty_transfers_do_nothing)
{
    mqy_buffer *empty = new_buffer(0);
    mqy_buffer *other = new_buffer(8);
    assert_int_equal(mqy_buffer_size(empty), 0);
    OK(mqy_buffer_write(the.queue, empty, 0, 0, NULL));
    OK(mqy_buffer_read(the.queue, other, 8, 0, NULL));
    OK(mqy_buffer_copy(the.queue, other, 3, other, 3, 0));
    OK(mqy_queue_finish(the.queue));
    FAILS(mqy_buffer_write(the.queue, empty, 1, 0, NULL), MQY_ERROR_OUT_OF_RANGE, "offset 1");
    assert_int_equal(stats_now().peak_device_bytes, 0);
}

TEST(refused_commands_give_their_values_and_change_nothing)
{
    uint8_t *data = random_bytes(1024);
    uint8_t *junk = random_bytes(2048);
    mqy_buffer *buffer = new_buffer_with(data, 1024);
    FAILS(mqy_buffer_write(the.queue, buffer, 0, 2048, junk), MQY_ERROR_OUT_OF_RANGE,
          "2048 bytes at offset 0");
    FAILS(mqy_buffer_write(the.queue, buffer, UINT64_MAX, 2, junk), MQY_ERROR_OUT_OF_RANGE, "1024 bytes");
    FAILS(mqy_buffer_read(the.queue, buffer, 2, UINT64_MAX, junk), MQY_ERROR_OUT_OF_RANGE, "offset 2");
    FAILS(mqy_buffer_copy(the.queue, buffer, 0, buffer, 1020, 5), MQY_ERROR_OUT_OF_RANGE, "source");
    FAILS(mqy_buffer_copy(the.queue, buffer, 9, buffer, 0, 10), MQY_ERROR_INVALID_ARGUMENT,
          "[0, 10) and [9, 19)");
    FAILS(mqy_buffer_write(the.queue, buffer, 0, 1, NULL), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_buffer_write(the.queue, NULL, 0, 1, junk), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_buffer_write(NULL, buffer, 0, 1, junk), MQY_ERROR_INVALID_ARGUMENT, "queue");
    assert_contents(the.queue, buffer, 0, 1024, data);
}

TEST(a_buffer_of_another_context_is_refused_by_name)
{
    mqy_context *other = open_context();
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = 8, .name = "stranger"};
    mqy_buffer *foreign;
    OK(mqy_buffer_create(other, &desc, &foreign));
    mqy_context_release(other);
    FAILS(mqy_buffer_write(the.queue, foreign, 0, 1, "x"), MQY_ERROR_INVALID_ARGUMENT,
          "\"stranger\" belongs to another context");
    mqy_buffer_release(foreign);
}

TEST(descriptors_may_be_older_or_newer_than_the_library)
{
    struct {
        mqy_buffer_desc known;
        uint64_t future;
    } desc = {.known = {.struct_size = sizeof desc, .size = 16}};
    mqy_buffer *buffer;
    OK(mqy_buffer_create(the.context, &desc.known, &buffer));
    mqy_buffer_release(buffer);
    desc.future = 1;
    FAILS(mqy_buffer_create(the.context, &desc.known, &buffer), MQY_ERROR_VERSION, "mqy_buffer_desc");
    desc.known.struct_size = 0;
    FAILS(mqy_buffer_create(the.context, &desc.known, &buffer), MQY_ERROR_INVALID_ARGUMENT, "struct_size");
    desc.known.struct_size = offsetof(mqy_buffer_desc, initial_data);
    desc.known.flags = 0xbad;
    OK(mqy_buffer_create(the.context, &desc.known, &buffer));
    assert_int_equal(mqy_buffer_size(buffer), 16);
    mqy_buffer_release(buffer);

    mqy_stats stats = {
        .struct_size = offsetof(mqy_stats, spilled_bytes), .migrated_bytes = 5, .spilled_bytes = 6};
    OK(mqy_context_stats(the.context, &stats));
    assert_int_equal(stats.migrated_bytes, 0);
    assert_int_equal(stats.spilled_bytes, 6);
}

TEST(a_buffer_larger_than_the_device_is_refused_and_holds_nothing)
{
    mqy_buffer *small = new_buffer(64);
    mqy_buffer *huge = new_buffer(UINT64_C(1) << 50);
    FAILS(mqy_buffer_copy(the.queue, huge, 0, small, 0, 64), MQY_ERROR_OUT_OF_MEMORY, "1125899906842624");
    assert_int_equal(stats_now().device_bytes, 0);
    assert_contents(the.queue, small, 0, 64, zero_bytes(64));
}

TEST(stats_follow_live_buffers)
{
    mqy_buffer *buffer = create_buffer(the.context, 1000, NULL);
    assert_int_equal(stats_now().device_bytes, 0);
    OK(mqy_buffer_write(the.queue, buffer, 0, 1, "x"));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(stats_now().device_bytes, 1000);
    mqy_buffer_release(buffer);
    assert_int_equal(stats_now().device_bytes, 0);
    assert_int_equal(stats_now().peak_device_bytes, 1000);
    assert_int_equal(stats_now().copy_engine_commands + stats_now().compute_engine_commands, 1);
}

TEST(a_freed_block_is_not_reused_while_a_stalled_queue_will_write_it)
{
    uint8_t *ours = random_bytes(4096);
    mqy_buffer *freed = create_buffer(the.context, 4096, NULL);
    OK(mqy_buffer_write(the.queue, freed, 0, 1, "x"));
    stall(the.queue);
    OK(mqy_buffer_write(the.queue, freed, 0, 4096, random_bytes(4096)));
    mqy_buffer_release(freed);

    mqy_buffer *next = new_buffer(4096);
    OK(mqy_buffer_write(the.second_queue, next, 0, 4096, ours));
    OK(mqy_queue_finish(the.second_queue));
    open_gate();
    OK(mqy_queue_finish(the.queue));
    assert_contents(the.second_queue, next, 0, 4096, ours);
}

TEST(buffers_that_come_and_go_never_share_bytes)
{
    enum {
        LIVE = 24,
        LARGEST = 60000
    };
    mqy_buffer *buffers[LIVE] = {0};
    uint64_t starts[LIVE];
    uint8_t *data = random_bytes(2 * (uint64_t)LARGEST);
    uint64_t seed = 1;
    for (int step = 0; step < 600; step++) {
        size_t i = step < LIVE ? (size_t)step : next_random(&seed) % LIVE;
        mqy_buffer_release(buffers[i]);
        uint64_t size = 1 + next_random(&seed) % LARGEST;
        starts[i] = next_random(&seed) % LARGEST;
        buffers[i] = create_buffer(the.context, size, NULL);
        OK(mqy_buffer_write(step % 2 ? the.queue : the.second_queue, buffers[i], 0, size, data + starts[i]));
    }
    for (size_t i = 0; i < LIVE; i++) {
        assert_contents(the.queue, buffers[i], 0, mqy_buffer_size(buffers[i]), data + starts[i]);
        mqy_buffer_release(buffers[i]);
    }
}

TEST(a_write_waits_for_the_readers_on_any_number_of_queues)
{
    mqy_queue *readers[70];
    const size_t size = 2 * COUNT_OF(readers);
    const uint8_t *data = random_bytes(size);
    uint8_t *got = pinned_bytes(size);
    mqy_buffer *buffer = new_buffer_with(data, size);
    mqy_event *go = hold(the.queue);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        OK(mqy_queue_create(the.context, the.device, NULL, &readers[i]));
        OK(mqy_queue_wait(readers[i], go));
    }
    for (size_t at = 0; at < size; at++)
        OK(mqy_buffer_read(readers[at % COUNT_OF(readers)], buffer, at, 1, got + at));
    for (size_t at = 0; at < size; at++)
        OK(mqy_buffer_fill(the.second_queue, buffer, at, 1, "", 1));
    OK(mqy_event_signal(go));
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        OK(mqy_queue_finish(readers[i]));
        mqy_queue_release(readers[i]);
    }
    assert_memory_equal(got, data, size);
}

int run_buffers(void)
{
    const struct CMUnitTest tests[] = {
        CASE(writes_of_any_size_and_alignment_leave_their_neighbours),
        CASE(writes_come_from_read_only_pages_at_each_alignment),
        CASE(threads_copy_from_and_to_pageable_memory_at_once),
        CASE(unwritten_bytes_are_zero_whatever_the_pool_held),
        CASE(initial_data_is_copied_before_the_call_returns),
        CASE(copies_go_between_buffers_and_within_one),
        CASE(an_empty_buffer_is_real_and_empty_transfers_do_nothing),
        CASE(refused_commands_give_their_values_and_change_nothing),
        CASE(a_buffer_of_another_context_is_refused_by_name),
        CASE(descriptors_may_be_older_or_newer_than_the_library),
        CASE(a_buffer_larger_than_the_device_is_refused_and_holds_nothing),
        CASE(stats_follow_live_buffers),
        CASE(a_freed_block_is_not_reused_while_a_stalled_queue_will_write_it),
        CASE(buffers_that_come_and_go_never_share_bytes),
        CASE(a_write_waits_for_the_readers_on_any_number_of_queues),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
