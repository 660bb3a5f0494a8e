/* The route for memory that the host can use: the workers need no slot, and no device. */
#include "base/workers.h"
#include "transfer/files/routes.h"

#define CHUNK_SIZE (2 * MIB)

typedef struct in_place_job {
    file_job *job;
    file_chunks chunks;
} in_place_job;

static mqy_result move_chunk(void *argument, uint64_t chunk)
{
    const in_place_job *self = argument;
    size_t count;
    const mqy_file_segment *pieces = file_chunk_pieces(&self->chunks, chunk, &count);
    TRY(file_job_move(self->job, pieces, count));
    return file_transfer_advance(self->job->transfer, file_segments_size(pieces, count));
}

mqy_result file_route_in_place(file_job *job)
{
    in_place_job self = {.job = job};
    mqy_result result =
        file_chunks_cut(job->segments, job->count, CHUNK_SIZE, job->transfer->writes, &self.chunks);
    if (result == MQY_OK)
        result = workers_run_each(move_chunk, &self, self.chunks.count);
    file_chunks_free(&self.chunks);
    return result;
}
