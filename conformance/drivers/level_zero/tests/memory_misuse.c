/* Uses of memory that the driver must reject. */
#include "rig.h"

static _Alignas(ITEM_SIZE) unsigned char pageable[BUFFER_SIZE];

static void copy_past_the_end(void)
{
    copy(rig.list, rig.on_device + 1, pageable, BUFFER_SIZE);
}

static void copy_from_beyond_the_end(void)
{
    copy(rig.list, pageable, rig.on_host + BUFFER_SIZE, 1);
}

static void copy_onto_itself(void)
{
    copy(rig.list, rig.on_device + 7, rig.on_device, 8);
}

static void region_onto_itself(void)
{
    ze_copy_region_t region = {.width = 8, .height = 4};
    zeCommandListAppendMemoryCopyRegion(rig.list, rig.on_device + 9, &region, 16, 0, rig.on_device, &region,
                                        16, 0, NO_EVENTS);
}

static void copy_to_freed_memory(void)
{
    OK(zeMemFree(rig.context, rig.on_device));
    copy(rig.list, rig.on_device, pageable, 8);
}

static void free_of_an_interior_pointer(void)
{
    zeMemFree(rig.context, rig.on_device + 16);
}

static void second_free(void)
{
    OK(zeMemFree(rig.context, rig.on_host));
    zeMemFree(rig.context, rig.on_host);
}

static void free_of_a_pending_source(void)
{
    close_gate();
    copy(rig.list, rig.on_device, rig.on_host, 8);
    zeMemFree(rig.context, rig.on_host);
}

static void free_under_a_pending_kernel(void)
{
    close_gate();
    launch(rig.list, fill_kernel("", rig.on_device, 16), 1);
    zeMemFree(rig.context, rig.on_device);
}

static void release_of_an_import_in_use(void)
{
    OK(rig.import(rig.unwrapped_driver, pageable, 64));
    close_gate();
    copy(rig.list, rig.on_device, pageable, 8);
    rig.release_import(rig.unwrapped_driver, pageable);
}

static void fill_of_pageable_memory(void)
{
    fill(rig.list, pageable, 1, 8);
}

static void kernel_on_pageable_memory(void)
{
    launch(rig.list, fill_kernel("", pageable, 16), 1);
}

static void kernel_past_the_end_of_an_import(void)
{
    OK(rig.import(rig.unwrapped_driver, pageable, 20));
    launch(rig.list, fill_kernel("", pageable, 21), 1);
}

static void copy_to_second_device(void)
{
    rig.device = rig.second_device;
    copy(rig.list, device_memory(8), rig.on_device, 8);
}

static void copy_to_a_peer_that_was_refused(void)
{
    ze_bool_t can_access = true;
    OK(zeDeviceCanAccessPeer(rig.device, rig.second_device, &can_access));
    assert_false(can_access);
    copy_to_second_device();
}

static void read_that_nothing_orders_after_a_write(void)
{
    close_gate();
    fill(rig.list, rig.on_device, 1, 64);
    copy(rig.list, rig.on_host, rig.on_device + 63, 8);
    OK(zeEventHostSignal(rig.gate));
    finish(rig.list);
}

static void writes_that_nothing_orders_on_two_engines(void)
{
    ze_command_list_handle_t lists[] = {rig.list, new_list(MAIN_GROUP, 0)};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        OK(zeCommandListAppendMemoryCopy(lists[i], rig.on_device, rig.on_host, 8, AFTER(rig.gate)));
    OK(zeEventHostSignal(rig.gate));
}

const scenario memory_misuse[] = {
    BREAKS("out-of-bounds", copy_past_the_end, "dg2"),
    BREAKS("out-of-bounds", copy_from_beyond_the_end, "dg2"),
    BREAKS("overlap", copy_onto_itself, "dg2"),
    BREAKS("overlap", region_onto_itself, "dg2"),
    BREAKS("unmapped-memory", copy_to_freed_memory, "dg2"),
    BREAKS("bad-free", free_of_an_interior_pointer, "dg2"),
    BREAKS("bad-free", second_free, "dg2"),
    BREAKS("memory-in-use", free_of_a_pending_source, "dg2"),
    BREAKS("memory-in-use", free_under_a_pending_kernel, "dg2"),
    BREAKS("memory-in-use", release_of_an_import_in_use, "dg2"),
    BREAKS("pageable-memory", fill_of_pageable_memory, "dg2"),
    BREAKS("pageable-memory", kernel_on_pageable_memory, "dg2"),
    BREAKS("pageable-memory", kernel_past_the_end_of_an_import, "integrated"),
    BREAKS("peer-unasked", copy_to_second_device, "peers"),
    BREAKS("peer-access", copy_to_a_peer_that_was_refused, "strangers"),
    BREAKS("race", read_that_nothing_orders_after_a_write, "dg2"),
    BREAKS("race", writes_that_nothing_orders_on_two_engines, "dg2"),
    {0},
};
