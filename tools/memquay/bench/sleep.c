/* The rows for a buffer that leaves the device on request, and returns. */
#include "guest.h"
#include "row.h"

typedef struct sleeper {
    guest engine;
    row_figure returned; /* to the driver, by its own account */
} sleeper;

static mqy_result time_sleep(const bench *self, sleeper *work, double *seconds)
{
    const guest *engine = &work->engine;
    uint64_t free_before;
    uint64_t free_after;
    uint64_t held;
    TRY(bench_free_memory(self, &free_before));
    double start = seconds_now();
    TRY(mqy_buffer_evict(engine->queue, engine->buffer, 0, self->large_size));
    TRY(mqy_queue_finish(engine->queue));
    *seconds = seconds_now() - start;
    TRY(bench_free_memory(self, &free_after));
    work->returned.value = ((double)free_after - (double)free_before) / MIB;
    TRY(guest_held_bytes(engine, &held));
    return held == 0 ? MQY_OK : FAIL(MQY_ERROR_IO, "the pool still holds %" PRIu64 " bytes", held);
}

/* A prefetch runs beside the queue, and a view waits for it. */
static mqy_result time_wake(const bench *self, const guest *engine, double *seconds)
{
    void *address;
    mqy_view *view;
    TRY(mqy_buffer_address(engine->buffer, engine->device, &address));
    double start = seconds_now();
    TRY(mqy_buffer_prefetch(engine->queue, engine->buffer, 0, self->large_size));
    TRY(mqy_buffer_acquire(engine->queue, engine->buffer, 0, self->large_size, MQY_ACCESS_READ, &view));
    bool has_moved = mqy_view_address(view) != address;
    TRY(mqy_view_end(view));
    TRY(mqy_queue_finish(engine->queue));
    *seconds = seconds_now() - start;
    return has_moved ? FAIL(MQY_ERROR_IO, "the buffer has another address") : MQY_OK;
}

/* A new context has no host memory to reuse. */
static mqy_result trial_changed(const bench *self, bool check, double *seconds)
{
    sleeper *work = (sleeper *)self->setup;
    TRY(guest_open(&work->engine, self, 0));
    TRY(guest_create_buffer(&work->engine, self->large_size, MQY_BUFFER_FIXED_ADDRESS));
    TRY(guest_fill(&work->engine));
    TRY(time_sleep(self, work, seconds));
    return check ? guest_check(&work->engine) : MQY_OK;
}

static mqy_result trial_unchanged(const bench *self, bool check, double *seconds)
{
    sleeper *work = (sleeper *)self->setup;
    TRY(time_wake(self, &work->engine, seconds));
    TRY(time_sleep(self, work, seconds));
    return check ? guest_check(&work->engine) : MQY_OK;
}

static mqy_result trial_return(const bench *self, bool check, double *seconds)
{
    sleeper *work = (sleeper *)self->setup;
    TRY(time_sleep(self, work, seconds));
    TRY(time_wake(self, &work->engine, seconds));
    return check ? guest_check(&work->engine) : MQY_OK;
}

mqy_result run_sleep(report *out)
{
    const bench *self = out->bench;
    sleeper work = {.returned.name = "MiB that the driver has back"};
    const row_figure *returned = self->raw->ordered ? &work.returned : NULL;
    const row rows[] = {
        {"changed data leaves", "the link", self->large_size, trial_changed, .link = trial_link_to_host,
         .setup = &work, .figure = returned},
        {"unchanged data leaves", "the link", self->large_size, trial_unchanged, .link = trial_link_to_host,
         .setup = &work, .figure = returned},
        {"it returns to its addresses", "the link", self->large_size, trial_return,
         .link = trial_link_to_device, .setup = &work},
    };
    if (!(self->device.info.flags & MQY_DEVICE_PAGING))
        return report_skipped(out, rows->name, "the device has no paging");
    mqy_result result = report_rows(out, rows, COUNT_OF(rows));
    guest_close(&work.engine);
    return result;
}
