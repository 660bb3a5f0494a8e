/* The calls that make objects in a context. */
#include "base/sized_struct.h"
#include "objects/access/stager.h"
#include "objects/address.h"
#include "objects/formats/kinds.h"
#include "objects/images/image.h"
#include "objects/wrapping/wrap.h"
#include "queue/event.h"
#include "queue/queue_pool.h"
#include "runtime/context.h"
#include "transfer/files/file.h"

mqy_result mqy_queue_create(mqy_context *context, mqy_device *device, const mqy_queue_desc *desc,
                            mqy_queue **queue)
{
    REQUIRE(queue);
    *queue = NULL;
    unsigned position;
    TRY(context_find_device(__func__, context, device, &position));
    queue_site site = space_site(&context->space, position);
    return queue_create(&site, desc, queue);
}

mqy_device *mqy_queue_device(const mqy_queue *queue)
{
    return queue ? space_of(queue)->devices[queue->device] : NULL;
}

mqy_result mqy_queue_pool_create(mqy_context *context, mqy_device *device, const mqy_queue_desc *desc,
                                 size_t count, mqy_queue_pool **queues)
{
    REQUIRE(queues);
    *queues = NULL;
    unsigned position;
    TRY(context_find_device(__func__, context, device, &position));
    queue_site site = space_site(&context->space, position);
    return queue_pool_create(&site, desc, count, queues);
}

mqy_result mqy_stager_create(mqy_context *context, mqy_device *device, uint64_t size, mqy_stager **stager)
{
    REQUIRE(stager);
    *stager = NULL;
    unsigned position;
    TRY(context_find_device(__func__, context, device, &position));
    return stager_create(&context->space, position, size, stager);
}

mqy_result mqy_event_create(mqy_context *context, mqy_event **event)
{
    REQUIRE(event);
    *event = NULL;
    REQUIRE(context);
    TRY(process_check());
    return event_create_for_host(&context->space.object, event);
}

mqy_result mqy_event_wrap(mqy_context *context, mqy_device *device, void *native, uint32_t flags,
                          mqy_event **event)
{
    REQUIRE(event);
    *event = NULL;
    REQUIRE(native);
    unsigned position;
    TRY(context_find_device(__func__, context, device, &position));
    if (flags & ~MQY_NATIVE_OWNED)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_event_wrap: 0x%x is no set of flags", flags);
    queue_site site = space_site(&context->space, position);
    return event_wrap(&site, native, flags != 0, event);
}

static mqy_result read_wrap_desc(const char *what, const mqy_context *context, const mqy_wrap_desc *desc,
                                 mqy_wrap_desc *ours, unsigned *position)
{
    TRY(process_check());
    if (!context)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: context is NULL", what);
    TRY(STRUCT_READ(mqy_wrap_desc, ours, desc));
    *position = 0;
    return ours->device ? context_find_device(what, context, ours->device, position) : MQY_OK;
}

mqy_result mqy_buffer_wrap(mqy_context *context, const mqy_wrap_desc *desc, mqy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(desc);
    mqy_wrap_desc ours;
    unsigned position;
    TRY(read_wrap_desc(__func__, context, desc, &ours, &position));
    return wrap_create_buffer(&context->space, &ours, position, buffer);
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

mqy_result mqy_buffer_address(mqy_buffer *buffer, mqy_device *device, void **address)
{
    REQUIRE(address);
    *address = NULL;
    REQUIRE(buffer);
    unsigned position;
    TRY(context_find_device(__func__, (mqy_context *)buffer->root->space, device, &position));
    return buffer_fixed_address(buffer, position, address);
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

mqy_result mqy_file_wrap(mqy_context *context, int descriptor, mqy_file_flags flags, mqy_file **file)
{
    REQUIRE(file);
    *file = NULL;
    REQUIRE(context);
    TRY(process_check());
    return file_wrap(&context->space.object, descriptor, flags, file);
}

mqy_result mqy_image_create(mqy_context *context, const mqy_image_desc *desc, mqy_image **image)
{
    REQUIRE(image);
    *image = NULL;
    REQUIRE(context);
    REQUIRE(desc);
    TRY(process_check());
    return image_create(&context->space, desc, image);
}

mqy_result mqy_image_wrap(mqy_context *context, const mqy_image_desc *desc, const mqy_wrap_desc *wrap,
                          mqy_image **image)
{
    REQUIRE(image);
    *image = NULL;
    REQUIRE(desc);
    REQUIRE(wrap);
    mqy_wrap_desc ours;
    unsigned position;
    TRY(read_wrap_desc(__func__, context, wrap, &ours, &position));
    return image_wrap(&context->space, desc, &ours, position, image);
}

mqy_result mqy_image_formats(mqy_context *context, mqy_device *device, mqy_image_type type,
                             mqy_image_usage usage, mqy_image_format *formats, size_t capacity, size_t *count)
{
    REQUIRE(count);
    *count = 0;
    if (capacity > 0)
        REQUIRE(formats);
    unsigned position;
    TRY(context_find_device(__func__, context, device, &position));
    return image_list_formats(&context->space, position, type, usage, formats, capacity, count);
}

mqy_result mqy_image_limits(mqy_context *context, mqy_device *device, mqy_image_info *info)
{
    REQUIRE(info);
    unsigned position;
    TRY(context_find_device(__func__, context, device, &position));
    mqy_image_info ours;
    TRY(STRUCT_READ(mqy_image_info, &ours, info));
    TRY(image_check_kind(__func__, &ours));
    TRY(image_find_limits(__func__, &context->space, position, &ours));
    return STRUCT_WRITE(mqy_image_info, info, &ours);
}
