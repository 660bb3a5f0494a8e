/* The usual route: each chunk passes through a staging slot. Workers move it between the file and the slot,
 * and the device does the rest. A read is converted by the device, and a write by the workers, who would
 * otherwise wait for the file. */
#include "transfer/files/routes.h"
#include "transfer/host_convert.h"
#include "transfer/pipeline.h"
#include "transfer/staging.h"

/* It stays in a core's own cache. That suits scattered reads, whose chunks are slow to fill, and buffered
 * writes. Long reads lose more between short chunks than they gain. */
#define SHORT_CHUNK_SIZE MIB

enum {
    MOST_SEPARATE_COPIES = 4, /* from one slot, where a kernel could scatter them */
    /* File systems take buffered writes one at a time, so more workers would only spin on the file's lock. */
    MOST_BUFFERED_WRITERS = 2
};

typedef struct staged_job {
    file_job *job;
    file_chunks chunks;
} staged_job;

/* What the device is to do with one slot. */
typedef struct slot_work {
    mqy_host_segment copies[MOST_PIECES_IN_CHUNK];
    mqy_convert_segment conversions[MOST_PIECES_IN_CHUNK];
    size_t copy_count, conversion_count;
} slot_work;

static mqy_result between_file_and_slot(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_job *self = argument;
    bool writes = self->job->transfer->writes;
    size_t count;
    const mqy_file_segment *pieces = file_chunk_pieces(&self->chunks, chunk, &count);
    mqy_file_segment in_slot[MOST_PIECES_IN_CHUNK];
    uint64_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        in_slot[i] = pieces[i];
        in_slot[i].device = (mqy_location){slot->host, offset};
        if (!writes)
            in_slot[i].device_type = pieces[i].file_type;
        offset += file_piece_room(&pieces[i], writes);
    }
    return file_job_move(self->job, in_slot, count);
}

static void add_copy(slot_work *work, mqy_host_segment copy)
{
    mqy_host_segment *last = work->copy_count > 0 ? &work->copies[work->copy_count - 1] : NULL;
    if (last && last->device.memory == copy.device.memory &&
        last->device.offset + last->size == copy.device.offset &&
        (char *)last->host + last->size == copy.host)
        last->size += copy.size;
    else
        work->copies[work->copy_count++] = copy;
}

static void list_work(const staged_job *self, uint64_t chunk, const mqy_slot *slot, slot_work *work)
{
    const file_transfer *transfer = self->job->transfer;
    size_t count;
    const mqy_file_segment *pieces = file_chunk_pieces(&self->chunks, chunk, &count);
    work->copy_count = 0;
    work->conversion_count = 0;
    uint64_t offset = 0;
    for (const mqy_file_segment *piece = pieces; piece < pieces + count; piece++) {
        if (transfer->writes || piece->file_type == piece->device_type)
            add_copy(work,
                     (mqy_host_segment){piece->device, (char *)slot->host + offset,
                                        file_segment_device_size(piece), transfer->request.copy_engine});
        else
            work->conversions[work->conversion_count++] =
                (mqy_convert_segment){piece->device,      offset,
                                      piece->file_size,   piece->file_type,
                                      piece->device_type, transfer->request.convert_engine};
        offset += file_piece_room(piece, transfer->writes);
    }
}

static void leave_copies_to_kernel(slot_work *work, const mqy_slot *slot, mqy_engine engine)
{
    for (const mqy_host_segment *copy = work->copies; copy < work->copies + work->copy_count; copy++)
        work->conversions[work->conversion_count++] = (mqy_convert_segment){
            copy->device, (uint64_t)((char *)copy->host - (char *)slot->host), copy->size, .engine = engine};
    work->copy_count = 0;
}

/* The copy engine alone slows down on slots that are fresh from the CPUs' caches. But it pauses when it
 * changes streams, so where it shares the link it keeps to the first. */
static bool suits_kernel(const file_job *job, const slot_work *work)
{
    const file_transfer *transfer = job->transfer;
    if (transfer->path.scatters && (work->copy_count > MOST_SEPARATE_COPIES || work->conversion_count > 0))
        return true;
    return transfer->path.shares_link && !staging_is_first_stream(job->port);
}

static mqy_result slot_to_device(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_job *self = argument;
    const file_transfer *transfer = self->job->transfer;
    mqy_port *port = self->job->port;
    slot_work work;
    list_work(self, chunk, slot, &work);
    if (slot->pin && suits_kernel(self->job, &work))
        leave_copies_to_kernel(&work, slot, transfer->request.convert_engine);
    if (work.copy_count > 0)
        TRY(PORT_CALL(write, port, slot->stream, work.copies, work.copy_count));
    if (work.conversion_count == 0)
        return MQY_OK;
    if (!slot->pin)
        return host_convert(port, slot, work.conversions, work.conversion_count);
    return PORT_CALL(convert, port, slot, work.conversions, work.conversion_count);
}

static mqy_result device_to_slot(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const staged_job *self = argument;
    slot_work work;
    list_work(self, chunk, slot, &work);
    return PORT_CALL(read, self->job->port, slot->stream, work.copies, work.copy_count);
}

static mqy_result count_chunk(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    (void)slot;
    const staged_job *self = argument;
    size_t count;
    const mqy_file_segment *pieces = file_chunk_pieces(&self->chunks, chunk, &count);
    return file_transfer_advance(self->job->transfer, file_segments_size(pieces, count));
}

