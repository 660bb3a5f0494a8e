/* Sharing objects with code that uses a driver directly.
 *
 *             in                                 out
 *   device    mqy_device_find_native             mqy_device_info
 *   context   mqy_context_desc.native_contexts   mqy_context_native
 *   stream    mqy_queue_desc.native_stream       mqy_queue_native
 *   event     mqy_event_wrap                     mqy_event_native
 *   memory    mqy_buffer_wrap                    mqy_view_native
 *   image     mqy_image_wrap                     mqy_view_native
 *
 *             CUDA                      Level Zero                            OpenCL
 *   device    CUdevice, as an integer   ze_device_handle_t                    cl_device_id
 *   context   CUcontext                 ze_context_handle_t                   cl_context
 *   stream    CUstream                  an immediate ze_command_list_handle_t cl_command_queue
 *   event     CUevent                   ze_event_handle_t                     cl_event
 *   memory    CUdeviceptr               a pointer                             cl_mem
 *   image     CUarray                   ze_image_handle_t                     cl_mem
 *
 * A host device's image is the address of its packed pixels.
 *
 * A call that is refused has not taken over what it was to own. */
#ifndef MEMQUAY_NATIVE_H
#define MEMQUAY_NATIVE_H

#include <memquay/image.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Memquay destroys the native object when it has done with it. Without this flag, it is borrowed. */
#define MQY_NATIVE_OWNED 0x100u

/* The device of that adapter ("cuda") with that handle, or MQY_ERROR_NOT_FOUND. */
MQY_API mqy_result mqy_device_find_native(const char *adapter, void *native, mqy_device **device);

/* Lends a device's native context for as long as the context lives. NULL if the adapter has none. */
MQY_API mqy_result mqy_context_native(mqy_context *context, mqy_device *device, void **native);

/* Flushes, and lends the native stream for as long as the queue lives. After further commands, flush
 * again before putting work on it. A Level Zero list takes one thread at a time, and every command on the
 * queue uses it: where threads share a queue, put work on it from mqy_queue_launch. */
MQY_API mqy_result mqy_queue_native(mqy_queue *queue, void **stream);

/* Makes an event, which the caller releases. It completes with a native event of the device, as that is
 * recorded now. Once that has completed and this event is released, a borrowed one is free to destroy; if
 * this is released earlier, keep it until the work that waited has completed. A native stream waits for it,
 * so it must not depend on later work on the device. flags is 0 or MQY_NATIVE_OWNED. */
MQY_API mqy_result mqy_event_wrap(mqy_context *context, mqy_device *device, void *native, uint32_t flags,
                                  mqy_event **event);
/* Flushes up to the event, and lends a recorded native event for as long as the event lives; on Level
 * Zero, keep the event until the work that waits for it has completed. An event that the host signals has
 * none: MQY_ERROR_UNSUPPORTED. */
MQY_API mqy_result mqy_event_native(mqy_event *event, void **native);

/* result is MQY_OK if borrowed memory holds the buffer's last contents; else mqy_last_error() says why
 * not. All such calls share one thread of Memquay's, but for a release in an exit handler, which may call it
 * itself. They may call the API, and should be short. */
typedef void mqy_release_function(void *user, mqy_result result);

typedef struct mqy_wrap_desc {
    size_t struct_size;
    mqy_device *device; /* NULL: memory is a host address */
    void *memory;       /* else a native allocation of the device, with no work pending on it */
    uint64_t offset;    /* of the buffer in that */
    uint64_t size;
    const char *name;
    mqy_release_function *released; /* optional */
    void *user;
    uint64_t flags; /* MQY_BUFFER_KERNEL_READ_ONLY, MQY_BUFFER_SKIP_SYSTEM_MEMORY, MQY_NATIVE_OWNED */
} mqy_wrap_desc;

/* Makes a buffer over the caller's memory, which holds its first contents. The caller releases it. Host
 * memory is imported or pinned where the driver can, and staged where not; it is mapped at its own address,
 * and a mapping brings it up to date. MQY_ERROR_BUSY if any of the bytes are wrapped already, in any context.
 *
 * Borrowed memory is Memquay's until the buffer's last use has completed and it has been brought up to date.
 * Then released is called. Without that function, the buffer's last release (which may be that of a
 * sub-buffer, or a view's end) blocks until then. Where it would wait for the function that calls it, or for
 * a graph capture, it returns at once, and mqy_queue_finish on that function's or that capture's queue waits
 * in its place. It is never evicted, and counts in no limit.
 *
 * Owned memory is adopted: it counts and is evicted as Memquay's own is, is freed then or at the end, and
 * never blocks. On the host it must come from malloc, and is not pinned. */
MQY_API mqy_result mqy_buffer_wrap(mqy_context *context, const mqy_wrap_desc *desc, mqy_buffer **buffer);

/* The same for an image, which desc describes, without initial data, pitches or a source. Its policy is
 * normal or immutable, and can be raised. wrap->memory is a native image of that description, or packed
 * pixels on the host. Its offset, size and name are zero, and its one flag is MQY_NATIVE_OWNED. A Level Zero
 * image cannot be asked what it is, so there desc is taken on trust. */
MQY_API mqy_result mqy_image_wrap(mqy_context *context, const mqy_image_desc *desc, const mqy_wrap_desc *wrap,
                                  mqy_image **image);

#ifdef __cplusplus
}
#endif

#endif
