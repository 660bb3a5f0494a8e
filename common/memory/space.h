/* What the buffers and pointers of one context share: its devices, their pools and tiers, and the counters.
 */
#ifndef MEMQUAY_MEMORY_SPACE_H
#define MEMQUAY_MEMORY_SPACE_H

#include "cache/folder.h"
#include "memory/tiers/tier.h"
#include "queue/background.h"

#include <pthread.h>

typedef struct memory_space {
    object object;             /* the context's own: the owner of its queues and files */
    struct memory_space *next; /* see spaces.h */
    reaper_job destruction;    /* where its last release could not wait for its queues */
    unsigned device_count;
    /* By position in the context. */
    mqy_device *devices[MOST_DEVICES];
    const char *selectors[MOST_DEVICES];
    mqy_port *ports[MOST_DEVICES];
    uint64_t memory_sizes[MOST_DEVICES];
    uint32_t reach[MOST_DEVICES]; /* a bit for the device, and for each of its peers */
    uint32_t integrated;          /* a bit for each device that is */
    uint32_t with_images;         /* likewise */
    pool *pools;
    pool pinned_pool, system_pool;

    tier tiers[MOST_PLACES];     /* by place, from PLACE_HOST on */
    cache_folder *folder;        /* or NULL */
    atomic_uint_least64_t clock; /* the latest stamp that a use has had */
    latch eviction_lock;
    atomic_uint vacating;                /* threads whose evicted blocks have yet to reach their pools */
    watch watch;                         /* while a tier is above its limit because of unfinished work */
    atomic_uint_least64_t failed_places; /* as in way_down, from the latest call that made room */
    _Atomic(failure *) eviction_failure; /* the first since the last sync */

    latch catalog_lock; /* guards the next three */
    range_map catalog, saves;
    uint64_t file_changes[64]; /* removals and saves, counted by their keys' last bits */

    background *backgrounds[MOST_DEVICES];

    latch pointers_lock;
    range_map pointers; /* the plain allocations, by address */

    /* For threads that wait until a view or mapping has closed. */
    pthread_mutex_t claims_lock;
    pthread_cond_t claim_closed;
    atomic_uint_least64_t closed_claims;
    atomic_uint claim_waiters;

    atomic_uint_least64_t next_serial;
    atomic_uint_least64_t migrated_bytes, evicted_bytes, written_back_bytes;
    atomic_uint_least64_t device_bytes, peak_device_bytes;
    atomic_uint_least64_t copy_commands, compute_commands;
} memory_space;

static inline memory_space *space_of(const mqy_queue *queue)
{
    return (memory_space *)queue->owner;
}

static inline uint32_t device_bit(unsigned device)
{
    return UINT32_C(1) << device;
}

/* An integrated device's own memory is the host's too. What the caller has allocated there may not be. */
static inline bool host_can_use(const memory_space *space, unsigned device, void *memory)
{
    if (!(space->integrated & device_bit(device)))
        return false;
    mqy_pointer_traits traits = {.struct_size = sizeof traits};
    void *address = NULL;
    return PORT_CALL(address, space->ports[device], memory, &address) == MQY_OK && address &&
           PORT_CALL(identify, space->ports[device], address, &traits) == MQY_OK &&
           traits.kind != MQY_POINTER_DEVICE;
}

static inline queue_site space_site(memory_space *space, unsigned device)
{
    return (queue_site){&space->object,       space->ports[device],     device,
                        space->reach[device], space->selectors[device], space->backgrounds[device]};
}

static inline bool place_is_lost(const memory_space *space, place where)
{
    return where >= PLACE_FIRST_DEVICE && port_is_lost(space->ports[where - PLACE_FIRST_DEVICE]);
}

/* For work that any device's queue can do: that device, unless it is lost and another is not. */
static inline unsigned space_working_device(const memory_space *space, unsigned preferred)
{
    for (unsigned i = 0; i < space->device_count; i++) {
        unsigned device = (preferred + i) % space->device_count;
        if (!port_is_lost(space->ports[device]))
            return device;
    }
    return preferred;
}

/* A job without a parent. */
static inline mqy_result space_create_job(memory_space *space, unsigned device, mqy_queue **job)
{
    return queue_create_job(space->backgrounds[device], NULL, job);
}

#endif
