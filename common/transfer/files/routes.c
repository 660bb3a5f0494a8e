#include "transfer/files/routes.h"

#include "base/regular_file.h"
#include "transfer/files/mapped_read.h"
#include "transfer/files/runs.h"

#include <linux/magic.h>
#include <sys/vfs.h>

/* Smaller transfers gain more from read-ahead and delayed writing than they could by passing the cache. */
#define SMALLEST_DIRECT_READ MIB
#define SMALLEST_DIRECT_WRITE (8 * MIB)
#define NARROWEST_DIRECT_ROW (256 * KIB)

/* A route that spares the CPU its copy, and takes only plain bytes. */
typedef struct shortcut {
    mqy_file_flags flag;
    uint64_t smallest_segment; /* below it, setting up costs more than the copy */
    uint64_t part_size;
    bool takes_cold; /* or else cached pages */
    mqy_result (*run)(const file_job *job, file_part *parts, size_t count);
} shortcut;

static const shortcut by_storage = {MQY_FILE_ROUTE_DRIVER, 4 * MIB, 16 * MIB, true, file_route_storage};
static const shortcut by_mapping = {MQY_FILE_ROUTE_MAPPED, SMALLEST_MAPPED_RUN, MAPPED_PART_SIZE, false,
                                    file_route_mapped};
/* Pinning for one read costs more than the CPU's copy of a shorter segment. */
static const shortcut by_mapping_once = {MQY_FILE_ROUTE_MAPPED, 4 * MIB, MAPPED_PART_SIZE, false,
                                         file_route_mapped};

static bool is_forced(const file_job *job, mqy_file_flags route)
{
    return job->transfer->request.flags == route;
}

/* Through the cache, the disk would start only at the sync. */
static bool is_bound_for_disk(const file_job *job)
{
    return job->transfer->writes && job->is_large && job->transfer->file->queued_syncs > 0;
}

static bool should_pass_cache(const file_job *job, const mqy_file_segment *segment)
{
    /* Each row is a call, and a direct one waits for the disk. */
    if (job->transfer->writes)
        return is_bound_for_disk(job) && (!segment->row_size || segment->row_size >= NARROWEST_DIRECT_ROW);
    /* The rows between are often another process's, which then finds them cached. */
    return job->evidence && !segment->row_size &&
           file_evidence_is_cold(job->evidence, segment->file_offset, segment->file_size);
}

/* ---- Buffered or direct ---- */

/* Direct writes that extend a file run one at a time, and ext4's buffered ones spend a third of their time on
 * finding space. Elsewhere it may cost more than it saves, or turn compression off. */
static bool gains_by_reserving(const file_job *job, bool is_direct)
{
    return is_direct || job->is_large_write_to_ext4;
}

static bool is_on_ext4(int descriptor)
{
    struct statfs system;
    return fstatfs(descriptor, &system) == 0 && system.f_type == EXT4_SUPER_MAGIC;
}

/* If this fails, the writes say why. */
static void reserve_run(const file_job *job, uint64_t begin, uint64_t end)
{
    if (end - begin >= MIB)
        SYSTEM_CALL(fallocate, job->transfer->request.descriptor, 0, (off_t)begin, (off_t)(end - begin));
}

/* Holes between rows stay holes. */
static void reserve_space(const file_job *job)
{
    uint64_t begin = 0;
    uint64_t end = 0;
    for (const mqy_file_segment *segment = job->segments; segment < job->segments + job->count; segment++) {
        uint64_t run = segment->row_size ? segment->row_size : segment->file_size;
        uint64_t rows = !segment->row_size || run >= MIB ? segment->file_size / run : 0;
        for (uint64_t row = 0; row < rows; row++) {
            uint64_t offset = segment->file_offset + row * segment->row_pitch;
            if (offset != end) {
                reserve_run(job, begin, end);
                begin = offset;
            }
            end = offset + run;
        }
    }
    reserve_run(job, begin, end);
}

