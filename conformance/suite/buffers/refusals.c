/* A refused call gives its values, and changes nothing. */
#include "suite/support/fixture.h"
#include "suite/support/shape_reference.h"
#include "suite/topics.h"

#include <stdio.h>

#define CONTENTS "0123456789abcdef"

/* It is on no device, so a call that got as far as to allocate or fetch would show. */
static mqy_buffer *new_subject(void)
{
    return new_flagged_buffer(0, 16, CONTENTS);
}

static void assert_untouched(mqy_buffer *subject)
{
    OK(mqy_queue_finish(the.queue));
    mqy_stats stats = stats_now();
    assert_int_equal(stats.peak_device_bytes + stats.migrated_bytes + stats.copy_engine_commands, 0);
    assert_stretch(subject, 0, 16, 0, MQY_RANGE_ON_HOST);
    assert_contents(the.queue, subject, 0, 16, CONTENTS);
    OK(mqy_buffer_discard(the.second_queue, subject, 0, 16)); /* nothing was left open */
}

static mqy_result never_launched(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)user;
    (void)status;
    (void)stream;
    (void)views;
    return MQY_ERROR_DRIVER;
}

/* Each command that takes a range. The other buffer is for copies, and has room. */
static void assert_all_refuse(mqy_buffer *buffer, mqy_buffer *other, uint64_t offset, uint64_t size,
                              mqy_result result, const char *words)
{
    uint8_t *host = zero_bytes(64);
    mqy_view_desc desc = view_of(buffer, offset, size, MQY_ACCESS_WRITE);
    mqy_view *view;
    void *address;
    FAILS(mqy_buffer_write(the.queue, buffer, offset, size, host), result, words);
    FAILS(mqy_buffer_read(the.queue, buffer, offset, size, host), result, words);
    FAILS(mqy_buffer_copy(the.queue, buffer, offset, other, 0, size), result, words);
    if (size <= mqy_buffer_size(other))
        FAILS(mqy_buffer_copy(the.queue, other, 0, buffer, offset, size), result, words);
    FAILS(mqy_buffer_fill(the.queue, buffer, offset, size, "x", 1), result, words);
    FAILS(mqy_buffer_prefetch(the.queue, buffer, offset, size), result, words);
    FAILS(mqy_buffer_discard(the.queue, buffer, offset, size), result, words);
    FAILS(mqy_buffer_map(the.queue, buffer, offset, size, MQY_ACCESS_WRITE, &address), result, words);
    FAILS(mqy_buffer_acquire(the.queue, buffer, offset, size, MQY_ACCESS_WRITE, &view), result, words);
    FAILS(mqy_queue_acquire(the.queue, &desc, 1, MQY_WAIT_FOREVER, &view), result, words);
    FAILS(mqy_queue_launch(the.queue, &desc, 1, never_launched, NULL), result, words);
    assert_same_bytes(host, zero_bytes(64), 64);
}

/* The layout is on each side of each rect command in turn. */
static void assert_rects_refuse(mqy_buffer *buffer, mqy_buffer *other, mqy_rect rect, mqy_result result,
                                const char *words)
{
    uint8_t *host = zero_bytes(64);
    FAILS(mqy_buffer_write_rect(the.queue, buffer, host, &rect), result, words);
    FAILS(mqy_buffer_copy_rect(the.queue, buffer, other, &rect), result, words);
    rect = (mqy_rect){sizeof rect, rect.width, rect.height, rect.depth, rect.from, rect.to};
    FAILS(mqy_buffer_read_rect(the.queue, buffer, host, &rect), result, words);
    FAILS(mqy_buffer_copy_rect(the.queue, other, buffer, &rect), result, words);
    assert_same_bytes(host, zero_bytes(64), 64);
}

TEST(ranges_that_overflow_or_leave_the_buffer_are_refused)
{
    mqy_buffer *subject = new_subject();
    mqy_buffer *buffers[] = {subject, new_sub_buffer(subject, 4, 8)};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        uint64_t end = mqy_buffer_size(buffers[i]);
        const uint64_t ranges[][2] = {{0, end + 1},    {end, 1},        {end + 1, 0},
                                      {UINT64_MAX, 2}, {2, UINT64_MAX}, {UINT64_MAX - 3, 4}};
        for (size_t j = 0; j < COUNT_OF(ranges); j++) {
            uint64_t offset = ranges[j][0];
            uint64_t size = ranges[j][1];
            char words[80];
            snprintf(words, sizeof words, "%" PRIu64 " bytes at offset %" PRIu64, size, offset);
            assert_all_refuse(buffers[i], new_buffer(64), offset, size, MQY_ERROR_OUT_OF_RANGE, words);
            mqy_range_info info = {.struct_size = sizeof info};
            mqy_buffer *window;
            FAILS(mqy_buffer_locate(buffers[i], offset, size, &info), MQY_ERROR_OUT_OF_RANGE, words);
            FAILS(mqy_sub_buffer_create(buffers[i], offset, size, &window), MQY_ERROR_OUT_OF_RANGE, words);
        }
    }
    assert_untouched(subject);
}

