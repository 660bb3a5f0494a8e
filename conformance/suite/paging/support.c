#include "support.h"

bool has_paging(const mqy_device *device)
{
    return (device_info(device).flags & MQY_DEVICE_PAGING) != 0;
}

void use_paging(uint64_t limit)
{
    if (!has_paging(the.device))
        UNSUPPORTED(FEATURE_PAGING);
    mqy_device *partner = the.partner;
    the.partner = NULL;
    reopen_context((mqy_context_desc){.device_soft_limit = limit});
    the.partner = partner;
}

specimen new_unwritten(mqy_buffer_desc desc)
{
    return (specimen){new_described(desc), zero_bytes(desc.size), desc.size};
}

specimen new_fixed(uint64_t size)
{
    return new_unwritten(
        (mqy_buffer_desc){.size = size, .flags = MQY_BUFFER_FIXED_ADDRESS, .page_size = PAGE});
}

uint64_t held_on_device(void)
{
    return pool_of_tier(the.context, the.device, MQY_POINTER_DEVICE).held_bytes;
}

void evict(mqy_queue *queue, mqy_buffer *buffer)
{
    OK(mqy_buffer_evict(queue, buffer, 0, mqy_buffer_size(buffer)));
    OK(mqy_queue_finish(queue));
}
