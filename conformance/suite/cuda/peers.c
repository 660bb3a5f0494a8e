/* Copies and waits between two CUDA contexts, on the adapter that offers one GPU twice. */
#include "support.h"

TEST(peers_copy_and_wait_on_the_device)
{
    mqy_device *devices[2];
    size_t count;
    OK(mqy_device_list("twin:*", devices, 2, &count));
    if (count < 2)
        skip();
    CUcontext own = create_own_context();
    mqy_context_desc desc = {sizeof desc, devices, 2, .native_contexts = (void *[]){NULL, own}};
    mqy_context *context;
    mqy_queue *queues[2];
    OK(mqy_context_create(&desc, &context));
    OK(mqy_queue_create(context, devices[0], NULL, &queues[0]));
    OK(mqy_queue_create(context, devices[1], NULL, &queues[1]));
    uint64_t size = 3 * MIB + 1;
    uint8_t *expected = random_bytes(size);
    mqy_buffer *buffer = create_buffer(context, size, expected);
    mqy_buffer *copy = create_buffer(context, size, NULL);
    OK(mqy_buffer_copy(queues[0], copy, 0, buffer, 0, size));
    assert_contents(queues[1], copy, 0, size, expected);
    assert_contents(queues[1], buffer, 0, size, expected);

    CUcontext primary = enter_primary_context();
    hold_stream(native_stream(queues[0]));
    OK(mqy_buffer_fill(queues[0], buffer, 7, 2 * MIB, "x", 1));
    memset(expected + 7, 'x', 2 * MIB);
    OK(mqy_buffer_copy(queues[1], copy, 0, buffer, 0, size));
    OK(mqy_queue_flush(queues[1])); /* a staged copy would hold it up */
    mqy_event *copied;
    OK(mqy_queue_record(queues[1], &copied));
    assert_stays_pending(copied);
    let_streams_go();
    assert_contents(queues[1], copy, 0, size, expected);
    OK(mqy_queue_finish(queues[0]));

    mqy_event_release(copied);
    mqy_buffer_release(copy);
    mqy_buffer_release(buffer);
    mqy_queue_release(queues[0]);
    mqy_queue_release(queues[1]);
    mqy_context_release(context);
    destroy_own_context(own);
    leave_primary_context(primary);
}

int run_cuda_peers(void)
{
    const struct CMUnitTest tests[] = {
        CASE(peers_copy_and_wait_on_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
