/* Plain pointers. The host touches only pageable memory here, so they may be a GPU's. */
#include "suite/support/fixture.h"
#include "suite/support/shape_reference.h"
#include "suite/topics.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* Skips the test where the device lacks the kind. The context frees what is left. */
static uint8_t *allocate(mqy_device *device, mqy_pointer_kind kind, uint64_t size)
{
    if (kind == MQY_POINTER_PAGEABLE)
        return zero_bytes(size);
    void *pointer;
    mqy_result result = mqy_pointer_allocate(the.context, device, kind, size, &pointer);
    if (result != MQY_OK && kind != MQY_POINTER_PINNED) {
        FAILS(result, MQY_ERROR_UNSUPPORTED, kind == MQY_POINTER_SHARED ? "shared" : "addresses");
        assert_null(pointer);
        UNSUPPORTED(kind == MQY_POINTER_SHARED ? FEATURE_SHARED_MEMORY : FEATURE_ADDRESSES);
    }
    OK(result);
    return pointer;
}

static mqy_pointer_info describe(const void *pointer)
{
    mqy_pointer_info info = {.struct_size = sizeof info};
    OK(mqy_pointer_describe(the.context, pointer, &info));
    return info;
}

static void assert_points_to(mqy_queue *queue, const void *pointer, const void *wanted, uint64_t size)
{
    uint8_t *got = zero_bytes(size);
    OK(mqy_pointer_copy(queue, got, pointer, size));
    OK(mqy_queue_finish(queue));
    assert_same_bytes(got, wanted, size);
}

static void check_allocations(mqy_device *device, mqy_pointer_kind kind)
{
    for (uint64_t size = 1; size < 5 * MIB; size = size * 40 + 3) {
        uint8_t *start = allocate(device, kind, size);
        assert_int_equal((uintptr_t)start % 256, 0);
        mqy_pointer_info info = describe(start + size - 1);
        assert_int_equal(info.kind, kind);
        assert_ptr_equal(info.device, device);
        assert_ptr_equal(info.start, start);
        assert_int_equal(info.size, size);

        char words[32];
        snprintf(words, sizeof words, "%p", (void *)(start + 1));
        FAILS(mqy_pointer_free(the.context, start + 1), MQY_ERROR_INVALID_ARGUMENT, words);
        OK(mqy_pointer_free(the.context, start));
        FAILS(mqy_pointer_free(the.context, start), MQY_ERROR_INVALID_ARGUMENT, "live allocation");
    }
    assert_null(allocate(device, kind, 0));
}

TEST(pinned_memory_is_described_and_freed_once)
{
    check_allocations(NULL, MQY_POINTER_PINNED);
}

TEST(device_memory_is_described_and_freed_once)
{
    check_allocations(the.device, MQY_POINTER_DEVICE);
    check_allocations(the.partner, MQY_POINTER_DEVICE);
}

TEST(shared_memory_is_described_and_freed_once)
{
    check_allocations(the.device, MQY_POINTER_SHARED);
}

TEST(other_memory_is_pageable_and_not_ours_to_free)
{
    uint8_t *memory = zero_bytes(1);
    mqy_pointer_info info = describe(memory);
    assert_true(info.kind == MQY_POINTER_PAGEABLE && !info.device && !info.start);
    assert_int_equal(describe(NULL).kind, MQY_POINTER_PAGEABLE);
    FAILS(mqy_pointer_free(the.context, memory), MQY_ERROR_INVALID_ARGUMENT, "live allocation");
    OK(mqy_pointer_free(the.context, NULL));
}

TEST(the_host_and_the_device_see_each_others_writes_to_shared_memory)
{
    uint8_t *shared = memset(allocate(the.device, MQY_POINTER_SHARED, 4), 'h', 4);
    OK(mqy_pointer_fill(the.queue, shared + 1, 2, "d", 1));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(shared, "hddh", 4);
}

