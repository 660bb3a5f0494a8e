/* The route into memory that the host can use: the workers pread straight into it. */
#include "base/failure.h"
#include "base/latch.h"
#include "base/regular_file.h"
#include "base/workers.h"
#include "queue/port.h"
#include "transfer/file_routes.h"

typedef struct in_place_job {
    mqy_port *port;
    mqy_file_request *request;
    latch lock; /* guards the rest */
    size_t segment;
    uint64_t done; /* of that segment */
    failure *first_failure;
} in_place_job;

static bool take_part(in_place_job *job, mqy_file_segment *part)
{
    latch_lock(&job->lock);
    bool found = !job->first_failure && job->segment < job->request->count;
    if (found) {
        const mqy_file_segment *segment = &job->request->segments[job->segment];
        *part = file_segment_part(*segment, job->done, job->port->slot_size);
        job->done = (job->done + part->file_size) % segment->file_size;
        job->segment += job->done == 0;
    }
    latch_unlock(&job->lock);
    return found;
}

static mqy_result read_part(const in_place_job *job, const mqy_file_segment *part)
{
    void *start = NULL;
    TRY(PORT_CALL(address, job->port, part->device.memory, &start));
    TRY(regular_file_read(job->request->descriptor, job->request->path, part->file_offset, part->file_size,
                          (char *)start + part->device.offset));
    job->request->advance(job->request, part->file_size);
    return MQY_OK;
}

static bool work(void *argument, const worker_job *workers)
{
    in_place_job *job = argument;
    for (mqy_file_segment part; take_part(job, &part);) {
        /* The memory is the driver's, and must not go at exit while it is being written. */
        mqy_result result = PROCESS_GUARD(read_part(job, &part));
        latch_lock(&job->lock);
        if (result != MQY_OK && !job->first_failure)
            job->first_failure = failure_capture(result);
        latch_unlock(&job->lock);
        if (workers_should_yield(workers))
            return false;
    }
    return true;
}

mqy_result file_route_in_place(mqy_port *port, mqy_file_request *request)
{
    in_place_job job = {.port = port, .request = request};
    uint64_t parts = 0;
    for (size_t i = 0; i < request->count; i++)
        parts += divide_up(request->segments[i].file_size, port->slot_size);
    request->route = "buffered, straight into the device's memory";
    TRY(workers_run(work, &job, parts));
    mqy_result result = failure_raise(job.first_failure);
    failure_release(job.first_failure);
    return result;
}
