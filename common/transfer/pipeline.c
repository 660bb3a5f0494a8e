#include "transfer/pipeline.h"

#include "base/eager_lock.h"
#include "base/failure.h"
#include "base/sized_struct.h"
#include "base/workers.h"
#include "transfer/staging.h"

#define NO_CHUNK UINT64_MAX
/* A sleep would be much of a short job's time, and no other chunk's work hides it. */
#define SHORT_JOB_EAGER_NS UINT64_C(500000)

enum {
    CHUNKS_PER_TURN = 16 /* before a worker offers itself to other jobs: leaving empties its lane */
};

typedef struct pipeline_job {
    mqy_port *port;
    mqy_pipeline steps;
    atomic_uint_least64_t next_chunk;
    _Atomic(failure *) first_failure;
} pipeline_job;

/* Returns whether result is a success. */
static bool note(pipeline_job *job, mqy_result result)
{
    return failure_keep_first(&job->first_failure, result);
}

/* Returns whether the slot is now in flight. */
static bool start_chunk(pipeline_job *job, staging_lane *lane, size_t index, uint64_t chunk)
{
    const mqy_pipeline *steps = &job->steps;
    const mqy_slot *slot = &lane->slots[index];
    /* Once exit has begun, waits end early, so the device may still be reading the slot. */
    if (!note(job, process_check()))
        return false;
    if (steps->fill && !note(job, steps->fill(steps->argument, chunk, slot)))
        return false;
    lock_eagerly(&lane->stream->lock);
    note(job, steps->submit(steps->argument, chunk, slot));
    /* Even a failed submit may have put work on the stream. */
    note(job, fence_arm(job->port, &lane->fences[index], slot->stream));
    pthread_mutex_unlock(&lane->stream->lock);
    return true;
}

static void finish_chunk(pipeline_job *job, staging_lane *lane, size_t index, uint64_t *chunk)
{
    if (*chunk == NO_CHUNK)
        return;
    bool is_short = job->steps.chunk_count <= SLOTS_PER_LANE * workers_count();
    note(job, fence_await(job->port, &lane->fences[index],
                          (backoff){.eager_ns = is_short ? SHORT_JOB_EAGER_NS : 0}));
    if (job->steps.drain && !job->first_failure)
        note(job, job->steps.drain(job->steps.argument, *chunk, &lane->slots[index]));
    *chunk = NO_CHUNK;
}

static bool has_chunks_left(const pipeline_job *job)
{
    return !job->first_failure && job->next_chunk < job->steps.chunk_count;
}

static bool work(void *argument, const worker_job *workers)
{
    pipeline_job *job = argument;
    staging_lane *lane = NULL;
    bool converts = (job->steps.flags & MQY_PIPELINE_CONVERTS) != 0;
    if (!has_chunks_left(job) || !note(job, staging_lane_of(job->port, converts, &lane)))
        return true;

    uint64_t in_flight[SLOTS_PER_LANE];
    for (size_t i = 0; i < SLOTS_PER_LANE; i++)
        in_flight[i] = NO_CHUNK;
    size_t turn = 0;
    for (; has_chunks_left(job) && (turn < CHUNKS_PER_TURN || !workers_should_yield(workers)); turn++) {
        size_t index = turn % SLOTS_PER_LANE;
        finish_chunk(job, lane, index, &in_flight[index]);
        uint64_t chunk = job->next_chunk++;
        if (chunk < job->steps.chunk_count && start_chunk(job, lane, index, chunk))
            in_flight[index] = chunk;
    }
    for (size_t last = turn + SLOTS_PER_LANE; turn < last; turn++)
        finish_chunk(job, lane, turn % SLOTS_PER_LANE, &in_flight[turn % SLOTS_PER_LANE]);
    return !has_chunks_left(job);
}

mqy_result pipeline_run(mqy_port *port, const mqy_pipeline *pipeline)
{
    pipeline_job job = {.port = port};
    TRY(STRUCT_READ(mqy_pipeline, &job.steps, pipeline));
    REQUIRE(job.steps.submit);
    TRY(workers_run(work, &job, job.steps.chunk_count));
    mqy_result result = failure_raise(job.first_failure);
    failure_release(job.first_failure);
    return result;
}