static const mqy_file_segment *longest_of(const mqy_file_segment *segments, size_t count)
{
    const mqy_file_segment *longest = segments;
    for (size_t i = 1; i < count; i++) {
        if (segments[i].file_size > longest->file_size)
            longest = &segments[i];
    }
    return longest;
}

bool file_job_is_direct(const file_job *job, const mqy_file_segment *segment)
{
    return is_forced(job, MQY_FILE_ROUTE_DIRECT) ||
           (!is_forced(job, MQY_FILE_ROUTE_BUFFERED) && should_pass_cache(job, segment));
}

mqy_result file_job_move(file_job *job, const mqy_file_segment *on_host, size_t count)
{
    file_transfer *transfer = job->transfer;
    bool wants_direct = file_job_is_direct(job, longest_of(on_host, count));
    int direct = wants_direct ? file_direct_descriptor(transfer->file) : -1;
    if (transfer->writes && !job->has_reserved && gains_by_reserving(job, direct >= 0) &&
        !atomic_exchange(&job->has_reserved, true))
        reserve_space(job);
    TRY(file_runs_move(transfer, direct, on_host, count));
    /* The pages around rows may be about to get the next columns. */
    if (direct < 0 && is_bound_for_disk(job) && !file_segments_have_rows(on_host, count))
        sync_file_range(transfer->request.descriptor, (off_t)on_host->file_offset,
                        (off_t)(file_segment_end(&on_host[count - 1]) - on_host->file_offset),
                        SYNC_FILE_RANGE_WRITE);
    return MQY_OK;
}

/* ---- Shortcuts ---- */

static bool suits(const file_job *job, const shortcut *way, const mqy_file_segment *segment)
{
    return segment->file_type == segment->device_type && !segment->row_size &&
           (is_forced(job, way->flag) || segment->file_size >= way->smallest_segment);
}

/* Adds the segment's parts to those for the shortcut, or to the rest. Of a write it takes only whole pages:
 * two workers that each rewrite a block around their own bytes could undo each other's. */
static void share_out(const file_job *job, const shortcut *way, const mqy_file_segment *segment,
                      file_part **parts, mqy_file_segment **rest)
{
    uint64_t page = job->transfer->writes ? DIRECT_WRITE_ALIGNMENT : 1;
    uint64_t begin = round_up(segment->file_offset, page) - segment->file_offset;
    uint64_t end = segment->file_size - min_u64(file_segment_end(segment) % page, segment->file_size);
    if (!suits(job, way, segment) || begin >= end) {
        *(*rest)++ = *segment;
        return;
    }
    if (begin > 0)
        *(*rest)++ = file_segment_part(segment, 0, begin);
    if (end < segment->file_size)
        *(*rest)++ = file_segment_part(segment, end, page);
    for (uint64_t done = begin; done < end; done += way->part_size) {
        mqy_file_segment part = file_segment_part(segment, done, min_u64(end - done, way->part_size));
        if (is_forced(job, way->flag) || should_pass_cache(job, &part) == way->takes_cold)
            *(*parts)++ = (file_part){part, false};
        else
            *(*rest)++ = part;
    }
}

/* Gives the job rest for its segments, with what the shortcut has left. */
static mqy_result run_shortcut(file_job *job, const shortcut *way, file_part *parts, mqy_file_segment *rest)
{
    file_part *parts_end = parts;
    mqy_file_segment *rest_end = rest;
    for (size_t i = 0; i < job->count; i++)
        share_out(job, way, &job->segments[i], &parts_end, &rest_end);
    mqy_result result = parts_end > parts ? way->run(job, parts, (size_t)(parts_end - parts)) : MQY_OK;
    for (const file_part *part = parts; part < parts_end; part++) {
        if (part->has_arrived)
            job->transfer->routes |= way->flag;
        else
            *rest_end++ = part->segment;
    }
    free(job->segments);
    job->segments = rest;
    job->count = (size_t)(rest_end - rest);
    file_segments_sort(job->segments, job->count);
    return result;
}

