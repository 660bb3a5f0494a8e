/* Stagers: for kernel arguments that must lie in device memory.
 *
 * A stager is a ring of one device's memory, which any of that device's queues may use. Many launches are in
 * flight at once, and a call waits only when the ring is full of them. It grows instead where waiting would
 * not do: for more bytes than the ring has, and while its oldest bytes are in a view that is still open, or
 * belong to a command that is held in software. */
#ifndef MEMQUAY_STAGER_H
#define MEMQUAY_STAGER_H

#include <memquay/access.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mqy_stager mqy_stager;

/* Makes a stager, which the caller releases. It takes size bytes from the device's pool, and as many from the
 * pinned pool. 0 means 1 MiB. */
MQY_API mqy_result mqy_stager_create(mqy_context *context, mqy_device *device, uint64_t size,
                                     mqy_stager **stager);
/* Adds a reference, or drops one. Staged bytes last until their work is done. */
MQY_API void mqy_stager_retain(mqy_stager *stager);
MQY_API void mqy_stager_release(mqy_stager *stager);

/* The ring's size now; 0 for NULL. Each use takes a multiple of 256 bytes. */
MQY_API uint64_t mqy_stager_size(mqy_stager *stager);
/* Gives it a new ring; 0 means 1 MiB. It waits only for memory, on a full device. Bytes that are staged
 * already stay where they are, until their work is done. */
MQY_API mqy_result mqy_stager_resize(mqy_stager *stager, uint64_t size);
/* Does not wait: MQY_NOT_READY if staging that many bytes now would wait for space, else MQY_OK. */
MQY_API mqy_result mqy_stager_query(mqy_stager *stager, uint64_t size);

/* Copies the data before it returns, and flushes. The view has it on the device, aligned to 256 bytes, for
 * all that the caller then puts on the queue or its native stream. After mqy_view_end or cancel, the space
 * returns once that work is done. The queue must be of the stager's device. */
MQY_API mqy_result mqy_stager_acquire(mqy_queue *queue, mqy_stager *stager, const void *data, uint64_t size,
                                      mqy_view **view);

/* As mqy_queue_launch, with one more view, views[count], that has the data. It does not flush. */
MQY_API mqy_result mqy_stager_launch(mqy_queue *queue, mqy_stager *stager, const void *data, uint64_t size,
                                     const mqy_view_desc *descs, size_t count, mqy_launch_function *launch,
                                     void *user);

#ifdef __cplusplus
}
#endif

#endif
