/* The rows for buffers that move between devices. */
#include "row.h"

#include <stdio.h>

enum {
    CHANGED_PARTS = 100 /* of the migrated buffer, each a hundredth of its stretch */
};

typedef struct migration {
    mqy_context *context;
    mqy_queue *queue, *other_queue, *stream_owners[2];
    mqy_buffer *buffer;
    uint64_t *migrated;
} migration;

static mqy_result migrated_so_far(const migration *work, uint64_t *bytes)
{
    mqy_stats stats = {.struct_size = sizeof stats};
    TRY(mqy_context_stats(work->context, &stats));
    *bytes = stats.migrated_bytes;
    return MQY_OK;
}

static mqy_result check_arrival(const bench *self, const migration *work)
{
    memset(self->pageable, 0x5a, self->copy_size);
    TRY(read_back(work->queue, work->buffer, 0, self->copy_size, self->pageable));
    return bench_compare(self, self->pageable, 0, self->copy_size);
}

/* The changed parts start out as zeros on the device, and get their right bytes on the other one. */
static mqy_result change_one_percent(const bench *self, const migration *work)
{
    uint64_t stretch = self->copy_size / CHANGED_PARTS;
    TRY(mqy_buffer_write(work->queue, work->buffer, 0, self->copy_size, self->mapped));
    for (uint64_t at = 0; at < CHANGED_PARTS * stretch; at += stretch) {
        TRY(mqy_buffer_fill(work->queue, work->buffer, at, stretch / 100, "", 1));
        TRY(mqy_buffer_write(work->other_queue, work->buffer, at, stretch / 100, self->mapped + at));
    }
    TRY(mqy_queue_finish(work->queue));
    return mqy_queue_finish(work->other_queue);
}

static mqy_result trial_migration(const bench *self, bool check, double *seconds)
{
    const migration *work = self->setup;
    uint64_t before;
    mqy_view *view;
    TRY(change_one_percent(self, work));
    TRY(migrated_so_far(work, &before));
    double start = seconds_now();
    TRY(mqy_buffer_acquire(work->queue, work->buffer, 0, self->copy_size, MQY_ACCESS_READ, &view));
    TRY(mqy_view_end(view));
    TRY(mqy_queue_finish(work->queue));
    *seconds = seconds_now() - start;
    TRY(migrated_so_far(work, work->migrated));
    *work->migrated -= before;
    return check ? check_arrival(self, work) : MQY_OK;
}

/* It moves the file's bytes from the other device to this one. */
static mqy_result time_move(const bench *self, bool by_hand, bool check, double *seconds)
{
    const migration *work = self->setup;
    uint64_t size = self->copy_size;
    TRY(mqy_buffer_fill(work->queue, work->buffer, 0, size, "", 1));
    TRY(mqy_buffer_write(work->other_queue, work->buffer, 0, size, self->mapped));
    TRY(mqy_queue_finish(work->other_queue));
    double start = seconds_now();
    if (by_hand) {
        TRY(read_back(work->other_queue, work->buffer, 0, size, self->pageable));
        TRY(mqy_buffer_write(work->queue, work->buffer, 0, size, self->pageable));
    } else {
        TRY(mqy_buffer_prefetch(work->queue, work->buffer, 0, size));
    }
    TRY(mqy_queue_finish(work->queue));
    *seconds = seconds_now() - start;
    return check ? check_arrival(self, work) : MQY_OK;
}

static mqy_result trial_move(const bench *self, bool check, double *seconds)
{
    return time_move(self, false, check, seconds);
}

static mqy_result trial_move_by_hand(const bench *self, bool check, double *seconds)
{
    return time_move(self, true, check, seconds);
}

static mqy_result open_and_report(report *out, mqy_device *const *devices, migration *work, row *measured)
{
    mqy_context_desc context_desc = {
        .struct_size = sizeof context_desc, .devices = devices, .device_count = 2};
    mqy_buffer_desc buffer_desc = {.struct_size = sizeof buffer_desc, .size = measured->bytes};
    TRY(mqy_context_create(&context_desc, &work->context));
    TRY(bench_create_queue(out->bench, work->context, devices[0], 0, &work->stream_owners[0], &work->queue));
    TRY(bench_create_queue(out->bench, work->context, devices[1], 0, &work->stream_owners[1],
                           &work->other_queue));
    TRY(mqy_buffer_create(work->context, &buffer_desc, &work->buffer));
    measured->setup = work;
    return report_rows(out, measured, 1);
}

static mqy_result report_with(report *out, mqy_device *const *devices, row measured, uint64_t *migrated)
{
    migration work = {.migrated = migrated};
    mqy_result result = open_and_report(out, devices, &work, &measured);
    mqy_buffer_release(work.buffer);
    mqy_queue_release(work.other_queue);
    mqy_queue_release(work.queue);
    mqy_queue_release(work.stream_owners[1]);
    mqy_queue_release(work.stream_owners[0]);
    mqy_context_release(work.context);
    return result;
}

static mqy_result run_whole_move(report *out)
{
    mqy_device *devices[2];
    TRY(bench_find_pair(out->bench, NULL, devices));
    if (!devices[1])
        return report_skipped(out, "migrate all from another device", "no other device is selected");
    mqy_device_info other = {.struct_size = sizeof other};
    TRY(mqy_device_describe(devices[1], &other));
    char name[96];
    snprintf(name, sizeof name, "migrate all from %s", other.selector);
    row moving = {name,       "our read, then our write", out->bench->copy_size,
                  trial_move, trial_move_by_hand,         .link = trial_link_to_device};
    return report_with(out, devices, moving, NULL);
}

static mqy_result run_small_change(report *out)
{
    uint64_t migrated = 0;
    row changed = {"use after 1% changed on another device",
                   "copy it all, from pinned memory",
                   out->bench->copy_size,
                   trial_migration,
                   trial_link_to_device,
                   .migrated = &migrated};
    mqy_device *devices[2];
    TRY(bench_find_pair(out->bench, "host:*", devices));
    if (!devices[1])
        return report_skipped(out, changed.name, "it needs another host device; set MQY_HOST_DEVICES=2");
    return report_with(out, devices, changed, &migrated);
}

mqy_result run_migrations(report *out)
{
    TRY(run_whole_move(out));
    return run_small_change(out);
}