static void copy_first_byte(void *bytes, mqy_result status)
{
    (void)status;
    ((uint8_t *)bytes)[1] = ((uint8_t *)bytes)[0];
}

/* A driver may bring the page back in a handler of SIGSEGV, so the callback's thread must not block that. */
TEST(a_callback_may_touch_shared_memory_that_the_device_wrote)
{
    uint8_t *shared = allocate(the.device, MQY_POINTER_SHARED, 2);
    mqy_event *go = hold(the.queue);
    OK(mqy_pointer_fill(the.queue, shared, 1, "d", 1));
    OK(mqy_queue_callback(the.queue, copy_first_byte, shared));
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(shared, "dd", 2);
}

static void note_mask(void *mask, mqy_result status)
{
    (void)status;
    pthread_sigmask(SIG_BLOCK, NULL, mask);
}

TEST(a_callbacks_thread_leaves_faults_open)
{
    sigset_t *blocked = (sigset_t *)zero_bytes(sizeof *blocked);
    sigfillset(blocked);
    mqy_event *go = hold(the.queue);
    OK(mqy_queue_callback(the.queue, note_mask, blocked));
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    assert_false(sigismember(blocked, SIGSEGV));
    assert_false(sigismember(blocked, SIGBUS));
}

static void open_page(int number, siginfo_t *fault, void *unused)
{
    (void)number, (void)unused;
    uintptr_t page_size = (uintptr_t)getpagesize();
    mprotect((void *)((uintptr_t)fault->si_addr / page_size * page_size), 1, PROT_READ | PROT_WRITE);
}

/* As another device's driver does with its shared memory. */
TEST(a_host_devices_stream_may_touch_a_page_that_a_handler_brings_back)
{
    if (!is_host_device(the.device))
        UNSUPPORTED(FEATURE_HOST_ADAPTER);
    uint8_t *data = random_bytes(2 * MIB);
    uint8_t *pinned = memcpy(pinned_bytes(2 * MIB), data, 2 * MIB);
    mqy_buffer *buffer = new_buffer(2 * MIB);
    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_page, .sa_flags = SA_SIGINFO}, &before);
    assert_int_equal(mprotect((void *)round_up((uintptr_t)pinned, MIB), 1, PROT_NONE), 0);
    OK(mqy_buffer_write(the.queue, buffer, 0, 2 * MIB, pinned));
    assert_completes(record(the.queue));
    sigaction(SIGSEGV, &before, NULL);
    assert_contents(the.queue, buffer, 0, 2 * MIB, data);
}

TEST(more_than_any_machine_has_is_refused)
{
    for (mqy_pointer_kind kind = MQY_POINTER_DEVICE; kind <= MQY_POINTER_SHARED; kind++) {
        void *pointer;
        mqy_result result = mqy_pointer_allocate(the.context, the.device, kind, UINT64_C(1) << 50, &pointer);
        if (result != MQY_ERROR_UNSUPPORTED || kind == MQY_POINTER_PINNED)
            FAILS(result, MQY_ERROR_OUT_OF_MEMORY, "");
        assert_null(pointer);
    }
}

/* A run, a rect and a fill, each in a third of the destination. */
static void check_commands(mqy_queue *queue, uint8_t *to, uint8_t *from, uint64_t third, const uint8_t *data,
                           uint8_t *scratch)
{
    uint64_t size = 3 * third;
    uint8_t *expected = memset(scratch, '.', size);
    uint8_t *got = scratch + size;
    mqy_rect rect = {sizeof rect, 5, third / 16 - 1, 2, {third, 0, 0, 7, third / 2}, {3, 1, 0, 0, 0}};
    uint64_t filled = (third - 2) / 3 * 3;
    memcpy(expected + 1, data + 2, third - 2);
    reference_rect(expected, data, &rect);
    reference_fill(expected + 2 * third + 1, filled, data, 3);

    OK(mqy_pointer_copy(queue, from, data, third));
    OK(mqy_pointer_fill(queue, to, size, ".", 1));
    OK(mqy_pointer_copy(queue, to + 1, from + 2, third - 2));
    OK(mqy_pointer_copy_rect(queue, to, from, &rect));
    OK(mqy_pointer_fill(queue, to + 2 * third + 1, filled, data, 3));
    OK(mqy_pointer_copy(queue, got, to, size));
    OK(mqy_queue_finish(queue));
    assert_same_bytes(got, expected, size);
}

