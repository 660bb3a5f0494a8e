/* Contexts, and the calls that make objects in one. */
#include "base/sized_struct.h"
#include "memory/buffer.h"
#include "runtime/ports.h"
#include "transfer/file.h"
#include "transfer/staging.h"

#include <memquay/context.h>

struct mqy_context {
    memory_space space;
    const mqy_device *devices[MOST_DEVICES];
    pool pools[];
};

static void context_destroy(object *self)
{
    mqy_context *context = (mqy_context *)self;
    /* A pool may still hold commands of another device, so no port closes before all pools are gone. */
    for (unsigned i = 0; i < context->space.device_count; i++)
        pool_destroy(&context->pools[i]);
    for (unsigned i = 0; i < context->space.device_count; i++)
        port_release(context->pools[i].port);
    free(context);
}

static mqy_result check_desc(const mqy_context_desc *desc)
{
    if (desc->device_count == 0 || desc->device_count > MOST_DEVICES || !desc->devices)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_context_create: a context has 1 to %d devices, not %zu",
                    MOST_DEVICES, desc->devices ? desc->device_count : 0);
    for (size_t i = 0; i < desc->device_count; i++) {
        if (!desc->devices[i])
            return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_context_create: device %zu is NULL", i);
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (desc->devices[earlier] == desc->devices[i])
                return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_context_create: %s is listed twice",
                            desc->devices[i]->selector);
        }
    }
    if (desc->device_soft_limit || desc->pinned_soft_limit || desc->system_soft_limit || desc->cache_folder ||
        desc->native_contexts)
        return FAIL(MQY_ERROR_UNSUPPORTED,
                    "mqy_context_create: this version has no soft limits, cache folder or borrowed contexts");
    return MQY_OK;
}

static mqy_result open_devices(mqy_context *context, const mqy_context_desc *desc)
{
    for (size_t i = 0; i < desc->device_count; i++) {
        mqy_port *port;
        TRY(port_acquire(desc->devices[i], &port));
        pool_init(&context->pools[i], port, setting_number(SETTING_POOL_MAX_CACHED));
        context->devices[i] = desc->devices[i];
        context->space.device_count++;
    }
    return MQY_OK;
}

mqy_result mqy_context_create(const mqy_context_desc *desc, mqy_context **context)
{
    REQUIRE(context);
    *context = NULL;
    REQUIRE(desc);
    TRY(process_check());
    mqy_context_desc ours;
    TRY(STRUCT_READ(mqy_context_desc, &ours, desc));
    TRY(check_desc(&ours));
    mqy_context *created = calloc(1, sizeof *created + ours.device_count * sizeof(pool));
    if (!created)
        return FAIL_NO_MEMORY("a context");
    object_init(&created->space.object, context_destroy);
    created->space.pools = created->pools;
    mqy_result result = open_devices(created, &ours);
    if (result == MQY_OK)
        *context = created;
    else
        context_destroy(&created->space.object);
    return result;
}

void mqy_context_retain(mqy_context *context)
{
    object_retain((object *)context);
}

void mqy_context_release(mqy_context *context)
{
    object_release((object *)context);
}

mqy_result mqy_context_stats(mqy_context *context, mqy_stats *stats)
{
    REQUIRE(context);
    REQUIRE(stats);
    TRY(process_check());
    const memory_space *space = &context->space;
    mqy_stats ours = {
        .struct_size = sizeof ours,
        .migrated_bytes = space->migrated_bytes,
        .device_bytes = space->device_bytes,
        .peak_device_bytes = space->peak_device_bytes,
        .copy_engine_commands = space->copy_commands,
        .compute_engine_commands = space->compute_commands,
    };
    for (unsigned i = 0; i < space->device_count; i++)
        ours.staging_bytes += staged_port_of(context->pools[i].port)->slot_bytes;
    return STRUCT_WRITE(mqy_stats, stats, &ours);
}

mqy_result mqy_queue_create(mqy_context *context, mqy_device *device, const mqy_queue_desc *desc,
                            mqy_queue **queue)
{
    REQUIRE(queue);
    *queue = NULL;
    REQUIRE(context);
    REQUIRE(device);
    TRY(process_check());
    mqy_queue_desc ours;
    if (desc)
        TRY(STRUCT_READ(mqy_queue_desc, &ours, desc));
    for (unsigned i = 0; i < context->space.device_count; i++) {
        if (context->devices[i] == device)
            return queue_create(&context->space.object, context->pools[i].port, i, queue);
    }
    return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_queue_create: %s is not in the context", device->selector);
}

mqy_result mqy_buffer_create(mqy_context *context, const mqy_buffer_desc *desc, mqy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(context);
    REQUIRE(desc);
    TRY(process_check());
    return buffer_create(&context->space, desc, buffer);
}

mqy_result mqy_file_open(mqy_context *context, const char *path, mqy_file_flags flags, mqy_file **file)
{
    REQUIRE(file);
    *file = NULL;
    REQUIRE(context);
    REQUIRE(path);
    TRY(process_check());
    return file_open(&context->space.object, path, flags, file);
}
