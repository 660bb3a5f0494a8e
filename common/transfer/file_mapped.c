/* The route that spares the CPU its copy: a piece of the file is mapped and pinned, and the device copies
 * from those pages. The host never touches them, so a file that shrinks raises no SIGBUS. */
#include "base/log.h"
#include "base/regular_file.h"
#include "base/settings.h"
#include "base/workers.h"
#include "queue/port.h"
#include "transfer/file_routes.h"
#include "transfer/pipeline.h"
#include "transfer/staging.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PIECE_SIZE (32 * MIB)
/* Below this, mapping and pinning cost more than a copy. */
#define SMALLEST_MAPPED (4 * MIB)
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

enum {
    /* Pinning is serial in the kernel and the driver, so more workers than these copy faster. */
    MOST_WORKERS_FOR_MAPPING = 4
};

typedef struct mapped_piece {
    mqy_file_segment part;
    char *pages;   /* NULL unless they are mapped and pinned */
    uint64_t lead; /* of the pages, before the part */
    void *pin;
    bool has_arrived;
} mapped_piece;

typedef struct mapped_job {
    mqy_port *port;
    mqy_file_request *request;
    mapped_piece *pieces;
    size_t piece_count;
    atomic_bool was_refused;
} mapped_job;

static bool is_worth_mapping(const mqy_file_segment *segment)
{
    bool is_forced = setting_number(SETTING_FILE_ROUTE) == FILE_ROUTE_MAPPED;
    return segment->file_type == segment->device_type && (is_forced || segment->file_size >= SMALLEST_MAPPED);
}

static size_t count_pieces(const mqy_file_request *request)
{
    size_t count = 0;
    for (size_t i = 0; i < request->count; i++) {
        if (is_worth_mapping(&request->segments[i]))
            count += divide_up(request->segments[i].file_size, PIECE_SIZE);
    }
    return count;
}

bool file_suits_mapping(mqy_port *port, const mqy_file_request *request)
{
    uint64_t choice = setting_number(SETTING_FILE_ROUTE);
    bool is_wanted = choice == FILE_ROUTE_MAPPED ||
                     (choice == FILE_ROUTE_AUTO && workers_count() <= MOST_WORKERS_FOR_MAPPING);
    return (port->flags & MQY_PORT_PINS_FILES) && !staged_port_of(port)->file_pinning_failed && is_wanted &&
           count_pieces(request) > 0;
}

static mqy_result populate_and_pin(const mapped_job *job, mapped_piece *piece, char *pages)
{
    uint64_t size = piece->lead + piece->part.file_size;
    if (madvise(pages, size, MADV_POPULATE_READ) != 0)
        return fail_errno(job->request->path, "read its mapped pages");
    mqy_result result = PORT_CALL(pin, job->port, pages, size, &piece->pin);
    if (result == MQY_OK && piece->pin)
        return MQY_OK;
    /* A driver that refuses read-only pages always will, and each try costs a mapping. */
    staged_port_of(job->port)->file_pinning_failed = true;
    return result != MQY_OK ? result : FAIL(MQY_ERROR_UNSUPPORTED, "the driver did not pin its pages");
}

static mqy_result map_and_pin(const mapped_job *job, mapped_piece *piece)
{
    piece->lead = piece->part.file_offset % (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t size = piece->lead + piece->part.file_size;
    char *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, job->request->descriptor,
                       (off_t)(piece->part.file_offset - piece->lead));
    if (pages == MAP_FAILED)
        return fail_errno(job->request->path, "map");
    mqy_result result = populate_and_pin(job, piece, pages);
    if (result == MQY_OK)
        piece->pages = pages;
    else
        munmap(pages, size);
    return result;
}

static void unpin_and_unmap(const mapped_job *job, mapped_piece *piece)
{
    /* Once exit has begun, the device may still be reading them. */
    if (piece->pages &&
        (PORT_CALL(unpin, job->port, piece->pages, piece->pin) == MQY_OK || process_is_usable()))
        munmap(piece->pages, piece->lead + piece->part.file_size);
    piece->pages = NULL;
}

/* A failure is left to the buffered route, which either succeeds or words it better. */
static mqy_result prepare_piece(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    (void)slot;
    mapped_job *job = argument;
    if (!job->was_refused && map_and_pin(job, &job->pieces[chunk]) != MQY_OK) {
        log_line(MQY_LOG_INFO, "%s: goes through staging slots: %s", job->request->path, mqy_last_error());
        job->was_refused = true;
    }
    return MQY_OK;
}

static mqy_result copy_piece(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const mapped_job *job = argument;
    const mapped_piece *piece = &job->pieces[chunk];
    if (!piece->pages)
        return MQY_OK;
    mqy_host_segment segment = {piece->part.device, piece->pages + piece->lead, piece->part.file_size,
                                job->request->copy_engine};
    return PORT_CALL(write, job->port, slot->stream, &segment, 1);
}

/* Past the file's end, its last page reads as zeros. */
static mqy_result finish_piece(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    (void)slot;
    const mapped_job *job = argument;
    mapped_piece *piece = &job->pieces[chunk];
    uint64_t file_size;
    TRY(regular_file_size(job->request->descriptor, job->request->path, &file_size));
    piece->has_arrived = piece->pages && file_size >= piece->part.file_offset + piece->part.file_size;
    unpin_and_unmap(job, piece);
    if (piece->has_arrived)
        job->request->advance(job->request, piece->part.file_size);
    return MQY_OK;
}

/* Cuts the pieces, and returns how many segments are left for the buffered route. */
static size_t cut_pieces(mapped_job *job, mqy_file_segment *rest)
{
    size_t left = 0;
    for (size_t i = 0; i < job->request->count; i++) {
        const mqy_file_segment *segment = &job->request->segments[i];
        bool is_mapped = is_worth_mapping(segment);
        if (!is_mapped)
            rest[left++] = *segment;
        for (uint64_t done = 0; is_mapped && done < segment->file_size; done += PIECE_SIZE)
            job->pieces[job->piece_count++].part = file_segment_part(*segment, done, PIECE_SIZE);
    }
    return left;
}

static mqy_result run(mapped_job *job, mqy_file_segment *rest)
{
    mqy_file_request *request = job->request;
    size_t left = cut_pieces(job, rest);
    mqy_pipeline steps = {sizeof steps, job, job->piece_count, prepare_piece, copy_piece, finish_piece, 0, 0};
    mqy_result result = pipeline_run(job->port, &steps);
    bool any_has_arrived = false;
    for (mapped_piece *piece = job->pieces; piece < job->pieces + job->piece_count; piece++) {
        unpin_and_unmap(job, piece);
        any_has_arrived |= piece->has_arrived;
        if (!piece->has_arrived)
            rest[left++] = piece->part;
    }
    request->segments = rest;
    request->count = left;
    if (result == MQY_OK && left > 0)
        result = file_route_buffered(job->port, request);
    if (any_has_arrived)
        request->route = "mapped, pinned file pages";
    return result;
}

mqy_result file_route_mapped(mqy_port *port, mqy_file_request *request)
{
    const mqy_file_request whole = *request;
    size_t piece_count = count_pieces(request);
    mapped_job job = {
        .port = port, .request = request, .pieces = calloc(piece_count + 1, sizeof *job.pieces)};
    mqy_file_segment *rest = calloc(piece_count + request->count + 1, sizeof *rest);
    mqy_result result = job.pieces && rest ? run(&job, rest) : FAIL_NO_MEMORY("a file read");
    request->segments = whole.segments;
    request->count = whole.count;
    free(rest);
    free(job.pieces);
    return result;
}
