/* The route for cached pages where cores are few: a part of the file is mapped and pinned, and the device
 * copies from those pages. Memquay never touches them, and the driver is one that keeps them, so a file that
 * shrinks raises no SIGBUS. */
#include "base/log.h"
#include "base/regular_file.h"
#include "queue/queue.h"
#include "transfer/files/pin_probe.h"
#include "transfer/files/routes.h"
#include "transfer/pipeline.h"
#include "transfer/staging.h"

#include <sys/mman.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

/* Unpinning a part takes a hundredth of this, unless it waits for somebody's work. */
#define LONGEST_UNPIN_NS UINT64_C(30000000)

enum {
    PARTS_IN_BATCH = 16
};

typedef struct pinned_pages {
    char *start;   /* NULL unless they are mapped and pinned */
    uint64_t lead; /* before the part */
    uint64_t size;
    void *pin;
} pinned_pages;

typedef struct mapped_job {
    mqy_port *port;
    file_transfer *transfer;
    file_part *parts; /* from the batch's first on */
    pinned_pages pages[PARTS_IN_BATCH];
    atomic_bool has_given_up;
} mapped_job;

static mqy_result populate_and_pin(const mapped_job *job, pinned_pages *pages, char *start)
{
    if (SYSTEM_CALL(madvise, start, pages->size, MADV_POPULATE_READ) != 0)
        return fail_errno(job->transfer->request.path, "read its mapped pages");
    mqy_result result = PORT_CALL(pin_file, job->port, start, pages->size, &pages->pin);
    if (result == MQY_OK && pages->pin)
        return MQY_OK;
    /* A driver that refuses read-only pages always will, and each try costs a mapping. */
    staged_port_of(job->port)->file_pinning_failed = true;
    return result != MQY_OK ? result : FAIL(MQY_ERROR_UNSUPPORTED, "the driver did not pin its pages");
}

static mqy_result map_and_pin(const mapped_job *job, const mqy_file_segment *part, pinned_pages *pages)
{
    const mqy_file_request *request = &job->transfer->request;
    pages->lead = part->file_offset % (uint64_t)sysconf(_SC_PAGESIZE);
    pages->size = pages->lead + part->file_size;
    char *start = SYSTEM_CALL(mmap, NULL, pages->size, PROT_READ, MAP_SHARED, request->descriptor,
                              (off_t)(part->file_offset - pages->lead));
    if (start == MAP_FAILED)
        return fail_errno(request->path, "map");
    mqy_result result = populate_and_pin(job, pages, start);
    if (result == MQY_OK)
        pages->start = start;
    else
        munmap(start, pages->size);
    return result;
}

static void unpin_and_unmap(const mapped_job *job, pinned_pages *pages)
{
    /* Once exit has begun, the device may still be reading them. */
    if (pages->start &&
        (PORT_CALL(unpin, job->port, pages->start, pages->pin) == MQY_OK || process_is_usable()))
        munmap(pages->start, pages->size);
    pages->start = NULL;
}

/* The failure is left to the staged route, which either succeeds or words it better. */
static void give_up(mapped_job *job)
{
    log_line(MQY_LOG_INFO, "%s: goes through staging slots: %s", job->transfer->request.path,
             mqy_last_error());
    job->has_given_up = true;
}

/* The part's destination serves as scratch memory, since the read is about to overwrite it. */
static mqy_result check_driver(const mapped_job *job, const mqy_file_segment *part)
{
    staged_port *port = staged_port_of(job->port);
    if (port->keeps_file_pages)
        return MQY_OK;
    mqy_result result =
        pin_probe_run(job->port, job->transfer->request.copy_engine, part->device, part->file_size);
    if (result == MQY_OK)
        port->keeps_file_pages = true;
    else if (result == MQY_ERROR_UNSUPPORTED)
        port->file_pinning_failed = true;
    return result;
}

static mqy_result prepare_part(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    (void)slot;
    mapped_job *job = argument;
    if (!job->has_given_up && map_and_pin(job, &job->parts[chunk].segment, &job->pages[chunk]) != MQY_OK)
        give_up(job);
    return MQY_OK;
}

static mqy_result copy_part(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const mapped_job *job = argument;
    const mqy_file_segment *part = &job->parts[chunk].segment;
    const pinned_pages *pages = &job->pages[chunk];
    if (!pages->start)
        return MQY_OK;
    mqy_host_segment segment = {part->device, pages->start + pages->lead, part->file_size,
                                job->transfer->request.copy_engine};
    return PORT_CALL(write, job->port, slot->stream, &segment, 1);
}

/* Past the file's end, its last page reads as zeros. */
static mqy_result finish_part(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    (void)slot;
    const mapped_job *job = argument;
    const mqy_file_request *request = &job->transfer->request;
    file_part *part = &job->parts[chunk];
    uint64_t file_size;
    TRY(regular_file_size(request->descriptor, request->path, &file_size));
    part->has_arrived = job->pages[chunk].start && file_size >= file_segment_end(&part->segment);
    return file_transfer_advance(job->transfer, part->has_arrived ? part->segment.file_size : 0);
}

/* Pinning is serial in the driver, so one worker does it, while the part before is on the link. Unpinning may
 * wait for the link, and so comes after the batch. */
static mqy_result move_batch(mapped_job *job, size_t count)
{
    mqy_pipeline steps = {sizeof steps, job, count, prepare_part, copy_part, finish_part, .most_workers = 1};
    mqy_result result = pipeline_run(job->port, &steps);
    for (size_t i = 0; i < count; i++) {
        uint64_t start_ns = process_now_ns();
        unpin_and_unmap(job, &job->pages[i]);
        if (job->transfer->path.watches_unpinning &&
            (process_now_ns() - start_ns > LONGEST_UNPIN_NS || queues_with_lent_streams > 0))
            job->has_given_up = true;
    }
    return result;
}

mqy_result file_route_mapped(const file_job *job, file_part *parts, size_t count)
{
    mapped_job self = {.port = job->port, .transfer = job->transfer};
    if (check_driver(&self, &parts->segment) != MQY_OK)
        give_up(&self);
    for (size_t done = 0; done < count && !self.has_given_up; done += PARTS_IN_BATCH) {
        self.parts = parts + done;
        TRY(move_batch(&self, min_u64(count - done, PARTS_IN_BATCH)));
    }
    return MQY_OK;
}
