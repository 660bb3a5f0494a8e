/* Buffers over the caller's host memory. */
#include "suite/support/fixture.h"
#include "suite/support/shape_reference.h"
#include "suite/topics.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* Small memory is staged, large memory pinned, and aligned memory imported. */
static const struct {
    uint64_t size, misalignment;
} kinds[] = {{16, 0}, {4099, 3}, {64 * KIB + 1, 0}, {2 * MIB, 0}, {2 * MIB + 5, 77}};

/* Random bytes, with more of them on both sides. */
static uint8_t *host_memory(uint64_t size, uint64_t misalignment)
{
    return (uint8_t *)round_up((uintptr_t)random_bytes(size + 12 * KIB) + 1, 4 * KIB) + misalignment;
}

/* What the release function saw. */
typedef struct receipt {
    mqy_event *done;
    const uint8_t *memory;
    uint8_t first_byte;
    mqy_result result;
    char message[256];
    pthread_t thread;
} receipt;

static void note_release(void *user, mqy_result result)
{
    receipt *self = user;
    self->result = result;
    self->first_byte = self->memory ? self->memory[0] : 0;
    self->thread = pthread_self();
    snprintf(self->message, sizeof self->message, "%s", mqy_last_error());
    mqy_event_signal(self->done);
}

static void await_release(receipt *self)
{
    OK(mqy_event_wait(self->done));
    mqy_event_release(self->done);
}

/* Without a receipt, there is no release function. */
static mqy_buffer *wrap(void *memory, uint64_t size, receipt *told)
{
    mqy_wrap_desc desc = {.struct_size = sizeof desc,
                          .memory = memory,
                          .size = size,
                          .released = told ? note_release : NULL,
                          .user = told};
    if (told) {
        *told = (receipt){.memory = memory};
        OK(mqy_event_create(the.context, &told->done));
    }
    mqy_buffer *buffer;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    return buffer;
}

TEST(the_memory_gives_the_first_contents_and_gets_the_last)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        uint64_t size = kinds[i].size;
        uint8_t *memory = host_memory(size, kinds[i].misalignment);
        uint8_t *expected = copy_of(memory - 1, size + 2) + 1;
        mqy_buffer *buffer = wrap(memory, size, NULL);
        assert_contents(the.queue, buffer, 0, size, expected);
        assert_contents(the.partner_queue, buffer, 0, size, expected);
        OK(mqy_buffer_write(the.queue, buffer, 0, size / 2, memset(expected, 'd', size / 2)));
        OK(mqy_buffer_write(the.partner_queue, buffer, size - 3, 3, memset(expected + size - 3, 'p', 3)));
        OK(mqy_buffer_discard(the.queue, buffer, size / 2, 2));
        memset(expected + size / 2, 0, 2);
        mqy_buffer_release(buffer);
        assert_same_bytes(memory - 1, expected - 1, size + 2);
    }
}

TEST(a_mapping_is_at_the_memorys_own_address_and_brings_it_up_to_date)
{
    for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
        mqy_queue *writer = i % 2 ? the.partner_queue : the.second_queue;
        uint64_t size = kinds[i / 2].size;
        uint8_t *memory = host_memory(size, kinds[i / 2].misalignment);
        uint8_t *expected = random_bytes(size);
        mqy_buffer *buffer = wrap(memory, size, NULL);
        OK(mqy_buffer_write(writer, buffer, 0, size, expected));
        assert_ptr_equal(map_now(the.queue, buffer, 5, size - 5, MQY_ACCESS_WRITE), memory + 5);
        assert_same_bytes(memory + 5, expected + 5, size - 5);
        memory[7] = ++expected[7];
        OK(mqy_buffer_unmap(the.queue, buffer, memory + 5));
        assert_contents(writer, buffer, 0, size, expected);
        mqy_buffer_release(buffer);
        assert_same_bytes(memory, expected, size);
    }
}

TEST(memory_that_was_only_read_is_not_written_back)
{
    static const char constant[] = "in pages that cannot be written";
    mqy_wrap_desc desc = {.struct_size = sizeof desc,
                          .memory = (void *)constant,
                          .offset = 3,
                          .size = 5,
                          .name = "table",
                          .flags = MQY_BUFFER_KERNEL_READ_ONLY};
    mqy_buffer *buffer;
    mqy_view *view;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    assert_stretch(buffer, 0, 5, 0, MQY_RANGE_ON_HOST);
    FAILS(mqy_buffer_acquire(the.queue, buffer, 0, 5, MQY_ACCESS_WRITE, &view), MQY_ERROR_READ_ONLY,
          "\"table\"");
    assert_contents(the.queue, buffer, 0, 5, "pages");
    mqy_buffer_release(buffer);
    assert_int_equal(stats_now().migrated_bytes, 5);
}

