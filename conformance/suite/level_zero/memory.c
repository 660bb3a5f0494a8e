/* The caller's own Level Zero memory, and imports of host memory. */
#include "support.h"

#include "suite/spilling/support.h"

static mqy_pointer_info describe(const void *pointer)
{
    mqy_pointer_info info = {.struct_size = sizeof info};
    OK(mqy_pointer_describe(the.context, pointer, &info));
    return info;
}

TEST(the_drivers_own_pointers_are_recognised)
{
    ze_device_mem_alloc_desc_t on_device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    ze_host_mem_alloc_desc_t on_host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    char *pointers[3] = {allocate_ze_device_memory(ze_context_in_use(), MIB)};
    ZE(zeMemAllocHost, ze_context_in_use(), &on_host, MIB, 0, (void **)&pointers[1]);
    ZE(zeMemAllocShared, ze_context_in_use(), &on_device, &on_host, MIB, 0, NULL, (void **)&pointers[2]);
    const mqy_pointer_kind kinds[] = {MQY_POINTER_DEVICE, MQY_POINTER_PINNED, MQY_POINTER_SHARED};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        assert_int_equal(describe(pointers[i] + 5).kind, kinds[i]);
        assert_ptr_equal(describe(pointers[i] + 5).start, pointers[i]);
        assert_ptr_equal(describe(pointers[i]).device, kinds[i] == MQY_POINTER_PINNED ? NULL : the.device);
    }
    OK(mqy_pointer_fill(the.queue, pointers[0] + 1, MIB - 1, "abc", 3));
    OK(mqy_pointer_copy(the.queue, pointers[2], pointers[0] + 1, MIB - 1));
    OK(mqy_pointer_copy(the.queue, pointers[1], pointers[2], MIB - 1));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(pointers[1] + MIB - 5, "cabc", 4);
    for (size_t i = 0; i < COUNT_OF(pointers); i++)
        ZE(zeMemFree, ze_context_in_use(), pointers[i]);
}

/* The host cannot touch such memory even on an integrated device. */
TEST(wrapped_device_memory_is_mapped_and_read_into)
{
    char *memory = allocate_ze_device_memory(ze_context_in_use(), 16);
    mqy_wrap_desc desc = {sizeof desc, the.device, memory + 1, .offset = 2, .size = 14};
    mqy_buffer *buffer;
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_OUT_OF_RANGE, "16 bytes");
    desc.size = 8;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    read_file(the.queue, new_file("01234567", 8), buffer, 0, 0, 8);
    uint8_t *mapped = map_now(the.queue, buffer, 0, 8, MQY_ACCESS_READ | MQY_ACCESS_WRITE);
    assert_same_bytes(mapped, "01234567", 8);
    mapped[1] = 'm';
    OK(mqy_buffer_unmap(the.queue, buffer, mapped));
    mqy_buffer_release(buffer);
    uint8_t *got = zero_bytes(8);
    OK(mqy_pointer_copy(the.queue, got, memory + 3, 8));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, "0m234567", 8);
    ZE(zeMemFree, ze_context_in_use(), memory);
}

TEST(owned_memory_is_evicted_as_memquays_own_is)
{
    spill_to(TIER_PINNED);
    assert_native_memory_is_adopted_and_evicted(allocate_ze_device_memory(ze_context_in_use(), OBJECT));
}

TEST(owned_memory_is_freed_and_strange_memory_is_refused)
{
    mqy_event *freed;
    OK(mqy_event_create(the.context, &freed));
    mqy_wrap_desc desc = {sizeof desc,    the.device, zero_bytes(8),   0, 8, NULL,
                          signal_release, freed,      MQY_NATIVE_OWNED};
    mqy_buffer *buffer;
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT,
          "not memory of the Level Zero device");
    char *memory = allocate_ze_device_memory(ze_context_in_use(), MIB);
    desc.memory = memory + 256;
    FAILS(mqy_buffer_wrap(the.context, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT, "cannot be freed");
    desc.memory = memory;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    mqy_buffer_release(buffer);
    OK(mqy_event_wait(freed));
    mqy_event_release(freed);
    assert_int_equal(describe(memory).kind, MQY_POINTER_PAGEABLE);
}

