/* Paging, and control over what is on a device.
 *
 * On a device with MQY_DEVICE_PAGING, a buffer is paged if it has a fixed address, or spans more than two
 * pages and is larger than a quarter of what the device may hold. Only the pages that are used then have
 * memory. A transfer, fill or file command on it may be larger than the device, and goes in pieces; only
 * views must fit. A context with an allocator pages nothing. */
#ifndef MEMQUAY_PAGING_H
#define MEMQUAY_PAGING_H

#include <memquay/pointer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The address of the first byte of a buffer or sub-buffer with MQY_BUFFER_FIXED_ADDRESS; NULL if its root is
 * empty. It is no command, so it works during a graph capture. For a buffer without that flag it gives
 * MQY_ERROR_INVALID_ARGUMENT. */
MQY_API mqy_result mqy_buffer_address(mqy_buffer *buffer, mqy_device *device, void **address);

/* Takes the range off the queue's device, behind its uses, and gives the freed memory to the driver. It is
 * done when the queue has been finished, which reports a write-back that has failed. Contents are kept,
 * unless the range is all of a scratch buffer. MQY_ERROR_BUSY if a view of the range is open.
 * mqy_buffer_prefetch is its opposite.
 *
 * Memory stays if it also holds bytes outside the range, is used again meanwhile, is borrowed or the buffer's
 * host memory, or is shared with another process. */
MQY_API mqy_result mqy_buffer_evict(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size);

/* Lower priorities leave a tier first. The default is 0. A sub-buffer has its root's, and is
 * MQY_ERROR_INVALID_ARGUMENT. */
MQY_API mqy_result mqy_buffer_set_priority(mqy_buffer *buffer, int32_t priority);

/* Changes a tier's limit, which kind and device name as they name a pool. 0 means the setting or the default,
 * as in the context's descriptor. It returns once what can leave has. It waits for that as any call that
 * needs room does, and returns the failure of a write-back; the new limit holds even then. */
MQY_API mqy_result mqy_context_set_limit(mqy_context *context, mqy_device *device, mqy_pointer_kind kind,
                                         uint64_t bytes);

#ifdef __cplusplus
}
#endif

#endif
