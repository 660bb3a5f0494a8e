/* One command's reading or writing of a file, while it runs. It may make several requests. */
#ifndef MEMQUAY_TRANSFER_FILES_TRANSFER_H
#define MEMQUAY_TRANSFER_FILES_TRANSFER_H

#include "transfer/files/file.h"
#include "transfer/files/file_path.h"

typedef struct file_transfer {
    mqy_file_request request; /* the caller sets the segments and the engines of each */
    mqy_file *file;
    const file_watch *watch; /* or NULL */
    bool writes;
    /* A read that has arrived already, and is only compared with the file. */
    bool compares;
    /* For an object that the file backs. It is never cancelled, and goes through the page cache. */
    bool is_fetch;
    bool is_repeated;        /* its bytes have been read before, or are likely to be read again */
    struct command *command; /* that is running it */
    /* These three are for a request on a port. */
    file_path path;
    struct file_pages *pages;
    struct pool *device_pool;
    uint64_t cancels; /* the file's count when the command was queued */
    atomic_bool is_cancelled;
    atomic_uint_least64_t arrived_bytes;
    atomic_uint_least64_t repeated_bytes; /* that have been counted, and must arrive again */
    atomic_uint routes;                   /* the MQY_FILE_ROUTE_* that bytes have taken */
} file_transfer;

static inline file_transfer *file_transfer_of(mqy_file_request *request)
{
    return (file_transfer *)request;
}

void file_transfer_init(file_transfer *self, struct command *running, const watched_file *through,
                        bool writes);
/* Counts bytes that have arrived. It fails if the transfer has been cancelled. */
mqy_result file_transfer_advance(file_transfer *self, uint64_t bytes);

/* These two do the request, and return when its bytes have arrived. This one takes the port's own route. */
mqy_result file_transfer_on_port(file_transfer *self, mqy_port *port);
/* Here each segment's device location is an address of the host's. */
mqy_result file_transfer_on_host(file_transfer *self);

/* For mqy_file_info. A NULL port stands for memory that the host can use. */
const char *file_route_name(mqy_file_flags routes, mqy_port *port);

#endif
