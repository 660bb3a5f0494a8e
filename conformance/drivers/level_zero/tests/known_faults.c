/* The faults of Intel's driver: each on a release that has it, and where one lacks it, on that too. */
#include "image_rig.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static unsigned char *map_pages(uint64_t size, int protection)
{
    void *pages = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(pages != MAP_FAILED);
    return pages;
}

static unsigned char *import_pages(uint64_t size)
{
    unsigned char *pages = map_pages(size, PROT_READ | PROT_WRITE);
    OK(rig.import(rig.unwrapped_driver, pages, size));
    return pages;
}

static void copy_from_within_a_read_only_word(void)
{
    copy(rig.list, rig.on_device, map_pages(8, PROT_READ) + 1, 4);
}

static void *query_gate(void *unused)
{
    zeEventQueryStatus(rig.gate);
    return unused;
}

static void *read_a_pageable_pixel(void *unused)
{
    static uint32_t pixel;
    read_image(new_image(ZE_IMAGE_TYPE_2D), ONE_PIXEL, &pixel);
    return unused;
}

static void run_in_a_thread(void *(*run)(void *))
{
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, run, NULL), 0);
    pthread_join(other, NULL);
}

static void pageable_pixels_beside_another_thread(void)
{
    query_gate(NULL);
    run_in_a_thread(read_a_pageable_pixel);
}

static void pageable_pixels_after_another_thread(void)
{
    run_in_a_thread(query_gate);
    read_a_pageable_pixel(NULL);
}

