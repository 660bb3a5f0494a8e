/* Pools. A context has one for each device, one of pinned memory and one of system memory. Buffers, images,
 * mappings, stagers and plain pointers all draw from them. A kind names the pool: MQY_POINTER_DEVICE with
 * a device, MQY_POINTER_PINNED, or MQY_POINTER_PAGEABLE.
 *
 * Memory freed on one queue is reused there at once, and elsewhere only behind its last use. At its tier's
 * limit, or when the driver is out of memory, the pool gives back what it has cached, evicts, and tries
 * again. */
#ifndef MEMQUAY_POOL_H
#define MEMQUAY_POOL_H

#include <memquay/context.h>
#include <memquay/pointer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As mqy_pointer_allocate, in the queue's order: the memory may be in use until the queue gets here. So
 * later commands on the queue may use it at once, native work after a flush, and the host and other queues
 * after an event. At a limit or on a full device, the queue may come to wait for another that has freed
 * memory. Shared memory has no pool, and is refused. */
MQY_API mqy_result mqy_queue_allocate(mqy_queue *queue, mqy_pointer_kind kind, uint64_t size, void **pointer);
/* As mqy_pointer_free, behind all that is on the queue and its native stream, and after any graph capture
 * there. Either call frees the memory of either. */
MQY_API mqy_result mqy_queue_free(mqy_queue *queue, void *pointer);

typedef struct mqy_pool_info {
    size_t struct_size;
    uint64_t live_bytes; /* allocated and not freed, each block rounded up to 256 */
    uint64_t peak_live_bytes;
    uint64_t held_bytes; /* had from the driver; what is not live is cached */
    uint64_t peak_held_bytes;
    uint64_t max_cached_bytes;
    uint64_t driver_allocations; /* how often it has had to get more */
    uint64_t limit_bytes;        /* its tier's soft limit, set or by default; UINT64_MAX without one */
    /* Of the pinned pool: files' pages that it keeps pinned. They count against the limit, beside held_bytes.
     */
    uint64_t file_bytes;
} mqy_pool_info;

/* Fills in info, whose struct_size the caller has set. */
MQY_API mqy_result mqy_pool_describe(mqy_context *context, mqy_device *device, mqy_pointer_kind kind,
                                     mqy_pool_info *info);
/* Overrides the MQY_POOL_MAX_CACHED* setting. What is cached beyond it goes back as soon as it is idle. */
MQY_API mqy_result mqy_pool_set_max_cached(mqy_context *context, mqy_device *device, mqy_pointer_kind kind,
                                           uint64_t bytes);
/* Gives back cached memory until keep_bytes are left. It waits for no command, so memory that is still in
 * use stays, and so does any that shares a slab with live memory. It waits up to a second for memory that
 * another thread is giving back. The pinned pool's file_bytes count as cached here, and go first. On CUDA,
 * giving memory back waits for all of the device's work. */
MQY_API mqy_result mqy_pool_trim(mqy_context *context, mqy_device *device, mqy_pointer_kind kind,
                                 uint64_t keep_bytes);

/* The caller's own source of device memory, for mqy_context_desc. The device pools take their slabs from
 * it, and cache nothing unless mqy_pool_set_max_cached says so. Images still come from the driver.
 *
 * The functions run on any thread, several at once, where no native context need be current. Of this
 * context they may call only mqy_pool_describe and mqy_pool_trim. Memory that is busy at the context's last
 * release comes back later; to have it all back first, finish the queues and trim. */
struct mqy_allocator {
    size_t struct_size;
    void *user;
    /* Native memory (see native.h), aligned to 256 bytes and with no work pending on it. After
     * MQY_ERROR_OUT_OF_MEMORY, the pool frees what it can and asks again. */
    mqy_result (*allocate)(void *user, mqy_device *device, uint64_t size, void **memory);
    /* No work uses the memory any more. */
    void (*deallocate)(void *user, mqy_device *device, void *memory, uint64_t size);
};

#ifdef __cplusplus
}
#endif

#endif
