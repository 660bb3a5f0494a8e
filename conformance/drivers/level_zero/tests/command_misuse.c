/* Fills, regions and launches that the driver must reject. */
#include "rig.h"

#include <stdlib.h>

static void pattern_of_three_bytes(void)
{
    fill(rig.list, rig.on_device, 3, 48);
}

static void pattern_too_long_for_compute(void)
{
    fill(rig.list, rig.on_device, 256, 256);
}

static void pattern_of_32_on_a_copy_engine(void)
{
    fill(new_list(MAIN_GROUP, 0), rig.on_device, 32, 64);
}

static void pattern_of_2_on_a_link_engine(void)
{
    fill(new_list(LINK_GROUP, 0), rig.on_device, 2, 64);
}

static void pattern_that_leaves_a_rest(void)
{
    /* A newer validation layer refuses it before the driver can. */
    if (zeCommandListAppendMemoryFill(rig.list, rig.on_device, "abcd", 4, 6, NO_EVENTS) ==
        ZE_RESULT_ERROR_INVALID_SIZE)
        exit(NOT_APPLICABLE);
}

static void unaligned_fill(void)
{
    fill(rig.list, rig.on_device + 2, 4, 8);
}

static void unaligned_timestamp(void)
{
    zeCommandListAppendWriteGlobalTimestamp(rig.list, (void *)(rig.on_host + 4), NO_EVENTS);
}

static void copy_region(ze_copy_region_t region, uint32_t row_pitch, uint32_t slice_pitch)
{
    zeCommandListAppendMemoryCopyRegion(rig.list, rig.on_device, &region, row_pitch, slice_pitch, rig.on_host,
                                        &region, row_pitch, slice_pitch, NO_EVENTS);
}

static void slice_pitch_between_rows(void)
{
    copy_region((ze_copy_region_t){.width = 8, .height = 2, .depth = 2}, 16, 40);
}

static void slice_pitch_without_row_pitch(void)
{
    copy_region((ze_copy_region_t){.width = 8, .height = 1, .depth = 1}, 0, 64);
}

static void rows_that_overlap(void)
{
    copy_region((ze_copy_region_t){.width = 8, .height = 2}, 4, 0);
}

static void slices_that_overlap(void)
{
    copy_region((ze_copy_region_t){.width = 8, .height = 3, .depth = 2}, 8, 16);
}

static void origin_beyond_32_bits(void)
{
    copy_region((ze_copy_region_t){.originY = 65536, .width = 8, .height = 1}, 65536, 0);
}

static void span_beyond_32_bits(void)
{
    copy_region((ze_copy_region_t){.width = 8, .height = 3}, 1U << 31, 0);
}

static void empty_region(void)
{
    copy_region((ze_copy_region_t){.width = 8}, 8, 0);
}

static void regions_that_differ(void)
{
    ze_copy_region_t narrow = {.width = 4, .height = 1};
    ze_copy_region_t wide = {.width = 8, .height = 1};
    zeCommandListAppendMemoryCopyRegion(rig.list, rig.on_device, &narrow, 8, 0, rig.on_host, &wide, 8, 0,
                                        NO_EVENTS);
}

static void region_past_the_end(void)
{
    copy_region((ze_copy_region_t){.originY = 1, .width = 1, .height = 2}, BUFFER_SIZE / 2, 0);
}

static void kernel_on_a_copy_engine(void)
{
    launch(new_list(MAIN_GROUP, 0), fill_kernel("", rig.on_device, 16), 1);
}

static void kernel_of_another_device(void)
{
    ze_kernel_handle_t kernel = fill_kernel("", rig.on_host, 16);
    rig.device = rig.second_device;
    launch(new_list(COMPUTE_GROUP, 0), kernel, 1);
}

static void arguments_unset(void)
{
    launch(rig.list, kernel_in(new_module(""), "fill"), 1);
}

static void job_of_another_kernel(void)
{
    zeKernelSetArgumentValue(kernel_in(new_module(""), "fill"), 2, sizeof(portable_rect),
                             &(portable_rect){0});
}

static void group_too_large(void)
{
    zeKernelSetGroupSize(kernel_in(new_module(""), "fill"), 2048, 1, 1);
}