static void read_only_pages_are_not_imported(void)
{
    assert_int_equal(rig.import(rig.unwrapped_driver, map_pages(8, PROT_READ), 8),
                     ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
}

/* From the host, with the same layout at both ends. */
static void blit(uint32_t width, uint32_t height, uint32_t depth, uint32_t pitch, uint64_t offset)
{
    ze_copy_region_t region = {.width = width, .height = height, .depth = depth};
    uint64_t size = (uint64_t)pitch * height * max_u64(depth, 1);
    OK(zeCommandListAppendMemoryCopyRegion(
        new_list(MAIN_GROUP, 0), (char *)device_memory(offset + size) + offset, &region, pitch,
        pitch * height, host_memory(size), &region, pitch, pitch * height, NO_EVENTS));
}

static void blits_at_their_limits(void)
{
    blit(32768, 2, 1, 32770, 0);
    blit(32771, 2, 1, 262143, 0);
    blit(1, 16384, 1, 2, 0);
    blit(1, 2, 4096, 2, 0);
}

static void blit_of_wide_rows(void)
{
    blit(32770, 2, 1, 32772, 0);
}

static void blit_with_a_pitch_of_19_bits(void)
{
    blit(1, 2, 1, 262144, 0);
}

static void blit_of_many_rows_with_a_pitch_of_19_bits(void)
{
    blit(1, 50, 1, 262144, 0);
}

static void blit_of_many_rows_without_a_depth(void)
{
    blit(1, 50, 0, 2, 0);
}

static void blit_of_very_many_rows(void)
{
    blit(1, 30000, 1, 2, 0);
}

static void blit_of_many_slices(void)
{
    blit(1, 2, 12000, 2, 0);
}

static void blit_inside_an_allocation(void)
{
    blit(1, 2, 1, 2, 64);
}

static void blit_beyond_32_bits_of_its_allocation(void)
{
    blit(1, 2, 1, 2, 4 * GIB);
}

static void thousands_of_commands_on_a_copy_list(void)
{
    ze_command_list_handle_t list = new_list(MAIN_GROUP, 0);
    for (int i = 0; i < 5000; i++)
        OK(zeCommandListAppendBarrier(list, NO_EVENTS));
}

static void wide_pixels_inside_an_allocation(void)
{
    ze_image_desc_t description = describe_image(ZE_IMAGE_TYPE_2D, 4);
    description.format = (ze_image_format_t){ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32, ZE_IMAGE_FORMAT_TYPE_UINT,
                                             ZE_IMAGE_FORMAT_SWIZZLE_R,          ZE_IMAGE_FORMAT_SWIZZLE_G,
                                             ZE_IMAGE_FORMAT_SWIZZLE_B,          ZE_IMAGE_FORMAT_SWIZZLE_A};
    ze_image_handle_t image;
    OK(create_image(description, &image));
    read_image(image, ONE_PIXEL, rig.on_host + 16);
}

static void pixels_beyond_32_bits_of_their_allocation(void)
{
    read_image(new_image(ZE_IMAGE_TYPE_2D), ONE_PIXEL, (char *)device_memory(5 * GIB) + 4 * GIB);
}

static void image_without_a_depth_on_a_copy_engine(void)
{
    ze_image_desc_t description = describe_image(ZE_IMAGE_TYPE_2D, 4);
    description.depth = 0;
    ze_image_handle_t image;
    OK(create_image(description, &image));
    rig.list = new_list(MAIN_GROUP, 0);
    read_image(image, ONE_PIXEL, rig.on_host);
}

static void more_host_memory_than_there_is(void)
{
    ze_relaxed_allocation_limits_exp_desc_t relaxed = {ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
                                                       NULL, ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    ze_host_mem_alloc_desc_t description = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, &relaxed, 0};
    zeMemAllocHost(rig.context, &description, UINT64_C(1) << 50, 0, &(void *){NULL});
}

static void work_on_more_than_the_device_has(void)
{
    fill(rig.list, device_memory(16 * GIB), 1, 1);
    read_image(new_image(ZE_IMAGE_TYPE_2D), ONE_PIXEL, rig.on_host);
}

static void free_of_resident_memory(void)
{
    OK(zeContextMakeMemoryResident(rig.context, rig.device, rig.on_device, BUFFER_SIZE));
    zeMemFree(rig.context, rig.on_device);
}

static void destruction_of_a_resident_image(void)
{
    ze_image_handle_t image = new_image(ZE_IMAGE_TYPE_2D);
    OK(zeContextMakeImageResident(rig.context, rig.device, image));
    zeImageDestroy(image);
}

static void a_kernel_driver_that_binds_memory_tells_of_a_full_device(void)
{
    setenv("MEMQUAY_ZE_BINDS_MEMORY", "1", 1);
    void *all = device_memory(16 * GIB);
    ze_image_handle_t image = new_image(ZE_IMAGE_TYPE_2D);
    OK(zeContextMakeMemoryResident(rig.context, rig.device, all, 16 * GIB));
    assert_int_equal(zeContextMakeImageResident(rig.context, rig.device, image),
                     ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    OK(zeMemFree(rig.context, all));
    OK(zeContextMakeImageResident(rig.context, rig.device, image));
    OK(zeImageDestroy(image));
}

static void only_a_long_wait_tells_of_a_hang(void)
{
    setenv("MEMQUAY_ZE_HANG_FILE", SPIRV_PATH, 1);
    assert_int_equal(zeDeviceGetStatus(rig.device), ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
    assert_int_equal(zeEventHostSynchronize(rig.gate, 1000000), ZE_RESULT_NOT_READY);
    assert_int_equal(zeEventHostSynchronize(rig.gate, 501000000), ZE_RESULT_ERROR_DEVICE_LOST);
}

static ze_event_handle_t event_of_a_destroyed_list(bool is_seen)
{
    ze_event_handle_t event = new_event(0);
    OK(zeCommandListAppendSignalEvent(rig.list, event));
    finish(rig.list);
    if (is_seen)
        OK(zeEventQueryStatus(event));
    OK(zeCommandListDestroy(rig.list));
    return event;
}

static void first_query_after_the_list(void)
{
    OK(zeEventQueryStatus(event_of_a_destroyed_list(false)));
}

static void reset_after_the_list(void)
{
    OK(zeEventHostReset(event_of_a_destroyed_list(false)));
}

static void an_event_that_was_seen_outlives_its_list(void)
{
    OK(zeEventHostReset(event_of_a_destroyed_list(true)));
}

static void *open_gate_soon(void *is_open)
{
    usleep(50000);
    *(atomic_bool *)is_open = true;
    zeEventHostSignal(rig.gate);
    return NULL;
}

static void destroying_an_idle_list_waits_for_its_engine_alone(void)
{
    atomic_bool is_open = false;
    pthread_t opener;
    close_gate();
    OK(zeCommandListDestroy(new_list(COMPUTE_GROUP, 1)));
    assert_int_equal(pthread_create(&opener, NULL, open_gate_soon, &is_open), 0);
    OK(zeCommandListDestroy(new_list(COMPUTE_GROUP, 0)));
    assert_true(is_open);
    pthread_join(opener, NULL);
}

static void kernel_on_an_import(void)
{
    launch(rig.list, fill_kernel("", import_pages(16), 16), 1);
}

static void byte_fill_of_4_gib(void)
{
    OK(zeCommandListAppendMemoryFill(rig.list, device_memory(4 * GIB), "", 1, 4 * GIB, NO_EVENTS));
}

static void fill_in_an_allocation_above_4_gib(void)
{
    fill(rig.list, device_memory(5 * GIB), 1, 8);
}

static void copy_beyond_32_bits_of_an_import(void)
{
    copy(rig.list, rig.on_device, import_pages(5 * GIB) + 4 * GIB, 8);
}

const scenario known_faults[] = {
    BREAKS("pageable-shift", copy_from_within_a_read_only_word, "dg2"),
    BREAKS("pageable-threads", pageable_pixels_beside_another_thread, "dg2"),
    PASSES(pageable_pixels_after_another_thread, "dg2"),
    PASSES(read_only_pages_are_not_imported, "peers"),
    PASSES(blits_at_their_limits, "pvc"),
    BREAKS("blit-width", blit_of_wide_rows, "dg2"),
    BREAKS("blit-pitch", blit_with_a_pitch_of_19_bits, "dg2@38307"),
    PASSES(blit_with_a_pitch_of_19_bits, "dg2@38308"),
    BREAKS("blit-count", blit_of_many_rows_with_a_pitch_of_19_bits, "dg2"),
    BREAKS("blit-count", blit_of_many_rows_without_a_depth, "dg2@26918"),
    PASSES(blit_of_many_rows_without_a_depth, "dg2@26917"),
    PASSES(blit_of_many_rows_without_a_depth, "dg2"),
    BREAKS("blit-count", blit_of_very_many_rows, "pvc"),
    PASSES(blit_of_very_many_rows, "dg2"),
    BREAKS("blit-count", blit_of_many_slices, "dg2"),
    BREAKS("blit-pointer", blit_inside_an_allocation, "dg2@26240"),
    PASSES(blit_inside_an_allocation, "dg2@26241"),
    BREAKS("offset-overflow", blit_beyond_32_bits_of_its_allocation, "dg2"),
    BREAKS("list-replay", thousands_of_commands_on_a_copy_list, "strangers"),
    PASSES(thousands_of_commands_on_a_copy_list, "dg2@25018"),
    BREAKS("image-pointer", wide_pixels_inside_an_allocation, "dg2@36711"),
    PASSES(wide_pixels_inside_an_allocation, "dg2@36710"),
    BREAKS("offset-overflow", pixels_beyond_32_bits_of_their_allocation, "dg2"),
    BREAKS("image-zero", image_without_a_depth_on_a_copy_engine, "dg2"),
    BREAKS("host-size", more_host_memory_than_there_is, "integrated"),
    BREAKS("device-full", work_on_more_than_the_device_has, "dg2"),
    BREAKS("resident-free", free_of_resident_memory, "dg2"),
    BREAKS("resident-free", destruction_of_a_resident_image, "dg2"),
    PASSES(a_kernel_driver_that_binds_memory_tells_of_a_full_device, "dg2"),
    PASSES(only_a_long_wait_tells_of_a_hang, "integrated"),
    BREAKS("event-list", first_query_after_the_list, "dg2@38308"),
    PASSES(first_query_after_the_list, "dg2@38307"),
    BREAKS("event-list", reset_after_the_list, "dg2"),
    PASSES(an_event_that_was_seen_outlives_its_list, "dg2"),
    PASSES(destroying_an_idle_list_waits_for_its_engine_alone, "dg2"),
    BREAKS("kernel-import", kernel_on_an_import, "integrated@26918"),
    BREAKS("fill-tail", byte_fill_of_4_gib, "dg2"),
    BREAKS("large-allocation", fill_in_an_allocation_above_4_gib, "dg2@29734"),
    PASSES(fill_in_an_allocation_above_4_gib, "dg2@29735"),
    BREAKS("offset-overflow", copy_beyond_32_bits_of_an_import, "integrated"),
    {0},
};
