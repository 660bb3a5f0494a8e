/* The rows for paged buffers: larger than the limit, larger than the device, and resident. */
#include "guest.h"
#include "row.h"

#define HUGE_SIZE (200 * GIB)
#define LARGEST_PAGE (32 * MIB)

enum {
    WINDOWS = 64,           /* of a sweep */
    LEAST_SWEPT = 64 * MIB, /* so that the limit holds several of the smallest pages */
    SMALL = 64,
    CALLS_A_MIB = 16
};

/* ---- A sweep ---- */

typedef struct sweep {
    guest engine;
    bool prefetches;
    uint64_t moved;
} sweep;

static mqy_result use_window(const guest *engine, uint64_t offset, uint64_t size)
{
    mqy_view *view;
    TRY(mqy_buffer_acquire(engine->queue, engine->buffer, offset, size, MQY_ACCESS_READ, &view));
    return mqy_view_end(view);
}

/* Some pages stay from pass to pass, so the time is scaled to what has moved. */
static mqy_result trial_sweep(const bench *self, bool check, double *seconds)
{
    sweep *work = (sweep *)self->setup;
    const guest *engine = &work->engine;
    uint64_t size = mqy_buffer_size(engine->buffer);
    uint64_t window = size / WINDOWS;
    mqy_stats before = {.struct_size = sizeof before};
    mqy_stats after = before;
    TRY(mqy_context_stats(engine->context, &before));
    double start = seconds_now();
    for (uint64_t offset = 0; offset < size; offset += window) {
        if (work->prefetches)
            TRY(mqy_buffer_prefetch(engine->queue, engine->buffer, (offset + window) % size, window));
        TRY(use_window(engine, offset, window));
    }
    TRY(mqy_queue_finish(engine->queue));
    *seconds = seconds_now() - start;
    TRY(mqy_context_stats(engine->context, &after));
    work->moved = after.migrated_bytes - before.migrated_bytes;
    if (work->moved < size / 2 || after.peak_device_bytes > size / 4)
        return FAIL(MQY_ERROR_IO, "%" PRIu64 " bytes moved, and the device held %" PRIu64, work->moved,
                    after.peak_device_bytes);
    *seconds *= (double)size / (double)work->moved;
    return check ? guest_check(engine) : MQY_OK;
}

/* Filling it spills most of it to pinned memory, and a lower limit the rest. */
static mqy_result report_sweeps(report *out, sweep *work)
{
    const bench *self = out->bench;
    guest *engine = &work->engine;
    uint64_t size = max_u64(self->large_size / 4 / LEAST_SWEPT, 1) * LEAST_SWEPT;
    TRY(guest_open(engine, self, size / 4));
    TRY(guest_create_buffer(engine, size, 0));
    TRY(guest_fill(engine));
    TRY(mqy_context_set_limit(engine->context, engine->device, MQY_POINTER_DEVICE, 1));
    TRY(mqy_context_set_limit(engine->context, engine->device, MQY_POINTER_DEVICE, size / 4));
    row pass = {"sweep one buffer of 4 times the limit",
                "the link",
                size,
                trial_sweep,
                .link = trial_link_to_device,
                .setup = work,
                .migrated = &work->moved};
    TRY(report_rows(out, &pass, 1));
    work->prefetches = true;
    pass.name = "the same, prefetching one window ahead";
    return report_rows(out, &pass, 1);
}

/* ---- A little of a huge buffer ---- */

static mqy_result write_into_new(const bench *self, guest *engine, uint64_t size, bool check, double *seconds)
{
    uint64_t offset = size / 2;
    TRY(guest_open(engine, self, 0));
    double start = seconds_now();
    TRY(guest_create_buffer(engine, size, MQY_BUFFER_FIXED_ADDRESS));
    TRY(mqy_buffer_write(engine->queue, engine->buffer, offset, MIB, self->mapped));
    TRY(mqy_queue_finish(engine->queue));
    *seconds = seconds_now() - start;
    if (!check)
        return MQY_OK;
    TRY(read_back(engine->queue, engine->buffer, offset, MIB, self->pageable));
    return bench_compare(self, self->pageable, 0, MIB);
}

static mqy_result trial_huge(const bench *self, bool check, double *seconds)
{
    guest engine = {0};
    uint64_t held = 0;
    mqy_result result = write_into_new(self, &engine, HUGE_SIZE, check, seconds);
    if (result == MQY_OK)
        result = guest_held_bytes(&engine, &held);
    ((row_figure *)self->setup)->value = (double)held / LARGEST_PAGE;
    guest_close(&engine);
    return result;
}

