/* The slots that move bytes. Each is a step on a stream. */
#include "host.h"
#include "kernels/convert_host.h"
#include "kernels/host_bytes.h"
#include "stream.h"

typedef struct conversion {
    mqy_convert_segment segment;
    const char *from;
} conversion;

static void write_step(const void *item)
{
    const mqy_host_segment *segment = item;
    memcpy(host_address(segment->device), segment->host, segment->size);
}

static void read_step(const void *item)
{
    const mqy_host_segment *segment = item;
    memcpy(segment->host, host_address(segment->device), segment->size);
}

static void copy_step(const void *item)
{
    const mqy_copy_segment *segment = item;
    memcpy(host_address(segment->to), host_address(segment->from), segment->size);
}

static void fill_step(const void *item)
{
    const mqy_fill_segment *segment = item;
    fill_on_host(host_address(segment->to), segment->size, segment->pattern, segment->pattern_size);
}

static void rect_step(const void *item)
{
    const rect_copy *rect = item;
    copy_rect_on_host(rect->to, rect->to_pitches, rect->from, rect->from_pitches, rect->extent);
}

static void convert_step(const void *item)
{
    const conversion *work = item;
    const mqy_convert_segment *segment = &work->segment;
    convert_on_host(host_address(segment->to), segment->to_type, work->from, segment->from_type,
                    segment->size);
}

static mqy_result write_segments(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    (void)port;
    return host_stream_push(stream, write_step, segments, sizeof *segments, count);
}

static mqy_result read_segments(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    (void)port;
    return host_stream_push(stream, read_step, segments, sizeof *segments, count);
}

static mqy_result copy_segments(mqy_port *port, void *stream, const mqy_copy_segment *segments, size_t count)
{
    (void)port;
    return host_stream_push(stream, copy_step, segments, sizeof *segments, count);
}

static mqy_result connect_peer(mqy_port *port, mqy_port *peer)
{
    (void)port;
    (void)peer;
    return MQY_OK;
}

static mqy_result copy_from_peer(mqy_port *port, void *stream, mqy_port *peer,
                                 const mqy_copy_segment *segments, size_t count)
{
    (void)peer;
    return copy_segments(port, stream, segments, count);
}

static mqy_result fill(mqy_port *port, void *stream, const mqy_fill_segment *segment)
{
    (void)port;
    return host_stream_push(stream, fill_step, segment, sizeof *segment, 1);
}

mqy_result host_push_rect(mqy_port *port, void *stream, rect_copy rect)
{
    (void)port;
    return host_stream_push(stream, rect_step, &rect, sizeof rect, 1);
}

static mqy_result write_rect(mqy_port *port, void *stream, const mqy_host_rect *rect)
{
    return host_push_rect(port, stream,
                          (rect_copy){host_address(rect->device), rect->host, rect->device_pitches,
                                      rect->host_pitches, rect->extent});
}

static mqy_result read_rect(mqy_port *port, void *stream, const mqy_host_rect *rect)
{
    return host_push_rect(port, stream,
                          (rect_copy){rect->host, host_address(rect->device), rect->host_pitches,
                                      rect->device_pitches, rect->extent});
}

static mqy_result copy_rect(mqy_port *port, void *stream, const mqy_copy_rect *rect)
{
    return host_push_rect(port, stream,
                          (rect_copy){host_address(rect->to), host_address(rect->from), rect->to_pitches,
                                      rect->from_pitches, rect->extent});
}

static mqy_result convert_segments(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                                   size_t count)
{
    (void)port;
    for (size_t i = 0; i < count; i++) {
        conversion work = {segments[i], (const char *)slot->host + segments[i].slot_offset};
        TRY(host_stream_push(slot->stream, convert_step, &work, sizeof work, 1));
    }
    return MQY_OK;
}

void host_attach_transfers(mqy_adapter_table *table, bool has_peers)
{
    table->write = write_segments;
    table->read = read_segments;
    table->copy = copy_segments;
    table->fill = fill;
    table->write_rect = write_rect;
    table->read_rect = read_rect;
    table->copy_rect = copy_rect;
    table->convert = convert_segments;
    if (has_peers) {
        table->connect = connect_peer;
        table->copy_from_peer = copy_from_peer;
    }
}
