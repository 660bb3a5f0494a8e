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

enum {
    MOST_BATCHES_AT_ONCE = 64 /* so that their lists stay small; the link pauses after so many */
};

typedef struct scratch_half {
    mqy_location memory;
    fence converted;
} scratch_half;

typedef struct batch_conversions {
    mqy_convert_segment *segments;
    size_t count;
} batch_conversions;

typedef struct scratch_job {
    file_job *job;
    file_routing *route;
    scratch_half halves[2];
    size_t half_count;
    uint64_t batch_size;
    const mqy_file_segment *next, *end;    /* what is left */
    uint64_t done;                         /* of the next */
    file_job copies[MOST_BATCHES_AT_ONCE]; /* each brings a batch's bytes to its half */
    batch_conversions conversions[MOST_BATCHES_AT_ONCE];
    size_t batch_count;
} scratch_job;

/* A segment that is cut leaves up to three pieces: the end of a row, whole rows, and the start of one. */
static size_t most_pieces(const scratch_job *self)
{
    return self->batch_size / SMALLEST_SEGMENT + 6;
}

static size_t cut_batch(scratch_job *self, mqy_location memory, mqy_file_segment *copies,
                        mqy_convert_segment *conversions)
{
    size_t count = 0;
    for (uint64_t used = 0; self->next < self->end && used < self->batch_size && count < most_pieces(self);) {
        mqy_file_segment piece = file_segment_part(self->next, self->done, self->batch_size - used);
        conversions[count] =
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

static scratch_half *half_of(scratch_job *self, size_t batch)
{
    return &self->halves[batch % self->half_count];
}

/* Returns whether there was memory for them all. */
static bool cut_batches(scratch_job *self)
{
    const file_job *whole = self->job;
    for (self->batch_count = 0; self->batch_count < MOST_BATCHES_AT_ONCE && self->next < self->end;) {
        size_t batch = self->batch_count++;
        file_job *copies = &self->copies[batch];
        batch_conversions *conversions = &self->conversions[batch];
        *copies =
            (file_job){whole->transfer, whole->port, calloc(most_pieces(self), sizeof *copies->segments),
                       .is_large = whole->is_large, .evidence = whole->evidence};
        conversions->segments = calloc(most_pieces(self), sizeof *conversions->segments);
        if (!copies->segments || !conversions->segments)
            return false;
        copies->count = conversions->count =
            cut_batch(self, half_of(self, batch)->memory, copies->segments, conversions->segments);
    }
    return true;
}

static mqy_result await_half(void *argument, size_t batch)
{
    scratch_job *self = argument;
    return fence_await(self->job->port, &half_of(self, batch)->converted, (backoff){0});
}

static mqy_result start_conversions(void *argument, size_t batch)
{
    scratch_job *self = argument;
    scratch_half *half = half_of(self, batch);
    const batch_conversions *conversions = &self->conversions[batch];
    mqy_port *port = self->job->port;
    staging_stream *stream = &staged_port_of(port)->scratch_stream;
    mqy_slot slot = {sizeof slot, NULL, half->memory.memory, half->memory.offset, stream->native};
    lock_eagerly(&stream->lock);
    mqy_result result = PORT_CALL(convert, port, &slot, conversions->segments, conversions->count);
    /* Even a failed slot may have put work on the stream. */
    mqy_result armed = fence_arm(port, &half->converted, stream->native);
    latch_unlock(&stream->lock);
    return result != MQY_OK ? result : armed;
}

/* The workers take most of a millisecond to fill the link, and as long to stop, so staged batches overlap. */
static mqy_result move_cut_batches(scratch_job *self)
{
    const file_path *path = &self->job->transfer->path;
    if (!path->tries_mapping && !path->tries_storage)
        return file_route_staged_series(&(staged_series){self->copies, self->batch_count, self->half_count,
                                                         self, await_half, start_conversions});
    for (size_t batch = 0; batch < self->batch_count; batch++) {
        TRY(await_half(self, batch));
        TRY(self->route(&self->copies[batch]));
        TRY(start_conversions(self, batch));
    }
    return MQY_OK;
}

static mqy_result move_batches(scratch_job *self)
{
    _Atomic(failure *) first = NULL;
    while (self->next < self->end && !first) {
        failure_keep_first(&first,
                           cut_batches(self) ? move_cut_batches(self) : FAIL_NO_MEMORY("a file's segments"));
        for (size_t i = 0; i < self->batch_count; i++) {
            free(self->copies[i].segments);
            free(self->conversions[i].segments);
        }
        for (size_t i = 0; i < self->half_count; i++)
            failure_keep_first(&first, await_half(self, i));
    }
    for (size_t i = 0; i < self->half_count; i++)
        staging_drop_fence(self->job->port, &self->halves[i].converted);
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
    mqy_result result = suiting ? move_suiting(&self, suiting) : MQY_OK;
    free(suiting);
    return result;
}
