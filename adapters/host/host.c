#include "host.h"

#include "base/support.h"
#include "stream.h"
#include "transfer/convert_host.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * MIB)

typedef struct host_event {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool pending;
} host_event;

typedef struct conversion {
    mqy_convert_segment segment;
    const char *from;
} conversion;

static const mqy_services *services;
static uint64_t device_total;
/* With MQY_HOST_HANDLES, a handle points to a cell that holds the address. Else it is the address. */
static uint64_t handles_only;
static atomic_uint_least64_t allocated_bytes;

static mqy_result no_memory(const char *what)
{
    services->set_error("out of host memory for %s", what);
    return MQY_ERROR_OUT_OF_MEMORY;
}

static char *address_of(mqy_location location)
{
    return (handles_only ? *(char **)location.memory : (char *)location.memory) + location.offset;
}

static uint64_t physical_memory(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

/* ---- Devices and memory ---- */

static mqy_result device_count(uint32_t *count)
{
    *count = (uint32_t)device_total;
    return MQY_OK;
}

static mqy_result device_describe(uint32_t index, mqy_device_traits *traits)
{
    (void)index;
    snprintf(traits->name, sizeof traits->name, "Host memory%s", handles_only ? " behind handles" : "");
    traits->memory_size = physical_memory();
    traits->kind = MQY_DEVICE_CPU;
    /* A stream is a thread, so each worker gets its own. */
    traits->copy_streams = UINT32_MAX;
    traits->convert_streams = UINT32_MAX;
    return MQY_OK;
}

static mqy_result open_or_close(mqy_port *port)
{
    (void)port;
    return MQY_OK;
}

static mqy_result allocate(mqy_port *port, uint64_t size, void **memory)
{
    /* The kernel would promise more than it has, and kill the process when that is touched. */
    uint64_t before = atomic_fetch_add(&allocated_bytes, size);
    void *address = NULL;
    if (before + size > physical_memory() || posix_memalign(&address, HUGE_PAGE, size) != 0) {
        allocated_bytes -= size;
        services->set_error("host:%u has no room for %" PRIu64 " bytes, with %" PRIu64 " of %" PRIu64
                            " in use",
                            port->device_index, size, before, physical_memory());
        return MQY_ERROR_OUT_OF_MEMORY;
    }
    madvise(address, size, MADV_HUGEPAGE);
    *memory = handles_only ? malloc(sizeof address) : address;
    if (!*memory) {
        free(address);
        allocated_bytes -= size;
        return no_memory("a handle");
    }
    if (handles_only)
        *(void **)*memory = address;
    return MQY_OK;
}

static mqy_result deallocate(mqy_port *port, void *memory, uint64_t size)
{
    (void)port;
    free(address_of((mqy_location){memory, 0}));
    if (handles_only)
        free(memory);
    allocated_bytes -= size;
    return MQY_OK;
}

static mqy_result address(mqy_port *port, void *memory, void **start)
{
    (void)port;
    *start = memory;
    return MQY_OK;
}

/* All host memory is equally close to these devices. */
static mqy_result pin(mqy_port *port, void *host, uint64_t size, void **pinned)
{
    (void)size;
    return address(port, host, pinned);
}

/* ---- Streams and events ---- */

static mqy_result push(void *stream, host_step *step, const void *items, size_t item_size, size_t count)
{
    return host_stream_push(stream, step, items, item_size, count) ? MQY_OK : no_memory("work on a stream");
}

static mqy_result stream_create(mqy_port *port, void **stream)
{
    (void)port;
    *stream = host_stream_create();
    return *stream ? MQY_OK : no_memory("a stream and its thread");
}

static mqy_result stream_destroy(mqy_port *port, void *stream)
{
    (void)port;
    host_stream_destroy(stream);
    return MQY_OK;
}

static mqy_result stream_query(mqy_port *port, void *stream)
{
    (void)port;
    return host_stream_is_idle(stream) ? MQY_OK : MQY_NOT_READY;
}

static mqy_result event_create(mqy_port *port, void **event)
{
    (void)port;
    host_event *created = malloc(sizeof *created);
    if (!created)
        return no_memory("an event");
    *created = (host_event){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    *event = created;
    return MQY_OK;
}

static mqy_result event_destroy(mqy_port *port, void *event)
{
    (void)port;
    host_event *self = event;
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self);
    return MQY_OK;
}

static void set_pending(host_event *event, bool pending)
{
    pthread_mutex_lock(&event->lock);
    event->pending = pending;
    pthread_cond_broadcast(&event->changed);
    pthread_mutex_unlock(&event->lock);
}

static void signal_step(const void *item)
{
    set_pending(*(void *const *)item, false);
}

static mqy_result event_record(mqy_port *port, void *event, void *stream)
{
    (void)port;
    set_pending(event, true);
    return push(stream, signal_step, &event, sizeof event, 1);
}

static mqy_result event_query(mqy_port *port, void *event)
{
    (void)port;
    host_event *self = event;
    pthread_mutex_lock(&self->lock);
    bool pending = self->pending;
    pthread_mutex_unlock(&self->lock);
    return pending ? MQY_NOT_READY : MQY_OK;
}

static mqy_result event_wait(mqy_port *port, void *event)
{
    (void)port;
    host_event *self = event;
    pthread_mutex_lock(&self->lock);
    while (self->pending)
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    return MQY_OK;
}

static void wait_step(const void *item)
{
    event_wait(NULL, *(void *const *)item);
}

static mqy_result stream_wait(mqy_port *port, void *stream, void *event)
{
    (void)port;
    return push(stream, wait_step, &event, sizeof event, 1);
}

/* ---- Transfers ---- */

static void write_step(const void *item)
{
    const mqy_host_segment *segment = item;
    memcpy(address_of(segment->device), segment->host, segment->size);
}

static void read_step(const void *item)
{
    const mqy_host_segment *segment = item;
    memcpy(segment->host, address_of(segment->device), segment->size);
}

static void copy_step(const void *item)
{
    const mqy_copy_segment *segment = item;
    memcpy(address_of(segment->to), address_of(segment->from), segment->size);
}

static void zero_step(const void *item)
{
    const mqy_zero_segment *segment = item;
    memset(address_of(segment->to), 0, segment->size);
}

static void convert_step(const void *item)
{
    const conversion *work = item;
    const mqy_convert_segment *segment = &work->segment;
    convert_on_host(address_of(segment->to), segment->to_type, work->from, segment->from_type, segment->size);
}

static mqy_result write_segments(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    (void)port;
    return push(stream, write_step, segments, sizeof *segments, count);
}

static mqy_result read_segments(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    (void)port;
    return push(stream, read_step, segments, sizeof *segments, count);
}

static mqy_result copy_segments(mqy_port *port, void *stream, const mqy_copy_segment *segments, size_t count)
{
    (void)port;
    return push(stream, copy_step, segments, sizeof *segments, count);
}

static mqy_result zero_segments(mqy_port *port, void *stream, const mqy_zero_segment *segments, size_t count)
{
    (void)port;
    return push(stream, zero_step, segments, sizeof *segments, count);
}

static mqy_result convert_segments(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                                   size_t count)
{
    (void)port;
    for (size_t i = 0; i < count; i++) {
        conversion work = {segments[i], (const char *)slot->host + segments[i].slot_offset};
        TRY(push(slot->stream, convert_step, &work, sizeof work, 1));
    }
    return MQY_OK;
}

mqy_result host_attach(mqy_adapter_table *table, const mqy_services *offered)
{
    services = offered;
    TRY(services->setting("MQY_HOST_DEVICES", &device_total));
    TRY(services->setting("MQY_HOST_HANDLES", &handles_only));
    if (!handles_only)
        table->address = address;

    table->device_count = device_count;
    table->device_describe = device_describe;
    table->open = open_or_close;
    table->close = open_or_close;
    table->allocate = allocate;
    table->deallocate = deallocate;
    table->stream_create = stream_create;
    table->stream_destroy = stream_destroy;
    table->stream_query = stream_query;
    table->stream_wait = stream_wait;
    table->event_create = event_create;
    table->event_destroy = event_destroy;
    table->event_record = event_record;
    table->event_query = event_query;
    table->event_wait = event_wait;
    table->write = write_segments;
    table->read = read_segments;
    table->copy = copy_segments;
    table->pin = pin;
    table->zero = zero_segments;
    table->convert = convert_segments;
    return MQY_OK;
}
