/* Correct commands move the right bytes, and the record says who moved them. */
#include "rig.h"

#include "kernels/convert_kernel.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void expect_on_device(const void *pointer, const void *expected, size_t size)
{
    static unsigned char found[BUFFER_SIZE];
    OK(zeCommandListAppendBarrier(rig.list, NO_EVENTS));
    copy(rig.list, found, pointer, size);
    finish(rig.list);
    assert_memory_equal(found, expected, size);
}

static void fills_repeat_their_pattern_and_stop(void)
{
    size_t size = 300 * KIB;
    unsigned char *bytes = shared_memory(size + 1);
    for (size_t pattern_size = 1; pattern_size <= 128; pattern_size *= 2) {
        memset(bytes, 0, size + 1);
        fill(rig.list, bytes, pattern_size, size);
        finish(rig.list);
        for (size_t i = 0; i <= size; i++)
            assert_int_equal(bytes[i], i < size ? i % pattern_size + 1 : 0);
    }
}

static void a_large_fill_of_zeros_stops_at_its_ends(void)
{
    unsigned char *bytes = device_memory(8 * MIB);
    fill(rig.list, bytes, 1, 8 * MIB);
    finish(rig.list);
    OK(zeCommandListAppendMemoryFill(rig.list, bytes + 1, "", 1, 8 * MIB - 2, NO_EVENTS));
    expect_on_device(bytes, "\1", 2);
    expect_on_device(bytes + 4 * MIB, "", 1);
    expect_on_device(bytes + 8 * MIB - 2, "\0\1", 2);
}

static void regions_follow_origins_and_pitches(void)
{
    char *to = memcpy(rig.on_host, "............", 13);
    const char *from = memcpy(rig.on_host + 64, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJ", 37);
    ze_copy_region_t to_region = {.originX = 1, .width = 2, .height = 2, .depth = 2};
    ze_copy_region_t from_region = {2, 1, 1, 2, 2, 2};
    ze_command_list_handle_t list = new_list(MAIN_GROUP, 0);
    OK(zeCommandListAppendMemoryCopyRegion(list, to, &to_region, 3, 6, from, &from_region, 4, 12, NO_EVENTS));
    finish(list);
    assert_string_equal(to, ".st.wx.EF.IJ");
}

static void interleaved_rows_neither_overlap_nor_race(void)
{
    copy(rig.list, rig.on_device, memcpy(rig.on_host, "ab..cd..", 9), 8);
    finish(rig.list);
    close_gate();
    ze_copy_region_t column = {.width = 1, .height = 2};
    for (size_t x = 0; x < 2; x++)
        OK(zeCommandListAppendMemoryCopyRegion(rig.list, rig.on_device + 3 - x, &column, 4, 0,
                                               rig.on_device + x, &column, 4, 0, NO_EVENTS));
    OK(zeEventHostSignal(rig.gate));
    expect_on_device(rig.on_device, "abbacddc", 8);
}

static void the_fill_kernel_reaches_beyond_4_gib(void)
{
    char *far = (char *)device_memory(5 * GIB) + 4 * GIB + 16;
    launch(rig.list, fill_kernel("-ze-opt-greater-than-4GB-buffer-required", far, 20), 1);
    expect_on_device(far, "abcabcabcabcabcabcab", 20);
}

static void the_convert_kernel_reads_an_import(void)
{
    static _Alignas(ITEM_SIZE) uint16_t halves[8] = {0x3C00, 0xC100, 0x3400};
    const float singles[] = {1.0F, -2.5F, 0.25F};
    OK(rig.import(rig.unwrapped_driver, halves, sizeof halves));
    ze_kernel_handle_t kernel = kernel_in(new_module(""), "convert");
    portable_conversion job = {
        .to_offset = BUFFER_SIZE - 12, .from_size = 6, .conversion = CONVERT_F16_TO_F32};
    set_arguments(kernel, rig.on_device, halves, &job, sizeof job);
    launch(rig.list, kernel, 1);
    expect_on_device(rig.on_device + job.to_offset, singles, sizeof singles);
}

static void a_launch_keeps_the_arguments_that_it_was_given(void)
{
    memcpy(rig.on_host, "abcdefgh", 9);
    ze_kernel_handle_t kernel = kernel_in(new_module(""), "copy_rect");
    portable_rect job = {
        .to_row_pitch = 2, .from_row_pitch = 4, .width = 2, .height = 2, .depth = 1, .unit = 1};
    close_gate();
    for (; job.from_offset <= 2; job.from_offset += 2, job.to_offset += 4) {
        set_arguments(kernel, rig.on_device, rig.on_host, &job, sizeof job);
        launch(rig.list, kernel, 1);
    }
    OK(zeEventHostSignal(rig.gate));
    expect_on_device(rig.on_device, "abefcdgh", 8);
}

static int record_file;

/* Before the first command. */
static void start_record(void)
{
    char path[32];
    record_file = memfd_create("record", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", record_file);
    setenv("MEMQUAY_DRIVER_RECORD", path, 1);
}

static void expect_recorded(ze_command_list_handle_t list, const char *line)
{
    finish(list);
    char added[256] = "";
    assert_true(read(record_file, added, sizeof added - 1) > 0);
    assert_string_equal(added, line);
}

static void the_record_names_engines_and_sub_devices(void)
{
    start_record();
    launch(rig.list, fill_kernel("", shared_memory(40), 40), 1);
    expect_recorded(rig.list,
                    "device=0 engine=compute index=0 op=kernel:fill from=none to=shared bytes=40\n");
    rig.device = sub_device(1);
    ze_command_list_handle_t list = new_list(LINK_GROUP, 6);
    copy(list, rig.on_device, (char[]){"abc"}, 3);
    expect_recorded(list, "device=0.1 engine=link index=6 op=copy from=pageable to=device bytes=3\n");
    list = new_list(MAIN_GROUP, 0);
    fill(list, rig.on_host, 1, 5);
    expect_recorded(list, "device=0.1 engine=main index=0 op=fill from=none to=host bytes=5\n");
}

static void a_mapped_file_reaches_a_peer(void)
{
    start_record();
    void *mapped = mmap(NULL, 64, PROT_READ | PROT_WRITE, MAP_PRIVATE, open(SPIRV_PATH, O_RDONLY), 0);
    OK(rig.import(rig.unwrapped_driver, mapped, 64));
    ze_bool_t can_access = false;
    OK(zeDeviceCanAccessPeer(rig.device, rig.second_device, &can_access));
    assert_true(can_access);
    rig.device = rig.second_device;
    void *remote = device_memory(64);
    copy(rig.list, remote, mapped, 64);
    expect_recorded(rig.list, "device=0 engine=compute index=0 op=copy from=imported to=peer bytes=64\n");
    expect_on_device(remote, describe_module("").pInputModule, 64);
}

const scenario transfers[] = {
    PASSES(fills_repeat_their_pattern_and_stop, "dg2"),
    PASSES(a_large_fill_of_zeros_stops_at_its_ends, "dg2"),
    PASSES(regions_follow_origins_and_pitches, "dg2"),
    PASSES(interleaved_rows_neither_overlap_nor_race, "dg2"),
    PASSES(the_fill_kernel_reaches_beyond_4_gib, "dg2"),
    PASSES(the_convert_kernel_reads_an_import, "integrated"),
    PASSES(a_launch_keeps_the_arguments_that_it_was_given, "dg2"),
    PASSES(the_record_names_engines_and_sub_devices, "pvc"),
    PASSES(a_mapped_file_reaches_a_peer, "peers"),
    {0},
};