/* Drivers refuse to pin a page twice. */
TEST(wrapped_memory_may_share_pages_or_be_pinned_already)
{
    uint64_t size = MIB + 100;
    uint8_t *memories[] = {host_memory(2 * size, 1), pinned_bytes(2 * size)};
    for (size_t i = 0; i < COUNT_OF(memories); i++) {
        uint8_t *data = random_bytes(size);
        mqy_buffer *first = wrap(memcpy(memories[i], data, size), size, NULL);
        mqy_buffer *second = wrap(memories[i] + size, size, NULL);
        OK(mqy_buffer_copy(the.queue, second, 0, first, 0, size));
        mqy_buffer_release(first);
        mqy_buffer_release(second);
        assert_same_bytes(memories[i] + size, data, size);
    }
}

static void *signal_soon(void *event)
{
    usleep(30000);
    mqy_event_signal(event);
    return NULL;
}

TEST(without_a_function_the_last_release_waits_for_readers_and_writers)
{
    for (int writes = 0; writes < 2; writes++) {
        uint8_t *memory = memset(host_memory(4, 0), 'o', 4);
        uint8_t *got = zero_bytes(4);
        mqy_buffer *buffer = wrap(memory, 4, NULL);
        mqy_buffer *window;
        OK(mqy_sub_buffer_create(buffer, 1, 2, &window));
        mqy_event *go = hold(the.queue);
        OK(writes ? mqy_buffer_fill(the.queue, window, 0, 2, "n", 1)
                  : mqy_buffer_read(the.queue, buffer, 0, 4, got));
        mqy_buffer_release(buffer); /* not the last, so it must not block */
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, signal_soon, go), 0);
        mqy_buffer_release(window);
        assert_same_bytes(writes ? memory : got, writes ? "onno" : "oooo", 4);
        pthread_join(thread, NULL);
    }
}

TEST(the_function_is_called_on_another_thread_once_the_memory_is_up_to_date)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        uint8_t *memory = host_memory(kinds[i].size, kinds[i].misalignment);
        uint8_t *data = random_bytes(kinds[i].size);
        data[0] = (uint8_t)~memory[0];
        static receipt told;
        mqy_buffer *buffer = wrap(memory, kinds[i].size, &told);
        mqy_event *go = hold(the.queue);
        OK(mqy_buffer_write(the.queue, buffer, 0, kinds[i].size, data));
        mqy_buffer_release(buffer);
        assert_stays_pending(told.done);
        OK(mqy_event_signal(go));
        await_release(&told);
        OK(told.result);
        assert_int_equal(told.first_byte, data[0]);
        assert_false(pthread_equal(told.thread, pthread_self()));
        assert_same_bytes(memory, data, kinds[i].size);
    }
}

TEST(an_open_view_keeps_the_memory_and_an_open_mapping_is_closed)
{
    uint8_t *memory = memset(host_memory(4, 0), '.', 4);
    static receipt told;
    mqy_buffer *buffer = wrap(memory, 4, &told);
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 2, MQY_ACCESS_WRITE, &view));
    memset(map_now(the.partner_queue, buffer, 3, 1, MQY_ACCESS_WRITE), 'm', 1);
    mqy_buffer_release(buffer);
    store_in_view(view, "v", 1);
    assert_stays_pending(told.done);
    OK(mqy_view_end(view));
    await_release(&told);
    assert_same_bytes(memory, "v..m", 4);
}

TEST(the_function_hears_of_a_lost_range_and_the_rest_is_written_back)
{
    for (uint64_t misalignment = 0; misalignment < 2; misalignment++) {
        uint8_t *memory = host_memory(6, misalignment);
        static receipt told;
        mqy_buffer *buffer = wrap(memory, 6, &told);
        OK(mqy_buffer_write(the.partner_queue, buffer, 0, 6, "012345"));
        fail_late(the.queue, buffer, 2, 2);
        mqy_buffer_release(buffer);
        await_release(&told);
        assert_int_equal(told.result, MQY_ERROR_END_OF_FILE);
        assert_non_null(strstr(told.message, "lost"));
        assert_same_bytes(memory, "01", 2);
        assert_same_bytes(memory + 4, "45", 2);
    }
}

