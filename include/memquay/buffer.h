/* Buffers and views.
 *
 * A buffer belongs to a context, and any of its queues may use it. It takes memory on a device at
 * its first use there, contiguous and aligned to 256 bytes. Bytes never written read as zero. */
#ifndef MEMQUAY_BUFFER_H
#define MEMQUAY_BUFFER_H

#include <memquay/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum mqy_policy {
    MQY_POLICY_NORMAL = 0,
    /* Reserved for spilling: these are refused with MQY_ERROR_UNSUPPORTED. */
    MQY_POLICY_IMMUTABLE,
    MQY_POLICY_PERSISTENT,
    MQY_POLICY_SCRATCH
} mqy_policy;

typedef struct mqy_buffer_desc {
    size_t struct_size;
    uint64_t size;
    const void *initial_data; /* copied before the call returns; NULL: reads as zeros */
    const char *name;         /* optional; copied, and used in errors */
    mqy_policy policy;
    uint32_t flags; /* must be zero */
} mqy_buffer_desc;

/* Takes no device memory yet, so a full device shows at the buffer's first use. */
MQY_API mqy_result mqy_buffer_create(mqy_context *context, const mqy_buffer_desc *desc, mqy_buffer **buffer);
/* 0 for NULL. */
MQY_API uint64_t mqy_buffer_size(const mqy_buffer *buffer);
MQY_API void mqy_buffer_retain(mqy_buffer *buffer);
/* Its memory is reused only after the commands that use it have completed. */
MQY_API void mqy_buffer_release(mqy_buffer *buffer);

/* Copies from host memory. After a write or a copy, the bytes are valid on the queue's device. */
MQY_API mqy_result mqy_buffer_write(mqy_queue *queue, mqy_buffer *to, uint64_t offset, uint64_t size,
                                    const void *from);
/* Copies to host memory, which holds the bytes once the command has completed without failure. */
MQY_API mqy_result mqy_buffer_read(mqy_queue *queue, mqy_buffer *from, uint64_t offset, uint64_t size,
                                   void *to);
/* Copies between buffers, or within one. Source and destination must not overlap. */
MQY_API mqy_result mqy_buffer_copy(mqy_queue *queue, mqy_buffer *to, uint64_t to_offset, mqy_buffer *from,
                                   uint64_t from_offset, uint64_t size);

typedef uint32_t mqy_access;
#define MQY_ACCESS_READ 1u
#define MQY_ACCESS_WRITE 2u   /* bytes that the caller leaves alone keep their values */
#define MQY_ACCESS_DISCARD 4u /* with WRITE: the caller writes all of it, so nothing is fetched */

/* For the caller's own kernels: makes the range valid on the queue's device for all that the caller
 * then puts on the queue's native stream, and keeps it there until the view ends. It includes a
 * flush, and fails if the range is lost. A buffer's address may change whenever no view is open.
 *
 * While the view is open, a conflicting command or view gets MQY_ERROR_BUSY, except that views on one
 * queue never conflict with each other: a kernel may take the same buffer twice. What a discarding
 * view writes counts once it has ended; until then, acquiring those bytes fetches their old values. */
MQY_API mqy_result mqy_buffer_acquire(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                                      mqy_access access, mqy_view **view);
/* NULL for an empty view, and where memory has handles, not addresses. */
MQY_API void *mqy_view_address(const mqy_view *view);
/* The adapter's allocation, and the view's offset in it. */
MQY_API mqy_result mqy_view_native(const mqy_view *view, void **handle, uint64_t *offset);
/* Ends the view behind the work now on the native stream, and frees it. If that is refused, the view
 * stays open. */
MQY_API mqy_result mqy_view_end(mqy_view *view);
/* Ends the view unused, and frees it: the contents stay as they were. */
MQY_API mqy_result mqy_view_cancel(mqy_view *view);

#ifdef __cplusplus
}
#endif

#endif
