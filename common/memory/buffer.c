#include "memory/buffer.h"

#include "base/sized_struct.h"
#include "memory/hazards.h"
#include "memory/validity.h"

#include <stdio.h>

/* Beyond any machine, and small enough that sums of sizes and offsets cannot overflow. */
#define LARGEST_BUFFER (UINT64_C(1) << 56)

static void buffer_destroy(object *self)
{
    mqy_buffer *buffer = (mqy_buffer *)self;
    memory_space *space = buffer->space;
    hazards_free(buffer);
    for (unsigned device = 0; device < space->device_count; device++) {
        if (buffer->replicas[device].block) {
            pool_free(&space->pools[device], buffer->replicas[device].block);
            space->device_bytes -= buffer->size;
        }
    }
    range_map_clear(&buffer->validity);
    object_release((object *)buffer->system);
    free(buffer->label);
    free(buffer);
    object_release(&space->object);
}

static mqy_result check_desc(const mqy_buffer_desc *desc)
{
    if (desc->flags != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_buffer_create: 0x%x is no set of flags", desc->flags);
    if ((unsigned)desc->policy > MQY_POLICY_SCRATCH)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_buffer_create: %d is not an mqy_policy",
                    (int)desc->policy);
    if (desc->policy != MQY_POLICY_NORMAL)
        return FAIL(MQY_ERROR_UNSUPPORTED, "mqy_buffer_create: this version has only MQY_POLICY_NORMAL");
    if (desc->size > LARGEST_BUFFER)
        return FAIL(MQY_ERROR_OUT_OF_MEMORY,
                    "mqy_buffer_create: %" PRIu64 " bytes is more than the limit of 2^56", desc->size);
    return MQY_OK;
}

static mqy_result copy_name_and_data(mqy_buffer *buffer, const mqy_buffer_desc *desc)
{
    if (desc->name && asprintf(&buffer->label, "buffer \"%s\"", desc->name) < 0) {
        buffer->label = NULL;
        return FAIL_NO_MEMORY("a buffer's name");
    }
    if (!desc->initial_data || desc->size == 0)
        return MQY_OK;
    buffer->system = malloc(sizeof *buffer->system + desc->size);
    if (!buffer->system)
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "out of host memory for %" PRIu64 " bytes of initial data",
                    desc->size);
    object_init(&buffer->system->object, object_free);
    memcpy(buffer->system->bytes, desc->initial_data, desc->size);
    return validity_start_in_system(buffer);
}

mqy_result buffer_create(memory_space *space, const mqy_buffer_desc *desc, mqy_buffer **created)
{
    mqy_buffer_desc ours;
    TRY(STRUCT_READ(mqy_buffer_desc, &ours, desc));
    TRY(check_desc(&ours));
    mqy_buffer *buffer = calloc(1, sizeof *buffer + space->device_count * sizeof(replica));
    if (!buffer)
        return FAIL_NO_MEMORY("a buffer");
    object_init(&buffer->object, buffer_destroy);
    object_retain(&space->object);
    buffer->space = space;
    buffer->serial = space->next_serial++;
    buffer->size = ours.size;
    hazards_init(buffer);
    mqy_result result = copy_name_and_data(buffer, &ours);
    if (result == MQY_OK)
        *created = buffer;
    else
        buffer_destroy(&buffer->object);
    return result;
}

mqy_result buffer_check_range(const char *what, const mqy_queue *queue, const mqy_buffer *buffer,
                              uint64_t offset, uint64_t size)
{
    if (!buffer)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the buffer is NULL", what);
    if (buffer->space != space_of(queue))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %s belongs to another context than the queue", what,
                    buffer_label(buffer));
    if (offset > buffer->size || size > buffer->size - offset)
        return FAIL(MQY_ERROR_OUT_OF_RANGE,
                    "%s: %" PRIu64 " bytes at offset %" PRIu64 " do not fit in %s, of %" PRIu64 " bytes",
                    what, size, offset, buffer_label(buffer), buffer->size);
    return MQY_OK;
}

uint64_t mqy_buffer_size(const mqy_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}

void mqy_buffer_retain(mqy_buffer *buffer)
{
    object_retain((object *)buffer);
}

void mqy_buffer_release(mqy_buffer *buffer)
{
    object_release((object *)buffer);
}
