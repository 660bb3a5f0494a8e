/* The ways between a file and memory, and the choice among them. */
#ifndef MEMQUAY_TRANSFER_FILES_ROUTES_H
#define MEMQUAY_TRANSFER_FILES_ROUTES_H

#include "transfer/files/evidence.h"
#include "transfer/files/segments.h"
#include "transfer/files/transfer.h"

/* What is left of a request. */
typedef struct file_job {
    file_transfer *transfer;
    mqy_port *port;             /* NULL where the segments' device locations are addresses of the host's */
    mqy_file_segment *segments; /* mostly in file order, which disks and read-ahead like best */
    size_t count;
    bool is_large;                 /* enough for the choice of route to matter */
    const file_evidence *evidence; /* NULL unless cold pages are to bypass the cache */
    bool is_large_write_to_ext4;
    atomic_bool has_reserved;
} file_job;

/* The default of the table's file_read and file_write. It takes a NULL port too. */
mqy_result file_route_choose(mqy_port *port, mqy_file_request *request);

/* For workers: moves segments between the file and host memory, directly or buffered as the
 * evidence suggests. */
mqy_result file_job_move(file_job *job, const mqy_file_segment *on_host, size_t count);

/* Whether a segment of its should use O_DIRECT, as things stand: a sync may yet be queued. */
bool file_job_is_direct(const file_job *job, const mqy_file_segment *segment);

/* These two move all of the job. */
mqy_result file_route_staged(file_job *job);
mqy_result file_route_in_place(file_job *job);

/* Reads that take turns with a few destinations. They are one pipeline, so the link does not idle between
 * them. The functions run on any thread. */
typedef struct staged_series {
    file_job *jobs;
    size_t count;
    size_t overlap; /* a job has the destination of the one that is this far before it */
    void *argument;
    /* For each chunk, once that earlier job has had its arrival. It returns when the destination is free. */
    mqy_result (*await_room)(void *argument, size_t job);
    mqy_result (*arrival)(void *argument, size_t job); /* it is brief */
} staged_series;

mqy_result file_route_staged_series(const staged_series *series);

/* For a read that has arrived: it fails unless the file holds the same. */
mqy_result file_route_compare(file_job *job);

/* Takes those of the job's conversions for which the device has scratch memory, and leaves it the rest. Their
 * bytes get there as jobs of their own, which route moves. */
typedef mqy_result file_routing(file_job *job);
mqy_result file_route_through_scratch(file_job *job, file_routing *route);

/* These two move what parts they can. They fail only where no other route should be tried. */
mqy_result file_route_mapped(const file_job *job, file_part *parts, size_t count);
mqy_result file_route_storage(const file_job *job, file_part *parts, size_t count);

#endif
