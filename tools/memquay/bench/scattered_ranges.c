/* The row for a buffer whose changed ranges are scattered: it leaves the device, and comes back. */
#include "guest.h"
#include "row.h"

#include <stdlib.h>

#define RANGE_SIZE (4 * KIB)

typedef struct scattered_work {
    guest place;
    mqy_block *ranges; /* every other one of the buffer's, from the start of the sample */
    size_t count;
} scattered_work;

static mqy_result trial_round_trip(const bench *self, bool check, double *seconds)
{
    const scattered_work *work = self->setup;
    mqy_queue *queue = work->place.queue;
    mqy_buffer *buffer = work->place.buffer;
    uint64_t size = mqy_buffer_size(buffer);
    TRY(mqy_buffer_discard(queue, buffer, 0, size));
    TRY(finish_after(queue, mqy_buffer_write_blocks(queue, buffer, self->mapped, work->ranges, work->count)));
    double start = seconds_now();
    TRY(finish_after(queue, mqy_buffer_evict(queue, buffer, 0, size)));
    TRY(finish_after(queue, mqy_buffer_prefetch(queue, buffer, 0, size)));
    *seconds = seconds_now() - start;
    if (!check)
        return MQY_OK;
    TRY(read_back(queue, buffer, 0, size, self->pageable));
    for (const mqy_block *range = work->ranges; range < work->ranges + work->count; range++)
        TRY(bench_compare(self, self->pageable + range->to, range->from, range->size));
    return MQY_OK;
}

/* It also clears the gaps, as the new memory needs. */
static mqy_result trial_raw_round_trip(const bench *self, bool check, double *seconds)
{
    const scattered_work *work = self->setup;
    const mqy_block *beyond = work->ranges + work->count;
    uint64_t size = 2 * work->count * RANGE_SIZE;
    if (check)
        TRY(bench_put(self, true, 0, size, self->mapped));
    double start = seconds_now();
    for (const mqy_block *range = work->ranges; range < beyond; range++)
        TRY(self->raw->download(self->pinned + range->from, self->raw_memory + range->to, range->size));
    TRY(self->raw->set(self->raw_memory, 0, size));
    for (const mqy_block *range = work->ranges; range < beyond; range++)
        TRY(self->raw->upload(self->raw_memory + range->to, self->pinned + range->from, range->size));
    TRY(self->raw->wait());
    *seconds = seconds_now() - start;
    if (check)
        TRY(bench_get(self, true, 0, size, self->pageable));
    for (const mqy_block *range = work->ranges; check && range < beyond; range++)
        TRY(bench_compare(self, self->pageable + range->to, range->to, range->size));
    return MQY_OK;
}

static mqy_result open_and_report(report *out, scattered_work *work)
{
    for (size_t i = 0; i < work->count; i++)
        work->ranges[i] = (mqy_block){2 * i * RANGE_SIZE, i * RANGE_SIZE, RANGE_SIZE};
    TRY(guest_open(&work->place, out->bench, 0));
    TRY(guest_create_buffer(&work->place, 2 * work->count * RANGE_SIZE, 0));
    row round_trip = {"evict and prefetch scattered 4 KiB ranges",
                      "a driver call for each",
                      2 * work->count * RANGE_SIZE,
                      trial_round_trip,
                      trial_raw_round_trip,
                      trial_link_to_device,
                      .setup = work};
    return report_rows(out, &round_trip, 1);
}

mqy_result run_scattered_ranges(report *out)
{
    scattered_work work = {.count = min_u64(128 * MIB, out->bench->copy_size / 2) / RANGE_SIZE};
    work.ranges = calloc(work.count, sizeof *work.ranges);
    mqy_result result = work.ranges ? open_and_report(out, &work) : FAIL_NO_MEMORY("a list of blocks");
    guest_close(&work.place);
    free(work.ranges);
    return result;
}
