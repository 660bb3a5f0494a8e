/* For adapters: the table's copy slots, in terms of one function. The one file that includes this defines
 * put_copy, and calls attach_copy_slots. */
#ifndef MEMQUAY_ADAPTER_SUPPORT_GENERAL_COPY_SLOTS_H
#define MEMQUAY_ADAPTER_SUPPORT_GENERAL_COPY_SLOTS_H

#include "kernels/general_copy.h"

static mqy_result put_copy(mqy_port *port, void *stream, const general_copy *copy);

static inline mqy_result put_host_rect(mqy_port *port, void *stream, const mqy_host_rect *rect, bool writes)
{
    copy_end device = {rect->device, rect->device_pitches, false};
    copy_end host = {{rect->host, 0}, rect->host_pitches, true};
    return put_copy(
        port, stream,
        &(general_copy){writes ? device : host, writes ? host : device, rect->extent, rect->engine, NULL});
}

static inline mqy_result put_host_segments(mqy_port *port, void *stream, const mqy_host_segment *segments,
                                           size_t count, bool writes)
{
    for (const mqy_host_segment *next = segments; next < segments + count; next++) {
        mqy_pitches pitches = {next->size, next->size};
        mqy_host_rect row = {{next->size, 1, 1}, next->device, pitches, next->host, pitches, next->engine};
        TRY(put_host_rect(port, stream, &row, writes));
    }
    return MQY_OK;
}

static inline mqy_result copy_from_peer_slot(mqy_port *port, void *stream, mqy_port *peer,
                                             const mqy_copy_segment *segments, size_t count)
{
    for (const mqy_copy_segment *next = segments; next < segments + count; next++) {
        mqy_pitches pitches = {next->size, next->size};
        general_copy row = {
            {next->to, pitches, false}, {next->from, pitches, false}, {next->size, 1, 1}, next->engine, peer};
        TRY(put_copy(port, stream, &row));
    }
    return MQY_OK;
}

static inline mqy_result write_slot(mqy_port *port, void *stream, const mqy_host_segment *segments,
                                    size_t count)
{
    return put_host_segments(port, stream, segments, count, true);
}

static inline mqy_result read_slot(mqy_port *port, void *stream, const mqy_host_segment *segments,
                                   size_t count)
{
    return put_host_segments(port, stream, segments, count, false);
}

static inline mqy_result copy_slot(mqy_port *port, void *stream, const mqy_copy_segment *segments,
                                   size_t count)
{
    return copy_from_peer_slot(port, stream, NULL, segments, count);
}

static inline mqy_result write_rect_slot(mqy_port *port, void *stream, const mqy_host_rect *rect)
{
    return put_host_rect(port, stream, rect, true);
}

static inline mqy_result read_rect_slot(mqy_port *port, void *stream, const mqy_host_rect *rect)
{
    return put_host_rect(port, stream, rect, false);
}

static inline mqy_result copy_rect_slot(mqy_port *port, void *stream, const mqy_copy_rect *rect)
{
    return put_copy(port, stream,
                    &(general_copy){{rect->to, rect->to_pitches, false},
                                    {rect->from, rect->from_pitches, false},
                                    rect->extent,
                                    rect->engine,
                                    NULL});
}

/* copy_from_peer is called only after the adapter's connect has succeeded. */
static inline void attach_copy_slots(mqy_adapter_table *table)
{
    table->write = write_slot;
    table->read = read_slot;
    table->copy = copy_slot;
    table->write_rect = write_rect_slot;
    table->read_rect = read_rect_slot;
    table->copy_rect = copy_rect_slot;
    table->copy_from_peer = copy_from_peer_slot;
}

#endif
