/* A host device's driver is malloc, and its link is one thread's memcpy. */
#include "raw_driver.h"

#include <stdlib.h>

static mqy_result open_device(const mqy_device_info *info)
{
    (void)info;
    return MQY_OK;
}

static void close_device(void)
{
}

static mqy_result allocate(uint64_t size, char **memory)
{
    *memory = malloc(size);
    return *memory ? MQY_OK : FAIL_NO_MEMORY("the baseline");
}

static void deallocate(char *memory)
{
    free(memory);
}

static mqy_result copy(char *to, const char *from, uint64_t size)
{
    memcpy(to, from, size);
    return MQY_OK;
}

static mqy_result set(char *memory, unsigned char value, uint64_t size)
{
    memset(memory, value, size);
    return MQY_OK;
}

static mqy_result copy_rect(const raw_rect *rect)
{
    for (uint64_t z = 0; z < rect->extent.depth; z++) {
        for (uint64_t y = 0; y < rect->extent.height; y++)
            memcpy(rect->to + y * rect->to_pitches.row + z * rect->to_pitches.slice,
                   rect->from + y * rect->from_pitches.row + z * rect->from_pitches.slice,
                   rect->extent.width);
    }
    return MQY_OK;
}

static mqy_result synchronize(void)
{
    return MQY_OK;
}

static mqy_result upload_signalling(unsigned event, char *device, const char *host, uint64_t size)
{
    (void)event;
    return copy(device, host, size);
}

static mqy_result await_event(unsigned event)
{
    (void)event;
    return MQY_OK;
}

static const raw_events events = {.upload = upload_signalling, .await = await_event};

const raw_driver raw_host = {
    "host", open_device, close_device, allocate,    deallocate, allocate, deallocate, copy,           copy,
    copy,   set,         copy_rect,    synchronize, NULL,       &events,  NULL,       .batches = NULL};
