#include "transfer/files/mapped_read.h"

#include "base/eager_lock.h"
#include "base/log.h"
#include "base/regular_file.h"
#include "transfer/files/descriptors.h"
#include "transfer/files/evidence.h"
#include "transfer/files/pin_probe.h"
#include "transfer/files/stamp.h"
#include "transfer/pipeline.h"

#include <linux/magic.h>
#include <sys/vfs.h>

/* Where times are coarser, a file that has just been written is staged. */
#define LONGEST_TICK_NS UINT64_C(10000000)
/* About a millisecond on the link, for which neither progress nor cancellation matters. */
#define LARGEST_MOVED_AT_ONCE (64 * MIB)
#define EAGER_WAIT_NS UINT64_C(500000)

enum {
    /* Pinning is serial in the driver, so more than these only wait for each other. */
    MOST_PINNING_WORKERS = 4
};

typedef struct mapped_job {
    const mapped_read *read;
    file_part *parts; /* has_arrived also marks those that are on their way */
    pinned_file *file;
    int page_table;
    int to_map; /* the read's descriptor, or one of the job's own */
    uint64_t seal;
    atomic_bool pins;
} mapped_job;

/* The failure is left to the staged route, which either succeeds or words it better. */
static void stop_pinning(mapped_job *job)
{
    if (atomic_exchange(&job->pins, false))
        log_line(MQY_LOG_INFO, "%s: goes through staging slots: %s", job->read->path, mqy_last_error());
}

static bool is_cold(const mapped_read *read, uint64_t begin, uint64_t end)
{
    file_evidence evidence = file_evidence_open(read->descriptor, begin, end);
    bool cold = file_evidence_is_cold(&evidence, begin, end - begin);
    file_evidence_close(&evidence);
    return cold;
}

static pinned_range *pin_gap(mapped_job *job, uint64_t begin, uint64_t end)
{
    const mapped_read *read = job->read;
    pinned_range *range = NULL;
    if (!job->pins || (!read->pins_cold && is_cold(read, begin, end)))
        return NULL;
    mqy_result result = pinned_file_pin(job->file, job->to_map, read->path, begin, end, &range);
    /* A driver that refuses read-only pages always will, and each try costs a mapping. */
    if (result == MQY_ERROR_UNSUPPORTED)
        staged_port_of(read->port)->file_pinning_failed = true;
    if (result != MQY_OK && result != MQY_NOT_READY)
        stop_pinning(job);
    return range;
}

/* What has been read is what is pinned, if the file still has those pages afterwards. Damaged ones are never
 * tried again, since a repair need not reach them. */
static bool vet_range(const mapped_job *job, pinned_range *range, const mqy_slot *slot)
{
    const mapped_read *read = job->read;
    if (read->vet(read->argument, range->begin, range->end, slot) != MQY_OK)
        pinned_file_make_stale(job->file);
    if (!pinned_file_has(job->file, job->page_table, range->address, range->end - range->begin))
        return false;
    range->seal = job->seal;
    return true;
}

static bool prepare_stretch(mapped_job *job, uint64_t begin, uint64_t *end, const mqy_slot *slot)
{
    pinned_range *known = pinned_file_find(job->file, begin, end);
    pinned_range *range = known ? known : pin_gap(job, begin, *end);
    if (range && job->read->vet && range->seal != job->seal)
        return slot && vet_range(job, range, slot);
    if (known)
        return pinned_file_has(job->file, job->page_table, known->address + (begin - known->begin),
                               *end - begin);
    return range != NULL;
}

static mqy_result prepare_part(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    mapped_job *job = argument;
    file_part *part = &job->parts[chunk];
    uint64_t part_end = file_segment_end(&part->segment);
    part->has_arrived = true;
    for (uint64_t at = part->segment.file_offset, end; at < part_end && part->has_arrived; at = end) {
        end = part_end;
        part->has_arrived = prepare_stretch(job, at, &end, slot);
    }
    return MQY_OK;
}

