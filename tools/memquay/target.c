#include "target.h"

#include "base/support.h"

#include <stdlib.h>

mqy_result target_open(const char *selector, target *opened)
{
    *opened = (target){.info = {.struct_size = sizeof opened->info}};
    mqy_device *device;
    size_t count;
    TRY(mqy_device_list(selector, &device, 1, &count));
    if (count == 0 && selector)
        return FAIL(MQY_ERROR_NOT_FOUND, "no device matches \"%s\"; `memquay info` lists them", selector);
    if (count == 0)
        return FAIL(MQY_ERROR_NOT_FOUND,
                    "no device is available and selected; `memquay info --config` says why");
    opened->handle = device;
    TRY(mqy_device_describe(device, &opened->info));
    mqy_context_desc desc = {.struct_size = sizeof desc, .devices = &device, .device_count = 1};
    TRY(mqy_context_create(&desc, &opened->context));
    return mqy_queue_create(opened->context, device, NULL, &opened->queue);
}

void target_close(target *opened)
{
    mqy_queue_release(opened->queue);
    mqy_queue_release(opened->stream_owner);
    mqy_context_release(opened->context);
}

mqy_result finish_after(mqy_queue *queue, mqy_result queued)
{
    if (queued == MQY_OK)
        return mqy_queue_finish(queue);
    char *cause = strdup(mqy_last_error());
    mqy_queue_finish(queue);
    if (cause)
        mqy_set_last_error("%s", cause);
    free(cause);
    return queued;
}

mqy_result read_back(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size, void *to)
{
    TRY(mqy_buffer_read(queue, buffer, offset, size, to));
    return mqy_queue_finish(queue);
}