static mqy_result try_shortcut(file_job *job, const shortcut *way)
{
    size_t most_parts = 0;
    for (size_t i = 0; i < job->count; i++) {
        if (suits(job, way, &job->segments[i]))
            most_parts += divide_up(job->segments[i].file_size, way->part_size);
    }
    if (most_parts == 0)
        return MQY_OK;
    file_part *parts = calloc(most_parts, sizeof *parts);
    mqy_file_segment *rest = parts ? calloc(most_parts + 2 * job->count, sizeof *rest) : NULL;
    mqy_result result = rest ? run_shortcut(job, way, parts, rest) : FAIL_NO_MEMORY("a file's parts");
    free(parts);
    return result;
}

/* ---- The choice ---- */

static mqy_result take_device_routes(file_job *job)
{
    const file_path *path = &job->transfer->path;
    if (path->tries_storage && !job->transfer->file->refuses_storage)
        TRY(try_shortcut(job, &by_storage));
    if (path->tries_mapping)
        TRY(try_shortcut(job, path->pins_pages && !path->keeps_pages ? &by_mapping_once : &by_mapping));
    return job->count > 0 ? file_route_staged(job) : MQY_OK;
}

static mqy_result take_routes(file_job *job)
{
    if (job->transfer->compares)
        return file_route_compare(job);
    if (!job->port)
        return file_route_in_place(job);
    if (job->transfer->path.tries_scratch)
        TRY(file_route_through_scratch(job, take_device_routes));
    return take_device_routes(job);
}

/* Long segments that are cached and far apart share no calls. Left in the caller's order they need no
 * sorting, and are often neighbours on the device, where one copy then takes them. */
static bool gains_by_sorting(const file_job *job)
{
    const file_evidence *evidence = job->evidence;
    uint64_t size = 0;
    for (size_t i = 0; i < job->count; i++) {
        if (job->segments[i].file_size <= LONGEST_MERGED_RUN || job->segments[i].row_size)
            return true;
        size += job->segments[i].file_size;
    }
    return size > (evidence->end - evidence->begin) / 2 || should_pass_cache(job, job->segments);
}

static mqy_result gather_evidence_and_run(file_job *job)
{
    const file_transfer *transfer = job->transfer;
    if (transfer->writes || transfer->is_fetch || !job->is_large || transfer->file->refuses_direct ||
        is_forced(job, MQY_FILE_ROUTE_BUFFERED) || is_forced(job, MQY_FILE_ROUTE_DIRECT)) {
        file_segments_sort(job->segments, job->count);
        return take_routes(job);
    }
    uint64_t begin = UINT64_MAX;
    uint64_t end = 0;
    for (size_t i = 0; i < job->count; i++) {
        begin = min_u64(begin, job->segments[i].file_offset);
        end = max_u64(end, file_segment_end(&job->segments[i]));
    }
    file_evidence evidence = file_evidence_open(transfer->request.descriptor, begin, end);
    job->evidence = &evidence;
    if (gains_by_sorting(job))
        file_segments_sort(job->segments, job->count);
    mqy_result result = take_routes(job);
    job->evidence = NULL;
    file_evidence_close(&evidence);
    return result;
}

mqy_result file_route_choose(mqy_port *port, mqy_file_request *request)
{
    file_transfer *transfer = file_transfer_of(request);
    uint64_t size = file_segments_size(request->segments, request->count);
    file_job job = {transfer, port, calloc(request->count, sizeof *job.segments), request->count,
                    .is_large = size >= (transfer->writes ? SMALLEST_DIRECT_WRITE : SMALLEST_DIRECT_READ)};
    if (!job.segments)
        return FAIL_NO_MEMORY("a file's segments");
    job.is_large_write_to_ext4 = job.is_large && transfer->writes && is_on_ext4(request->descriptor);
    memcpy(job.segments, request->segments, job.count * sizeof *job.segments);
    mqy_result result = gather_evidence_and_run(&job);
    free(job.segments);
    request->route = file_route_name(transfer->routes, port);
    return result;
}