static mqy_result copy_part(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const mapped_job *job = argument;
    const mqy_file_segment *part = &job->parts[chunk].segment;
    uint64_t part_end = file_segment_end(part);
    for (uint64_t at = part->file_offset, end; at < part_end && job->parts[chunk].has_arrived; at = end) {
        end = part_end;
        const pinned_range *range = pinned_file_find(job->file, at, &end);
        mqy_host_segment copy = {{part->device.memory, part->device.offset + (at - part->file_offset)},
                                 range->address + (at - range->begin),
                                 end - at,
                                 job->read->engine};
        TRY(PORT_CALL(write, job->read->port, slot->stream, &copy, 1));
    }
    return MQY_OK;
}

/* Unlike the time of modification, that of the inode's change cannot be put back. */
static uint64_t seal_of(const struct stat *status)
{
    return ((uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec) | 1;
}

/* If the file has changed under the copy, the staged route reads the part again, and sees what it has now. */
static mqy_result finish_part(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    (void)slot;
    const mapped_job *job = argument;
    const mapped_read *read = job->read;
    file_part *part = &job->parts[chunk];
    struct stat now;
    part->has_arrived = part->has_arrived &&
                        regular_file_status(read->descriptor, read->path, &now) == MQY_OK &&
                        pinned_file_matches(job->file, &now) && (!read->vet || seal_of(&now) == job->seal) &&
                        (uint64_t)now.st_size >= file_segment_end(&part->segment);
    uint64_t bytes = part->has_arrived ? part->segment.file_size : 0;
    return read->advance ? read->advance(read->argument, bytes) : MQY_OK;
}

/* The part's destination serves as scratch memory, since the read is about to overwrite it. */
static mqy_result check_driver(const mapped_job *job)
{
    const mapped_read *read = job->read;
    staged_port *port = staged_port_of(read->port);
    if (port->keeps_file_pages)
        return MQY_OK;
    const mqy_file_segment *part = &job->parts->segment;
    mqy_result result = pin_probe_run(read->pages, read->port, job->page_table,
                                      (mqy_host_segment){part->device, NULL, part->file_size, read->engine});
    if (result == MQY_OK)
        port->keeps_file_pages = true;
    else if (result == MQY_ERROR_UNSUPPORTED)
        port->file_pinning_failed = true;
    return result;
}

/* Elsewhere a file may change in another layer, or on a server, and leave its mapped pages as they were. */
static bool changes_reach_mappings(uint32_t file_system)
{
    return file_system == EXT4_SUPER_MAGIC || file_system == XFS_SUPER_MAGIC ||
           file_system == BTRFS_SUPER_MAGIC || file_system == F2FS_SUPER_MAGIC || file_system == TMPFS_MAGIC;
}

/* On an overlay, a descriptor maps the layer that had the file when it was opened, though it reads the
 * present one. */
static mqy_result prepare_mapping(mapped_job *job)
{
    const mapped_read *read = job->read;
    struct statfs system;
    if (fstatfs(read->descriptor, &system) != 0)
        return fail_errno(read->path, "identify its file system");
    if (!read->vet && !changes_reach_mappings((uint32_t)system.f_type))
        pinned_file_heed_inode(job->file);
    if (system.f_type != OVERLAYFS_SUPER_MAGIC)
        return MQY_OK;
    if (descriptor_may_have_locks(read->descriptor))
        return FAIL(MQY_ERROR_BUSY, "closing a second descriptor would drop its record lock");
    int fresh = descriptor_open(path_of_descriptor(read->descriptor).text, O_RDONLY);
    if (fresh < 0)
        return fail_errno(read->path, "open it again");
    job->to_map = fresh;
    return MQY_OK;
}

/* From the worst to the best. */
typedef enum readiness {
    PART_HAS_GAP,
    PART_IS_UNVETTED,
    PART_IS_READY,
    READINESSES
} readiness;

static readiness readiness_of(const mapped_job *job, const mqy_file_segment *part)
{
    readiness found = PART_IS_READY;
    for (uint64_t at = part->file_offset, end; at < file_segment_end(part); at = end) {
        end = file_segment_end(part);
        const pinned_range *range = pinned_file_find(job->file, at, &end);
        if (!range)
            return PART_HAS_GAP;
        if (job->read->vet && range->seal != job->seal)
            found = PART_IS_UNVETTED;
    }
    return found;
}

static mqy_result start_copies(mapped_job *job, size_t count, staging_stream *stream, fence *done)
{
    mqy_slot slot = {sizeof slot, .stream = stream->native};
    mqy_result result = MQY_OK;
    lock_eagerly(&stream->lock);
    for (size_t i = 0; i < count && result == MQY_OK; i++) {
        job->parts[i].has_arrived = true;
        result = copy_part(job, i, &slot);
    }
    mqy_result armed = fence_arm(job->read->port, done, stream->native);
    latch_unlock(&stream->lock);
    return result != MQY_OK ? result : armed;
}

/* For a few parts that are ready. In a sweep, the next layer's copy must start while the one before is on the
 * link, which leaves no time to wake a worker. The pages are checked under the copy. */
static mqy_result move_at_once(mapped_job *job, size_t count)
{
    mqy_port *port = job->read->port;
    staging_stream *stream = staged_port_of(port)->streams;
    TRY(staging_open_stream(port, stream));
    fence done = {0};
    _Atomic(failure *) first = NULL;
    failure_keep_first(&first, start_copies(job, count, stream, &done));
    job->pins = false;
    for (size_t i = 0; i < count && !first; i++)
        failure_keep_first(&first, prepare_part(job, i, NULL));
    failure_keep_first(&first, fence_await(port, &done, (backoff){.eager_ns = EAGER_WAIT_NS}));
    staging_drop_fence(port, &done);
    for (size_t i = 0; i < count && !first; i++)
        failure_keep_first(&first, finish_part(job, i, NULL));
    return failure_raise_and_release(first);
}

static mqy_result move_parts(mapped_job *job, size_t count)
{
    const mapped_read *read = job->read;
    size_t counts[READINESSES] = {0};
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        counts[readiness_of(job, &job->parts[i].segment)]++;
        size += job->parts[i].segment.file_size;
    }
    bool is_ready = counts[PART_IS_READY] == count;
    if (is_ready && size <= LARGEST_MOVED_AT_ONCE)
        return move_at_once(job, count);
    job->pins = job->pins && counts[PART_HAS_GAP] > 0 &&
                file_pages_have_room(read->pages, job->parts->segment.file_size);
    if (job->pins && (prepare_mapping(job) != MQY_OK || check_driver(job) != MQY_OK))
        stop_pinning(job);
    if (counts[PART_HAS_GAP] == count && !job->pins)
        return MQY_OK;
    mqy_pipeline steps = {
        sizeof steps, job, count, prepare_part, copy_part, finish_part, .flags = MQY_PIPELINE_BRIEF_DRAIN};
    steps.most_workers = is_ready ? 1 : read->vet ? 0 : MOST_PINNING_WORKERS;
    return pipeline_run(read->port, &steps);
}

/* Changes within one tick of the file system's clock get the same time. */
static bool has_settled(struct timespec time)
{
    file_stamp stamp = {.modified = time};
    file_stamp_outwait(&stamp, LONGEST_TICK_NS);
    return !file_stamp_is_current(&stamp);
}

mqy_result mapped_read_run(const mapped_read *read, file_part *parts, size_t count)
{
    struct stat status;
    if (regular_file_status(read->descriptor, read->path, &status) != MQY_OK)
        return MQY_OK;
    bool pins = read->pins && !staged_port_of(read->port)->file_pinning_failed;
    mapped_job job = {read,
                      parts,
                      pinned_file_open(read->pages, read->port, &status, pins),
                      .to_map = read->descriptor,
                      .seal = seal_of(&status),
                      .pins = pins};
    if (!job.file)
        return MQY_OK;
    mqy_result result = MQY_OK;
    if (has_settled(status.st_ctim) && has_settled(status.st_mtim) &&
        (job.page_table = page_table_open()) >= 0) {
        result = move_parts(&job, count);
        close(job.page_table);
    }
    if (job.to_map != read->descriptor)
        close(job.to_map);
    pinned_file_close(job.file, read->keeps);
    return result;
}
