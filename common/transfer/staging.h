/* An open device with its staging slots. Each worker has a lane of slots on each port, made when it is
 * first needed and then kept, so a worker never waits for a slot that another worker holds. Only a
 * worker whose lane cannot be made, for lack of memory, takes turns with the others at theirs. */
#ifndef MEMQUAY_TRANSFER_STAGING_H
#define MEMQUAY_TRANSFER_STAGING_H

#include "base/latch.h"
#include "base/numa.h"
#include "base/object.h"
#include "base/settings.h"
#include "queue/port.h"

#define MOST_STAGING_BYTES (120 * MIB)

enum {
    SLOTS_PER_LANE = 2 /* one being filled and one on the link; more would crowd the CPU's cache */
};

typedef struct staging_stream {
    latch lock; /* held while work is put on it */
    void *native;
    bool exists;
} staging_stream;

/* The chunk that a slot holds, from its submission until its worker or its job's caller has seen it land. */
typedef struct flight {
    latch lock; /* held by whoever waits for it */
    _Atomic(struct pipeline_job *)
        job; /* NULL while the slot is free, and then all of this is the worker's */
    uint64_t chunk;
    mqy_slot slot;
    fence done;
} flight;

/* Host memory for one port's copies. It is pinned, unless the port cannot pin and takes pageable memory. */
typedef struct staging_memory {
    char *host;
    void *pin;
    uint64_t size;
    bool is_drivers; /* from allocate_pinned */
} staging_memory;

typedef struct staging_lane {
    mqy_slot slots[SLOTS_PER_LANE];
    flight flights[SLOTS_PER_LANE];
    size_t next_slot;
    staging_stream *stream; /* the one that its slots are on now; NULL until the lane is made */
    staging_memory memory;
    bool is_taken; /* by a worker, whose fields the others then are */
} staging_lane;

/* Every mqy_port is the first member of one of these. */
typedef struct staged_port {
    watched_port watched;
    atomic_uint_least64_t slot_bytes;
    atomic_bool pinning_failed, file_pinning_failed, keeps_file_pages;
    unsigned copy_streams, convert_streams; /* how many of the streams each kind of work uses */
    numa_node node;
    const numa_node *memory_node, *worker_node; /* that node, or NULL where they stay as they are */
    staging_stream streams[MOST_IO_THREADS];
    staging_stream scratch_stream; /* for kernels that may wait for their turn, and must hold up no copy */
    staging_lane lanes[MOST_IO_THREADS];
    staging_lane *held_lanes[MOST_IO_THREADS]; /* by worker */
    latch lanes_lock;                          /* guards each lane's is_taken */
    condition lane_returned;
} staged_port;

static inline staged_port *staged_port_of(mqy_port *port)
{
    return (staged_port *)port;
}

/* self is zeroed. */
mqy_result staged_port_open(staged_port *self, const mqy_adapter_table *table, uint32_t device_index,
                            const mqy_device_traits *traits, void *borrowed_context);
void staged_port_close(staged_port *self);

/* The NUMA node that all the ports are on, or NULL. It lasts as long as the first. */
const numa_node *staging_common_node(mqy_port *const *ports, unsigned count);

/* Unless it exists. */
mqy_result staging_open_stream(mqy_port *port, staging_stream *stream);
/* For a fence that lasts for one transfer, during which exit may close the driver to it. */
void staging_drop_fence(mqy_port *port, fence *mark);

mqy_result staging_memory_allocate(mqy_port *port, uint64_t size, staging_memory *memory);
void staging_memory_free(mqy_port *port, const staging_memory *memory);

/* Makes sure of one lane and one worker, so that the port's staged copies need no more of either when memory
 * is short. The first call waits for that worker: never make it from one. */
mqy_result staging_prepare(mqy_port *port);

/* Gives the calling worker a lane, set to a stream for that kind of work, until it returns it. The worker
 * moves to the port's node. */
mqy_result staging_take_lane(mqy_port *port, bool converts);
void staging_return_lane(mqy_port *port);
/* These are for a worker that has taken one. */
staging_lane *staging_held_lane(mqy_port *port);
bool staging_is_first_stream(mqy_port *port);
/* The size of chunk that gives every worker several of a transfer's. */
uint64_t staging_chunk_size(const mqy_port *port, uint64_t size);

#endif
