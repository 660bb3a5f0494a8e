/* The second look at a file that has changed during a read. Its stamp cannot tell a read that has got a
 * mixture from one beside which another program appends, or writes a range of its own. But if the file holds
 * what has arrived, that is one state of it. */
#include "base/workers.h"
#include "transfer/files/routes.h"
#include "transfer/pipeline.h"
#include "transfer/staging.h"

#define HOST_CHUNK_SIZE (2 * MIB)

typedef struct comparison {
    file_job *job;
    uint64_t chunk_size;
    file_chunks chunks; /* cut as for a write: they have room for the bytes as they are in memory */
} comparison;

static mqy_result fetch_arrived(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const comparison *self = argument;
    size_t count;
    const mqy_file_segment *pieces = file_chunk_pieces(&self->chunks, chunk, &count);
    mqy_host_segment copies[MOST_PIECES_IN_CHUNK];
    char *at = slot->host;
    for (size_t i = 0; i < count; at += file_piece_room(&pieces[i++], true))
        copies[i] = (mqy_host_segment){pieces[i].device, at, file_segment_device_size(&pieces[i]),
                                       self->job->transfer->request.copy_engine};
    return PORT_CALL(read, self->job->port, slot->stream, copies, count);
}

/* Without a slot, the bytes are where they have arrived. */
static mqy_result read_and_compare(const comparison *self, uint64_t chunk, const mqy_slot *slot, char *again)
{
    size_t count;
    const mqy_file_segment *pieces = file_chunk_pieces(&self->chunks, chunk, &count);
    mqy_file_segment reread[MOST_PIECES_IN_CHUNK] = {0};
    uint64_t offset = 0;
    for (size_t i = 0; i < count; offset += file_piece_room(&pieces[i++], true)) {
        reread[i] = pieces[i];
        reread[i].device = (mqy_location){again, offset};
    }
    TRY(file_job_move(self->job, reread, count));
    for (size_t i = 0; i < count; i++) {
        const char *arrived = slot ? (char *)slot->host + reread[i].device.offset
                                   : (char *)pieces[i].device.memory + pieces[i].device.offset;
        if (memcmp(arrived, again + reread[i].device.offset, file_segment_device_size(&pieces[i])) != 0)
            return FAIL(MQY_ERROR_IO,
                        "%s: has changed while it was being read. Read it again once its writer has finished",
                        self->job->transfer->request.path);
    }
    return file_transfer_advance(self->job->transfer, 0);
}

static mqy_result compare_chunk(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    const comparison *self = argument;
    char *again = malloc(self->chunk_size);
    if (!again)
        return FAIL_NO_MEMORY("a second look at a file");
    mqy_result result = read_and_compare(self, chunk, slot, again);
    free(again);
    return result;
}

static mqy_result compare_in_place(void *argument, uint64_t chunk)
{
    return compare_chunk(argument, chunk, NULL);
}

static mqy_result compare_chunks(comparison *self)
{
    if (!self->job->port)
        return workers_run_each(compare_in_place, self, self->chunks.count);
    mqy_pipeline steps = {sizeof steps, self, self->chunks.count, .submit = fetch_arrived,
                          .drain = compare_chunk};
    return pipeline_run(self->job->port, &steps);
}

mqy_result file_route_compare(file_job *job)
{
    uint64_t size = file_segments_size(job->segments, job->count);
    comparison self = {job, .chunk_size = job->port ? staging_chunk_size(job->port, size) : HOST_CHUNK_SIZE};
    mqy_result result = file_chunks_cut(job->segments, job->count, self.chunk_size, true, &self.chunks);
    if (result == MQY_OK)
        result = compare_chunks(&self);
    file_chunks_free(&self.chunks);
    return result;
}
