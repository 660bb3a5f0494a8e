/* Sharing a buffer's device memory between processes, on a device with MQY_DEVICE_SHARING.
 *
 * The socket is a connected Unix socket of the caller's, of type SOCK_STREAM or SOCK_SEQPACKET; any other
 * descriptor is MQY_ERROR_INVALID_ARGUMENT. Both calls wait for it, even if it is non-blocking, for as long
 * as its SO_SNDTIMEO or SO_RCVTIMEO allows. A buffer is one message, which needs no reply, so the caller's
 * own bytes may come before and after it. Threads that share a socket take turns.
 *
 * A device without sharing, or a context with an allocator, is MQY_ERROR_UNSUPPORTED. The receiver is
 * trusted: Memquay maps the memory read-only, but no GPU's driver can make it do so. */
#ifndef MEMQUAY_SHARING_H
#define MEMQUAY_SHARING_H

#include <memquay/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sends a root buffer that has MQY_BUFFER_FIXED_ADDRESS, and is immutable or persistent. It brings all of the
 * buffer to the queue's device, behind its writers, and waits for that; lost contents fail it. Until it
 * returns, it counts as a view that reads.
 *
 * That memory is shared, not copied. It is never evicted again, and stays until every process has released
 * the buffer or died. The sender may exit as soon as this returns. MQY_ERROR_IO if the socket fails, or the
 * process has no free descriptor. After a failure the buffer may be evicted as before. Memory that was itself
 * received is MQY_ERROR_UNSUPPORTED. */
MQY_API mqy_result mqy_buffer_send(mqy_queue *queue, mqy_buffer *buffer, int socket);

/* Receives one. It is immutable, has no name, and has a fixed address on each device with paging. On the
 * sender's device it is mapped read-only, takes no more memory, counts against no limit, and is never
 * evicted.
 *
 * After these the message has been read and dropped, and the socket can be used again:
 * - MQY_ERROR_NOT_FOUND: the context lacks the sender's device.
 * - MQY_ERROR_IO: the process has too few free descriptors. It needs 32 for a moment.
 * - MQY_ERROR_CANCELLED: the sender failed part-way.
 * After these, close the socket:
 * - MQY_ERROR_END_OF_FILE: the peer closed it or stopped before the message's end.
 * - MQY_ERROR_FORMAT: the message is foreign or garbled, or has the wrong descriptors.
 * - MQY_ERROR_VERSION: it is of another version.
 * - MQY_ERROR_IO: the socket failed, or timed out within the message. */
MQY_API mqy_result mqy_buffer_receive(mqy_context *context, int socket, mqy_buffer **buffer);

#ifdef __cplusplus
}
#endif

#endif