/* Every pair of the first count places, on both devices' queues. */
static void check_pairs(size_t count)
{
    const struct {
        mqy_device *device;
        mqy_pointer_kind kind;
    } places[] = {{NULL, MQY_POINTER_PAGEABLE},
                  {NULL, MQY_POINTER_PINNED},
                  {the.device, MQY_POINTER_DEVICE},
                  {the.partner, MQY_POINTER_DEVICE},
                  {the.device, MQY_POINTER_SHARED}};
    const uint64_t thirds[] = {64, MIB + 32};
    uint8_t *scratch = zero_bytes(6 * thirds[1]);
    for (size_t i = 0; i < count; i++) {
        uint8_t *to = allocate(places[i].device, places[i].kind, 3 * thirds[1]);
        for (size_t j = 0; j < count; j++) {
            uint8_t *from = allocate(places[j].device, places[j].kind, thirds[1]);
            uint8_t *data = random_bytes(thirds[1] + 4);
            for (size_t k = 0; k < 4; k++)
                check_commands(k % 2 ? the.partner_queue : the.queue, to, from, thirds[k / 2], data + k,
                               scratch);
        }
    }
}

TEST(commands_go_between_the_hosts_kinds)
{
    check_pairs(2);
}

TEST(commands_go_between_all_kinds_and_both_devices)
{
    check_pairs(5);
}

TEST(a_buffer_takes_and_gives_bytes_in_pinned_memory)
{
    for (uint64_t size = 10; size < 3 * MIB; size *= 500) {
        uint8_t *data = random_bytes(size);
        uint8_t *pinned = pinned_bytes(2 * size + 1) + 1;
        mqy_buffer *buffer = new_buffer(size);
        OK(mqy_buffer_write(the.queue, buffer, 0, size, memcpy(pinned, data, size)));
        OK(mqy_buffer_read(the.partner_queue, buffer, 0, size, pinned + size));
        OK(mqy_queue_finish(the.partner_queue));
        assert_same_bytes(pinned + size, data, size);
    }
}

static void check_free_behind_commands(mqy_device *device, mqy_pointer_kind kind)
{
    uint8_t *freed = allocate(device, kind, 4);
    uint8_t *got = zero_bytes(4);
    mqy_event *go = hold(the.second_queue);
    OK(mqy_pointer_fill(the.second_queue, freed, 4, "o", 1));
    OK(mqy_pointer_copy(the.second_queue, got, freed, 4));
    OK(mqy_pointer_free(the.context, freed));
    uint8_t *next = allocate(device, kind, 4);
    OK(mqy_pointer_fill(the.queue, next, 4, "n", 1));
    OK(mqy_queue_finish(the.queue));
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.second_queue));
    assert_same_bytes(got, "oooo", 4);
    assert_points_to(the.queue, next, "nnnn", 4);
}

TEST(pending_commands_keep_freed_pinned_memory)
{
    check_free_behind_commands(NULL, MQY_POINTER_PINNED);
}

TEST(pending_commands_keep_freed_device_and_shared_memory)
{
    check_free_behind_commands(the.device, MQY_POINTER_DEVICE);
    check_free_behind_commands(the.device, MQY_POINTER_SHARED);
}

