/* The sized structs that the library fills in. */
#include "support.h"

#define CHECK(call, info) check_written_at_every_size(call, &(info), sizeof(size_t))

static mqy_buffer *buffer;
static mqy_file *file;
static mqy_image *image;
static mqy_checkpoint *checkpoint;
static uint8_t *pointer;

static mqy_result describe_device(void *info)
{
    return mqy_device_describe(the.device, info);
}

static mqy_result describe_adapter(void *info)
{
    return mqy_adapter_describe(0, info);
}

static mqy_result describe_setting(void *info)
{
    return mqy_setting_describe(0, info);
}

TEST(devices_adapters_and_settings_are_described_at_every_size)
{
    mqy_device_info device = {.struct_size = sizeof device};
    mqy_adapter_info adapter = {.struct_size = sizeof adapter};
    mqy_setting_info setting = {.struct_size = sizeof setting};
    CHECK(describe_device, device);
    CHECK(describe_adapter, adapter);
    CHECK(describe_setting, setting);
    assert_memory_equal(device.selector, device.adapter, strlen(device.adapter));
    assert_non_null(strstr(adapter.path, ".so"));
    assert_memory_equal(setting.name, "MQY_", 4);
}

static mqy_result describe_context(void *stats)
{
    return mqy_context_stats(the.context, stats);
}

static mqy_result describe_pool(void *info)
{
    return mqy_pool_describe(the.context, the.device, MQY_POINTER_DEVICE, info);
}

static mqy_result describe_range(void *info)
{
    return mqy_buffer_locate(buffer, 0, 256, info);
}

static mqy_result describe_pointer(void *info)
{
    return mqy_pointer_describe(the.context, pointer + 5, info);
}

TEST(memory_is_described_at_every_size)
{
    buffer = new_buffer_with(random_bytes(256), 256);
    pointer = pinned_bytes(512);
    mqy_stats stats = {.struct_size = sizeof stats};
    mqy_pool_info pool = {.struct_size = sizeof pool};
    mqy_range_info range = {.struct_size = sizeof range};
    mqy_pointer_info pinned = {.struct_size = sizeof pinned};
    CHECK(describe_context, stats);
    CHECK(describe_pool, pool);
    CHECK(describe_range, range);
    CHECK(describe_pointer, pinned);
    assert_int_equal(stats.device_bytes, 256);
    assert_int_equal(pool.live_bytes, 256);
    assert_int_equal(range.devices, ON_DEVICE);
    assert_ptr_equal(pinned.start, pointer);
}

static mqy_result describe_file(void *info)
{
    return mqy_file_describe(file, info);
}

static mqy_result describe_checkpoint(void *info)
{
    return mqy_checkpoint_describe(checkpoint, info);
}

static mqy_result describe_tensor(void *info)
{
    return mqy_checkpoint_tensor(checkpoint, 0, info);
}

static mqy_result describe_loaded_tensor(void *info)
{
    mqy_checkpoint_load_desc desc = {sizeof desc, .type = MQY_DTYPE_F64};
    return mqy_checkpoint_loaded_tensor(checkpoint, 0, &desc, NULL, 0, info);
}

TEST(files_and_checkpoints_are_described_at_every_size)
{
    file = new_file("abc", 3);
    checkpoint = open_one_tensor("F32", "[2,3]", zero_bytes(24), 24);
    mqy_file_info plain = {.struct_size = sizeof plain};
    mqy_checkpoint_info all = {.struct_size = sizeof all};
    mqy_tensor_info stored = {.struct_size = sizeof stored};
    mqy_tensor_info loaded = {.struct_size = sizeof loaded};
    CHECK(describe_file, plain);
    CHECK(describe_checkpoint, all);
    CHECK(describe_tensor, stored);
    CHECK(describe_loaded_tensor, loaded);
    mqy_checkpoint_release(checkpoint);
    assert_int_equal(plain.size, 3);
    assert_int_equal(all.size, 24);
    assert_int_equal(stored.element_bits, 32);
    assert_int_equal(loaded.element_bits, 64);
}

static mqy_result describe_image(void *info)
{
    return mqy_image_describe(image, info);
}

static mqy_result describe_limits(void *info)
{
    return mqy_image_limits(the.context, the.device, info);
}

TEST(images_and_their_limits_are_described_at_every_size)
{
    mqy_image_desc desc = small_image_desc();
    image = new_image(&desc);
    mqy_image_info info = {.struct_size = sizeof info};
    mqy_image_info limits = {sizeof limits, desc.type, desc.usage, .format = desc.format};
    CHECK(describe_image, info);
    check_written_at_every_size(describe_limits, &limits, offsetof(mqy_image_info, width));
    assert_int_equal(info.width * info.height, 8);
    assert_true(limits.width >= 4 && limits.pixel_size == 1);
}

int run_description_sizes(void)
{
    const struct CMUnitTest tests[] = {
        CASE(devices_adapters_and_settings_are_described_at_every_size),
        CASE(memory_is_described_at_every_size),
        CASE(files_and_checkpoints_are_described_at_every_size),
        CASE(images_and_their_limits_are_described_at_every_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
