/* Memory is wrapped by one object at a time. */
#include "suite/spilling/support.h"
#include "suite/topics.h"

static mqy_result try_wrap(mqy_context *context, mqy_wrap_desc desc, uint64_t offset, uint64_t size,
                           mqy_buffer **buffer)
{
    desc.struct_size = sizeof desc;
    desc.offset += offset;
    desc.size = size;
    return mqy_buffer_wrap(context, &desc, buffer);
}

static void check_windows_on(mqy_wrap_desc memory)
{
    static const uint64_t overlaps[][2] = {{16, 16}, {0, 17}, {31, 9}, {20, 1}, {0, 48}};
    mqy_context *contexts[] = {the.context, open_context()};
    mqy_buffer *middle;
    mqy_buffer *other;
    OK(try_wrap(the.context, memory, 16, 16, &middle));
    for (size_t i = 0; i < 2 * COUNT_OF(overlaps); i++)
        FAILS(try_wrap(contexts[i % 2], memory, overlaps[i / 2][0], overlaps[i / 2][1], &other),
              MQY_ERROR_BUSY, "wrapped already");
    for (uint64_t offset = 0; offset < 48; offset += 32) {
        OK(try_wrap(the.context, memory, offset, 16, &other));
        OK(mqy_buffer_fill(the.queue, other, 0, 16, "-", 1));
        mqy_buffer_release(other);
    }
    OK(mqy_buffer_fill(the.queue, middle, 0, 16, "m", 1));
    mqy_buffer_release(middle);
    OK(try_wrap(the.context, memory, 14, 20, &other));
    assert_contents(the.queue, other, 0, 20, "--mmmmmmmmmmmmmmmm--");
    mqy_buffer_release(other);
    mqy_context_release(contexts[1]);
}

TEST(windows_on_host_memory_may_touch_but_not_overlap)
{
    check_windows_on((mqy_wrap_desc){.memory = zero_bytes(48)});
}

TEST(windows_on_device_memory_may_touch_but_not_overlap)
{
    mqy_wrap_desc memory = {.device = the.device};
    mqy_view *view;
    OK(mqy_buffer_acquire(the.second_queue, new_buffer(48), 0, 48, MQY_ACCESS_WRITE, &view));
    OK(mqy_queue_finish(the.second_queue));
    OK(mqy_view_native(view, &memory.memory, &memory.offset));
    check_windows_on(memory);
    OK(mqy_view_end(view));
}

TEST(an_image_and_a_buffer_cannot_share_memory)
{
    if (!(device_info(the.device).flags & MQY_DEVICE_IMAGES))
        UNSUPPORTED(FEATURE_IMAGES);
    mqy_image_desc desc = object_image();
    mqy_wrap_desc memory = {sizeof memory, .memory = zero_bytes(OBJECT)};
    mqy_image *image;
    mqy_buffer *buffer;
    OK(mqy_image_wrap(the.context, &desc, &memory, &image));
    FAILS(try_wrap(the.context, memory, OBJECT - 1, 1, &buffer), MQY_ERROR_BUSY, "wrapped already");
    mqy_image_release(image);
    OK(try_wrap(the.context, memory, OBJECT - 1, 1, &buffer));
    FAILS(mqy_image_wrap(the.context, &desc, &memory, &image), MQY_ERROR_BUSY, "wrapped already");
    mqy_buffer_release(buffer);
}

/* malloc is likely to give the same address again. */
TEST(owned_memory_is_wrapped_only_until_it_is_freed)
{
    for (int round = 0; round < 4; round++) {
        mqy_wrap_desc memory = {.memory = donation("abcd", 4), .flags = MQY_NATIVE_OWNED};
        mqy_buffer *buffer;
        mqy_buffer *second;
        OK(try_wrap(the.context, memory, 0, 4, &buffer));
        FAILS(try_wrap(the.context, memory, 0, 4, &second), MQY_ERROR_BUSY, "wrapped already");
        OK(mqy_buffer_write(the.queue, keep_buffer(buffer), 0, 4, "wxyz")); /* this frees it */
        assert_contents(the.queue, buffer, 0, 4, "wxyz");
    }
}

int run_double_wraps(void)
{
    const struct CMUnitTest tests[] = {
        CASE(windows_on_host_memory_may_touch_but_not_overlap),
        CASE(windows_on_device_memory_may_touch_but_not_overlap),
        CASE(an_image_and_a_buffer_cannot_share_memory),
        CASE(owned_memory_is_wrapped_only_until_it_is_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
