#include "transfer/staging.h"

#include "base/eager_lock.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/workers.h"
#include "pool/host_memory.h"
#include "transfer/copy_path.h"

#include <sys/mman.h>

/* Below this, the driver's cost for each call outweighs what more workers add. */
#define SMALLEST_CHUNK MIB
/* The cache folder checks blocks of this size, and is slower with parts of them. */
#define CHUNK_GRANULE (64 * KIB)

enum {
    CHUNKS_PER_WORKER = 8 /* with fewer, the link is idle for much of a transfer's start */
};

static uint64_t lane_size(const mqy_port *port)
{
    return SLOTS_PER_LANE * port->slot_size;
}

mqy_result staging_open_stream(mqy_port *port, staging_stream *stream)
{
    mqy_stream_desc desc = {.struct_size = sizeof desc};
    latch_lock(&stream->lock);
    mqy_result result = stream->exists ? MQY_OK : PORT_CALL(stream_create, port, &desc, &stream->native);
    stream->exists = result == MQY_OK;
    latch_unlock(&stream->lock);
    return result;
}

void staging_drop_fence(mqy_port *port, fence *mark)
{
    void *event = mark->has_event ? mark->event : NULL;
    fence_destroy(port, mark);
    if (event && !process_is_usable())
        process_abandon(event);
}

static void close_stream(mqy_port *port, const staging_stream *stream)
{
    if (stream->exists)
        (void)PORT_CALL(stream_destroy, port, stream->native);
}

static mqy_result map_and_pin(mqy_port *port, staging_memory *memory)
{
    TRY(host_pages_map(memory->size, staged_port_of(port)->memory_node, &memory->host));
    mqy_result result = PORT_CALL(pin, port, memory->host, memory->size, &memory->pin);
    if (result != MQY_OK)
        memory->pin = NULL;
    if (!memory->pin && !copy_path_allows_pageable(port)) {
        munmap(memory->host, memory->size);
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "the driver cannot pin %" PRIu64 " bytes for staging",
                    memory->size);
    }
    if (result != MQY_OK)
        log_line(MQY_LOG_WARNING, "staging slots stay unpinned, and slower: %s", mqy_last_error());
    return MQY_OK;
}

mqy_result staging_memory_allocate(mqy_port *port, uint64_t size, staging_memory *memory)
{
    *memory = (staging_memory){.size = size};
    memory->is_drivers =
        PORT_CALL(allocate_pinned, port, size, (void **)&memory->host, &memory->pin) == MQY_OK;
    return memory->is_drivers ? MQY_OK : map_and_pin(port, memory);
}

void staging_memory_free(mqy_port *port, const staging_memory *memory)
{
    if (memory->is_drivers) {
        (void)PORT_CALL(deallocate_pinned, port, memory->host, memory->pin);
        return;
    }
    if (memory->pin)
        (void)PORT_CALL(unpin, port, memory->host, memory->pin);
    munmap(memory->host, memory->size);
}

static mqy_result make_lane(staged_port *self, staging_lane *lane)
{
    mqy_port *port = &self->watched.port;
    TRY(staging_memory_allocate(port, lane_size(port), &lane->memory));
    if (!lane->memory.pin)
        self->pinning_failed = true;
    for (uint64_t i = 0; i < SLOTS_PER_LANE; i++) {
        uint64_t offset = i * port->slot_size;
        lane->slots[i] =
            (mqy_slot){sizeof(mqy_slot), lane->memory.host + offset, lane->memory.pin, offset, NULL};
    }
    self->slot_bytes += lane_size(port);
    return MQY_OK;
}

static void destroy_lane(mqy_port *port, staging_lane *lane)
{
    for (size_t i = 0; i < SLOTS_PER_LANE; i++)
        fence_destroy(port, &lane->flights[i].done);
    staging_memory_free(port, &lane->memory);
}

/* Makes the lane if need be. */
static mqy_result set_up_lane(staged_port *self, staging_lane *lane, bool converts)
{
    size_t number = (size_t)(lane - self->lanes);
    staging_stream *stream = &self->streams[number % (converts ? self->convert_streams : self->copy_streams)];
    if (lane->stream == stream)
        return MQY_OK;
    TRY(staging_open_stream(&self->watched.port, stream));
    if (!lane->stream)
        TRY(make_lane(self, lane));
    lane->stream = stream;
    for (size_t i = 0; i < SLOTS_PER_LANE; i++)
        lane->slots[i].stream = stream->native;
    return MQY_OK;
}

/* A free lane that has been made. NULL if there is none, and no worker has one that it could return. */
static staging_lane *await_made_lane(staged_port *self)
{
    assert_held(&self->lanes_lock);
    for (;;) {
        bool is_any_taken = false;
        for (staging_lane *lane = self->lanes; lane < self->lanes + workers_count(); lane++) {
            if (!lane->is_taken && lane->stream)
                return lane;
            is_any_taken |= lane->is_taken;
        }
        if (!is_any_taken)
            return NULL;
        condition_wait(&self->lane_returned, &self->lanes_lock, NO_DEADLINE);
    }
}

/* That lane, if it is given and free, or else another. Without one, the result is MQY_ERROR_OUT_OF_MEMORY,
 * and the last error stays. */
