/* The samples of docs/pools.md. */
#include "setup.h"

static void use_scratch(mqy_queue *queue)
{
    const uint64_t size = 4096;
    char result[4];

    void *scratch;
    check(mqy_queue_allocate(queue, MQY_POINTER_DEVICE, size, &scratch));
    check(mqy_pointer_fill(queue, scratch, size, "ab", 2)); /* or flush, and launch a kernel */
    check(mqy_pointer_copy(queue, result, scratch, sizeof result));
    check(mqy_queue_free(queue, scratch)); /* behind that work; it does not wait */

    check(mqy_queue_finish(queue));
    EXPECT(memcmp(result, "abab", 4) == 0);
}

static void give_memory_back(mqy_context *context, mqy_device *device)
{
    mqy_pool_info pool = {.struct_size = sizeof pool};
    check(mqy_pool_trim(context, device, MQY_POINTER_DEVICE, 0));
    check(mqy_pool_describe(context, device, MQY_POINTER_DEVICE, &pool));

    EXPECT(pool.peak_held_bytes > 0 && pool.held_bytes == 0);
}

static void stage_arguments(mqy_context *context, mqy_device *device, mqy_queue *queue)
{
    const int arguments[] = {1, 2, 3};
    int seen[3];

    mqy_stager *stager;
    mqy_view *view;
    check(mqy_stager_create(context, device, 0, &stager)); /* once, for all launches */
    check(mqy_stager_acquire(queue, stager, arguments, sizeof arguments, &view));
    check(mqy_pointer_copy(queue, seen, mqy_view_address(view), sizeof seen)); /* or your kernel */
    check(mqy_view_end(view));

    check(mqy_queue_finish(queue));
    EXPECT(memcmp(seen, arguments, sizeof seen) == 0);
    mqy_stager_release(stager);
}

int main(void)
{
    mqy_context *context = new_context();
    mqy_queue *queue = new_queue(context);
    use_scratch(queue);
    give_memory_back(context, best_device());
    stage_arguments(context, best_device(), queue);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}
