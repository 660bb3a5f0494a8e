/* What the profiles report, and how their memory, imports, modules and clock behave. */
#include "rig.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static ze_device_properties_t properties_of(ze_device_handle_t device, ze_structure_type_t type)
{
    ze_device_properties_t properties = {.stype = type};
    OK(zeDeviceGetProperties(device, &properties));
    return properties;
}

static void expect_group(uint32_t ordinal, uint32_t group_count, uint32_t queues, size_t longest_pattern)
{
    ze_command_queue_group_properties_t groups[4];
    uint32_t count = COUNT_OF(groups);
    for (uint32_t i = 0; i < count; i++)
        groups[i] =
            (ze_command_queue_group_properties_t){.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
    OK(zeDeviceGetCommandQueueGroupProperties(rig.device, &count, groups));
    assert_int_equal(count, group_count);
    bool computes = groups[ordinal].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
    assert_int_equal(computes, ordinal == COMPUTE_GROUP);
    assert_int_equal(groups[ordinal].numQueues, queues);
    assert_int_equal(groups[ordinal].maxMemoryFillPatternSize, longest_pattern);
}

static bool has_images(void)
{
    ze_device_image_properties_t images = {.stype = ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES};
    OK(zeDeviceGetImageProperties(rig.device, &images));
    return images.maxImageDims2D > 0;
}

static void has_one_copy_engine_images_and_imports(void)
{
    expect_group(COMPUTE_GROUP, 2, 4, 128);
    expect_group(MAIN_GROUP, 2, 1, 16);
    assert_int_equal(properties_of(rig.device, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES).flags, 0);
    assert_true(has_images());
    assert_non_null(rig.import);
}

static void has_link_engines_and_sub_devices_only(void)
{
    assert_false(has_images());
    assert_null(rig.import);
    assert_null(rig.second_device);
    rig.device = sub_device(1);
    expect_group(MAIN_GROUP, 3, 1, 1);
    expect_group(LINK_GROUP, 3, 7, 1);
    ze_device_properties_t properties = properties_of(rig.device, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
    assert_int_equal(properties.flags, ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE);
    assert_int_equal(properties.subdeviceId, 1);
}

static void is_integrated(void)
{
    expect_group(COMPUTE_GROUP, 2, 1, 128);
    assert_int_equal(properties_of(rig.device, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES).flags,
                     ZE_DEVICE_PROPERTY_FLAG_INTEGRATED);
}

/* A system call reports the fault that a load would die of. */
static void host_cannot_read_device_memory(void)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], rig.on_host, 1), 1);
    assert_int_equal(write(ends[1], rig.on_device, 1), -1);
    assert_int_equal(errno, EFAULT);
}

static void fresh_memory_is_not_zero(void)
{
    assert_null(memchr(rig.on_host, 0, BUFFER_SIZE));
    memset(rig.on_host, 0, BUFFER_SIZE);
    copy(rig.list, rig.on_host, rig.on_device, BUFFER_SIZE);
    finish(rig.list);
    assert_null(memchr(rig.on_host, 0, BUFFER_SIZE));
}

