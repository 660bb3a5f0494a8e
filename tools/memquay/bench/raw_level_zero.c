/* It divides the work as Unified Runtime does by default: copies across the link go to the main copy
 * engine, and the rest to a compute engine. */
#include "level_zero/driver.h"
#include "raw_driver.h"

#include <pthread.h>

#define ZE(function, ...) check(#function, ze.function(__VA_ARGS__))

enum {
    MOST_DRIVERS = 8,
    MOST_DEVICES = 64,
    MOST_GROUPS = 16
};

static const ze_relaxed_allocation_limits_exp_desc_t any_size = {
    ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, NULL,
    ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
static level_zero_driver ze;
static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_event_pool_handle_t pool;
static ze_event_handle_t done, numbered_events[RAW_EVENT_COUNT];
static pthread_mutex_t link_lock = PTHREAD_MUTEX_INITIALIZER; /* a list takes one thread at a time */
static ze_command_list_handle_t on_link, on_device;
static ze_command_list_handle_t busy; /* the one that has work, or NULL */

static mqy_result check(const char *function, ze_result_t result)
{
    return result == ZE_RESULT_SUCCESS ? MQY_OK
                                       : FAIL(MQY_ERROR_DRIVER, "the baseline's %s: Level Zero error 0x%x",
                                              function, (unsigned)result);
}

static mqy_result create_context(ze_device_handle_t whole_device)
{
    ze_driver_handle_t drivers[MOST_DRIVERS];
    uint32_t driver_count = MOST_DRIVERS;
    TRY(ZE(zeDriverGet, &driver_count, drivers));
    for (uint32_t i = 0; i < driver_count; i++) {
        ze_device_handle_t devices[MOST_DEVICES];
        uint32_t count = MOST_DEVICES;
        TRY(ZE(zeDeviceGet, drivers[i], &count, devices));
        while (count > 0) {
            if (devices[--count] == whole_device)
                return ZE(zeContextCreate, drivers[i],
                          &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context);
        }
    }
    return FAIL(MQY_ERROR_NOT_FOUND, "the baseline found no driver with the device");
}

/* On the first group of that kind, else on the first of all. */
static mqy_result create_list(bool computes, ze_command_list_handle_t *list)
{
    ze_command_queue_group_properties_t groups[MOST_GROUPS];
    for (size_t i = 0; i < MOST_GROUPS; i++)
        groups[i] =
            (ze_command_queue_group_properties_t){.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
    uint32_t count = MOST_GROUPS;
    TRY(ZE(zeDeviceGetCommandQueueGroupProperties, device, &count, groups));
    ze_command_queue_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    while (count-- > 0) {
        if (((groups[count].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE) != 0) == computes)
            desc.ordinal = count;
    }
    return ZE(zeCommandListCreateImmediate, context, device, &desc, list);
}

static mqy_result open_device(const mqy_device_info *info)
{
    const char *missing = level_zero_driver_open(&ze);
    if (missing)
        return FAIL(MQY_ERROR_NOT_FOUND, "%s", missing);
    mqy_device_info whole = *info;
    if (info->parent)
        TRY(mqy_device_describe(info->parent, &whole));
    device = info->native;
    TRY(create_context(whole.native));
    ze_event_pool_desc_t pool_desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                      ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1 + RAW_EVENT_COUNT};
    ze_event_desc_t event_desc = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC, .signal = ZE_EVENT_SCOPE_FLAG_HOST};
    TRY(ZE(zeEventPoolCreate, context, &pool_desc, 0, NULL, &pool));
    TRY(ZE(zeEventCreate, pool, &event_desc, &done));
    for (uint32_t i = 0; i < RAW_EVENT_COUNT; i++) {
        event_desc.index = 1 + i;
        TRY(ZE(zeEventCreate, pool, &event_desc, &numbered_events[i]));
    }
    TRY(create_list((info->flags & MQY_DEVICE_INTEGRATED) != 0, &on_link));
    return create_list(true, &on_device);
}

