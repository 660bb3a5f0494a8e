/* The usual file-to-device route: workers pread into slots, and the device copies or converts from
 * them. Segments are cut into pieces, and pieces are packed into chunks that each take one slot. */
#include "base/regular_file.h"
#include "transfer/defaults.h"
#include "transfer/dtype.h"
#include "transfer/file.h"
#include "transfer/file_routes.h"
#include "transfer/pipeline.h"
#include "transfer/staging.h"

#define PIECE_ALIGNMENT UINT64_C(256)

enum {
    PIECES_PER_CHUNK = 64
};

/* A position in the sorted segments, where a chunk starts. */
typedef struct cursor {
    size_t segment;
    uint64_t done;
} cursor;

typedef struct piece {
    mqy_file_segment part;
    uint64_t slot_offset;
} piece;

typedef struct file_job {
    mqy_port *port;
    mqy_file_request *request;
    mqy_file_segment *segments; /* in file order, which disks and read-ahead like best */
    uint64_t chunk_size;
    cursor *chunk_starts;
} file_job;

/* Cuts the chunk that starts at *at, and moves *at to the next. Returns the number of pieces. */
static size_t cut_chunk(const file_job *job, cursor *at, piece pieces[PIECES_PER_CHUNK])
{
    size_t count = 0;
    uint64_t used = 0;
    while (at->segment < job->request->count && count < PIECES_PER_CHUNK && used < job->chunk_size) {
        const mqy_file_segment *segment = &job->segments[at->segment];
        mqy_file_segment part = *segment;
        part.device.offset += dtype_converted_size(at->done, part.file_type, part.device_type);
        part.file_offset += at->done;
        part.file_size = min_u64(segment->file_size - at->done, job->chunk_size - used);
        pieces[count++] = (piece){part, used};
        used += round_up(part.file_size, PIECE_ALIGNMENT);
        at->done += part.file_size;
        if (at->done == segment->file_size)
            *at = (cursor){at->segment + 1, 0};
    }
    return count;
}

static size_t pieces_of(const file_job *job, uint64_t chunk, piece pieces[PIECES_PER_CHUNK])
{
    cursor at = job->chunk_starts[chunk];
    return cut_chunk(job, &at, pieces);
}

static mqy_result file_to_slot(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const file_job *job = argument;
    piece pieces[PIECES_PER_CHUNK];
    size_t count = pieces_of(job, chunk, pieces);
    for (const piece *next = pieces; next < pieces + count; next++)
        TRY(regular_file_read(job->request->descriptor, job->request->path, next->part.file_offset,
                              next->part.file_size, (char *)slot->host + next->slot_offset));
    return MQY_OK;
}

static mqy_result slot_to_device(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const file_job *job = argument;
    piece pieces[PIECES_PER_CHUNK];
    mqy_host_segment copies[PIECES_PER_CHUNK];
    mqy_convert_segment conversions[PIECES_PER_CHUNK];
    size_t count = pieces_of(job, chunk, pieces);
    size_t copy_count = 0;
    size_t conversion_count = 0;
    for (size_t i = 0; i < count; i++) {
        const mqy_file_segment *part = &pieces[i].part;
        uint64_t offset = pieces[i].slot_offset;
        if (part->file_type == part->device_type)
            copies[copy_count++] = (mqy_host_segment){part->device, (char *)slot->host + offset,
                                                      part->file_size, job->request->copy_engine};
        else
            conversions[conversion_count++] =
                (mqy_convert_segment){part->device,      offset,
                                      part->file_size,   part->file_type,
                                      part->device_type, job->request->convert_engine};
    }
    if (copy_count > 0)
        TRY(PORT_CALL(write, job->port, slot->stream, copies, copy_count));
    if (conversion_count == 0)
        return MQY_OK;
    if (!slot->pin)
        return default_convert(job->port, slot, conversions, conversion_count);
    return PORT_CALL(convert, job->port, slot, conversions, conversion_count);
}

static mqy_result report_progress(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    (void)slot;
    const file_job *job = argument;
    piece pieces[PIECES_PER_CHUNK];
    size_t count = pieces_of(job, chunk, pieces);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += pieces[i].part.file_size;
    job->request->advance(job->request, bytes);
    return MQY_OK;
}

static int by_file_offset(const void *a, const void *b)
{
    return compare_u64(((const mqy_file_segment *)a)->file_offset,
                       ((const mqy_file_segment *)b)->file_offset);
}

/* Counts the chunks, and notes where each starts if there is room for that yet. */
static uint64_t find_chunks(const file_job *job)
{
    piece pieces[PIECES_PER_CHUNK];
    uint64_t count = 0;
    cursor at = {0};
    do {
        if (job->chunk_starts)
            job->chunk_starts[count] = at;
        cut_chunk(job, &at, pieces);
        count++;
    } while (at.segment < job->request->count);
    return count;
}

static mqy_result run(file_job *job)
{
    size_t count = job->request->count;
    job->segments = calloc(count, sizeof *job->segments);
    if (!job->segments)
        return FAIL_NO_MEMORY("a file read");
    memcpy(job->segments, job->request->segments, count * sizeof *job->segments);
    qsort(job->segments, count, sizeof *job->segments, by_file_offset);

    uint64_t size = 0;
    uint64_t flags = MQY_PIPELINE_BRIEF_DRAIN;
    for (size_t i = 0; i < count; i++) {
        size += job->segments[i].file_size;
        if (job->segments[i].file_type != job->segments[i].device_type)
            flags |= MQY_PIPELINE_CONVERTS;
    }
    job->chunk_size = staging_chunk_size(job->port, size);
    job->chunk_starts = calloc(find_chunks(job), sizeof *job->chunk_starts);
    if (!job->chunk_starts)
        return FAIL_NO_MEMORY("a file read");
    mqy_pipeline steps = {.struct_size = sizeof steps,
                          .argument = job,
                          .chunk_count = find_chunks(job),
                          .fill = file_to_slot,
                          .submit = slot_to_device,
                          .drain = report_progress,
                          .flags = flags};
    return pipeline_run(job->port, &steps);
}

const char *file_route_of_slots(mqy_port *port)
{
    return staged_port_of(port)->pinning_failed ? "buffered, pageable slots" : "buffered, pinned slots";
}

mqy_result file_route_buffered(mqy_port *port, mqy_file_request *request)
{
    file_job job = {.port = port, .request = request};
    mqy_result result = run(&job);
    free(job.chunk_starts);
    free(job.segments);
    request->route = file_route_of_slots(port);
    return result;
}
