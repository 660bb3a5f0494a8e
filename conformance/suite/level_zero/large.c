/* Allocations of several GiB, and devices that they fill. Few of their pages are touched. */
#include "support.h"

#include "suite/spilling/support.h"

#include <sys/mman.h>

#define FAR (4 * GIB + 4 * MIB)

static void need_free_pages(void)
{
    if (!is_software_driver())
        UNSUPPORTED(FEATURE_SOFTWARE_DRIVER); /* only there do untouched pages cost nothing */
}

static void need_memory_of_its_own(void)
{
    need_free_pages();
    if (device_is_integrated())
        UNSUPPORTED(FEATURE_OWN_MEMORY);
}

static mqy_buffer *new_marked_buffer(uint64_t size)
{
    mqy_buffer *buffer = new_buffer(size);
    mqy_result result = mqy_buffer_fill(the.queue, buffer, 0, 1, "m", 1);
    if (result == MQY_ERROR_OUT_OF_MEMORY && device_is_integrated())
        MACHINE_LACKS("the host has no room for a buffer of several GiB");
    OK(result);
    OK(mqy_queue_finish(the.queue));
    return buffer;
}

/* The caller releases it. A buffer of Memquay's of that size would be paged, where the device can. */
static mqy_buffer *new_large_allocation(void)
{
    mqy_wrap_desc desc = {sizeof desc, the.device, .size = FAR + MIB, .flags = MQY_NATIVE_OWNED};
    mqy_buffer *buffer;
    if (!(device_info(the.device).flags & MQY_DEVICE_PAGING)) {
        buffer = new_marked_buffer(desc.size);
        mqy_buffer_retain(buffer);
        return buffer;
    }
    desc.memory = allocate_ze_device_memory(ze_context_in_use(), desc.size);
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    OK(mqy_buffer_fill(the.queue, buffer, 0, 1, "m", 1));
    return buffer;
}

static mqy_image *new_small_image(const void *pixels)
{
    mqy_image_desc desc = {sizeof desc, MQY_IMAGE_2D, MQY_IMAGE_SAMPLED, RGBA8, 2, 1, .depth = 1};
    mqy_image *image = new_image(&desc);
    OK(mqy_image_write(the.queue, image, NULL, pixels, 0, 0));
    return image;
}

/* It is run without our kernels too. */
TEST(compute_engines_reach_the_far_end_of_a_large_allocation)
{
    need_free_pages();
    use_engines(MQY_ENGINE_COMPUTE);
    mqy_buffer *buffer = new_large_allocation();
    mqy_rect columns = {
        sizeof columns, 1, 2, 1, .to = {FAR + 4, .row_pitch = 3}, .from = {FAR, .row_pitch = 2}};
    OK(mqy_buffer_fill(the.queue, buffer, FAR, 8, ".", 1));
    OK(mqy_buffer_fill(the.queue, buffer, FAR + 1, 3, "abc", 3));
    OK(mqy_buffer_copy(the.queue, buffer, FAR, buffer, 0, 1));
    OK(mqy_buffer_copy_rect(the.queue, buffer, buffer, &columns));
    assert_contents(the.queue, buffer, FAR, 8, "mabcm..b");
    mqy_buffer_release(buffer);
}

TEST(pixels_go_to_and_from_both_ends_of_a_large_allocation)
{
    need_free_pages();
    need_images();
    use_engines(MQY_ENGINE_COMPUTE);
    mqy_buffer *buffer = new_large_allocation();
    for (uint64_t offset = 0; offset <= FAR; offset += FAR) {
        mqy_image *image = new_small_image("01234567");
        OK(mqy_image_copy_to_buffer(the.queue, image, NULL, buffer, offset, 0, 0));
        OK(mqy_buffer_write(the.queue, buffer, offset + 2, 2, "--"));
        OK(mqy_image_copy_from_buffer(the.queue, image, NULL, buffer, offset, 0, 0));
        assert_pixels(the.queue, image, "01--4567");
    }
    mqy_buffer_release(buffer);
}

/* The software driver fills device memory with zeros by dropping its pages. */
TEST(a_fill_of_more_than_4_gib_reaches_its_last_byte)
{
    need_memory_of_its_own();
    if (driver_build() < RELEASE_24_22)
        UNSUPPORTED(FEATURE_RECENT_DRIVER); /* the fill would touch every page */
    use_engines(MQY_ENGINE_COMPUTE);
    char *memory;
    OK(mqy_pointer_allocate(the.context, the.device, MQY_POINTER_DEVICE, FAR + 2, (void **)&memory));
    uint8_t *got = zero_bytes(2);
    OK(mqy_pointer_fill(the.queue, memory + FAR, 2, "x", 1));
    OK(mqy_pointer_fill(the.queue, memory, FAR + 1, "", 1));
    OK(mqy_pointer_copy(the.queue, got, memory + FAR, 2));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, "\0x", 2);
}

