/* The calls that share buffers between processes, and the devices that can. */
#include "loader.h"
#include "objects/sharing/receiving.h"
#include "objects/sharing/sending.h"
#include "runtime/context.h"

#include <memquay/sharing.h>

#include <stdio.h>

/* Returns false, and leaves it zeroed, for a device that cannot share. */
static bool identify(const memory_space *space, unsigned position, device_identity *found)
{
    const mqy_device *device = space->devices[position];
    *found = (device_identity){0};
    if (!(space->with_paging & device_bit(position)) || !(device->traits.flags & MQY_DEVICE_SHARING))
        return false;
    snprintf(found->adapter, sizeof found->adapter, "%s", device->adapter);
    memcpy(found->uuid, device->traits.uuid, sizeof found->uuid);
    return true;
}

static mqy_result refuse(const char *what, const memory_space *space, const char *devices)
{
    if (((const mqy_context *)space)->allocator.allocate)
        return FAIL(MQY_ERROR_UNSUPPORTED,
                    "%s: a context with an allocator has no pages, and so cannot share memory", what);
    return FAIL(MQY_ERROR_UNSUPPORTED, "%s: %s cannot share memory between processes: see MQY_DEVICE_SHARING",
                what, devices);
}

mqy_result mqy_buffer_send(mqy_queue *queue, mqy_buffer *buffer, int socket)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(buffer);
    device_identity device;
    if (!identify(space_of(queue), queue->device, &device))
        return refuse(__func__, space_of(queue), queue->selector);
    return sharing_send(queue, &device, buffer, socket);
}

mqy_result mqy_buffer_receive(mqy_context *context, int socket, mqy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(context);
    TRY(process_check());
    memory_space *space = &context->space;
    device_identity devices[MOST_DEVICES];
    bool can_any_share = false;
    for (unsigned position = 0; position < space->device_count; position++)
        can_any_share |= identify(space, position, &devices[position]);
    if (!can_any_share)
        return refuse(__func__, space,
                      space->device_count == 1 ? space->selectors[0] : "the context's devices");
    return sharing_receive(space, devices, socket, buffer);
}
