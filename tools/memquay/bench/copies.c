/* The rows for large copies, mappings and migration. */
#include "row.h"

enum {
    CHANGED_PARTS = 100 /* of the migrated buffer, each a hundredth of its stretch */
};

typedef struct migration {
    mqy_context *context;
    mqy_queue *queue, *other_queue;
    mqy_buffer *buffer;
    uint64_t *migrated;
} migration;

static uint64_t map_size(const bench *self)
{
    return self->copy_size / 4;
}

static mqy_result trial_map(const bench *self, bool check, double *seconds)
{
    mqy_queue *queue = self->device.queue;
    uint64_t offset = check ? 8 : 0; /* so that what the pool kept from the last run is wrong */
    TRY(bench_put(self, false, 0, map_size(self), self->mapped + offset));
    void *address;
    double start = seconds_now();
    TRY(mqy_buffer_map(queue, self->buffer, 0, map_size(self), MQY_ACCESS_READ, &address));
    TRY(mqy_queue_finish(queue));
    double mapped = seconds_now();
    if (check)
        TRY(bench_compare(self, address, offset, map_size(self)));
    double checked = seconds_now();
    TRY(mqy_buffer_unmap(queue, self->buffer, address));
    TRY(mqy_queue_finish(queue));
    *seconds = mapped - start + seconds_now() - checked;
    return MQY_OK;
}

static mqy_result trial_raw_map(const bench *self, bool check, double *seconds)
{
    bench smaller = *self;
    smaller.copy_size = map_size(self);
    return trial_raw_read(&smaller, check, seconds);
}

static mqy_result migrated_so_far(const migration *work, uint64_t *bytes)
{
    mqy_stats stats = {.struct_size = sizeof stats};
    TRY(mqy_context_stats(work->context, &stats));
    *bytes = stats.migrated_bytes;
    return MQY_OK;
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
    if (!check)
        return MQY_OK;
    TRY(read_back(work->queue, work->buffer, 0, self->copy_size, self->pageable));
    return bench_compare(self, self->pageable, 0, self->copy_size);
}

static mqy_result open_and_migrate(report *out, const char *name, mqy_device *const *devices, migration *work)
{
    mqy_context_desc context_desc = {
        .struct_size = sizeof context_desc, .devices = devices, .device_count = 2};
    mqy_buffer_desc buffer_desc = {.struct_size = sizeof buffer_desc, .size = out->bench->copy_size};
    TRY(mqy_context_create(&context_desc, &work->context));
    TRY(mqy_queue_create(work->context, devices[0], NULL, &work->queue));
    TRY(mqy_queue_create(work->context, devices[1], NULL, &work->other_queue));
    TRY(mqy_buffer_create(work->context, &buffer_desc, &work->buffer));
    row migrating = {name,
                     "copy it all, from pinned memory",
                     buffer_desc.size,
                     trial_migration,
                     trial_link_to_device,
                     .setup = work,
                     .migrated = work->migrated};
    return report_rows(out, &migrating, 1);
}

static mqy_result run_migration(report *out)
{
    const char *name = "use after 1% changed on another device";
    mqy_device *devices[2];
    mqy_device *hosts[2] = {NULL, NULL};
    size_t count;
    TRY(mqy_device_list(out->bench->device.info.selector, devices, 1, &count));
    TRY(mqy_device_list("host:*", hosts, 2, &count));
    devices[1] = hosts[0] != devices[0] ? hosts[0] : hosts[1];
    if (!devices[1])
        return report_skipped(out, name, "it needs another host device; set MQY_HOST_DEVICES=2");
    uint64_t migrated = 0;
    migration work = {.migrated = &migrated};
    mqy_result result = open_and_migrate(out, name, devices, &work);
    mqy_buffer_release(work.buffer);
    mqy_queue_release(work.other_queue);
    mqy_queue_release(work.queue);
    mqy_context_release(work.context);
    return result;
}

mqy_result run_copies(report *out)
{
    const bench *self = out->bench;
    const row rows[] = {
        {"write from pageable memory", "one driver copy", self->copy_size, trial_write, trial_raw_write,
         .link = trial_link_to_device},
        {"read to pageable memory", "one driver copy", self->copy_size, trial_read, trial_raw_read,
         .link = trial_link_to_host},
        {"map for reading, and unmap", "one driver copy, to pageable memory", map_size(self), trial_map,
         trial_raw_map, .link = trial_link_to_host},
    };
    TRY(report_rows(out, rows, COUNT_OF(rows)));
    return run_migration(out);
}
