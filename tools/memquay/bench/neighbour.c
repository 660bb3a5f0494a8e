#include "neighbour.h"

#include <time.h>

enum {
    FIRST_ROUNDS = 64,
    CALIBRATIONS = 4,
    KERNELS_ALONE = 16,
    PAUSE_NS = 100000
};

static const busy_kernel *const kernels[] = {
#ifdef HAVE_CUDA
    &busy_cuda,
#endif
#ifdef HAVE_OPENCL
    &busy_opencl,
#endif
    NULL};

static mqy_result fill_stream(neighbour *self)
{
    for (; self->launched < self->ended + KERNELS_AHEAD; self->launched++) {
        TRY(self->kernel->launch(self->stream, self->rounds));
        TRY(mqy_queue_record(self->queue, &self->ends[self->launched % KERNELS_AHEAD]));
    }
    return MQY_OK;
}

static mqy_result await_oldest(neighbour *self)
{
    mqy_event **oldest = &self->ends[self->ended % KERNELS_AHEAD];
    TRY(mqy_event_wait(*oldest));
    TRY(mqy_event_timestamp(*oldest, &self->last_end_ns));
    if (self->ended++ == 0)
        self->first_end_ns = self->last_end_ns;
    mqy_event_release(*oldest);
    *oldest = NULL;
    return MQY_OK;
}

mqy_result neighbour_start(neighbour *self)
{
    self->launched = self->ended = 0;
    TRY(fill_stream(self));
    return await_oldest(self);
}

mqy_result neighbour_run_until(neighbour *self, mqy_event *event)
{
    mqy_result result;
    while ((result = mqy_event_query(event)) == MQY_NOT_READY) {
        TRY(fill_stream(self));
        if (mqy_event_query(self->ends[self->ended % KERNELS_AHEAD]) == MQY_NOT_READY)
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
        else
            TRY(await_oldest(self));
    }
    return result;
}

static void forget_ends(neighbour *self)
{
    for (size_t i = 0; i < KERNELS_AHEAD; i++) {
        mqy_event_release(self->ends[i]);
        self->ends[i] = NULL;
    }
}

mqy_result neighbour_stop(neighbour *self, double *seconds)
{
    TRY(await_oldest(self));
    *seconds = (double)(self->last_end_ns - self->first_end_ns) / 1e9 / (double)(self->ended - 1);
    forget_ends(self);
    return mqy_queue_finish(self->queue);
}

mqy_result neighbour_time_alone(neighbour *self, double *seconds)
{
    TRY(neighbour_start(self));
    while (self->ended < KERNELS_ALONE) {
        TRY(fill_stream(self));
        TRY(await_oldest(self));
    }
    return neighbour_stop(self, seconds);
}

mqy_result neighbour_open(neighbour *self, const target *device, double seconds)
{
    *self = (neighbour){.rounds = FIRST_ROUNDS};
    for (const busy_kernel *const *each = kernels; *each && device->info.kind == MQY_DEVICE_GPU; each++) {
        if (strcmp((*each)->adapter, device->info.adapter) == 0)
            self->kernel = *each;
    }
    if (!self->kernel)
        return FAIL(MQY_ERROR_UNSUPPORTED, "its kernel is for GPUs of CUDA and OpenCL");
    mqy_queue_desc desc = {sizeof desc, .flags = MQY_QUEUE_PROFILING};
    TRY(mqy_queue_create(device->context, device->handle, &desc, &self->queue));
    TRY(mqy_queue_native(self->queue, &self->stream));
    if (self->kernel->open(self->stream) != MQY_OK)
        return FAIL(MQY_ERROR_UNSUPPORTED, "the driver does not take its kernel: %s", mqy_last_error());
    for (unsigned i = 0; i < CALIBRATIONS; i++) {
        double taken;
        TRY(neighbour_time_alone(self, &taken));
        double rounds = self->rounds * seconds / (taken + 1e-9) + 1;
        self->rounds = rounds < 1000.0 * self->rounds ? (uint32_t)rounds : 1000 * self->rounds;
    }
    return MQY_OK;
}

void neighbour_close(neighbour *self)
{
    forget_ends(self);
    if (self->queue)
        (void)mqy_queue_finish(self->queue);
    if (self->kernel)
        self->kernel->close();
    mqy_queue_release(self->queue);
}
