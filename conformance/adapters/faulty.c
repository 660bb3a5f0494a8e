#include "faulty.h"

#include "base/image_shape.h"
#include "base/support.h"
#include "host/host.h"
#include "host/stream.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

MQY_API faulty_controls faulty;

static mqy_adapter_table host;
static const mqy_services *services;
static _Atomic(void *) doomed_event;

static mqy_result open_port(mqy_port *port)
{
    if (port->device_index == 0)
        faulty.port = port;
    return host.open(port);
}

static void run_hook(_Atomic(faulty_hook *) *place)
{
    faulty_hook *hook = atomic_exchange(place, NULL);
    if (hook)
        hook();
}

static mqy_result check_room(uint64_t size)
{
    if (!faulty.memory_limit || faulty.allocated + size <= faulty.memory_limit)
        return MQY_OK;
    services->set_error("past the limit");
    return MQY_ERROR_OUT_OF_MEMORY;
}

static mqy_result allocate(mqy_port *port, uint64_t size, void **memory)
{
    run_hook(&faulty.on_allocate);
    TRY(check_room(size));
    TRY(host.allocate(port, size, memory));
    faulty.allocations++;
    faulty.allocated += size;
    return MQY_OK;
}

static mqy_result deallocate(mqy_port *port, void *memory, uint64_t size)
{
    faulty.allocated -= size;
    return host.deallocate(port, memory, size);
}

static mqy_result page_create(mqy_port *port, uint64_t size, void **page)
{
    run_hook(&faulty.on_allocate);
    TRY(check_room(size));
    TRY(host.page_create(port, size, page));
    faulty.allocations++;
    faulty.allocated += size;
    return MQY_OK;
}

static mqy_result page_destroy(mqy_port *port, void *page, uint64_t size)
{
    faulty.allocated -= host_page_is_imported(page) ? 0 : size;
    return host.page_destroy(port, page, size);
}

static mqy_result page_map(mqy_port *port, const mqy_page_mapping *mapping)
{
    if (!atomic_exchange(&faulty.refuse_next_map, false))
        return host.page_map(port, mapping);
    services->set_error("the device refused to map a page");
    return MQY_ERROR_DRIVER;
}

static mqy_result image_create(mqy_port *port, const mqy_image_info *info, void **image)
{
    TRY(check_room(image_size(info)));
    TRY(host.image_create(port, info, image));
    faulty.allocated += image_size(info);
    return MQY_OK;
}

static mqy_result image_destroy(mqy_port *port, const mqy_image_info *info, void *image)
{
    faulty.allocated -= info ? image_size(info) : 0;
    return host.image_destroy(port, info, image);
}

static void pause_step(const void *unused)
{
    (void)unused;
    while (faulty.paused)
        usleep(200);
}

static mqy_result write_segments(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    faulty.writes++;
    if (atomic_exchange(&faulty.refuse_next_write, false)) {
        services->set_error("the device refused a write");
        return MQY_ERROR_DRIVER;
    }
    host_stream_push(stream, pause_step, "", 1, 1);
    if (!atomic_exchange(&faulty.drop_next_write, false))
        return host.write(port, stream, segments, count);
    faulty.doomed_stream = stream;
    return MQY_OK;
}

static mqy_result read_segments(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    faulty.reads++;
    if (atomic_exchange(&faulty.refuse_next_read, false)) {
        services->set_error("the device refused a read");
        return MQY_ERROR_DRIVER;
    }
    if (!atomic_exchange(&faulty.drop_next_read, false))
        return host.read(port, stream, segments, count);
    faulty.doomed_stream = stream;
    return MQY_OK;
}

static void note_destroyed(void *handle)
{
    atomic_compare_exchange_strong(&faulty.watched, &handle, NULL);
}

static mqy_result stream_destroy(mqy_port *port, void *stream)
{
    note_destroyed(stream);
    return host.stream_destroy(port, stream);
}

static mqy_result event_create(mqy_port *port, void **event)
{
    faulty.events++;
    return host.event_create(port, event);
}

static mqy_result event_destroy(mqy_port *port, void *event)
{
    run_hook(&faulty.on_event_destroy);
    note_destroyed(event);
    return host.event_destroy(port, event);
}

static mqy_result event_record(mqy_port *port, void *event, void *stream)
{
    void *expected = event;
    atomic_compare_exchange_strong(&doomed_event, &expected, NULL);
    expected = stream;
    if (atomic_compare_exchange_strong(&faulty.doomed_stream, &expected, NULL))
        doomed_event = event;
    return host.event_record(port, event, stream);
}

