#include "transfer/pipeline.h"

#include "base/eager_lock.h"
#include "base/failure.h"
#include "base/sized_struct.h"
#include "base/workers.h"

/* A sleep would be much of a short job's time, and no other chunk's work hides it. */
#define SHORT_JOB_EAGER_NS UINT64_C(500000)
/* Chunks from a disk take far longer than others, and must not keep the workers from other jobs. */
#define LONGEST_TURN_NS UINT64_C(5000000)

enum {
    CHUNKS_PER_TURN = 16 /* before a worker offers itself to other jobs: leaving may empty its lane */
};

typedef struct pipeline_job {
    mqy_port *port;
    mqy_port *source; /* or NULL */
    mqy_pipeline steps;
    atomic_uint_least64_t next_chunk;
    _Atomic(failure *) first_failure;
} pipeline_job;

static _Thread_local pipeline_job *filling; /* whose fill step this worker is in */

/* Returns whether result is a success. */
static bool note(pipeline_job *job, mqy_result result)
{
    return failure_keep_first(&job->first_failure, result);
}

static void start_chunk(pipeline_job *job, staging_lane *lane, size_t index, uint64_t chunk)
{
    const mqy_pipeline *steps = &job->steps;
    const mqy_slot *slot = &lane->slots[index];
    flight *started = &lane->flights[index];
    /* Once exit has begun, waits end early, so the device may still be reading the slot. */
    if (!note(job, process_check()))
        return;
    filling = job;
    if (steps->fill && !note(job, steps->fill(steps->argument, chunk, slot)))
        return;
    lock_eagerly(&lane->stream->lock);
    note(job, steps->submit(steps->argument, chunk, slot));
    /* Even a failed submit may have put work on the stream. */
    note(job, fence_arm(job->port, &started->done, slot->stream));
    latch_unlock(&lane->stream->lock);
    started->chunk = chunk;
    started->slot = *slot;
    started->job = job;
}

void pipeline_land(flight *self, const pipeline_job *only)
{
    if (!self->job || (only && self->job != only))
        return;
    latch_lock(&self->lock);
    pipeline_job *job = self->job;
    if (job && (!only || job == only)) {
        bool is_short = only || job->steps.chunk_count <= SLOTS_PER_LANE * workers_count();
        note(job,
             fence_await(job->port, &self->done, (backoff){.eager_ns = is_short ? SHORT_JOB_EAGER_NS : 0}));
        if (job->steps.drain && !job->first_failure)
            note(job, job->steps.drain(job->steps.argument, self->chunk, &self->slot));
        self->job = NULL;
    }
    latch_unlock(&self->lock);
}

static void land_lane(staging_lane *lane, size_t first, const pipeline_job *only)
{
    for (size_t i = first; i < first + SLOTS_PER_LANE; i++)
        pipeline_land(&lane->flights[i % SLOTS_PER_LANE], only);
}

static void land_all(pipeline_job *job)
{
    for (unsigned worker = 0; worker < workers_count(); worker++)
        land_lane(&staged_port_of(job->port)->lanes[worker], 0, job);
}

mqy_result pipeline_await(const atomic_bool *has_happened)
{
    for (backoff wait = {0}; !*has_happened; backoff_pause(&wait)) {
        TRY(process_check());
        TRY(failure_raise(filling->first_failure));
        land_all(filling);
    }
    return MQY_OK;
}

static bool has_chunks_left(const pipeline_job *job)
{
    return !job->first_failure && job->next_chunk < job->steps.chunk_count;
}

static bool turn_is_over(size_t chunks, uint64_t start_ns, const worker_job *workers)
{
    return (chunks >= CHUNKS_PER_TURN || (chunks > 0 && process_now_ns() - start_ns > LONGEST_TURN_NS)) &&
           workers_should_yield(workers);
}

static void take_turn(pipeline_job *job, const worker_job *workers)
{
    staging_lane *lane = staging_held_lane(job->port);
    uint64_t start_ns = process_now_ns();
    for (size_t chunks = 0; has_chunks_left(job) && !turn_is_over(chunks, start_ns, workers); chunks++) {
        size_t index = lane->next_slot;
        pipeline_land(&lane->flights[index], NULL);
        uint64_t chunk = job->next_chunk++;
        if (chunk < job->steps.chunk_count) {
            start_chunk(job, lane, index, chunk);
            lane->next_slot = (index + 1) % SLOTS_PER_LANE;
        }
    }
    /* Between short transfers, waiting here would idle the workers for a third of their time. */
    if (job->steps.drain && !(job->steps.flags & MQY_PIPELINE_BRIEF_DRAIN))
        land_lane(lane, lane->next_slot, job);
}

static bool take_lane(pipeline_job *job, mqy_port *port)
{
    bool converts = port == job->port && (job->steps.flags & MQY_PIPELINE_CONVERTS);
    return note(job, staging_take_lane(port, converts));
}

static bool work(void *argument, const worker_job *workers)
{
    pipeline_job *job = argument;
    /* Workers may have to wait for lanes, so all take them in the order of the ports' addresses. */
    bool is_source_first = job->source && (uintptr_t)job->source < (uintptr_t)job->port;
    mqy_port *first = is_source_first ? job->source : job->port;
    mqy_port *second = is_source_first ? job->port : job->source;
    if (!has_chunks_left(job) || !take_lane(job, first))
        return true;
    if (!second) {
        take_turn(job, workers);
    } else if (take_lane(job, second)) {
        take_turn(job, workers);
        staging_return_lane(second);
    }
    staging_return_lane(first);
    return !has_chunks_left(job);
}

mqy_result pipeline_run(mqy_port *port, const mqy_pipeline *pipeline)
{
    return pipeline_run_between(port, NULL, pipeline);
}

mqy_result pipeline_run_between(mqy_port *port, mqy_port *source, const mqy_pipeline *pipeline)
{
    assert(source != port);
    pipeline_job job = {.port = port, .source = source};
    TRY(STRUCT_READ(mqy_pipeline, &job.steps, pipeline));
    REQUIRE(job.steps.submit);
    uint64_t most_workers = job.steps.most_workers ? job.steps.most_workers : workers_count();
    TRY(workers_run(work, &job, min_u64(job.steps.chunk_count, most_workers)));
    land_all(&job);
    return failure_raise_and_release(job.first_failure);
}