/* The driver keeps no count of imports, so one buffer's release could end another's. */
TEST(wrapped_ranges_may_share_pages_and_go_in_any_order)
{
    uint8_t *data = random_bytes(9 * MIB);
    uint8_t *aligned = data + (256 - (uintptr_t)data % 256);
    const uint64_t ranges[][2] = {{2 * MIB + 256, 2 * MIB},
                                  {6 * MIB + 512, 2 * MIB},
                                  {4 * MIB + 256, 2 * MIB + 256},
                                  {0, 2 * MIB + 256}};
    mqy_buffer *buffers[COUNT_OF(ranges)];
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        mqy_wrap_desc desc = {sizeof desc, NULL, aligned, ranges[i][0], .size = ranges[i][1]};
        OK(mqy_buffer_wrap(the.context, &desc, &buffers[i]));
    }
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        mqy_buffer *copy = new_buffer(4);
        mqy_rect columns = {sizeof columns, 1, 4, 1, .from.row_pitch = 1000};
        const uint8_t *bytes = aligned + ranges[i][0];
        OK(mqy_buffer_copy_rect(the.queue, copy, buffers[i], &columns));
        assert_contents(the.queue, copy, 0, 4, (uint8_t[]){bytes[0], bytes[1000], bytes[2000], bytes[3000]});
        assert_contents(the.queue, buffers[i], 0, ranges[i][1], bytes);
        mqy_buffer_release(buffers[i]);
    }
}

TEST(an_integrated_device_works_in_wrapped_memory_only_where_kernels_reach_it)
{
    static _Alignas(256) char memory[8];
    mqy_wrap_desc desc = {sizeof desc, .memory = memset(memory, '.', 8), .size = 8};
    mqy_buffer *buffer;
    mqy_view *view;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    OK(mqy_buffer_fill(the.queue, buffer, 1, 6, "abc", 3));
    OK(mqy_buffer_acquire(the.queue, buffer, 0, 8, MQY_ACCESS_READ, &view));
    bool is_in_place = mqy_view_address(view) == memory;
    OK(mqy_view_end(view));
    mqy_buffer_release(buffer);
    assert_same_bytes(memory, ".abcabc.", 8);
    if (is_software_driver())
        assert_int_equal(is_in_place, device_is_integrated() && driver_build() < RELEASE_23_30);
}

/* A context's pinned memory comes from the first driver that has any, such as OpenCL's, and the others import
 * it. */
TEST(another_drivers_pinned_memory_is_kept_from_kernels_that_would_miss_it)
{
    mqy_device *devices[2] = {NULL, the.device};
    if (list_partners(devices, 1) == 0)
        UNSUPPORTED(FEATURE_PARTNER);
    mqy_queue_desc on_compute = {sizeof on_compute, .host_copy_engine = MQY_ENGINE_COMPUTE};
    mqy_context *context;
    mqy_queue *queue;
    void *pinned;
    OK(mqy_context_create(&(mqy_context_desc){sizeof(mqy_context_desc), devices, .device_count = 2},
                          &context));
    OK(mqy_queue_create(context, the.device, &on_compute, &queue));
    OK(mqy_pointer_allocate(context, NULL, MQY_POINTER_PINNED, 6, &pinned));
    mqy_buffer *buffer = create_buffer(context, 6, NULL);
    mqy_rect columns = {sizeof columns, 1, 3, 1, .from.row_pitch = 2};
    OK(mqy_buffer_write_rect(queue, buffer, memcpy(pinned, "a.b.c", 6), &columns));
    assert_contents(queue, buffer, 0, 3, "abc");
    mqy_buffer_release(buffer);
    ze_memory_allocation_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    ZE(zeMemGetAllocProperties, ze_context_in_use(), pinned, &properties, NULL);
    if (properties.type == ZE_MEMORY_TYPE_UNKNOWN && driver_build() >= RELEASE_23_30) {
        mqy_wrap_desc desc = {sizeof desc, the.device, pinned, .size = 6};
        FAILS(mqy_buffer_wrap(context, &desc, &buffer), MQY_ERROR_INVALID_ARGUMENT, "not memory of");
    }
    mqy_queue_release(queue);
    mqy_context_release(context);
}

int run_level_zero_memory(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_drivers_own_pointers_are_recognised),
        CASE(wrapped_device_memory_is_mapped_and_read_into),
        CASE(owned_memory_is_freed_and_strange_memory_is_refused),
        CASE(wrapped_ranges_may_share_pages_and_go_in_any_order),
        CASE(an_integrated_device_works_in_wrapped_memory_only_where_kernels_reach_it),
        CASE(another_drivers_pinned_memory_is_kept_from_kernels_that_would_miss_it),
        CASE(owned_memory_is_evicted_as_memquays_own_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
