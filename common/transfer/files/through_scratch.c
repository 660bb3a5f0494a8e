/* The route for conversions beside the caller's kernels. While those fill the device, each kernel of ours
 * waits for its turn, and one that reads across the link keeps theirs waiting. So the file's bytes go to
 * scratch memory on the device as they are, by whatever route suits them, and a few short kernels convert
 * them there. One half of the scratch memory is filled while the other awaits its kernel. */
#include "base/eager_lock.h"
#include "pool/pool.h"
#include "transfer/files/routes.h"
#include "transfer/staging.h"

/* The link takes longer to fill it than most kernels take. */
#define LARGEST_BATCH (256 * MIB)
/* A smaller batch is no better than the slots that are in flight together. */
#define SMALLEST_BATCH (4 * MIB)
/* Each segment costs a copy of its own. */
#define SMALLEST_SEGMENT (256 * KIB)
#define SCRATCH_ALIGNMENT UINT64_C(256)

typedef struct scratch_half {
    mqy_location memory;
    fence converted;
} scratch_half;

typedef struct scratch_job {
    file_job *job;
    file_routing *route;
    scratch_half halves[2];
    size_t half_count;
    uint64_t batch_size;
    const mqy_file_segment *next, *end; /* what is left */
    uint64_t done;                      /* of the next */
    mqy_convert_segment *conversions;   /* of one batch */
} scratch_job;

/* A segment that is cut leaves up to three pieces: the end of a row, whole rows, and the start of one. */
static size_t most_pieces(const scratch_job *self)
{
    return self->batch_size / SMALLEST_SEGMENT + 6;
}

static size_t cut_batch(scratch_job *self, mqy_location memory, mqy_file_segment *copies)
{
    size_t count = 0;
    for (uint64_t used = 0; self->next < self->end && used < self->batch_size && count < most_pieces(self);) {
        mqy_file_segment piece = file_segment_part(self->next, self->done, self->batch_size - used);
        self->conversions[count] =
            (mqy_convert_segment){piece.device,      used,
                                  piece.file_size,   piece.file_type,
                                  piece.device_type, self->job->transfer->request.convert_engine};
        piece.device = (mqy_location){memory.memory, memory.offset + used};
        piece.file_type = piece.device_type = MQY_DTYPE_BYTES;
        copies[count++] = piece;
        used += round_up(piece.file_size, SCRATCH_ALIGNMENT);
        self->done += piece.file_size;
        if (self->done == self->next->file_size) {
            self->next++;
            self->done = 0;
        }
    }
    return count;
}

static mqy_result start_conversions(const scratch_job *self, scratch_half *half, size_t count)
{
    mqy_port *port = self->job->port;
    staging_stream *stream = &staged_port_of(port)->scratch_stream;
    mqy_slot slot = {sizeof slot, NULL, half->memory.memory, half->memory.offset, stream->native};
    lock_eagerly(&stream->lock);
    mqy_result result = PORT_CALL(convert, port, &slot, self->conversions, count);
    /* Even a failed slot may have put work on the stream. */
    mqy_result armed = fence_arm(port, &half->converted, stream->native);
    latch_unlock(&stream->lock);
    return result != MQY_OK ? result : armed;
}

static mqy_result move_batch(scratch_job *self, scratch_half *half)
{
    const file_job *whole = self->job;
    TRY(fence_await(whole->port, &half->converted, (backoff){0}));
    file_job copies = {whole->transfer, whole->port, calloc(most_pieces(self), sizeof *copies.segments),
                       .is_large = whole->is_large, .evidence = whole->evidence};
    if (!copies.segments)
        return FAIL_NO_MEMORY("a file's segments");
    size_t count = cut_batch(self, half->memory, copies.segments);
    copies.count = count;
    mqy_result result = self->route(&copies);
    free(copies.segments);
    TRY(result);
    return start_conversions(self, half, count);
}

static mqy_result move_batches(scratch_job *self)
{
    mqy_port *port = self->job->port;
    _Atomic(failure *) first = NULL;
    for (size_t i = 0; self->next < self->end && !first; i++)
        failure_keep_first(&first, move_batch(self, &self->halves[i % self->half_count]));
    for (size_t i = 0; i < self->half_count; i++) {
        failure_keep_first(&first, fence_await(port, &self->halves[i].converted, (backoff){0}));
        staging_drop_fence(port, &self->halves[i].converted);
    }
    return failure_raise_and_release(first);
}

/* As much as the pool can spare. Each half is a block, since some drivers order all uses of an allocation. */
static bool borrow_scratch(scratch_job *self, uint64_t size)
{
    const file_transfer *transfer = self->job->transfer;
    uint64_t room = pool_spare_bytes(transfer->device_pool);
    size_t wanted = size <= min_u64(LARGEST_BATCH, room) ? 1 : 2;
    self->batch_size =
        wanted == 1 ? size : min_u64(LARGEST_BATCH, room / 2 / SMALLEST_BATCH * SMALLEST_BATCH);
    while (self->batch_size >= SMALLEST_BATCH && self->half_count < wanted) {
        if (pool_lend(transfer->device_pool, self->batch_size, transfer->command,
                      &self->halves[self->half_count].memory)) {
            self->half_count++;
        } else if (self->half_count == 0) {
            self->batch_size = self->batch_size / 2 / SMALLEST_BATCH * SMALLEST_BATCH;
            wanted = 2;
        } else {
            break;
        }
    }
    return self->half_count > 0;
}

static bool suits_scratch(const mqy_file_segment *segment)
{
    return segment->file_type != segment->device_type && segment->file_size >= SMALLEST_SEGMENT;
}

/* Copies those that suit scratch memory, or else the others. */
static size_t select_segments(const file_job *job, bool suiting, mqy_file_segment *selected)
{
    size_t count = 0;
    for (const mqy_file_segment *segment = job->segments; segment < job->segments + job->count; segment++) {
        if (suits_scratch(segment) == suiting)
            selected[count++] = *segment;
    }
    return count;
}

static mqy_result move_suiting(scratch_job *self, mqy_file_segment *suiting)
{
    file_job *job = self->job;
    uint64_t arrived_before = job->transfer->arrived_bytes;
    self->next = suiting;
    self->end = suiting + select_segments(job, true, suiting);
    mqy_result result = move_batches(self);
    if (result == MQY_OK)
        job->count = select_segments(job, false, job->segments);
    if (result != MQY_ERROR_UNSUPPORTED)
        return result;
    job->transfer->repeated_bytes = job->transfer->arrived_bytes - arrived_before;
    return MQY_OK;
}

mqy_result file_route_through_scratch(file_job *job, file_routing *route)
{
    uint64_t size = 0;
    for (const mqy_file_segment *segment = job->segments; segment < job->segments + job->count; segment++)
        size += suits_scratch(segment) ? round_up(segment->file_size, SCRATCH_ALIGNMENT) : 0;
    scratch_job self = {job, .route = route};
    if (size < SMALLEST_BATCH ||
        staging_open_stream(job->port, &staged_port_of(job->port)->scratch_stream) != MQY_OK ||
        !borrow_scratch(&self, size))
        return MQY_OK;
    mqy_file_segment *suiting = calloc(job->count, sizeof *suiting);
    self.conversions = calloc(most_pieces(&self), sizeof *self.conversions);
    mqy_result result = suiting && self.conversions ? move_suiting(&self, suiting) : MQY_OK;
    free(self.conversions);
    free(suiting);
    return result;
}
