/* The public calls that take or give objects, and so pass through the layers. Every table and wrapper in this
 * folder is made from these lists. A new call also gets a member at the end of mqy_api. */
#ifndef MEMQUAY_API_CALLS_H
#define MEMQUAY_API_CALLS_H

/* clang-format off */

/* X(name, parameters, arguments, roles), for those that return a result. The roles say which arguments are
 * handles, or hold some; validation.c defines them. */
#define EACH_CALL(X) \
    X(device_describe, (const mqy_device *device, mqy_device_info *info), (device, info), IN(device)) \
    X(context_create, (const mqy_context_desc *desc, mqy_context **context), (desc, context), \
      OUT(context) WITH_DEVICES(desc)) \
    X(context_sync, (mqy_context *context), (context), IN(context)) \
    X(context_stats, (mqy_context *context, mqy_stats *stats), (context, stats), IN(context)) \
    X(queue_create, (mqy_context *context, mqy_device *device, const mqy_queue_desc *desc, \
      mqy_queue **queue), (context, device, desc, queue), OUT(queue) IN(context) IN(device)) \
    X(queue_finish, (mqy_queue *queue), (queue), IN(queue)) \
    X(queue_flush, (mqy_queue *queue), (queue), IN(queue)) \
    X(queue_record, (mqy_queue *queue, mqy_event **event), (queue, event), OUT(event) IN(queue)) \
    X(queue_wait, (mqy_queue *queue, mqy_event *event), (queue, event), IN(queue) IN(event)) \
    X(queue_callback, (mqy_queue *queue, mqy_host_function *function, void *user), \
      (queue, function, user), IN(queue)) \
    X(event_create, (mqy_context *context, mqy_event **event), (context, event), OUT(event) IN(context)) \
    X(event_signal, (mqy_event *event), (event), IN(event)) \
    X(event_timestamp, (mqy_event *event, uint64_t *nanoseconds), (event, nanoseconds), IN(event)) \
    X(event_query, (mqy_event *event), (event), IN(event)) \
    X(event_wait, (mqy_event *event), (event), IN(event)) \
    X(queue_pool_create, (mqy_context *context, mqy_device *device, const mqy_queue_desc *desc, \
      size_t count, mqy_queue_pool **queues), (context, device, desc, count, queues), \
      OUT(queues) IN(context) IN(device)) \
    X(queue_pool_get, (mqy_queue_pool *pool, mqy_queue **queue), (pool, queue), OUT(queue) IN(pool)) \
    X(buffer_create, (mqy_context *context, const mqy_buffer_desc *desc, mqy_buffer **buffer), \
      (context, desc, buffer), OUT(buffer) IN(context) WITH_SOURCE(desc)) \
    X(sub_buffer_create, (mqy_buffer *parent, uint64_t offset, uint64_t size, mqy_buffer **buffer), \
      (parent, offset, size, buffer), OUT(buffer) IN(parent)) \
    X(buffer_set_policy, (mqy_buffer *buffer, mqy_policy policy), (buffer, policy), IN(buffer)) \
    X(buffer_write, (mqy_queue *queue, mqy_buffer *to, uint64_t offset, uint64_t size, const void *from), \
      (queue, to, offset, size, from), IN(queue) IN(to)) \
    X(buffer_read, (mqy_queue *queue, mqy_buffer *from, uint64_t offset, uint64_t size, void *to), \
      (queue, from, offset, size, to), IN(queue) IN(from)) \
    X(buffer_copy, (mqy_queue *queue, mqy_buffer *to, uint64_t to_offset, mqy_buffer *from, \
      uint64_t from_offset, uint64_t size), (queue, to, to_offset, from, from_offset, size), \
      IN(queue) IN(to) IN(from)) \
    X(buffer_fill, (mqy_queue *queue, mqy_buffer *to, uint64_t offset, uint64_t size, const void *pattern, \
      size_t pattern_size), (queue, to, offset, size, pattern, pattern_size), IN(queue) IN(to)) \
    X(buffer_write_rect, (mqy_queue *queue, mqy_buffer *to, const void *from, const mqy_rect *rect), \
      (queue, to, from, rect), IN(queue) IN(to)) \
    X(buffer_read_rect, (mqy_queue *queue, mqy_buffer *from, void *to, const mqy_rect *rect), \
      (queue, from, to, rect), IN(queue) IN(from)) \
    X(buffer_copy_rect, (mqy_queue *queue, mqy_buffer *to, mqy_buffer *from, const mqy_rect *rect), \
      (queue, to, from, rect), IN(queue) IN(to) IN(from)) \
    X(buffer_prefetch, (mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size), \
      (queue, buffer, offset, size), IN(queue) IN(buffer)) \
    X(buffer_discard, (mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size), \
      (queue, buffer, offset, size), IN(queue) IN(buffer)) \
    X(buffer_locate, (mqy_buffer *buffer, uint64_t offset, uint64_t size, mqy_range_info *info), \
      (buffer, offset, size, info), IN(buffer)) \
    X(buffer_map, (mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size, \
      mqy_access access, void **address), (queue, buffer, offset, size, access, address), \
      IN(queue) MAPS(buffer, address)) \
    X(buffer_unmap, (mqy_queue *queue, mqy_buffer *buffer, void *address), (queue, buffer, address), \
      IN(queue) UNMAPS(buffer, address)) \
    X(buffer_acquire, (mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size, \
      mqy_access access, mqy_view **view), (queue, buffer, offset, size, access, view), \
      OUT(view) IN(queue) IN(buffer)) \
    X(queue_acquire, (mqy_queue *queue, const mqy_view_desc *descs, size_t count, uint64_t timeout_ms, \
      mqy_view **views), (queue, descs, count, timeout_ms, views), \
      OUT_VIEWS(views, count) IN(queue) WITH_VIEWS(descs, count)) \
    X(view_native, (const mqy_view *view, void **handle, uint64_t *offset), (view, handle, offset), \
      IN(view)) \
    X(view_end, (mqy_view *view), (view), ENDS(view)) \
    X(queue_end_views, (mqy_queue *queue, mqy_view *const *views, size_t count), (queue, views, count), \
      IN(queue) ENDS_VIEWS(views, count)) \
    X(view_cancel, (mqy_view *view), (view), ENDS(view)) \
    X(queue_launch, (mqy_queue *queue, const mqy_view_desc *descs, size_t count, \
      mqy_launch_function *launch, void *user), (queue, descs, count, launch, user), \
      IN(queue) WITH_VIEWS(descs, count) LAUNCHES(launch, user, count)) \
    X(image_formats, (mqy_context *context, mqy_device *device, mqy_image_type type, \
      mqy_image_usage usage, mqy_image_format *formats, size_t capacity, size_t *count), \
      (context, device, type, usage, formats, capacity, count), IN(context) IN(device)) \
    X(image_limits, (mqy_context *context, mqy_device *device, mqy_image_info *info), \
      (context, device, info), IN(context) IN(device)) \
    X(image_create, (mqy_context *context, const mqy_image_desc *desc, mqy_image **image), \
      (context, desc, image), OUT(image) IN(context) WITH_SOURCE(desc)) \
    X(image_describe, (const mqy_image *image, mqy_image_info *info), (image, info), IN(image)) \
    X(image_set_policy, (mqy_image *image, mqy_policy policy), (image, policy), IN(image)) \
    X(image_write, (mqy_queue *queue, mqy_image *to, const mqy_image_region *region, const void *from, \
      uint64_t row_pitch, uint64_t slice_pitch), (queue, to, region, from, row_pitch, slice_pitch), \
      IN(queue) IN(to)) \
    X(image_read, (mqy_queue *queue, mqy_image *from, const mqy_image_region *region, void *to, \
      uint64_t row_pitch, uint64_t slice_pitch), (queue, from, region, to, row_pitch, slice_pitch), \
      IN(queue) IN(from)) \
    X(image_copy, (mqy_queue *queue, mqy_image *to, const mqy_image_region *to_region, mqy_image *from, \
      const mqy_image_region *from_region), (queue, to, to_region, from, from_region), \
      IN(queue) IN(to) IN(from)) \
    X(image_copy_from_buffer, (mqy_queue *queue, mqy_image *to, const mqy_image_region *region, \
      mqy_buffer *from, uint64_t offset, uint64_t row_pitch, uint64_t slice_pitch), \
      (queue, to, region, from, offset, row_pitch, slice_pitch), IN(queue) IN(to) IN(from)) \
    X(image_copy_to_buffer, (mqy_queue *queue, mqy_image *from, const mqy_image_region *region, \
      mqy_buffer *to, uint64_t offset, uint64_t row_pitch, uint64_t slice_pitch), \
      (queue, from, region, to, offset, row_pitch, slice_pitch), IN(queue) IN(from) IN(to)) \
    X(image_load, (mqy_queue *queue, mqy_image *to, const mqy_image_region *region, mqy_file *from, \
      uint64_t offset, uint64_t row_pitch, uint64_t slice_pitch), \
      (queue, to, region, from, offset, row_pitch, slice_pitch), IN(queue) IN(to) IN(from)) \
    X(image_fill, (mqy_queue *queue, mqy_image *to, const mqy_image_region *region, \
      const mqy_color *color), (queue, to, region, color), IN(queue) IN(to)) \
    X(image_prefetch, (mqy_queue *queue, mqy_image *image), (queue, image), IN(queue) IN(image)) \
    X(image_map, (mqy_queue *queue, mqy_image *image, const mqy_image_region *region, mqy_access access, \
      void **address, uint64_t *row_pitch, uint64_t *slice_pitch), \
      (queue, image, region, access, address, row_pitch, slice_pitch), IN(queue) MAPS(image, address)) \
    X(image_unmap, (mqy_queue *queue, mqy_image *image, void *address), (queue, image, address), \
      IN(queue) UNMAPS(image, address)) \
    X(image_acquire, (mqy_queue *queue, mqy_image *image, mqy_access access, mqy_view **view), \
      (queue, image, access, view), OUT(view) IN(queue) IN(image)) \
    X(view_texture, (const mqy_view *view, const mqy_sampling *sampling, uint64_t *texture), \
      (view, sampling, texture), IN(view)) \
    X(view_surface, (const mqy_view *view, uint64_t *surface), (view, surface), IN(view)) \
    X(buffer_key, (mqy_buffer *buffer, uint64_t *key), (buffer, key), IN(buffer)) \
    X(image_key, (mqy_image *image, uint64_t *key), (image, key), IN(image)) \
    X(buffer_find, (mqy_context *context, const char *name, mqy_buffer **buffer), (context, name, buffer), \
      OUT(buffer) IN(context) NAMED(name)) \
    X(buffer_find_key, (mqy_context *context, uint64_t key, mqy_buffer **buffer), (context, key, buffer), \
      OUT(buffer) IN(context)) \
    X(image_find, (mqy_context *context, const char *name, mqy_image **image), (context, name, image), \
      OUT(image) IN(context) NAMED(name)) \
    X(image_find_key, (mqy_context *context, uint64_t key, mqy_image **image), (context, key, image), \
      OUT(image) IN(context)) \
    X(catalog_remove, (mqy_context *context, const char *name), (context, name), IN(context)) \
    X(catalog_remove_key, (mqy_context *context, uint64_t key), (context, key), IN(context)) \
    X(file_open, (mqy_context *context, const char *path, mqy_file_flags flags, mqy_file **file), \
      (context, path, flags, file), OUT(file) IN(context) NAMED(path)) \
    X(file_wrap, (mqy_context *context, int descriptor, mqy_file_flags flags, mqy_file **file), \
      (context, descriptor, flags, file), OUT(file) IN(context)) \
    X(file_describe, (mqy_file *file, mqy_file_info *info), (file, info), IN(file)) \
    X(file_read, (mqy_queue *queue, mqy_file *file, const mqy_segment *segments, size_t count), \
      (queue, file, segments, count), IN(queue) IN(file) WITH_SEGMENTS(segments, count)) \
    X(file_write, (mqy_queue *queue, mqy_file *file, const mqy_segment *segments, size_t count), \
      (queue, file, segments, count), IN(queue) IN(file) WITH_SEGMENTS(segments, count)) \
    X(file_sync, (mqy_queue *queue, mqy_file *file), (queue, file), IN(queue) IN(file)) \
    X(file_transfer, (mqy_queue *queue, mqy_file *file, const mqy_file_transfer_desc *desc), \
      (queue, file, desc), IN(queue) IN(file) WITH_TRANSFER(desc)) \
    X(file_cancel, (mqy_file *file), (file), IN(file)) \
    X(pointer_allocate, (mqy_context *context, mqy_device *device, mqy_pointer_kind kind, uint64_t size, \
      void **pointer), (context, device, kind, size, pointer), CLEARS(pointer) IN(context) IN(device)) \
    X(pointer_free, (mqy_context *context, void *pointer), (context, pointer), IN(context)) \
    X(pointer_describe, (mqy_context *context, const void *pointer, mqy_pointer_info *info), \
      (context, pointer, info), IN(context)) \
    X(pointer_copy, (mqy_queue *queue, void *to, const void *from, uint64_t size), \
      (queue, to, from, size), IN(queue)) \
    X(pointer_copy_rect, (mqy_queue *queue, void *to, const void *from, const mqy_rect *rect), \
      (queue, to, from, rect), IN(queue)) \
    X(pointer_fill, (mqy_queue *queue, void *to, uint64_t size, const void *pattern, size_t pattern_size), \
      (queue, to, size, pattern, pattern_size), IN(queue)) \
    X(queue_allocate, (mqy_queue *queue, mqy_pointer_kind kind, uint64_t size, void **pointer), \
      (queue, kind, size, pointer), CLEARS(pointer) IN(queue)) \
    X(queue_free, (mqy_queue *queue, void *pointer), (queue, pointer), IN(queue)) \
    X(pool_describe, (mqy_context *context, mqy_device *device, mqy_pointer_kind kind, \
      mqy_pool_info *info), (context, device, kind, info), IN(context) IN(device)) \
    X(pool_set_max_cached, (mqy_context *context, mqy_device *device, mqy_pointer_kind kind, \
      uint64_t bytes), (context, device, kind, bytes), IN(context) IN(device)) \
    X(pool_trim, (mqy_context *context, mqy_device *device, mqy_pointer_kind kind, uint64_t keep_bytes), \
      (context, device, kind, keep_bytes), IN(context) IN(device)) \
    X(stager_create, (mqy_context *context, mqy_device *device, uint64_t size, mqy_stager **stager), \
      (context, device, size, stager), OUT(stager) IN(context) IN(device)) \
    X(stager_resize, (mqy_stager *stager, uint64_t size), (stager, size), IN(stager)) \
    X(stager_query, (mqy_stager *stager, uint64_t size), (stager, size), IN(stager)) \
    X(stager_acquire, (mqy_queue *queue, mqy_stager *stager, const void *data, uint64_t size, \
      mqy_view **view), (queue, stager, data, size, view), OUT(view) IN(queue) IN(stager)) \
    X(stager_launch, (mqy_queue *queue, mqy_stager *stager, const void *data, uint64_t size, \
      const mqy_view_desc *descs, size_t count, mqy_launch_function *launch, void *user), \
      (queue, stager, data, size, descs, count, launch, user), \
      IN(queue) IN(stager) WITH_VIEWS(descs, count) LAUNCHES(launch, user, count + 1)) \
    X(context_native, (mqy_context *context, mqy_device *device, void **native), \
      (context, device, native), IN(context) IN(device)) \
    X(queue_native, (mqy_queue *queue, void **stream), (queue, stream), IN(queue)) \
    X(event_wrap, (mqy_context *context, mqy_device *device, void *native, uint32_t flags, \
      mqy_event **event), (context, device, native, flags, event), OUT(event) IN(context) IN(device)) \
    X(event_native, (mqy_event *event, void **native), (event, native), CLEARS(native) IN(event)) \
    X(buffer_wrap, (mqy_context *context, const mqy_wrap_desc *desc, mqy_buffer **buffer), \
      (context, desc, buffer), OUT(buffer) IN(context) WITH_DEVICE(desc)) \
    X(image_wrap, (mqy_context *context, const mqy_image_desc *desc, const mqy_wrap_desc *wrap, \
      mqy_image **image), (context, desc, wrap, image), \
      OUT(image) IN(context) WITH_SOURCE(desc) WITH_DEVICE(wrap)) \
    X(buffer_address, (mqy_buffer *buffer, mqy_device *device, void **address), (buffer, device, address), \
      CLEARS(address) IN(buffer) IN(device)) \
    X(buffer_evict, (mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size), \
      (queue, buffer, offset, size), IN(queue) IN(buffer)) \
    X(buffer_set_priority, (mqy_buffer *buffer, int32_t priority), (buffer, priority), IN(buffer)) \
    X(context_set_limit, (mqy_context *context, mqy_device *device, mqy_pointer_kind kind, uint64_t bytes), \
      (context, device, kind, bytes), IN(context) IN(device)) \
    X(buffer_send, (mqy_queue *queue, mqy_buffer *buffer, int socket), (queue, buffer, socket), \
      IN(queue) IN(buffer)) \
    X(buffer_receive, (mqy_context *context, int socket, mqy_buffer **buffer), (context, socket, buffer), \
      OUT(buffer) IN(context)) \
    X(buffer_write_blocks, (mqy_queue *queue, mqy_buffer *to, const void *from, const mqy_block *blocks, \
      size_t count), (queue, to, from, blocks, count), IN(queue) IN(to)) \
    X(buffer_read_blocks, (mqy_queue *queue, mqy_buffer *from, void *to, const mqy_block *blocks, \
      size_t count), (queue, from, to, blocks, count), IN(queue) IN(from)) \
    X(buffer_copy_blocks, (mqy_queue *queue, mqy_buffer *to, mqy_buffer *from, const mqy_block *blocks, \
      size_t count), (queue, to, from, blocks, count), IN(queue) IN(to) IN(from)) \
    X(pointer_copy_blocks, (mqy_queue *queue, void *to, const void *from, const mqy_block *blocks, \
      size_t count), (queue, to, from, blocks, count), IN(queue))

/* X(result type, name, parameter type, parameter), for those that ask one thing of a handle. */
#define EACH_GETTER(X) \
    X(mqy_device *, queue_device, const mqy_queue *, queue) \
    X(uint64_t, buffer_size, const mqy_buffer *, buffer) \
    X(void *, view_address, const mqy_view *, view) \
    X(int, view_discarded, const mqy_view *, view) \
    X(uint64_t, stager_size, mqy_stager *, stager)

/* X(type), for those that have a retain and a release. */
#define EACH_COUNTED(X) \
    X(context) X(queue) X(event) X(queue_pool) X(buffer) X(image) X(file) X(stager)

/* clang-format on */

#endif