static mqy_result event_query(mqy_port *port, void *event)
{
    TRY(host.event_query(port, event));
    if (event != doomed_event)
        return MQY_OK;
    services->set_error("the device dropped a copy");
    return MQY_ERROR_DRIVER;
}

typedef struct own_read {
    mqy_port *port;
    mqy_file_request *request;
} own_read;

static mqy_result read_and_submit(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const own_read *job = argument;
    const mqy_file_segment *segment = &job->request->segments[chunk];
    if (segment->file_size > job->port->slot_size ||
        pread(job->request->descriptor, slot->host, segment->file_size, (off_t)segment->file_offset) < 0) {
        services->set_error("%s: cannot read it into one slot", job->request->path);
        return MQY_ERROR_IO;
    }
    TRY(job->request->advance(job->request, segment->file_size));
    return host.write(
        job->port, slot->stream,
        &(mqy_host_segment){segment->device, slot->host, segment->file_size, job->request->copy_engine}, 1);
}

static mqy_result file_read(mqy_port *port, mqy_file_request *request)
{
    if (!faulty.own_file_route)
        return host.file_read(port, request);
    own_read job = {port, request};
    mqy_pipeline steps = {.struct_size = sizeof steps,
                          .argument = &job,
                          .chunk_count = request->count,
                          .submit = read_and_submit};
    request->route = "a segment a slot";
    return services->run_pipeline(port, &steps);
}

/* The handle is a descriptor of its own, without O_DIRECT, so that any alignment works. */
static mqy_result storage_open(mqy_port *port, int descriptor, void **storage)
{
    (void)port;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    int own = faulty.refuse_storage ? -1 : open(path, (fcntl(descriptor, F_GETFL) & O_ACCMODE) | O_CLOEXEC);
    if (own < 0) {
        services->set_error("the storage library refused the file");
        return MQY_ERROR_DRIVER;
    }
    faulty.storage_handles++;
    *storage = (void *)(intptr_t)own;
    return MQY_OK;
}

static mqy_result storage_close(mqy_port *port, void *storage)
{
    (void)port;
    close((int)(intptr_t)storage);
    faulty.storage_handles--;
    return MQY_OK;
}

static mqy_result storage_move(void *storage, const mqy_file_segment *segment, bool writes)
{
    int descriptor = (int)(intptr_t)storage;
    void *bytes = host_address(segment->device);
    bool is_ragged = writes && (segment->file_offset | segment->file_size) % (4 * KIB) != 0;
    bool fails = ++faulty.storage_calls == faulty.failing_storage_call || is_ragged;
    off_t offset = fails && !writes ? 0 : (off_t)segment->file_offset;
    size_t size = fails ? segment->file_size / 2 : segment->file_size;
    pause_step(NULL);
    ssize_t moved = writes ? pwrite(descriptor, bytes, size, offset) : pread(descriptor, bytes, size, offset);
    if (moved == (ssize_t)segment->file_size)
        return MQY_OK;
    services->set_error("the storage library failed");
    return MQY_ERROR_DRIVER;
}

static mqy_result storage_read(mqy_port *port, void *storage, const mqy_file_segment *segment)
{
    (void)port;
    return storage_move(storage, segment, false);
}

static mqy_result storage_write(mqy_port *port, void *storage, const mqy_file_segment *segment)
{
    (void)port;
    return storage_move(storage, segment, true);
}

static mqy_result attach(mqy_adapter_table *table, const mqy_services *offered)
{
    services = offered;
    TRY(host_attach(table, offered));
    host = *table;
    faulty.driver = &host;
    table->open = open_port;
    table->allocate = allocate;
    table->allocate_shared = allocate; /* it goes to deallocate, and so has to be counted */
    table->deallocate = deallocate;
    table->page_create = page_create;
    table->page_destroy = page_destroy;
    table->page_map = page_map;
    table->image_create = image_create;
    table->image_destroy = image_destroy;
    table->write = write_segments;
    table->read = read_segments;
    table->stream_destroy = stream_destroy;
    table->event_create = event_create;
    table->event_destroy = event_destroy;
    table->event_record = event_record;
    table->event_query = event_query;
    table->file_read = file_read;
    table->storage_open = storage_open;
    table->storage_close = storage_close;
    table->storage_read = storage_read;
    table->storage_write = storage_write;
    return MQY_OK;
}

MQY_DEFINE_ADAPTER("faulty", attach)
