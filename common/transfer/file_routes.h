/* The ways from a file to a device. Each does as the adapter table's file_read does. */
#ifndef MEMQUAY_TRANSFER_FILE_ROUTES_H
#define MEMQUAY_TRANSFER_FILE_ROUTES_H

#include "base/support.h"

#include <memquay/adapter.h>

mqy_result file_route_buffered(mqy_port *port, mqy_file_request *request);
mqy_result file_route_in_place(mqy_port *port, mqy_file_request *request);
/* What it cannot map and pin goes by the buffered route. */
mqy_result file_route_mapped(mqy_port *port, mqy_file_request *request);

bool file_suits_mapping(mqy_port *port, const mqy_file_request *request);

/* Of a segment that needs no conversion: up to most bytes, from done on. */
static inline mqy_file_segment file_segment_part(mqy_file_segment segment, uint64_t done, uint64_t most)
{
    segment.device.offset += done;
    segment.file_offset += done;
    segment.file_size = min_u64(segment.file_size - done, most);
    return segment;
}

#endif
