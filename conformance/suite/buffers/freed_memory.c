/* Plain allocations that are freed while commands have yet to use them. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

static const mqy_pointer_kind kinds[] = {MQY_POINTER_PINNED, MQY_POINTER_PAGEABLE};
static const uint64_t sizes[] = {64, MIB};

static uint8_t *allocate_filled(mqy_context *context, mqy_pointer_kind kind, uint64_t size, int byte)
{
    void *memory = NULL;
    OK(mqy_pointer_allocate(context, NULL, kind, size, &memory));
    memset(memory, byte, size);
    return memory;
}

/* The pool would hand out the same memory again, were it free. */
static uint8_t *free_and_allocate(mqy_context *context, void *memory, mqy_pointer_kind kind, uint64_t size)
{
    OK(mqy_pointer_free(context, memory));
    return allocate_filled(context, kind, size, 'b');
}

static void assert_all(const uint8_t *bytes, uint64_t size, int byte)
{
    assert_same_bytes(bytes, memset(zero_bytes(size), byte, size), size);
}

static void check_pending_write(mqy_context *owner, mqy_pointer_kind kind, uint64_t size, bool as_rect)
{
    mqy_buffer *buffer = new_buffer(size);
    uint8_t *source = allocate_filled(owner, kind, size, 'a');
    mqy_rect rect = {sizeof rect, size / 2, 2, .depth = 1};
    mqy_event *go = hold(the.queue);
    OK(as_rect ? mqy_buffer_write_rect(the.queue, buffer, source, &rect)
               : mqy_buffer_write(the.queue, buffer, 0, size, source));
    free_and_allocate(owner, source, kind, size);
    OK(mqy_event_signal(go));
    assert_contents(the.queue, buffer, 0, size, memset(zero_bytes(size), 'a', size));
}

TEST(a_pending_write_keeps_its_source)
{
    for (size_t i = 0; i < 8; i++)
        check_pending_write(the.context, kinds[i % 2], sizes[i / 2 % 2], i >= 4);
}

TEST(a_pending_read_does_not_land_in_the_next_allocation)
{
    for (size_t i = 0; i < 4; i++) {
        uint64_t size = sizes[i / 2];
        mqy_buffer *buffer = new_buffer_with(random_bytes(size), size);
        uint8_t *destination = allocate_filled(the.context, kinds[i % 2], size, 'a');
        mqy_event *go = hold(the.queue);
        OK(mqy_buffer_read(the.queue, buffer, 0, size, destination));
        const uint8_t *next = free_and_allocate(the.context, destination, kinds[i % 2], size);
        OK(mqy_event_signal(go));
        OK(mqy_queue_finish(the.queue));
        assert_all(next, size, 'b');
    }
}

TEST(small_writes_in_a_row_keep_their_sources_behind_long_work)
{
    mqy_buffer *ballast = new_buffer(16 * MIB);
    mqy_buffer *buffer = new_buffer_with(zero_bytes(256), 256);
    OK(mqy_buffer_fill(the.queue, ballast, 0, 16 * MIB, "x", 1));
    for (uint64_t offset = 0; offset < 256; offset += 64) {
        uint8_t *source = allocate_filled(the.context, MQY_POINTER_PINNED, 64, 'a');
        OK(mqy_buffer_write(the.queue, buffer, offset, 64, source));
        free_and_allocate(the.context, source, MQY_POINTER_PINNED, 64);
    }
    assert_contents(the.queue, buffer, 0, 256, memset(zero_bytes(256), 'a', 256));
}

TEST(another_contexts_command_keeps_it_too_and_so_outlasts_that_context)
{
    mqy_context *owner = open_context();
    for (size_t i = 0; i < 4; i++)
        check_pending_write(owner, kinds[i % 2], sizes[i / 2], false);

    mqy_buffer *buffer = new_buffer(MIB);
    mqy_event *go = hold(the.queue);
    OK(mqy_buffer_write(the.queue, buffer, 0, MIB, allocate_filled(owner, MQY_POINTER_PINNED, MIB, 'c')));
    mqy_context_release(owner);
    OK(mqy_event_signal(go));
    assert_contents(the.queue, buffer, 0, MIB, memset(zero_bytes(MIB), 'c', MIB));
}

TEST(a_buffer_keeps_the_allocation_that_it_wraps_and_cannot_own_it)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        mqy_wrap_desc desc = {sizeof desc, .memory = allocate_filled(the.context, kinds[i], 64, 'a'),
                              .size = 64, .flags = MQY_NATIVE_OWNED};
        mqy_buffer *buffer;
        FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT, "cannot be owned");
        desc.flags = 0;
        OK(mqy_buffer_wrap(the.context, &desc, &buffer));
        const uint8_t *next = free_and_allocate(the.context, desc.memory, kinds[i], 64);
        assert_contents(the.queue, buffer, 0, 2, "aa");
        OK(mqy_buffer_fill(the.queue, buffer, 0, 64, "n", 1));
        mqy_buffer_release(buffer);
        assert_all(next, 64, 'b');
    }
}

TEST(a_buffer_over_an_allocation_follows_the_commands_that_are_filling_it)
{
    mqy_wrap_desc desc = {sizeof desc, .memory = allocate_filled(the.context, MQY_POINTER_PINNED, 4, 'o'),
                          .size = 4};
    uint8_t *got = zero_bytes(4);
    mqy_buffer *buffer;
    mqy_event *go = hold(the.queue);
    OK(mqy_pointer_fill(the.queue, desc.memory, 4, "n", 1));
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    OK(mqy_buffer_read(the.second_queue, keep_buffer(buffer), 0, 4, got));
    assert_stays_pending(record(the.second_queue));
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.second_queue));
    assert_same_bytes(got, "nnnn", 4);
}

TEST(a_released_buffers_mapping_lasts_for_the_commands_on_its_queue)
{
    for (int is_in_place = 0; is_in_place < 2; is_in_place++) {
        const uint8_t *data = random_bytes(MIB);
        mqy_buffer *mapped = create_buffer(the.context, MIB, is_in_place ? data : NULL);
        mqy_buffer *copy = new_buffer_with(zero_bytes(MIB), MIB);
        if (!is_in_place)
            OK(mqy_buffer_write(the.queue, mapped, 0, MIB, data));
        const uint8_t *address = map_now(the.queue, mapped, 0, MIB, MQY_ACCESS_READ);
        mqy_event *go = hold(the.queue);
        OK(mqy_buffer_write(the.queue, copy, 0, MIB, address));
        mqy_buffer_release(mapped);
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            OK(mqy_pool_trim(the.context, NULL, kinds[i], 0));
            allocate_filled(the.context, kinds[i], MIB, 'b');
        }
        OK(mqy_event_signal(go));
        assert_contents(the.queue, copy, 0, MIB, data);
    }
}

int run_freed_memory(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_pending_write_keeps_its_source),
        CASE(a_pending_read_does_not_land_in_the_next_allocation),
        CASE(small_writes_in_a_row_keep_their_sources_behind_long_work),
        CASE(another_contexts_command_keeps_it_too_and_so_outlasts_that_context),
        CASE(a_buffer_keeps_the_allocation_that_it_wraps_and_cannot_own_it),
        CASE(a_buffer_over_an_allocation_follows_the_commands_that_are_filling_it),
        CASE(a_released_buffers_mapping_lasts_for_the_commands_on_its_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