static mqy_result trial_modest(const bench *self, bool check, double *seconds)
{
    guest engine = {0};
    mqy_result result = write_into_new(self, &engine, 16 * LARGEST_PAGE, check, seconds);
    guest_close(&engine);
    return result;
}

/* ---- Calls on resident buffers ---- */

typedef mqy_result timed_call(const bench *self, const guest *engine, uint64_t index);

typedef struct call_pair {
    timed_call *call;
    const guest *paged, *whole;
} call_pair;

static mqy_result view_all(const bench *self, const guest *engine, uint64_t index)
{
    (void)index;
    return use_window(engine, 0, self->copy_size);
}

static mqy_result view_little(const bench *self, const guest *engine, uint64_t index)
{
    return use_window(engine, index * (4 * KIB) % self->copy_size, SMALL);
}

/* It copies bytes onto themselves, by way of the buffer's end, so that the contents can be checked. */
static mqy_result copy_little(const bench *self, const guest *engine, uint64_t index)
{
    uint64_t first = index / 2 * (4 * KIB) % self->copy_size;
    uint64_t spare = self->copy_size;
    return mqy_buffer_copy(engine->queue, engine->buffer, index % 2 ? first : spare, engine->buffer,
                           index % 2 ? spare : first, SMALL);
}

static mqy_result time_calls(const bench *self, const guest *engine, bool check, double *seconds)
{
    uint64_t count = self->copy_size / MIB * CALLS_A_MIB;
    double start = seconds_now();
    for (uint64_t i = 0; i < count; i++)
        TRY(((const call_pair *)self->setup)->call(self, engine, i));
    TRY(mqy_queue_finish(engine->queue));
    *seconds = (seconds_now() - start) / (double)count;
    if (!check)
        return MQY_OK;
    TRY(read_back(engine->queue, engine->buffer, 0, self->copy_size, self->pageable));
    return bench_compare(self, self->pageable, 0, self->copy_size);
}

static mqy_result trial_paged(const bench *self, bool check, double *seconds)
{
    return time_calls(self, ((const call_pair *)self->setup)->paged, check, seconds);
}

static mqy_result trial_whole(const bench *self, bool check, double *seconds)
{
    return time_calls(self, ((const call_pair *)self->setup)->whole, check, seconds);
}

static mqy_result open_resident(const bench *self, guest *engine, uint32_t flags)
{
    TRY(guest_open(engine, self, 0));
    TRY(guest_create_buffer(engine, self->copy_size + SMALL, flags));
    TRY(mqy_buffer_write(engine->queue, engine->buffer, 0, self->copy_size, self->mapped));
    return mqy_queue_finish(engine->queue);
}

static mqy_result report_calls(report *out, guest *paged, guest *whole)
{
    TRY(open_resident(out->bench, paged, MQY_BUFFER_FIXED_ADDRESS));
    TRY(open_resident(out->bench, whole, 0));
    const char *baseline = "a buffer that is not paged";
    const row rows[] = {
        {"paged: acquire and end, all of it", baseline, SMALL, trial_paged, trial_whole,
         .setup = &(call_pair){view_all, paged, whole}},
        {"paged: acquire and end, 64 B", baseline, SMALL, trial_paged, trial_whole,
         .setup = &(call_pair){view_little, paged, whole}},
        {"paged: copy 64 B", baseline, SMALL, trial_paged, trial_whole,
         .setup = &(call_pair){copy_little, paged, whole}},
    };
    return report_rows(out, rows, COUNT_OF(rows));
}

mqy_result run_pages(report *out)
{
    row_figure pages = {.name = "pages of 32 MiB that it takes"};
    const row huge = {"1 MiB of a new 200 GiB buffer",
                      "of a new 512 MiB buffer",
                      MIB,
                      trial_huge,
                      trial_modest,
                      .setup = &pages,
                      .figure = &pages};
    if (!(out->bench->device.info.flags & MQY_DEVICE_PAGING))
        return report_skipped(out, huge.name, "the device has no paging");
    TRY(report_rows(out, &huge, 1));

    sweep work = {0};
    mqy_result result = report_sweeps(out, &work);
    guest_close(&work.engine);
    TRY(result);

    guest paged = {0};
    guest whole = {0};
    result = report_calls(out, &paged, &whole);
    guest_close(&paged);
    guest_close(&whole);
    return result;
}