static void allocations_meet_limits(void)
{
    void *large = NULL;
    void *refused = NULL;
    assert_int_equal(allocate_on_device(4 * GIB - 8 * KIB + 1, false, &refused),
                     ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    OK(allocate_on_device(13 * GIB, true, &large));
    assert_int_equal(allocate_on_device(17 * GIB, true, &refused), ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    OK(allocate_on_device(4 * GIB - 8 * KIB, false, &large));
}

static ze_memory_type_t type_at(const void *pointer)
{
    ze_memory_allocation_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    ze_device_handle_t holder = NULL;
    OK(zeMemGetAllocProperties(rig.context, pointer, &properties, &holder));
    if (properties.type == ZE_MEMORY_TYPE_DEVICE)
        assert_ptr_equal(holder, rig.device);
    return properties.type;
}

static void interior_pointers_name_their_allocation(void)
{
    assert_int_equal(type_at(rig.on_device + 5), ZE_MEMORY_TYPE_DEVICE);
    assert_int_equal(type_at(rig.on_host + BUFFER_SIZE - 1), ZE_MEMORY_TYPE_HOST);
    assert_int_equal(type_at(rig.on_host + BUFFER_SIZE), ZE_MEMORY_TYPE_UNKNOWN);
    assert_int_equal(type_at(shared_memory(1)), ZE_MEMORY_TYPE_SHARED);
    void *base = NULL;
    size_t size = 0;
    OK(zeMemGetAddressRange(rig.context, rig.on_device + 5, &base, &size));
    assert_ptr_equal(base, rig.on_device);
    assert_int_equal(size, BUFFER_SIZE);
}

static void imports_are_byte_granular_and_disjoint(void)
{
    static char bytes[100];
    ze_driver_handle_t driver = rig.unwrapped_driver;
    OK(rig.import(driver, bytes + 10, 20));
    OK(rig.import(driver, bytes + 15, 15));
    assert_int_not_equal(rig.import(driver, bytes, 11), ZE_RESULT_SUCCESS);
    assert_int_not_equal(rig.import(driver, bytes + 29, 2), ZE_RESULT_SUCCESS);
    OK(rig.import(driver, bytes + 30, 1));
    assert_int_equal(type_at(bytes + 10), ZE_MEMORY_TYPE_UNKNOWN);
    void *base = NULL;
    OK(rig.import_base(driver, bytes + 20, &base));
    assert_ptr_equal(base, bytes + 10);
    OK(rig.release_import(driver, bytes + 29));
    assert_int_not_equal(rig.import_base(driver, bytes + 15, &base), ZE_RESULT_SUCCESS);
    setenv("MEMQUAY_ZE_REFUSE_IMPORTS", "1", 1);
    assert_int_not_equal(rig.import(driver, bytes + 10, 20), ZE_RESULT_SUCCESS);
}

static void modules_must_be_whole_spirv(void)
{
    ze_kernel_desc_t prefix = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "fil"};
    assert_int_equal(zeKernelCreate(new_module(""), &prefix, &(ze_kernel_handle_t){NULL}),
                     ZE_RESULT_ERROR_INVALID_KERNEL_NAME);
    ze_module_desc_t description = describe_module("");
    ze_module_handle_t module = NULL;
    description.inputSize -= 4;
    assert_int_equal(zeModuleCreate(rig.context, rig.device, &description, &module, NULL),
                     ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
}

static void the_build_log_says_what_is_wrong(void)
{
    skip_if_wrapped(); /* loaders leave the log of a failed build unwrapped, and then crash on it */
    ze_module_desc_t description = describe_module("");
    description.pInputModule += 4;
    ze_module_handle_t module = NULL;
    ze_module_build_log_handle_t log = NULL;
    assert_int_equal(zeModuleCreate(rig.context, rig.device, &description, &module, &log),
                     ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
    char text[100];
    OK(zeModuleBuildLogGetString(log, &(size_t){sizeof text}, text));
    assert_string_equal(text, "the module is not SPIR-V");
    OK(zeModuleBuildLogDestroy(log));
}

static uint64_t timestamp(void)
{
    uint64_t *ticks = (void *)rig.on_host;
    OK(zeCommandListAppendWriteGlobalTimestamp(rig.list, ticks, NO_EVENTS));
    finish(rig.list);
    return *ticks;
}

static void the_clock_wraps_soon_and_keeps_time(void)
{
    uint64_t frequency = properties_of(rig.device, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2).timerResolution;
    ze_device_properties_t properties = properties_of(rig.device, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
    assert_int_equal(properties.timerResolution, 1000000000 / frequency);
    assert_int_equal(properties.timestampValidBits, 32);
    uint64_t before = timestamp();
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    uint64_t after = timestamp();
    assert_in_range(after, 0, 60 * frequency);
    assert_in_range((uint32_t)(after - before), frequency * 3 / 10, 60 * frequency);
}

const scenario hardware[] = {
    PASSES(has_one_copy_engine_images_and_imports, "dg2"),
    PASSES(has_link_engines_and_sub_devices_only, "pvc"),
    PASSES(is_integrated, "integrated"),
    {"an_unknown_profile_is_refused", NULL, "dg3", "is \"dg3\", but the profiles are: dg2 pvc"},
    {"a_release_must_be_a_number", NULL, "dg2@new", "is \"dg2@new\", but the profiles are"},
    PASSES(host_cannot_read_device_memory, "dg2"),
    PASSES(host_cannot_read_device_memory, "integrated"),
    PASSES(fresh_memory_is_not_zero, "dg2"),
    PASSES(allocations_meet_limits, "dg2"),
    PASSES(interior_pointers_name_their_allocation, "dg2"),
    PASSES(imports_are_byte_granular_and_disjoint, "dg2"),
    PASSES(modules_must_be_whole_spirv, "dg2"),
    PASSES(the_build_log_says_what_is_wrong, "dg2"),
    PASSES(the_clock_wraps_soon_and_keeps_time, "dg2"),
    {0},
};