static mqy_result slot_to_file(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    TRY(between_file_and_slot(argument, chunk, slot));
    return count_chunk(argument, chunk, slot);
}

static bool uses_kernels(const file_job *job)
{
    const file_transfer *transfer = job->transfer;
    return !transfer->writes && (transfer->path.scatters || transfer->path.shares_link ||
                                 file_segments_convert(job->segments, job->count));
}

static bool is_plain_buffered_write(const file_job *job)
{
    return job->transfer->writes && !file_segments_convert(job->segments, job->count) &&
           !file_job_is_direct(job, job->segments);
}

static uint64_t chunk_size_for(const file_job *job)
{
    uint64_t size = staging_chunk_size(job->port, file_segments_size(job->segments, job->count));
    bool is_scattered = job->transfer->path.scatters && job->transfer->path.kernels_read_slots &&
                        !file_job_is_direct(job, job->segments);
    return is_scattered || is_plain_buffered_write(job) ? min_u64(size, SHORT_CHUNK_SIZE) : size;
}

static mqy_result run_pipeline(staged_job *self)
{
    const file_job *job = self->job;
    mqy_pipeline steps = {.struct_size = sizeof steps, .argument = self, .chunk_count = self->chunks.count};
    if (job->transfer->writes) {
        steps.submit = device_to_slot;
        steps.drain = slot_to_file;
        steps.most_workers = is_plain_buffered_write(job) ? MOST_BUFFERED_WRITERS : 0;
    } else {
        steps.fill = between_file_and_slot;
        steps.submit = slot_to_device;
        steps.drain = count_chunk;
        steps.flags = MQY_PIPELINE_BRIEF_DRAIN | (uses_kernels(job) ? MQY_PIPELINE_CONVERTS : 0);
    }
    return pipeline_run(job->port, &steps);
}

mqy_result file_route_staged(file_job *job)
{
    staged_job self = {.job = job};
    mqy_result result =
        file_chunks_cut(job->segments, job->count, chunk_size_for(job), job->transfer->writes, &self.chunks);
    if (result == MQY_OK)
        result = run_pipeline(&self);
    file_chunks_free(&self.chunks);
    return result;
}

/* ---- Several jobs in one pipeline ---- */

typedef struct series_member {
    staged_job staged;
    uint64_t first_chunk;
    atomic_uint_least64_t landed_chunks;
    atomic_bool has_arrived;
} series_member;

typedef struct series_run {
    const staged_series *series;
    series_member *members;
} series_run;

static size_t member_with(const series_run *self, uint64_t chunk)
{
    size_t low = 0;
    for (size_t high = self->series->count - 1; low < high;) {
        size_t middle = (low + high + 1) / 2;
        if (self->members[middle].first_chunk > chunk)
            high = middle - 1;
        else
            low = middle;
    }
    return low;
}

static mqy_result fill_in_series(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const series_run *self = argument;
    const staged_series *series = self->series;
    size_t index = member_with(self, chunk);
    series_member *member = &self->members[index];
    TRY(between_file_and_slot(&member->staged, chunk - member->first_chunk, slot));
    if (index < series->overlap)
        return MQY_OK;
    TRY(pipeline_await(&self->members[index - series->overlap].has_arrived));
    return series->await_room(series->argument, index);
}

static mqy_result submit_in_series(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const series_run *self = argument;
    series_member *member = &self->members[member_with(self, chunk)];
    return slot_to_device(&member->staged, chunk - member->first_chunk, slot);
}

static mqy_result count_in_series(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const series_run *self = argument;
    size_t index = member_with(self, chunk);
    series_member *member = &self->members[index];
    TRY(count_chunk(&member->staged, chunk - member->first_chunk, slot));
    if (++member->landed_chunks < member->staged.chunks.count)
        return MQY_OK;
    TRY(self->series->arrival(self->series->argument, index));
    member->has_arrived = true;
    return MQY_OK;
}

static mqy_result cut_and_run(series_run *self)
{
    const staged_series *series = self->series;
    mqy_pipeline steps = {sizeof steps,
                          self,
                          0,
                          fill_in_series,
                          submit_in_series,
                          count_in_series,
                          .flags = MQY_PIPELINE_BRIEF_DRAIN};
    for (size_t i = 0; i < series->count; i++) {
        file_job *job = self->members[i].staged.job = &series->jobs[i];
        TRY(file_chunks_cut(job->segments, job->count, chunk_size_for(job), false,
                            &self->members[i].staged.chunks));
        self->members[i].first_chunk = steps.chunk_count;
        steps.chunk_count += self->members[i].staged.chunks.count;
        steps.flags |= uses_kernels(job) ? MQY_PIPELINE_CONVERTS : 0;
    }
    return pipeline_run(series->jobs->port, &steps);
}

mqy_result file_route_staged_series(const staged_series *series)
{
    series_run self = {series, calloc(series->count, sizeof *self.members)};
    if (!self.members)
        return FAIL_NO_MEMORY("a file's chunks");
    mqy_result result = cut_and_run(&self);
    for (size_t i = 0; i < series->count; i++)
        file_chunks_free(&self.members[i].staged.chunks);
    free(self.members);
    return result;
}