static mqy_result take_lane(staged_port *self, staging_lane *lane, bool converts)
{
    lock_eagerly(&self->lanes_lock);
    if (!lane || lane->is_taken)
        lane = await_made_lane(self);
    if (lane)
        lane->is_taken = true;
    latch_unlock(&self->lanes_lock);
    if (!lane)
        return MQY_ERROR_OUT_OF_MEMORY;
    self->held_lanes[workers_current()] = lane;
    mqy_result result = set_up_lane(self, lane, converts);
    if (result != MQY_OK)
        staging_return_lane(&self->watched.port);
    return result;
}

mqy_result staging_take_lane(mqy_port *port, bool converts)
{
    staged_port *self = staged_port_of(port);
    numa_move_thread(self->worker_node);
    mqy_result result = take_lane(self, &self->lanes[workers_current()], converts);
    return result == MQY_ERROR_OUT_OF_MEMORY ? take_lane(self, NULL, converts) : result;
}

void staging_return_lane(mqy_port *port)
{
    staged_port *self = staged_port_of(port);
    lock_eagerly(&self->lanes_lock);
    staging_held_lane(port)->is_taken = false;
    condition_broadcast(&self->lane_returned);
    latch_unlock(&self->lanes_lock);
}

staging_lane *staging_held_lane(mqy_port *port)
{
    return staged_port_of(port)->held_lanes[workers_current()];
}

bool staging_is_first_stream(mqy_port *port)
{
    return staging_held_lane(port)->stream == staged_port_of(port)->streams;
}

static mqy_result try_lane(void *port, uint64_t index)
{
    (void)index;
    TRY(staging_take_lane(port, false));
    staging_return_lane(port);
    return MQY_OK;
}

mqy_result staging_prepare(mqy_port *port)
{
    return staged_port_of(port)->slot_bytes > 0 ? MQY_OK : workers_run_each(try_lane, port, 1);
}

uint64_t staging_chunk_size(const mqy_port *port, uint64_t size)
{
    uint64_t share = round_up(size / workers_count() / CHUNKS_PER_WORKER, CHUNK_GRANULE);
    return min_u64(max_u64(share, SMALLEST_CHUNK), port->slot_size);
}

const numa_node *staging_common_node(mqy_port *const *ports, unsigned count)
{
    const numa_node *first = count > 0 ? staged_port_of(ports[0])->memory_node : NULL;
    for (unsigned i = 1; first && i < count; i++) {
        const numa_node *node = staged_port_of(ports[i])->memory_node;
        if (!node || node->number != first->number)
            return NULL;
    }
    return first;
}

static void find_node(staged_port *self, const char *pci_address)
{
    cpu_set_t allowed;
    if (!pci_address[0])
        return;
    if (!machine_process_cpus(&allowed) || !numa_find("/sys", pci_address, &allowed, &self->node)) {
        log_line(MQY_LOG_INFO, "the device at %s has no NUMA node to prefer", pci_address);
        return;
    }
    self->memory_node = &self->node;
    self->worker_node = numa_has_room(&self->node, &allowed, workers_count()) ? &self->node : NULL;
    log_line(MQY_LOG_INFO, "the device at %s is on NUMA node %u, with %d usable CPUs: %s", pci_address,
             self->node.number, CPU_COUNT(&self->node.cpus),
             self->worker_node ? "slots and workers go there" : "slots go there, but workers need more CPUs");
}

mqy_result staged_port_open(staged_port *self, const mqy_adapter_table *table, uint32_t device_index,
                            const mqy_device_traits *traits, void *borrowed_context)
{
    uint64_t largest_slot = MOST_STAGING_BYTES / SLOTS_PER_LANE / workers_count();
    uint64_t slot_size = min_u64(setting_number(SETTING_SLOT_SIZE), largest_slot);
    mqy_port *port = &self->watched.port;
    *port = (mqy_port){
        .struct_size = sizeof(mqy_port),
        .table = table,
        .slot_size = slot_size - slot_size % LARGEST_BASE_PAGE,
        .device_index = device_index,
        .borrowed_context = borrowed_context,
        .engines = {.copy_count = 1},
    };
    TRY(PROCESS_GUARD(table->open(port)));
    if (borrowed_context && port->native_context != borrowed_context) {
        (void)PROCESS_GUARD(table->close(port));
        return FAIL(MQY_ERROR_UNSUPPORTED, "its adapter cannot use a native context of the caller's");
    }
    find_node(self, traits->pci_address);
    self->copy_streams = (unsigned)max_u64(traits->copy_streams, 1);
    self->convert_streams = (unsigned)max_u64(traits->convert_streams, 1);
    for (size_t i = 0; i < COUNT_OF(self->streams); i++)
        self->streams[i].lock.rank = RANK_STAGING_STREAM;
    self->scratch_stream.lock.rank = RANK_STAGING_STREAM;
    for (size_t i = 0; i < COUNT_OF(self->lanes); i++) {
        for (size_t k = 0; k < SLOTS_PER_LANE; k++)
            self->lanes[i].flights[k].lock.rank = RANK_FLIGHT;
    }
    return MQY_OK;
}

void staged_port_close(staged_port *self)
{
    mqy_port *port = &self->watched.port;
    for (size_t i = 0; i < COUNT_OF(self->lanes); i++) {
        if (self->lanes[i].stream)
            destroy_lane(port, &self->lanes[i]);
    }
    for (size_t i = 0; i < COUNT_OF(self->streams); i++)
        close_stream(port, &self->streams[i]);
    close_stream(port, &self->scratch_stream);
    (void)PROCESS_GUARD(port->table->close(port));
}
