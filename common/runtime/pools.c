/* The calls on a context's pools, their limits, and plain pointers. */
#include "base/sized_struct.h"
#include "objects/pointers/pointers.h"
#include "runtime/context.h"

mqy_result mqy_pointer_allocate(mqy_context *context, mqy_device *device, mqy_pointer_kind kind,
                                uint64_t size, void **pointer)
{
    REQUIRE(pointer);
    *pointer = NULL;
    REQUIRE(context);
    TRY(process_check());
    unsigned position = 0;
    if (device || kind == MQY_POINTER_DEVICE || kind == MQY_POINTER_SHARED)
        TRY(context_find_device(__func__, context, device, &position));
    return pointer_allocate(&context->space, position, kind, size, pointer);
}

mqy_result mqy_pointer_free(mqy_context *context, void *pointer)
{
    REQUIRE(context);
    TRY(process_check());
    return pointer ? pointer_free(&context->space, pointer) : MQY_OK;
}

mqy_result mqy_pointer_describe(mqy_context *context, const void *pointer, mqy_pointer_info *info)
{
    REQUIRE(context);
    REQUIRE(info);
    TRY(process_check());
    mqy_pointer_info ours;
    TRY(pointer_describe(&context->space, pointer, &ours));
    return STRUCT_WRITE(mqy_pointer_info, info, &ours);
}

static mqy_result find_tier(const char *what, mqy_context *context, const mqy_device *device,
                            mqy_pointer_kind kind, tier **found)
{
    TRY(process_check());
    if (!context)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: context is NULL", what);
    unsigned position = 0;
    if (device || kind == MQY_POINTER_DEVICE)
        TRY(context_find_device(what, context, device, &position));
    return pointer_find_tier(what, &context->space, position, kind, found);
}

mqy_result mqy_pool_describe(mqy_context *context, mqy_device *device, mqy_pointer_kind kind,
                             mqy_pool_info *info)
{
    REQUIRE(info);
    tier *found;
    TRY(find_tier(__func__, context, device, kind, &found));
    mqy_pool_info ours = pool_describe(found->pool);
    return STRUCT_WRITE(mqy_pool_info, info, &ours);
}

mqy_result mqy_pool_set_max_cached(mqy_context *context, mqy_device *device, mqy_pointer_kind kind,
                                   uint64_t bytes)
{
    tier *found;
    TRY(find_tier(__func__, context, device, kind, &found));
    pool_set_max_cached(found->pool, bytes);
    return MQY_OK;
}

mqy_result mqy_pool_trim(mqy_context *context, mqy_device *device, mqy_pointer_kind kind, uint64_t keep_bytes)
{
    tier *found;
    TRY(find_tier(__func__, context, device, kind, &found));
    if (found->place == PLACE_PINNED)
        file_pages_trim(found->pool->file_pages, keep_bytes);
    pool_trim_thoroughly(found->pool, keep_bytes);
    return MQY_OK;
}

mqy_result mqy_context_set_limit(mqy_context *context, mqy_device *device, mqy_pointer_kind kind,
                                 uint64_t bytes)
{
    tier *found;
    TRY(find_tier(__func__, context, device, kind, &found));
    return limits_change(&context->limits, &context->space, found, bytes);
}