TEST(bad_rects_are_refused_on_either_side)
{
    const uint64_t half = UINT64_C(1) << 63;
    const struct {
        uint64_t width, height, depth;
        mqy_rect_layout layout;
        mqy_result result;
        const char *words;
    } cases[] = {
        {4, 2, 1, {0, 0, 0, 3, 0}, MQY_ERROR_INVALID_ARGUMENT, "row pitch, 3, is below the width, 4"},
        {4, 1, 1, {0, 0, 0, 3, 0}, MQY_ERROR_INVALID_ARGUMENT, "row pitch, 3"},
        {2, 2, 2, {0, 0, 0, 3, 5}, MQY_ERROR_INVALID_ARGUMENT, "slice pitch, 5, is below 2 rows of pitch 3"},
        {0, 2, 1, {0}, MQY_ERROR_INVALID_ARGUMENT, "(0, 2, 1)"},
        {2, 0, 1, {0}, MQY_ERROR_INVALID_ARGUMENT, "(2, 0, 1)"},
        {2, 2, 0, {0}, MQY_ERROR_INVALID_ARGUMENT, "(2, 2, 0)"},
        {2, 3, 1, {1, 0, 0, 7, 0}, MQY_ERROR_OUT_OF_RANGE, "16 bytes at offset 1"},
        {2, 2, 1, {1, 0, 3, 0, 0}, MQY_ERROR_OUT_OF_RANGE, "4 bytes at offset 13"},
        /* Each of these wraps round to something that would fit. */
        {2, 1, 1, {UINT64_MAX, 0, 0, 0, 0}, MQY_ERROR_OUT_OF_RANGE, "18446744073709551615"},
        {2, 1, 1, {0, half, 0, 0, 0}, MQY_ERROR_OUT_OF_RANGE, "9223372036854775808"},
        {2, 1, 1, {0, 0, half, 0, 0}, MQY_ERROR_OUT_OF_RANGE, "9223372036854775808"},
        {2, 3, 1, {0, 0, 0, half, 0}, MQY_ERROR_OUT_OF_RANGE, "9223372036854775808"},
        {2, 1, 3, {0, 0, 0, 0, half}, MQY_ERROR_OUT_OF_RANGE, "9223372036854775808"},
        {2, half + 1, 1, {0}, MQY_ERROR_OUT_OF_RANGE, "9223372036854775809"},
    };
    mqy_buffer *subject = new_subject();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mqy_rect rect = {sizeof rect, cases[i].width, cases[i].height, cases[i].depth, cases[i].layout, {0}};
        assert_rects_refuse(subject, new_buffer(64), rect, cases[i].result, cases[i].words);
    }
    mqy_rect rect = columns(2, 2, 4, 0, 0);
    FAILS(mqy_buffer_write_rect(the.queue, subject, NULL, &rect), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_buffer_write_rect(the.queue, subject, CONTENTS, NULL), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    assert_untouched(subject);
}

TEST(bad_fills_and_mappings_are_refused)
{
    mqy_buffer *subject = new_subject();
    void *address;
    FAILS(mqy_buffer_fill(the.queue, subject, 0, 16, "abc", 3), MQY_ERROR_INVALID_ARGUMENT,
          "16 bytes are not a multiple of the pattern's 3");
    FAILS(mqy_buffer_fill(the.queue, subject, 0, 2, "abc", 3), MQY_ERROR_INVALID_ARGUMENT, "2 bytes");
    FAILS(mqy_buffer_fill(the.queue, subject, 0, 16, "", 0), MQY_ERROR_INVALID_ARGUMENT, "0 bytes");
    FAILS(mqy_buffer_fill(the.queue, subject, 0, 16, NULL, 1), MQY_ERROR_INVALID_ARGUMENT, "NULL");
    FAILS(mqy_buffer_map(the.queue, subject, 0, 16, 0, &address), MQY_ERROR_INVALID_ARGUMENT, "0x0");
    FAILS(mqy_buffer_map(the.queue, subject, 0, 16, MQY_ACCESS_READ | MQY_ACCESS_DISCARD, &address),
          MQY_ERROR_INVALID_ARGUMENT, "0x5");
    assert_untouched(subject);
}

