/* Memory that the caller hands over. AddressSanitizer checks that it is freed once, and not used after. */
#include "support.h"

#include <stdatomic.h>
#include <stdlib.h>

static void count_release(void *user, mqy_result result)
{
    *(atomic_int *)user += result == MQY_OK ? 1 : 100;
}

static mqy_wrap_desc gift(mqy_device *device, const void *data, uint64_t size)
{
    return (mqy_wrap_desc){.struct_size = sizeof(mqy_wrap_desc),
                           .device = device,
                           .memory = donation(data, size),
                           .flags = MQY_NATIVE_OWNED};
}

static specimen adopt(mqy_device *device, atomic_int *releases)
{
    const uint64_t offset = 256;
    uint8_t *data = random_bytes(offset + OBJECT);
    mqy_wrap_desc desc = gift(device, data, offset + OBJECT);
    desc.offset = offset;
    desc.size = OBJECT;
    desc.released = releases ? count_release : NULL;
    desc.user = releases;
    specimen made = {NULL, data + offset, OBJECT};
    OK(mqy_buffer_wrap(the.context, &desc, &made.buffer));
    return made;
}

TEST(adopted_host_memory_counts_as_system_memory_and_spills)
{
    use_limits(0, 0, OBJECT);
    atomic_int *releases = (atomic_int *)zero_bytes(sizeof *releases);
    specimen adopted = adopt(NULL, releases);
    assert_only_in(adopted.buffer, TIER_SYSTEM);
    assert_int_equal(stats_now().system_bytes, OBJECT);
    keep_buffer(adopt(NULL, NULL).buffer);
    assert_only_in(adopted.buffer, TIER_DISK);
    assert_int_equal(stats_now().system_bytes, OBJECT);
    assert_intact(the.queue, &adopted);
    mqy_buffer_release(adopted.buffer);
    ASSERT_SOON(*releases == 1);
}

TEST(releasing_adopted_memory_does_not_wait_for_its_readers)
{
    specimen adopted = adopt(NULL, NULL);
    uint8_t *got = zero_bytes(OBJECT);
    mqy_event *go = hold(the.queue);
    OK(mqy_buffer_read(the.queue, adopted.buffer, 0, OBJECT, got));
    mqy_buffer_release(adopted.buffer);
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, adopted.bytes, OBJECT);
}

/* Only there is native memory something that a test can allocate without a driver. */
static void need_malloc_device(void)
{
    if (strcmp(device_info(the.device).adapter, "host") != 0)
        UNSUPPORTED(FEATURE_HOST_ADAPTER);
    if (getenv("MQY_HOST_HANDLES"))
        UNSUPPORTED(FEATURE_ADDRESSES);
}

void assert_native_memory_is_adopted_and_evicted(void *memory)
{
    atomic_int *releases = (atomic_int *)zero_bytes(sizeof *releases);
    mqy_wrap_desc desc = {sizeof desc,   the.device, memory,          0, OBJECT, NULL,
                          count_release, releases,   MQY_NATIVE_OWNED};
    specimen adopted = {NULL, zero_bytes(OBJECT), OBJECT};
    OK(mqy_buffer_wrap(the.context, &desc, &adopted.buffer));
    assert_int_equal(stats_now().device_bytes, OBJECT);
    change(the.queue, &adopted, 0, OBJECT);
    evict_all(the.queue);
    assert_int_equal(stats_now().device_bytes, 0);
    assert_intact(the.queue, &adopted);
    mqy_buffer_release(adopted.buffer);
    ASSERT_SOON(*releases == 1);
}

TEST(adopted_device_memory_counts_and_is_evicted)
{
    need_malloc_device();
    spill_to(TIER_PINNED);
    assert_native_memory_is_adopted_and_evicted(malloc(OBJECT));
}

static void assert_image_is_adopted_and_evicted(mqy_device *device)
{
    spill_to(TIER_DISK);
    sample picture = planned_sample(object_image());
    picture.pixels = random_bytes(OBJECT);
    mqy_wrap_desc wrap = gift(device, picture.pixels, OBJECT);
    OK(mqy_image_wrap(the.context, &picture.desc, &wrap, &picture.image));
    keep_image(picture.image);
    assert_int_equal(device ? stats_now().device_bytes : stats_now().system_bytes, OBJECT);
    keep_buffer(adopt(device, NULL).buffer);
    assert_int_equal(stats_now().spilled_bytes, OBJECT);
    assert_sample(the.queue, &picture);
}

TEST(adopted_pixels_spill)
{
    assert_image_is_adopted_and_evicted(NULL);
}

TEST(an_adopted_native_image_is_evicted)
{
    need_malloc_device();
    assert_image_is_adopted_and_evicted(the.device);
}

TEST(a_refused_adoption_leaves_the_memory_with_the_caller)
{
    new_described((mqy_buffer_desc){.size = 4, .name = "taken"});
    mqy_wrap_desc desc = gift(NULL, "mine", 4);
    desc.size = 4;
    desc.name = "taken";
    mqy_buffer *buffer;
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT, "taken");
    reopen_context((mqy_context_desc){0});
    assert_same_bytes(desc.memory, "mine", 4);
    free(desc.memory);
}

int run_adoption(void)
{
    const struct CMUnitTest tests[] = {
        CASE(adopted_host_memory_counts_as_system_memory_and_spills),
        CASE(releasing_adopted_memory_does_not_wait_for_its_readers),
        CASE(adopted_device_memory_counts_and_is_evicted),
        CASE(adopted_pixels_spill),
        CASE(an_adopted_native_image_is_evicted),
        CASE(a_refused_adoption_leaves_the_memory_with_the_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