static void launch_of_no_groups(void)
{
    launch(rig.list, fill_kernel("", rig.on_device, 16), 0);
}

static void unaligned_kernel_argument(void)
{
    launch(rig.list, fill_kernel("", rig.on_device + 8, 16), 1);
}

static void kernel_above_4_gib_without_the_flag(void)
{
    launch(rig.list, fill_kernel("", device_memory(5 * GIB), 16), 1);
}

static void kernel_past_the_end(void)
{
    launch(rig.list, fill_kernel("", rig.on_device + 16, BUFFER_SIZE - 15), 1);
}

static void launch_job(const char *name, const void *from, const void *job, size_t job_size)
{
    ze_kernel_handle_t kernel = kernel_in(new_module(""), name);
    set_arguments(kernel, rig.on_device, from, job, job_size);
    launch(rig.list, kernel, 1);
}

static void conversion_whose_last_item_is_cut_short(void)
{
    launch_job("convert", host_memory(20), &(portable_conversion){.from_size = 20},
               sizeof(portable_conversion));
}

static void conversion_from_an_unaligned_offset(void)
{
    portable_conversion job = {.from_offset = 2, .from_size = 16};
    launch_job("convert", rig.on_host, &job, sizeof job);
}

static void fill_whose_items_split_the_pattern(void)
{
    portable_fill job = {.size = 96, .items = 2, .pattern_size = 3};
    launch_job("fill", rig.on_device, &job, sizeof job);
}

static void rect_whose_unit_splits_the_width(void)
{
    portable_rect job = {.width = 6, .height = 1, .depth = 1, .unit = 4};
    launch_job("copy_rect", rig.on_host, &job, sizeof job);
}

const scenario command_misuse[] = {
    BREAKS("fill-pattern", pattern_of_three_bytes, "dg2"),
    BREAKS("fill-pattern", pattern_too_long_for_compute, "dg2"),
    BREAKS("fill-pattern", pattern_of_32_on_a_copy_engine, "dg2"),
    BREAKS("fill-pattern", pattern_of_2_on_a_link_engine, "pvc"),
    BREAKS("fill-size", pattern_that_leaves_a_rest, "dg2"),
    BREAKS("alignment", unaligned_fill, "dg2"),
    BREAKS("alignment", unaligned_timestamp, "dg2"),
    BREAKS("region-pitch", slice_pitch_between_rows, "dg2"),
    BREAKS("region-pitch", slice_pitch_without_row_pitch, "dg2"),
    BREAKS("region-pitch", rows_that_overlap, "dg2"),
    BREAKS("region-pitch", slices_that_overlap, "dg2"),
    BREAKS("region-overflow", origin_beyond_32_bits, "dg2"),
    BREAKS("region-overflow", span_beyond_32_bits, "dg2"),
    BREAKS("region-shape", empty_region, "dg2"),
    BREAKS("region-shape", regions_that_differ, "dg2"),
    BREAKS("out-of-bounds", region_past_the_end, "dg2"),
    BREAKS("kernel-engine", kernel_on_a_copy_engine, "dg2"),
    BREAKS("kernel-device", kernel_of_another_device, "peers"),
    BREAKS("kernel-argument", arguments_unset, "dg2"),
    BREAKS("kernel-argument", job_of_another_kernel, "dg2"),
    BREAKS("kernel-groups", group_too_large, "dg2"),
    BREAKS("kernel-groups", launch_of_no_groups, "dg2"),
    BREAKS("alignment", unaligned_kernel_argument, "dg2"),
    BREAKS("large-buffer", kernel_above_4_gib_without_the_flag, "dg2"),
    BREAKS("out-of-bounds", kernel_past_the_end, "dg2"),
    BREAKS("out-of-bounds", conversion_whose_last_item_is_cut_short, "dg2"),
    BREAKS("kernel-job", conversion_from_an_unaligned_offset, "dg2"),
    BREAKS("kernel-job", fill_whose_items_split_the_pattern, "dg2"),
    BREAKS("kernel-job", rect_whose_unit_splits_the_width, "dg2"),
    {0},
};
