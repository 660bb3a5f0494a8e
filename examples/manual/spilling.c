/* The samples of docs/spilling.md and docs/cache-folder.md. */
#include "setup.h"

enum {
    MIB = 1 << 20,
    COUNT = 8
};

static mqy_context *open_with_limits(mqy_device *device, const char *folder)
{
    mqy_context *context;
    mqy_context_desc desc = {.struct_size = sizeof desc,
                             .devices = &device,
                             .device_count = 1,
                             .device_soft_limit = 2 * MIB,
                             .pinned_soft_limit = 2 * MIB,
                             .system_soft_limit = 2 * MIB,
                             .cache_folder = folder};
    check(mqy_context_create(&desc, &context));
    return context;
}

static void outgrow_the_limits(mqy_context *context, mqy_queue *queue)
{
    mqy_buffer *buffers[COUNT];
    for (int i = 0; i < COUNT; i++) {
        buffers[i] = new_buffer(context, MIB, NULL);
        check(mqy_buffer_fill(queue, buffers[i], 0, MIB, &i, sizeof i));
    }
    for (int i = 0; i < COUNT; i++)
        EXPECT(holds(queue, buffers[i], &i, sizeof i));

    mqy_stats stats = {.struct_size = sizeof stats};
    check(mqy_context_stats(context, &stats));
    EXPECT(stats.spilled_bytes > 0);
    for (int i = 0; i < COUNT; i++)
        mqy_buffer_release(buffers[i]);
}

/* It checks that the table is computed only where that is expected. */
static void use_table(mqy_context *context, mqy_queue *queue, bool is_first_time)
{
    mqy_buffer *table;
    mqy_result found = mqy_buffer_find(context, "table-v1", &table);
    if (found == MQY_ERROR_NOT_FOUND) {
        mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = MIB, .name = "table-v1"};
        check(mqy_buffer_create(context, &desc, &table));
        check(mqy_buffer_fill(queue, table, 0, MIB, "work", 4)); /* or your costly kernel */
        check(mqy_buffer_set_policy(table, MQY_POLICY_PERSISTENT));
        check(mqy_context_sync(context)); /* it is on the disk now */
    } else {
        check(found);
    }

    EXPECT((found == MQY_ERROR_NOT_FOUND) == is_first_time);
    EXPECT(holds(queue, table, "workwork", 8));
    mqy_buffer_release(table);
}

int main(int argc, char **argv)
{
    const char *folder = path_argument(argc, argv, "CACHE-FOLDER");
    mqy_context *context = open_with_limits(best_device(), folder);
    mqy_queue *queue = new_queue(context);
    mqy_result removed = mqy_catalog_remove(context, "table-v1"); /* that of an earlier run */
    EXPECT(removed == MQY_OK || removed == MQY_ERROR_NOT_FOUND);
    outgrow_the_limits(context, queue);
    use_table(context, queue, true);
    mqy_queue_release(queue);
    mqy_context_release(context);

    context = open_with_limits(best_device(), folder);
    queue = new_queue(context);
    use_table(context, queue, false);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}
