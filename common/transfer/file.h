/* Open files. */
#ifndef MEMQUAY_TRANSFER_FILE_H
#define MEMQUAY_TRANSFER_FILE_H

#include "transfer/store.h"

#include <memquay/adapter.h>

struct mqy_file {
    object object; /* it holds the context, and the store */
    object *owner;
    store store; /* it holds this struct, and the descriptor */
    int descriptor;
    mqy_file_flags flags;
    atomic_uint_least64_t bytes_read;
    _Atomic(const char *) route;
    char path[];
};

mqy_result file_open(object *owner, const char *path, mqy_file_flags flags, mqy_file **opened);
/* owner is the context that is to read it. */
mqy_result file_check_readable(const mqy_file *file, const object *owner);
/* The name of the route through the port's staging slots. */
const char *file_route_of_slots(mqy_port *port);

/* Reads by the port's own route, and returns when the bytes are on the device. Of the request, the caller
 * sets the segments and the engines. */
mqy_result file_read_now(mqy_file *file, mqy_port *port, const mqy_file_request *request);
/* The same for segments that need no conversion, into memory that the host can use. */
mqy_result file_read_in_place(mqy_file *file, mqy_port *port, const mqy_file_segment *segments, size_t count);

#endif
