/* Direct access to a buffer's bytes: mappings for the host, and views for the caller's own kernels.
 *
 * A mapping or view is open from its call until the call that closes it. Meanwhile a conflicting
 * command or access gets MQY_ERROR_BUSY, except that views on one queue never conflict with each
 * other: a kernel may take the same buffer twice. An empty mapping or view has a NULL address.
 * Opening one is a command, and may be refused as buffer.h says of transfers. */
#ifndef MEMQUAY_ACCESS_H
#define MEMQUAY_ACCESS_H

#include <memquay/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t mqy_access;
#define MQY_ACCESS_READ 1u
#define MQY_ACCESS_WRITE 2u /* bytes that the caller leaves alone keep their values */
/* With WRITE: the caller writes all of it, so nothing is fetched. It finds zeros there, or bytes that the
 * object once had, and never another object's. */
#define MQY_ACCESS_DISCARD 4u
/* These two are for mqy_buffer_acquire alone.
 * With READ: for code that cannot be kept from writing. Others may read beside the view, and the range counts
 * as written when it ends. Where the buffer must not be written, or such a view is open on another device,
 * the view is of a copy. */
#define MQY_ACCESS_MAY_WRITE 0x100u
/* It returns only when the device has got there, so that any stream may use the view at once. */
#define MQY_ACCESS_BLOCKING 0x200u

/* ---- Mappings ---- */

/* Opens a range to the host, until mqy_buffer_unmap. The address is returned at once, and may be used when
 * the command has completed without failure. It lies in the buffer's own memory where the host can use that,
 * and otherwise in pooled pinned memory. */
MQY_API mqy_result mqy_buffer_map(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                                  mqy_access access, void **address);
/* Closes a mapping. The host must have done with the address when the queue gets here. It takes the buffer
 * that was mapped, and any queue of its context. Mappings that share an address are unmapped last in, first
 * out. A mapping that failed writes nothing back. An address that is not mapped through that buffer is
 * MQY_ERROR_INVALID_ARGUMENT. If it is refused, the mapping stays open. */
MQY_API mqy_result mqy_buffer_unmap(mqy_queue *queue, mqy_buffer *buffer, void *address);

/* ---- Views ---- */

/* Makes the range valid on the queue's device for all that the caller then puts on the queue's native stream,
 * and keeps it there until the view ends. It includes a flush, and fails if the range is lost. A buffer's
 * address may change whenever no view is open. The view keeps the buffer and the queue alive, and the caller
 * ends or cancels it.
 *
 * What a discarding view writes counts once it has ended; until then, acquiring those bytes again fetches
 * their old values. */
MQY_API mqy_result mqy_buffer_acquire(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                                      mqy_access access, mqy_view **view);

typedef struct mqy_view_desc {
    size_t struct_size;
    mqy_buffer *buffer;
    uint64_t offset, size;
    mqy_access access;
    uint32_t flags;   /* must be zero */
    mqy_image *image; /* all of an image, in place of buffer, offset and size */
} mqy_view_desc;

#define MQY_WAIT_FOREVER UINT64_MAX

/* Acquires one view for each descriptor, or none. Descriptors may overlap: bytes that any of them keeps are
 * fetched, and bytes that any writes count as written. While views or mappings are in the way, it waits up to
 * timeout_ms for other threads to close them, and then gives MQY_ERROR_BUSY. views has room for count. */
MQY_API mqy_result mqy_queue_acquire(mqy_queue *queue, const mqy_view_desc *descs, size_t count,
                                     uint64_t timeout_ms, mqy_view **views);

/* The device address of its first byte. NULL for an empty view, for an image, and where memory has handles,
 * not addresses. */
MQY_API void *mqy_view_address(const mqy_view *view);
/* Lends the adapter's allocation or image (see native.h) until the view ends, and gives the view's offset in
 * it. Other buffers may share the allocation. */
MQY_API mqy_result mqy_view_native(const mqy_view *view, void **handle, uint64_t *offset);
/* Whether it is of a scratch object that has been evicted, and has bytes that nothing has written since. */
MQY_API int mqy_view_discarded(const mqy_view *view);

/* Ends the view behind the work now on the native stream, and frees it. Under a graph capture, that takes
 * effect once the capture ends. If it is refused, the view stays open. */
MQY_API mqy_result mqy_view_end(mqy_view *view);
/* Ends views that were acquired on the queue, all or none, at the cost of one. They end as one command: if
 * that fails, all that they were writing is lost. */
MQY_API mqy_result mqy_queue_end_views(mqy_queue *queue, mqy_view *const *views, size_t count);
/* Ends the view unused, and frees it: the contents stay as they were. For a stager's, it is mqy_view_end. */
MQY_API mqy_result mqy_view_cancel(mqy_view *view);

/* Puts the caller's work on the stream, and returns MQY_OK or the reason why not. The views last for
 * the call. If status is a failure, such as a lost range, it must only clean up. It may run on any
 * thread, where no native context need be current, and may queue commands. Its waits are treated as
 * those of mqy_queue_callback's function are. */
typedef mqy_result mqy_launch_function(void *user, mqy_result status, void *stream,
                                       const mqy_view *const *views);

/* Acquire, launch and end as one command, which needs no flush. Unless it is refused, it calls launch exactly
 * once, when the queue gets there: before it returns, if nothing is in the way. If launch fails, the command
 * does, and the ranges that it was to write are lost. The views are in the order of descs, and launch does
 * not end them. */
MQY_API mqy_result mqy_queue_launch(mqy_queue *queue, const mqy_view_desc *descs, size_t count,
                                    mqy_launch_function *launch, void *user);

#ifdef __cplusplus
}
#endif

#endif
