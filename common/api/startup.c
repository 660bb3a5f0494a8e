/* The library's first use, and the calls that can be it. */
#include "api/layers.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"
#include "base/sized_struct.h"
#include "loader.h"
#include "transfer/defaults/table.h"
#include "transfer/pipeline.h"

#include <memquay/native.h>

#include <pthread.h>

static const mqy_services services = {
    .struct_size = sizeof(mqy_services),
    .set_error = mqy_set_last_error,
    .log = log_line,
    .setting = setting_number_by_name,
    .run_pipeline = pipeline_run,
};

static void start_once(void)
{
    process_watch_fork();
    layers_start();
}

static mqy_result start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    TRY(process_check());
    pthread_once(&once, start_once);
    return loader_start(&default_table, &services);
}

mqy_result mqy_device_list(const char *selector, mqy_device **devices, size_t capacity, size_t *count)
{
    REQUIRE(count);
    *count = 0;
    if (capacity > 0)
        REQUIRE(devices);
    TRY(start());
    return loader_list_devices(selector, devices, capacity, count);
}

mqy_result mqy_device_find_native(const char *adapter, void *native, mqy_device **device)
{
    REQUIRE(device);
    *device = NULL;
    REQUIRE(adapter);
    TRY(start());
    return loader_find_native(adapter, native, device);
}

mqy_result mqy_device_describe(const mqy_device *device, mqy_device_info *info)
{
    REQUIRE(device);
    REQUIRE(info);
    mqy_device_info ours = {
        .struct_size = sizeof ours,
        .selector = device->selector,
        .adapter = device->adapter,
        .name = device->traits.name,
        .memory_size = device->traits.memory_size,
        .index = device->index,
        .kind = device->traits.kind,
        .native = device->traits.native,
        .flags = device->traits.flags &
                 (MQY_DEVICE_INTEGRATED | MQY_DEVICE_IMAGES | MQY_DEVICE_PAGING | MQY_DEVICE_SHARING),
        .parent = device->parent,
    };
    return STRUCT_WRITE(mqy_device_info, info, &ours);
}

mqy_result mqy_adapter_describe(size_t index, mqy_adapter_info *info)
{
    REQUIRE(info);
    TRY(start());
    return loader_describe_adapter(index, info);
}

mqy_result mqy_setting_describe(size_t index, mqy_setting_info *info)
{
    REQUIRE(info);
    TRY(start());
    return setting_describe(index, info);
}