TEST(overlapping_copies_are_refused_through_any_sub_buffer)
{
    mqy_buffer *subject = new_subject();
    mqy_buffer *left = new_sub_buffer(subject, 0, 10);
    mqy_buffer *right = new_sub_buffer(subject, 5, 11);
    mqy_rect rect = columns(2, 2, 4, 0, 0);
    FAILS(mqy_buffer_copy(the.queue, subject, 3, subject, 3, 1), MQY_ERROR_INVALID_ARGUMENT,
          "[3, 4) and [3, 4)");
    FAILS(mqy_buffer_copy(the.queue, right, 0, left, 2, 4), MQY_ERROR_INVALID_ARGUMENT, "[2, 6) and [5, 9)");
    FAILS(mqy_buffer_copy(the.queue, subject, 2, right, 0, 4), MQY_ERROR_INVALID_ARGUMENT,
          "[5, 9) and [2, 6)");
    FAILS(mqy_buffer_copy_rect(the.queue, right, left, &rect), MQY_ERROR_INVALID_ARGUMENT,
          "[0, 6) and [5, 11)");
    assert_untouched(subject);
    OK(mqy_buffer_copy(the.queue, right, 0, left, 1, 4));
}

TEST(objects_of_another_context_are_refused)
{
    mqy_buffer *subject = new_subject();
    mqy_context *context = open_context();
    mqy_buffer *foreign = create_buffer(context, 16, NULL);
    assert_all_refuse(foreign, subject, 0, 4, MQY_ERROR_INVALID_ARGUMENT, "another context");
    assert_rects_refuse(foreign, subject, columns(1, 2, 2, 0, 0), MQY_ERROR_INVALID_ARGUMENT,
                        "another context");
    FAILS(mqy_buffer_unmap(the.queue, foreign, NULL), MQY_ERROR_INVALID_ARGUMENT, "another context");

    mqy_event *event;
    void *pointer;
    OK(mqy_event_create(context, &event));
    FAILS(mqy_queue_wait(the.queue, event), MQY_ERROR_INVALID_ARGUMENT, "another context");
    OK(mqy_pointer_allocate(context, NULL, MQY_POINTER_PINNED, 1, &pointer));
    FAILS(mqy_pointer_free(the.context, pointer), MQY_ERROR_INVALID_ARGUMENT, "this context");
    assert_untouched(subject);
    mqy_event_release(event);
    mqy_buffer_release(foreign);
    mqy_context_release(context);
}

TEST(a_device_outside_the_context_is_refused_by_name)
{
    mqy_context_desc desc = {.struct_size = sizeof desc, .devices = &the.partner, .device_count = 1};
    mqy_context *context;
    OK(mqy_context_create(&desc, &context));
    const char *name = device_info(the.device).selector;
    void *native = zero_bytes(1);
    mqy_wrap_desc wrap = {.struct_size = sizeof wrap, .device = the.device, .memory = native, .size = 1};
    mqy_buffer *buffer;
    mqy_event *event;
    FAILS(mqy_buffer_wrap(context, &wrap, &buffer), MQY_ERROR_INVALID_ARGUMENT, name);
    FAILS(mqy_event_wrap(context, the.device, native, 0, &event), MQY_ERROR_INVALID_ARGUMENT, name);
    FAILS(mqy_context_native(context, the.device, &native), MQY_ERROR_INVALID_ARGUMENT, name);
    FAILS(mqy_pointer_allocate(context, the.device, MQY_POINTER_DEVICE, 1, &native),
          MQY_ERROR_INVALID_ARGUMENT, name);
    mqy_context_release(context);
}

TEST(an_unmap_of_something_not_mapped_leaves_the_mapping_open)
{
    mqy_buffer *subject = new_subject();
    uint8_t *mapped = map_now(the.queue, subject, 0, 4, MQY_ACCESS_WRITE);
    const struct {
        mqy_buffer *buffer;
        void *address;
    } cases[] = {{subject, mapped + 1},
                 {subject, NULL},
                 {new_subject(), mapped},
                 {new_sub_buffer(subject, 0, 4), mapped}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char words[64];
        snprintf(words, sizeof words, "0x%" PRIxPTR " is not mapped", (uintptr_t)cases[i].address);
        FAILS(mqy_buffer_unmap(the.queue, cases[i].buffer, cases[i].address), MQY_ERROR_INVALID_ARGUMENT,
              words);
    }
    OK(mqy_buffer_unmap(the.queue, subject, memset(mapped, 'x', 2)));
    FAILS(mqy_buffer_unmap(the.queue, subject, mapped), MQY_ERROR_INVALID_ARGUMENT, "not mapped");
    assert_contents(the.queue, subject, 0, 4, "xx23");
}

int run_refusals(void)
{
    const struct CMUnitTest tests[] = {
        CASE(ranges_that_overflow_or_leave_the_buffer_are_refused),
        CASE(bad_rects_are_refused_on_either_side),
        CASE(bad_fills_and_mappings_are_refused),
        CASE(overlapping_copies_are_refused_through_any_sub_buffer),
        CASE(objects_of_another_context_are_refused),
        CASE(a_device_outside_the_context_is_refused_by_name),
        CASE(an_unmap_of_something_not_mapped_leaves_the_mapping_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
