/* The samples of docs/paging.md. */
#include "setup.h"

#define GIB (UINT64_C(1) << 30)

static uint64_t held_bytes(mqy_context *context)
{
    mqy_pool_info pool = {.struct_size = sizeof pool};
    check(mqy_pool_describe(context, best_device(), MQY_POINTER_DEVICE, &pool));
    return pool.held_bytes;
}

int main(void)
{
    mqy_device *device = best_device();
    mqy_context *context = new_context();
    mqy_queue *queue = new_queue(context);

    mqy_buffer *cache;
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = 200 * GIB, .flags = MQY_BUFFER_FIXED_ADDRESS};
    check(mqy_buffer_create(context, &desc, &cache));
    void *address;
    check(mqy_buffer_address(cache, device, &address));  /* the same for life */
    check(mqy_buffer_write(queue, cache, 0, 4, "keys")); /* this takes one page */

    EXPECT(held_bytes(context) == GIB / 32);

    check(mqy_buffer_evict(queue, cache, 0, mqy_buffer_size(cache)));
    check(mqy_queue_finish(queue)); /* the driver has the memory back */

    EXPECT(held_bytes(context) == 0);

    uint64_t used = 4;
    check(mqy_buffer_prefetch(queue, cache, 0, used));

    mqy_view *view;
    check(mqy_buffer_acquire(queue, cache, 0, used, MQY_ACCESS_READ, &view));
    EXPECT(mqy_view_address(view) == address);
    check(mqy_view_end(view));
    EXPECT(holds(queue, cache, "keys", 4));

    mqy_buffer_release(cache);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}
