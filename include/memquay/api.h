/* The whole API as one table, for programs that load libmemquay.so.0 with dlopen. memquay.h does not include
 * it. */
#ifndef MEMQUAY_API_H
#define MEMQUAY_API_H

#include <memquay/dlpack.h>
#include <memquay/system_calls.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MQY_API_TABLE_VERSION 1u

/* The member NAME is the function mqy_NAME. */
#define MQY_CALL(name) __typeof__(mqy_##name) *name /* NOLINT(bugprone-macro-parentheses) */

/* It only grows at its end. An older library's has a smaller struct_size, and lacks the members beyond that.
 */
typedef struct mqy_api {
    size_t struct_size;

    /* core.h */
    MQY_CALL(version);
    MQY_CALL(result_name);
    MQY_CALL(last_error);
    MQY_CALL(set_last_error);

    /* device.h */
    MQY_CALL(device_list);
    MQY_CALL(device_describe);
    MQY_CALL(adapter_describe);

    /* settings.h */
    MQY_CALL(setting_describe);

    /* context.h */
    MQY_CALL(context_create);
    MQY_CALL(context_retain);
    MQY_CALL(context_release);
    MQY_CALL(context_sync);
    MQY_CALL(context_stats);

    /* queue.h */
    MQY_CALL(queue_create);
    MQY_CALL(queue_device);
    MQY_CALL(queue_retain);
    MQY_CALL(queue_release);
    MQY_CALL(queue_finish);
    MQY_CALL(queue_flush);
    MQY_CALL(queue_record);
    MQY_CALL(queue_wait);
    MQY_CALL(queue_callback);
    MQY_CALL(event_create);
    MQY_CALL(event_signal);
    MQY_CALL(event_timestamp);
    MQY_CALL(event_query);
    MQY_CALL(event_wait);
    MQY_CALL(event_retain);
    MQY_CALL(event_release);
    MQY_CALL(queue_pool_create);
    MQY_CALL(queue_pool_get);
    MQY_CALL(queue_pool_retain);
    MQY_CALL(queue_pool_release);

    /* buffer.h */
    MQY_CALL(buffer_create);
    MQY_CALL(sub_buffer_create);
    MQY_CALL(buffer_set_policy);
    MQY_CALL(buffer_size);
    MQY_CALL(buffer_retain);
    MQY_CALL(buffer_release);
    MQY_CALL(buffer_write);
    MQY_CALL(buffer_read);
    MQY_CALL(buffer_copy);
    MQY_CALL(buffer_fill);
    MQY_CALL(buffer_write_rect);
    MQY_CALL(buffer_read_rect);
    MQY_CALL(buffer_copy_rect);
    MQY_CALL(buffer_prefetch);
    MQY_CALL(buffer_discard);
    MQY_CALL(buffer_locate);

    /* access.h */
    MQY_CALL(buffer_map);
    MQY_CALL(buffer_unmap);
    MQY_CALL(buffer_acquire);
    MQY_CALL(queue_acquire);
    MQY_CALL(view_address);
    MQY_CALL(view_native);
    MQY_CALL(view_discarded);
    MQY_CALL(view_end);
    MQY_CALL(view_cancel);
    MQY_CALL(queue_launch);

    /* image.h */
    MQY_CALL(image_formats);
    MQY_CALL(image_limits);
    MQY_CALL(image_create);
    MQY_CALL(image_describe);
    MQY_CALL(image_set_policy);
    MQY_CALL(image_retain);
    MQY_CALL(image_release);
    MQY_CALL(image_write);
    MQY_CALL(image_read);
    MQY_CALL(image_copy);
    MQY_CALL(image_copy_from_buffer);
    MQY_CALL(image_copy_to_buffer);
    MQY_CALL(image_load);
    MQY_CALL(image_fill);
    MQY_CALL(image_prefetch);
    MQY_CALL(image_map);
    MQY_CALL(image_unmap);
    MQY_CALL(image_acquire);
    MQY_CALL(view_texture);
    MQY_CALL(view_surface);

    /* catalog.h */
    MQY_CALL(buffer_key);
    MQY_CALL(image_key);
    MQY_CALL(buffer_find);
    MQY_CALL(buffer_find_key);
    MQY_CALL(image_find);
    MQY_CALL(image_find_key);
    MQY_CALL(catalog_remove);
    MQY_CALL(catalog_remove_key);

    /* cache.h */
    MQY_CALL(cache_list);
    MQY_CALL(cache_clean);

    /* file.h */
    MQY_CALL(file_open);
    MQY_CALL(file_wrap);
    MQY_CALL(file_retain);
    MQY_CALL(file_release);
    MQY_CALL(file_describe);
    MQY_CALL(dtype_size);
    MQY_CALL(file_read);
    MQY_CALL(file_write);
    MQY_CALL(file_sync);
    MQY_CALL(file_transfer);
    MQY_CALL(file_cancel);

    /* pointer.h */
    MQY_CALL(pointer_allocate);
    MQY_CALL(pointer_free);
    MQY_CALL(pointer_describe);
    MQY_CALL(pointer_copy);
    MQY_CALL(pointer_copy_rect);
    MQY_CALL(pointer_fill);

    /* pool.h */
    MQY_CALL(queue_allocate);
    MQY_CALL(queue_free);
    MQY_CALL(pool_describe);
    MQY_CALL(pool_set_max_cached);
    MQY_CALL(pool_trim);

    /* stager.h */
    MQY_CALL(stager_create);
    MQY_CALL(stager_retain);
    MQY_CALL(stager_release);
    MQY_CALL(stager_size);
    MQY_CALL(stager_resize);
    MQY_CALL(stager_query);
    MQY_CALL(stager_acquire);
    MQY_CALL(stager_launch);

    /* native.h */
    MQY_CALL(device_find_native);
    MQY_CALL(context_native);
    MQY_CALL(queue_native);
    MQY_CALL(event_wrap);
    MQY_CALL(event_native);
    MQY_CALL(buffer_wrap);
    MQY_CALL(image_wrap);

    /* system_calls.h */
    MQY_CALL(system_calls_get);
    MQY_CALL(system_calls_set);

    /* checkpoint.h. These and the next are NULL unless libmemquay-checkpoint lies beside the library. */
    MQY_CALL(checkpoint_open);
    MQY_CALL(checkpoint_retain);
    MQY_CALL(checkpoint_release);
    MQY_CALL(checkpoint_describe);
    MQY_CALL(checkpoint_tensor);
    MQY_CALL(checkpoint_find);
    MQY_CALL(checkpoint_metadata);
    MQY_CALL(checkpoint_load);
    MQY_CALL(checkpoint_loaded_tensor);

    /* dlpack.h */
    MQY_CALL(dlpack_export);
    MQY_CALL(dlpack_export_versioned);

    /* paging.h */
    MQY_CALL(buffer_address);
    MQY_CALL(buffer_evict);
    MQY_CALL(buffer_set_priority);
    MQY_CALL(context_set_limit);

    /* sharing.h */
    MQY_CALL(buffer_send);
    MQY_CALL(buffer_receive);

    /* access.h */
    MQY_CALL(queue_end_views);

    /* blocks.h */
    MQY_CALL(buffer_write_blocks);
    MQY_CALL(buffer_read_blocks);
    MQY_CALL(buffer_copy_blocks);
    MQY_CALL(pointer_copy_blocks);
} mqy_api;

#undef MQY_CALL

typedef const mqy_api *mqy_api_get_function(uint32_t version);

/* The table, which lasts as long as the process. Pass MQY_API_TABLE_VERSION; a version that the library does
 * not have gives NULL. Where members are NULL, mqy_last_error() then says why. It starts no adapter. */
MQY_API const mqy_api *mqy_api_get(uint32_t version);

#ifdef __cplusplus
}
#endif

#endif
