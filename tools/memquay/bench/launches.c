/* The rows for launches whose arguments lie in device memory. Each launch copies its arguments to a place of
 * its own, so the result shows what every one of them saw. */
#include "row.h"

enum {
    ARGUMENTS_SIZE = 256,
    MOST_LAUNCHES = 100000
};

typedef enum staging_method {
    METHOD_VIEW,
    METHOD_ONE_CALL,
    METHOD_ONE_BUFFER,
    METHOD_NEVER_REUSED /* so it needs no events: the least that any stager can cost */
} staging_method;

typedef struct staging {
    staging_method method;
    mqy_queue *queue; /* NULL for the raw driver */
    mqy_stager *stager;
} staging;

typedef struct launch {
    const raw_launcher *driver;
    char *result;
} launch;

static uint64_t launch_count(const bench *self)
{
    return min_u64(MOST_LAUNCHES, self->copy_size / (8 * KIB));
}

static mqy_result copy_arguments(const launch *call, void *stream, void *staged)
{
    return call->driver->launch_copy(stream, (mqy_location){call->result, 0}, (mqy_location){staged, 0},
                                     ARGUMENTS_SIZE);
}

static mqy_result launch_kernel(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    TRY(status);
    return copy_arguments(user, stream, mqy_view_address(views[0]));
}

static mqy_result launch_staged(const staging *way, void *stream, const char *arguments, launch call)
{
    /* Nothing is ever held on this queue, so the function runs before the call returns. */
    if (way->method == METHOD_ONE_CALL)
        return mqy_stager_launch(way->queue, way->stager, arguments, ARGUMENTS_SIZE, NULL, 0, launch_kernel,
                                 &call);
    mqy_view *view;
    TRY(mqy_stager_acquire(way->queue, way->stager, arguments, ARGUMENTS_SIZE, &view));
    mqy_result result = launch_kernel(&call, MQY_OK, stream, &(const mqy_view *){view});
    TRY(mqy_view_end(view));
    return result;
}

/* The staging memory lies behind the results. */
static mqy_result launch_raw(const bench *self, uint64_t offset, const char *arguments, launch call)
{
    char *staged = self->raw_memory + launch_count(self) * ARGUMENTS_SIZE + offset;
    memcpy(self->pinned + offset, arguments, ARGUMENTS_SIZE);
    TRY(self->raw->upload(staged, self->pinned + offset, ARGUMENTS_SIZE));
    return copy_arguments(&call, NULL, staged);
}

static mqy_result launch_one(const bench *self, const staging *way, void *stream, uint64_t offset)
{
    launch call = {self->raw->launcher, self->raw_memory + offset};
    const char *arguments = self->mapped + offset;
    if (way->method == METHOD_NEVER_REUSED)
        return launch_raw(self, offset, arguments, call);
    if (way->method != METHOD_ONE_BUFFER)
        return launch_staged(way, stream, arguments, call);
    TRY(self->raw->ordered->await_mark());
    TRY(launch_raw(self, 0, arguments, call));
    return self->raw->ordered->mark();
}

static mqy_result time_launches(const bench *self, const staging *way, bool check, double *seconds)
{
    uint64_t size = launch_count(self) * ARGUMENTS_SIZE;
    void *stream = NULL;
    if (way->queue)
        TRY(mqy_queue_native(way->queue, &stream));
    TRY(self->raw->set(self->raw_memory, 0x5a, size));
    TRY(self->raw->wait());
    double start = seconds_now();
    for (uint64_t offset = 0; offset < size; offset += ARGUMENTS_SIZE)
        TRY(launch_one(self, way, stream, offset));
    TRY(way->queue ? mqy_queue_finish(way->queue) : self->raw->wait());
    *seconds = (seconds_now() - start) / (double)launch_count(self);
    if (!check)
        return MQY_OK;
    TRY(bench_get(self, true, 0, size, self->pageable));
    return bench_compare(self, self->pageable, 0, size);
}

static mqy_result trial_staged(const bench *self, bool check, double *seconds)
{
    return time_launches(self, self->setup, check, seconds);
}

static mqy_result trial_one_buffer(const bench *self, bool check, double *seconds)
{
    return time_launches(self, &(staging){.method = METHOD_ONE_BUFFER}, check, seconds);
}

static mqy_result trial_never_reused(const bench *self, bool check, double *seconds)
{
    return time_launches(self, &(staging){.method = METHOD_NEVER_REUSED}, check, seconds);
}

static mqy_result report_launches(report *out, mqy_queue *queue, mqy_stager *stager)
{
    const char *baseline = "one staging buffer, and its event";
    const staging by_view = {METHOD_VIEW, queue, stager};
    const row rows[] = {
        {"launch with staged arguments", baseline, ARGUMENTS_SIZE, trial_staged, trial_one_buffer,
         .setup = &by_view},
        {"the same, beside the bare calls", "the driver's copy and launch, with no event", ARGUMENTS_SIZE,
         trial_staged, trial_never_reused, .setup = &by_view},
        {"the same, as one call", baseline, ARGUMENTS_SIZE, trial_staged, trial_one_buffer,
         .setup = &(staging){METHOD_ONE_CALL, queue, stager}},
    };
    return report_rows(out, rows, COUNT_OF(rows));
}

static mqy_result report_staged_launches(report *out, mqy_queue *queue)
{
    const bench *self = out->bench;
    if (!self->raw->ordered)
        return report_skipped(out, "launch with staged arguments", "its baseline is for CUDA");
    mqy_stager *stager;
    TRY(mqy_stager_create(self->device.context, self->device.handle, 0, &stager));
    mqy_result result = report_launches(out, queue, stager);
    mqy_stager_release(stager);
    return result;
}

/* Launching lends a queue's stream for good, which the bench's own queue must be spared. */
mqy_result run_launches(report *out)
{
    const bench *self = out->bench;
    mqy_queue *owner;
    mqy_queue *queue;
    mqy_result result =
        bench_create_queue(self, self->device.context, self->device.handle, 0, &owner, &queue);
    if (result == MQY_OK)
        result = report_resident_launches(out, queue);
    if (result == MQY_OK)
        result = report_staged_launches(out, queue);
    mqy_queue_release(queue);
    mqy_queue_release(owner);
    return result;
}
