/* Plain pointers: memory at a fixed address, which Memquay neither tracks nor moves. Order its uses
 * across queues with events. */
#ifndef MEMQUAY_POINTER_H
#define MEMQUAY_POINTER_H

#include <memquay/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum mqy_pointer_kind {
    MQY_POINTER_PAGEABLE = 0, /* ordinary host memory; also whatever no device of the context knows */
    MQY_POINTER_DEVICE,
    MQY_POINTER_PINNED, /* host memory that the context's devices copy at full speed */
    MQY_POINTER_SHARED  /* for the host and one device; the driver moves its pages */
} mqy_pointer_kind;

/* Allocates memory that is aligned to 256 bytes and not cleared. It lasts until it is freed, or the context
 * is gone. Pinned and pageable memory need no device; size 0 gives NULL. MQY_ERROR_UNSUPPORTED where the
 * device has no addresses, or no shared memory. */
MQY_API mqy_result mqy_pointer_allocate(mqy_context *context, mqy_device *device, mqy_pointer_kind kind,
                                        uint64_t size, void **pointer);
/* Frees it. It does not wait, and accepts NULL. Pending commands and wrapped objects that use the memory
 * keep it, in any context. Memquay cannot see the caller's own kernels: free behind those with
 * mqy_queue_free. Anything but the start of one of the context's live allocations is
 * MQY_ERROR_INVALID_ARGUMENT. */
MQY_API mqy_result mqy_pointer_free(mqy_context *context, void *pointer);

typedef struct mqy_pointer_info {
    size_t struct_size;
    mqy_device *device; /* NULL for pageable and pinned memory */
    void *start;        /* of its allocation; NULL for pageable memory that is not Memquay's */
    uint64_t size;
    mqy_pointer_kind kind;
    uint32_t flags; /* zero */
} mqy_pointer_info;

/* Describes any address: inside one of our allocations, or one that the caller got from a driver. Memory
 * of a device outside the context is MQY_ERROR_INVALID_ARGUMENT, where the driver can tell. */
MQY_API mqy_result mqy_pointer_describe(mqy_context *context, const void *pointer, mqy_pointer_info *info);

/* Copies between pointers of any kind, and of any device of the queue's context. They must not overlap. A
 * range that leaves a known allocation is MQY_ERROR_OUT_OF_RANGE. A pageable source is read as by
 * mqy_buffer_write. */
MQY_API mqy_result mqy_pointer_copy(mqy_queue *queue, void *to, const void *from, uint64_t size);
/* The same for a rect, whose origins count from the pointers. The two sides may interleave. */
MQY_API mqy_result mqy_pointer_copy_rect(mqy_queue *queue, void *to, const void *from, const mqy_rect *rect);
/* As mqy_buffer_fill, for such a pointer. */
MQY_API mqy_result mqy_pointer_fill(mqy_queue *queue, void *to, uint64_t size, const void *pattern,
                                    size_t pattern_size);

#ifdef __cplusplus
}
#endif

#endif
