/* The rows that set the cost of some work beside that of a tenth of it. */
#include "scaling.h"

#include "row.h"
#include "scratch.h"

#include <stdio.h>
#include <unistd.h>

enum {
    FEWEST_ITEMS = 10,
    MOST_ITEMS = 1000,
    GROWTH = 10
};

typedef struct scaling_row {
    const char *before, *after; /* the count, in its name */
    const workload *work;
    uint64_t item_cost; /* it has that many times fewer */
} scaling_row;

typedef struct comparison {
    const workload *work;
    mqy_device *const *devices; /* two; the second may be NULL */
    uint64_t few;
} comparison;

mqy_result stage_write_all(stage *self)
{
    return mqy_buffer_write(self->queues[0], self->buffer, 0, self->count * BLOCK_PITCH, self->bench->mapped);
}

mqy_result stage_check_all(stage *self)
{
    uint64_t size = self->count * BLOCK_PITCH;
    TRY(read_back(self->queues[0], self->buffer, 0, size, self->bench->pageable));
    return bench_compare(self->bench, self->bench->pageable, 0, size);
}

void stage_note_call(stage *self, mqy_result status)
{
    self->failed_calls += status != MQY_OK;
    self->calls++;
}

/* The user's limits must not add evictions to what is measured. */
static mqy_result open_stage(stage *self, const comparison *setup)
{
    bool has_two = setup->work->takes_two_devices && setup->devices[1];
    if (setup->work->needs_cache_folder)
        TRY(scratch_create_folder(self->bench->folder, &self->cache_folder));
    mqy_context_desc desc = {.struct_size = sizeof desc,
                             .devices = setup->devices,
                             .device_count = has_two ? 2 : 1,
                             .device_soft_limit = UINT64_MAX,
                             .pinned_soft_limit = UINT64_MAX,
                             .system_soft_limit = UINT64_MAX,
                             .cache_folder = self->cache_folder ? self->cache_folder : ""};
    mqy_buffer_desc buffer = {.struct_size = sizeof buffer, .size = self->count * BLOCK_PITCH};
    TRY(mqy_context_create(&desc, &self->context));
    TRY(mqy_buffer_create(self->context, &buffer, &self->buffer));
    /* Each device gets its memory now: a fixed cost would flatter the ratio. */
    for (size_t i = 0; i < COUNT_OF(self->queues); i++) {
        TRY(bench_create_queue(self->bench, self->context, setup->devices[has_two ? i : 0], 0,
                               &self->stream_owners[i], &self->queues[i]));
        TRY(mqy_buffer_fill(self->queues[i], self->buffer, 0, buffer.size, "\x5a", 1));
        TRY(mqy_buffer_discard(self->queues[i], self->buffer, 0, buffer.size));
        TRY(mqy_queue_finish(self->queues[i]));
    }
    return MQY_OK;
}

/* It waits even after a failure, since the functions that are due refer to the stage. */
static mqy_result drain(stage *self, mqy_result result)
{
    mqy_event_release(self->gate); /* which signals it */
    self->gate = NULL;
    for (size_t i = 0; i < COUNT_OF(self->queues); i++)
        result = finish_after(self->queues[i], result);
    while (self->calls < self->calls_due)
        usleep(20);
    TRY(result);
    if (self->failed_calls > 0)
        return FAIL(MQY_ERROR_IO, "%lu launches or releases reported a failure", self->failed_calls);
    return mqy_context_sync(self->context);
}

static mqy_result perform(stage *self, const workload *work, bool check, double *seconds)
{
    if (work->prepare)
        TRY(drain(self, work->prepare(self)));
    if (work->is_held) {
        TRY(mqy_event_create(self->context, &self->gate));
        TRY(mqy_queue_wait(self->queues[0], self->gate));
    }
    double start = seconds_now();
    TRY(drain(self, work->run(self)));
    *seconds = seconds_now() - start;
    return check ? work->check(self) : MQY_OK;
}

static mqy_result time_work(const bench *self, uint64_t factor, bool check, double *seconds)
{
    const comparison *setup = self->setup;
    stage one = {.bench = self, .count = factor * setup->few};
    mqy_result result = open_stage(&one, setup);
    if (result == MQY_OK)
        result = perform(&one, setup->work, check, seconds);
    mqy_event_release(one.gate);
    mqy_buffer_release(one.buffer);
    for (size_t i = 0; i < COUNT_OF(one.queues); i++) {
        mqy_queue_release(one.queues[i]);
        mqy_queue_release(one.stream_owners[i]);
    }
    mqy_context_release(one.context);
    scratch_remove_folder(one.cache_folder);
    return result;
}

static mqy_result trial_many(const bench *self, bool check, double *seconds)
{
    return time_work(self, GROWTH, check, seconds);
}

static mqy_result trial_few(const bench *self, bool check, double *seconds)
{
    return time_work(self, 1, check, seconds);
}

static mqy_result report_scaling(report *out, const scaling_row *shown, mqy_device *const *devices)
{
    uint64_t items = max_u64(FEWEST_ITEMS, min_u64(out->bench->copy_size / (512 * KIB), MOST_ITEMS));
    const comparison setup = {shown->work, devices, divide_up(items, shown->item_cost)};
    char name[96];
    char baseline[32];
    snprintf(name, sizeof name, "%s%" PRIu64 " %s", shown->before, GROWTH * setup.few, shown->after);
    snprintf(baseline, sizeof baseline, "%" PRIu64 " of them", setup.few);
    row both = {name,
                baseline,
                GROWTH * setup.few * BLOCK_SIZE,
                trial_many,
                trial_few,
                .setup = &setup,
                .shows_cost = true};
    return report_rows(out, &both, 1);
}

mqy_result run_scaling(report *out)
{
    mqy_device *devices[2];
    TRY(bench_find_pair(out->bench, NULL, devices));
    const scaling_row rows[] = {
        {"whole view of ", "blocks", &whole_view, 1},
        {"", "held writes, then launches", &launches_after_writes, 1},
        {"", "held writes and launches in turn", &launches_between_writes, 1},
        {"", "overlapping views", &overlapping_views, 1},
        {"", devices[1] ? "scattered writes on two devices" : "scattered writes on one device",
         &scattered_writes, 1},
        {"", "column writes", &column_writes, 1},
        {"", "held releases: wrapped", &wrapped_releases, 5},
        {"", "held releases: mapped", &mapped_releases, 5},
        {"", "held releases: persistent", &persistent_releases, 100},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        TRY(report_scaling(out, &rows[i], devices));
    return MQY_OK;
}
