/* A context is a set of devices that share buffers. */
#ifndef MEMQUAY_CONTEXT_H
#define MEMQUAY_CONTEXT_H

#include <memquay/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mqy_allocator mqy_allocator;

typedef struct mqy_context_desc {
    size_t struct_size;
    mqy_device *const *devices; /* 1 to 32 different devices, of any mix of adapters */
    size_t device_count;
    /* Soft limits on what the context holds from the driver in each tier. Buffers and images stay within one,
     * and the tier's whole pool within a tenth more, or 2 MiB if that is more. Only memory that cannot be
     * evicted passes it.
     *
     * 0: the setting, else the default. A device then has no limit. The host tiers share three quarters of
     * the machine's or the cgroup's memory; pinned memory gets at most half of that memory, and no more than
     * the system limit. Without a cache folder, a system limit that was set is passed, and the default one
     * refuses new contents with MQY_ERROR_OUT_OF_MEMORY.
     *
     * A call that would pass a limit, or finds the driver out of memory, first evicts objects: lower
     * priorities first, and then those whose uses lie farthest apart. It waits until they have left. Such
     * calls are served in order. For work that is still using the objects it waits until that has made no
     * progress for MQY_EVICTION_PATIENCE_MS, and not at all if it is held behind the caller; the limit is
     * then passed for a while. On a full device it waits for as long as the device works. */
    uint64_t device_soft_limit; /* per device */
    uint64_t pinned_soft_limit;
    uint64_t system_soft_limit;
    /* The disk tier, created private if it is missing; ~/ is the home folder. NULL: the setting, else none;
     * "": none. */
    const char *cache_folder;
    /* Optional, one a device: the caller's own context, or NULL. It is borrowed until this context and
     * all made in it are released, queues and wrapped events after they have completed, and every wrapped
     * buffer has called its release function (give owned ones one too). */
    void *const *native_contexts;
    /* Optional: see pool.h. It is copied. */
    const mqy_allocator *allocator;
} mqy_context_desc;

/* Opens the devices, and makes a context that the caller releases. By default a CUDA device uses its primary
 * context, as cudart and PyTorch do. A cache folder that cannot be made or opened is MQY_ERROR_IO or
 * MQY_ERROR_NOT_FOUND. A soft limit or a pool's maximum that it needs from the settings, and cannot read, is
 * MQY_ERROR_INVALID_ARGUMENT. */
MQY_API mqy_result mqy_context_create(const mqy_context_desc *desc, mqy_context **context);
/* Adds a reference, or drops one. What was made in the context keeps it alive, except plain pointers, which
 * are freed with it. */
MQY_API void mqy_context_retain(mqy_context *context);
MQY_API void mqy_context_release(mqy_context *context);

/* Returns once every persistent object would survive a power cut. One that could not be written is tried
 * again. It also returns the first failure to evict since the last sync, such as MQY_ERROR_IO for a full
 * disk. */
MQY_API mqy_result mqy_context_sync(mqy_context *context);

typedef struct mqy_stats {
    size_t struct_size;
    uint64_t migrated_bytes; /* copied between places to make a range valid, per hop; not zeros */
    uint64_t spilled_bytes;  /* contents written to a cache folder */
    uint64_t device_bytes;   /* allocated now for live buffers and images, over all devices */
    uint64_t peak_device_bytes;
    /* Copies, fills and file reads, by the engine that they took. Migrations are not commands, and a read
     * that converts counts for the compute engine. */
    uint64_t copy_engine_commands;
    uint64_t compute_engine_commands;
    uint64_t staging_bytes; /* staging slots of its devices, which contexts share */
    /* As device_bytes, for those tiers, where an object that has spilled has memory only for what was written
     * back. For all that a tier holds from the driver, see mqy_pool_describe. */
    uint64_t pinned_bytes;
    uint64_t system_bytes;
    uint64_t evicted_bytes;      /* the memory that objects had in a tier, each time they left it */
    uint64_t written_back_bytes; /* what eviction has had to copy down, per hop */
} mqy_stats;

/* Fills in stats, whose struct_size the caller has set. */
MQY_API mqy_result mqy_context_stats(mqy_context *context, mqy_stats *stats);

#ifdef __cplusplus
}
#endif

#endif
