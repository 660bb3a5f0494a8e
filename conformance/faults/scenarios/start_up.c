/* The library's first use, and the making of contexts and queues. */
#include "injection/ledger.h"
#include "scenarios.h"

#include <stdlib.h>
#include <string.h>

static const char *value_of_setting(const char *name)
{
    mqy_setting_info info = {.struct_size = sizeof info};
    for (size_t i = 0; !info.name || strcmp(info.name, name) != 0; i++)
        MUST(mqy_setting_describe(i, &info));
    return info.value;
}

/* Devices may be missing only if their adapter says why. */
static bool list_devices(void)
{
    size_t count = 0;
    if (!ATTEMPT(mqy_device_list("failing:0,1", trial.devices, 2, &count)))
        MUST(mqy_device_list("failing:0,1", trial.devices, 2, &count));
    EXPECT(strcmp(value_of_setting("MQY_SLOT_SIZE"), "64K") == 0);
    mqy_adapter_info adapter = {.struct_size = sizeof adapter};
    for (size_t i = 0; !adapter.name || strcmp(adapter.name, "failing") != 0; i++)
        MUST(mqy_adapter_describe(i, &adapter));
    EXPECT(count == (adapter.skip_reason ? 0 : 2));
    EXPECT(!adapter.skip_reason || (injector_first_struck() && adapter.skip_reason[0]));
    return count == 2;
}

/* It goes on to start the threads that last as long as the process: the workers, and the reaper. */
void use_for_the_first_time(void)
{
    ledger_restart();
    faults_start();
    bool has_devices = list_devices();
    ledger_restart();
    if (!has_devices || !trial_open())
        return;
    write_range(0, new_buffer((mqy_buffer_desc){.size = STAGED}), 0, STAGED);

    mqy_wrap_desc wrap = {sizeof wrap, .memory = calloc(1, SMALL), .size = SMALL, .flags = MQY_NATIVE_OWNED};
    if (!ATTEMPT(mqy_buffer_wrap(trial.context, &wrap, &track(SMALL, NULL)->buffer)))
        free(wrap.memory);
}

static void use_pooled_queue(mqy_context *context, mqy_device *device)
{
    mqy_queue_pool *pool;
    mqy_queue *queue;
    if (!ATTEMPT(mqy_queue_pool_create(context, device, NULL, 2, &pool)))
        return;
    if (ATTEMPT(mqy_queue_pool_get(pool, &queue)))
        ATTEMPT(mqy_queue_finish(queue));
    mqy_queue_release(queue);
    mqy_queue_pool_release(pool);
}

static void adopt_stream(mqy_context *context)
{
    mqy_queue_desc desc = {sizeof desc, .flags = MQY_QUEUE_ADOPT_STREAM};
    mqy_queue *queue = NULL;
    if (ATTEMPT(mqy_queue_native(trial.queues[0], &desc.native_stream)) &&
        ATTEMPT(mqy_queue_create(context, trial.devices[0], &desc, &queue)))
        ATTEMPT(mqy_queue_finish(queue));
    mqy_queue_release(queue);
}

void open_contexts_and_queues(void)
{
    tracked *earlier = new_buffer((mqy_buffer_desc){.size = SMALL});
    write_range(0, earlier, 0, SMALL);
    finish(0);
    faults_start();

    mqy_context *context;
    if (!ATTEMPT(trial_create_context(&context)))
        return;
    use_pooled_queue(context, trial.devices[1]);
    adopt_stream(context);
    ATTEMPT(mqy_context_sync(context));
    mqy_context_release(context);
    read_range(1, earlier, 0, SMALL);
}
