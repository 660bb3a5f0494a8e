/* Copies and waits between two CUDA contexts: on two devices, and on the adapter that offers one GPU twice.
 */
#include "support.h"

#define CHANGED_SIZE (2 * MIB)

static uint64_t migrated_bytes(mqy_context *context)
{
    mqy_stats stats = {.struct_size = sizeof stats};
    OK(mqy_context_stats(context, &stats));
    return stats.migrated_bytes;
}

/* The second device reads what the first, which is the one under test, writes on a stalled stream. */
static void assert_peers_copy_and_wait(mqy_context *context, mqy_device *const *devices)
{
    mqy_queue *queues[2];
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
    uint64_t migrated_before = migrated_bytes(context);
    hold_stream(native_stream(queues[0]));
    OK(mqy_buffer_fill(queues[0], buffer, 7, CHANGED_SIZE, "x", 1));
    memset(expected + 7, 'x', CHANGED_SIZE);
    OK(mqy_buffer_copy(queues[1], copy, 0, buffer, 0, size));
    OK(mqy_queue_flush(queues[1])); /* a staged copy would hold it up */
    mqy_event *copied;
    OK(mqy_queue_record(queues[1], &copied));
    assert_stays_pending(copied);
    let_streams_go();
    assert_contents(queues[1], copy, 0, size, expected);
    OK(mqy_queue_finish(queues[0]));
    assert_in_range(migrated_bytes(context) - migrated_before, 0, CHANGED_SIZE); /* one hop at most */

    mqy_event_release(copied);
    mqy_buffer_release(copy);
    mqy_buffer_release(buffer);
    mqy_queue_release(queues[0]);
    mqy_queue_release(queues[1]);
    leave_primary_context(primary);
}

TEST(two_contexts_on_one_device_copy_and_wait_there)
{
    mqy_device *devices[2];
    size_t count;
    OK(mqy_device_list("twin:*", devices, 2, &count));
    if (count < 2)
        UNSUPPORTED(FEATURE_PARTNER);
    CUcontext own = create_own_context();
    mqy_context_desc desc = {sizeof desc, devices, 2, .native_contexts = (void *[]){NULL, own}};
    mqy_context *context;
    OK(mqy_context_create(&desc, &context));
    assert_peers_copy_and_wait(context, devices);
    mqy_context_release(context);
    destroy_own_context(own);
}

/* A CUDA device that can access the one under test, or NULL. */
static mqy_device *find_peer(void)
{
    mqy_device *devices[16];
    size_t count;
    open_driver();
    OK(mqy_device_list("cuda:*", devices, COUNT_OF(devices), &count));
    for (size_t i = 0; i < min_u64(count, COUNT_OF(devices)); i++) {
        int can_access = 0;
        if (devices[i] != the.device)
            CUDA(cuDeviceCanAccessPeer, &can_access, (CUdevice)device_info(devices[i]).index, ordinal);
        if (can_access)
            return devices[i];
    }
    return NULL;
}

static void assert_access_is_enabled(mqy_context *context, mqy_device *user, mqy_device *holder)
{
    void *users;
    void *holders;
    CUcontext popped;
    OK(mqy_context_native(context, user, &users));
    OK(mqy_context_native(context, holder, &holders));
    CUDA(cuCtxPushCurrent, users);
    CUresult result = cuda.cuCtxEnablePeerAccess(holders, 0);
    CUDA(cuCtxPopCurrent, &popped);
    assert_int_equal(result, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
}

static void assert_record_shows_direct_copies(FILE *lines)
{
    size_t direct = 0;
    char line[256];
    while (fgets(line, sizeof line, lines)) {
        assert_null(strstr(line, "op=staged"));
        direct += strstr(line, "engine=main index=0 op=copy from=peer to=device") != NULL;
    }
    assert_int_not_equal(direct, 0);
}

TEST(two_devices_copy_and_wait_without_staging)
{
    mqy_device *devices[] = {the.device, find_peer()};
    if (!devices[1])
        UNSUPPORTED(FEATURE_PEERS);
    mqy_context_desc desc = {.struct_size = sizeof desc, .devices = devices, .device_count = 2};
    mqy_context *context;
    OK(mqy_context_create(&desc, &context));
    FILE *lines = follow_record();
    assert_peers_copy_and_wait(context, devices);
    assert_access_is_enabled(context, devices[1], devices[0]);
    if (lines) {
        assert_record_shows_direct_copies(lines);
        fclose(lines);
    }
    mqy_context_release(context);
}

int run_cuda_peers(void)
{
    const struct CMUnitTest tests[] = {
        CASE(two_contexts_on_one_device_copy_and_wait_there),
        CASE(two_devices_copy_and_wait_without_staging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