static mqy_result synchronize(void)
{
    if (!busy)
        return MQY_OK;
    TRY(ZE(zeCommandListAppendBarrier, busy, done, 0, NULL));
    busy = NULL;
    TRY(ZE(zeEventHostSynchronize, done, UINT64_MAX));
    return ZE(zeEventHostReset, done);
}

/* Orders the list's next command behind all work so far. */
static mqy_result turn_to(ze_command_list_handle_t list)
{
    TRY(busy == list ? ZE(zeCommandListAppendBarrier, list, NULL, 0, NULL) : synchronize());
    busy = list;
    return MQY_OK;
}

static void close_device(void)
{
    synchronize();
    ze.zeCommandListDestroy(on_device);
    ze.zeCommandListDestroy(on_link);
    ze.zeEventDestroy(done);
    for (size_t i = 0; i < RAW_EVENT_COUNT; i++)
        ze.zeEventDestroy(numbered_events[i]);
    ze.zeEventPoolDestroy(pool);
    ze.zeContextDestroy(context);
}

static mqy_result allocate(uint64_t size, char **memory)
{
    ze_device_mem_alloc_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, .pNext = &any_size};
    return ZE(zeMemAllocDevice, context, &desc, size, 0, device, (void **)memory);
}

static mqy_result allocate_pinned(uint64_t size, char **host)
{
    ze_host_mem_alloc_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    return ZE(zeMemAllocHost, context, &desc, size, 0, (void **)host);
}

static void deallocate(char *memory)
{
    if (memory)
        ze.zeMemFree(context, memory);
}

static mqy_result copy_on(ze_command_list_handle_t list, char *to, const char *from, uint64_t size)
{
    TRY(turn_to(list));
    return ZE(zeCommandListAppendMemoryCopy, list, to, from, size, NULL, 0, NULL);
}

static mqy_result copy_on_link(char *to, const char *from, uint64_t size)
{
    return copy_on(on_link, to, from, size);
}

static mqy_result copy(char *to, const char *from, uint64_t size)
{
    return copy_on(on_device, to, from, size);
}

static mqy_result set(char *memory, unsigned char value, uint64_t size)
{
    TRY(turn_to(on_device));
    return ZE(zeCommandListAppendMemoryFill, on_device, memory, &value, 1, size, NULL, 0, NULL);
}

static mqy_result copy_rect(const raw_rect *rect)
{
    ze_command_list_handle_t list = rect->direction == RECT_ON_DEVICE ? on_device : on_link;
    ze_copy_region_t region = {
        0, 0, 0, (uint32_t)rect->extent.width, (uint32_t)rect->extent.height, (uint32_t)rect->extent.depth};
    TRY(turn_to(list));
    return ZE(zeCommandListAppendMemoryCopyRegion, list, rect->to, &region, (uint32_t)rect->to_pitches.row,
              (uint32_t)rect->to_pitches.slice, rect->from, &region, (uint32_t)rect->from_pitches.row,
              (uint32_t)rect->from_pitches.slice, NULL, 0, NULL);
}

static mqy_result upload_signalling(unsigned event, char *to, const char *from, uint64_t size)
{
    pthread_mutex_lock(&link_lock);
    mqy_result result =
        ZE(zeCommandListAppendMemoryCopy, on_link, to, from, size, numbered_events[event], 0, NULL);
    pthread_mutex_unlock(&link_lock);
    return result;
}

static mqy_result await_event(unsigned event)
{
    TRY(ZE(zeEventHostSynchronize, numbered_events[event], UINT64_MAX));
    return ZE(zeEventHostReset, numbered_events[event]);
}

static const raw_events events = {.upload = upload_signalling, .await = await_event};

const raw_driver raw_level_zero = {
    "level_zero", open_device,  close_device,   allocate, deallocate, allocate_pinned, deallocate,
    copy_on_link, copy_on_link, copy,           set,      copy_rect,  synchronize,     NULL,
    &events,      NULL,         .batches = NULL};