static void check_refusals(uint8_t *memory)
{
    OK(mqy_pointer_copy(the.queue, memory, "0123456789", 10));
    mqy_rect rect = columns(2, 3, 4, 1, 0);
    FAILS(mqy_pointer_copy(the.queue, memory + 3, zero_bytes(8), 8), MQY_ERROR_OUT_OF_RANGE,
          "8 bytes at offset 3");
    FAILS(mqy_pointer_copy(the.queue, zero_bytes(11), memory, 11), MQY_ERROR_OUT_OF_RANGE, "of 10 bytes");
    FAILS(mqy_pointer_fill(the.queue, memory, UINT64_MAX, "x", 1), MQY_ERROR_OUT_OF_RANGE,
          "18446744073709551615");
    FAILS(mqy_pointer_fill(the.queue, memory, 10, "abc", 3), MQY_ERROR_INVALID_ARGUMENT, "pattern's 3");
    FAILS(mqy_pointer_copy_rect(the.queue, memory, zero_bytes(10), &rect), MQY_ERROR_OUT_OF_RANGE,
          "offset 1");
    FAILS(mqy_pointer_copy(the.queue, memory + 3, memory, 4), MQY_ERROR_INVALID_ARGUMENT, "overlap");
    FAILS(mqy_pointer_copy(the.queue, memory, NULL, 4), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    OK(mqy_pointer_copy(the.queue, NULL, NULL, 0));
    rect.height = 2;
    FAILS(mqy_pointer_copy_rect(the.queue, memory, memory, &rect), MQY_ERROR_INVALID_ARGUMENT, "overlap");
    assert_points_to(the.queue, memory, "0123456789", 10);
    OK(mqy_pointer_copy_rect(the.queue, memory + 1, memory, &rect));
    assert_points_to(the.queue, memory, "0101454589", 10);
}

TEST(commands_may_not_overlap_or_leave_pinned_memory)
{
    check_refusals(pinned_bytes(10));
}

TEST(commands_may_not_overlap_or_leave_device_memory)
{
    check_refusals(allocate(the.device, MQY_POINTER_DEVICE, 10));
}

TEST(a_bad_allocation_is_refused)
{
    void *pointer;
    FAILS(mqy_pointer_allocate(the.context, NULL, (mqy_pointer_kind)4, 1, &pointer),
          MQY_ERROR_INVALID_ARGUMENT, "kind is 4");
    FAILS(mqy_pointer_allocate(the.context, NULL, MQY_POINTER_DEVICE, 1, &pointer),
          MQY_ERROR_INVALID_ARGUMENT, "device");
    FAILS(mqy_pointer_allocate(the.context, the.device, MQY_POINTER_DEVICE, UINT64_MAX, &pointer),
          MQY_ERROR_OUT_OF_MEMORY, "18446744073709551615");
}

int run_pointers(void)
{
    const struct CMUnitTest tests[] = {
        CASE(pinned_memory_is_described_and_freed_once),
        CASE(device_memory_is_described_and_freed_once),
        CASE(shared_memory_is_described_and_freed_once),
        CASE(other_memory_is_pageable_and_not_ours_to_free),
        CASE(the_host_and_the_device_see_each_others_writes_to_shared_memory),
        CASE(a_callback_may_touch_shared_memory_that_the_device_wrote),
        CASE(a_callbacks_thread_leaves_faults_open),
        CASE(a_host_devices_stream_may_touch_a_page_that_a_handler_brings_back),
        CASE(more_than_any_machine_has_is_refused),
        CASE(commands_go_between_the_hosts_kinds),
        CASE(commands_go_between_all_kinds_and_both_devices),
        CASE(a_buffer_takes_and_gives_bytes_in_pinned_memory),
        CASE(pending_commands_keep_freed_pinned_memory),
        CASE(pending_commands_keep_freed_device_and_shared_memory),
        CASE(commands_may_not_overlap_or_leave_pinned_memory),
        CASE(commands_may_not_overlap_or_leave_device_memory),
        CASE(a_bad_allocation_is_refused),
    };
    return run_freed_memory() + cmocka_run_group_tests(tests, NULL, NULL);
}
