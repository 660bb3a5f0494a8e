/* A context, as its memory sees it: the devices, their tiers, and the counters. */
#ifndef MEMQUAY_RESIDENCY_SPACE_H
#define MEMQUAY_RESIDENCY_SPACE_H

#include "cache/folder.h"
#include "pool/file_pages.h"
#include "queue/background.h"
#include "residency/tier.h"

typedef struct space_counters {
    atomic_uint_least64_t migrated_bytes, evicted_bytes, written_back_bytes;
    atomic_uint_least64_t device_bytes, peak_device_bytes;
    atomic_uint_least64_t copy_commands, compute_commands;
} space_counters;

typedef struct memory_space {
    object object; /* the context's own: the owner of its queues and files */
    unsigned device_count;
    /* By position in the context. */
    mqy_device *devices[MOST_DEVICES];
    const char *selectors[MOST_DEVICES];
    mqy_port *ports[MOST_DEVICES];
    background *backgrounds[MOST_DEVICES];
    uint64_t memory_sizes[MOST_DEVICES];
    uint32_t reach[MOST_DEVICES]; /* a bit for the device, and for each of its peers */
    uint32_t integrated;          /* a bit for each device that is */
    uint32_t with_images;         /* likewise */
    uint32_t with_paging;         /* likewise; none, if the context has an allocator */

    tier tiers[MOST_PLACES]; /* by place, from PLACE_HOST on */
    cache_folder *folder;    /* or NULL */
    file_pages file_pages;
    space_counters counters;

    /* The later rooms' parts, each known only to its own. */
    struct evictor *evictor;
    struct planner *planner;
    struct registry *registry;
} memory_space;

static inline memory_space *space_of(const mqy_queue *queue)
{
    return (memory_space *)queue->owner;
}

static inline place space_place_count(const memory_space *space)
{
    return PLACE_FIRST_DEVICE + space->device_count;
}

static inline place place_of(const mqy_queue *queue)
{
    return PLACE_FIRST_DEVICE + queue->device;
}

static inline tier *tier_of(const mqy_queue *queue)
{
    return &space_of(queue)->tiers[place_of(queue)];
}

static inline uint32_t device_bit(unsigned device)
{
    return UINT32_C(1) << device;
}

static inline bool place_is_lost(const memory_space *space, place where)
{
    return where >= PLACE_FIRST_DEVICE && port_is_lost(space->ports[where - PLACE_FIRST_DEVICE]);
}

/* The most that buffers may have on a device: its limit, or all of its memory. */
static inline uint64_t space_capacity(const memory_space *space, place device)
{
    uint64_t memory_size = space->memory_sizes[device - PLACE_FIRST_DEVICE];
    return min_u64(tier_limit(&space->tiers[device]), memory_size ? memory_size : NO_LIMIT);
}

/* Whether what is fetched to the device is likely to be evicted, and fetched again. */
static inline bool space_is_swept(const memory_space *space, unsigned device)
{
    return space->tiers[PLACE_FIRST_DEVICE + device].pool->limit != NO_LIMIT ||
           space->counters.evicted_bytes > 0;
}

queue_site space_site(memory_space *space, unsigned device);
/* An integrated device's own memory is the host's too. What the caller has allocated there may not be. */
bool host_can_use(const memory_space *space, unsigned device, void *memory);
/* For work that any device's queue can do: that device, unless it is lost and another is not. */
unsigned space_working_device(const memory_space *space, unsigned preferred);
/* For work that moves bytes into or out of that place: its device's, else any that works. */
background *space_background_for(const memory_space *space, place where);
/* Gets the threads and streams that write-backs need, while a failure can still be reported. They also get
 * staging slots, if they are certain or the context has a limit or a cache folder. It may wait for a worker.
 */
mqy_result space_prepare_write_backs(const memory_space *space, bool are_certain);

#endif