TEST(an_empty_or_unused_wrap_is_given_back_too)
{
    for (uint64_t size = 0; size < 2; size++) {
        static receipt told;
        mqy_buffer_release(wrap(size ? zero_bytes(size) : NULL, size, &told));
        await_release(&told);
        OK(told.result);
    }
}

TEST(an_integrated_device_uses_aligned_memory_in_place)
{
    if (!device_is_integrated())
        UNSUPPORTED(FEATURE_INTEGRATED);
    uint8_t *memory = host_memory(4, 0);
    mqy_buffer *buffer = wrap(memory, 4, NULL);
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 4, MQY_ACCESS_WRITE, &view));
    void *address = mqy_view_address(view);
    OK(mqy_view_end(view));
    mqy_buffer_release(buffer);
    /* Its interop topic knows which releases can. */
    if (address != memory && strcmp(device_info(the.device).adapter, "level_zero") == 0)
        UNSUPPORTED(FEATURE_IMPORTS);
    assert_ptr_equal(address, memory);
    assert_int_equal(stats_now().migrated_bytes, 0);
}

TEST(a_bad_wrap_is_refused)
{
    mqy_wrap_desc desc = {.struct_size = sizeof desc, .size = 12};
    mqy_buffer *buffer;
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT, "12 bytes is NULL");
    desc.memory = zero_bytes(12);
    desc.flags = MQY_BUFFER_HOST_ALLOCATED;
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT, "0x2");
    desc.flags = 0;
    desc.offset = UINT64_MAX;
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_OUT_OF_RANGE, "18446744073709551615");
    assert_null(buffer);
}

enum {
    STRIPES = 32,
    STRIPE_PITCH = 1024
};

static struct {
    mqy_buffer *buffer;
    uint8_t *memory, *wanted;
    uint64_t peak_before_exit;
} striped;

static uint64_t peak_resident_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * KIB;
}

/* A destructor runs after the library's own exit hook. */
__attribute__((destructor)) static void release_stripes_and_look(void)
{
    if (!striped.buffer)
        return;
    mqy_buffer_release(striped.buffer);
    if (memcmp(striped.memory, striped.wanted, 8 * MIB) != 0 ||
        peak_resident_bytes() > striped.peak_before_exit + STRIPES * (6 * MIB))
        _exit(1);
}

int release_stripes_late(void)
{
    fixture_set_up(NULL);
    striped.memory = random_bytes(8 * MIB);
    striped.wanted = copy_of(striped.memory, 8 * MIB);
    const uint8_t *data = random_bytes(8 * MIB);
    mqy_wrap_desc desc = {sizeof desc, .memory = striped.memory + 1, .size = 8 * MIB - 1};
    OK(mqy_buffer_wrap(the.context, &desc, &striped.buffer));
    for (uint64_t i = 0; i < STRIPES; i++) {
        mqy_rect stripe = columns(16, 8 * MIB / STRIPE_PITCH - i, STRIPE_PITCH, 5 + 32 * i, i);
        OK(mqy_buffer_write_rect(the.queue, striped.buffer, data, &stripe));
        reference_rect(striped.wanted + 1, data, &stripe);
    }
    OK(mqy_queue_finish(the.queue));
    striped.peak_before_exit = peak_resident_bytes();
    return 0;
}

TEST(rects_side_by_side_share_the_memory_that_rescues_them_at_exit)
{
    const char *settings[] = {"MQY_LAYERS=", NULL}; /* it leaves its context open, which validation reports */
    assert_int_equal(await_scenario(start_scenario("release-stripes-late", settings)), 0);
}

int run_wrapping(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_memory_gives_the_first_contents_and_gets_the_last),
        CASE(a_mapping_is_at_the_memorys_own_address_and_brings_it_up_to_date),
        CASE(memory_that_was_only_read_is_not_written_back),
        CASE(wrapped_memory_may_share_pages_or_be_pinned_already),
        CASE(without_a_function_the_last_release_waits_for_readers_and_writers),
        CASE(the_function_is_called_on_another_thread_once_the_memory_is_up_to_date),
        CASE(an_open_view_keeps_the_memory_and_an_open_mapping_is_closed),
        CASE(the_function_hears_of_a_lost_range_and_the_rest_is_written_back),
        CASE(an_empty_or_unused_wrap_is_given_back_too),
        CASE(an_integrated_device_uses_aligned_memory_in_place),
        CASE(a_bad_wrap_is_refused),
        CASE(rects_side_by_side_share_the_memory_that_rescues_them_at_exit),
    };
    return run_double_wraps() + cmocka_run_group_tests(tests, NULL, NULL);
}
