/* The host adapter, reading files through a pipeline whose struct ends after submit. What lies beyond that
 * would end the process if it were used. */
#include "base/support.h"
#include "host/host.h"

#include <stdlib.h>
#include <unistd.h>

static const mqy_services *services;

typedef struct whole_read {
    mqy_port *port;
    mqy_file_request *request;
} whole_read;

static mqy_result read_segment(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const whole_read *self = argument;
    const mqy_file_segment *segment = &self->request->segments[chunk];
    if (segment->file_size > self->port->slot_size || segment->file_type != segment->device_type ||
        segment->row_size > 0 ||
        pread(self->request->descriptor, slot->host, segment->file_size, (off_t)segment->file_offset) !=
            (ssize_t)segment->file_size) {
        services->set_error("%s: it reads only small, plain segments", self->request->path);
        return MQY_ERROR_IO;
    }
    return self->request->advance(self->request, segment->file_size);
}

static mqy_result write_segment(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const whole_read *self = argument;
    const mqy_file_segment *segment = &self->request->segments[chunk];
    mqy_host_segment copy = {segment->device, slot->host, segment->file_size, self->request->copy_engine};
    return self->port->table->write(self->port, slot->stream, &copy, 1);
}

static mqy_result never(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    (void)argument;
    (void)chunk;
    (void)slot;
    abort();
}

static mqy_result file_read(mqy_port *port, mqy_file_request *request)
{
    whole_read job = {port, request};
    mqy_pipeline steps = {
        offsetof(mqy_pipeline, drain), &job, request->count, read_segment, write_segment, .drain = never};
    request->route = "a short pipeline";
    return services->run_pipeline(port, &steps);
}

static mqy_result attach(mqy_adapter_table *table, const mqy_services *offered)
{
    services = offered;
    TRY(host_attach(table, offered));
    table->file_read = file_read;
    return MQY_OK;
}

MQY_DEFINE_ADAPTER("older", attach)