TEST(a_copy_reaches_the_far_end_of_wrapped_host_memory)
{
    need_memory_of_its_own();
    use_engines(MQY_ENGINE_COMPUTE);
    char *memory =
        mmap(NULL, FAR + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(memory != MAP_FAILED);
    memory[FAR] = 'w';
    mqy_buffer *wrapped;
    mqy_buffer *copy = new_buffer(1);
    OK(mqy_buffer_wrap(the.context,
                       &(mqy_wrap_desc){sizeof(mqy_wrap_desc), .memory = memory, .size = FAR + 1}, &wrapped));
    OK(mqy_buffer_copy(the.queue, copy, 0, wrapped, FAR, 1));
    assert_contents(the.queue, copy, 0, 1, "w");
    mqy_buffer_release(wrapped);
    munmap(memory, FAR + 1);
}

/* The room holds four of them exactly, so the fifth must push one out. */
static void overfill_with_buffers(uint64_t room)
{
    mqy_buffer *buffers[5];
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = new_marked_buffer(room / 4);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        assert_contents(the.queue, buffers[i], 0, 1, "m");
    assert_int_equal(stats_now().device_bytes, room);
}

static void check_overfilling(uint64_t room)
{
    overfill_with_buffers(room);
    assert_pixels(the.queue, new_small_image("01234567"), "01234567");
    assert_true(stats_now().device_bytes < room);
}

TEST(room_is_made_though_the_driver_promises_more_than_it_has)
{
    need_memory_of_its_own();
    need_images();
    check_overfilling(device_info(the.device).memory_size);
}

/* Such pixels pass through scratch memory, for which there is then no room. */
TEST(an_image_of_the_widest_pixels_is_used_on_a_full_device)
{
    need_memory_of_its_own();
    need_images();
    use_engines(MQY_ENGINE_COMPUTE);
    uint8_t *pixels = random_bytes(MIB);
    mqy_image_desc desc = {sizeof desc, MQY_IMAGE_2D, MQY_IMAGE_SAMPLED, {MQY_CHANNEL_FLOAT, 4},
                           256,         256,          .depth = 1};
    mqy_image *image = new_image(&desc);
    for (int i = 0; i < 4; i++)
        new_marked_buffer(device_info(the.device).memory_size / 4 - (i == 0 ? 2 * MIB : 0));
    OK(mqy_image_write(the.queue, image, NULL, pixels, 0, 0));
    assert_pixels(the.queue, image, pixels);
}

TEST(a_sub_devices_memory_is_its_parents_too)
{
    need_memory_of_its_own();
    mqy_device *tile;
    if (list_partners(&tile, 1) == 0 || device_info(tile).parent != the.device)
        UNSUPPORTED(FEATURE_SUB_DEVICES);
    mqy_context *context;
    mqy_queue *queue;
    OK(mqy_context_create(&(mqy_context_desc){sizeof(mqy_context_desc), &tile, .device_count = 1}, &context));
    OK(mqy_queue_create(context, tile, NULL, &queue));
    uint64_t taken = device_info(tile).memory_size;
    mqy_buffer *quarters[4]; /* a larger one would be paged */
    for (size_t i = 0; i < COUNT_OF(quarters); i++) {
        quarters[i] = create_buffer(context, taken / 4, NULL);
        OK(mqy_buffer_fill(queue, quarters[i], 0, 1, "t", 1));
    }
    OK(mqy_queue_finish(queue));
    overfill_with_buffers(device_info(the.device).memory_size - taken);
    for (size_t i = 0; i < COUNT_OF(quarters); i++)
        mqy_buffer_release(quarters[i]);
    mqy_queue_release(queue);
    mqy_context_release(context);
}

int run_level_zero_large(void)
{
    const struct CMUnitTest tests[] = {
        CASE(compute_engines_reach_the_far_end_of_a_large_allocation),
        CASE(pixels_go_to_and_from_both_ends_of_a_large_allocation),
        CASE(a_fill_of_more_than_4_gib_reaches_its_last_byte),
        CASE(a_copy_reaches_the_far_end_of_wrapped_host_memory),
        CASE(room_is_made_though_the_driver_promises_more_than_it_has),
        CASE(an_image_of_the_widest_pixels_is_used_on_a_full_device),
        CASE(a_sub_devices_memory_is_its_parents_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

TEST(room_is_made_on_a_device_that_the_caller_has_filled)
{
    need_memory_of_its_own();
    mqy_device_info info = device_info(the.device);
    uint64_t eighth = info.memory_size / 8;
    char *theirs[7];
    for (size_t i = 0; i < COUNT_OF(theirs); i++) {
        theirs[i] = allocate_ze_device_memory(ze_context_in_use(), eighth);
        ZE(zeContextMakeMemoryResident, ze_context_in_use(), info.native, theirs[i], eighth);
    }
    check_overfilling(eighth);
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        ZE(zeMemFree, ze_context_in_use(), theirs[i]);
}

/* The driver makes a page all the same, and fails only to map it. */
TEST(pages_make_room_for_each_other_on_such_a_device)
{
    need_memory_of_its_own();
    mqy_device_info info = device_info(the.device);
    uint64_t taken = info.memory_size - 8 * MIB;
    char *theirs = allocate_ze_device_memory(ze_context_in_use(), taken);
    ZE(zeContextMakeMemoryResident, ze_context_in_use(), info.native, theirs, taken);
    mqy_buffer *buffer = new_described(
        (mqy_buffer_desc){.size = 24 * MIB, .flags = MQY_BUFFER_FIXED_ADDRESS, .page_size = 2 * MIB});
    for (uint64_t offset = 0; offset < 24 * MIB; offset += 2 * MIB) {
        OK(mqy_buffer_write(the.queue, buffer, offset, sizeof offset, &offset));
        OK(mqy_queue_finish(the.queue));
    }
    for (uint64_t offset = 0; offset < 24 * MIB; offset += 2 * MIB)
        assert_contents(the.queue, buffer, offset, sizeof offset, &offset);
    ZE(zeMemFree, ze_context_in_use(), theirs);
}

/* For a kernel driver that binds memory. */
int run_level_zero_residency(void)
{
    assert_null(level_zero_driver_open(&ze));
    const struct CMUnitTest tests[] = {CASE(room_is_made_on_a_device_that_the_caller_has_filled),
                                       CASE(pages_make_room_for_each_other_on_such_a_device)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
